package jsonschema

import (
	"math/bits"
	"slices"

	"github.com/schemalog/schemalog/compat/jsontree"
)

// A sort is the one thing that a shape is. Tag paths number the members of a
// combination in the alphabetical order of these names.
type sort uint8

const (
	emptySort sort = iota
	arraySort
	booleanSort
	combinedSort
	conditionalSort
	constSort
	enumSort
	falseSort
	notSort
	nullSort
	numberSort
	objectSort
	referenceSort
	stringSort
	sortCount
)

// A shape is a node, or a part of one, as Confluent sees it. A list of types
// is an anyOf, and a node with keywords of several sorts an allOf of its parts.
type shape struct {
	node *node
	// id is equal for shapes that Confluent takes for duplicates.
	id uint64
	// has holds the node's keywords that this shape carries.
	has     keywordSet
	members []*shape
	sort    sort
	// types is what the type keyword gave the shape, if anything.
	types typeSet
	// criterion is allOf, anyOf or oneOf.
	criterion keyword
	// implied marks a combination that the text does not spell out.
	implied bool
}

// isWhole reports whether the shape stands for all of its node.
func (s *shape) isWhole() bool { return s == &s.node.shape || s == s.node.entry }

func (s *shape) limit(k keyword) *limit {
	if !s.has.has(k) {
		return nil
	}
	return s.node.limit(k)
}

// child returns a subschema if the shape carries its keyword.
func (s *shape) child(k keyword, n *node) *node {
	if !s.has.has(k) {
		return nil
	}
	return n
}

func (s *shape) mergesWith(other *shape) bool {
	return s.sort == other.sort && (s.sort == arraySort || s.sort == objectSort || s.sort == numberSort || s.sort == stringSort)
}

// absorb merges a part into s, or into the first fitting member if s is a list of types.
func (s *shape) absorb(part *shape) bool {
	if s.mergesWith(part) {
		s.has, s.types = s.has|part.has, s.types|part.types
		return true
	}
	return s.implied && slices.ContainsFunc(s.members, func(member *shape) bool { return member.absorb(part) })
}

func (r *reading) buildShape() {
	n := r.node
	var buffer [4]shape
	var parts []shape
	if r.draft.modern() {
		parts = r.modernParts(buffer[:0])
	} else {
		parts = r.classicParts(buffer[:0])
	}
	if len(parts) == 1 {
		n.shape = parts[0]
	} else if len(parts) > 1 {
		n.shape = shape{node: n, sort: combinedSort, criterion: kwAllOf, implied: true}
		for _, part := range parts {
			n.shape.members = append(n.shape.members, &part)
		}
	}
	if r.draft.modern() && (n.has.has(kwOther) || n.has.has(kwDefs)) {
		// Confluent keeps these keywords in a map that it then overwrites.
		n.shape.has &^= kwMinContains.bit() | kwMaxContains.bit()
	}
	r.identify(&n.shape)
	annotations := kwOther.bit() | kwLegacyID.bit() | kwID.bit() | kwTitle.bit() | kwDescription.bit() | kwDefault.bit()
	if !r.draft.modern() {
		annotations |= kwReadOnly.bit() | kwWriteOnly.bit()
	}
	n.shape.id += r.sumHashes(annotations & n.has)
	n.defaulted = n.has.has(kwDefault) && n.shape.sort != referenceSort &&
		(!r.draft.modern() || !n.src.Get("default").Is(jsontree.Null))
}

func (r *reading) sumHashes(set keywordSet) (sum uint64) {
	for ; set != 0; set &= set - 1 {
		sum += r.hashes[bits.TrailingZeros64(uint64(set))]
	}
	return sum
}

func (r *reading) identify(s *shape) {
	if s.node != r.node {
		return
	}
	s.id = mix(uint64(s.sort)<<16|uint64(s.types)<<8|uint64(s.criterion), r.sumHashes(s.has))
	for _, member := range s.members {
		r.identify(member)
		s.id = mix(s.id, member.id)
	}
}

