package jsonschema

import (
	"slices"
	"strconv"
	"unicode/utf8"
)

// A fault is why a node rejects a value.
type fault struct {
	node *node
	// at is the keyword that rejects and, for required, the missing name.
	at step
	// overlap is set if several members of a oneOf match.
	overlap bool
	// trail leads from node back out to the root.
	trail []passage
}

// A passage is a keyword on the way to a fault, with the step that it takes in the value.
type passage struct {
	keyword keyword
	into    step
}

func faultAt(n *node, k keyword) *fault { return &fault{node: n, at: step{keyword: k}} }

func (f *fault) via(k keyword, into step) *fault {
	if f != nil {
		f.trail = append(f.trail, passage{k, into})
	}
	return f
}

// satisfies reports whether v is certain to be as the literal says.
func (s *search) satisfies(l literal, v *value) bool {
	s.unsure = false
	return (s.check(l.node, v, l.lenient, nil) != nil) == l.negated && !s.unsure
}

func (s *search) satisfiesAll(goal []literal, v *value) bool {
	return !slices.ContainsFunc(goal, func(l literal) bool { return !s.satisfies(l, v) })
}

func (s *search) matches(p *pattern, text string) bool {
	if p.terms == nil || !s.spend(p.cost(text)) {
		s.unsure = true
		return false
	}
	matched, _ := p.match(text) // Only backtracking can fail.
	return matched
}

// check returns the first fault in v, or nil. It marks in seen, if that is
// not nil, the members that n evaluates. Where it cannot tell, it sets s.unsure.
func (s *search) check(n *node, v *value, lenient bool, seen []bool) *fault {
	if !s.enter() {
		s.unsure = true
		return faultAt(n, kwOther)
	}
	defer s.leave()
	if f := s.checkAssertions(n, v); f != nil {
		return f
	}
	unevaluated, k := n.unevaluatedFor(v.kind)
	own := seen
	if unevaluated != nil {
		own = make([]bool, len(v.items))
	}
	var f *fault
	if v.kind == objectType && n.object != noObjectRules {
		f = s.checkObject(n, v, lenient, own)
	} else if v.kind == arrayType && n.array != noArrayRules {
		f = s.checkArray(n, v, lenient, own)
	}
	if f == nil {
		f = s.checkLogic(n, v, lenient, own)
	}
	if f != nil || unevaluated == nil {
		return f
	}
	for i, item := range v.items {
		if !own[i] && (!lenient || v.kind == arrayType) {
			if f := s.check(unevaluated, item, lenient, nil); f != nil {
				return f.via(k, v.stepTo(i))
			}
		}
		mark(seen, i)
	}
	return nil
}

func (n *node) unevaluatedFor(kind typeSet) (*node, keyword) {
	switch kind {
	case objectType:
		return n.object.unevaluated, kwUnevaluatedProperties
	case arrayType:
		return n.array.unevaluated, kwUnevaluatedItems
	}
	return nil, kwOther
}

func mark(seen []bool, i int) {
	if seen != nil {
		seen[i] = true
	}
}

func (s *search) checkAssertions(n *node, v *value) *fault {
	if n.types&v.kind == 0 {
		return faultAt(n, kwType)
	}
	if n.metaSchema && len(v.items) > 0 {
		s.unsure = true
	}
	for _, set := range n.logic.sets() {
		if s.spend(v.size / 32); !set.contains(v) {
			return faultAt(n, kwEnum)
		}
	}
	for i := range n.limits {
		if l := &n.limits[i]; l.appliesTo(v.kind) && !s.within(l, v) {
			return faultAt(n, l.keyword)
		}
	}
	if v.kind == stringType && n.pattern != nil && !s.matches(n.pattern, v.text) {
		return faultAt(n, kwPattern)
	}
	return nil
}

// appliesTo is false for the limits on contains, which are checked with it.
func (l *limit) appliesTo(types typeSet) bool {
	return keywords[l.keyword].sort.types()&types != 0 && l.keyword != kwMinContains && l.keyword != kwMaxContains
}

func (s *search) within(l *limit, v *value) bool {
	switch {
	case l.keyword == kwMultipleOf:
		s.spend(v.number.cost() + l.value.cost())
		s.unsure = s.unsure || l.value.sign() == 0
		return v.number.isMultipleOf(l.value)
	case v.kind == stringType:
		s.spend(len(v.text) / 256)
		return l.admits(countOf(utf8.RuneCountInString(v.text)))
	case v.kind&numberTypes == 0:
		return l.admits(countOf(len(v.items)))
	}
	return l.admits(v.number)
}

func countOf(n int) decimal { return parseDecimal(strconv.Itoa(n)) }

func (l *limit) admits(d decimal) bool {
	order := d.compare(l.value)
	return order == 0 && !l.strict || order != 0 && order < 0 == keywords[l.keyword].upper
}

