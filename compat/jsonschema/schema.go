// Package jsonschema is the JSON Schema format, drafts 4 to 2020-12.
//
// A text is loaded into nodes, which say what the specification makes of it.
// Each node also has a shape, the coarser view that Confluent's verdicts rest
// on. One walk compares shapes. A bounded search over nodes then looks for a
// value that the writer allows and the reader does not, and an independent
// validator confirms it before it is shown.
//
// A $ref resolves only within the text and its references: nothing is ever
// read from a URL or a file.
package jsonschema

import (
	"crypto/sha256"
	"strings"
	"sync"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/jsontree"
)

// Format reads JSON Schemas.
type Format struct{}

// A Schema is a parsed JSON Schema.
type Schema struct {
	source compat.Source
	tree   *jsontree.Node
	text   string

	// A lookup needs only the text, so the rest waits for its first use.
	loadOnce sync.Once
	// view is the schema as Confluent reads it, and meaning as its drafts
	// define it. They are one unless drafts are mixed.
	view, meaning *model

	codecOnce sync.Once
	codec     *validator
	codecErr  error
}

var (
	_ compat.Format = Format{}
	_ compat.Schema = (*Schema)(nil)
)

// Parse reads a schema. Without Strict any JSON passes, as it may in an
// inherited log, and [Schema.Validate] reports what is wrong with it.
func (Format) Parse(src compat.Source) (compat.Schema, error) {
	tree, err := parseJSON(src.Text)
	if err != nil {
		return nil, err
	}
	s := newSchema(src, tree)
	if src.Strict {
		if err := s.Validate(false); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func newSchema(src compat.Source, tree *jsontree.Node) *Schema {
	text := src.Text
	if printed := tree.Append(make([]byte, 0, len(text)), nil); string(printed) != text {
		text = string(printed)
	}
	return &Schema{source: src, tree: tree, text: text}
}

// parseJSON reads a text and gives its numbers their stored spelling.
func parseJSON(text string) (*jsontree.Node, error) {
	tree, err := jsontree.Parse(text, jsontree.Options{})
	if err != nil {
		return nil, err
	}
	if bad := respellNumbers(tree); bad != nil {
		return nil, compat.ErrorAt(text, int(bad.Offset), "this number has too many digits, or an exponent beyond 32 bits")
	}
	return tree, nil
}

// respellNumbers returns the first number that has no stored spelling.
func respellNumbers(n *jsontree.Node) (bad *jsontree.Node) {
	if n.Kind == jsontree.Number {
		spelling, ok := storedSpelling(n.Text)
		if !ok || len(spelling) > jsontree.MaxNumberLength {
			return n
		}
		n.Text = spelling
	}
	for i := range n.Items {
		if bad := respellNumbers(&n.Items[i]); bad != nil {
			return bad
		}
	}
	return nil
}

func (s *Schema) loaded() *Schema {
	s.loadOnce.Do(func() {
		first := newLoader(s.source, s.tree, true)
		s.view = first.loadModel()
		s.meaning = s.view
		if first.diverges {
			s.meaning = newLoader(s.source, s.tree, false).loadModel()
		}
	})
	return s
}

// Type returns [compat.JSON].
func (*Schema) Type() compat.Type { return compat.JSON }

// Text returns compact JSON, with keys in their submitted order.
func (s *Schema) Text() string { return s.text }

// Name returns the title.
func (s *Schema) Name() string { return stringMember(s.tree, "title") }

// Fingerprint hashes the text: no two texts are equivalent.
func (s *Schema) Fingerprint() [16]byte {
	sum := sha256.Sum256([]byte(s.text))
	return [16]byte(sum[:])
}

// Size estimates the bytes held once the schema has been loaded.
func (s *Schema) Size() int {
	// A tree with its nodes takes about this many times the tree alone, and that
	// many times its text.
	const perTree, perText = 4, 16
	size := 512 + len(s.source.Text) + len(s.text) + perTree*s.tree.Size()
	for _, reference := range s.source.References {
		size += perText * len(reference.Text)
	}
	return size
}

// Validate reports a malformed keyword or a $ref that leads nowhere. With
// fields it also refuses a top-level property whose name starts with $$.
func (s *Schema) Validate(fields bool) error {
	view := s.loaded().view
	if view.fault != nil || !fields || view.root.shape.sort != objectSort {
		return view.fault
	}
	for _, p := range view.root.object.properties {
		if strings.HasPrefix(p.name, "$$") {
			return compat.ErrorAt(s.source.Text, int(p.node.src.Offset), "a property's name may not start with $$ while validateFields is on")
		}
	}
	return nil
}

// Normalize sorts the keys of every object.
func (s *Schema) Normalize() (compat.Schema, error) {
	tree := s.tree.Clone()
	tree.SortKeys()
	return newSchema(s.source, tree), nil
}

// Render returns the text, the only form that a JSON Schema has.
func (s *Schema) Render(string) (string, error) { return s.text, nil }

// HasTopLevelField reports whether the root declares a property.
func (s *Schema) HasTopLevelField(name string) bool {
	properties := s.tree.Get("properties")
	return properties != nil && properties.Get(name) != nil
}

// stringMember returns an object's member if it is a string.
func stringMember(object *jsontree.Node, key string) string {
	if object == nil {
		return ""
	}
	if member := object.Get(key); member.Is(jsontree.String) {
		return member.Text
	}
	return ""
}
