package client_test

import (
	"encoding/hex"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/client/avro"
	"github.com/schemalog/schemalog/registry/client/dynamic"
	"github.com/schemalog/schemalog/registry/client/jsonschema"
)

// A vector is a value as Confluent's Python client wrote it, in hex.
type vector struct {
	schemaType, schema string
	id                 int32
	prefix, header     string
	body               string
}

func checkVector[T any](f *fixture, v vector, format client.Format[T], value T) {
	t, ctx := f.t, f.t.Context()
	t.Helper()
	topic := "t" + v.prefix[:10]
	must(f.API().Register(ctx, &pb.RegisterRequest{Subject: topic + "-value", SchemaType: v.schemaType, Schema: v.schema, Id: &v.id}))(t)
	reader := must(client.NewDeserializer(ctx, f.Client, topic, format))(t)
	for framing, want := range map[client.Framing]string{client.IDPrefix: v.prefix + v.body, client.GUIDHeader: v.body + " __value_schema_id=" + v.header} {
		writer := must(client.NewSerializer(ctx, f.Client, topic, format, client.Framed(framing)))(t)
		data, headers := must(writer.Encode(value))(t), writer.Headers()
		got := hex.EncodeToString(data)
		for _, header := range headers {
			got += " " + header.Key + "=" + hex.EncodeToString(header.Value)
		}
		if got != want || data == nil {
			t.Errorf("%v:\n got %s\nwant %s", value, got, want)
		}
		if back := must(reader.Decode(ctx, data, headers...))(t); !reflect.DeepEqual(back, value) {
			t.Errorf("%v came back as %v", value, back)
		}
	}
}

func TestWireFormats(t *testing.T) {
	t.Parallel()
	f := start(t)
	must(f.API().SetMode(t.Context(), &pb.SetModeRequest{Mode: "IMPORT"}))(t)
	checkVector(f, vector{"AVRO", userV1, 38, "0000000026", "01da8108b9fd875e840c265f59570e5ad5", "0206416e6e"}, avro.Binary[User](userV1), User{ID: 1, Name: "Ann"})
	checkVector(f, vector{"AVRO", userV2, 39, "0000000027", "01dc06f44e1225d8b813ea68613b7fd494", "0406426f620206624078"}, avro.Binary[User](userV2), User{2, "Bob", new("b@x")})
	checkVector(f, vector{"AVRO", `"string"`, 2, "0000000002", "01095d71cf12556b9d5e330ad575b3df5d", "046b31"}, avro.Binary[string](`"string"`), "k1")
	bytes := vector{"AVRO", `"bytes"`, 555, "000000022b", "01b462f06cb909be57c85008867784cde6", "cafe"}
	checkVector(f, bytes, avro.Binary[[]byte](`"bytes"`), []byte{0xca, 0xfe})
	checkVector(f, bytes, dynamic.JSON(dynamic.Options{}), json.RawMessage(`"Êþ"`))
	const object = `{"type":"object","properties":{"id":{"type":"integer"}}}`
	checkVector(f, vector{"JSON", object, 45, "000000002d", "01829b78190431161a0079eb9d4cf0c17c", "7b226964223a317d"}, jsonschema.JSON[map[string]int](object), map[string]int{"id": 1})

	const file = `syntax = "proto3"; package p; message Z { int32 n = 1; } message A { int32 n = 1; message Y { int32 n = 1; } message X { int32 n = 1; } }`
	for message, indexes := range map[string]string{"": "00", "p.Z": "00", "p.A": "0202", "A.Y": "040200", "p.A.X": "040202"} {
		v := vector{"PROTOBUF", file, 556, "000000022c" + indexes, "0169bcf2f524fb63af1497920ee59e4c10" + indexes, "0805"}
		checkVector(f, v, dynamic.JSON(dynamic.Options{Message: message}), json.RawMessage(`{"n":5}`))
	}
}

func TestSubjectNames(t *testing.T) {
	t.Parallel()
	f := start(t)
	schema := strings.Replace(userV1, `"User"`, `"com.shop.User"`, 1)
	f.register("filler", `"int"`) // so that ID 1 means something else in the default context
	for want, opts := range map[string][]client.TopicOption{
		"t-value":           nil,
		"t-key":             {client.ForKey(), client.Framed(client.GUIDHeader)},
		"com.shop.User":     {client.SubjectBy(client.RecordName)},
		"t-com.shop.User":   {client.SubjectBy(client.TopicRecordName)},
		"people":            {client.Subject("people")},
		":.dev:t-value":     {client.InContext("dev")},
		":.other:customers": {client.Subject(":.other:customers"), client.InContext(".dev")},
	} {
		writer := must(client.NewSerializer(t.Context(), f.Client, "t", avro.Binary[User](schema), opts...))(t)
		reader := must(client.NewDeserializer(t.Context(), dial(t, []string{f.server.Addr}), "t", avro.Binary[User](schema), opts...))(t)
		got := must(reader.Decode(t.Context(), must(writer.Encode(User{ID: 7}))(t), writer.Headers()...))(t)
		if writer.Schema().Subject != want || got.ID != 7 {
			t.Errorf("got %v under %q, want %q", got, writer.Schema().Subject, want)
		}
	}
	_, err := client.NewSerializer(t.Context(), f.Client, "t", jsonschema.JSON[int](`{}`), client.SubjectBy(client.RecordName))
	wantError(t, err, client.ErrInvalid, "title")
}

