package jsonschema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/jsontree"
)

// maxNodes bounds the subschemas of a schema and its references. One inside
// the targets of several $refs counts once for each.
const maxNodes = 250_000

// A model is a loaded schema. With a fault it lacks the keywords at fault,
// and can still be compared.
type model struct {
	root  *node
	nodes int
	fault error
}

type loader struct {
	model
	resolver
	// asConfluent reads every document with the library that Confluent picks
	// for the root; diverges is set if that changed what one means.
	asConfluent, diverges bool

	// targets holds what $refs lead to. Confluent loads each afresh in the
	// older drafts, which its guard against recursion makes visible.
	targets map[*jsontree.Node]*node
	// shared holds every node of a modern draft.
	shared   map[*jsontree.Node]*node
	pending  []pendingRef
	patterns map[string]*pattern
	slab     []node
}

type pendingRef struct {
	node  *node
	ref   *jsontree.Node
	scope *scope
}

func newLoader(src compat.Source, tree *jsontree.Node, asConfluent bool) *loader {
	return &loader{resolver: newResolver(src, tree), asConfluent: asConfluent}
}

func (l *loader) loadModel() *model {
	if dialect := l.main.tree.Get("$schema"); dialect != nil {
		l.expect(l.main, dialect, jsontree.String)
	}
	l.root = l.load(l.main.tree, l.main.scope)
	l.resolvePending()
	loaded := l.model
	return &loaded
}

// resolvePending works from a queue, so that a long chain of $refs needs no deep stack.
func (l *loader) resolvePending() {
	for i := 0; i < len(l.pending); i++ {
		p := l.pending[i]
		p.node.ref = l.target(p)
	}
	l.pending = nil
}

func (l *loader) target(p pendingRef) *node {
	src, scope, err := l.resolve(p.ref, p.scope)
	if src == nil {
		// A meta-schema, or a stand-in for what is missing.
		n := newNode(allTypes)
		n.shape.node, n.entry = n, &n.shape
		if n.metaSchema = err == nil; n.metaSchema {
			n.types, n.src = objectType|booleanType, p.ref
		}
		l.fail(err)
		return n
	}
	n := l.targets[src]
	if n == nil {
		n = l.load(src, scope)
		entry := n.shape
		n.entry = &entry
		if l.targets == nil {
			l.targets = map[*jsontree.Node]*node{}
		}
		l.targets[src] = n
	}
	return n
}

func (l *loader) fail(err error) {
	if l.fault == nil {
		l.fault = err
	}
}

func (l *loader) failAt(doc *document, at *jsontree.Node, format string, args ...any) {
	if l.fault == nil {
		l.fault = doc.errorAt(at, fmt.Sprintf(format, args...))
	}
}

func (l *loader) expect(doc *document, member *jsontree.Node, kind jsontree.Kind) bool {
	if member.Kind != kind {
		l.failAt(doc, member, "%q must have the JSON type %s, not %s", member.Key, kind, member.Kind)
	}
	return member.Kind == kind
}

// draftFor returns the draft that a document is read in.
func (l *loader) draftFor(doc *document) draft {
	root := l.main.draft
	if !l.asConfluent || doc.draft.modern() == root.modern() {
		return doc.draft
	}
	l.diverges = true
	return min(root, draft2019)
}

func (l *loader) allocate(src *jsontree.Node) *node {
	if len(l.slab) == 0 {
		l.slab = make([]node, min(max(l.nodes, 4), 64))
	}
	n := &l.slab[0]
	l.slab = l.slab[1:]
	l.nodes++
	n.src, n.types, n.shape.node = src, allTypes, n
	n.object, n.array, n.logic = noObjectRules, noArrayRules, noLogicRules
	return n
}

func (l *loader) load(src *jsontree.Node, outer *scope) *node {
	if n := l.shared[src]; n != nil {
		return n
	}
	n := l.allocate(src)
	switch {
	case l.nodes > maxNodes:
		l.fault = &compat.LimitError{What: "subschemas", Limit: maxNodes}
	case src.Kind == jsontree.Bool:
		if !src.IsTrue() {
			n.types, n.shape.sort = 0, falseSort
		}
		n.hash = hashJSON(src)
		n.shape.id = n.hash
	case src.Kind == jsontree.Object:
		r := reading{loader: l, node: n, scope: outer.enter(src), draft: l.draftFor(outer.doc)}
		r.read()
		if r.draft.modern() && outer.doc.hasRefs {
			if l.shared == nil {
				l.shared = map[*jsontree.Node]*node{}
			}
			l.shared[src] = n
		}
	default:
		l.failAt(outer.doc, src, "a schema must be an object or a boolean, not a JSON %s", src.Kind)
	}
	return n
}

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
			r.node.editLogic().enum = &valueSet{items: member.Items}
		}
		return hashJSON(member), ok
	case kwConst:
		r.node.editLogic().constant = &valueSet{items: []jsontree.Node{*member}}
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
		p = newPattern(source)
		if p.err != nil {
			r.failAt(r.scope.doc, at, "%q is not a regular expression: %s", brief(source), brief(p.err.Error()))
		}
		if r.patterns == nil {
			r.patterns = map[string]*pattern{}
		}
		r.patterns[source] = p
	}
	return p
}
