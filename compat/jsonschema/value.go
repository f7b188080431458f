package jsonschema

import (
	"slices"
	"strconv"

	"github.com/schemalog/schemalog/compat/jsontree"
)

// A value is an immutable JSON instance.
type value struct {
	// kind holds exactly one type.
	kind typeSet
	// text is a string's value, or the spelling of another scalar.
	text   string
	number decimal
	// names holds an object's keys, sorted, beside its items.
	names []string
	items []*value
	// size is about the length of the JSON. Values share parts, so it may far
	// exceed their memory.
	size int
	// extreme is set if a number in the value is too large or too fine to work with.
	extreme bool
	// writers are the nodes that an object was built to satisfy.
	writers []*node
}

func scalarValue(kind typeSet, text string) *value {
	return &value{kind: kind, text: text, size: len(text) + 2}
}

func numberValue(d decimal) *value {
	v := scalarValue(fractionType, d.String())
	if v.number, v.extreme = d, !d.ordinary(); d.isInteger() {
		v.kind = integerType
	}
	return v
}

func arrayValue(items []*value) *value {
	v := &value{kind: arrayType, items: items, size: 2}
	for _, item := range items {
		v.size, v.extreme = v.size+item.size, v.extreme || item.extreme
	}
	return v
}

func objectValue(members map[string]*value) *value {
	names := sortedKeys(members)
	items := make([]*value, len(names))
	size := 0
	for i, name := range names {
		items[i], size = members[name], size+len(name)+3
	}
	v := arrayValue(items)
	v.kind, v.names, v.size = objectType, names, v.size+size
	return v
}

func sortedKeys[V any](m map[string]V) []string {
	keys := make([]string, 0, len(m))
	for key := range m {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}

func valueOf(n *jsontree.Node) *value {
	switch n.Kind {
	case jsontree.Null:
		return scalarValue(nullType, "null")
	case jsontree.Bool:
		return scalarValue(booleanType, n.Text)
	case jsontree.Number:
		return numberValue(parseDecimal(n.Text))
	case jsontree.String:
		return scalarValue(stringType, n.Text)
	case jsontree.Array:
		items := make([]*value, len(n.Items))
		for i := range items {
			items[i] = valueOf(&n.Items[i])
		}
		return arrayValue(items)
	default:
		members := make(map[string]*value, len(n.Items))
		for i := range n.Items {
			members[n.Items[i].Key] = valueOf(&n.Items[i])
		}
		return objectValue(members)
	}
}

func (v *value) member(name string) *value {
	if i, found := slices.BinarySearch(v.names, name); found {
		return v.items[i]
	}
	return nil
}

// stepTo returns the step to an item or a member.
func (v *value) stepTo(i int) step {
	if v.kind == objectType {
		return step{kwProperties, v.names[i]}
	}
	return step{kwPrefixItems, strconv.Itoa(i)}
}

// String returns JSON that is the same for equal values.
func (v *value) String() string { return string(v.append(nil)) }

func (v *value) append(dst []byte) []byte {
	brackets := "[]"
	switch v.kind {
	case stringType:
		return jsontree.AppendString(dst, v.text)
	case objectType:
		brackets = "{}"
	case arrayType:
	default:
		return append(dst, v.text...)
	}
	dst = append(dst, brackets[0])
	for i, item := range v.items {
		if i > 0 {
			dst = append(dst, ',')
		}
		if v.kind == objectType {
			dst = append(jsontree.AppendString(dst, v.names[i]), ':')
		}
		dst = item.append(dst)
	}
	return append(dst, brackets[1])
}

func newValueSet(items []jsontree.Node) *valueSet {
	s := &valueSet{items: items, hashes: make([]uint64, len(items))}
	for i := range items {
		s.hashes[i] = hashJSON(&items[i])
	}
	slices.Sort(s.hashes)
	return s
}

// lists reports whether the set has an item with the same spelling.
func (s *valueSet) lists(hash uint64) bool {
	_, found := slices.BinarySearch(s.hashes, hash)
	return found
}

// setOf returns a set that no text spells out.
func setOf(values ...*value) *valueSet {
	s := &valueSet{}
	s.once.Do(func() { s.fill(values) })
	return s
}

func (s *valueSet) fill(values []*value) {
	s.values, s.keys = values, make(map[string]bool, len(values))
	for _, v := range values {
		s.keys[v.String()] = true
	}
}

func (s *valueSet) all() []*value {
	s.once.Do(func() {
		values := make([]*value, len(s.items))
		for i := range s.items {
			values[i] = valueOf(&s.items[i])
		}
		s.fill(values)
	})
	return s.values
}

func (s *valueSet) contains(v *value) bool {
	s.all()
	return s.keys[v.String()]
}

// sets returns the node's const and enum, whichever it has.
func (l *logicRules) sets() []*valueSet {
	switch {
	case l.constant == nil && l.enum == nil:
		return nil
	case l.constant == nil:
		return []*valueSet{l.enum}
	case l.enum == nil:
		return []*valueSet{l.constant}
	}
	return []*valueSet{l.constant, l.enum}
}
