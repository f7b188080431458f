package jsonschema

import (
	"cmp"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/jsontree"
)

// maxPathLength ends an outline or a list of changes where a chain of $refs
// would make their paths grow with the square of the text.
const maxPathLength = 2048

// Fields lists the properties, with those of items, combinations and $refs.
func (s *Schema) Fields() []compat.Field {
	o := outline{expanded: map[*jsontree.Node]bool{}, listed: map[string]bool{}}
	o.add(s.loaded().meaning.root, brief(s.Name()), 0, true)
	return o.fields
}

type outline struct {
	fields   []compat.Field
	expanded map[*jsontree.Node]bool
	// listed keeps a property that several alternatives declare to one row.
	listed map[string]bool
}

// add lists the fields below n. Under an alternative none is sure to be there.
func (o *outline) add(n *node, path string, depth int, certain bool) {
	if o.expanded[n.src] || len(path) > maxPathLength {
		return
	}
	o.expanded[n.src] = true
	for at, child := range n.children() {
		switch below := at.extend(path); at.keyword {
		case kwNot, kwIf, kwPropertyNames, kwContains:
		case kwProperties:
			if !o.listed[below] {
				o.listed[below] = true
				o.fields = append(o.fields, compat.Field{
					Path: below, Name: at.name, Depth: depth, Type: child.describe(),
					Required: certain && n.object.requires(at.name),
					Default:  cmp.Or(defaultOf(child), defaultOf(child.resolved())),
					Doc:      cmp.Or(stringMember(child.src, "description"), stringMember(child.resolved().src, "description")),
				})
			}
			o.add(child, below, depth+1, true)
		case kwRef, kwAllOf:
			o.add(child, below, depth, certain)
		default:
			o.add(child, below, depth, !at.inPlace())
		}
	}
}

func defaultOf(n *node) string {
	if !n.has.has(kwDefault) {
		return ""
	}
	return n.src.Get("default").String()
}
