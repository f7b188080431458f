package jsonschema

import (
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
)

const (
	// subschemaEffort is what compiling one subschema counts for, in bytes of pointer.
	subschemaEffort = 512
	// A codec may have about this many subschemas, and the check of an example that many.
	maxCodecSubschemas   = 100_000
	maxExampleSubschemas = 20_000
)

// An export writes nodes as one self-contained document of draft 2020-12, in
// the untyped form that the validator takes.
//
// The validator gets this in place of the texts because it refuses what
// registries hold (repeats in required, an empty anyOf, an unknown $schema),
// asserts formats in the older drafts, and resolves names in its own way.
type export struct {
	// keep, if set, names the only properties that the instances have, so that
	// the others need not be compiled.
	keep map[string]bool

	definitions map[string]any
	numbers     map[*node]string
	queue       []*node
	// leaves are the pointers of subschemas without a $ref, innermost first.
	leaves   []string
	patterns map[string]*pattern
	// room is what is left of the effort that compiling may take, and linked
	// counts the subschemas with a $ref.
	room, linked int
}

func (e *export) document(root *node) map[string]any {
	e.definitions, e.numbers = map[string]any{}, map[*node]string{}
	document := map[string]any{"$ref": e.refTo(root), "$defs": e.definitions}
	for i := 0; i < len(e.queue); i++ {
		e.definitions[strconv.Itoa(i)] = e.schema(e.queue[i], e.numbers[e.queue[i]])
	}
	return document
}

func (e *export) refTo(n *node) string {
	if n.metaSchema {
		return n.src.Text
	}
	if e.numbers[n] == "" {
		e.numbers[n] = "#/$defs/" + strconv.Itoa(len(e.queue))
		e.queue = append(e.queue, n)
	}
	return e.numbers[n]
}

var pointerQuotes = strings.NewReplacer("~", "~0", "/", "~1")

func (e *export) schema(n *node, pointer string) any {
	// The validator keeps each subschema's pointer, and compares those with a $ref pairwise.
	if e.room -= subschemaEffort + len(pointer); n.hasRef {
		e.linked++
		e.room -= e.linked / 16
	}
	if e.room < 0 || n.rejectsAll() {
		return false
	}
	e.notePatterns(n)
	out := map[string]any{}
	exportAssertions(n, out)
	for at, child := range n.children() {
		if e.room < 0 {
			break
		}
		key := at.keyword.String()
		switch below := pointer + "/" + key; at.keyword {
		case kwRef:
			out[key] = e.refTo(child)
		case kwAllOf, kwAnyOf, kwOneOf, kwPrefixItems:
			list, _ := out[key].([]any)
			out[key] = append(list, e.schema(child, below+"/"+at.name))
		case kwProperties, kwPatternProperties, kwDependentSchemas:
			if at.keyword == kwPatternProperties || e.keep == nil || e.keep[at.name] {
				entry(out, key)[at.name] = e.schema(child, below+"/"+url.PathEscape(pointerQuotes.Replace(at.name)))
			}
		default:
			out[key] = e.schema(child, below)
		}
	}
	if !n.hasRef {
		e.leaves = append(e.leaves, pointer)
	}
	return out
}

func (e *export) notePatterns(n *node) {
	if n.pattern != nil {
		put(&e.patterns, n.pattern.source, n.pattern)
	}
	for _, p := range n.object.patterns {
		put(&e.patterns, p.pattern.source, p.pattern)
	}
}

// rejectsAll recognises false, and the empty lists that draft 2020-12 cannot spell.
func (n *node) rejectsAll() bool {
	empty := func(list []*node) bool { return list != nil && len(list) == 0 }
	return n.types == 0 || empty(n.logic.anyOf) || empty(n.logic.oneOf) || n.logic.enum != nil && len(n.logic.enum.all()) == 0
}

func entry(out map[string]any, key string) map[string]any {
	if out[key] == nil {
		out[key] = map[string]any{}
	}
	return out[key].(map[string]any)
}

func exportAssertions(n *node, out map[string]any) {
	if n.types != allTypes {
		out["type"] = untypedList(n.types.names())
	}
	for _, l := range n.limits {
		exportLimit(l, out)
	}
	if n.pattern != nil {
		out["pattern"] = n.pattern.source
	}
	if n.logic.constant != nil {
		out["const"] = n.logic.constant.all()[0].untyped()
	}
	if n.logic.enum != nil {
		var values []any
		for _, v := range n.logic.enum.all() {
			values = append(values, v.untyped())
		}
		out["enum"] = values
	}
	if n.array.unique {
		out["uniqueItems"] = true
	}
	if len(n.object.required) > 0 {
		out["required"] = untypedList(n.object.required)
	}
	for _, d := range n.object.dependencies {
		if d.listed {
			entry(out, "dependentRequired")[d.trigger] = untypedList(d.node.object.required)
		}
	}
}

func exportLimit(l limit, out map[string]any) {
	k, number := l.keyword, l.value.clamped()
	switch {
	case keywords[k].sort != numberSort:
		out[k.String()] = json.Number(strconv.Itoa(l.count()))
		return
	case k == kwMultipleOf && number.sign() == 0:
		return
	case k == kwMultipleOf:
		number.negative = false
	case l.strict && keywords[k].upper:
		k = kwExclusiveMaximum
	case l.strict:
		k = kwExclusiveMinimum
	}
	out[k.String()] = json.Number(number.spell())
}

// count returns a bound on a size, clamped to what a size can be.
func (l *limit) count() int { return int(min(max(l.rounded(), 0), 1<<31-1)) }

func untypedList(names []string) []any {
	list := make([]any, len(names))
	for i, name := range names {
		list[i] = name
	}
	return list
}

func (v *value) untyped() any {
	switch v.kind {
	case stringType:
		return v.text
	case booleanType:
		return v.text == "true"
	case nullType:
		return nil
	case arrayType:
		list := make([]any, len(v.items))
		for i, item := range v.items {
			list[i] = item.untyped()
		}
		return list
	case objectType:
		members := make(map[string]any, len(v.items))
		for i, item := range v.items {
			members[v.names[i]] = item.untyped()
		}
		return members
	}
	return json.Number(v.number.clamped().spell())
}

// collectNames adds the name of every member in v, at any depth.
func (v *value) collectNames(names map[string]bool) {
	for _, name := range v.names {
		names[name] = true
	}
	for _, item := range v.items {
		item.collectNames(names)
	}
}
