package registry

import (
	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/avro"
	"github.com/schemalog/schemalog/compat/jsonschema"
	"github.com/schemalog/schemalog/compat/protobuf"
)

// Types lists the formats.
func Types() []compat.Type { return []compat.Type{compat.JSON, compat.Protobuf, compat.Avro} }

// FormatOf returns the format of a schema type.
func FormatOf(schemaType string) (compat.Format, error) {
	switch compat.Type(schemaType) {
	case compat.Avro:
		return avro.Format{}, nil
	case compat.Protobuf:
		return protobuf.Format{}, nil
	case compat.JSON:
		return jsonschema.Format{}, nil
	default:
		return nil, Errorf(CodeInvalidSchema, "The schemaType %.40q is not AVRO, PROTOBUF or JSON.", schemaType)
	}
}
