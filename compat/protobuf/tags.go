package protobuf

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalog/schemalog/compat"
)

// Tags lists the messages and fields with tags in their confluent.Meta option.
// A path starts at a top-level message, without the package.
func (s *Schema) Tags() []compat.EntityTags {
	var all []compat.EntityTags
	add := func(d *declared, entityType compat.EntityType, meta value) {
		if tags := distinct(meta.get("tags"), textOf); len(tags) > 0 {
			all = append(all, compat.EntityTags{Entity: compat.Entity{Path: d.localName(), Type: entityType}, Tags: convert(tags, textOf)})
		}
	}
	for m := range s.file.allMessages() {
		add(&m.declared, compat.RecordEntity, lookUpOption(m.options, messageMeta))
		members := m.members()
		for _, f := range slices.Concat(members[len(m.fields):], m.fields) {
			add(&f.declared, compat.FieldEntity, lookUpOption(f.options, fieldMeta))
		}
	}
	return all
}

func textOf(v value) string { return v.text }

// WithTags adds, then removes, inline tags.
func (s *Schema) WithTags(add, remove []compat.EntityTags) (compat.Schema, error) {
	return s.edit(func(f *file) error {
		for i, change := range slices.Concat(add, remove) {
			options, name, err := f.taggable(change.Entity)
			if err != nil {
				return err
			}
			*options = retag(*options, name, change.Tags, i < len(add))
		}
		return nil
	})
}

// taggable finds an entity's options, and names the one that holds its tags.
func (f *file) taggable(entity compat.Entity) (*[]option, string, error) {
	path := strings.Split(strings.TrimPrefix(entity.Path, "."), ".")
	var m *message
	for inner := f.messages; len(path) > 1 || len(path) == 1 && entity.Type == compat.RecordEntity; path = path[1:] {
		i := slices.IndexFunc(inner, func(m *message) bool { return m.name == path[0] })
		if i < 0 {
			break
		}
		m = inner[i]
		inner = slices.Concat(m.messages, inlineMessages(m.members()))
	}
	if entity.Type == compat.RecordEntity {
		if len(path) > 0 {
			return nil, "", fmt.Errorf("the schema has no message %q; a path reads Message or Outer.Inner, without the package", entity.Path)
		}
		return &m.options, messageMeta, nil
	}
	if m != nil {
		rest := strings.Join(path, ".")
		for _, member := range m.members() {
			if rest == member.name || member.oneof != nil && rest == member.oneof.name+"."+member.name {
				return &member.options, fieldMeta, nil
			}
		}
	}
	return nil, "", fmt.Errorf("the schema has no field %q; a path reads Message.field, without the package", entity.Path)
}

// retag changes the tags in one option. Like Confluent, it leaves every option of the entity as an aggregate.
func retag(options []option, name string, tags []string, adding bool) []option {
	named := map[string]bool{}
	each(tags, func(tag string) { named[tag] = true })
	if adding && len(tags) > 0 {
		items := distinct(convert(tags, stringOf), textOf)
		options = append(options, option{name: name, isCustom: true, path: []string{"tags"}, value: listOf(items)})
	}
	var merged []option
	for _, group := range inJavaOrder(groupBy(options, option.bareName)) {
		o := mergeOptions(group)
		if o.bareName() != name {
			// Merging the values of a repeated option would lose some.
			if o.value.kind != aggregateValue || o.extension != nil && o.extension.label == repeated || !o.isCustom {
				merged = append(merged, group...)
				continue
			}
		} else if !adding {
			o.value = withoutTags(o.value, named)
		}
		if o.bareName() != name || len(o.value.entries) > 0 {
			merged = append(merged, o)
		}
	}
	return merged
}

func withoutTags(meta value, unwanted map[string]bool) value {
	var entries []entry
	for _, e := range meta.entries {
		if e.key == "tags" {
			e.value = listOf(slices.DeleteFunc(e.value.elements(), func(tag value) bool { return unwanted[tag.text] }))
		}
		if e.key != "tags" || len(e.value.items) > 0 {
			entries = append(entries, e)
		}
	}
	return aggregateOf(entries...)
}

// inJavaOrder sorts options as a small Java HashMap lists their names, so that
// a tagged schema gets the text, and so the GUID, that Confluent gives it.
func inJavaOrder(groups [][]option) [][]option {
	bucket := func(group []option) uint32 {
		var hash uint32
		for _, c := range group[0].bareName() {
			hash = 31*hash + uint32(c)
		}
		return (hash ^ hash>>16) % 16
	}
	slices.Reverse(groups)
	slices.SortStableFunc(groups, func(a, b []option) int { return cmp.Compare(bucket(a), bucket(b)) })
	return groups
}
