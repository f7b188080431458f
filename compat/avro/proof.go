package avro

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"time"

	twmb "github.com/twmb/avro"
)

// A harm is what twmb/avro made of a site. Each site is put to it alone:
// given whole schemas it would name only their first conflict.
type harm struct {
	// value is the writer's value at the site, nil if any will do.
	value datum
	// written shows that value, if plain JSON would not say enough.
	written string
	// Either the reader gets another value, or it fails.
	read, failure string
}

// proveUnresolvable confirms that the reader's type cannot be paired with the writer's.
func proveUnresolvable(s site) (harm, bool) {
	h := harm{failure: "an error"}
	writer := hollow(s.writer)
	if s.reader.kind == enumKind && s.reader.fallback == "" {
		if missing := s.missingSymbols(); len(missing) > 0 {
			writer.symbols, writer.fallback, h.value = missing[:1], "", wireWord(missing[0])
		}
	}
	return h, unresolvable(hollow(s.reader), writer)
}

// proveMissingField confirms that the reader's field gets no value.
func proveMissingField(s site) (harm, bool) {
	null := primitives[nullKind]
	reader, writer := hollow(s.reader), hollow(s.reader)
	reader.fields = []field{{name: s.field.name, typ: null, aliases: s.field.aliases}}
	for i := range s.writer.fields {
		writer.fields = append(writer.fields, field{name: s.writer.fields[i].name, typ: null})
	}
	return harm{failure: "an error, as the field " + clip(s.field.name) + " gets no value"}, unresolvable(reader, writer)
}

// proveUnusableDefault confirms that the default, and only that, is refused.
func proveUnusableDefault(s site) (harm, bool) {
	holder := `{"type":"record","name":"SchemalogProof","fields":[{"name":"value","type":` + libraryText(s.field.typ)
	if _, err := twmb.Parse(holder+"}]}", anyNames); err != nil {
		return harm{}, false
	}
	_, err := twmb.Parse(holder+`,"default":`+valueText(s.field.def)+"}]}", anyNames)
	return harm{failure: "an error, as the default of " + clip(s.field.name) + " cannot be used"}, err != nil
}

// proveMisread confirms that one encoded value means different things to the two sides.
func proveMisread(s site) (harm, bool) {
	if s.writer.size >= maxExampleSize {
		return harm{}, false
	}
	h := harm{value: sampleScalar(s.writer)}
	w, err := newWire(s.writer)
	if err != nil {
		return h, false
	}
	payload, err := w.encode(h.value)
	if err != nil {
		return h, false
	}
	if h.written, err = meaning(s.writer, payload); err != nil {
		return h, false
	}
	if h.read, err = meaning(s.reader, payload); errors.Is(err, errUndecodable) {
		h.failure = "an error, as the value is not a valid " + clip(s.reader.String())
		return h, true
	}
	return h, err == nil && h.read != h.written
}

var errUndecodable = errors.New("undecodable")

// meaning decodes a payload with its logical type, and shows the value.
func meaning(n *node, payload []byte) (string, error) {
	schema, err := toLibrary(n)
	if err != nil {
		return "", err
	}
	var value any
	if _, err := schema.Decode(payload, &value); err != nil {
		return "", errUndecodable
	}
	switch value := value.(type) {
	case *big.Rat:
		digits, _ := value.FloatPrec()
		if text := value.FloatString(digits); clip(text) == text {
			return text, nil
		}
		return new(big.Float).SetRat(value).Text('g', 10), nil
	case time.Time:
		if n.logical.is(day) {
			return value.UTC().Format(time.DateOnly), nil
		}
		return value.UTC().Format(time.RFC3339Nano), nil
	case string:
		return strconv.Quote(value), nil
	case [16]byte:
		return fmt.Sprintf("%x-%x-%x-%x-%x", value[:4], value[4:6], value[6:8], value[8:10], value[10:]), nil
	}
	return clip(fmt.Sprint(value)), nil
}

func unresolvable(reader, writer *node) bool {
	r, err := toLibrary(reader)
	if err != nil {
		return false
	}
	w, err := toLibrary(writer)
	return err == nil && twmb.CheckCompatibility(w, r) != nil
}

var anyNames = twmb.WithLaxNames(func(string) error { return nil })

func toLibrary(n *node) (*twmb.Schema, error) { return twmb.Parse(libraryText(n), anyNames) }

func libraryText(n *node) string { return (&Schema{root: n}).print(standalone) }

// hollow copies a type without its logical type and without what records and containers hold.
func hollow(n *node) *node {
	copied := *n
	copied.fields, copied.logical, copied.branches = nil, nil, nil
	if n.items != nil {
		copied.items = primitives[nullKind]
	}
	for _, branch := range n.branches {
		copied.branches = append(copied.branches, hollow(branch))
	}
	return &copied
}
