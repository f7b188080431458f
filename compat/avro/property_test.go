package avro

import (
	"bytes"
	"errors"
	"math/big"
	"math/rand/v2"
	"regexp"
	"testing"
	"time"

	twmb "github.com/twmb/avro"

	"github.com/schemalog/schemalog/compat"
)

const seeds = 1000

// checkLaws holds for every schema.
func checkLaws(t *testing.T, schema *Schema) {
	t.Helper()
	again := must(Parse(compat.Source{Text: schema.Text(), References: schema.references}))(t)
	if again.Text() != schema.Text() {
		t.Fatalf("printing is not stable:\n%s\n%s", schema.Text(), again.Text())
	}
	normal := must(again.Normalize())(t)
	if twice := must(normal.Normalize())(t); twice.Text() != normal.Text() {
		t.Fatalf("normalizing is not stable:\n%s\n%s", normal.Text(), twice.Text())
	}
	for _, other := range []compat.Schema{again, normal} {
		for _, f := range must(compat.Check(compat.Full, other, schema, 1, compat.Options{}))(t) {
			// An alias that is another field's name is ambiguous for every other version.
			if f.Kind != "AMBIGUOUS_FIELD_ALIAS" || other.Fingerprint() == schema.Fingerprint() {
				t.Fatalf("%s against %s: %v", schema.Text(), other.Text(), f)
			}
		}
	}
	if twin := must(Parse(compat.Source{Text: again.Text(), References: again.references}))(t); len(twin.Changes(again)) > 0 || twin.Fingerprint() != again.Fingerprint() {
		t.Fatalf("%s differs from itself: %v", again.Text(), twin.Changes(again))
	}
}

func TestLaws(t *testing.T) {
	for seed := range uint64(seeds) {
		checkLaws(t, parse(t, generate(seed, 0)))
	}
}

func TestNormalizingKeepsData(t *testing.T) {
	for seed := range uint64(seeds / 4) {
		schema := parse(t, generate(seed, 0))
		plain, normal := must(schema.Codec())(t), must(must(schema.Normalize())(t).Codec())(t)
		payload := randomPayload(nil, schema.root, rand.New(rand.NewPCG(seed, 1)), 0)
		json := must(plain.Decode(payload, nil))(t)
		if back := must(normal.Encode(json, nil))(t); !bytes.Equal(back, payload) {
			t.Fatalf("%s: %s was %x and is %x", schema.Text(), json, payload, back)
		}
		was, wasErr := plain.Encode([]byte("{}"), nil)
		now, nowErr := normal.Encode([]byte("{}"), nil)
		if !bytes.Equal(was, now) || (wasErr == nil) != (nowErr == nil) {
			t.Fatalf("%s: the defaults were %x (%v) and are %x (%v)", schema.Text(), was, wasErr, now, nowErr)
		}
	}
}

var precision = regexp.MustCompile(`"precision":\d+`)

// libraryView gives all decimals one precision: twmb/avro refuses a change that harms no value.
func libraryView(t *testing.T, s *Schema) *twmb.Schema {
	return must(twmb.Parse(precision.ReplaceAllString(s.Standalone(), `"precision":9`)))(t)
}

// harmed has twmb/avro read a payload with both schemas.
func harmed(t *testing.T, reader, writer *Schema, payload []byte) bool {
	var written, read any
	w := libraryView(t, writer)
	if rest := must(w.Decode(payload, &written))(t); len(rest) > 0 {
		t.Fatalf("%x is not a value of %s", payload, writer.Text())
	}
	resolved, err := twmb.Resolve(w, libraryView(t, reader))
	if err == nil {
		_, err = resolved.Decode(payload, &read)
	}
	return err != nil || misread(written, read)
}

// misread reports whether a time or an amount became another. Gaining or losing a logical type is allowed.
func misread(written, read any) bool {
	switch written := written.(type) {
	case map[string]any:
		read := read.(map[string]any)
		for key, value := range written {
			if got, ok := read[key]; ok && misread(value, got) {
				return true
			}
		}
	case []any:
		return len(written) > 0 && misread(written[0], read.([]any)[0])
	case *big.Rat:
		_, isText := read.(string)
		amount, isAmount := read.(*big.Rat)
		return isText || isAmount && amount.Cmp(written) != 0
	case string:
		_, isAmount := read.(*big.Rat)
		return isAmount
	case time.Time, time.Duration:
		switch read.(type) {
		case time.Time, time.Duration:
			return read != written
		}
	}
	return false
}

