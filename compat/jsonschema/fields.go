package jsonschema

import (
	"cmp"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/jsontree"
)

// maxPathLength ends an outline or a list of changes where a chain of $refs
// would make their paths grow with the square of the text.
const maxPathLength = 1024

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
	// notes spares reading one definition for each of its uses.
	notes map[*node]notes
}

type notes struct{ fallback, doc string }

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
				own, target := o.notesOf(child), o.notesOf(child.resolved())
				o.fields = append(o.fields, compat.Field{
					Path: below, Name: at.name, Depth: depth, Type: child.describe(),
					Required: certain && n.object.requires(at.name),
					Default:  cmp.Or(own.fallback, target.fallback), Doc: cmp.Or(own.doc, target.doc),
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

func (o *outline) notesOf(n *node) notes {
	found, ok := o.notes[n]
	if !ok && (n.has.has(kwDefault) || n.has.has(kwDescription)) {
		found.doc = stringMember(n.src, "description")
		if fallback := n.src.Get("default"); fallback != nil {
			found.fallback = fallback.String()
		}
		put(&o.notes, n, found)
	}
	return found
}
