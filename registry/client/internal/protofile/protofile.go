// Package protofile maps between the names of a Protobuf file's messages and
// the index paths that stand for them on the wire.
package protofile

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/schemalog/schemalog/compat"
)

// A File is the outline of a Protobuf schema.
type File struct {
	descriptor descriptorpb.FileDescriptorProto
}

// Of numbers the messages as other clients see them, in the descriptor that the registry serves.
func Of(schema compat.Schema) (*File, error) {
	text, err := schema.Render("serialized")
	if err != nil {
		return nil, err
	}
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, err
	}
	f := &File{}
	return f, proto.Unmarshal(data, &f.descriptor)
}

// Path finds a message by its name, with or without the package.
func (f *File) Path(name string) ([]int, error) {
	var path []int
	messages := f.descriptor.GetMessageType()
	for part := range strings.SplitSeq(strings.TrimPrefix(name, f.descriptor.GetPackage()+"."), ".") {
		index := slices.IndexFunc(messages, func(m *descriptorpb.DescriptorProto) bool { return m.GetName() == part })
		if index < 0 {
			return nil, fmt.Errorf("the schema has no message %s", name)
		}
		path, messages = append(path, index), messages[index].GetNestedType()
	}
	return path, nil
}

// Name returns the full name of the message at a path, nil being the first.
func (f *File) Name(path []int) (string, error) {
	if path == nil {
		path = []int{0}
	}
	name, messages := f.descriptor.GetPackage(), f.descriptor.GetMessageType()
	for _, index := range path {
		if index >= len(messages) {
			return "", fmt.Errorf("the schema has no message at the indexes %v", path[:min(len(path), 10)])
		}
		name, messages = name+"."+messages[index].GetName(), messages[index].GetNestedType()
	}
	return strings.TrimPrefix(name, "."), nil
}
