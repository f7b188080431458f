package grpcapi

import (
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A peer's log may hold text that is not UTF-8, which Protobuf refuses to
// encode. That is rare, so a reply is mended only once encoding it has failed.
func marshalMending[T any](marshal func(any) (T, error), reply any) (T, error) {
	data, err := marshal(reply)
	if message, ok := reply.(proto.Message); ok && err != nil {
		return marshal(validated(message))
	}
	return data, err
}

type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(protocodec.Name)} }

func (c codec) Marshal(reply any) (mem.BufferSlice, error) {
	return marshalMending(c.CodecV2.Marshal, reply)
}

type jsonCodec struct{ *runtime.JSONPb }

func (c jsonCodec) Marshal(reply any) ([]byte, error) { return marshalMending(c.JSONPb.Marshal, reply) }

// validated returns a copy of a message with U+FFFD for what is not UTF-8.
func validated[M proto.Message](message M) M {
	message = proto.CloneOf(message)
	mend(message.ProtoReflect())
	return message
}

func mend(message protoreflect.Message) {
	message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.IsList():
			for i, list := 0, value.List(); i < list.Len(); i++ {
				list.Set(i, mended(list.Get(i)))
			}
		case field.IsMap():
			entries := message.NewField(field)
			value.Map().Range(func(key protoreflect.MapKey, entry protoreflect.Value) bool {
				entries.Map().Set(mended(key.Value()).MapKey(), mended(entry))
				return true
			})
			message.Set(field, entries)
		default:
			message.Set(field, mended(value))
		}
		return true
	})
}

func mended(value protoreflect.Value) protoreflect.Value {
	switch inner := value.Interface().(type) {
	case string:
		return protoreflect.ValueOfString(strings.ToValidUTF8(inner, "\uFFFD"))
	case protoreflect.Message:
		mend(inner)
	}
	return value
}
