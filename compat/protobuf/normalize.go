package protobuf

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/schemalog/schemalog/compat"
)

// Normalize returns the schema with full type names, and with everything
// sorted whose order has no meaning.
func (s *Schema) Normalize() (compat.Schema, error) {
	if s.unresolved != nil {
		return nil, s.unresolved
	}
	return s.edit(normalizeFile)
}

func normalizeFile(f *file) error {
	if f.syntax == proto2 {
		f.syntax = ""
	}
	f.imports = slices.Compact(slices.Sorted(slices.Values(f.imports)))
	f.publicImports = slices.Compact(slices.Sorted(slices.Values(f.publicImports)))
	foldMapEntries(f)
	for _, ref := range f.allTypeRefs() {
		ref.typeName = ref.qualifiedName()
	}
	for _, options := range f.allOptions() {
		*options = normalizeOptions(*options)
	}
	for _, fld := range f.allFields() {
		normalizeDefault(fld)
	}
	for m := range f.allMessages() {
		normalizeMessage(m)
	}
	for _, scope := range f.allScopes() {
		each(scope.enums, normalizeEnum)
		scope.extends = mergeExtends(scope.extends)
	}
	return nil
}

// allTypeRefs lists every place in the file that names a type.
func (f *file) allTypeRefs() []*typeRef {
	var refs []*typeRef
	for _, fld := range f.allFields() {
		if fld.form == plainForm {
			refs = append(refs, &fld.typeRef)
		}
	}
	for _, scope := range f.allScopes() {
		for _, e := range scope.extends {
			refs = append(refs, &e.typeRef)
		}
	}
	for _, s := range f.services {
		for _, m := range s.methods {
			refs = append(refs, &m.input, &m.output)
		}
	}
	return refs
}

// foldMapEntries writes each spelled-out map as map<K, V>, and drops the entries that nothing else names.
func foldMapEntries(f *file) {
	for m := range f.allMessages() {
		for _, fld := range m.fields {
			if fld.isMap() && fld.label == repeated {
				key, val := fld.entry()
				fld.form, fld.label = mapForm, noLabel
				fld.typeRef = typeRef{message: newMapEntry(fld.name, key.typeRef, val.typeRef)}
			}
		}
	}
	named := map[*message]bool{}
	for _, ref := range f.allTypeRefs() {
		named[ref.message] = true
	}
	for _, scope := range f.allScopes() {
		scope.messages = slices.DeleteFunc(scope.messages, func(m *message) bool { return m.isMapEntry && !named[m] })
	}
}

func normalizeMessage(m *message) {
	slices.SortStableFunc(m.fields, byFieldNumber)
	m.oneofs = slices.DeleteFunc(m.oneofs, func(o *oneof) bool { return len(o.fields) == 0 })
	for _, o := range m.oneofs {
		slices.SortStableFunc(o.fields, byFieldNumber)
		o.fields = groupsLast(o.fields)
	}
	slices.SortStableFunc(m.oneofs, func(a, b *oneof) int { return byFieldNumber(a.fields[0], b.fields[0]) })
	m.reserved = splitStatements(m.reserved)
	m.extensionRanges = splitStatements(m.extensionRanges)
}

func normalizeEnum(e *enum) {
	e.reserved = splitStatements(e.reserved)
	slices.SortStableFunc(e.values, func(a, b enumValue) int {
		return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.name, b.name))
	})
}

// splitStatements gives each number, range and name a statement of its own, sorted, names last.
func splitStatements(statements []statement) []statement {
	var split []statement
	var names []string
	for _, s := range statements {
		for _, numbers := range s.spans {
			numbers.isRange = numbers.first != numbers.last
			split = append(split, statement{spans: []span{numbers}, options: s.options})
		}
		names = append(names, s.names...)
	}
	slices.SortStableFunc(split, func(a, b statement) int {
		return cmp.Or(cmp.Compare(a.spans[0].first, b.spans[0].first), cmp.Compare(a.spans[0].last, b.spans[0].last))
	})
	slices.Sort(names)
	for _, name := range names {
		split = append(split, statement{names: []string{name}})
	}
	return split
}

func mergeExtends(extends []*extend) []*extend {
	extends = slices.DeleteFunc(extends, func(e *extend) bool { return len(e.fields) == 0 })
	var merged []*extend
	for _, group := range groupBy(extends, func(e *extend) string { return e.typeName }) {
		fields := (&declarations{extends: group}).extensions()
		slices.SortStableFunc(fields, byFieldNumber)
		merged = append(merged, &extend{typeRef: group[0].typeRef, fields: fields})
	}
	return merged
}