// typePart returns the shape of the type keyword, with those of the carried
// keywords that apply to each type.
func (r *reading) typePart(carried keywordSet) (part shape, taken keywordSet) {
	of := func(name *jsontree.Node) shape {
		types, sort := typeNamed(name.Text)
		taken |= keywordsBySort[sort]
		return shape{node: r.node, sort: sort, types: types, has: carried & keywordsBySort[sort]}
	}
	member := r.node.src.Get("type")
	if member.Kind != jsontree.Array {
		part = of(member)
		return part, taken
	}
	part = shape{node: r.node, sort: combinedSort, criterion: kwAnyOf, implied: true}
	for i := range member.Items {
		one := of(&member.Items[i])
		part.members = append(part.members, &one)
	}
	return part, taken
}

func (r *reading) combinedPart(k keyword) shape {
	part := shape{node: r.node, sort: combinedSort, criterion: k}
	for _, member := range r.node.logic.list(k) {
		// In the modern drafts Confluent spills a member's parts into the
		// list, even into an anyOf or a oneOf.
		if s := &member.shape; r.draft.modern() && s.implied && s.criterion == kwAllOf {
			part.members = append(part.members, s.members...)
		} else {
			part.members = append(part.members, s)
		}
	}
	return part
}

func (l *logicRules) list(k keyword) []*node {
	switch k {
	case kwAllOf:
		return l.allOf
	case kwAnyOf:
		return l.anyOf
	default:
		return l.oneOf
	}
}

// classicParts splits a node of drafts 4 to 7 by sort.
func (r *reading) classicParts(parts []shape) []shape {
	left := r.node.has
	if left.has(kwType) {
		part, taken := r.typePart(left)
		parts, left = append(parts, part), left&^taken
	}
	if left &^= keywordsBySort[emptySort]; left == 0 {
		return parts
	}
	for k := kwAllOf; k <= kwOneOf; k++ {
		if left.has(k) {
			parts = append(parts, r.combinedPart(k))
		}
	}
	for sort := range sortCount {
		if has := left & keywordsBySort[sort]; has != 0 && sort != combinedSort {
			parts = append(parts, shape{node: r.node, sort: sort, has: has})
		}
	}
	return parts
}

// lastKeywords are joined after the others, wherever the text has them.
var lastKeywords = []keyword{kwProperties, kwPatternProperties}

// modernParts joins the keywords of a modern node one by one. Their order
// matters: a list of types takes in other keywords only while it stands alone.
func (r *reading) modernParts(parts []shape) []shape {
	n, alone := r.node, true
	join := func(part shape) {
		if alone && len(parts) == 1 {
			if parts[0].absorb(&part) {
				return
			}
			if first := parts[0]; part.absorb(&first) {
				parts[0] = part
				return
			}
		}
		for i := range parts {
			if parts[i].mergesWith(&part) {
				parts[i].absorb(&part)
				return
			}
		}
		parts = append(parts, part)
		alone = alone && len(parts) == 1
	}
	for i := range n.src.Items {
		member := &n.src.Items[i]
		switch k := keywordOf(member.Key, r.draft); {
		case !n.has.has(k), slices.Contains(lastKeywords, k), k == kwThen, k == kwElse, k == kwMinContains, k == kwMaxContains:
		case k == kwUnevaluatedItems, k == kwUnevaluatedProperties:
		case k == kwFormat, (k == kwReadOnly || k == kwWriteOnly) && member.IsTrue():
			alone = false
		case k == kwType:
			part, _ := r.typePart(0)
			join(part)
		case k == kwDynamicRef:
			join(r.dynamic.shape)
		case keywords[k].sort == combinedSort:
			join(r.combinedPart(k))
		case keywords[k].sort != emptySort:
			join(shape{node: n, sort: keywords[k].sort, has: withCompanions(k)})
		}
	}
	for _, k := range lastKeywords {
		if n.has.has(k) && (r.hashes[k] != 0) {
			join(shape{node: n, sort: keywords[k].sort, has: k.bit()})
		}
	}
	return parts
}

func withCompanions(k keyword) keywordSet {
	switch k {
	case kwIf:
		return keywordsBySort[conditionalSort]
	case kwContains:
		return k.bit() | kwMinContains.bit() | kwMaxContains.bit()
	}
	return k.bit()
}
