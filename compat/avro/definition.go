package avro

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/jsontree"
)

const (
	// MaxNamespaceLength bounds a namespace, which every name inside it repeats.
	MaxNamespaceLength = 1000
	// maxFixedSize is the longest array that Java can make.
	maxFixedSize = math.MaxInt32 - 8
)

// definition reads a record, an enum or a fixed.
func (p *parser) definition(k kind, value *jsontree.Node, space string) (*node, error) {
	written, err := p.require(value, "name", jsontree.String, "the "+k.String())
	if err != nil {
		return nil, err
	}
	if own := value.Get("namespace"); own.Is(jsontree.String) {
		space = own.Text
	}
	id := nameIn(space, written.Text)
	if err := p.checkTypeName(id, written); err != nil {
		return nil, err
	}
	n := p.declare(k, id, value)
	n.doc = docOf(value)
	n.props = p.properties(value, func(key string) bool { return isTypeKey(key) || k == enumKind && key == "default" })
	if n.aliases, err = p.aliases(value, func(alias *jsontree.Node) (string, error) { return p.typeAlias(alias, id.space) }); err != nil {
		return nil, err
	}
	switch k {
	case recordKind:
		err = p.record(n, value)
	case enumKind:
		err = p.enum(n, value)
	default:
		err = p.fixed(n, value)
	}
	p.size += nodeSize + mapEntrySize*(1+len(n.positions))
	// The first definition of a name is the one that counts.
	return p.types[id], err
}

// declare returns the node to fill in, which earlier uses may already point to.
func (p *parser) declare(k kind, id name, at *jsontree.Node) *node {
	n := p.types[id]
	switch {
	case n == nil:
		n = &node{name: id}
		p.types[id] = n
	case n.kind != undefinedKind:
		n = &node{name: id}
		p.repeats = append(p.repeats, placed{n, at})
	}
	n.kind, n.referenced = k, p.inReference
	return n
}

func (p *parser) record(n *node, value *jsontree.Node) error {
	list, err := p.require(value, "fields", jsontree.Array, "the record")
	if err != nil {
		return err
	}
	n.isError = value.Get("type").Text == "error"
	n.fields = make([]field, len(list.Items))
	p.size += fieldSize * len(n.fields)
	for i := range n.fields {
		if err := p.field(&n.fields[i], &list.Items[i], n.name.space); err != nil {
			return err
		}
	}
	var repeat int
	if n.positions, repeat = index(len(n.fields), func(i int) string { return n.fields[i].name }); repeat >= 0 {
		return p.faultf(&list.Items[repeat], "%s has two fields named %s; rename one", clip(n.name.short), clip(n.fields[repeat].name))
	}
	p.records = append(p.records, placedRecord{n, list.Items})
	return nil
}

func (p *parser) field(f *field, value *jsontree.Node, space string) error {
	if value.Kind != jsontree.Object {
		return p.faultf(value, `a field is an object with "name" and "type", not %s`, clip(value.String()))
	}
	written, err := p.require(value, "name", jsontree.String, "the field")
	if err != nil {
		return err
	}
	f.name = written.Text
	if err := p.checkName(f.name, written, "field name"); err != nil {
		return err
	}
	typ := value.Get("type")
	if typ == nil {
		return p.faultf(value, `the field %s needs "type"`, clip(f.name))
	}
	if f.typ, err = p.node(typ, space); err != nil {
		return err
	}
	if f.def, err = p.fieldDefault(value.Get("default"), f.typ); err != nil {
		return err
	}
	if f.order, err = p.order(value.Get("order")); err != nil {
		return err
	}
	f.doc, f.props = docOf(value), p.properties(value, isFieldKey)
	f.aliases, err = p.aliases(value, func(alias *jsontree.Node) (string, error) { return alias.Text, nil })
	return err
}

func isFieldKey(key string) bool {
	switch key {
	case "name", "type", "default", "doc", "order", "aliases":
		return true
	}
	return false
}

func (p *parser) order(value *jsontree.Node) (string, error) {
	if value == nil {
		return "", nil
	}
	switch order := strings.ToLower(value.Text); order {
	case "ascending":
		return "", nil
	case "descending", "ignore":
		return order, nil
	}
	return "", p.faultf(value, `"order" is "ascending", "descending" or "ignore", not %s`, clip(value.String()))
}

