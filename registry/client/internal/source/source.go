// Package source hands the SDK's schemas to the formats' parsers.
package source

import (
	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry/client"
)

// Parse reads a schema as leniently as the registry reads what it has stored.
func Parse(format compat.Format, schema *client.Schema) (compat.Schema, error) {
	src := compat.Source{Text: schema.Text}
	for _, ref := range schema.References {
		src.References = append(src.References, compat.Reference(ref))
	}
	return format.Parse(src)
}

// Codec is [Parse], and also returns the schema's codec for plain JSON.
func Codec(format compat.Format, schema *client.Schema) (compat.Schema, compat.Codec, error) {
	parsed, err := Parse(format, schema)
	if err != nil {
		return nil, nil, err
	}
	codec, err := parsed.Codec()
	return parsed, codec, err
}
