package jsonschema

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/schemalog/schemalog/compat/jsontree"
)

const (
	maxQuoted = 160
	maxListed = 6
)

// brief shortens a user's text for a message.
func brief(text string) string {
	if len(text) <= maxQuoted {
		return text
	}
	end := maxQuoted
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "…"
}

// snippet shows a value at a cost that does not grow with it.
func snippet(n *jsontree.Node) string {
	switch {
	case len(n.Items) > 0 && n.Kind == jsontree.Array:
		return "[…]"
	case len(n.Items) > 0:
		return "{…}"
	}
	return (&jsontree.Node{Kind: n.Kind, Text: brief(n.Text)}).String()
}

func briefList(items []string) string {
	if len(items) > maxListed {
		return strings.Join(items[:maxListed], ", ") + " and " + strconv.Itoa(len(items)-maxListed) + " more"
	}
	return strings.Join(items, ", ")
}

func (s *shape) describe() string {
	if s.isWhole() || s.types == 0 {
		return s.node.describe()
	}
	return s.types.names()[0]
}

// describe returns a short type for people, such as "string | null" or "array of Item".
func (n *node) describe() string { return brief(n.describeTo(3)) }

func (n *node) describeTo(depth int) string {
	switch {
	case n.types == 0:
		return "nothing"
	case depth == 0:
		return "…"
	case n.metaSchema:
		return "schema"
	case n.logic.constant != nil:
		return "const " + snippet(&n.logic.constant.items[0])
	case n.logic.enum != nil:
		return "enum(" + describeEach(n.logic.enum.items, ", ", func(item jsontree.Node) string { return snippet(&item) }) + ")"
	case n.ref != nil && n.types == allTypes:
		return n.describeRef(depth)
	case n.types != allTypes:
		return describeEach(n.types.names(), " | ", func(name string) string {
			if name == "array" && n.array.rest != nil && n.array.prefix == nil {
				return "array of " + n.array.rest.describeTo(depth-1)
			}
			return name
		})
	}
	member := func(m *node) string { return m.describeTo(depth - 1) }
	switch {
	case len(n.logic.oneOf) > 0:
		return "oneOf(" + describeEach(n.logic.oneOf, " | ", member) + ")"
	case len(n.logic.anyOf) > 0:
		return describeEach(n.logic.anyOf, " | ", member)
	case len(n.logic.allOf) > 0:
		return describeEach(n.logic.allOf, " & ", member)
	case n.logic.not != nil:
		return "not " + member(n.logic.not)
	case n.logic.when != nil:
		return "conditional"
	case n.shape.sort.types() != allTypes:
		return "any, with rules for " + n.shape.sort.types().names()[0] + "s"
	}
	return "any"
}

// describeRef names an object by the last part of its $ref, and describes anything else.
func (n *node) describeRef(depth int) string {
	target := n.ref.resolved()
	ref := stringMember(n.src, "$ref")
	if name := ref[strings.LastIndexAny(ref, "/#")+1:]; name != "" && len(target.object.properties) > 0 {
		return brief(name)
	}
	return target.describeTo(depth - 1)
}

func describeEach[T any](items []T, separator string, describe func(T) string) string {
	var words []string
	for _, item := range items[:min(len(items), maxListed)] {
		words = append(words, describe(item))
	}
	if len(items) > maxListed {
		words = append(words, "…")
	}
	return strings.Join(words, separator)
}
