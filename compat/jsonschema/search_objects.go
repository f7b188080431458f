package jsonschema

import (
	"iter"
	"slices"
	"strconv"

	"github.com/schemalog/schemalog/compat/jsontree"
)

// applying yields the subschemas that apply to a property, with their keywords.
func (s *search) applying(object *objectRules, name string) iter.Seq2[keyword, *node] {
	return func(yield func(keyword, *node) bool) {
		p := object.property(name)
		if p != nil && !yield(kwProperties, p.node) {
			return
		}
		declared := p != nil
		for _, p := range object.patterns {
			if s.matches(p.pattern, name) {
				if declared = true; !yield(kwPatternProperties, p.node) {
					return
				}
			}
		}
		if !declared && object.additional != nil {
			yield(kwAdditionalProperties, object.additional)
		}
	}
}

// evaluatesProperty reports whether a property escapes the unevaluatedProperties of nodes[0].
func (s *search) evaluatesProperty(nodes []*node, name string) bool {
	s.spend(len(nodes))
	for i, n := range nodes {
		for range s.applying(n.object, name) {
			return true
		}
		if i > 0 && n.object.unevaluated != nil {
			return true
		}
	}
	return false
}

// solveProperty returns nil if the object cannot have the property.
func (s *search) solveProperty(f frame, name string) *value {
	s.spend(len(f.holds) + len(f.demands)/8)
	var goal []literal
	for _, n := range f.holds {
		if n.object.names != nil && !s.satisfies(is(n.object.names), scalarValue(stringType, name)) {
			return nil
		}
		for _, child := range s.applying(n.object, name) {
			goal = append(goal, is(child))
		}
		if n.object.unevaluated != nil && !s.evaluatesProperty(s.inPlace(n, f.holds), name) {
			goal = append(goal, is(n.object.unevaluated))
		}
	}
	for _, d := range f.demands {
		if d.name == name {
			goal = append(goal, d.literal)
		}
	}
	return s.solve(goal)
}

func (s *search) buildObject(f frame) *value {
	var needed []string
	for _, d := range slices.Backward(f.demands) {
		if d.present {
			needed = append(needed, d.name)
		}
	}
	for _, n := range f.holds {
		needed = append(needed, n.object.required...)
	}
	members := map[string]*value{}
	for _, name := range needed {
		if members[name] == nil {
			if members[name] = s.solveProperty(f, name); members[name] == nil {
				return nil
			}
		}
	}
	least, most := f.sizeRange()
	if max(least, len(members)) > most || len(members) < least && !s.fill(f, members, least) {
		return nil
	}
	v := objectValue(members)
	v.writers = append([]*node{anything}, f.holds...)
	return v
}

// fill adds optional properties until there are enough.
func (s *search) fill(f frame, members map[string]*value, least int) bool {
	try := func(name string) bool {
		v := s.solveProperty(f, name)
		if v != nil {
			members[name] = v
		}
		return v != nil
	}
	taken := map[string]bool{}
	for _, name := range s.knownNames(f) {
		if taken[name] = true; len(members) < least && members[name] == nil {
			try(name)
		}
	}
	for added := true; added && len(members) < least; {
		added = false
		for name := range s.freshNames(f, nil, taken) {
			if added = try(name); added {
				taken[name] = true
				break
			}
		}
	}
	return len(members) >= least
}

// knownNames lists the properties that the frame mentions.
func (s *search) knownNames(f frame) []string {
	var names []string
	for _, n := range f.holds {
		for _, p := range n.object.properties {
			names = append(names, p.name)
		}
		names = append(names, n.object.required...)
	}
	for _, d := range f.demands {
		names = append(names, d.name)
	}
	s.spend(len(names) / 4)
	return jsontree.Distinct(names)
}

var anyString = newNode(stringType)

// matching is the literal for a name that a pattern matches.
func (s *search) matching(p *pattern) literal {
	if s.patternNodes[p] == nil {
		n := newNode(allTypes)
		n.pattern = p
		put(&s.patternNodes, p, n)
	}
	return is(s.patternNodes[p])
}

func (s *search) matchingNone(patterns []patternProperty) []literal {
	s.spend(len(patterns))
	var literals []literal
	for _, p := range patterns {
		literals = append(literals, not(s.matching(p.pattern).node))
	}
	return literals
}

