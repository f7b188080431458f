package jsonschema

import (
	"slices"
	"testing"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/jsontree"
)

// These start an object, in a draft.
const (
	in4    = `{"$schema":"http://json-schema.org/draft-04/schema#",`
	in2019 = `{"$schema":"https://json-schema.org/draft/2019-09/schema",`
	in2020 = `{"$schema":"https://json-schema.org/draft/2020-12/schema",`
)

// source takes references as a name, a text, and so on.
func source(text string, references ...string) compat.Source {
	src := compat.Source{Text: text, Strict: true}
	for pair := range slices.Chunk(references, 2) {
		src.References = append(src.References, compat.Reference{Name: pair[0], Text: pair[1], Direct: true})
	}
	return src
}

func parse(t testing.TB, text string, references ...string) *Schema {
	t.Helper()
	s, err := Format{}.Parse(source(text, references...))
	if err != nil {
		t.Fatalf("%.300s: %v", text, err)
	}
	return s.(*Schema)
}

func reads(t testing.TB, reader, writer compat.Schema, opts compat.Options) []compat.Finding {
	t.Helper()
	findings, err := reader.Reads(writer, opts)
	if err != nil {
		t.Fatal(err)
	}
	return findings
}

func reverseKeys(n *jsontree.Node) {
	if n.Kind == jsontree.Object {
		slices.Reverse(n.Items)
	}
	for i := range n.Items {
		reverseKeys(&n.Items[i])
	}
}