func TestVerdictsAgreeWithData(t *testing.T) {
	var accepted, extra, refused int
	for seed := range uint64(2 * seeds) {
		writer, reader := parse(t, generate(seed, 0)), parse(t, generate(seed, 1))
		if writer.Text() == reader.Text() {
			continue
		}
		findings := must(reader.Reads(writer, compat.Options{}))(t)
		for _, f := range findings {
			// Unlike the specification, twmb/avro gives every nullable field a default.
			missing := f.Kind == "READER_FIELD_MISSING_DEFAULT_VALUE" || f.Kind == "UNUSABLE_DEFAULT"
			if f.Example == nil || !missing && !harmed(t, reader, writer, f.Example.Payload) {
				t.Fatalf("writer %s\nreader %s\nunproven: %v", writer.Text(), reader.Text(), f)
			}
			if refused++; f.Extra {
				extra++
			}
		}
		if len(findings) > 0 {
			continue
		}
		accepted++
		for sample := range uint64(3) {
			if payload := randomPayload(nil, writer.root, rand.New(rand.NewPCG(seed, sample)), 0); harmed(t, reader, writer, payload) {
				t.Fatalf("writer %s\nreader %s\naccepted, but %x is harmed", writer.Text(), reader.Text(), payload)
			}
		}
	}
	if accepted < 100 || refused < 100 || extra < 20 {
		t.Errorf("too few cases: %d accepted, %d findings, %d extra", accepted, refused, extra)
	}
}

// FuzzSchemas reads two texts, alone and as schema and reference, and uses all that a schema offers.
func FuzzSchemas(f *testing.F) {
	for seed := range uint64(6) {
		f.Add(q(generate(seed, 0)), q(generate(seed, 1)), []byte{2, 2, 0})
	}
	f.Add(q(user("['Point','null'],'default':{'x':1} // c\n")), q(point), []byte(`{"v":{"x":2}}`))
	f.Add(q(user(decimal(4, 2)+",'default':'\\u00ff'")), q(user(logicalType("string", "uuid"))), []byte(`{"v":1.5}`))
	f.Add(q("["+record("n.A", "{'name':'a','type':'B'}")+","+record("n.B")+","+suit+"]"), q(hash), []byte{4, 0})
	f.Fuzz(checkTexts)
}

func TestTangledSchemas(t *testing.T) {
	for seed := range uint64(3 * seeds) {
		first := generator{shape: rand.New(rand.NewPCG(seed, 0))}
		second := generator{shape: rand.New(rand.NewPCG(seed+seed%2, 0)), noise: rand.New(rand.NewPCG(seed, 1))}
		checkTexts(t, q(first.tangle(0)), q(second.tangle(0)), []byte([]string{"{}", "\x00", "\x02\x00"}[seed%3]))
	}
}

func checkTexts(t *testing.T, first, second string, data []byte) {
	defer func() {
		if t.Failed() {
			t.Logf("first  %s\nsecond %s", first, second)
		}
	}()
	var schemas []*Schema
	for _, src := range []compat.Source{{Text: first}, {Text: second, Strict: true}, {Text: first, References: []compat.Reference{{Text: second}}}} {
		schema, err := Parse(src)
		_, fault := errors.AsType[*compat.ParseError](err)
		_, limit := errors.AsType[*compat.LimitError](err)
		if err == nil {
			schemas = append(schemas, schema)
			exercise(t, schema, data)
		} else if !fault && !limit {
			t.Fatalf("an error of no known type: %v", err)
		}
	}
	if len(schemas) > 1 {
		checkVerdicts(t, schemas[0], schemas[1])
		checkVerdicts(t, schemas[1], schemas[0])
	}
}

func exercise(t *testing.T, schema *Schema, data []byte) {
	checkLaws(t, schema)
	schema.Fields()
	_, _ = schema.Goavro() // It may refuse, but not panic.
	must(schema.WithTags(nil, nil))(t)
	codec := must(schema.Codec())(t)
	if json, err := codec.Decode(data, nil); err == nil {
		data = json
	}
	if payload, err := codec.Encode(data, nil); err == nil {
		must(codec.Decode(payload, nil))(t)
	}
}

func checkVerdicts(t *testing.T, reader, writer *Schema) {
	reader.Changes(writer)
	findings := must(reader.Reads(writer, compat.Options{}))(t)
	if confluent := must(reader.Reads(writer, compat.Options{ConfluentOnly: true}))(t); len(confluent) > 0 && len(findings) == 0 {
		t.Fatalf("only Confluent's verdict refuses: %v", confluent)
	}
	for _, f := range findings {
		if f.Extra && f.Example == nil {
			t.Fatalf("no example: %v", f)
		}
		if f.Example != nil {
			must(must(writer.Codec())(t).Decode(f.Example.Payload, nil))(t)
		}
	}
}
