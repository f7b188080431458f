package jsonschema

import (
	"errors"
	"slices"
	"strconv"

	library "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/jsontree"
)

// evidence finds and confirms the examples for one pair of schemas.
type evidence struct {
	writer, reader *model
	root           string
	opts           compat.Options
}

func (e *evidence) budget() int {
	return min(searchSteps+searchStepsPerNode*(e.writer.nodes+e.reader.nodes), compat.MaxCheckSteps)
}

// findBreak returns a finding if the writer allows a value that the reader rejects.
func (e *evidence) findBreak() []compat.Finding {
	s := &search{budget: e.budget()}
	if s.covers(e.reader.root, e.writer.root, e.opts.Lenient) {
		return nil
	}
	if s.budget < e.budget()/2 {
		s = &search{budget: e.budget()}
	}
	v := s.solve([]literal{is(e.writer.root), {node: e.reader.root, negated: true, lenient: e.opts.Lenient}})
	if v == nil || !e.confirm([]*value{v})[0] {
		return nil
	}
	f := e.explain(v, e.opts.Lenient, nil)
	if f == nil {
		return nil
	}
	d := f.difference()
	finding := d.finding(e.root, e.opts.Direction)
	finding.Extra, finding.Example = true, e.example(v, f)
	return []compat.Finding{finding}
}

// illustrate gives each finding an example of its own, where there is one, and
// reports whether any has one.
func (e *evidence) illustrate(findings []compat.Finding, differences []difference) (shown bool) {
	values := make([]*value, len(differences))
	steps, room := 2*e.budget(), maxExampleSize
	for i := 0; i < len(differences) && steps > 0 && room > 0; i++ {
		given := min(steps, e.budget())
		s := &search{budget: given}
		values[i] = s.solve([]literal{is(e.writer.root), not(differences[i].probe()), not(e.reader.root)})
		if steps -= given - s.budget; values[i] != nil {
			room -= values[i].size
		}
	}
	for i, confirmed := range e.confirm(values) {
		if !confirmed {
			continue
		}
		if f := e.explain(values[i], false, differences[i].names()); f != nil {
			findings[i].Example, shown = e.example(values[i], f), true
		}
	}
	return shown
}

// probe returns a schema that rejects only what the difference is about.
func (d *difference) probe() *node {
	probe := newNode(allTypes)
	switch l := d.reader.limit(d.at.keyword); {
	case d.at.keyword == kwRequired:
		probe.object = &objectRules{required: []string{d.at.name}}
	case d.at.keyword == kwPattern:
		probe.pattern = d.reader.pattern
	case d.at.keyword == kwUniqueItems:
		probe.array = &arrayRules{unique: true}
	case l != nil && l.appliesTo(allTypes):
		probe.limits = []limit{*l}
	default:
		probe = d.reader
	}
	for _, h := range slices.Backward(d.route) {
		probe = h.around(probe)
	}
	return probe
}

// around returns a schema that applies child where the hop leads, and nothing else.
func (h hop) around(child *node) *node {
	switch h.keyword {
	case kwProperties:
		return objectNode(&objectRules{properties: []property{{name: h.name, node: child}}})
	case kwDependentSchemas:
		return objectNode(&objectRules{dependencies: []dependency{{trigger: h.name, node: child}}})
	case kwPrefixItems:
		index, _ := strconv.Atoi(h.name)
		return arrayNode(&arrayRules{prefix: append(slices.Repeat([]*node{anything}, index), child)})
	case kwItems:
		return arrayNode(&arrayRules{prefix: slices.Repeat([]*node{anything}, len(h.from.array.prefix)), rest: child})
	}
	object := &objectRules{index: h.from.object.index, additional: child}
	for _, p := range h.from.object.properties {
		object.properties = append(object.properties, property{name: p.name, node: anything})
	}
	for _, p := range h.from.object.patterns {
		object.patterns = append(object.patterns, patternProperty{p.pattern, anything})
	}
	return objectNode(object)
}

// names lists the properties on the way to the difference, innermost first.
func (d *difference) names() []string {
	var names []string
	if d.at.keyword == kwRequired {
		names = append(names, d.at.name)
	}
	for _, h := range slices.Backward(d.route) {
		if h.keyword == kwProperties {
			names = append(names, h.name)
		}
	}
	return jsontree.Distinct(names)
}

// confirm asks the independent validator which of the values, some of them
// nil, the writer accepts and the reader rejects.
func (e *evidence) confirm(values []*value) []bool {
	confirmed, names := make([]bool, len(values)), map[string]bool{}
	s := &search{budget: 4 * e.budget()}
	for i, v := range values {
		s.unsure = false
		if confirmed[i] = v != nil && s.affordable(e.writer.root, v) && s.affordable(e.reader.root, v); confirmed[i] {
			v.collectNames(names)
		}
	}
	if !slices.Contains(confirmed, true) {
		return confirmed
	}
	writer, writerErr := compile(e.writer.root, names, maxExampleSubschemas)
	reader, readerErr := compile(e.reader.root, names, maxExampleSubschemas)
	for i, v := range values {
		if confirmed[i] = confirmed[i] && writerErr == nil && readerErr == nil && writer.validate(v.untyped()) == nil; confirmed[i] {
			_, confirmed[i] = errors.AsType[*library.ValidationError](reader.validate(v.untyped()))
		}
	}
	return confirmed
}

// affordable reports whether the validator, which counts no steps and stops at
// no fault, is sure to finish v within the budget.
func (s *search) affordable(n *node, v *value) bool {
	if !s.enter() {
		return false
	}
	defer s.leave()
	if n.types&v.kind == 0 {
		return true
	}
	if v.kind == stringType && n.pattern != nil {
		s.matches(n.pattern, v.text)
	}
	apply := func(v *value, nodes ...*node) bool {
		return all(nodes, func(child *node) bool { return child == nil || s.affordable(child, v) })
	}
	ok := apply(v, n.ref) && apply(v, n.logic.subschemas()...)
	for i, item := range v.items {
		if ok = ok && s.spend(1); ok && v.kind == arrayType {
			ok = apply(item, n.array.item(i), n.array.contains, n.array.unevaluated)
		} else if ok {
			ok = apply(item, n.object.unevaluated) && apply(scalarValue(stringType, v.names[i]), n.object.names) &&
				apply(v, n.object.dependency(v.names[i], false))
			for _, child := range s.applying(n.object, v.names[i]) {
				ok = ok && apply(item, child)
			}
		}
	}
	return ok && !s.unsure
}

func (l *logicRules) subschemas() []*node {
	if l == noLogicRules {
		return nil
	}
	return slices.Concat(l.allOf, l.anyOf, l.oneOf, []*node{l.not, l.when, l.then, l.otherwise})
}

// explain returns the reader's fault with v, if possible at the names in focus.
func (e *evidence) explain(v *value, lenient bool, focus []string) *fault {
	s := &search{budget: e.budget(), focus: focus}
	f := s.check(e.reader.root, v, lenient, nil)
	if s.unsure && focus != nil {
		return e.explain(v, lenient, nil)
	}
	return f
}

func (e *evidence) example(v *value, f *fault) *compat.Example {
	d := f.difference()
	place := d.path("")
	if place == "" {
		place = "the value"
	}
	text := v.String()
	return &compat.Example{JSON: []byte(text), Written: brief(text), Read: "rejected, since " + brief(place) + " " + f.complaint()}
}
