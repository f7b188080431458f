package protobuf_test

import (
	"fmt"
	"testing"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/protobuf"
)

func TestSharedImportsChangeNoResult(t *testing.T) {
	importing := func(part string) []compat.Reference {
		return []compat.Reference{{Name: "part.proto", Text: p2 + part, Direct: true}}
	}
	same := importing(`message Part { optional int32 n = 1; extensions 5; } message Other { optional string n = 1; }`)
	sources := []compat.Source{
		{Text: m2(`optional Part a = 1;`), References: same},
		{Text: m2(`optional Part a = 1; optional Other b = 2;`), References: same},
		{Text: m2(`optional Other a = 1;`), References: same},
		{Text: m2(`optional Part a = 1; message Part { optional bytes n = 1; }`), References: same},
		{Text: m2(`optional Part a = 1; extend Part { optional bool x = 5; }`), References: same},
		{Text: m2(`optional Part a = 1; extend Part { optional string x = 5; }`), References: same},
		{Text: m2(`optional Part a = 1;`), References: importing(`message Part { optional string n = 1; }`)},
		{Text: m2(`optional Missing a = 1;`), References: same},
		{Text: `message {`, References: same},
	}
	verdicts := func(format compat.Format) (all string) {
		var schemas []compat.Schema
		for _, src := range sources {
			schema, err := format.Parse(src)
			if all += fmt.Sprintln(err); err == nil {
				schemas, all = append(schemas, schema), all+fmt.Sprintln(schema.Text(), schema.Validate(true))
			}
		}
		for _, reader := range schemas {
			for _, writer := range schemas {
				all += summary(reads(t, reader, writer, compat.Options{})) + "\n"
			}
		}
		return all
	}
	sharing := parse(t, sources[0].Text, same[0].Name, same[0].Text).ForSameReferences()
	equal(t, verdicts(sharing), verdicts(protobuf.Format{}))
	if parse(t, sources[4].Text, same[0].Name, same[0].Text).ForSameReferences() != nil {
		t.Error("a file that extends an import shares it")
	}
}
