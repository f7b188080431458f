package protobuf

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schemalog/schemalog/compat"
)

// A part is one comparable piece of a schema. Parts match by what and key.
type part struct {
	what, key string
	// path is empty for a part that shares the path of the one around it.
	path string
	// text is compared where there are no parts inside, and otherwise only shown.
	text  string
	parts []part
}

// Changes lists every difference from old. Fields match by number, all else by name.
func (s *Schema) Changes(old compat.Schema) []compat.Change {
	return diffParts(nil, "", old.(*Schema).parts(), s.parts())
}

func diffParts(changes []compat.Change, path string, before, after []part) []compat.Change {
	type identity struct{ what, key string }
	places := make(map[identity]int, len(before))
	for i, p := range before {
		places[identity{p.what, p.key}] = i
	}
	matched := map[identity]bool{}
	kept := map[string][]int{}
	for _, now := range after {
		at := cmp.Or(now.path, path)
		i, existed := places[identity{now.what, now.key}]
		if !existed {
			changes = append(changes, compat.Change{Kind: compat.Added, Path: at, What: now.what, After: now.text})
			continue
		}
		matched[identity{now.what, now.key}], kept[now.what] = true, append(kept[now.what], i)
		if was := before[i]; was.parts != nil || now.parts != nil {
			changes = diffParts(changes, at, was.parts, now.parts)
		} else if was.text != now.text {
			changes = append(changes, compat.Change{Kind: compat.Changed, Path: at, What: now.what, Before: was.text, After: now.text})
		}
	}
	for _, was := range before {
		if !matched[identity{was.what, was.key}] {
			changes = append(changes, compat.Change{Kind: compat.Removed, Path: cmp.Or(was.path, path), What: was.what, Before: was.text})
		}
	}
	for _, what := range []string{"message", "field", "symbol"} {
		if order := kept[what]; !slices.IsSorted(order) {
			keys := func(order []int) string {
				return strings.Join(convert(order, func(i int) string { return before[i].key }), ", ")
			}
			changes = append(changes, compat.Change{
				Kind: compat.Changed, Path: path, What: what + " order", Before: keys(slices.Sorted(slices.Values(order))), After: keys(order),
			})
		}
	}
	return changes
}

// attribute is a part without a key, absent where its text is empty.
func attribute(what, text string) []part {
	if text == "" {
		return nil
	}
	return []part{{what: what, text: text}}
}

func (s *Schema) parts() []part {
	f, o := s.file, s.outline()
	parts := slices.Concat(attribute("syntax", strings.TrimSpace(f.syntax+" "+f.edition)), attribute("package", f.pkg), optionParts(f.options))
	for _, path := range f.imports {
		parts = append(parts, part{what: "import", key: path, text: path})
	}
	for _, path := range f.publicImports {
		parts = append(parts, part{what: "public import", key: path, text: path})
	}
	parts = append(parts, o.declarationParts(&f.declarations)...)
	parts = append(parts, convert(f.services, servicePart)...)
	return append(parts, o.importedParts()...)
}

// importedParts covers the types from other files that the schema's data can hold.
func (o *outline) importedParts() []part {
	var parts []part
	seen := map[*enum]bool{}
	for _, m := range o.order {
		if m.file != o.schema.file {
			p := o.messagePart(m)
			p.what, p.key = "imported message", m.fullName()
			parts = append(parts, p)
		}
		for _, f := range o.fields(m) {
			if e := f.valueField().enum; e != nil && e.file != o.schema.file && !e.file.builtIn && !seen[e] {
				seen[e] = true
				p := enumPart(e)
				p.what, p.key = "imported enum", e.fullName()
				parts = append(parts, p)
			}
		}
	}
	return parts
}

func (o *outline) declarationParts(d *declarations) []part {
	var parts []part
	for _, m := range d.messages {
		if !m.isMapEntry {
			parts = append(parts, o.messagePart(m))
		}
	}
	for _, f := range d.extensions() {
		p := o.fieldPart(f.localName(), f)
		p.what, p.key = "extension", f.extend.qualifiedName()+" "+p.key
		parts = append(parts, p)
	}
	return append(parts, convert(d.enums, enumPart)...)
}

func (o *outline) messagePart(m *message) part {
	path := o.path(m)
	p := part{what: "message", key: m.name, path: path, text: m.localName(), parts: optionParts(m.options)}
	for _, f := range m.members() {
		p.parts = append(p.parts, o.fieldPart(path+"."+f.name, f))
	}
	for _, choice := range m.oneofs {
		p.parts = append(p.parts, part{what: "oneof", key: choice.name, path: path + "." + choice.name, text: choice.name, parts: optionParts(choice.options)})
	}
	p.parts = slices.Concat(p.parts, statementParts("reserved", m.reserved), statementParts("extensions", m.extensionRanges))
	if m.file == o.schema.file {
		p.parts = append(p.parts, o.declarationParts(&m.declarations)...)
	}
	return p
}

func (o *outline) fieldPart(path string, f *field) part {
	p := part{what: "field", key: itoa(f.number), path: path, text: f.typeText() + " " + f.name + " = " + itoa(f.number)}
	p.parts = slices.Concat(
		attribute("name", f.name), attribute("type", f.typeText()), attribute("default", optionalText(f.defaultValue)),
		attribute("json_name", optionalText(f.jsonName)), optionParts(f.options),
	)
	if f.oneof != nil {
		p.parts = append(p.parts, attribute("oneof", f.oneof.name)...)
	}
	if f.form == groupForm && f.file == o.schema.file {
		p.parts = append(p.parts, o.messagePart(f.message))
	}
	return p
}

func enumPart(e *enum) part {
	path := e.localName()
	p := part{what: "enum", key: e.name, path: path, text: path, parts: slices.Concat(optionParts(e.options), statementParts("reserved", e.reserved))}
	for _, v := range e.values {
		p.parts = append(p.parts, part{
			what: "symbol", key: v.name, path: path + "." + v.name, text: v.name + " = " + itoa(v.number),
			parts: append(attribute("number", itoa(v.number)), optionParts(v.options)...),
		})
	}
	return p
}

func servicePart(s *service) part {
	p := part{what: "service", key: s.name, path: s.name, text: s.name, parts: optionParts(s.options)}
	for _, m := range s.methods {
		qualified := *m
		qualified.input.typeName, qualified.output.typeName = m.input.qualifiedName(), m.output.qualifiedName()
		p.parts = append(p.parts, part{
			what: "rpc", key: m.name, path: s.name + "." + m.name, text: m.name + " " + m.signature(),
			parts: append(attribute("type", qualified.signature()), optionParts(m.options)...),
		})
	}
	return p
}

func statementParts(what string, statements []statement) []part {
	return convert(splitStatements(statements), func(s statement) part {
		text := strings.Join(append(convert(s.spans, span.String), s.names...), "")
		return part{what: what, key: text, text: text, parts: optionParts(s.options)}
	})
}

func optionParts(options []option) []part {
	return convert(groupBy(options, option.printedName), func(group []option) part {
		values := convert(group, func(o option) string { return o.value.String() })
		name := group[0].printedName()
		return part{what: "option", key: name, text: name + " = " + strings.Join(values, ", ")}
	})
}
