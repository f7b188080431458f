package avro

import (
	"fmt"
	"slices"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/jsontree"
)

const tagsKey = "confluent:tags"

// Tags lists the tagged records and fields depth first, those of references
// too. Their paths are ns.Record and ns.Record.field.
func (s *Schema) Tags() []compat.EntityTags {
	var tagged []compat.EntityTags
	seen := map[*node]bool{}
	var visit func(*node)
	visit = func(n *node) {
		if seen[n] {
			return
		}
		seen[n] = true
		if n.kind != recordKind {
			for part := range n.parts() {
				visit(part)
			}
			return
		}
		if tags := n.tags(); len(tags) > 0 {
			tagged = append(tagged, compat.EntityTags{Entity: compat.Entity{Path: n.name.String(), Type: compat.RecordEntity}, Tags: tags})
		}
		for i := range n.fields {
			f := &n.fields[i]
			if tags := f.tags(); len(tags) > 0 {
				tagged = append(tagged, compat.EntityTags{Entity: compat.Entity{Path: n.name.String() + "." + f.name, Type: compat.FieldEntity}, Tags: tags})
			}
			visit(f.typ)
		}
	}
	visit(s.root)
	return tagged
}

// WithTags adds, then removes, inline tags. A path may leave out the namespace.
func (s *Schema) WithTags(add, remove []compat.EntityTags) (compat.Schema, error) {
	// A tree of its own can be changed in place.
	draft, err := Parse(compat.Source{Text: s.text, References: s.references})
	if err != nil {
		return nil, err
	}
	records := draft.recordsByPath()
	for _, edit := range add {
		if err := retag(records, edit.Entity, func(tags []string) []string { return jsontree.Distinct(append(tags, edit.Tags...)) }); err != nil {
			return nil, err
		}
	}
	for _, edit := range remove {
		unwanted := make(map[string]bool, len(edit.Tags))
		for _, tag := range edit.Tags {
			unwanted[tag] = true
		}
		if err := retag(records, edit.Entity, func(tags []string) []string {
			return slices.DeleteFunc(tags, func(tag string) bool { return unwanted[tag] })
		}); err != nil {
			return nil, err
		}
	}
	return Format{}.Parse(compat.Source{Text: draft.print(stored), References: s.references})
}

// recordsByPath holds each record by its full name, and the first of each short name by that too.
func (s *Schema) recordsByPath() map[name]*node {
	records := map[name]*node{}
	for _, n := range s.root.reachable() {
		if n.kind != recordKind {
			continue
		}
		records[n.name] = n
		if short := (name{short: n.name.short}); records[short] == nil {
			records[short] = n
		}
	}
	return records
}

func retag(records map[name]*node, entity compat.Entity, edit func([]string) []string) error {
	record, target := locate(records, entity)
	if target == nil {
		return fmt.Errorf("the schema has no %s at %q; paths look like namespace.Record and namespace.Record.field", entity.Type, clip(entity.Path))
	}
	tags := edit(target.tags())
	if !record.referenced {
		target.setTags(tags)
	} else if !slices.Equal(tags, target.tags()) {
		return fmt.Errorf("%q is defined in a reference; change its tags in that subject", clip(entity.Path))
	}
	return nil
}

func locate(records map[name]*node, entity compat.Entity) (record *node, target *annotations) {
	path := nameIn("", entity.Path)
	if entity.Type == compat.RecordEntity {
		if record = records[path]; record != nil {
			return record, &record.annotations
		}
	} else if record = records[nameIn("", path.space)]; record != nil {
		if at := record.position(path.short); at >= 0 {
			return record, &record.fields[at].annotations
		}
	}
	return nil, nil
}

func (a *annotations) tags() []string { return a.object().Names(tagsKey) }

func (a *annotations) setTags(tags []string) {
	props := a.object()
	props.SetNames(tagsKey, tags)
	a.props = props.Items
}
