package jsonschema

import "slices"

// reject tries each keyword by which the obligation's node could reject a
// value like v, which it accepts.
func (s *search) reject(f frame, o *obligation, v *value) *value {
	if slices.ContainsFunc(f.holds, func(held *node) bool { return s.spend(1) && s.covers(o.node, held, false) }) {
		return nil
	}
	found := s.rejectByAssertion(f, o, v)
	if found == nil && f.kind == objectType {
		found = s.rejectObject(f, o.literal)
	}
	if found == nil && f.kind == arrayType {
		found = s.rejectArray(f, o.literal)
	}
	if found == nil {
		found = s.rejectByLogic(f, o.literal)
	}
	return found
}

// opposites turns a bound into its negation, once strict is flipped too.
var opposites = map[keyword]keyword{
	kwMinimum: kwMaximum, kwMaximum: kwMinimum, kwExclusiveMinimum: kwMaximum, kwExclusiveMaximum: kwMinimum,
	kwMinLength: kwMaxLength, kwMaxLength: kwMinLength, kwMinItems: kwMaxItems, kwMaxItems: kwMinItems,
	kwMinProperties: kwMaxProperties, kwMaxProperties: kwMinProperties,
}

func (s *search) rejectByAssertion(f frame, o *obligation, v *value) *value {
	n := o.node
	for _, l := range n.limits {
		if !l.appliesTo(f.kind) {
			continue
		}
		next := f
		if l.keyword == kwMultipleOf {
			next.indivisible = append(next.indivisible, l.value)
		} else {
			l.keyword, l.strict = opposites[l.keyword], !l.strict
			next.limits = append(next.limits, l)
		}
		if found := s.assume(next); found != nil {
			return found
		}
	}
	if f.kind == stringType && n.pattern != nil {
		next := f
		next.unmatched = append(next.unmatched, n.pattern)
		if found := s.assume(next); found != nil {
			return found
		}
	}
	return firstOf(n.logic.sets(), func(_ int, set *valueSet) *value {
		if f.kind == objectType || f.kind == arrayType {
			return s.differFrom(f, o, v)
		}
		next := f
		next.excluded = append(next.excluded, set)
		return s.assume(next)
	})
}

// differFrom changes a member of a listed object or array, or adds one. The
// result may be listed too, so the obligation stays open.
func (s *search) differFrom(f frame, o *obligation, v *value) *value {
	o.settled = false
	defer func() { o.settled = true }()
	for i, item := range v.items {
		d := demand{literal: s.otherThan(item), index: i}
		if v.kind == objectType {
			d.name = v.names[i]
		}
		if found := s.assume(f.demanding(d)); found != nil {
			return found
		}
	}
	size := countOf(len(v.items) + 1)
	longer := limit{keyword: kwMinItems, text: size.String(), value: size}
	if v.kind == objectType {
		longer.keyword = kwMinProperties
	}
	f.limits = append(f.limits, longer)
	return s.assume(f)
}

func (s *search) rejectByLogic(f frame, l literal) *value {
	logic := l.node.logic
	var ways [][]literal
	if l.node.ref != nil {
		ways = append(ways, []literal{l.of(l.node.ref)})
	}
	for _, member := range logic.allOf {
		ways = append(ways, []literal{l.of(member)})
	}
	if logic.not != nil {
		ways = append(ways, []literal{is(logic.not)})
	}
	if logic.when != nil {
		ways = append(ways,
			[]literal{is(logic.when), l.of(orAnything(logic.then))},
			[]literal{not(logic.when), l.of(orAnything(logic.otherwise))})
	}
	for _, members := range [][]*node{logic.anyOf, logic.oneOf} {
		if members != nil {
			ways = append(ways, each(l, members))
		}
	}
	s.spend(len(ways) + (len(logic.anyOf)+len(logic.oneOf))/8)
	if found := firstOf(ways, func(_ int, way []literal) *value { return s.assume(f, way...) }); found != nil {
		return found
	}
	return s.overlap(f, logic.oneOf)
}

// overlap finds a value that two members of a oneOf accept.
func (s *search) overlap(f frame, members []*node) *value {
	var possible []*node
	for _, member := range members {
		trial := f
		if !s.add(&trial, is(member)) || slices.ContainsFunc(f.holds, func(held *node) bool { return s.disjoint(member, held, 3) }) {
			continue
		}
		found := firstOf(possible, func(_ int, earlier *node) *value {
			if s.disjoint(earlier, member, 3) {
				return nil
			}
			return s.assume(f, is(earlier), is(member))
		})
		if found != nil || s.budget <= 0 {
			return found
		}
		possible = append(possible, member)
	}
	return nil
}
