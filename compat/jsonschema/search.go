package jsonschema

import (
	"cmp"
	"encoding/binary"
	"slices"
)

const (
	// A search may take this many steps, and some more for each subschema.
	searchSteps        = 300_000
	searchStepsPerNode = 40
	maxSearchDepth     = 4000
	maxExampleSize     = 256 << 10
)

// A search finds a value that some nodes accept and others reject.
//
// It picks a type, builds the plainest value that the accepting nodes allow,
// and looks for an obligation that the value does not meet, such as a node
// that has to reject it. It then tries each way to meet that obligation, and
// builds again. Members are found by searches of their own.
//
// It counts steps, never time, and iterates over no map, so every replica
// finds the same value. It may miss one that exists.
type search struct {
	budget, depth int
	// unsure is set by a check that met something that it cannot decide.
	unsure bool
	// focus names the members that a check looks at first.
	focus []string

	proofs map[claim]proof
	proved []claim
	// suspects holds, for a writer, the alternative at which a proof failed.
	suspects map[*node]int

	numbers map[*node]int
	answers map[string]*answer
	// failed lists the goals without a value, in the order of their finding.
	failed       []string
	patternNodes map[*pattern]*node
}

// A literal says that a node accepts a value or, if negated, rejects it.
type literal struct {
	node    *node
	negated bool
	// lenient discounts what the lenient policy waives. Only a reader's
	// rejection is ever lenient.
	lenient bool
}

func is(n *node) literal  { return literal{node: n} }
func not(n *node) literal { return literal{node: n, negated: true} }

// of returns the same claim about another node.
func (l literal) of(n *node) literal {
	l.node = n
	return l
}

type answer struct {
	value *value
	// open is set while the goal is being solved, and reentered if it came up meanwhile.
	open, reentered bool
}

// spend reports whether any budget is left.
func (s *search) spend(steps int) bool {
	s.budget -= steps
	return s.budget > 0
}

// enter spends a step on one more level of recursion; leave must follow if it succeeds.
func (s *search) enter() bool {
	if !s.spend(1) || s.depth >= maxSearchDepth {
		return false
	}
	s.depth++
	return true
}

func (s *search) leave() { s.depth-- }

// solve returns a value that satisfies every literal, or nil.
func (s *search) solve(goal []literal) *value {
	if !s.spend(1+len(goal)) || s.contradicts(goal) {
		return nil
	}
	key := s.keyOf(goal)
	if known := s.answers[key]; known != nil {
		// A smallest value never needs its own goal inside itself.
		known.reentered = known.open
		return known.value
	}
	a := &answer{open: true}
	put(&s.answers, key, a)
	since := len(s.failed)
	for kind := stringType; kind <= arrayType && a.value == nil; kind <<= 1 {
		a.value = s.assume(frame{goal: goal, kind: kind}, goal...)
	}
	if a.open = false; a.value == nil {
		s.failed = append(s.failed, key)
	} else if a.reentered {
		// These may have failed only for want of this value.
		for _, key := range s.failed[since:] {
			delete(s.answers, key)
		}
		s.failed = s.failed[:since]
	}
	return a.value
}

func (s *search) contradicts(goal []literal) bool {
	return slices.ContainsFunc(goal, func(l literal) bool {
		if !l.negated {
			return l.node.types == 0
		}
		return l.node.acceptsAll() || slices.ContainsFunc(goal, func(other literal) bool {
			return s.spend(1) && !other.negated && s.covers(l.node, other.node, false)
		})
	})
}

func (s *search) keyOf(goal []literal) string {
	codes := make([]int, len(goal))
	for i, l := range goal {
		n := l.node.resolved()
		if s.numbers[n] == 0 {
			put(&s.numbers, n, len(s.numbers)+1)
		}
		if codes[i] = 3 * s.numbers[n]; l.lenient {
			codes[i] += 2
		} else if l.negated {
			codes[i]++
		}
	}
	slices.Sort(codes)
	var key []byte
	for _, code := range slices.Compact(codes) {
		key = binary.AppendUvarint(key, uint64(code))
	}
	return string(key)
}

// assume adds literals to a frame and searches on.
func (s *search) assume(f frame, literals ...literal) *value {
	if !s.enter() {
		return nil
	}
	defer s.leave()
	for _, l := range literals {
		if !s.add(&f, l) {
			return nil
		}
	}
	return s.explore(f)
}

// add reports false if the literal plainly cannot hold.
func (s *search) add(f *frame, l literal) bool {
	n := l.node.resolved()
	if !s.enter() {
		return false
	}
	defer s.leave()
	if n.types&f.kind == 0 {
		return l.negated
	}
	if l.negated {
		f.obligations = append(f.obligations, &obligation{literal: l.of(n)})
		return !n.acceptsAll()
	}
	if s.spend((len(f.holds) + len(f.obligations)) / 32); slices.Contains(f.holds, n) {
		return true
	}
	for _, o := range f.obligations {
		if o.negated && o.node.hash == n.hash && s.covers(o.node, n, false) {
			return false
		}
	}
	f.holds = append(f.holds, n)
	f.addChoices(n)
	return (n.ref == nil || s.add(f, is(n.ref))) && (n.logic.not == nil || s.add(f, not(n.logic.not))) &&
		all(n.logic.allOf, func(member *node) bool { return s.add(f, is(member)) })
}

