package jsonschema

import "slices"

// A proof is what is known of whether one node covers another.
type proof uint8

const (
	// assumed marks a pair being proved further up, and reliedOn one whose
	// assumption a recursive schema has used.
	assumed proof = iota
	reliedOn
	proved
	unproved
)

type claim struct {
	reader, writer *node
	lenient        bool
}

// covers reports whether reader is sure to accept all that writer does, from
// their keywords alone. It settles ordinary changes without a search, and
// prunes the search for the rest.
func (s *search) covers(reader, writer *node, lenient bool) bool {
	if identical(reader, writer) || writer.types == 0 || reader.acceptsAll() {
		return true
	}
	if !s.enter() {
		return false
	}
	defer s.leave()
	if reader.ref == nil && writer.ref == nil && reader.logic == noLogicRules && writer.logic == noLogicRules {
		return s.coversKeywords(reader, writer, lenient)
	}
	c := claim{reader.resolved(), writer.resolved(), lenient}
	if known, ok := s.proofs[c]; ok {
		if known == assumed {
			s.proofs[c] = reliedOn
		}
		return known != unproved
	}
	put(&s.proofs, c, assumed)
	since := len(s.proved)
	if s.prove(c.reader, c.writer, lenient) {
		s.proofs[c], s.proved = proved, append(s.proved, c)
		return true
	}
	if s.proofs[c] == reliedOn {
		for _, dependent := range s.proved[since:] {
			delete(s.proofs, dependent)
		}
		s.proved = s.proved[:since]
	}
	s.proofs[c] = unproved
	return false
}

