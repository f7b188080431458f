package protobuf

import (
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

func decodeDescriptor(data []byte) (*descriptorpb.FileDescriptorProto, bool) {
	descriptor := &descriptorpb.FileDescriptorProto{}
	// With no known extensions, the result does not depend on what the program has linked in.
	options := proto.UnmarshalOptions{Resolver: &protoregistry.Types{}}
	if options.Unmarshal(data, descriptor) != nil {
		return nil, false
	}
	// Many short words happen to be well-formed wire data.
	return descriptor, len(descriptor.ProtoReflect().GetUnknown()) < len(data)
}

// A decompiler turns a descriptor into the file that Confluent would store for it.
type decompiler struct{ syntax string }

func fileFromDescriptor(d *descriptorpb.FileDescriptorProto) *file {
	f := &file{pkg: d.GetPackage(), options: optionsFrom(d.GetOptions())}
	if syntax := d.GetSyntax(); syntax == proto2 || syntax == proto3 || syntax == editions {
		f.syntax = syntax
	}
	if f.syntax == editions {
		f.edition = strings.TrimPrefix(d.GetEdition().String(), "EDITION_")
	}
	lists := map[int32]*[]string{}
	each(d.GetWeakDependency(), func(i int32) { lists[i] = &f.weakImports })
	each(d.GetPublicDependency(), func(i int32) { lists[i] = &f.publicImports })
	for i, path := range d.GetDependency() {
		list := lists[int32(i)]
		if list == nil {
			list = &f.imports
		}
		*list = append(*list, path)
	}
	f.declarations, _ = decompiler{f.syntax}.declarations(d.GetMessageType(), d.GetEnumType(), d.GetExtension(), nil)
	f.services = convert(d.GetService(), serviceFrom)
	return f
}

func convert[From, To any](items []From, to func(From) To) []To {
	var converted []To
	for _, item := range items {
		converted = append(converted, to(item))
	}
	return converted
}

// declarations converts one scope with its fields, whose groups take their bodies out of its messages.
func (c decompiler) declarations(
	messages []*descriptorpb.DescriptorProto, enums []*descriptorpb.EnumDescriptorProto, extensions, members []*descriptorpb.FieldDescriptorProto,
) (declarations, []*field) {
	d := declarations{messages: convert(messages, c.message), enums: convert(enums, enumFrom)}
	unclaimed := map[string]*message{}
	each(d.messages, func(m *message) { unclaimed[m.name] = m })
	claimed := map[*message]bool{}
	toField := func(fd *descriptorpb.FieldDescriptorProto) *field {
		f := c.field(fd)
		name := f.typeName[strings.LastIndexByte(f.typeName, '.')+1:]
		if body := unclaimed[name]; body != nil && fd.GetType() == descriptorpb.FieldDescriptorProto_TYPE_GROUP && c.syntax != editions {
			f.form, f.typeRef, f.jsonName = groupForm, typeRef{message: body}, nil
			claimed[body], unclaimed[name] = true, nil
		}
		return f
	}
	for _, group := range groupBy(extensions, (*descriptorpb.FieldDescriptorProto).GetExtendee) {
		d.extends = append(d.extends, &extend{typeRef{typeName: group[0].GetExtendee()}, convert(group, toField)})
	}
	fields := convert(members, toField)
	d.messages = slices.DeleteFunc(d.messages, func(m *message) bool { return claimed[m] })
	return d, fields
}

func (c decompiler) message(d *descriptorpb.DescriptorProto) *message {
	m := &message{name: d.GetName(), options: optionsFrom(d.GetOptions())}
	for _, o := range d.GetOneofDecl() {
		m.oneofs = append(m.oneofs, &oneof{name: o.GetName(), options: optionsFrom(o.GetOptions())})
	}
	var fields []*field
	m.declarations, fields = c.declarations(d.GetNestedType(), d.GetEnumType(), d.GetExtension(), d.GetField())
	for i, fd := range d.GetField() {
		if index := int(fd.GetOneofIndex()); fd.OneofIndex != nil && !fd.GetProto3Optional() && 0 <= index && index < len(m.oneofs) {
			fields[i].label = noLabel
			m.oneofs[index].fields = append(m.oneofs[index].fields, fields[i])
		} else {
			m.fields = append(m.fields, fields[i])
		}
	}
	m.oneofs = slices.DeleteFunc(m.oneofs, func(o *oneof) bool { return len(o.fields) == 0 })
	for _, r := range d.GetReservedRange() {
		m.reserved = append(m.reserved, spanStatement(r.GetStart(), r.GetEnd()-1, nil))
	}
	m.reserved = append(m.reserved, convert(d.GetReservedName(), nameStatement)...)
	for _, r := range d.GetExtensionRange() {
		m.extensionRanges = append(m.extensionRanges, spanStatement(r.GetStart(), r.GetEnd()-1, optionsFrom(r.GetOptions())))
	}
	return m
}

func spanStatement(first, last int32, options []option) statement {
	return statement{spans: []span{{first, last, first != last}}, options: options}
}

func nameStatement(name string) statement { return statement{names: []string{name}} }

func (c decompiler) field(d *descriptorpb.FieldDescriptorProto) *field {
	f := &field{name: d.GetName(), number: d.GetNumber(), options: optionsFrom(d.GetOptions())}
	if f.typeName = d.GetTypeName(); f.typeName == "" {
		f.typeName = protoreflect.Kind(d.GetType()).String()
	}
	switch {
	case d.GetLabel() == descriptorpb.FieldDescriptorProto_LABEL_REPEATED:
		f.label = repeated
	case d.GetProto3Optional():
		f.label = optional
	case c.syntax == proto3 || c.syntax == editions:
	case d.GetLabel() == descriptorpb.FieldDescriptorProto_LABEL_REQUIRED:
		f.label = required
	default:
		f.label = optional
	}
	if d.JsonName != nil {
		f.jsonName = new(stringOf(d.GetJsonName()))
	}
	if d.DefaultValue != nil && c.syntax != proto3 {
		f.defaultValue = new(defaultFrom(f.typeName, d.GetDefaultValue()))
	}
	return f
}

// defaultFrom reads a default as a descriptor holds it: strings raw, bytes escaped.
func defaultFrom(typeName, text string) value {
	switch typeName {
	case "string":
		return stringOf(text)
	case "bytes":
		// Go's escapes are C's, but for the single quote.
		if raw, err := strconv.Unquote(`"` + strings.NewReplacer(`\\`, `\\`, `\'`, `'`).Replace(text) + `"`); err == nil {
			text = raw
		}
		return value{kind: bytesValue, text: text}
	}
	return value{kind: wordValue, text: text}
}

func enumFrom(d *descriptorpb.EnumDescriptorProto) *enum {
	e := &enum{name: d.GetName(), options: optionsFrom(d.GetOptions())}
	for _, v := range d.GetValue() {
		e.values = append(e.values, enumValue{v.GetName(), v.GetNumber(), optionsFrom(v.GetOptions())})
	}
	for _, r := range d.GetReservedRange() {
		e.reserved = append(e.reserved, spanStatement(r.GetStart(), r.GetEnd(), nil))
	}
	e.reserved = append(e.reserved, convert(d.GetReservedName(), nameStatement)...)
	return e
}

func serviceFrom(d *descriptorpb.ServiceDescriptorProto) *service {
	s := &service{name: d.GetName(), options: optionsFrom(d.GetOptions())}
	for _, m := range d.GetMethod() {
		s.methods = append(s.methods, &method{
			name: m.GetName(), options: optionsFrom(m.GetOptions()),
			input: typeRef{typeName: m.GetInputType()}, streamsInput: m.GetClientStreaming(),
			output: typeRef{typeName: m.GetOutputType()}, streamsBack: m.GetServerStreaming(),
		})
	}
	return s
}
