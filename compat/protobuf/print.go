package protobuf

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/schemalog/schemalog/compat"
)

// maxPrintedBytes bounds stored text, which indents and full names can make
// far longer than its source.
const maxPrintedBytes = 32 << 20

// A printer writes the text that Confluent stores, down to the indent on blank lines.
type printer struct {
	out       []byte
	depth     int
	midLine   bool
	isEdition bool
}

func printFile(f *file) (string, error) {
	p := &printer{out: make([]byte, 0, 2048), isEdition: f.syntax == editions}
	if p.isEdition {
		p.line("edition = ", quote(f.edition, false), ";")
	} else if f.syntax != "" {
		p.line("syntax = ", quote(f.syntax, false), ";")
	}
	if f.pkg != "" {
		p.line("package ", f.pkg, ";")
	}
	p.blankIf(len(f.imports)+len(f.publicImports) > 0)
	for _, path := range f.imports {
		p.line("import ", quote(path, false), ";")
	}
	for _, path := range f.publicImports {
		p.line("import public ", quote(path, false), ";")
	}
	p.blankIf(len(f.options) > 0)
	each(f.options, p.optionStatement)
	p.blankIf(len(f.messages)+len(f.enums) > 0)
	each(f.messages, p.message)
	each(f.enums, p.enum)
	p.blankIf(len(f.extends) > 0)
	each(f.extends, p.extend)
	p.blankIf(len(f.services) > 0)
	each(f.services, p.service)
	if len(p.out) > maxPrintedBytes {
		return "", &compat.LimitError{What: "bytes of stored text", Limit: maxPrintedBytes}
	}
	return string(p.out), nil
}

func (p *printer) write(parts ...string) {
	if len(p.out) > maxPrintedBytes {
		return
	}
	if !p.midLine {
		for range p.depth {
			p.out = append(p.out, "  "...)
		}
	}
	for _, part := range parts {
		p.out = append(p.out, part...)
	}
	p.midLine = true
}

func (p *printer) line(parts ...string) {
	p.write(parts...)
	p.write("\n")
	p.midLine = false
}

// blankIf opens a part of a body: it ends the line of the brace, or leaves a blank one.
func (p *printer) blankIf(present bool) {
	if present {
		p.line()
	}
}

func each[T any](items []T, visit func(T)) {
	for _, item := range items {
		visit(item)
	}
}

func indented[T any](p *printer, items []T, visit func(T)) {
	p.depth++
	each(items, visit)
	p.depth--
}

func section[T any](p *printer, items []T, visit func(T)) {
	p.blankIf(len(items) > 0)
	indented(p, items, visit)
}

// commaLines writes one item to a line between two brackets.
func commaLines[T any](p *printer, open, closing string, items []T, visit func(T)) {
	p.line(open)
	left := len(items)
	indented(p, items, func(item T) {
		visit(item)
		if left--; left > 0 {
			p.write(",")
		}
		p.line()
	})
	p.write(closing)
}

// bracketed is commaLines, but keeps a single item on the current line.
func bracketed[T any](p *printer, items []T, visit func(T)) {
	if len(items) != 1 {
		commaLines(p, "[", "]", items, visit)
		return
	}
	p.write("[")
	visit(items[0])
	p.write("]")
}

func (p *printer) message(m *message) {
	p.write("message ", m.name)
	p.messageBody(m)
}

func (p *printer) messageBody(m *message) {
	fields, groups := splitGroups(m.fields)
	p.write(" {")
	section(p, m.reserved, p.reserved)
	section(p, m.options, p.optionStatement)
	section(p, fields, p.field)
	section(p, m.oneofs, p.oneof)
	section(p, groups, p.field)
	section(p, m.extensionRanges, func(s statement) { p.statement("extensions ", s) })
	section(p, m.extends, p.extend)
	p.blankIf(len(m.messages)+len(m.enums) > 0)
	indented(p, m.messages, p.message)
	indented(p, m.enums, p.enum)
	p.line("}")
}

func (p *printer) oneof(o *oneof) {
	fields, groups := splitGroups(o.fields)
	p.write("oneof ", o.name, " {")
	section(p, o.options, p.optionStatement)
	section(p, fields, p.field)
	section(p, groups, p.field)
	p.line("}")
}

func (p *printer) extend(e *extend) {
	p.write("extend ", e.typeName, " {")
	section(p, e.fields, p.field)
	p.line("}")
}

