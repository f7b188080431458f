package client

import pb "github.com/schemalog/schemalog/proto/schemalog/v1"

// A Format ties a Go type to a schema. The subpackages make them; a fault in
// the schema or the type shows when a producer or consumer is created.
type Format[T any] struct {
	// Type is [Avro], [Protobuf] or [JSONSchema]. Empty accepts any.
	Type string
	// Text is the application's own schema. Without one, a writer uses the
	// subject's latest version.
	Text    string
	Imports []Import
	// Framing is the default framing, if that is not [IDPrefix].
	Framing Framing
	// Compile binds T to a schema: the application's own, or a registered one
	// to write with. It is given nil for a reader that has no schema of its own.
	Compile func(*Schema) (*Codec[T], error)
}

// An Import is a schema that the application's own schema refers to.
type Import struct {
	// Name is what the referrer calls it: an Avro full name, a Protobuf import path, a JSON Schema $ref.
	Name string
	// Subject defaults to Name, in the referrer's context.
	Subject string
	// Text is registered, or looked up, along with the schema. Without it, the
	// import is the subject's Version, or its latest for 0.
	Text    string
	Version int32
	// Imports are those of Text.
	Imports []Import
}

// A Codec is a [Format] bound to one schema. Its functions are safe for concurrent use.
type Codec[T any] struct {
	// Name is what the record name strategies use.
	Name string
	// Message is a Protobuf message's index path in its file.
	Message []int
	// Append appends a value's bare payload, or says why the schema does not allow it.
	Append func(dst []byte, value *T) ([]byte, error)
	// Decoder returns what reads payloads written with a schema.
	Decoder func(writer *Schema) (DecodeFunc[T], error)

	// Matches, if set, recognises the application's schema, or one of its
	// imports, in a registered one that is spelled differently.
	Matches func(own, registered *Schema) bool
	// Harmless, if set, picks the findings that do not keep a T from being read.
	Harmless func(*pb.Finding) bool
}

// A DecodeFunc reads a bare payload into a zero value, which must not share
// its memory. Message is the index path of a Protobuf message, nil for the
// first, and must not be changed.
type DecodeFunc[T any] func(payload []byte, message []int, value *T) error
