// Package avro lets the SDK send and read Go values under an Avro schema.
//
// A record's field is the struct field whose avro tag names it, or else whose
// json tag does, or else whose name is the same apart from letter case and
// underscores: user_id is UserID. The struct must have every field of the schema.
//
// A union with null is a pointer, and any other union an any. Timestamps and
// dates are time.Time, and decimals *big.Rat. The conversions are those of
// github.com/twmb/avro.
package avro

import (
	"fmt"
	"reflect"

	"github.com/twmb/avro"

	compatavro "github.com/schemalog/schemalog/compat/avro"
	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/client/internal/source"
)

// Binary is the format of a T in Avro's binary encoding. A reader takes older
// and newer data into its own schema, with defaults, aliases and promotions.
//
// With an empty schema, a writer uses the subject's latest version, and a
// reader reads each record with the version that wrote it, which suits map[string]any.
func Binary[T any](schema string, imports ...client.Import) client.Format[T] {
	return client.Format[T]{Type: client.Avro, Text: schema, Imports: imports, Compile: compiler(binaryCodec[T])}
}

// PlainJSON is the format of a T as ordinary JSON, described by an Avro schema:
// the schema's field names, no union wrappers, a nil list as [] and, unless
// [client.Framed] says otherwise, no ID prefix. Values are checked against the
// schema both ways. A reader skips the fields that it does not know, and gives
// missing ones their defaults. Like encoding/json, it also takes a field under
// its Go name.
func PlainJSON[T any](schema string, imports ...client.Import) client.Format[T] {
	return client.Format[T]{Type: client.Avro, Text: schema, Imports: imports, Framing: client.Unframed, Compile: compiler(plainJSON[T])}
}

func compiler[T any](encoding func(binding) *client.Codec[T]) func(*client.Schema) (*client.Codec[T], error) {
	compile := func(schema *client.Schema) (*client.Codec[T], error) {
		name, written, err := parse(schema)
		if err != nil {
			return nil, err
		}
		b, err := bind(written, reflect.TypeFor[T]())
		if err != nil {
			return nil, err
		}
		codec := encoding(b)
		codec.Name = name
		return codec, nil
	}
	return func(schema *client.Schema) (*client.Codec[T], error) {
		if schema != nil {
			return compile(schema)
		}
		return &client.Codec[T]{Decoder: func(writer *client.Schema) (client.DecodeFunc[T], error) {
			codec, err := compile(writer)
			if err != nil {
				return nil, err
			}
			return codec.Decoder(writer)
		}}, nil
	}
}

func parse(schema *client.Schema) (name string, compiled *avro.Schema, err error) {
	parsed, err := source.Parse(compatavro.Format{}, schema)
	if err != nil {
		return "", nil, err
	}
	text, err := parsed.Render("resolved")
	if err != nil {
		return "", nil, err
	}
	compiled, err = avro.Parse(text, laxNames)
	return parsed.Name(), compiled, err
}

// laxNames leaves it to the registry to judge names.
var laxNames = avro.WithLaxNames(nil)

func binaryCodec[T any](b binding) *client.Codec[T] {
	return &client.Codec[T]{
		Append:  func(dst []byte, value *T) ([]byte, error) { return b.bound.AppendEncode(dst, value) },
		Decoder: func(writer *client.Schema) (client.DecodeFunc[T], error) { return binaryDecoder[T](b, writer) },
	}
}

func binaryDecoder[T any](b binding, writer *client.Schema) (client.DecodeFunc[T], error) {
	_, written, err := parse(writer)
	if err != nil {
		return nil, err
	}
	resolved := b.bound
	if written.String() != b.written.String() {
		if b.clashes(written.Root()) {
			return decoderByWrittenNames[T](b, written)
		}
		if resolved, err = avro.Resolve(written, b.bound); err != nil {
			return nil, err
		}
	}
	return func(payload []byte, _ []int, value *T) error { return whole(resolved.Decode(payload, value)) }, nil
}

// decoderByWrittenNames is the slow way, which resolves first and binds after.
func decoderByWrittenNames[T any](b binding, writer *avro.Schema) (client.DecodeFunc[T], error) {
	resolved, err := avro.Resolve(writer, b.written)
	return func(payload []byte, _ []int, value *T) error {
		var generic any
		if err := whole(resolved.Decode(payload, &generic, avro.TaggedUnions())); err != nil {
			return err
		}
		data, err := b.written.Encode(generic)
		if err != nil {
			return err
		}
		return whole(b.bound.Decode(data, value))
	}, err
}

func whole(rest []byte, err error) error {
	if err == nil && len(rest) > 0 {
		return fmt.Errorf("%d bytes are left after the value", len(rest))
	}
	return err
}

func plainJSON[T any](b binding) *client.Codec[T] {
	return &client.Codec[T]{
		Append: jsonAppender[T](b),
		Decoder: func(*client.Schema) (client.DecodeFunc[T], error) {
			// The bound schema has the written names as aliases.
			return func(payload []byte, _ []int, value *T) error { return b.bound.DecodeJSON(payload, value) }, nil
		},
	}
}

// jsonAppender takes the quickest way to JSON that has the written names.
func jsonAppender[T any](b binding) func([]byte, *T) ([]byte, error) {
	if b.bound == b.written {
		return func(dst []byte, value *T) ([]byte, error) { return b.written.AppendEncodeJSON(dst, value) }
	}
	if twin := b.tagged(reflect.TypeFor[T]()); twin != nil {
		return func(dst []byte, value *T) ([]byte, error) {
			// This is Value.Convert without comparing the two types each time.
			return b.written.AppendEncodeJSON(dst, reflect.NewAt(twin, reflect.ValueOf(value).UnsafePointer()).Interface())
		}
	}
	// The binary encoding has no names, so it carries a value from one schema to the other.
	return func(dst []byte, value *T) ([]byte, error) {
		data, err := b.bound.Encode(value)
		if err != nil {
			return nil, err
		}
		var generic any
		if _, err := b.written.Decode(data, &generic, avro.TaggedUnions(), avro.AliasInput()); err != nil {
			return nil, err
		}
		return b.written.AppendEncodeJSON(dst, generic)
	}
}
