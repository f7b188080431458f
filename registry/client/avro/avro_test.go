package avro_test

import (
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/client/avro"
)

func record(name string, fields ...string) string {
	for i, field := range fields {
		name, rest, _ := strings.Cut(field, " ")
		fields[i] = `{"name":"` + name + `","type":` + rest + `}`
	}
	return `{"type":"record","name":"` + name + `","fields":[` + strings.Join(fields, ",") + `]}`
}

func encode[T any](t *testing.T, format client.Format[T], value T) ([]byte, error) {
	t.Helper()
	codec, err := format.Compile(&client.Schema{Text: format.Text})
	if err != nil {
		return nil, err
	}
	return codec.Append(nil, &value)
}

func decode[T any](t *testing.T, format client.Format[T], writer string, payload []byte) (value T, err error) {
	t.Helper()
	codec, err := format.Compile(&client.Schema{Text: format.Text})
	if err != nil {
		t.Fatal(err)
	}
	read, err := codec.Decoder(&client.Schema{Text: writer})
	if err == nil {
		err = read(payload, nil, &value)
	}
	return value, err
}

func convert[W, R any](t *testing.T, writer client.Format[W], value W, reader client.Format[R], want R) {
	t.Helper()
	payload, err := encode(t, writer, value)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := decode(t, reader, writer.Text, payload); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%q was read as %+v, %v; want %+v", payload, got, err, want)
	}
}

type (
	Stamps struct{ CreatedAt time.Time }
	Link   struct {
		Label string
		Next  *Link
	}
	Account struct {
		Stamps
		UserID  int
		Mail    string `json:"email,omitempty"`
		Nick    string `avro:"display"`
		Age     *int
		Balance *big.Rat
		Avatar  []byte
		Chain   Link
		Links   []Link
		ByName  map[string]*Link
		Either  any
	}
)

func TestStructsRoundTrip(t *testing.T) {
	schema := record("a.Account",
		`created_at {"type":"long","logicalType":"timestamp-millis"}`, `user_id "long"`, `email "string"`, `display "string"`, `age ["null","int"]`,
		`balance {"type":"bytes","logicalType":"decimal","precision":9,"scale":2}`, `avatar "bytes"`,
		`chain `+record("Link", `label "string"`, `next ["null","Link"]`),
		`links {"type":"array","items":"Link"}`, `byName {"type":"map","values":["a.Link","null"]}`, `either ["null","string","boolean"]`)
	account := Account{
		Stamps{time.UnixMilli(1700000000123).UTC()}, 1<<60 + 1, "a@x", "Ann", new(7), big.NewRat(1999, 100), []byte{0, 0xff},
		Link{"one", &Link{Label: "two"}}, []Link{{Label: "three"}}, map[string]*Link{"Label": {Label: "four"}, "none": nil}, true,
	}
	convert(t, avro.Binary[Account](schema), account, avro.Binary[*Account](schema), &account)
	convert(t, avro.PlainJSON[*Account](schema), &account, avro.PlainJSON[Account](schema), account)
}

func TestOlderAndNewerData(t *testing.T) {
	type (
		Old struct {
			ID          int
			Name, Level string
		}
		New struct {
			ID                       float64
			FullName, Level, Country string
		}
	)
	v1 := record("User", `id "int"`, `name "string"`, `level {"type":"enum","name":"L","symbols":["LOW","HIGH"]}`)
	v2 := record("User", `level {"type":"enum","name":"L","symbols":["OTHER","LOW"],"default":"OTHER"}`, `id "double"`,
		`full_name "string","aliases":["name"]`, `country "string","default":"NL"`)
	convert(t, avro.Binary[Old](v1), Old{1, "Ann", "HIGH"}, avro.Binary[New](v2), New{1, "Ann", "OTHER", "NL"})
	convert(t, avro.PlainJSON[Old](v1), Old{1, "Ann", "LOW"}, avro.PlainJSON[New](v2), New{1, "Ann", "LOW", "NL"})

	type Slim struct{ Country string }
	slim := record("User", `country "string"`)
	convert(t, avro.Binary[New](v2), New{1, "Ann", "LOW", "BE"}, avro.Binary[Slim](slim), Slim{"BE"})
	convert(t, avro.PlainJSON[New](v2), New{1, "Ann", "LOW", "BE"}, avro.PlainJSON[Slim](slim), Slim{"BE"})
	convert(t, avro.Binary[[]byte](`"bytes"`), []byte("abc"), avro.Binary[string](`"string"`), "abc")

	// Avro's names differ by case, though a struct's fields are found without regard to it.
	type Pair struct {
		Upper string `avro:"Country"`
		Lower string `avro:"country"`
	}
	both := record("User", `Country "string"`, `country "string"`)
	convert(t, avro.Binary[Pair](both), Pair{"upper", "lower"}, avro.Binary[Slim](slim), Slim{"lower"})
	upper, defaulted := record("User", `Country "string"`), record("User", `country "string","default":"NL"`)
	convert(t, avro.Binary[Slim](upper), Slim{"upper"}, avro.Binary[Slim](defaulted), Slim{"NL"})
}

func TestPlainJSON(t *testing.T) {
	type EventMessage struct {
		Type, Name, Avatar, Comment string
		X, Y                        int
		Alive                       bool
		List                        []int
	}
	format := avro.PlainJSON[EventMessage](record("EventMessage", `type "string"`, `name "string"`, `avatar "string"`, `comment ["null","string"]`,
		`x "int"`, `y "int"`, `alive "boolean"`, `list {"type":"array","items":"int"}`))
	const want = `{"type":"move","name":"Ann","avatar":"","comment":"hi","x":1,"y":-2,"alive":true,"list":[]}`
	if got, err := encode(t, format, EventMessage{Type: "move", Name: "Ann", Comment: "hi", X: 1, Y: -2, Alive: true}); string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := encode(t, format, EventMessage{X: 1 << 40}); err == nil {
		t.Error("a number too large for an int was written")
	}
	for _, bad := range []string{`{}`, `null`, want + want, strings.Replace(want, "1", `"1"`, 1), strings.Replace(want, "1", "1.5", 1), strings.Replace(want, "[]", "null", 1)} {
		if got, err := decode(t, format, format.Text, []byte(bad)); err == nil {
			t.Errorf("%s was read as %+v", bad, got)
		}
	}
}

func TestATypeThatDoesNotFitIsRefusedAtOnce(t *testing.T) {
	type Inner struct{ UserID string }
	type Outer struct {
		A Inner
		B map[string]any
	}
	for schema, want := range map[string]string{
		record("R", `c "int"`): "R.c",
		record("R", `a `+record("I", `user_id "string"`, `userId "string"`)): "I.userId",
		record("R", `a `+record("I", `user_id "string"`), `b "I"`):           "tag",
		record("R", `a `+record("I", `user_id "boolean"`)):                   "I.user_id",
		`"string"`: "string",
	} {
		if _, err := avro.Binary[Outer](schema).Compile(&client.Schema{Text: schema}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", schema, err)
		}
	}
}
