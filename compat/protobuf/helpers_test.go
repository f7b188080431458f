package protobuf_test

import (
	"strings"
	"testing"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/protobuf"
)

const (
	p2      = `syntax = "proto2"; `
	p3      = `syntax = "proto3"; `
	edition = `edition = "2023"; `
)

// parse registers a text, with references given as name, text, name, text.
func parse(t testing.TB, text string, references ...string) *protobuf.Schema {
	t.Helper()
	s, err := tryParse(text, true, references...)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return s
}

func tryParse(text string, strict bool, references ...string) (*protobuf.Schema, error) {
	src := compat.Source{Text: text, Strict: strict}
	for i := 0; i < len(references); i += 2 {
		src.References = append(src.References, compat.Reference{Name: references[i], Text: references[i+1], Direct: true})
	}
	s, err := protobuf.Format{}.Parse(src)
	if err != nil {
		return nil, err
	}
	return s.(*protobuf.Schema), s.Validate(false)
}

func normalize(t testing.TB, s compat.Schema) *protobuf.Schema {
	t.Helper()
	normalized, err := s.Normalize()
	if err != nil {
		t.Fatalf("%v in\n%s", err, s.Text())
	}
	return normalized.(*protobuf.Schema)
}

func reads(t testing.TB, reader, writer compat.Schema, opts compat.Options) []compat.Finding {
	t.Helper()
	findings, err := reader.Reads(writer, opts)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return findings
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%v\nwant\n%v", got, want)
	}
}

// oneLine lets a test state a text without its layout.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
