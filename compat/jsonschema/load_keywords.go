package jsonschema

import (
	"slices"
	"strings"

	"github.com/schemalog/schemalog/compat/jsontree"
)

// A reading is the loading of one object.
type reading struct {
	*loader
	node  *node
	scope *scope
	draft draft
	// hashes has each keyword's value, and 0 for one that says nothing.
	hashes [keywordCount]uint64
	// dynamic stands for a $dynamicRef or a $recursiveRef.
	dynamic *node
}

func (r *reading) read() {
	n := r.node
	onlyRef := !r.draft.modern() && r.scope.doc.hasRefs && n.src.Get("$ref") != nil
	for i := range n.src.Items {
		member := &n.src.Items[i]
		k := keywordOf(member.Key, r.draft)
		if onlyRef && k != kwRef && k.asserts() {
			k = kwOther
		}
		if hash, ok := r.keyword(k, member); ok {
			n.has |= k.bit()
			if hash != 0 {
				r.hashes[k] += mix(hashString(member.Key), hash)
			}
		}
	}
	r.finishObject()
	r.finishArray()
	r.finishExclusiveFlags()
	r.buildShape()
	if r.dynamic != nil {
		n.editLogic().allOf = append(slices.Clip(n.logic.allOf), r.dynamic)
	}
	n.hash = mix(mix(n.shape.id, r.sumHashes(n.has)), mix(uint64(n.has), uint64(r.draft)))
}

// keyword reads one member, and returns the hash of its value and whether it counts.
func (r *reading) keyword(k keyword, member *jsontree.Node) (uint64, bool) {
	switch k {
	case kwType:
		return hashJSON(member), r.readType(member)
	case kwEnum:
		ok := r.is(member, jsontree.Array)
		if ok {
			r.node.editLogic().enum = newValueSet(member.Items)
		}
		return hashJSON(member), ok
	case kwConst:
		r.node.editLogic().constant = newValueSet([]jsontree.Node{*member})
	case kwRef, kwDynamicRef, kwRecursiveRef:
		return hashJSON(member), r.readRef(k, member)
	case kwAllOf, kwAnyOf, kwOneOf, kwNot, kwIf, kwThen, kwElse:
		return r.readLogic(k, member)
	case kwMinimum, kwMaximum, kwExclusiveMinimum, kwExclusiveMaximum, kwMultipleOf, kwMinLength, kwMaxLength,
		kwMinItems, kwMaxItems, kwMinContains, kwMaxContains, kwMinProperties, kwMaxProperties:
		return hashJSON(member), r.readLimit(k, member)
	case kwPattern:
		if !r.is(member, jsontree.String) {
			return 0, false
		}
		r.node.pattern = r.readPattern(member.Text, member)
	case kwFormat:
		if !slices.Contains(confluentFormats, member.Text) {
			return 0, r.is(member, jsontree.String)
		}
	case kwLegacyID, kwID, kwTitle, kwDescription, kwDynamicAnchor:
		return hashJSON(member), r.is(member, jsontree.String)
	case kwReadOnly, kwWriteOnly, kwDeprecated:
		return hashJSON(member), r.is(member, jsontree.Bool)
	case kwDefs:
		r.readDefinitions(member)
		return 0, len(member.Items) > 0
	case kwOther:
		if member.Key == "connect.type" {
			r.node.connectBytes = member.Text == "bytes"
		}
		if member.Key == "definitions" || member.Key == "$defs" {
			// Confluent copies a document's definitions into its $defs.
			if r.draft.modern() && r.node.src == r.scope.doc.tree && member.Kind == jsontree.Object {
				r.readDefinitions(member)
			}
			return 0, true
		}
	default:
		switch keywords[k].sort {
		case arraySort:
			return r.readArrayKeyword(k, member)
		case objectSort:
			return r.readObjectKeyword(k, member)
		}
	}
	return hashJSON(member), true
}

// confluentFormats are the formats by which Confluent tells two strings apart.
var confluentFormats = strings.Fields("date-time date time duration email hostname ipv4 ipv6 " +
	"uri uri-reference uri-template json-pointer relative-json-pointer regex")

func (r *reading) is(member *jsontree.Node, kind jsontree.Kind) bool {
	return r.expect(r.scope.doc, member, kind)
}

func (r *reading) child(src *jsontree.Node) *node {
	child := r.load(src, r.scope)
	r.node.hasRef = r.node.hasRef || child.hasRef
	return child
}

func (r *reading) childInto(field **node, src *jsontree.Node) (uint64, bool) {
	*field = r.child(src)
	return (*field).hash, true
}

