package avro

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/jsontree"
)

var (
	nullValue = &jsontree.Node{Kind: jsontree.Null, Text: "null"}
	// javaNumber matches what Java reads as a double.
	javaNumber = regexp.MustCompile(`^[\x00- ]*(?:[+-]?(NaN)|([+-]?Infinity)|([+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|0[xX](?:[[:xdigit:]]+\.?[[:xdigit:]]*|\.[[:xdigit:]]+)[pP][+-]?\d+))[fFdD]?)[\x00- ]*$`)
)

// fieldDefault copies a default. On a float or a double, a string spells a number.
func (p *parser) fieldDefault(value *jsontree.Node, typ *node) (*jsontree.Node, error) {
	switch {
	case value == nil:
		return nil, nil
	case value.Kind == jsontree.Null:
		return nullValue, nil
	}
	p.size += value.Size()
	if value.Kind != jsontree.String || typ.kind != floatKind && typ.kind != doubleKind {
		return value.Clone(), nil
	}
	match := javaNumber.FindStringSubmatch(value.Text)
	if match == nil {
		return nil, p.faultf(value, "the default of a %s must be a number, not %q", typ.kind, clip(value.Text))
	}
	return &jsontree.Node{Kind: jsontree.Number, Text: javaFloat(parseFloat(match[1]+match[2]+match[3]), 64)}, nil
}

// checkDefaults marks the defaults that a reader could not use, and in a new
// schema refuses those of the wrong JSON kind.
func (p *parser) checkDefaults(record *node, written []jsontree.Node) error {
	for i := range record.fields {
		f := &record.fields[i]
		if f.def == nil {
			continue
		}
		f.unusable = !p.defaults.fits(f.typ, f.def, byValue) && !p.defaults.exhausted()
		if !p.strict {
			continue
		}
		rightKind := p.defaults.fits(f.typ, f.def, byKind)
		if p.defaults.exhausted() {
			return &compat.LimitError{What: "the steps that checking defaults takes", Limit: compat.MaxCheckSteps}
		}
		if !rightKind {
			return p.faultf(written[i].Get("default"), "the default of %s.%s, %s, is not a value of its type, %s; change one of them",
				clip(record.name.short), clip(f.name), clip(f.def.String()), clip(f.typ.String()))
		}
	}
	return nil
}

// A rigor says how closely a default is held to its type.
type rigor uint8

const (
	// byKind is Java's check: any string will do for an enum or a fixed.
	byKind rigor = iota
	// byValue also wants a symbol of the enum and the length of the fixed.
	byValue
	// byByte also refuses characters past U+00FF as bytes, which Java reads as "?".
	byByte
)

// A defaultChecker remembers its answers for records: a default may lean on
// the defaults of other fields, many times over or in a circle.
type defaultChecker struct {
	known map[fitKey]bool
	steps int
}

type fitKey struct {
	record *node
	value  *jsontree.Node
	rigor  rigor
}

func (c *defaultChecker) exhausted() bool { return c.steps > compat.MaxCheckSteps }

func (c *defaultChecker) fits(typ *node, value *jsontree.Node, r rigor) bool {
	if c.steps++; c.exhausted() {
		return false
	}
	if r == byByte && (typ.kind == bytesKind || typ.kind == fixedKind) {
		if _, ok := latin1(value.Text); !ok {
			return false
		}
	}
	switch typ.kind {
	case nullKind:
		return value.Is(jsontree.Null)
	case booleanKind:
		return value.Is(jsontree.Bool)
	case intKind, longKind:
		_, ok := integer(value, typ.kind.bits())
		return ok
	case floatKind, doubleKind:
		// An overflowing number is stored as a string.
		return value.Is(jsontree.Number) || r != byKind && isNonFiniteText(value)
	case bytesKind, stringKind:
		return value.Is(jsontree.String)
	case enumKind:
		return value.Is(jsontree.String) && (r == byKind || typ.position(value.Text) >= 0)
	case fixedKind:
		return value.Is(jsontree.String) && (r == byKind || utf8.RuneCountInString(value.Text) == typ.size)
	case unionKind:
		return c.branchFor(typ, value, r) != nil
	case recordKind:
		return value.Is(jsontree.Object) && c.fitsRecord(typ, value, r)
	default:
		return value.Is(typ.kind.container()) && c.fitsAll(typ.items, value.Items, r)
	}
}

func (c *defaultChecker) branchFor(union *node, value *jsontree.Node, r rigor) *node {
	for _, branch := range union.branches {
		if c.fits(branch, value, r) {
			return branch
		}
	}
	return nil
}

