package protobuf

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// compiled is a file as protobuf-go knows it.
type compiled struct {
	descriptor protoreflect.FileDescriptor
	wrapped    map[*enum]bool
	err        error
}

// descriptor builds the file's usable descriptor on first use.
func (f *file) descriptor() (protoreflect.FileDescriptor, error) {
	f.compileOnce.Do(func() {
		result, err := compile(f, usable)
		f.compiled, f.compiled.err = result, err
	})
	return f.compiled.descriptor, f.compiled.err
}

// compile imports the files that f uses, whatever its import lines say.
func compile(f *file, purpose purpose) (compiled, error) {
	var imports importedFiles
	for _, used := range f.uses {
		descriptor, err := used.descriptor()
		if err != nil {
			return compiled{}, err
		}
		imports = append(imports, descriptor)
	}
	w := &describer{purpose: purpose, file: f}
	if purpose == usable {
		w.wrapped = clashingEnums(f)
	}
	d := w.describe()
	if f.path != "" {
		d.Name = new(f.path)
	}
	d.Dependency = convert(imports, protoreflect.FileDescriptor.Path)
	for slices.Contains(d.Dependency, d.GetName()) {
		d.Name = new("_" + d.GetName())
	}
	descriptor, err := protodesc.NewFile(d, imports)
	if err != nil {
		return compiled{}, fmt.Errorf("%s makes no valid descriptor: %w", f.title(), plainError(err))
	}
	return compiled{descriptor: descriptor, wrapped: w.wrapped}, nil
}

func (f *file) title() string {
	if f.path == "" {
		return "the schema"
	}
	return fmt.Sprintf("reference %q", f.path)
}

// plainError drops protobuf-go's prefix and its spaces that vary from build to build.
func plainError(err error) error {
	text := strings.ReplaceAll(err.Error(), "\u00a0", " ")
	return errors.New(strings.ReplaceAll(text, "proto: ", ""))
}

// importedFiles resolves names for protodesc. Unlike protoregistry.Files, it
// does not mind a name that two of the files declare.
type importedFiles []protoreflect.FileDescriptor

func (files importedFiles) FindFileByPath(path string) (protoreflect.FileDescriptor, error) {
	for _, f := range files {
		if f.Path() == path {
			return f, nil
		}
	}
	return nil, protoregistry.NotFound
}

func (files importedFiles) FindDescriptorByName(name protoreflect.FullName) (protoreflect.Descriptor, error) {
	for _, f := range files {
		if found := findType(f, name); found != nil {
			return found, nil
		}
	}
	return nil, protoregistry.NotFound
}

// typeHolder is a file or a message.
type typeHolder interface {
	protoreflect.Descriptor
	Messages() protoreflect.MessageDescriptors
	Enums() protoreflect.EnumDescriptors
}

// findType returns the message or enum with a full name, or nil.
func findType(scope typeHolder, name protoreflect.FullName) protoreflect.Descriptor {
	rest, inside := string(name), true
	if scope.FullName() != "" {
		rest, inside = strings.CutPrefix(rest, string(scope.FullName())+".")
	}
	if !inside {
		return nil
	}
	first, _, goesOn := strings.Cut(rest, ".")
	switch m := scope.Messages().ByName(protoreflect.Name(first)); {
	case m != nil && goesOn:
		return findType(m, name)
	case m != nil:
		return m
	}
	return scope.Enums().ByName(protoreflect.Name(rest))
}

func (m *message) descriptor() (protoreflect.MessageDescriptor, error) {
	f, err := m.file.descriptor()
	if err != nil {
		return nil, err
	}
	descriptor, ok := findType(f, protoreflect.FullName(m.fullName())).(protoreflect.MessageDescriptor)
	if !ok {
		return nil, fmt.Errorf("message %s has no descriptor", m.fullName())
	}
	return descriptor, nil
}

// Registries hold files that protoc refuses, and their payloads still have to
// be read. The rest of this file mends what can be mended without touching them.

// clashingEnums finds the enums with a value whose name is taken in the scope around them.
func clashingEnums(f *file) map[*enum]bool {
	clashing := map[*enum]bool{}
	check := func(scope *declarations, members []*field) {
		taken := map[string]bool{}
		each(members, func(f *field) { taken[f.name] = true })
		each(scope.messages, func(m *message) { taken[m.name] = true })
		each(scope.enums, func(e *enum) { taken[e.name] = true })
		for _, e := range scope.enums {
			if slices.ContainsFunc(e.values, func(v enumValue) bool { return taken[v.name] }) {
				clashing[e] = true
			}
			each(e.values, func(v enumValue) { taken[v.name] = true })
		}
	}
	check(&f.declarations, nil)
	for m := range f.allMessages() {
		check(&m.declarations, m.byNumber)
	}
	return clashing
}

func wrapperName(e *enum) string { return e.name + "_Scope" }

func mendMessage(d *descriptorpb.DescriptorProto, m *message) {
	d.ReservedName, d.ReservedRange = nil, nil
	if m.file.syntax == proto3 {
		d.ExtensionRange = nil
	}
	if m.isMapEntry {
		slices.SortFunc(d.Field, func(a, b *descriptorpb.FieldDescriptorProto) int { return int(a.GetNumber() - b.GetNumber()) })
	}
	// An entry that protoc would not have named so is read as the plain message that it equals.
	if d.GetOptions().GetMapEntry() && (!m.isMapEntry || m.parent == nil) {
		d.Options.MapEntry = nil
	}
	var misnamed map[string]bool
	for _, f := range m.byNumber {
		if f.isMap() && f.message.parent == m && (!f.isRepeated() || f.message.name != mapEntryName(f.name)) {
			if misnamed == nil {
				misnamed = map[string]bool{}
			}
			misnamed[f.message.name] = true
		}
	}
	for _, nested := range d.NestedType {
		if misnamed[nested.GetName()] && nested.Options != nil {
			nested.Options.MapEntry = nil
		}
	}
}

func mendField(d *descriptorpb.FieldDescriptorProto, f *field) {
	if f.file.syntax == proto3 || f.isRepeated() || f.message != nil || f.kind == protoreflect.BytesKind && f.defaultValue != nil && f.defaultValue.kind != bytesValue {
		d.DefaultValue = nil
	}
	if d.Options != nil && (!f.isRepeated() || !isPackable(f.kind)) {
		d.Options.Packed = nil
	}
	if f.extend != nil {
		d.JsonName = nil
	}
}

func mendEnum(d *descriptorpb.EnumDescriptorProto, e *enum) {
	d.ReservedName, d.ReservedRange = nil, nil
	// Normalizing sorts a negative value in front of zero.
	zero := slices.IndexFunc(e.values, func(v enumValue) bool { return v.number == 0 })
	switch {
	case len(e.values) == 0 || zero < 0 && !e.closed:
		d.Value = slices.Insert(d.Value, 0, &descriptorpb.EnumValueDescriptorProto{Name: new(e.name + "_UNDECLARED_ZERO"), Number: new(int32(0))})
	case zero > 0 && (!e.closed || e.values[0].number < 0):
		d.Value[0], d.Value[zero] = d.Value[zero], d.Value[0]
	}
	if len(distinct(e.values, func(v enumValue) int32 { return v.number })) < len(e.values) {
		d.Options = orEmpty(d.Options)
		d.Options.AllowAlias = new(true)
	} else if d.Options != nil {
		d.Options.AllowAlias = nil
	}
}