func (p *parser) enum(n *node, value *jsontree.Node) error {
	list, err := p.require(value, "symbols", jsontree.Array, "the enum")
	if err != nil {
		return err
	}
	n.symbols = make([]string, len(list.Items))
	p.size += 16 * len(n.symbols)
	for i := range list.Items {
		symbol := &list.Items[i]
		if symbol.Kind != jsontree.String {
			return p.faultf(symbol, "a symbol is a name in quotes, not %s", clip(symbol.String()))
		}
		if err := p.checkName(symbol.Text, symbol, "symbol"); err != nil {
			return err
		}
		n.symbols[i] = symbol.Text
	}
	var repeat int
	if n.positions, repeat = index(len(n.symbols), func(i int) string { return n.symbols[i] }); repeat >= 0 {
		return p.faultf(&list.Items[repeat], "%s lists the symbol %s twice; drop one", clip(n.name.short), clip(n.symbols[repeat]))
	}
	if fallback := value.Get("default"); fallback.Is(jsontree.String) {
		if n.fallback = fallback.Text; n.position(n.fallback) < 0 {
			return p.faultf(fallback, "the default %q is not a symbol of %s; add it or choose another", clip(n.fallback), clip(n.name.short))
		}
	}
	return nil
}

func (p *parser) fixed(n *node, value *jsontree.Node) error {
	written, err := p.require(value, "size", jsontree.Number, "the fixed")
	if err != nil {
		return err
	}
	size, ok := integer(written, 32)
	if !ok || size < 0 || size > maxFixedSize {
		return p.faultf(written, `"size" is a whole number from 0 to %d, not %s`, maxFixedSize, clip(written.Text))
	}
	n.size = int(size)
	n.logical = logicalOf(n)
	return nil
}

func docOf(value *jsontree.Node) *string {
	if doc := value.Get("doc"); doc.Is(jsontree.String) {
		return new(doc.Text)
	}
	return nil
}

// aliases reads the aliases of a type or a field, each once.
func (p *parser) aliases(owner *jsontree.Node, read func(*jsontree.Node) (string, error)) ([]string, error) {
	list := owner.Get("aliases")
	if list == nil {
		return nil, nil
	}
	if list.Kind != jsontree.Array {
		return nil, p.faultf(list, `"aliases" is a list of names, not %s`, clip(list.String()))
	}
	aliases := make([]string, len(list.Items))
	for i := range list.Items {
		item := &list.Items[i]
		if item.Kind != jsontree.String {
			return nil, p.faultf(item, "an alias is a name in quotes, not %s", clip(item.String()))
		}
		var err error
		if aliases[i], err = read(item); err != nil {
			return nil, err
		}
		p.size += 16 + len(aliases[i])
	}
	return jsontree.Distinct(aliases), nil
}

func (p *parser) typeAlias(written *jsontree.Node, space string) (string, error) {
	alias := nameIn(space, written.Text)
	if p.strict {
		if err := p.checkName(alias.short, written, "alias"); err != nil {
			return "", err
		}
	}
	if alias.space == "" && space != "" {
		return "." + alias.short, nil
	}
	return alias.String(), nil
}

func (p *parser) checkTypeName(id name, at *jsontree.Node) error {
	if len(id.space) > MaxNamespaceLength {
		return &compat.LimitError{What: "a namespace's length", Limit: MaxNamespaceLength}
	}
	if id.space == "" && kindNamed(id.short).primitive() {
		return p.faultf(at, "%s is a built-in type; choose another name or add a namespace", id.short)
	}
	if p.strict && id.space != "" {
		for part := range strings.SplitSeq(id.space, ".") {
			if err := p.checkName(part, at, "part of a namespace"); err != nil {
				return err
			}
		}
	}
	return p.checkName(id.short, at, "type name")
}

func (p *parser) checkName(text string, at *jsontree.Node, what string) error {
	if isName(text, p.strict) {
		return nil
	}
	return p.faultf(at, "%q is not a valid %s; use A-Z, a-z, 0-9 and _, and do not begin with a digit", clip(text), what)
}

func isName(text string, asciiOnly bool) bool {
	for i, r := range text {
		switch {
		case 'a' <= r|0x20 && r|0x20 <= 'z' || r == '_':
		case r >= utf8.RuneSelf && asciiOnly:
			return false
		case i > 0 && unicode.IsDigit(r) || unicode.IsLetter(r):
		default:
			return false
		}
	}
	return text != ""
}
