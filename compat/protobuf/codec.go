package protobuf

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/schemalog/schemalog/compat"
)

// FileDescriptor returns the schema as protobuf-go knows it. Its messages have
// the indexes that the wire format uses. It is built on first use.
func (s *Schema) FileDescriptor() (protoreflect.FileDescriptor, error) {
	if s.unresolved != nil {
		return nil, s.unresolved
	}
	return s.content().descriptor()
}

// MessageDescriptor returns the message at an index path, the first for an empty path.
func (s *Schema) MessageDescriptor(index []int) (protoreflect.MessageDescriptor, error) {
	f, err := s.FileDescriptor()
	if err != nil {
		return nil, err
	}
	if len(index) == 0 {
		index = []int{0}
	}
	var found protoreflect.MessageDescriptor
	declared, described := s.content().messages, f.Messages()
	for _, i := range index {
		if i < 0 || i >= len(declared) {
			return nil, fmt.Errorf("the schema has no message at index %v", index)
		}
		found = described.Get(i)
		declared, described = declared[i].messages, found.Messages()
	}
	return found, nil
}

// payloadTypes finds the extensions in a payload, and the messages inside an Any.
type payloadTypes struct{ *dynamicpb.Types }

var builtInTypes = sync.OnceValue(func() *dynamicpb.Types {
	return typesIn(slices.Collect(maps.Values(builtIns().files)))
})

func (t payloadTypes) FindMessageByURL(url string) (protoreflect.MessageType, error) {
	if found, err := t.Types.FindMessageByURL(url); err == nil {
		return found, nil
	}
	return builtInTypes().FindMessageByURL(url)
}

func (s *Schema) payloadTypes() payloadTypes {
	s.typesOnce.Do(func() { s.types.Types = typesIn(append([]*file{s.file}, s.references...)) })
	return s.types
}

func typesIn(files []*file) *dynamicpb.Types {
	registry := &protoregistry.Files{}
	for _, f := range files {
		// A file that fails or clashes only leaves its extensions, and its types inside an Any, unknown.
		if descriptor, err := f.descriptor(); err == nil {
			_ = registry.RegisterFile(descriptor)
		}
	}
	return dynamicpb.NewTypes(registry)
}

// Codec converts with Protobuf's JSON mapping. It writes fields under their
// names in the schema, and reads those or their JSON names.
func (s *Schema) Codec() (compat.Codec, error) {
	if _, err := s.FileDescriptor(); err != nil {
		return nil, err
	}
	if len(s.content().messages) == 0 {
		return nil, errors.New("the schema declares no message")
	}
	return codec{s, s.payloadTypes()}, nil
}

type codec struct {
	schema *Schema
	types  payloadTypes
}

func (c codec) Decode(payload []byte, index []int) ([]byte, error) {
	descriptor, err := c.schema.MessageDescriptor(index)
	if err != nil {
		return nil, err
	}
	m := dynamicpb.NewMessage(descriptor)
	if err := (proto.UnmarshalOptions{Resolver: c.types}).Unmarshal(payload, m); err != nil {
		return nil, fmt.Errorf("the payload is not a valid %s: %w", descriptor.FullName(), plainError(err))
	}
	text, err := protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true, Resolver: c.types}.Marshal(m)
	if err != nil {
		return nil, fmt.Errorf("this %s has no JSON form: %w", descriptor.FullName(), plainError(err))
	}
	// protojson varies its spacing on purpose.
	return jsontext.AppendFormat(nil, text, jsontext.AllowDuplicateNames(true))
}

func (c codec) Encode(text []byte, index []int) ([]byte, error) {
	descriptor, err := c.schema.MessageDescriptor(index)
	if err != nil {
		return nil, err
	}
	m := dynamicpb.NewMessage(descriptor)
	if err := (protojson.UnmarshalOptions{Resolver: c.types}).Unmarshal(text, m); err != nil {
		return nil, fmt.Errorf("the JSON is not a valid %s: %w", descriptor.FullName(), plainError(err))
	}
	return proto.MarshalOptions{Deterministic: true}.MarshalAppend([]byte{}, m)
}
