// Package dynamic lets the SDK send and read any of the three formats as
// ordinary JSON, without union wrappers, for tools that have no Go type for the data.
package dynamic

import (
	"encoding/json"
	"fmt"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/avro"
	"github.com/schemalog/schemalog/compat/jsonschema"
	"github.com/schemalog/schemalog/compat/protobuf"
	"github.com/schemalog/schemalog/registry/client"
	clientavro "github.com/schemalog/schemalog/registry/client/avro"
	"github.com/schemalog/schemalog/registry/client/internal/protofile"
	"github.com/schemalog/schemalog/registry/client/internal/source"
)

// Options adjust [JSON]. The zero value suits most tools.
type Options struct {
	// Type, Text and Imports give a schema of the application's own.
	Type, Text string
	Imports    []client.Import
	// Message names the Protobuf message to write, if it is not the file's first.
	Message string
	// PlainJSON says that payloads are themselves JSON, described by an Avro
	// schema and by default without a prefix, as in avro.PlainJSON.
	PlainJSON bool
}

// JSON is the format of values given as JSON. A writer uses the subject's
// latest version unless it has a schema of its own, and a reader shows each
// record as the version that wrote it describes it.
func JSON(o Options) client.Format[json.RawMessage] {
	format := client.Format[json.RawMessage]{Type: o.Type, Text: o.Text, Imports: o.Imports, Compile: o.compile}
	if o.PlainJSON {
		format.Type, format.Framing = client.Avro, client.Unframed
	}
	return format
}

var formats = map[string]compat.Format{client.Avro: avro.Format{}, client.Protobuf: protobuf.Format{}, client.JSONSchema: jsonschema.Format{}}

func open(schema *client.Schema) (compat.Schema, compat.Codec, error) {
	format := formats[schema.Type]
	if format == nil {
		return nil, nil, fmt.Errorf("the schema type %q is not AVRO, PROTOBUF or JSON", schema.Type)
	}
	return source.Codec(format, schema)
}

func (o Options) compile(schema *client.Schema) (*client.Codec[json.RawMessage], error) {
	compiled := &client.Codec[json.RawMessage]{Decoder: o.decoder}
	if schema == nil {
		return compiled, nil
	}
	parsed, codec, err := open(schema)
	if err != nil {
		return nil, err
	}
	compiled.Name = parsed.Name()
	if o.Message != "" {
		if compiled.Name, compiled.Message, err = findMessage(parsed, o.Message); err != nil {
			return nil, err
		}
	}
	compiled.Append = func(dst []byte, value *json.RawMessage) ([]byte, error) {
		payload, err := codec.Encode(*value, compiled.Message)
		if err == nil && o.PlainJSON {
			payload, err = codec.Decode(payload, nil)
		}
		return append(dst, payload...), err
	}
	return compiled, nil
}

func findMessage(schema compat.Schema, name string) (fullName string, path []int, err error) {
	if schema.Type() != compat.Protobuf {
		return "", nil, fmt.Errorf("only Protobuf has messages to choose from, and the schema is %s", schema.Type())
	}
	file, err := protofile.Of(schema)
	if err != nil {
		return "", nil, err
	}
	if path, err = file.Path(name); err != nil {
		return "", nil, err
	}
	fullName, err = file.Name(path)
	return fullName, path, err
}

func (o Options) decoder(writer *client.Schema) (client.DecodeFunc[json.RawMessage], error) {
	if o.PlainJSON {
		return plainDecoder(writer)
	}
	_, codec, err := open(writer)
	return func(payload []byte, message []int, value *json.RawMessage) error {
		text, err := codec.Decode(payload, message)
		*value = append(*value, text...)
		return err
	}, err
}

// plainDecoder checks a payload as a typed reader would, and gives it as it is.
func plainDecoder(writer *client.Schema) (client.DecodeFunc[json.RawMessage], error) {
	codec, err := clientavro.PlainJSON[any]("").Compile(nil)
	if err != nil {
		return nil, err
	}
	check, err := codec.Decoder(writer)
	return func(payload []byte, _ []int, value *json.RawMessage) error {
		*value = append(*value, payload...)
		return check(payload, nil, new(any))
	}, err
}