func (s *search) checkObject(n *node, v *value, lenient bool, seen []bool) *fault {
	object := n.object
	s.spend((len(v.names) + len(object.required) + len(object.dependencies)) / 4)
	for _, name := range s.focus {
		if i, present := slices.BinarySearch(v.names, name); present {
			if f := s.checkMember(object, v, i, lenient, nil); f != nil {
				return f
			}
		} else if object.requires(name) {
			return &fault{node: n, at: step{kwRequired, name}}
		}
	}
	for _, name := range object.required {
		if v.member(name) == nil && (!lenient || !waivesRequired(object, name, v.writers)) {
			return &fault{node: n, at: step{kwRequired, name}}
		}
	}
	for i := range v.names {
		if f := s.checkMember(object, v, i, lenient, seen); f != nil {
			return f
		}
	}
	for _, d := range object.dependencies {
		if v.member(d.trigger) != nil {
			if f := s.check(d.node, v, lenient, seen); f != nil {
				return f.via(kwDependentSchemas, step{})
			}
		}
	}
	return nil
}

func (s *search) checkMember(object *objectRules, v *value, i int, lenient bool, seen []bool) *fault {
	name := v.names[i]
	if object.names != nil {
		if f := s.check(object.names, scalarValue(stringType, name), false, nil); f != nil {
			return f.via(kwPropertyNames, v.stepTo(i))
		}
	}
	for k, child := range s.applying(object, name) {
		mark(seen, i)
		if lenient && waives(k, name, v.writers) {
			continue
		}
		if f := s.check(child, v.items[i], lenient, nil); f != nil {
			return f.via(k, v.stepTo(i))
		}
	}
	return nil
}

// waives reports whether the lenient policy ignores a keyword of the reader for
// a member: it lets a reader close an object, and declare what writers do not.
func waives(k keyword, name string, writers []*node) bool {
	return k == kwAdditionalProperties || k == kwProperties && writers != nil &&
		!slices.ContainsFunc(writers, func(n *node) bool { return n.declares(name) })
}

// waivesRequired reports whether a required property is new and has a default.
func waivesRequired(object *objectRules, name string, writers []*node) bool {
	p := object.property(name)
	return p != nil && p.node.defaulted && waives(kwProperties, name, writers)
}

func (n *node) declares(name string) bool {
	return n != nil && (n.object.property(name) != nil || n.logic.then.declares(name) || n.logic.otherwise.declares(name))
}

func (s *search) checkArray(n *node, v *value, lenient bool, seen []bool) *fault {
	array := n.array
	s.spend(len(v.items) / 4)
	for i, item := range v.items {
		if child := array.item(i); child != nil {
			if f := s.check(child, item, lenient, nil); f != nil {
				return f.via(kwItems, v.stepTo(i))
			}
			mark(seen, i)
		}
	}
	if array.unique {
		if s.spend(v.size / 16); len(setOf(v.items...).keys) < len(v.items) {
			return faultAt(n, kwUniqueItems)
		}
	}
	if array.contains != nil {
		least, most := n.containsRange()
		if count := s.countContained(n, v, seen); count < least || count > most {
			return faultAt(n, kwContains)
		}
	}
	return nil
}

func (n *node) containsRange() (least, most int) {
	most = maxExampleSize
	if l := n.limit(kwMaxContains); l != nil {
		most = l.count()
	}
	return n.limit(kwMinContains).count(), most
}

func (s *search) countContained(n *node, v *value, seen []bool) (count int) {
	for i, item := range v.items {
		if s.check(n.array.contains, item, false, nil) == nil {
			count++
			mark(seen, i)
		}
	}
	return count
}

func (s *search) checkLogic(n *node, v *value, lenient bool, seen []bool) *fault {
	logic := n.logic
	if n.ref != nil {
		if f := s.check(n.ref, v, lenient, seen); f != nil {
			return f.via(kwRef, step{})
		}
	}
	for _, member := range logic.allOf {
		if f := s.check(member, v, lenient, seen); f != nil {
			return f
		}
	}
	for _, k := range []keyword{kwAnyOf, kwOneOf} {
		if logic.list(k) != nil {
			if f := s.checkAlternatives(n, k, v, lenient, seen); f != nil {
				return f
			}
		}
	}
	if logic.not != nil && s.check(logic.not, v, false, nil) == nil {
		return faultAt(n, kwNot)
	}
	if logic.when == nil {
		return nil
	}
	if s.checkBranch(logic.when, v, false, seen) == nil {
		return s.check(orAnything(logic.then), v, lenient, seen).via(kwThen, step{})
	}
	return s.check(orAnything(logic.otherwise), v, lenient, seen).via(kwElse, step{})
}

// checkBranch is check for a subschema that may fail, and then evaluates nothing.
func (s *search) checkBranch(n *node, v *value, lenient bool, seen []bool) *fault {
	marked := slices.Clone(seen)
	f := s.check(n, v, lenient, marked)
	if f == nil {
		copy(seen, marked)
	}
	return f
}

func (s *search) checkAlternatives(n *node, k keyword, v *value, lenient bool, seen []bool) *fault {
	var closest *fault
	matched, strictly, ofType := 0, 0, 0
	for _, member := range n.logic.list(k) {
		if s.spend(1); member.resolved().types&v.kind == 0 {
			continue
		}
		ofType++
		if f := s.checkBranch(member, v, lenient, seen); f != nil {
			closest = f
			continue
		}
		if matched++; k == kwAnyOf && seen == nil {
			break
		}
		if k == kwOneOf && (!lenient || s.check(member, v, false, nil) == nil) {
			strictly++
		}
	}
	switch {
	case strictly > 1:
		return &fault{node: n, at: step{keyword: k}, overlap: true}
	case matched > 0:
		return nil
	case ofType == 1:
		return closest
	}
	return faultAt(n, k)
}