func (r *reading) listInto(field *[]*node, member *jsontree.Node) (hash uint64, ok bool) {
	if !r.is(member, jsontree.Array) {
		return 0, false
	}
	*field = make([]*node, len(member.Items))
	for i := range member.Items {
		(*field)[i] = r.child(&member.Items[i])
		hash = mix(hash, (*field)[i].hash)
	}
	return hash, true
}

func (r *reading) readDefinitions(member *jsontree.Node) {
	if r.is(member, jsontree.Object) {
		for i := range member.Items {
			r.load(&member.Items[i], r.scope)
		}
	}
}

// typeNames returns the value of type as a list.
func typeNames(member *jsontree.Node) []jsontree.Node {
	if member.Kind == jsontree.Array {
		return member.Items
	}
	return []jsontree.Node{*member}
}

func (r *reading) readType(member *jsontree.Node) bool {
	var all typeSet
	names := typeNames(member)
	for i := range names {
		types, _ := typeNamed(names[i].Text)
		if types == 0 || names[i].Kind != jsontree.String {
			r.failAt(r.scope.doc, member, "%s is not a type; use string, number, integer, boolean, object, array or null", brief(member.String()))
			return false
		}
		all |= types
	}
	r.node.types = all
	return true
}

func (r *reading) readRef(k keyword, member *jsontree.Node) bool {
	if !r.is(member, jsontree.String) {
		return false
	}
	from := r.node
	if k != kwRef {
		from = r.allocate(member)
		from.hasRef, from.hash = true, hashJSON(member)
		from.shape = shape{node: from, sort: referenceSort, id: from.hash}
		r.dynamic = from
	}
	r.node.hasRef = true
	r.pending = append(r.pending, pendingRef{from, member, r.scope})
	return true
}

func (r *reading) readLogic(k keyword, member *jsontree.Node) (uint64, bool) {
	if (k == kwThen || k == kwElse) && r.draft.modern() && r.node.src.Get("if") == nil {
		return 0, false
	}
	logic := r.node.editLogic()
	switch k {
	case kwAllOf:
		return r.listInto(&logic.allOf, member)
	case kwAnyOf:
		return r.listInto(&logic.anyOf, member)
	case kwOneOf:
		return r.listInto(&logic.oneOf, member)
	case kwNot:
		return r.childInto(&logic.not, member)
	case kwIf:
		return r.childInto(&logic.when, member)
	case kwThen:
		return r.childInto(&logic.then, member)
	default:
		return r.childInto(&logic.otherwise, member)
	}
}

func (r *reading) readLimit(k keyword, member *jsontree.Node) bool {
	exclusive := k == kwExclusiveMinimum || k == kwExclusiveMaximum
	switch {
	case exclusive && r.draft == draft4:
		return r.is(member, jsontree.Bool)
	case exclusive && member.Kind == jsontree.Bool:
		r.failAt(r.scope.doc, member, "%q is a boolean only in draft 4; give the bound itself, or name draft 4 in $schema", member.Key)
		return false
	case (k == kwMinContains || k == kwMaxContains) && (member.Kind != jsontree.Number || r.node.src.Get("contains") == nil):
		return false
	case !r.is(member, jsontree.Number):
		return false
	}
	value := parseDecimal(member.Text)
	switch {
	case keywords[k].sort != numberSort && !value.isInteger():
		r.failAt(r.scope.doc, member, "%q must be a whole number", member.Key)
		return false
	case k == kwMultipleOf && value.sign() == 0 && !r.draft.modern():
		r.failAt(r.scope.doc, member, `"multipleOf" must be above 0`)
		return false
	}
	r.node.limits = append(r.node.limits, limit{keyword: k, strict: exclusive, text: member.Text, value: value})
	return true
}

// finishExclusiveFlags applies the boolean exclusiveMinimum and exclusiveMaximum of draft 4.
func (r *reading) finishExclusiveFlags() {
	if r.draft != draft4 {
		return
	}
	for _, pair := range [][2]keyword{{kwMinimum, kwExclusiveMinimum}, {kwMaximum, kwExclusiveMaximum}} {
		if bound := r.node.limit(pair[0]); bound != nil {
			bound.strict = r.node.src.Get(pair[1].String()).IsTrue()
		}
	}
}

func (r *reading) readPattern(source string, at *jsontree.Node) *pattern {
	p := r.patterns[source]
	if p == nil {
		p = newPattern(source, min(maxLinearStates, maxSchemaStates-r.patternStates))
		r.patternStates += p.states
		if p.err != nil {
			r.failAt(r.scope.doc, at, "%q is not a regular expression: %s", brief(source), brief(p.err.Error()))
		}
		put(&r.patterns, source, p)
	}
	return p
}