func TestWritersAreCheckedAtCreation(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	type renamed struct{ ID, Name string }
	create := func(schema string, opts ...client.TopicOption) (*client.Serializer[User], error) {
		return client.NewSerializer(ctx, f.Client, "users", avro.Binary[User](schema), opts...)
	}
	f.register(":.dev:users-value", userV2)
	wantError(t, errorOf(create("")), client.ErrNotFound)
	wantError(t, errorOf(create(userV2, client.LookupOnly())), client.ErrNotFound)
	wantError(t, errorOf(create("{")), client.ErrInvalid)
	wantError(t, errorOf(client.NewSerializer(ctx, f.Client, "users", avro.Binary[renamed](userV2))), client.ErrInvalid, "User.id")
	wantError(t, errorOf(f.Version(ctx, "users-value", 0)), client.ErrNotFound) // none of them registered anything

	must(create(userV1))(t)
	for _, opts := range [][]client.TopicOption{nil, {client.LookupOnly()}} {
		_, err := client.NewSerializer(ctx, f.Client, "users", avro.Binary[renamed](userText), opts...)
		wantError(t, err, client.ErrIncompatible, "User.id")
	}
	must(create(userV2))(t)
	if must(create(userV1, client.LookupOnly()))(t).Schema().Version != 1 || must(create(""))(t).Schema().Version != 2 || must(create(userV2, client.UseVersion(1)))(t).Schema().Version != 1 {
		t.Error("a writer has the wrong version")
	}
	wantError(t, errorOf(client.NewSerializer(ctx, f.Client, "users", jsonschema.JSON[User](""))), client.ErrIncompatible, "AVRO")
	must(f.API().DeleteVersion(ctx, &pb.DeleteVersionRequest{Subject: "users-value", Version: 2}))(t)
	wantError(t, errorOf(create("", client.UseVersion(2))), client.ErrNotFound)
}

func TestReadersAreCheckedAtCreation(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	f.configure("", &pb.Config{Compatibility: new("NONE")})
	f.register("users-value", userText)
	wantError(t, errorOf(client.NewDeserializer(ctx, f.Client, "users", avro.Binary[User](userV1))), client.ErrIncompatible, "User.id")
	must(client.NewDeserializer(ctx, f.Client, "users", avro.Binary[User](userV1), client.AllowUnreadable()))(t)

	f.register("users-value", userV2)
	reader := must(client.NewDeserializer(ctx, f.Client, "users", avro.Binary[User](userV1)))(t)
	if old := reader.Unreadable(); len(old) != 1 || old[0].GetVersion() != 1 {
		t.Errorf("unreadable: %v", old)
	}
	wantError(t, errorOf(reader.Decode(ctx, []byte{0, 0, 0, 0, 9, 2, 0})), client.ErrNotFound)

	f.server.Stop() // the subject's versions were loaded at creation
	if got := must(reader.Decode(ctx, []byte{0, 0, 0, 0, 2, 2, 0, 0}))(t); got.ID != 1 {
		t.Errorf("got %v", got)
	}
	wantError(t, errorOf(reader.Decode(ctx, []byte{0, 0, 0, 0, 1, 0, 0})), client.ErrIncompatible)
	for _, data := range []string{"", "\x00\x00", `{"id":1}`, "\x00\x00\x00\x00\x02\x02", "\x00\x00\x00\x00\x02\x02\x00\x00\x00"} {
		wantError(t, errorOf(reader.Decode(ctx, []byte(data))), client.ErrInvalid)
	}
	wantError(t, errorOf(reader.Decode(ctx, []byte{2, 0, 0}, kgo.RecordHeader{Key: "__value_schema_id", Value: []byte("x")})), client.ErrInvalid, "header")
}

func TestImports(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	type Order struct{ By User }
	writer := must(client.NewSerializer(ctx, f.Client, "orders", avro.Binary[Order](order, client.Import{Name: "User", Subject: "user", Text: userV1})))(t)
	f.register("user", userV2)
	reader := must(client.NewDeserializer(ctx, f.Client, "orders", avro.Binary[Order](order, client.Import{Name: "User", Subject: "user"})))(t)
	if got := must(reader.Decode(ctx, must(writer.Encode(Order{User{ID: 1, Name: "Ann"}}))(t)))(t); got.By.Name != "Ann" {
		t.Errorf("got %v", got)
	}

	list := jsonschema.JSON[[]int](`{"type":"array","items":{"$ref":"small.json"}}`, client.Import{Name: "small.json", Text: `{"maximum":9}`})
	numbers := must(client.NewSerializer(ctx, f.Client, "numbers", list))(t)
	if got := must(numbers.Encode(nil))(t); string(got[5:]) != "[]" {
		t.Errorf("a nil list is %q", got)
	}
	wantError(t, errorOf(numbers.Encode([]int{10})), client.ErrInvalid)
	tooBig := []byte(string(must(numbers.Encode(nil))(t)[:5]) + "[10]")
	wantError(t, errorOf(must(client.NewDeserializer(ctx, f.Client, "numbers", list))(t).Decode(ctx, tooBig)), client.ErrInvalid)
}

func TestAStaleSchemaHeaderIsDropped(t *testing.T) {
	t.Parallel()
	writer := must(client.NewSerializer(t.Context(), start(t).Client, "users", avro.Binary[User](userV1)))(t)
	given := []kgo.RecordHeader{{Key: "__value_schema_id", Value: []byte("old")}, {Key: "trace"}}
	if got := writer.Headers(given...); len(got) != 1 || got[0].Key != "trace" || given[0].Key != "__value_schema_id" {
		t.Errorf("got %v from %v", got, given)
	}
}
