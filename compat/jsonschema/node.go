package jsonschema

import (
	"iter"
	"slices"
	"strconv"
	"sync"

	"github.com/schemalog/schemalog/compat/jsontree"
)

// A node is one subschema, in terms that are the same for every draft.
type node struct {
	// src is nil for a node that no text spells out.
	src *jsontree.Node
	// hash is equal for nodes with equal text, whatever their $refs lead to.
	hash  uint64
	has   keywordSet
	types typeSet
	// hasRef is set if there is a $ref at any depth.
	hasRef bool
	// defaulted is set if Confluent sees a default.
	defaulted bool
	// connectBytes marks Kafka Connect's bytes, whose JSON type has changed between its releases.
	connectBytes bool
	// metaSchema marks a draft's own schema, whose rules only the validator has.
	metaSchema bool

	limits  []limit
	pattern *pattern
	ref     *node
	// These three are never nil.
	object *objectRules
	array  *arrayRules
	logic  *logicRules

	shape shape
	// entry is the shape that a $ref to this node leads to.
	entry *shape
}

// A limit is a bound on a number or a size, or a multipleOf.
type limit struct {
	keyword keyword
	// strict excludes the bound itself.
	strict bool
	text   string
	value  decimal
}

type objectRules struct {
	properties []property
	// index finds a property in an object that has many.
	index        map[string]int
	required     []string
	patterns     []patternProperty
	additional   *node
	unevaluated  *node
	names        *node
	dependencies []dependency
}

type property struct {
	name string
	node *node
	// hash covers the name, the node and required. It is 0 if the node has a $ref.
	hash     uint64
	required bool
}

type patternProperty struct {
	pattern *pattern
	node    *node
}

// A dependency applies a node to an object that has the trigger.
type dependency struct {
	trigger string
	node    *node
	// listed is set if the text gives only names, which the node then requires.
	listed bool
}

type arrayRules struct {
	prefix []*node
	// rest applies after the prefix.
	rest        *node
	contains    *node
	unevaluated *node
	unique      bool
	// each and extra are what Confluent takes for items and additionalItems.
	each, extra *node
}

// logicRules hold what applies to a value as a whole. An empty list differs from nil.
type logicRules struct {
	enum, constant             *valueSet
	allOf, anyOf, oneOf        []*node
	not, when, then, otherwise *node
}

// A valueSet is an enum or a const.
type valueSet struct {
	items []jsontree.Node
	// hashes holds those of the items, sorted.
	hashes []uint64

	once   sync.Once
	values []*value
	keys   map[string]bool
}

var (
	noObjectRules = &objectRules{}
	noArrayRules  = &arrayRules{}
	noLogicRules  = &logicRules{}

	anything = newNode(allTypes)
	nothing  = newNode(0)
)

func newNode(types typeSet) *node {
	return &node{types: types, object: noObjectRules, array: noArrayRules, logic: noLogicRules}
}

func objectNode(rules *objectRules) *node {
	n := newNode(allTypes)
	n.object = rules
	return n
}

func arrayNode(rules *arrayRules) *node {
	n := newNode(allTypes)
	n.array = rules
	return n
}

func (n *node) editObject() *objectRules {
	if n.object == noObjectRules {
		n.object = &objectRules{}
	}
	return n.object
}

func (n *node) editArray() *arrayRules {
	if n.array == noArrayRules {
		n.array = &arrayRules{}
	}
	return n.array
}

func (n *node) editLogic() *logicRules {
	if n.logic == noLogicRules {
		n.logic = &logicRules{}
	}
	return n.logic
}

func (n *node) limit(k keyword) *limit {
	for i := range n.limits {
		if n.limits[i].keyword == k {
			return &n.limits[i]
		}
	}
	return nil
}

// isBare reports whether the node asserts nothing beside its type and its $ref.
func (n *node) isBare() bool {
	return n.limits == nil && n.pattern == nil && !n.metaSchema &&
		n.object == noObjectRules && n.array == noArrayRules && n.logic == noLogicRules
}

func (n *node) acceptsAll() bool { return n.types == allTypes && n.ref == nil && n.isBare() }

// isAlias reports whether the node is a $ref and nothing else.
func (n *node) isAlias() bool { return n.types == allTypes && n.ref != nil && n.isBare() }

// resolved follows aliases, but only so far, since they may loop.
func (n *node) resolved() *node {
	for hops := 0; hops < 32 && n.isAlias(); hops++ {
		n = n.ref
	}
	return n
}

func (n *node) isLiteral(literal string) bool {
	return n != nil && n.src.Is(jsontree.Bool) && n.src.Text == literal
}

