//go:build integration

package sdk

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	hamba "github.com/hamba/avro/v2"
	"github.com/linkedin/goavro/v2"
	validator "github.com/santhosh-tekuri/jsonschema/v6"
	twmb "github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/client/avro"
	"github.com/schemalog/schemalog/registry/client/jsonschema"
	"github.com/schemalog/schemalog/registry/client/protobuf"
	"github.com/schemalog/schemalog/test/harness"
)

// repeat runs one side of a comparison.
func repeat(b *testing.B, name string, step func() error) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if err := step(); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkResolve fetches schemas of 1 KB. A cold client is new, and connects first.
func BenchmarkResolve(b *testing.B) {
	ctx, replica := b.Context(), harness.StartReplica(b, harness.ReplicaConfig{})
	warm, ids := dial(b, replica), make([]int32, 1000)
	var fields []string
	for i := range 28 {
		fields = append(fields, fmt.Sprintf(`{"name":"field%02d","type":"string"}`, i))
	}
	var registering errgroup.Group
	registering.SetLimit(32)
	for i := range ids {
		registering.Go(func() error {
			schema := fmt.Sprintf(`{"type":"record","name":"R%d","fields":[%s]}`, i, strings.Join(fields, ","))
			reply, err := warm.API().Register(ctx, &pb.RegisterRequest{Subject: fmt.Sprint("s", i), Schema: schema})
			ids[i] = reply.GetSchema().GetId()
			return err
		})
	}
	harness.Must(b, registering.Wait())

	repeat(b, "500 cold/sdk", func() error {
		cold := must(client.New([]string{replica.URL}))(b)
		defer cold.Close()
		return cold.Preload(ctx, client.Preload{IDs: ids[:500]})
	})
	repeat(b, "500 cold/franz-go sr", func() error {
		transport := new(http.Transport)
		defer transport.CloseIdleConnections()
		cold := must(sr.NewClient(sr.URLs(replica.URL), sr.HTTPClient(&http.Client{Transport: transport})))(b)
		for _, id := range ids[:500] {
			if _, err := cold.SchemaByID(ctx, int(id)); err != nil {
				return err
			}
		}
		return nil
	})
	repeat(b, "1000 in one call", func() error {
		_, err := warm.API().Resolve(ctx, &pb.ResolveRequest{Ids: ids})
		return err
	})
}

type EventMessage struct {
	Type    string `avro:"type" json:"type"`
	Name    string `avro:"name" json:"name"`
	Avatar  string `avro:"avatar" json:"avatar"`
	Comment string `avro:"comment" json:"comment"`
	X       int    `avro:"x" json:"x"`
	Y       int    `avro:"y" json:"y"`
	Alive   bool   `avro:"alive" json:"alive"`
	List    []int  `avro:"list" json:"list"`
}

var move = EventMessage{"move", "Ann", "https://example.com/ann.png", "north, past the bridge", 120, -45, true, []int{1, 20, 300, 4000}}

const (
	eventAvro = `{"type":"record","name":"EventMessage","fields":[{"name":"type","type":"string"},{"name":"name","type":"string"},
		{"name":"avatar","type":"string"},{"name":"comment","type":"string"},{"name":"x","type":"int"},{"name":"y","type":"int"},
		{"name":"alive","type":"boolean"},{"name":"list","type":{"type":"array","items":"int"}}]}`
	eventJSON = `{"type":"object","required":["type"],"properties":{"type":{"type":"string"},"name":{"type":"string"},"avatar":{"type":"string"},
		"comment":{"type":"string"},"x":{"type":"integer"},"y":{"type":"integer"},"alive":{"type":"boolean"},"list":{"type":"array","items":{"type":"integer"}}}}`
)

// throughSDK times a cached schema, and returns the bytes that it wrote.
func throughSDK[T any](b *testing.B, c *client.Client, name string, format client.Format[T], value T) []byte {
	ctx, topic := b.Context(), harness.Unique("bench")
	writer, reader := must(client.NewSerializer(ctx, c, topic, format))(b), must(client.NewDeserializer(ctx, c, topic, format))(b)
	data, into := must(writer.Encode(value))(b), new(T)
	repeat(b, "encode/"+name, func() (err error) { data, err = writer.Append(data[:0], &value); return err })
	repeat(b, "decode/"+name, func() error { _, err := reader.DecodeInto(ctx, data, nil, into); return err })
	return data
}

