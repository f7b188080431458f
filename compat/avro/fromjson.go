package avro

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/schemalog/schemalog/compat/jsontree"
)

// A misfit says where and why a JSON value is not of a type. Most are met
// while trying a union's branches, so the words are put together late.
type misfit struct {
	typ   *node
	value *jsontree.Node
	// reason replaces the usual words.
	reason string
	// path runs from the inside out.
	path []string
}

func (m *misfit) under(label string) *misfit {
	m.path = append(m.path, label)
	return m
}

func (m *misfit) at(path string) error {
	for _, part := range slices.Backward(m.path) {
		path = joinPath(path, clip(part))
	}
	reason := m.reason
	if reason == "" {
		reason = sprintf("%s is not a value of %s", m.value, m.typ)
	}
	if path == "" {
		return errors.New(reason)
	}
	return fmt.Errorf("%s: %s", path, reason)
}

// A jsonReader turns plain JSON into a datum.
type jsonReader struct {
	steps, limit int
	// inDefault relaxes the rules to those for defaults, which may have extra keys.
	inDefault bool
	// branches remembers each choice among records, since trying them nests.
	branches map[choice]chosen
}

type choice struct {
	union *node
	value *jsontree.Node
}

type chosen struct {
	value  datum
	misfit misfit
	fits   bool
}

func (r *jsonReader) read(n *node, value *jsontree.Node, depth int) (datum, *misfit) {
	if r.steps++; r.steps > r.limit || depth > maxValueDepth {
		return nil, &misfit{reason: "the value is too large or too deeply nested"}
	}
	switch {
	case n.kind == unionKind:
		return r.union(n, value, depth)
	case n.kind == recordKind && value.Kind == jsontree.Object:
		return r.record(n, value, depth)
	case n.items != nil && value.Kind == n.kind.container():
		return r.container(n, value, depth)
	}
	if scalar, ok := r.scalar(n, value); ok {
		return scalar, nil
	}
	return nil, &misfit{typ: n, value: value}
}

func (r *jsonReader) union(n *node, value *jsontree.Node, depth int) (datum, *misfit) {
	// A default is reached many times over, and each time must be counted.
	if value.Kind != jsontree.Object || r.inDefault {
		return r.firstBranch(n, value, depth)
	}
	known, ok := r.branches[choice{n, value}]
	if !ok {
		inner, wrong := r.firstBranch(n, value, depth)
		if known = (chosen{value: inner, fits: wrong == nil}); wrong != nil {
			known.misfit = *wrong
		}
		if r.branches == nil {
			r.branches = map[choice]chosen{}
		}
		r.branches[choice{n, value}] = known
	}
	if known.fits {
		return known.value, nil
	}
	known.misfit.path = known.misfit.path[:len(known.misfit.path):len(known.misfit.path)]
	return nil, &known.misfit
}

// firstBranch prefers a branch that loses nothing, and else blames the one that got furthest.
func (r *jsonReader) firstBranch(n *node, value *jsontree.Node, depth int) (datum, *misfit) {
	var rounded datum
	furthest := &misfit{typ: n, value: value}
	for _, branch := range n.branches {
		inner, wrong := r.read(branch, value, depth+1)
		switch {
		case wrong == nil && (r.inDefault || !rounds(branch, value) && !isQuotedDecimal(branch, value)):
			return inUnion(branch, inner), nil
		case wrong == nil && (rounded == nil || branch.kind == doubleKind):
			rounded = inUnion(branch, inner)
		case wrong != nil && len(wrong.path) > len(furthest.path):
			furthest = wrong
		}
	}
	if rounded != nil {
		return rounded, nil
	}
	return nil, furthest
}

// rounds reports whether a float or a double would not give the number back.
func rounds(n *node, value *jsontree.Node) bool {
	if value.Kind != jsontree.Number || n.kind != floatKind && n.kind != doubleKind {
		return false
	}
	f := parseFloat(value.Text)
	if value.IsInteger() && strconv.FormatFloat(f, 'f', 0, 64) != value.Text {
		return true
	}
	return parseFloat(roundedText(value.Text, n.kind)) != f
}

func (r *jsonReader) record(n *node, object *jsontree.Node, depth int) (datum, *misfit) {
	for i := range object.Items {
		r.steps++
		if key := object.Items[i].Key; !r.inDefault && n.position(key) < 0 {
			return nil, (&misfit{reason: "the schema has no such field"}).under(strings.Trim(strconv.Quote(key), `"`))
		}
	}
	r.steps += len(n.fields)
	fields := make(map[string]any, len(n.fields))
	for i, value := range fieldValues(n, object) {
		f := &n.fields[i]
		if value == nil {
			return nil, (&misfit{reason: "the field is missing and has no default"}).under(f.name)
		}
		outer := r.inDefault
		r.inDefault = outer || value == f.def
		inner, wrong := r.read(f.typ, value, depth+1)
		if r.inDefault = outer; wrong != nil {
			return nil, wrong.under(f.name)
		}
		fields[wireWord(f.name)] = inner
	}
	return fields, nil
}

func (r *jsonReader) container(n *node, value *jsontree.Node, depth int) (datum, *misfit) {
	items := make([]any, len(value.Items))
	for i := range items {
		var wrong *misfit
		if items[i], wrong = r.read(n.items, &value.Items[i], depth+1); wrong != nil {
			if n.kind == mapKind {
				return nil, wrong.under(strconv.Quote(value.Items[i].Key))
			}
			return nil, wrong.under(strconv.Itoa(i))
		}
	}
	if n.kind == arrayKind {
		return items, nil
	}
	members := make(map[string]any, len(items))
	for i, item := range items {
		if !utf8.ValidString(value.Items[i].Key) {
			return nil, &misfit{reason: "a key holds half of a surrogate pair"}
		}
		members[value.Items[i].Key] = item
	}
	return members, nil
}

func (r *jsonReader) scalar(n *node, value *jsontree.Node) (datum, bool) {
	isText := value.Kind == jsontree.String
	switch n.kind {
	case nullKind:
		return nil, value.Kind == jsontree.Null
	case booleanKind:
		return value.IsTrue(), value.Kind == jsontree.Bool
	case intKind, longKind:
		return integer(value, n.kind.bits())
	case floatKind, doubleKind:
		f := parseFloat(value.Text)
		if n.kind == floatKind {
			f = float64(float32(f))
		}
		overflows := value.IsFinite() && math.IsInf(f, 0)
		return f, value.Kind == jsontree.Number && !overflows || isNonFiniteText(value)
	case stringKind:
		return value.Text, isText && utf8.ValidString(value.Text)
	case enumKind:
		return wireWord(value.Text), isText && n.position(value.Text) >= 0
	case bytesKind, fixedKind:
		if n.logical.is(amount) && value.Kind == jsontree.Number || !r.inDefault && isQuotedDecimal(n, value) {
			return decimalBytes(value.Text, n)
		}
		bytes, ok := latin1(value.Text)
		// Only a default, and a decimal too long for a number, are spelled as bytes.
		ok = ok && (r.inDefault || !spelledAsNumber(bytes, n.logical))
		return bytes, isText && ok && (n.kind == bytesKind || len(bytes) == n.size)
	}
	return nil, false
}

func latin1(text string) ([]byte, bool) {
	bytes := make([]byte, 0, len(text))
	for _, r := range text {
		if r > math.MaxUint8 {
			return nil, false
		}
		bytes = append(bytes, byte(r))
	}
	return bytes, true
}
