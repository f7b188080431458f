package protobuf

import (
	"slices"

	"github.com/schemalog/schemalog/compat"
)

// maxOutlinePath keeps paths short; a message further down starts a path of its own.
const maxOutlinePath = 256

// An outline gives each message one place, and so each field one path: under
// the first field that has the message as its type, or else under its own name.
type outline struct {
	schema *Schema
	// order lists the messages that have a place.
	order  []*message
	places map[*message]place
}

// A place is the field that a message is listed under, nil for its own name.
type place struct {
	under *field
	owner *message
}

func (s *Schema) outline() *outline {
	o := &outline{schema: s, places: map[*message]place{}}
	for m := range s.content().allMessages() {
		if !m.isMapEntry {
			o.add(m, place{}, 0)
		}
	}
	for _, scope := range s.file.allScopes() {
		for _, e := range scope.extends {
			o.add(e.message, place{}, 0)
		}
	}
	return o
}

func (o *outline) add(m *message, at place, pathLength int) {
	if _, placed := o.places[m]; placed || m == nil || m.file.builtIn && m.file != o.schema.content() || pathLength > maxOutlinePath {
		return
	}
	o.places[m], o.order = at, append(o.order, m)
	if at.under == nil {
		pathLength = len(m.localName())
	}
	for _, f := range o.fields(m) {
		o.add(f.valueField().message, place{f, m}, pathLength+1+len(f.name))
	}
}

// fields lists a message's fields as they are stored, then its extensions.
func (o *outline) fields(m *message) []*field {
	extensions := slices.DeleteFunc(slices.Clone(o.schema.extended[m]), func(f *field) bool { return f.extend == nil })
	return append(m.members(), extensions...)
}

// valueField is the value of a map, and any other field itself.
func (f *field) valueField() *field {
	if !f.isMap() {
		return f
	}
	_, val := f.entry()
	return val
}

func (o *outline) path(m *message) string {
	if at := o.places[m]; at.under != nil {
		return o.path(at.owner) + "." + at.under.name
	}
	return m.localName()
}

// Fields lists the first message's fields. Each later message that no field
// before it has as its type follows under a row of its own.
func (s *Schema) Fields() []compat.Field {
	o := s.outline()
	var rows []compat.Field
	for i, m := range o.order {
		switch {
		case i == 0:
			rows = o.appendRows(rows, m, 0)
		case o.places[m].under == nil:
			name := m.localName()
			rows = append(rows, compat.Field{Path: name, Name: name, Type: "message", Doc: docOf(m.options, messageMeta)})
			rows = o.appendRows(rows, m, 1)
		}
	}
	return rows
}

func (o *outline) appendRows(rows []compat.Field, m *message, depth int) []compat.Field {
	path := o.path(m)
	for _, f := range o.fields(m) {
		row := compat.Field{
			Path: path + "." + f.name, Name: f.name, Depth: depth, Type: f.typeText(),
			Required: f.isRequired, Default: optionalText(f.defaultValue), Doc: docOf(f.options, fieldMeta),
		}
		if f.oneof != nil {
			row.Type += " (oneof " + f.oneof.name + ")"
		}
		rows = append(rows, row)
		if inner := f.valueField().message; o.places[inner].under == f {
			rows = o.appendRows(rows, inner, depth+1)
		}
	}
	return rows
}

func docOf(options []option, meta string) string { return lookUpOption(options, meta).textAt("doc") }

func optionalText(v *value) string {
	if v == nil {
		return ""
	}
	return v.String()
}

// typeText is the label and type for people, the same however the name is spelled.
func (f *field) typeText() string {
	if f.isMap() {
		key, val := f.entry()
		return "map<" + key.typeName + ", " + val.bareTypeText() + ">"
	}
	if f.label == noLabel {
		return f.bareTypeText()
	}
	return labelWords[f.label] + " " + f.bareTypeText()
}

func (f *field) bareTypeText() string {
	switch target := f.target(); {
	case target == nil:
		return f.typeName
	case f.form == groupForm:
		return "group " + target.name
	case target.file.pkg == f.file.pkg:
		return target.localName()
	default:
		return target.fullName()
	}
}
