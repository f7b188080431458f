package jsonschema

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/schemalog/schemalog/compat"
)

func FuzzParseAndCompare(f *testing.F) {
	f.Add(order, `{"$ref":"a.json#/definitions/Line","confluent:tags":["X"]}`)
	f.Add(in4+`"id":"x:/y","maximum":1e9,"exclusiveMaximum":true}`, `{"multipleOf":0.25,"enum":[1.0,{"a":[]}]}`)
	f.Add(in2019+`"$recursiveAnchor":true,"items":[{"$recursiveRef":"#"}]}`, in2020+`"$dynamicAnchor":"n","items":{"$dynamicRef":"#n"}}`)
	f.Add(`{"pattern":"^(?!a)\\w{2,}\\u00e9"}`, `{"pattern":"(.)\\1\\p{Alpha}[^]"}`)
	for seed := range uint64(24) {
		before, after := generator{rand.New(rand.NewPCG(seed, 3)), seed%2 == 0}.pair()
		f.Add(before, after)
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		writer, reader := exercise(t, first, second), exercise(t, second, first)
		if writer == nil || reader == nil {
			return
		}
		reader.Changes(writer)
		for _, opts := range []compat.Options{{}, {Lenient: true}} {
			findings, err := reader.Reads(writer, opts)
			if _, limit := errors.AsType[*compat.LimitError](err); err != nil && !limit {
				t.Fatal(err)
			}
			for _, finding := range findings {
				checkExample(t, finding, writer, reader)
			}
		}
	})
}

// exercise parses a text as a stored schema and tries what needs no second one.
func exercise(t *testing.T, text, reference string) compat.Schema {
	src := source(text, "a.json", reference)
	src.Strict = false
	s, err := Format{}.Parse(src)
	if _, linksErr := (Format{}).Links(text); (err == nil) != (linksErr == nil) {
		t.Fatalf("parsing gives %v, links %v", err, linksErr)
	}
	if err != nil {
		return nil
	}
	src.Text = s.Text()
	if again, err := (Format{}).Parse(src); err != nil || again.Text() != s.Text() {
		t.Fatalf("%s parses as %v, %v", s.Text(), again, err)
	}
	if _, err := s.Codec(); err != nil && s.(*Schema).meaning.fault == nil {
		if _, limit := errors.AsType[*compat.LimitError](err); !limit {
			t.Fatalf("a valid schema has no codec: %v", err)
		}
	}
	s.Fields()
	if _, err := s.WithTags(s.Tags(), nil); err != nil {
		t.Fatalf("its own tags are refused: %v", err)
	}
	return s
}

func checkExample(t *testing.T, finding compat.Finding, writer, reader compat.Schema) {
	if finding.Example == nil {
		if finding.Extra {
			t.Fatalf("no example in %v", finding)
		}
		return
	}
	for i, s := range []compat.Schema{writer, reader} {
		if codec, err := s.Codec(); err == nil {
			if _, err := codec.Decode(finding.Example.JSON, nil); (err == nil) != (i == 0) {
				t.Fatalf("%v: side %d gives %v", finding, i, err)
			}
		}
	}
}