func (s *search) explore(f frame) *value {
	if candidates, ok := f.candidates(); ok {
		for _, v := range candidates {
			if s.spend(1) && v.kind == f.kind && !v.extreme && s.satisfiesAll(f.goal, v) {
				return v
			}
		}
		return nil
	}
	unevaluated := slices.ContainsFunc(f.holds, func(n *node) bool { u, _ := n.unevaluatedFor(f.kind); return u != nil })
	s.spend(len(f.obligations) / 32)
	for _, o := range f.obligations {
		if !o.settled && o.comesFirst(unevaluated) {
			return s.meet(f, o, nil)
		}
	}
	v := s.build(f)
	if v == nil || v.size > maxExampleSize {
		return nil
	}
	for _, o := range f.obligations {
		if !o.settled && !s.isMet(o, v) {
			return s.meet(f, o, v)
		}
	}
	if !s.satisfiesAll(f.goal, v) {
		return nil
	}
	return v
}

func (s *search) build(f frame) *value {
	switch f.kind {
	case stringType:
		return s.buildString(f)
	case objectType:
		return s.buildObject(f)
	case arrayType:
		return s.buildArray(f)
	default:
		return s.buildNumber(f)
	}
}

func (s *search) isMet(o *obligation, v *value) bool {
	switch o.keyword {
	case kwIf:
		branch := o.node.logic.otherwise
		if s.satisfies(is(o.node.logic.when), v) {
			branch = o.node.logic.then
		}
		return s.satisfies(is(orAnything(branch)), v)
	case kwContains:
		least, most := o.node.containsRange()
		count := s.countContained(o.node, v, nil)
		return count >= least && count <= most
	case kwDependentSchemas:
		return v.member(o.dependency.trigger) == nil || s.satisfies(is(o.dependency.node), v)
	}
	return s.satisfies(o.literal, v)
}

// meet tries the ways to meet an obligation that v, if there is one, does not.
func (s *search) meet(f frame, o *obligation, v *value) *value {
	if o.keyword == kwContains {
		return s.adjustContained(f, o.node, v)
	}
	o.settled = true
	defer func() { o.settled = false }()
	logic := o.node.logic
	switch o.keyword {
	case kwAnyOf, kwOneOf:
		return s.choose(f, o.node, o.keyword)
	case kwIf:
		if v := s.assume(f, is(logic.when), is(orAnything(logic.then))); v != nil {
			return v
		}
		return s.assume(f, not(logic.when), is(orAnything(logic.otherwise)))
	case kwDependentSchemas:
		if v := s.assume(f.demanding(absent(o.dependency.trigger))); v != nil {
			return v
		}
		return s.assume(f.demanding(present(o.dependency.trigger, is(anything))), is(o.dependency.node))
	}
	return s.reject(f, o, v)
}

// choose tries each member of an anyOf or a oneOf, starting at the likeliest.
func (s *search) choose(f frame, n *node, k keyword) *value {
	members := n.logic.list(k)
	for offset := 0; offset < len(members) && s.spend(1); offset++ {
		i := (s.suspects[n] + offset) % len(members)
		member := members[i].resolved()
		if member.types&f.kind == 0 {
			continue
		}
		literals := []literal{is(member)}
		// Listed values are checked against the whole goal anyway.
		if k == kwOneOf && member.logic.sets() == nil {
			s.spend(len(members) / 2)
			literals = append(literals, slices.Delete(each(not(nil), members), i, i+1)...)
		}
		if v := s.assume(f, literals...); v != nil {
			return v
		}
	}
	return nil
}

// each makes the claim of l about every node.
func each(l literal, nodes []*node) []literal {
	literals := make([]literal, len(nodes))
	for i, n := range nodes {
		literals[i] = l.of(n)
	}
	return literals
}

func firstOf[T any](items []T, try func(int, T) *value) *value {
	for i, item := range items {
		if v := try(i, item); v != nil {
			return v
		}
	}
	return nil
}

// otherThan is the literal for a value that is none of these.
func (s *search) otherThan(values ...*value) literal {
	s.spend(len(values)/2 + arrayValue(values).size/64)
	n := newNode(allTypes)
	n.editLogic().enum = setOf(values...)
	return not(n)
}

// inPlace lists n and the subschemas that apply to the same value: always, or
// because they are among those given.
func (s *search) inPlace(n *node, given []*node) []*node {
	nodes := []*node{n.resolved()}
	for i := 0; i < len(nodes) && s.spend(1+(len(nodes)+len(given))/16); i++ {
		n, logic := nodes[i], nodes[i].logic
		certain := append(slices.Clip(logic.allOf), n.ref)
		possible := slices.Concat(logic.anyOf, logic.oneOf, []*node{logic.when, logic.then, logic.otherwise})
		for _, d := range n.object.dependencies {
			possible = append(possible, d.node)
		}
		s.spend(len(certain) + len(possible))
		for j, child := range slices.Concat(certain, possible) {
			child = cmp.Or(child, n).resolved()
			if (j < len(certain) || slices.Contains(given, child)) && !slices.Contains(nodes, child) {
				nodes = append(nodes, child)
			}
		}
	}
	return nodes
}