// freshNames yields names that satisfy the literals and are not taken: one
// that none of the frame's patterns matches, then one for each of them.
func (s *search) freshNames(f frame, wanted []literal, taken map[string]bool) iter.Seq[string] {
	goal := append([]literal{is(anyString)}, wanted...)
	var patterns []patternProperty
	for _, n := range f.holds {
		patterns = append(patterns, n.object.patterns...)
		if n.object.names != nil {
			goal = append(goal, is(n.object.names))
		}
	}
	return func(yield func(string) bool) {
		try := func(region ...literal) bool {
			v := s.freshName(slices.Concat(goal, region), taken)
			return s.budget > 0 && (v == nil || yield(v.text))
		}
		if !try(s.matchingNone(patterns)...) {
			return
		}
		for i, p := range patterns {
			alone := append(s.matchingNone(slices.Delete(slices.Clone(patterns), i, i+1)), s.matching(p.pattern))
			if !try(alone...) || len(patterns) > 1 && !try(s.matching(p.pattern)) {
				return
			}
		}
	}
}

func (s *search) freshName(goal []literal, taken map[string]bool) *value {
	for _, name := range []string{"extra", "extra" + strconv.Itoa(len(taken))} {
		if v := scalarValue(stringType, name); !taken[name] && s.satisfiesAll(goal, v) {
			return v
		}
	}
	if v := s.solve(goal); v == nil || !taken[v.text] {
		return v
	}
	var avoided []*value
	for _, name := range sortedKeys(taken) {
		avoided = append(avoided, scalarValue(stringType, name))
	}
	return s.solve(append(goal, s.otherThan(avoided...)))
}

// withProperty searches on with one more property, unless that fails by itself.
func (s *search) withProperty(f frame, name string, l literal) *value {
	if f = f.demanding(present(name, l)); s.solveProperty(f, name) == nil {
		return nil
	}
	return s.assume(f)
}

// withSomeProperty is withProperty for any name that satisfies the wanted
// literals and that none of the declaring nodes has in its properties.
func (s *search) withSomeProperty(f frame, l literal, wanted []literal, declaring []*node) *value {
	if l.negated && l.node.acceptsAll() {
		return nil
	}
	taken := map[string]bool{}
	for _, n := range declaring {
		s.spend(1 + len(n.object.properties)/4)
		for _, p := range n.object.properties {
			taken[p.name] = true
		}
	}
	for _, name := range s.knownNames(f) {
		if !taken[name] && s.satisfiesAll(wanted, scalarValue(stringType, name)) {
			if found := s.withProperty(f, name, l); found != nil {
				return found
			}
		}
		taken[name] = true
	}
	for name := range s.freshNames(f, wanted, taken) {
		if found := s.withProperty(f, name, l); found != nil {
			return found
		}
	}
	return nil
}

// rejectObject tries each keyword for objects by which l's node could reject.
func (s *search) rejectObject(f frame, l literal) *value {
	object := l.node.object
	for _, name := range object.required {
		if !s.spend(1) || slices.ContainsFunc(f.holds, func(n *node) bool { return n.object.requires(name) }) ||
			l.lenient && waivesRequired(object, name, f.holds) {
			continue
		}
		if found := s.assume(f.demanding(absent(name))); found != nil {
			return found
		}
	}
	for _, p := range object.properties {
		if !s.spend(1) || l.lenient && waives(kwProperties, p.name, f.holds) {
			continue
		}
		if found := s.withProperty(f, p.name, l.of(p.node)); found != nil {
			return found
		}
	}
	for _, d := range object.dependencies {
		if found := s.assume(f.demanding(present(d.trigger, is(anything))), l.of(d.node)); found != nil {
			return found
		}
	}
	return s.rejectUndeclared(f, l)
}

func (s *search) rejectUndeclared(f frame, l literal) *value {
	object := l.node.object
	found := firstOf(object.patterns, func(_ int, p patternProperty) *value {
		if s.budget <= 0 {
			return nil
		}
		return s.withSomeProperty(f, l.of(p.node), []literal{s.matching(p.pattern)}, nil)
	})
	if found == nil && object.names != nil {
		found = s.withSomeProperty(f, is(anything), []literal{not(object.names)}, nil)
	}
	switch {
	case found != nil || l.lenient:
		return found
	case object.additional != nil:
		return s.withSomeProperty(f, l.of(object.additional), s.matchingNone(object.patterns), []*node{l.node})
	case object.unevaluated == nil:
		return nil
	}
	var wanted []literal
	declaring := s.inPlace(l.node, nil)
	for _, n := range declaring {
		wanted = append(wanted, s.matchingNone(n.object.patterns)...)
	}
	return s.withSomeProperty(f, l.of(object.unevaluated), wanted, declaring)
}
