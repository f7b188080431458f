package registry

import (
	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/avro"
)

// Types lists the formats.
func Types() []compat.Type { return []compat.Type{compat.JSON, compat.Protobuf, compat.Avro} }

// FormatOf returns the format of a schema type.
func FormatOf(schemaType string) (compat.Format, error) {
	switch compat.Type(schemaType) {
	case compat.Avro:
		return avro.Format{}, nil
	default:
		return nil, Errorf(CodeInvalidSchema, "The schemaType %.40q is not AVRO, PROTOBUF or JSON.", schemaType)
	}
}