func (c *defaultChecker) fitsAll(typ *node, values []jsontree.Node, r rigor) bool {
	for i := range values {
		if !c.fits(typ, &values[i], r) {
			return false
		}
	}
	return true
}

func (c *defaultChecker) fitsRecord(record *node, value *jsontree.Node, r rigor) bool {
	key := fitKey{record, value, r}
	if fits, ok := c.known[key]; ok {
		return fits
	}
	if c.known == nil {
		c.known = map[fitKey]bool{}
	}
	c.known[key] = false
	c.steps += stepsPerEntry + len(value.Items) + len(record.fields)
	for i, given := range fieldValues(record, value) {
		if given == nil || !c.fits(record.fields[i].typ, given, r) {
			return false
		}
	}
	c.known[key] = true
	return true
}

// fieldValues lists what an object gives each field, else the field's default, else nil.
func fieldValues(record *node, object *jsontree.Node) []*jsontree.Node {
	values := make([]*jsontree.Node, len(record.fields))
	for i := range values {
		values[i] = record.fields[i].def
	}
	for i := range object.Items {
		if at := record.position(object.Items[i].Key); at >= 0 {
			values[at] = &object.Items[i]
		}
	}
	return values
}

// normalize returns a field's default with its keys sorted and its numbers spelled as their types do.
func (c *defaultChecker) normalize(f *field) *jsontree.Node {
	value := f.def.Clone()
	value.SortKeys()
	if f.typ.kind == floatKind && value.Kind == jsontree.Number {
		value.Text = roundedText(value.Text, floatKind)
	} else {
		c.respell(f.typ, value)
	}
	return value
}

func (c *defaultChecker) respell(typ *node, value *jsontree.Node) {
	switch typ.kind {
	case floatKind, doubleKind:
		// An infinity would print as a string, which is no number below the top of a default.
		if value.Kind == jsontree.Number {
			if text := roundedText(value.Text, typ.kind); !strings.HasSuffix(text, "Infinity") {
				value.Text = text
			}
		}
	case unionKind:
		if branch := c.branchFor(typ, value, byValue); branch != nil {
			c.respell(branch, value)
		}
	case arrayKind, mapKind:
		for i := range value.Items {
			c.respell(typ.items, &value.Items[i])
		}
	case recordKind:
		for i := range value.Items {
			if at := typ.position(value.Items[i].Key); at >= 0 {
				c.respell(typ.fields[at].typ, &value.Items[i])
			}
		}
	}
}

// roundedText spells a number as a float or a double holds it.
func roundedText(number string, k kind) string {
	f := parseFloat(number)
	if number == "-0" {
		f = 0
	}
	if k == floatKind {
		f = float64(float32(f))
	}
	return javaFloat(f, k.bits())
}

func (k kind) bits() int {
	if k == intKind || k == floatKind {
		return 32
	}
	return 64
}

// container is the JSON kind of an array's or a map's values.
func (k kind) container() jsontree.Kind {
	if k == arrayKind {
		return jsontree.Array
	}
	return jsontree.Object
}

func isNonFiniteText(value *jsontree.Node) bool {
	return value.Is(jsontree.String) && slices.Contains([]string{"NaN", "Infinity", "-Infinity"}, value.Text)
}

// parseFloat reads a number that is known to be well formed. Overflow gives an infinity.
func parseFloat(number string) float64 {
	f, _ := strconv.ParseFloat(number, 64)
	return f
}

// spellNumber prints a number as Java does after reading it: an integer
// exactly, anything else as a double.
func spellNumber(dst []byte, number string) []byte {
	if number == "-0" {
		return append(dst, '0')
	}
	if (&jsontree.Node{Kind: jsontree.Number, Text: number}).IsInteger() {
		return append(dst, number...)
	}
	return appendFloat(dst, parseFloat(number), 64)
}

// appendFloat quotes the values that JSON has no number for.
func appendFloat(dst []byte, f float64, bits int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return jsontree.AppendString(dst, javaFloat(f, bits))
	}
	return append(dst, javaFloat(f, bits)...)
}

// javaFloat follows the specification of Java's Double.toString and Float.toString.
func javaFloat(f float64, bits int) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case size == 0 || size >= 1e-3 && size < 1e7:
		text := strconv.FormatFloat(f, 'f', -1, bits)
		if !strings.Contains(text, ".") {
			text += ".0"
		}
		return text
	}
	text := strconv.FormatFloat(f, 'e', -1, bits)
	if !strings.Contains(text, ".") {
		text = strconv.FormatFloat(f, 'e', 1, bits)
	}
	digits, exponent, _ := strings.Cut(text, "e")
	return digits + "E" + strings.TrimPrefix(exponent[:1], "+") + strings.TrimLeft(exponent[1:], "0")
}