func (s *search) prove(reader, writer *node, lenient bool) bool {
	if identical(reader, writer) {
		return true
	}
	if sets := writer.logic.sets(); sets != nil {
		return !slices.ContainsFunc(sets[0].all(), func(v *value) bool {
			return !s.satisfies(is(reader), v) && !s.satisfies(not(writer), v)
		})
	}
	// What a writer declares may be spread over its subschemas.
	if s.coversKeywords(reader, writer, lenient && !writer.hasInPlace()) && s.coversLogic(reader, writer) {
		return true
	}
	covered := func(member *node) bool { return s.covers(reader, member, false) }
	logic := writer.logic
	if writer.ref != nil && covered(writer.ref) || slices.ContainsFunc(logic.allOf, covered) {
		return true
	}
	// A reader's alternatives have been matched with the writer's already.
	return reader.logic.anyOf == nil && reader.logic.oneOf == nil &&
		(logic.anyOf != nil && all(logic.anyOf, covered) || logic.oneOf != nil && all(logic.oneOf, covered))
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

func (n *node) hasInPlace() bool {
	return n.ref != nil || n.logic != noLogicRules || len(n.object.dependencies) > 0
}

func (s *search) coversKeywords(reader, writer *node, lenient bool) bool {
	types := writer.types
	if types&^reader.types != 0 || reader.logic.sets() != nil || reader.metaSchema && !writer.metaSchema {
		return false
	}
	s.spend(divisionCost(reader, writer))
	for i := range reader.limits {
		if l := &reader.limits[i]; l.appliesTo(types) && !slices.ContainsFunc(writer.limits, l.followsFrom) {
			return false
		}
	}
	if types&stringType != 0 && reader.pattern != nil && (writer.pattern == nil || writer.pattern.source != reader.pattern.source) {
		return false
	}
	return (types&objectType == 0 || reader.object == noObjectRules || s.coversObject(reader, writer, lenient)) &&
		(types&arrayType == 0 || reader.array == noArrayRules || s.coversArray(reader, writer, lenient))
}

// divisionCost is the number of steps charged for comparing two nodes' multipleOf.
func divisionCost(a, b *node) int {
	if one, other := a.limit(kwMultipleOf), b.limit(kwMultipleOf); one != nil && other != nil {
		return 4 * (one.value.cost() + other.value.cost())
	}
	return 0
}

func (l *limit) followsFrom(other limit) bool {
	row, otherRow := &keywords[l.keyword], &keywords[other.keyword]
	if l.keyword == kwMultipleOf || other.keyword == kwMultipleOf {
		return l.keyword == other.keyword && (l.value == other.value || other.value.isMultipleOf(l.value))
	}
	return row.sort == otherRow.sort && row.upper == otherRow.upper && other.appliesTo(allTypes) &&
		(l.admits(other.value) || other.strict && l.value == other.value)
}

// undeclared returns the schema of the members that a node does not declare
// itself. It is not exact if an unevaluated keyword depends on subschemas.
func (n *node) undeclared(rest, unevaluated *node) (schema *node, exact bool) {
	switch {
	case rest != nil || unevaluated == nil:
		return orAnything(rest), true
	case n.hasInPlace() || n.array.contains != nil:
		return anything, false
	}
	return unevaluated, true
}

func (s *search) coversObject(readerNode, writerNode *node, lenient bool) bool {
	reader, writer := readerNode.object, writerNode.object
	read, exact := readerNode.undeclared(reader.additional, reader.unevaluated)
	written, _ := writerNode.undeclared(writer.additional, writer.unevaluated)
	if lenient {
		read, exact = anything, true
	}
	s.spend((len(reader.properties) + len(writer.properties) + len(reader.required)) / 8)
	if !exact || !writer.requiresAll(reader) || !s.covers(read, written, lenient) ||
		!s.covers(orAnything(reader.names), orAnything(writer.names), false) || len(reader.patterns) != len(writer.patterns) {
		return false
	}
	for i, p := range reader.patterns {
		if q := writer.patterns[i]; p.pattern.source != q.pattern.source || !s.covers(p.node, q.node, lenient) {
			return false
		}
	}
	for was, now := range changedProperties(writer, reader) {
		var covered bool
		switch {
		case now == nil:
			covered = s.covers(read, was.node, lenient)
		case was != nil:
			covered = s.covers(now.node, was.node, lenient)
		default:
			covered = lenient || len(writer.patterns) == 0 && (written.types == 0 || s.covers(now.node, written, false))
		}
		if !covered {
			return false
		}
	}
	return all(reader.dependencies, func(d dependency) bool {
		return s.spend(len(writer.dependencies)/32) && s.covers(d.node, orAnything(writer.dependency(d.trigger, d.listed)), false)
	})
}

func (s *search) coversArray(readerNode, writerNode *node, lenient bool) bool {
	reader, writer := readerNode.array, writerNode.array
	read, exact := readerNode.undeclared(reader.rest, reader.unevaluated)
	written, _ := writerNode.undeclared(writer.rest, writer.unevaluated)
	if !exact || reader.unique && !writer.unique || !s.covers(read, written, lenient) {
		return false
	}
	s.spend((len(reader.prefix) + len(writer.prefix)) / 8)
	for i := range max(len(reader.prefix), len(writer.prefix)) {
		now, was := read, written
		if i < len(reader.prefix) {
			now = reader.prefix[i]
		}
		if i < len(writer.prefix) {
			was = writer.prefix[i]
		}
		if !s.covers(now, was, lenient) {
			return false
		}
	}
	if reader.contains == nil || writer.contains == nil {
		return reader.contains == nil
	}
	readLeast, readMost := readerNode.containsRange()
	writtenLeast, writtenMost := writerNode.containsRange()
	return readLeast <= writtenLeast && readMost >= writtenMost && s.equivalent(reader.contains, writer.contains)
}

func (s *search) equivalent(a, b *node) bool { return s.covers(a, b, false) && s.covers(b, a, false) }

func (s *search) coversLogic(readerNode, writerNode *node) bool {
	reader, writer := readerNode.logic, writerNode.logic
	coversWriter := func(member *node) bool { return s.covers(member, writerNode, false) }
	switch {
	case readerNode.ref != nil && !coversWriter(readerNode.ref), !all(reader.allOf, coversWriter):
		return false
	case reader.not != nil && (writer.not == nil || !s.covers(writer.not, reader.not, false)):
		return false
	case reader.anyOf != nil && !s.coversAlternatives(reader.anyOf, writerNode, false):
		return false
	case reader.oneOf != nil && !s.coversAlternatives(reader.oneOf, writerNode, true):
		return false
	}
	return reader.when == nil || writer.when != nil && s.equivalent(reader.when, writer.when) &&
		s.covers(orAnything(reader.then), orAnything(writer.then), false) &&
		s.covers(orAnything(reader.otherwise), orAnything(writer.otherwise), false)
}

// coversAlternatives gives each of the writer's alternatives a reader that
// covers it. If that must be the only one, every other reader has to be
// disjoint from it, or be no wider than another member of the writer's oneOf.
func (s *search) coversAlternatives(readers []*node, writer *node, onlyOne bool) bool {
	writers := []*node{writer}
	if writer.logic.oneOf != nil {
		writers = writer.logic.oneOf
	} else if writer.logic.anyOf != nil {
		writers = writer.logic.anyOf
	}
	partners := make([]int, len(writers))
	// exact marks a reader equivalent to its partner, which no other writer's value fits.
	exact := make([]bool, len(readers))
	next := 0
	for i, member := range writers {
		if partners[i] = s.findCovering(readers, member, next); partners[i] < 0 {
			put(&s.suspects, writer, i)
			return false
		}
		if next = partners[i] + 1; onlyOne && writer.logic.oneOf != nil && s.covers(member, readers[partners[i]], false) {
			exact[partners[i]] = true
		}
	}
	if !onlyOne {
		return true
	}
	for j, reader := range readers {
		if exact[j] {
			continue
		}
		for i, member := range writers {
			if partners[i] != j && !s.disjoint(reader, member, 3) {
				put(&s.suspects, writer, i)
				return false
			}
		}
	}
	return true
}

// findCovering starts at the likeliest reader, the one after the last found.
func (s *search) findCovering(readers []*node, writer *node, start int) int {
	for offset := range readers {
		if j := (start + offset) % len(readers); s.spend(1) && s.covers(readers[j], writer, false) {
			return j
		}
	}
	return -1
}

// disjoint reports whether no value can satisfy both nodes, by their types,
// their enums, or a property that one of them requires.
func (s *search) disjoint(a, b *node, depth int) bool {
	a, b = a.resolved(), b.resolved()
	shared := a.types & b.types
	if shared == 0 || depth == 0 || !s.spend(1) {
		return shared == 0
	}
	if b.logic.sets() != nil {
		a, b = b, a
	}
	if sets := a.logic.sets(); sets != nil {
		return all(sets[0].all(), func(v *value) bool { return s.satisfies(not(b), v) })
	}
	member := func(n *node, name string) *node {
		for _, child := range s.applying(n.object, name) {
			return child
		}
		return anything
	}
	separates := func(name string) bool { return s.disjoint(member(a, name), member(b, name), depth-1) }
	return shared == objectType && (slices.ContainsFunc(a.object.required, separates) || slices.ContainsFunc(b.object.required, separates))
}
