// Package protobuf is the Protobuf format: proto2, proto3 and edition 2023, as
// text or as a base64 descriptor.
//
// protocompile parses the text into a small tree of our own, which is printed,
// normalized and compared. Descriptors are built from that tree only for
// payloads and counter-examples, and never enter the global registry.
package protobuf

import (
	"crypto/sha256"
	"slices"
	"sync"

	"github.com/schemalog/schemalog/compat"
)

// Format reads Protobuf schemas.
type Format struct{}

// A Schema is a parsed .proto file with the files that it refers to.
type Schema struct {
	text        string
	fingerprint [16]byte
	file        *file
	references  []*file
	// imports is nil for an edited schema.
	imports *imports
	// extended holds all fields and extensions, sorted, of each message that has extensions.
	extended map[*message][]*field
	// unresolved reports the first type that nothing declares.
	unresolved error

	typesOnce sync.Once
	types     payloadTypes
}

var (
	_ compat.Format = Format{}
	_ compat.Schema = (*Schema)(nil)

	_ compat.ReferenceSharer = (*Schema)(nil)
)

// Parse reads .proto text or a base64 FileDescriptorProto. The result is a [*Schema].
func (Format) Parse(src compat.Source) (compat.Schema, error) {
	imported, l, err := linkImports(src.References)
	if err != nil {
		return nil, err
	}
	r, err := read(src.Text, src.Strict)
	if err != nil {
		return nil, err
	}
	return imported.beneath(r, l, src.Strict)
}

func newSchema(r *reading, l *linker, references []*file, strict bool) (*Schema, error) {
	l.declare(r.file)
	err := l.link(r.file)
	if err == nil && strict {
		err = r.checkNew(l.unresolvedValue)
	}
	if err != nil {
		return nil, err
	}
	s := &Schema{file: r.file, references: references}
	if s.text, err = printFile(r.file); err != nil {
		return nil, err
	}
	digest := sha256.Sum256([]byte(s.text))
	s.fingerprint = [16]byte(digest[:])
	if l.unresolved != nil {
		s.unresolved = r.undeclared(l.unresolved)
	}
	s.indexExtensions()
	return s, nil
}

func (s *Schema) indexExtensions() {
	var extensions []*field
	for _, f := range s.files() {
		for _, scope := range f.allScopes() {
			extensions = append(extensions, scope.extensions()...)
		}
	}
	for _, group := range groupBy(extensions, func(f *field) *message { return f.extend.message }) {
		if m := group[0].extend.message; m != nil {
			if s.extended == nil {
				s.extended = map[*message][]*field{}
			}
			s.extended[m] = indexByNumber(append(group, m.byNumber...))
		}
	}
}

// fieldsOf lists a message's fields and extensions by number.
func (s *Schema) fieldsOf(m *message) []*field {
	if all, ok := s.extended[m]; ok {
		return all
	}
	return m.byNumber
}

func (s *Schema) files() []*file { return append(slices.Clip(s.references), s.file) }

// edit returns the schema that change makes of a fresh, linked copy of the file.
func (s *Schema) edit(change func(*file) error) (compat.Schema, error) {
	r, err := readText(s.text, false)
	if err != nil {
		return nil, err
	}
	l := linkerOver(s.references)
	l.declare(r.file)
	if err := l.link(r.file); err != nil {
		return nil, err
	}
	if err := change(r.file); err != nil {
		return nil, err
	}
	text, err := printFile(r.file)
	if err != nil {
		return nil, err
	}
	// A schema is always what its text says, so the result is read back.
	if r, err = readText(text, false); err != nil {
		return nil, err
	}
	edited, err := newSchema(r, linkerOver(s.references), s.references, false)
	if err != nil {
		return nil, err
	}
	// Normalized text sorts a default among the options, where plain printing puts it last.
	edited.text = text
	return edited, nil
}

// Links lists the imports that are not built in.
func (Format) Links(text string) (compat.Links, error) {
	r, err := read(text, false)
	if err != nil {
		return compat.Links{}, err
	}
	paths := slices.DeleteFunc(slices.Concat(r.file.imports, r.file.publicImports, r.file.weakImports), IsBuiltIn)
	return compat.Links{Uses: distinct(paths, func(path string) string { return path })}, nil
}

// Type is [compat.Protobuf].
func (*Schema) Type() compat.Type { return compat.Protobuf }

// Text is the file as Confluent stores it.
func (s *Schema) Text() string { return s.text }

// Fingerprint is a hash of the file as it prints without normalizing.
func (s *Schema) Fingerprint() [16]byte { return s.fingerprint }

// Name is the full name of the first message or, failing that, of the first enum.
func (s *Schema) Name() string {
	switch f := s.content(); {
	case len(f.messages) > 0:
		return f.messages[0].fullName()
	case len(f.enums) > 0:
		return f.enums[0].fullName()
	}
	return ""
}

// content is the file whose types the schema stands for: its own, unless it
// does nothing but import one other file publicly.
func (s *Schema) content() *file {
	f := s.file
	if len(f.publicImports) == 1 && len(f.imports)+len(f.messages)+len(f.enums)+len(f.extends)+len(f.services) == 0 {
		if imported := s.importer()(f.publicImports[0]); imported != nil {
			return imported
		}
	}
	return f
}

// importer returns a function that finds the file for an import path, or nil.
func (s *Schema) importer() func(path string) *file {
	byPath := make(map[string]*file, len(s.references))
	for _, f := range s.references {
		byPath[f.path] = f
	}
	return func(path string) *file {
		if f := byPath[path]; f != nil {
			return f
		}
		return builtIns().files[path]
	}
}

// Size estimates the bytes that the schema keeps alive, before any descriptor is built.
func (s *Schema) Size() int {
	size := 2 * len(s.text)
	for _, f := range s.files() {
		size += f.size
	}
	return size
}

// Validate checks that every type is declared. With fields it also checks
// that the file makes a valid descriptor just as it stands.
func (s *Schema) Validate(fields bool) error {
	if s.unresolved != nil || !fields {
		return s.unresolved
	}
	if _, err := compile(s.file, exact); err != nil {
		return &compat.ParseError{Message: err.Error()}
	}
	return nil
}

// Render knows the formats "serialized" and "ignore_extensions".
func (s *Schema) Render(format string) (string, error) {
	switch format {
	case "serialized":
		return s.serialize()
	case "ignore_extensions":
		plain, err := s.edit(dropExtensions)
		if err != nil {
			return "", err
		}
		return plain.Text(), nil
	}
	return s.text, nil
}

// HasTopLevelField reports whether a top-level message has a field of that name outside oneofs and groups.
func (s *Schema) HasTopLevelField(name string) bool {
	return slices.ContainsFunc(s.content().messages, func(m *message) bool {
		return slices.ContainsFunc(m.fields, func(f *field) bool { return f.name == name && f.form != groupForm })
	})
}