func normalizeOptions(options []option) []option {
	for i := range options {
		if o := &options[i]; o.extension != nil {
			o.name, o.value, o.path = o.extension.fullName(), o.nested(), nil
		}
	}
	slices.SortStableFunc(options, func(a, b option) int { return cmp.Compare(a.sortKey(), b.sortKey()) })
	var normalized []option
	for _, group := range groupBy(options, option.sortKey) {
		if declaration := group[0].extension; declaration != nil && declaration.label != repeated {
			group = []option{mergeOptions(group)}
		}
		for _, o := range group {
			if o.value.kind == listValue {
				o.value = listOf(normalizeItems(o.value.items))
			} else {
				o.value = normalizeValue(o.value)
			}
			normalized = append(normalized, o)
		}
	}
	return normalized
}

func (o option) sortKey() string {
	if o.isCustom {
		return o.name
	}
	return o.printedName()
}

func normalizeValue(v value) value {
	switch v.kind {
	case numberValue:
		// Confluent takes a number that opens with a point for a word, except as a default.
		if v.text[0] != '.' {
			v.text = respell(v.text, 64)
		}
	case listValue:
		if v.items = normalizeItems(v.items); len(v.items) == 1 {
			return v.items[0]
		}
	case aggregateValue:
		var entries []entry
		for _, e := range v.entries {
			if e.extension != nil {
				e.key = "[" + e.extension.fullName() + "]"
			}
			if len(e.value.elements()) > 0 {
				entries = append(entries, entry{key: e.key, value: normalizeValue(e.value)})
			}
		}
		v.entries = gather(entries)
		slices.SortFunc(v.entries, func(a, b entry) int { return cmp.Compare(a.key, b.key) })
	}
	return v
}

func normalizeItems(items []value) []value {
	normalized := make([]value, len(items))
	for i, item := range items {
		normalized[i] = normalizeValue(item)
	}
	return normalized
}

// normalizeDefault respells a default, and sorts it and json_name among the other options.
func normalizeDefault(f *field) {
	if v := f.defaultValue; v != nil {
		if v.kind == numberValue && f.kind == protoreflect.FloatKind {
			v.text = respell(v.text, 32)
		} else if v.kind == numberValue {
			v.text = respell(v.text, 64)
		}
		f.options = append(f.options, option{name: "default", value: *v})
	}
	if f.jsonName != nil {
		f.options = append(f.options, option{name: "json_name", value: *f.jsonName})
	}
	f.defaultValue, f.jsonName = nil, nil
	slices.SortStableFunc(f.options, func(a, b option) int { return cmp.Compare(a.sortKey(), b.sortKey()) })
}

// maxRespelledLength keeps the work on one number small; no float needs more digits.
const maxRespelledLength = 400

// respell writes a number as Confluent does, in decimal with at most three
// places, unless that would change its value as a float of so many bits.
func respell(text string, bits int) string {
	if len(text) > maxRespelledLength || text == "-0" {
		return text
	}
	if integer, ok := new(big.Int).SetString(text, 0); ok {
		return integer.String()
	}
	digits := strings.TrimRight(text, "fF")
	exact, err := strconv.ParseFloat(digits, 64)
	if err != nil || math.IsInf(exact, 0) || math.IsNaN(exact) {
		return text
	}
	// Java reads the number as a float whenever that prints the same digits.
	held := exact
	if narrow := float64(float32(exact)); strconv.FormatFloat(narrow, 'e', -1, 32) == strconv.FormatFloat(exact, 'e', -1, 64) {
		held = narrow
	}
	spelled := strconv.FormatFloat(held, 'f', -1, 64)
	if _, places, _ := strings.Cut(spelled, "."); len(places) > 3 {
		spelled = strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(held, 'f', 3, 64), "0"), ".")
	}
	before, _ := strconv.ParseFloat(digits, bits)
	if after, _ := strconv.ParseFloat(spelled, bits); after != before {
		return text
	}
	return spelled
}

// dropExtensions leaves out what format=ignore_extensions hides.
func dropExtensions(f *file) error {
	for _, scope := range f.allScopes() {
		scope.extends = nil
	}
	for m := range f.allMessages() {
		m.extensionRanges = nil
	}
	for _, options := range f.allOptions() {
		*options = slices.DeleteFunc(*options, func(o option) bool { return o.isCustom && !strings.HasPrefix(o.name, "confluent.") })
	}
	return nil
}
