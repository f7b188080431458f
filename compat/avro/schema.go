// Package avro reads, prints and compares Apache Avro schemas.
//
// What is accepted, and the text that is stored, follow Avro's Java library,
// because that is what decides IDs in Confluent's registry. Payloads are left
// to goavro and twmb/avro, whose opinion of a schema never blocks it.
package avro

import (
	"crypto/sha256"
	"slices"
	"sync"
	"unsafe"

	"github.com/schemalog/schemalog/compat"
)

// Format is the Avro format.
type Format struct{}

// A Schema is a parsed Avro schema, with its references resolved.
type Schema struct {
	root *node
	// types holds every named type, those of the references too.
	types      map[name]*node
	references []compat.Reference
	text       string
	size       int

	hashOnce    sync.Once
	fingerprint [16]byte
}

var (
	_ compat.Format = Format{}
	_ compat.Schema = (*Schema)(nil)
)

// Parse reads a schema. The result is a [*Schema].
func (Format) Parse(src compat.Source) (compat.Schema, error) {
	schema, err := Parse(src)
	if err != nil {
		return nil, err
	}
	return schema, nil
}

// Parse is [Format.Parse] for callers that need a [*Schema]'s own methods.
func Parse(src compat.Source) (*Schema, error) {
	p := newParser(src.Strict)
	for _, reference := range src.References {
		if err := p.reference(reference); err != nil {
			return nil, err
		}
	}
	root, err := p.document(src.Text)
	if err != nil {
		return nil, err
	}
	s := &Schema{root: root, types: p.types, references: slices.Clone(src.References), size: p.size}
	// Definitions move to their first use, which can nest them deeper than they were written.
	out := newPrinter(s, stored)
	defer out.release()
	if out.node(root, "", 1); out.deepest > compat.MaxDepth {
		return nil, &compat.LimitError{What: "nesting depth", Limit: compat.MaxDepth}
	}
	if s.text = src.Text; string(out.buf) != src.Text {
		s.text = string(out.buf)
		s.size += len(s.text)
	}
	return s, nil
}

// Links lists the full names that a text defines, and those that it only uses.
// A short name counts as being in the namespace that encloses its use.
func (Format) Links(text string) (compat.Links, error) {
	p := newParser(false)
	if _, err := p.tree(text); err != nil {
		return compat.Links{}, err
	}
	var links compat.Links
	for id, n := range p.types {
		if n.kind == undefinedKind {
			links.Uses = append(links.Uses, id.String())
		} else {
			links.Defines = append(links.Defines, id.String())
		}
	}
	slices.Sort(links.Uses)
	slices.Sort(links.Defines)
	return links, nil
}

// Type returns [compat.Avro].
func (*Schema) Type() compat.Type { return compat.Avro }

// Text returns compact JSON in which each reference's own type is only named.
func (s *Schema) Text() string { return s.text }

// Name returns the full name of the root type, if it has one.
func (s *Schema) Name() string {
	if !s.root.kind.named() {
		return ""
	}
	return s.root.name.String()
}

// Fingerprint ignores the order of properties and aliases, and whether a type
// is defined in the text or in a reference.
func (s *Schema) Fingerprint() [16]byte {
	s.hashOnce.Do(func() {
		out := newPrinter(s, canonical)
		defer out.release()
		out.node(s.root, "", 1)
		sum := sha256.Sum256(out.buf)
		s.fingerprint = [16]byte(sum[:16])
	})
	return s.fingerprint
}

// Size estimates the bytes that the schema keeps alive.
func (s *Schema) Size() int { return s.size + int(unsafe.Sizeof(*s)) }

// Validate has nothing to add: parsing makes all of Avro's checks.
func (*Schema) Validate(bool) error { return nil }

// Normalize sorts properties and aliases, and spells each default as its type does.
func (s *Schema) Normalize() (compat.Schema, error) {
	text := s.print(normalized)
	if text == s.text {
		return s, nil
	}
	return Format{}.Parse(compat.Source{Text: text, References: s.references})
}

// Render knows the format "resolved", which inlines the references.
func (s *Schema) Render(format string) (string, error) {
	if format == "resolved" {
		return s.print(resolved), nil
	}
	return s.text, nil
}

// HasTopLevelField reports whether the root is a record with that field.
func (s *Schema) HasTopLevelField(name string) bool {
	return s.root.kind == recordKind && s.root.position(name) >= 0
}

// Standalone returns the schema as a data library such as twmb/avro needs it:
// references inlined, with aliases, valid logical types and usable defaults,
// and without docs and other properties.
func (s *Schema) Standalone() string { return s.print(standalone) }
