package avro

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/schemalog/schemalog/compat/jsontree"
)

// A style is one of the ways to print a schema.
type style uint8

const (
	// stored is the text that the registry keeps.
	stored style = iota
	// normalized is the text that it keeps under normalize=true.
	normalized
	// resolved is stored with the references inlined. So are all that follow.
	resolved
	// canonical is one text for all equivalent schemas.
	canonical
	// identity is what two definitions of a name must agree on.
	identity
	// standalone holds only what a data library acts on.
	standalone
	// forGoavro is standalone without the defaults that goavro gets wrong.
	forGoavro
)

func (s style) inlines() bool { return s >= resolved }
func (s style) sorts() bool   { return s == normalized || s == canonical || s == identity }
func (s style) forData() bool { return s >= standalone }

type printer struct {
	buf     []byte
	style   style
	types   map[name]*node
	printed map[name]bool
	// deepest is the greatest nesting of JSON so far.
	deepest  int
	defaults defaultChecker
}

var printers = sync.Pool{New: func() any { return &printer{printed: map[name]bool{}} }}

func newPrinter(s *Schema, style style) *printer {
	p := printers.Get().(*printer)
	p.style, p.types = style, s.types
	return p
}

func (p *printer) release() {
	const maxPooled = 128 << 10
	if cap(p.buf) <= maxPooled {
		clear(p.printed)
		*p = printer{buf: p.buf[:0], printed: p.printed}
		printers.Put(p)
	}
}

func (s *Schema) print(style style) string {
	p := newPrinter(s, style)
	defer p.release()
	p.node(s.root, "", 1)
	return string(p.buf)
}

// sameDefinition compares two definitions of a name, docs and aliases aside.
func sameDefinition(a, b *node) bool {
	return (&Schema{root: a}).print(identity) == (&Schema{root: b}).print(identity)
}

func (p *printer) raw(text string)    { p.buf = append(p.buf, text...) }
func (p *printer) quoted(text string) { p.buf = jsontree.AppendString(p.buf, text) }

func (p *printer) key(key string) {
	p.raw(`,"`)
	p.raw(key)
	p.raw(`":`)
}

// word prints text that needs no escapes.
func (p *printer) word(text string) { p.buf = append(append(append(p.buf, '"'), text...), '"') }

func (p *printer) separate(i int) {
	if i > 0 {
		p.buf = append(p.buf, ',')
	}
}

// node prints a type, whose brackets would be the depth-th to open.
func (p *printer) node(n *node, space string, depth int) {
	switch {
	case n.kind.primitive() && (n.props == nil || p.style.forData() && n.logical == nil):
		p.word(n.name.short)
		return
	case n.kind.named() && (p.printed[n.name] || n.exported && !p.style.inlines() || p.style == identity && depth > 1):
		p.use(n.name, space)
		return
	}
	p.deepest = max(p.deepest, depth)
	switch {
	case n.kind.named():
		p.definition(n, space, depth)
	case n.kind == unionKind:
		p.raw("[")
		for i, branch := range n.branches {
			p.separate(i)
			p.node(branch, space, depth+1)
		}
		p.raw("]")
	default:
		p.raw(`{"type":`)
		p.word(n.name.short)
		if n.items != nil {
			p.key(n.kind.itemsKey())
			p.node(n.items, space, depth+1)
		}
		p.properties(n.props, n.logical, depth)
		p.raw("}")
	}
}

func (p *printer) use(id name, space string) {
	if id.space == "" && space != "" {
		rival := p.types[name{space, id.short}]
		if rival != nil && (p.printed[rival.name] || rival.referenced && !p.style.inlines()) {
			p.quoted("." + id.short)
			return
		}
	}
	p.quoted(id.within(space))
}

// within spells a name for a place in a namespace.
func (n name) within(space string) string {
	if n.space == space && kindNamed(n.short) == undefinedKind {
		return n.short
	}
	return n.String()
}

func (p *printer) definition(n *node, space string, depth int) {
	if p.style == normalized && n.referenced {
		// It must stay equal to the definition in the reference.
		p.style = stored
		defer func() { p.style = normalized }()
	}
	p.printed[n.name] = true
	p.raw(`{"type":`)
	if n.isError && (p.style == stored || p.style == resolved) {
		p.word("error")
	} else {
		p.word(n.kind.String())
	}
	p.key("name")
	p.word(n.name.short)
	if n.name.space != space {
		p.key("namespace")
		p.quoted(n.name.space)
	}
	if p.style != normalized || n.docText() != "" {
		p.doc(n.doc)
	}
	p.members(n, depth)
	p.properties(n.props, n.logical, depth)
	p.aliases(p.typeAliases(n), depth)
	p.raw("}")
}

func (p *printer) members(n *node, depth int) {
	switch n.kind {
	case recordKind:
		p.deepest = max(p.deepest, depth+1)
		p.raw(`,"fields":[`)
		for i, fields := 0, p.fieldsOf(n); i < len(fields); i++ {
			p.separate(i)
			p.field(&fields[i], n.name.space, depth+2)
		}
		p.raw("]")
	case enumKind:
		p.list("symbols", n.symbols, depth)
		if n.fallback != "" && p.style != identity {
			p.key("default")
			p.word(n.fallback)
		}
	default:
		p.key("size")
		p.buf = strconv.AppendInt(p.buf, int64(n.size), 10)
	}
}

