package protobuf

import (
	"encoding/base64"
	"math/big"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// purpose says which of three descriptors of a file is wanted.
type purpose uint8

const (
	// served is what format=serialized gives: Confluent's bytes, names as written, no groups.
	served purpose = iota
	// exact has full names and everything that the file says.
	exact
	// usable is exact, less what would be refused and does not bear on payloads.
	usable
)

// rootPath names a schema's own file in descriptors.
const rootPath = "default"

// A describer writes one file as a FileDescriptorProto.
type describer struct {
	purpose purpose
	file    *file
	// wrapped holds the enums that a usable descriptor puts in a message of their own.
	wrapped map[*enum]bool
}

func (s *Schema) serialize() (string, error) {
	if s.unresolved != nil {
		return "", s.unresolved
	}
	d := (&describer{purpose: served, file: s.file}).describe()
	s.listDependencies(d)
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(d)
	return base64.StdEncoding.EncodeToString(data), err
}

// listDependencies names the imports that something supplies, then the files that are used without an import.
func (s *Schema) listDependencies(d *descriptorpb.FileDescriptorProto) {
	find, inSight, places := s.importer(), map[*file]bool{}, map[string]int32{}
	var see func(path string)
	see = func(path string) {
		if f := find(path); f != nil && !inSight[f] {
			inSight[f] = true
			each(f.publicImports, see)
		}
	}
	add := func(path string) {
		if _, listed := places[path]; !listed && find(path) != nil {
			places[path] = int32(len(d.Dependency))
			d.Dependency = append(d.Dependency, path)
			see(path)
		}
	}
	each(s.file.imports, add)
	for _, path := range distinct(s.file.publicImports, func(path string) string { return path }) {
		if add(path); find(path) != nil {
			d.PublicDependency = append(d.PublicDependency, places[path])
		}
	}
	for _, used := range s.file.uses {
		if !inSight[used] {
			add(used.path)
		}
	}
}

func (w *describer) describe() *descriptorpb.FileDescriptorProto {
	f := w.file
	d := &descriptorpb.FileDescriptorProto{Name: new(rootPath), Options: optionsTo[descriptorpb.FileOptions](f.options)}
	if f.pkg != "" {
		d.Package = new(f.pkg)
	}
	if f.syntax != "" {
		d.Syntax = new(f.syntax)
	}
	if f.syntax == editions {
		d.Edition = descriptorpb.Edition_EDITION_2023.Enum()
	}
	d.MessageType, d.EnumType, d.Extension = w.declarations(&f.declarations, nil)
	d.Service = convert(f.services, w.service)
	return d
}

// declarations puts the messages that the text does not number last, so that message indexes hold.
func (w *describer) declarations(scope *declarations, members []*field) (
	messages []*descriptorpb.DescriptorProto, enums []*descriptorpb.EnumDescriptorProto, extensions []*descriptorpb.FieldDescriptorProto,
) {
	messages = convert(scope.messages, w.message)
	for _, f := range w.kept(slices.Concat(members, scope.extensions())) {
		if f.form != plainForm {
			m := w.message(f.message)
			if f.form == mapForm {
				m.Name, m.Options = new(w.entryName(f)), &descriptorpb.MessageOptions{MapEntry: new(true)}
			}
			messages = append(messages, m)
		}
	}
	for _, e := range scope.enums {
		if w.wrapped[e] {
			messages = append(messages, &descriptorpb.DescriptorProto{Name: new(wrapperName(e)), EnumType: convert([]*enum{e}, w.enum)})
		} else {
			enums = append(enums, w.enum(e))
		}
	}
	return messages, enums, convert(w.kept(scope.extensions()), w.field)
}

func (w *describer) kept(fields []*field) []*field {
	return slices.DeleteFunc(slices.Clone(fields), func(f *field) bool { return w.purpose == served && f.form == groupForm })
}

// entryName is Confluent's in a served descriptor, which capitalizes only a name that has an underscore.
func (w *describer) entryName(f *field) string {
	switch {
	case w.purpose != served:
		return f.message.name
	case strings.Contains(f.name, "_"):
		return mapEntryName(strings.ToLower(f.name))
	}
	return f.name + "Entry"
}

func (w *describer) message(m *message) *descriptorpb.DescriptorProto {
	d := &descriptorpb.DescriptorProto{Name: new(m.name), Options: optionsTo[descriptorpb.MessageOptions](m.options)}
	d.NestedType, d.EnumType, d.Extension = w.declarations(&m.declarations, m.members())
	w.fields(d, m)
	for _, s := range m.reserved {
		for _, numbers := range s.spans {
			d.ReservedRange = append(d.ReservedRange, &descriptorpb.DescriptorProto_ReservedRange{Start: new(numbers.first), End: new(numbers.end())})
		}
		d.ReservedName = append(d.ReservedName, s.names...)
	}
	for _, s := range m.extensionRanges {
		options := orEmpty(optionsTo[descriptorpb.ExtensionRangeOptions](s.options))
		for _, numbers := range s.spans {
			d.ExtensionRange = append(d.ExtensionRange, &descriptorpb.DescriptorProto_ExtensionRange{Start: new(numbers.first), End: new(numbers.end()), Options: options})
		}
	}
	if w.purpose == usable {
		mendMessage(d, m)
	}
	return d
}

func (s span) end() int32 { return min(s.last, maxFieldNumber) + 1 }

func orEmpty[T any](options *T) *T {
	if options == nil {
		return new(T)
	}
	return options
}

func (w *describer) fields(d *descriptorpb.DescriptorProto, m *message) {
	addOneof := func(name string, options []option) *int32 {
		d.OneofDecl = append(d.OneofDecl, &descriptorpb.OneofDescriptorProto{Name: new(name), Options: orEmpty(optionsTo[descriptorpb.OneofOptions](options))})
		return new(int32(len(d.OneofDecl) - 1))
	}
	var members, plain []*descriptorpb.FieldDescriptorProto
	for _, o := range m.oneofs {
		if fields := w.kept(o.fields); len(fields) > 0 {
			index := addOneof(o.name, o.options)
			for _, fd := range convert(fields, w.field) {
				fd.OneofIndex = index
				members = append(members, fd)
			}
		}
	}
	for _, f := range w.kept(m.fields) {
		fd := w.field(f)
		if f.label == optional && w.file.syntax == proto3 {
			fd.Proto3Optional, fd.OneofIndex = new(true), addOneof("_"+f.name, nil)
		}
		plain = append(plain, fd)
	}
	if d.Field = slices.Concat(members, plain); w.purpose != served {
		d.Field = slices.Concat(plain, members)
	}
}

func (w *describer) field(f *field) *descriptorpb.FieldDescriptorProto {
	d := &descriptorpb.FieldDescriptorProto{Name: new(f.name), Number: new(f.number), Options: optionsTo[descriptorpb.FieldOptions](f.options)}
	switch {
	case f.isRepeated():
		d.Label = descriptorpb.FieldDescriptorProto_LABEL_REPEATED.Enum()
	case f.label == required:
		d.Label = descriptorpb.FieldDescriptorProto_LABEL_REQUIRED.Enum()
	case f.label == optional || f.oneof != nil || w.purpose != served:
		d.Label = descriptorpb.FieldDescriptorProto_LABEL_OPTIONAL.Enum()
	}
	switch {
	case f.form == mapForm && w.purpose == served:
		d.TypeName = new(w.entryName(f))
	case f.kind == protoreflect.GroupKind && f.form != groupForm:
		d.Type, d.TypeName = descriptorpb.FieldDescriptorProto_TYPE_MESSAGE.Enum(), w.typeName(f.typeRef)
	case f.kind == 0:
		d.TypeName = w.typeName(f.typeRef)
	case f.target() != nil:
		d.Type, d.TypeName = descriptorpb.FieldDescriptorProto_Type(f.kind).Enum(), w.typeName(f.typeRef)
	default:
		d.Type = descriptorpb.FieldDescriptorProto_Type(f.kind).Enum()
	}
	if f.extend != nil {
		d.Extendee = w.typeName(f.extend.typeRef)
	}
	if f.jsonName != nil {
		d.JsonName = new(f.jsonName.text)
	}
	if f.defaultValue != nil {
		d.DefaultValue = new(w.defaultText(*f.defaultValue))
	}
	if w.purpose == usable {
		mendField(d, f)
	}
	return d
}

func (w *describer) defaultText(v value) string {
	if v.kind == bytesValue {
		return escape(v.text, true)
	}
	// protobuf-go reads only decimal integers.
	if v.kind == numberValue && w.purpose != served && len(v.text) <= maxRespelledLength {
		if integer, ok := new(big.Int).SetString(v.text, 0); ok {
			return integer.String()
		}
	}
	return v.text
}

func (w *describer) typeName(t typeRef) *string {
	name := t.typeName
	if w.purpose != served {
		name = t.qualifiedName()
		if e := t.enum; e != nil && (w.wrapped[e] || e.file != w.file && e.file.compiled.wrapped[e]) {
			name = strings.TrimSuffix(name, e.name) + wrapperName(e) + "." + e.name
		}
	}
	return &name
}

func (w *describer) enum(e *enum) *descriptorpb.EnumDescriptorProto {
	d := &descriptorpb.EnumDescriptorProto{Name: new(e.name), Options: optionsTo[descriptorpb.EnumOptions](e.options)}
	for _, v := range e.values {
		d.Value = append(d.Value, &descriptorpb.EnumValueDescriptorProto{
			Name: new(v.name), Number: new(v.number), Options: optionsTo[descriptorpb.EnumValueOptions](v.options),
		})
	}
	for _, s := range e.reserved {
		for _, numbers := range s.spans {
			d.ReservedRange = append(d.ReservedRange, &descriptorpb.EnumDescriptorProto_EnumReservedRange{Start: new(numbers.first), End: new(numbers.last)})
		}
		d.ReservedName = append(d.ReservedName, s.names...)
	}
	if w.purpose == usable {
		mendEnum(d, e)
	}
	return d
}

func (w *describer) service(s *service) *descriptorpb.ServiceDescriptorProto {
	d := &descriptorpb.ServiceDescriptorProto{Name: new(s.name), Options: optionsTo[descriptorpb.ServiceOptions](s.options)}
	for _, m := range s.methods {
		d.Method = append(d.Method, &descriptorpb.MethodDescriptorProto{
			Name: new(m.name), Options: optionsTo[descriptorpb.MethodOptions](m.options),
			InputType: w.typeName(m.input), ClientStreaming: new(m.streamsInput),
			OutputType: w.typeName(m.output), ServerStreaming: new(m.streamsBack),
		})
	}
	return d
}
