package jsonschema

import (
	"flag"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	library "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/schemalog/schemalog/compat"
)

var rounds = flag.Int("rounds", 200, "pairs of schemas in each property test")

// eachPair runs a check on seeded pairs of schemas, with values to try on them.
func eachPair(t *testing.T, check func(before, after string, values []any)) {
	t.Helper()
	source := generator{Rand: rand.New(rand.NewPCG(1, 1))}
	var values []any
	seen := map[string]bool{}
	for len(values) < 400 {
		if text := marshal(source.value(2)); !seen[text] {
			seen[text], values = true, append(values, instance(t, text))
		}
	}
	for seed := range uint64(*rounds) {
		before, after := generator{rand.New(rand.NewPCG(seed, 2)), seed%2 == 0}.pair()
		check(before, after, values)
	}
}

func instance(t *testing.T, text string) any {
	t.Helper()
	v, err := library.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// oracle compiles the text itself, so that nothing of this package comes between.
func oracle(t *testing.T, text string) func(any) bool {
	t.Helper()
	compiler := library.NewCompiler()
	compiler.UseLoader(library.SchemeURLLoader{})
	if err := compiler.AddResource("test:///schema", instance(t, text)); err != nil {
		t.Fatal(err)
	}
	schema, err := compiler.Compile("test:///schema")
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return func(v any) bool { return schema.Validate(v) == nil }
}

func TestPrintingIsStableAndASchemaReadsItself(t *testing.T) {
	eachPair(t, func(text, _ string, _ []any) {
		s := parse(t, text)
		again := parse(t, s.Text())
		if again.Text() != s.Text() || again.Fingerprint() != s.Fingerprint() {
			t.Errorf("%s prints as %s", s.Text(), again.Text())
		}
		if findings := reads(t, s, again, compat.Options{}); findings != nil {
			t.Errorf("%s does not read itself: %v", text, findings)
		}
		if changes := s.Changes(again); changes != nil {
			t.Errorf("%s differs from itself: %v", text, changes)
		}
	})
}

func TestCodecAgreesWithTheValidatorBeforeAndAfterNormalizing(t *testing.T) {
	eachPair(t, func(text, _ string, values []any) {
		accepts := oracle(t, text)
		reversed := parse(t, text).tree.Clone()
		reverseKeys(reversed)
		s := parse(t, reversed.String())
		normalized, err := s.Normalize()
		if err != nil || normalized.Text() != parse(t, text).Text() {
			t.Fatalf("%s normalizes to %v, %v", s.Text(), normalized, err)
		}
		for _, schema := range []compat.Schema{s, normalized} {
			codec, err := schema.Codec()
			if err != nil {
				t.Fatalf("%s: %v", text, err)
			}
			for _, v := range values[:40] {
				if _, err := codec.Encode([]byte(marshal(v)), nil); (err == nil) != accepts(v) {
					t.Fatalf("%s on %s: %v", schema.Text(), marshal(v), err)
				}
			}
		}
	})
}

func TestEveryBreakIsRefusedWithATrueExample(t *testing.T) {
	breaks, extras := 0, 0
	eachPair(t, func(before, after string, values []any) {
		texts, accepts := []string{before, after}, []func(any) bool{oracle(t, before), oracle(t, after)}
		for w, writer := range texts {
			reader := texts[1-w]
			harms := func(v any) bool { return accepts[w](v) && !accepts[1-w](v) }
			findings := reads(t, parse(t, reader), parse(t, writer), compat.Options{})
			shown := false
			for _, f := range findings {
				if f.Example != nil && !harms(instance(t, string(f.Example.JSON))) || f.Example == nil && f.Extra {
					t.Errorf("writer %s\nreader %s\nfalse finding: %v", writer, reader, f)
				}
				if shown = shown || f.Example != nil; f.Extra {
					extras++
				}
			}
			if shown {
				breaks++
			} else if i := slices.IndexFunc(values, harms); i >= 0 {
				t.Errorf("writer %s\nreader %s\nmissed %s; found %v", writer, reader, marshal(values[i]), findings)
			}
			if again := reads(t, parse(t, reader), parse(t, writer), compat.Options{}); !reflect.DeepEqual(again, findings) {
				t.Errorf("writer %s\nreader %s\nfirst %v\nthen %v", writer, reader, findings, again)
			}
		}
	})
	if breaks < *rounds/4 || extras < *rounds/50 {
		t.Errorf("the pairs hold only %d breaks, %d of them beyond Confluent's", breaks, extras)
	}
}
