package jsonschema

import (
	"fmt"
	"slices"
)

var sortNames = [sortCount]string{"empty", "array", "boolean", "combined", "conditional", "const", "enum",
	"false", "not", "null", "number", "object", "reference", "string"}

// inTagOrder sorts the members of a combination as a tag path numbers them.
func inTagOrder(members []*shape) []*shape {
	keys := sortKeys{}
	return slices.SortedStableFunc(slices.Values(members), func(a, b *shape) int {
		return slices.Compare(keys.of(a, sortKeyDepth), keys.of(b, sortKeyDepth))
	})
}

// A sort key reaches only so deep and so wide.
const sortKeyDepth, sortKeyLength = 4, 64

type sortKeys map[shapeAtDepth][]string

type shapeAtDepth struct {
	shape *shape
	depth int
}

// of lists a shape's sort, its annotations and then its content.
func (keys sortKeys) of(s *shape, depth int) []string {
	key, ok := keys[shapeAtDepth{s, depth}]
	if ok || depth == 0 {
		return key
	}
	n := s.node
	key = []string{sortNames[s.sort], "", "", ""}
	if n.isLiteral("true") {
		key[0] = "true"
	}
	if s.isWhole() {
		key[1], key[2] = stringMember(n.src, "title"), stringMember(n.src, "description")
		if n.has.has(kwDefault) {
			key[3] = n.src.Get("default").Text
		}
	}
	key = append(key, keys.content(s, depth-1)...)
	key = slices.Clone(key[:min(len(key), sortKeyLength)])
	keys[shapeAtDepth{s, depth}] = key
	return key
}

func (keys sortKeys) content(s *shape, depth int) (key []string) {
	n := s.node
	var names []string
	var children []*node
	switch s.sort {
	case constSort:
		return []string{n.logic.constant.items[0].Text}
	case enumSort:
		for i := range n.logic.enum.items {
			names = append(names, n.logic.enum.items[i].Text)
		}
		return setKey(names)
	case objectSort:
		for _, p := range s.declared().properties {
			names = append(names, p.name)
		}
		return append(setKey(names), setKey(n.object.required)...)
	case combinedSort:
		var members [][]string
		for _, member := range s.members {
			members = append(members, keys.of(member, depth))
		}
		slices.SortFunc(members, slices.Compare)
		return append([]string{s.criterion.String(), countKey(len(members))}, slices.Concat(members[:min(len(members), sortKeyLength)]...)...)
	case arraySort:
		children = []*node{n.array.each}
	case notSort:
		children = []*node{n.logic.not}
	case conditionalSort:
		children = []*node{n.logic.when, n.logic.then, n.logic.otherwise}
	case referenceSort:
		children = []*node{n.ref}
	}
	for _, child := range children {
		if child != nil {
			key = append(key, keys.of(&child.shape, depth)...)
		}
	}
	return key
}

func countKey(count int) string { return fmt.Sprintf("%09d", count) }

func setKey(names []string) []string {
	return append([]string{countKey(len(names))}, slices.Sorted(slices.Values(names))...)
}