// fieldsOf spares a data library the aliases that clash with a field's name or
// with an earlier alias, for which twmb/avro refuses the whole schema.
func (p *printer) fieldsOf(record *node) []field {
	if !p.style.forData() {
		return record.fields
	}
	fields, taken := slices.Clone(record.fields), map[string]bool{}
	for i := range fields {
		fields[i].aliases = slices.DeleteFunc(slices.Clone(fields[i].aliases), func(alias string) bool {
			clashes := taken[alias] || record.position(alias) >= 0
			taken[alias] = true
			return clashes
		})
	}
	return fields
}

func (p *printer) field(f *field, space string, depth int) {
	p.deepest = max(p.deepest, depth)
	p.raw(`{"name":`)
	p.word(f.name)
	p.raw(`,"type":`)
	p.node(f.typ, space, depth+1)
	p.doc(f.doc)
	if value := p.fieldDefault(f); value != nil {
		p.raw(`,"default":`)
		p.value(value, depth)
	}
	if f.order != "" {
		p.key("order")
		p.word(f.order)
	}
	if len(f.aliases) > 0 {
		p.aliases(p.ordered(f.aliases), depth)
	}
	p.properties(f.props, nil, depth)
	p.raw("}")
}

func (p *printer) fieldDefault(f *field) *jsontree.Node {
	switch {
	case f.def == nil || p.style.forData() && !p.defaults.fits(f.typ, f.def, byByte) || p.style == forGoavro && !goavroTakesDefault(f):
		return nil
	case p.style == normalized && f.def != nullValue:
		return p.defaults.normalize(f)
	}
	return f.def
}

func (p *printer) doc(doc *string) {
	if doc != nil && p.style != identity && !p.style.forData() {
		p.key("doc")
		p.quoted(*doc)
	}
}

func (p *printer) ordered(texts []string) []string {
	if p.style.sorts() {
		return slices.SortedFunc(slices.Values(texts), jsontree.CompareUTF16)
	}
	return texts
}

func (p *printer) typeAliases(n *node) []string {
	if len(n.aliases) == 0 {
		return nil
	}
	var written []string
	for _, alias := range p.ordered(n.aliases) {
		if !p.style.forData() {
			written = append(written, nameIn("", alias).within(n.name.space))
		} else if !strings.HasPrefix(alias, ".") {
			// Libraries disagree on which namespaces a short alias matches.
			written = append(written, alias)
		}
	}
	return jsontree.Distinct(written)
}

func (p *printer) aliases(aliases []string, depth int) {
	if len(aliases) > 0 && p.style != identity {
		p.list("aliases", aliases, depth)
	}
}

func (p *printer) list(key string, texts []string, depth int) {
	p.deepest = max(p.deepest, depth+1)
	p.key(key)
	p.raw("[")
	for i, text := range texts {
		p.separate(i)
		p.quoted(text)
	}
	p.raw("]")
}

func (p *printer) properties(props []jsontree.Node, l *logical, depth int) {
	if p.style.forData() {
		p.logical(l)
		return
	}
	if len(props) > 1 && p.style.sorts() {
		props = slices.Clone(props)
		slices.SortFunc(props, func(a, b jsontree.Node) int {
			if order := l.rank(a.Key) - l.rank(b.Key); order != 0 {
				return order
			}
			return jsontree.CompareUTF16(a.Key, b.Key)
		})
	}
	for i := range props {
		p.raw(",")
		p.quoted(props[i].Key)
		p.raw(":")
		p.value(&props[i], depth)
	}
}

// rank puts the properties that make up a logical type ahead of the others.
func (l *logical) rank(key string) int {
	if l != nil && key == "logicalType" || l.is(amount) && (key == "precision" || key == "scale" && l.scale != 0) {
		return 0
	}
	return 1
}

func (p *printer) logical(l *logical) {
	if l != nil {
		p.key("logicalType")
		p.word(l.name)
	}
	if l.is(amount) {
		// goavro panics on a second decimal that has no scale.
		p.buf = fmt.Appendf(p.buf, `,"precision":%d,"scale":%d`, l.precision, l.scale)
	}
}

// value prints a default or a property of an object at some depth.
func (p *printer) value(value *jsontree.Node, depth int) {
	if p.style.sorts() && len(value.Items) > 0 {
		value = value.Clone()
		value.SortKeys()
	}
	p.deepest = max(p.deepest, depth+nesting(value))
	p.buf = value.Append(p.buf, spellNumber)
}

func nesting(value *jsontree.Node) int {
	if value.Kind < jsontree.Array {
		return 0
	}
	deepest := 0
	for i := range value.Items {
		deepest = max(deepest, nesting(&value.Items[i]))
	}
	return deepest + 1
}

// valueText spells a default or a property as the stored text does. It is empty for nil.
func valueText(value *jsontree.Node) string {
	if value == nil {
		return ""
	}
	return string(value.Append(nil, spellNumber))
}
