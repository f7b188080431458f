// Package jsonschema lets the SDK send and read Go values as JSON that is checked against a JSON Schema.
package jsonschema

import (
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/jsonschema"
	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/client/internal/source"
)

var options = json.JoinOptions(
	jsonv1.DefaultOptionsV1(),
	json.FormatNilSliceAsNull(false), json.FormatNilMapAsNull(false), jsontext.EscapeForHTML(false),
)

// JSON is the format of a T under a JSON Schema. Values convert as in
// encoding/json, except that a nil slice or map is empty rather than null.
//
// A writer checks each value against the schema, and so does a reader. With an
// empty schema, a writer uses the subject's latest version, and a reader checks
// each record against the version that wrote it.
func JSON[T any](schema string, imports ...client.Import) client.Format[T] {
	return client.Format[T]{Type: client.JSONSchema, Text: schema, Imports: imports, Compile: compile[T]}
}

func compile[T any](schema *client.Schema) (*client.Codec[T], error) {
	if schema == nil {
		return &client.Codec[T]{Decoder: func(writer *client.Schema) (client.DecodeFunc[T], error) {
			_, checker, err := source.Codec(jsonschema.Format{}, writer)
			return decoder[T](checker), err
		}}, nil
	}
	parsed, checker, err := source.Codec(jsonschema.Format{}, schema)
	if err != nil {
		return nil, err
	}
	return &client.Codec[T]{
		Name: parsed.Name(),
		Append: func(dst []byte, value *T) ([]byte, error) {
			text, err := json.Marshal(value, options)
			if err == nil {
				text, err = checker.Encode(text, nil)
			}
			return append(dst, text...), err
		},
		Decoder: func(*client.Schema) (client.DecodeFunc[T], error) { return decoder[T](checker), nil },
	}, nil
}

func decoder[T any](checker compat.Codec) client.DecodeFunc[T] {
	return func(payload []byte, _ []int, value *T) error {
		text, err := checker.Decode(payload, nil)
		if err != nil {
			return err
		}
		return json.Unmarshal(text, value, options)
	}
}
