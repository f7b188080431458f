package jsonschema

import (
	"iter"
	"slices"
)

// A frame is what has been decided about one value. It is passed by value and
// only appended to, so that backtracking has nothing to undo.
type frame struct {
	goal []literal
	kind typeSet
	// holds are the nodes whose own keywords the value must satisfy.
	holds       []*node
	obligations []*obligation

	limits      []limit
	excluded    []*valueSet
	indivisible []decimal
	unmatched   []*pattern
	demands     []demand
	// twins are two indexes that must hold equal items, if they differ.
	twins [2]int
}

// An obligation is a node that must reject the value, or one keyword of an
// accepting node that leaves a choice.
type obligation struct {
	literal
	keyword    keyword
	dependency dependency
	// settled is set while one of its ways is being tried.
	settled bool
}

// comesFirst reports whether the choice is made before anything is built:
// alternatives say what to build, and a condition may decide which names an
// object can have or which members count as evaluated.
func (o *obligation) comesFirst(unevaluated bool) bool {
	shapesNames := func(n *node) bool {
		object := orAnything(n).resolved().object
		return unevaluated || object.names != nil || object.patterns != nil
	}
	switch o.keyword {
	case kwAnyOf, kwOneOf:
		return true
	case kwIf:
		return shapesNames(o.node.logic.then) || shapesNames(o.node.logic.otherwise)
	case kwDependentSchemas:
		return shapesNames(o.dependency.node)
	}
	return false
}

// A demand is a literal for a property, or for an item by index.
type demand struct {
	literal
	name  string
	index int
	// present says that the member must exist, and onward that the literal
	// applies to all later items too.
	present, onward bool
}

func (f frame) demanding(demands ...demand) frame {
	f.demands = append(f.demands, demands...)
	return f
}

func absent(name string) demand { return demand{literal: is(nothing), name: name} }

func present(name string, l literal) demand { return demand{literal: l, name: name, present: true} }

func (f *frame) addChoices(n *node) {
	choose := func(k keyword, present bool, d dependency) {
		if present {
			f.obligations = append(f.obligations, &obligation{literal: is(n), keyword: k, dependency: d})
		}
	}
	choose(kwAnyOf, n.logic.anyOf != nil, dependency{})
	choose(kwOneOf, n.logic.oneOf != nil, dependency{})
	choose(kwIf, n.logic.when != nil, dependency{})
	choose(kwContains, n.array.contains != nil && f.kind == arrayType, dependency{})
	for _, d := range n.object.dependencies {
		choose(kwDependentSchemas, f.kind == objectType, d)
	}
}

var literalValues = []*value{scalarValue(booleanType, "true"), scalarValue(booleanType, "false"), scalarValue(nullType, "null")}

// candidates lists every value that the frame could have, if they are few.
func (f *frame) candidates() ([]*value, bool) {
	if f.kind == booleanType || f.kind == nullType {
		return literalValues, true
	}
	for _, n := range f.holds {
		if sets := n.logic.sets(); sets != nil {
			return sets[0].all(), true
		}
	}
	return nil, false
}

// allLimits yields the limits on the value, whether from a node or a decision.
func (f *frame) allLimits() iter.Seq[limit] {
	return func(yield func(limit) bool) {
		limits := slices.Clip(f.limits)
		for _, n := range f.holds {
			limits = append(limits, n.limits...)
		}
		for _, l := range limits {
			if l.appliesTo(f.kind) && !yield(l) {
				return
			}
		}
	}
}

// sizeRange returns the lengths that a string, an array or an object may have.
func (f *frame) sizeRange() (least, most int) {
	most = maxExampleSize
	for l := range f.allLimits() {
		size := int(min(max(l.rounded(), -1), maxExampleSize+1))
		switch upper := keywords[l.keyword].upper; {
		case upper && l.strict:
			most = min(most, size-1)
		case upper:
			most = min(most, size)
		case l.strict:
			least = max(least, size+1)
		default:
			least = max(least, size)
		}
	}
	return least, most
}

func (f *frame) excludes(v *value) bool {
	return slices.ContainsFunc(f.excluded, func(set *valueSet) bool { return set.contains(v) })
}

func (f *frame) countExcluded() (count int) {
	for _, set := range f.excluded {
		count += len(set.all())
	}
	return count
}
