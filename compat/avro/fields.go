package avro

import (
	"strings"

	"github.com/schemalog/schemalog/compat"
)

// A path begins with the root type's short name and adds each field's name.
// Arrays and maps add nothing. A union adds a record's name where it holds several.

func rootPath(root *node) string {
	for root.items != nil {
		root = root.items
	}
	if root.kind.named() {
		return clip(root.name.short)
	}
	if records, only := recordsOf(root); records == 1 {
		return clip(only.name.short)
	}
	return ""
}

func branchLabel(union, branch *node) string {
	if branch.kind == recordKind {
		if records, _ := recordsOf(union); records > 1 {
			return branch.name.short
		}
	}
	return ""
}

// recordsOf counts a union's records as far as two, and returns one of them.
func recordsOf(union *node) (count int, record *node) {
	for _, branch := range union.branches {
		if branch.kind == recordKind {
			if count, record = count+1, branch; count > 1 {
				break
			}
		}
	}
	return count, record
}

// joinPath drops the start of a very long path, which every field below would repeat.
func joinPath(path, label string) string {
	const longest = 1000
	if path == "" || label == "" {
		return path + label
	}
	if len(path) > longest {
		path = "…" + strings.ToValidUTF8(path[len(path)-longest:], "")
	}
	return path + "." + label
}

// Fields lists the fields depth first. A record is opened at its first use only.
// A field is required if it has no default.
func (s *Schema) Fields() []compat.Field {
	o := outline{opened: map[*node]bool{}}
	o.add(s.root, rootPath(s.root), 0)
	return o.rows
}

type outline struct {
	rows   []compat.Field
	opened map[*node]bool
}

func (o *outline) add(n *node, path string, depth int) {
	if n.kind != recordKind {
		for part := range n.parts() {
			o.add(part, joinPath(path, branchLabel(n, part)), depth)
		}
		return
	}
	if o.opened[n] {
		return
	}
	o.opened[n] = true
	for i := range n.fields {
		f := &n.fields[i]
		row := compat.Field{
			Path: joinPath(path, f.name), Name: f.name, Depth: depth, Type: f.typ.String(),
			Required: f.def == nil, Default: valueText(f.def), Doc: f.docText(),
		}
		o.rows = append(o.rows, row)
		o.add(f.typ, row.Path, depth+1)
	}
}