// identical reports whether two loaded nodes are known at a glance to be the same.
func identical(a, b *node) bool { return a.hash == b.hash && a.hash != 0 && !a.hasRef }

func orAnything(n *node) *node {
	if n == nil {
		return anything
	}
	return n
}

func (o *objectRules) property(name string) *property {
	if o.index != nil {
		if i, ok := o.index[name]; ok {
			return &o.properties[i]
		}
		return nil
	}
	for i := range o.properties {
		if o.properties[i].name == name {
			return &o.properties[i]
		}
	}
	return nil
}

// changedProperties yields the properties of two objects by name, with nil for
// a missing side, and leaves out those that are identical.
func changedProperties(a, b *objectRules) iter.Seq2[*property, *property] {
	return func(yield func(*property, *property) bool) {
		// Most versions only append, and need no lookup by name.
		start := 0
		for start < len(a.properties) && start < len(b.properties) && a.properties[start].same(&b.properties[start]) {
			start++
		}
		for i := start; i < len(a.properties); i++ {
			p := &a.properties[i]
			if q := b.property(p.name); (q == nil || !p.same(q)) && !yield(p, q) {
				return
			}
		}
		for i := start; i < len(b.properties); i++ {
			q := &b.properties[i]
			if (start == len(a.properties) || a.property(q.name) == nil) && !yield(nil, q) {
				return
			}
		}
	}
}

func (p *property) same(other *property) bool { return p.hash == other.hash && p.hash != 0 }

func (o *objectRules) dependency(trigger string, listed bool) *node {
	i := slices.IndexFunc(o.dependencies, func(d dependency) bool { return d.trigger == trigger && d.listed == listed })
	if i < 0 {
		return nil
	}
	return o.dependencies[i].node
}

// item returns the node for an index, or nil.
func (a *arrayRules) item(index int) *node {
	if index < len(a.prefix) {
		return a.prefix[index]
	}
	return a.rest
}

// A step leads from a node to one of its subschemas, under the keyword that
// draft 2020-12 has for it.
type step struct {
	keyword keyword
	// name is a property's name, a pattern, a trigger or an index.
	name string
}

// inPlace reports whether the subschema applies to the value itself, not to a part of it.
func (s step) inPlace() bool {
	return s.keyword >= kwRef && s.keyword <= kwElse || s.keyword == kwDependentSchemas
}

// extend appends the step to a dotted path.
func (s step) extend(path string) string {
	name := s.name
	switch s.keyword {
	case kwPrefixItems:
		return path + "[" + name + "]"
	case kwItems, kwContains, kwUnevaluatedItems:
		return path + "[]"
	case kwPatternProperties:
		name = "/" + name + "/"
	case kwAdditionalProperties, kwUnevaluatedProperties, kwPropertyNames:
		name = "*"
	case kwProperties, kwRequired:
	default:
		return path
	}
	if path == "" {
		return name
	}
	return path + "." + name
}

// children yields every subschema, the target of a $ref among them.
func (n *node) children() iter.Seq2[step, *node] {
	return func(yield func(step, *node) bool) {
		stopped := false
		one := func(k keyword, name string, child *node) {
			stopped = stopped || child != nil && !yield(step{k, name}, child)
		}
		list := func(k keyword, nodes []*node) {
			for i, child := range nodes {
				one(k, strconv.Itoa(i), child)
			}
		}
		one(kwRef, "", n.ref)
		for _, p := range n.object.properties {
			one(kwProperties, p.name, p.node)
		}
		for _, p := range n.object.patterns {
			one(kwPatternProperties, p.pattern.source, p.node)
		}
		one(kwAdditionalProperties, "", n.object.additional)
		one(kwUnevaluatedProperties, "", n.object.unevaluated)
		one(kwPropertyNames, "", n.object.names)
		for _, d := range n.object.dependencies {
			if !d.listed {
				one(kwDependentSchemas, d.trigger, d.node)
			}
		}
		list(kwPrefixItems, n.array.prefix)
		one(kwItems, "", n.array.rest)
		one(kwContains, "", n.array.contains)
		one(kwUnevaluatedItems, "", n.array.unevaluated)
		list(kwAllOf, n.logic.allOf)
		list(kwAnyOf, n.logic.anyOf)
		list(kwOneOf, n.logic.oneOf)
		one(kwNot, "", n.logic.not)
		one(kwIf, "", n.logic.when)
		one(kwThen, "", n.logic.then)
		one(kwElse, "", n.logic.otherwise)
	}
}