// BenchmarkCodec compares the SDK with the codecs alone. Each side encodes into a buffer that it reuses, where it can, and decodes into a zero value.
func BenchmarkCodec(b *testing.B) {
	c := dial(b, harness.StartReplica(b, harness.ReplicaConfig{}))
	var buffer []byte
	into := new(EventMessage)
	fresh := func() *EventMessage { *into = EventMessage{}; return into }

	b.Run("avro", func(b *testing.B) {
		payload := throughSDK(b, c, "sdk", avro.Binary[EventMessage](eventAvro), move)[5:]
		t, h, g := twmb.MustParse(eventAvro), hamba.MustParse(eventAvro), must(goavro.NewCodec(eventAvro))(b)
		native, _, err := g.NativeFromBinary(payload)
		harness.Must(b, err)
		repeat(b, "encode/twmb", func() (err error) { buffer, err = t.AppendEncode(buffer[:0], &move); return err })
		repeat(b, "decode/twmb", func() error { _, err := t.Decode(payload, fresh()); return err })
		repeat(b, "encode/hamba", func() error { _, err := hamba.Marshal(h, &move); return err })
		repeat(b, "decode/hamba", func() error { return hamba.Unmarshal(h, payload, fresh()) })
		repeat(b, "encode/goavro", func() (err error) { buffer, err = g.BinaryFromNative(buffer[:0], native); return err })
		repeat(b, "decode/goavro", func() error { _, _, err := g.NativeFromBinary(payload); return err })
	})
	b.Run("plain JSON", func(b *testing.B) {
		type untagged struct {
			Type, Name, Avatar, Comment string
			X, Y                        int
			Alive                       bool
			List                        []int
		}
		payload, t := throughSDK(b, c, "sdk", avro.PlainJSON[EventMessage](eventAvro), move), twmb.MustParse(eventAvro)
		throughSDK(b, c, "sdk untagged", avro.PlainJSON[untagged](eventAvro), untagged(move))
		repeat(b, "encode/twmb", func() (err error) { buffer, err = t.AppendEncodeJSON(buffer[:0], &move); return err })
		repeat(b, "decode/twmb", func() error { return t.DecodeJSON(payload, fresh()) })
	})
	b.Run("protobuf", func(b *testing.B) {
		event := &pb.Event{Kind: 1, Subject: move.Avatar, Version: 120, Offset: 4000, Mode: move.Comment, Time: &timestamppb.Timestamp{Seconds: 1.7e9}}
		throughSDK(b, c, "sdk", protobuf.Binary[*pb.Event](), event)
		payload := must(proto.Marshal(event))(b)
		repeat(b, "encode/protobuf-go", func() (err error) { buffer, err = proto.MarshalOptions{}.MarshalAppend(buffer[:0], event); return err })
		repeat(b, "decode/protobuf-go", func() error { return proto.Unmarshal(payload, new(pb.Event)) })
	})
	b.Run("JSON Schema", func(b *testing.B) {
		payload, compiler := throughSDK(b, c, "sdk", jsonschema.JSON[EventMessage](eventJSON), move)[5:], validator.NewCompiler()
		harness.Must(b, compiler.AddResource("event.json", must(validator.UnmarshalJSON(strings.NewReader(eventJSON)))(b)))
		schema := compiler.MustCompile("event.json")
		validate := func(text []byte) error {
			value, err := validator.UnmarshalJSON(bytes.NewReader(text))
			return errors.Join(err, schema.Validate(value))
		}
		repeat(b, "encode/json and validator", func() error { text, err := json.Marshal(&move); return errors.Join(err, validate(text)) })
		repeat(b, "decode/json and validator", func() error { return errors.Join(validate(payload), json.Unmarshal(payload, fresh())) })
	})
}
