// Package protobuf lets the SDK send and read generated Protobuf messages.
package protobuf

import (
	"encoding/base64"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/schemalog/schemalog/compat/protobuf"
	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/client/internal/protofile"
	"github.com/schemalog/schemalog/registry/client/internal/source"
)

// Binary is the format of a generated message, such as *userpb.User.
//
// The schema is the message's file. Each file that it imports goes in a subject
// named by its path, as with Confluent's clients. A version that was registered
// from the .proto source is recognised and used, so no twin of it is added.
func Binary[T proto.Message]() client.Format[T] {
	var zero T
	return Of(zero)
}

// Of is [Binary] for a message whose type is known only at run time, such as a dynamicpb.Message.
func Of[T proto.Message](prototype T) client.Format[T] {
	dynamic, isDynamic := proto.Message(prototype).(*dynamicpb.Message)
	if proto.Message(prototype) == nil || isDynamic && dynamic == nil {
		return client.Format[T]{Type: client.Protobuf, Text: "unknown", Compile: func(*client.Schema) (*client.Codec[T], error) {
			return nil, errors.New("the type must be a generated message, such as *userpb.User; for an interface or a dynamic message, use Of")
		}}
	}
	b := binding[T]{message: prototype.ProtoReflect().Type()}
	if goType := reflect.TypeFor[T](); goType.Kind() == reflect.Pointer && !isDynamic {
		b.generated = goType.Elem()
	}
	file := describe(b.message.Descriptor().ParentFile(), map[string]client.Import{})
	return client.Format[T]{Type: client.Protobuf, Text: file.Text, Imports: file.Imports, Compile: b.compile}
}

// describe returns a file as a base64 descriptor, with the imports that the registry does not have built in.
func describe(file protoreflect.FileDescriptor, seen map[string]client.Import) client.Import {
	if known, ok := seen[file.Path()]; ok {
		return known
	}
	descriptor := protodesc.ToFileDescriptorProto(file)
	descriptor.SourceCodeInfo = nil
	dropDefaultJSONNames(descriptor.GetExtension(), descriptor.GetMessageType())
	// A descriptor has no required field that a linked file could lack.
	data, _ := proto.MarshalOptions{Deterministic: true, AllowPartial: true}.Marshal(descriptor)
	described := client.Import{Name: file.Path(), Text: base64.StdEncoding.EncodeToString(data)}
	for i := range file.Imports().Len() {
		if imported := file.Imports().Get(i); !protobuf.IsBuiltIn(imported.Path()) && !imported.IsPlaceholder() {
			described.Imports = append(described.Imports, describe(imported.FileDescriptor, seen))
		}
	}
	seen[file.Path()] = described
	return described
}

// dropDefaultJSONNames removes what the compiler added, which the registry would print as if it had been written.
func dropDefaultJSONNames(fields []*descriptorpb.FieldDescriptorProto, messages []*descriptorpb.DescriptorProto) {
	for _, field := range fields {
		words := strings.Split(field.GetName(), "_")
		for i, word := range words {
			if i > 0 && word != "" {
				words[i] = strings.ToUpper(word[:1]) + word[1:]
			}
		}
		if field.GetJsonName() == strings.Join(words, "") {
			field.JsonName = nil
		}
	}
	for _, message := range messages {
		dropDefaultJSONNames(slices.Concat(message.GetField(), message.GetExtension()), message.GetNestedType())
	}
}

type binding[T proto.Message] struct {
	message protoreflect.MessageType
	// generated is the struct that T points to, if T can only be this message.
	generated reflect.Type
}

func (b binding[T]) new() T {
	if b.generated != nil {
		return reflect.New(b.generated).Interface().(T) // spares the allocation of a reflective view
	}
	return b.message.New().Interface().(T)
}

func (b binding[T]) name() string { return string(b.message.Descriptor().FullName()) }

func (b binding[T]) compile(schema *client.Schema) (*client.Codec[T], error) {
	file, err := outline(schema)
	if err != nil {
		return nil, err
	}
	path, err := file.Path(b.name())
	if err != nil {
		return nil, err
	}
	return &client.Codec[T]{Name: b.name(), Message: path, Append: b.append, Decoder: b.decoder, Matches: matches, Harmless: harmless}, nil
}

func outline(schema *client.Schema) (*protofile.File, error) {
	parsed, err := source.Parse(protobuf.Format{}, schema)
	if err != nil {
		return nil, err
	}
	return protofile.Of(parsed)
}

func (b binding[T]) append(dst []byte, value *T) ([]byte, error) {
	var none T
	message := proto.Message(*value)
	if message == proto.Message(none) {
		return nil, errors.New("the message is nil; for a record without a value, send a tombstone")
	}
	if b.generated == nil && message.ProtoReflect().Descriptor() != b.message.Descriptor() {
		return nil, fmt.Errorf("the message is a %s, not a %s", proto.MessageName(message), b.name())
	}
	return proto.MarshalOptions{}.MarshalAppend(dst, message)
}

func (b binding[T]) decoder(writer *client.Schema) (client.DecodeFunc[T], error) {
	file, err := outline(writer)
	if err != nil {
		return nil, err
	}
	own, missing := file.Path(b.name())
	first := slices.Equal(own, []int{0})
	return func(payload []byte, path []int, value *T) error {
		// Another message's bytes would often parse, and mean something else.
		if ours := first && path == nil || slices.Equal(path, own); missing != nil || !ours {
			name, err := file.Name(path)
			if err != nil {
				return err
			}
			return fmt.Errorf("%w: the record is a %s, not a %s", client.ErrIncompatible, name, b.name())
		}
		*value = b.new()
		return proto.UnmarshalOptions{Merge: true}.Unmarshal(payload, *value)
	}, nil
}

// harmless passes a message that only the writer has: a field that used it would be a finding of its own.
func harmless(finding *pb.Finding) bool { return finding.GetKind() == "MESSAGE_REMOVED" }

// matches reports whether two files, and those that they import, are the same once normalized.
func matches(own, registered *client.Schema) bool {
	if !sameText(own, registered) {
		return false
	}
	for i, ref := range own.References {
		j := slices.IndexFunc(registered.References, func(other client.Reference) bool { return other.Name == ref.Name })
		if j < 0 || !sameText(
			&client.Schema{Text: ref.Text, References: own.References[:i]},
			&client.Schema{Text: registered.References[j].Text, References: registered.References[:j]},
		) {
			return false
		}
	}
	return true
}

func sameText(a, b *client.Schema) bool {
	var texts [2]string
	for i, schema := range []*client.Schema{a, b} {
		parsed, err := source.Parse(protobuf.Format{}, schema)
		if err == nil {
			parsed, err = parsed.Normalize()
		}
		if err != nil {
			return false
		}
		texts[i] = parsed.Text()
	}
	return texts[0] == texts[1]
}
