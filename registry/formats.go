package registry

import (
	"github.com/schemalog/schemalog/compat"
)

// Types lists the formats.
func Types() []compat.Type { return []compat.Type{compat.JSON, compat.Protobuf, compat.Avro} }

// FormatOf returns the format of a schema type.
func FormatOf(schemaType string) (compat.Format, error) {
	switch compat.Type(schemaType) {
	default:
		return nil, Errorf(CodeInvalidSchema, "The schemaType %.40q is not AVRO, PROTOBUF or JSON.", schemaType)
	}
}