func (p *printer) field(f *field) {
	if f.label != noLabel {
		p.write(labelWords[f.label], " ")
	}
	switch f.form {
	case mapForm:
		key, val := f.entry()
		p.write("map<", key.typeName, ", ", val.typeName, "> ", f.name)
	case groupForm:
		p.write("group ", f.message.name)
	default:
		p.write(f.typeName, " ", f.name)
	}
	p.write(" = ", itoa(f.number))
	options := f.options[:len(f.options):len(f.options)]
	if f.defaultValue != nil {
		options = append(options, option{name: "default", value: *f.defaultValue})
	}
	if f.jsonName != nil {
		options = append(options, option{name: "json_name", value: *f.jsonName})
	}
	p.inlineOptions(options)
	if f.form == groupForm {
		p.messageBody(f.message)
	} else {
		p.line(";")
	}
}

func (p *printer) enum(e *enum) {
	p.write("enum ", e.name, " {")
	p.blankIf(len(e.reserved)+len(e.options)+len(e.values) > 0)
	indented(p, e.reserved, p.reserved)
	indented(p, e.options, p.optionStatement)
	indented(p, e.values, func(v enumValue) {
		p.write(v.name, " = ", itoa(v.number))
		p.inlineOptions(v.options)
		p.line(";")
	})
	p.line("}")
}

func (p *printer) reserved(s statement) { p.statement("reserved ", s) }

func (p *printer) statement(keyword string, s statement) {
	var items []string
	for _, numbers := range s.spans {
		items = append(items, numbers.String())
	}
	for _, name := range s.names {
		if !p.isEdition {
			name = quote(name, false)
		}
		items = append(items, name)
	}
	p.write(keyword, strings.Join(items, ", "))
	p.inlineOptions(s.options)
	p.line(";")
}

func (s span) String() string {
	switch {
	case !s.isRange:
		return itoa(s.first)
	case s.last >= maxFieldNumber:
		return itoa(s.first) + " to max"
	}
	return itoa(s.first) + " to " + itoa(s.last)
}

func (p *printer) service(s *service) {
	p.write("service ", s.name, " {")
	section(p, s.options, p.optionStatement)
	section(p, s.methods, func(m *method) {
		p.write("rpc ", m.name, " ", m.signature())
		if len(m.options) > 0 {
			p.write(" {")
			section(p, m.options, p.optionStatement)
			p.write("}")
		}
		p.line(";")
	})
	p.line("}")
}

func (m *method) signature() string {
	stream := map[bool]string{true: "stream "}
	return "(" + stream[m.streamsInput] + m.input.typeName + ") returns (" + stream[m.streamsBack] + m.output.typeName + ")"
}

func (p *printer) optionStatement(o option) {
	p.write("option ")
	p.option(o)
	p.line(";")
}

func (p *printer) inlineOptions(options []option) {
	if len(options) > 0 {
		p.write(" ")
		bracketed(p, options, p.option)
	}
}

func (p *printer) option(o option) {
	p.write(o.printedName(), " = ")
	if o.value.kind == listValue {
		bracketed(p, o.value.items, p.value)
	} else {
		p.value(o.value)
	}
}

var parenthesize = strings.NewReplacer("[", "(", "]", ")")

func (o option) printedName() string {
	name := o.name
	if o.isCustom {
		name = "(" + name + ")"
	}
	if o.path != nil {
		name += "." + parenthesize.Replace(strings.Join(o.path, "."))
	}
	return name
}

func (p *printer) value(v value) {
	switch v.kind {
	case aggregateValue:
		commaLines(p, "{", "}", v.entries, func(e entry) {
			p.write(e.key, ": ")
			p.value(e.value)
		})
	case listValue:
		commaLines(p, "[", "]", v.items, p.value)
	case stringValue, bytesValue:
		p.write(quote(v.text, v.kind == bytesValue))
	default:
		p.write(v.text)
	}
}

// String spells the value on one line.
func (v value) String() string {
	var p printer
	p.value(v)
	lines := strings.Split(string(p.out), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimLeft(line, " ")
	}
	return strings.Join(lines, " ")
}

func itoa(number int32) string { return strconv.Itoa(int(number)) }

func quote(text string, asBytes bool) string { return `"` + escape(text, asBytes) + `"` }

// escape adds to Confluent's escapes an octal one for each byte that would not survive as text.
func escape(text string, asBytes bool) string {
	const special, letters = "\a\b\f\n\r\t\v\\'\"", `abfnrtv\'"`
	var out strings.Builder
	for text != "" {
		c, size := utf8.DecodeRuneInString(text)
		switch i := strings.IndexByte(special, text[0]); {
		case i >= 0:
			out.WriteString(`\` + letters[i:i+1])
		case c == 0 || c == utf8.RuneError && size == 1 || asBytes && (c < ' ' || c > '~'):
			fmt.Fprintf(&out, `\%03o`, text[0])
			size = 1
		default:
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}
