package avro

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/schemalog/schemalog/compat/jsontree"
)

type kind uint8

const (
	nullKind kind = iota
	booleanKind
	intKind
	longKind
	floatKind
	doubleKind
	bytesKind
	stringKind
	arrayKind
	mapKind
	unionKind
	recordKind
	enumKind
	fixedKind
	// undefinedKind marks a name that was used and is not defined yet.
	undefinedKind
)

var kindNames = [...]string{
	"null", "boolean", "int", "long", "float", "double", "bytes", "string",
	"array", "map", "union", "record", "enum", "fixed",
}

// kindNamed returns undefinedKind for a word that is no keyword.
func kindNamed(word string) kind {
	if i := slices.Index(kindNames[:], word); i >= 0 {
		return kind(i)
	}
	return undefinedKind
}

func (k kind) String() string  { return kindNames[k] }
func (k kind) primitive() bool { return k <= stringKind }
func (k kind) named() bool     { return k >= recordKind }

// itemsKey is the key that holds what an array or a map contains.
func (k kind) itemsKey() string {
	if k == mapKind {
		return "values"
	}
	return "items"
}

// A name is a type's full name.
type name struct{ space, short string }

// nameIn reads a name as written in a namespace, which a dotted name overrides.
func nameIn(space, written string) name {
	if dot := strings.LastIndexByte(written, '.'); dot >= 0 {
		return name{written[:dot], written[dot+1:]}
	}
	return name{space, written}
}

func (n name) String() string {
	if n.space == "" {
		return n.short
	}
	return n.space + "." + n.short
}

// A node is a type. Every use of a named type points to one node, so a schema
// is a graph and may have cycles. Nodes do not change after parsing.
type node struct {
	kind kind
	// isError marks a record written as "error".
	isError bool
	// referenced marks a type that a reference defines, and exported one that is its root.
	referenced, exported bool
	// name is the keyword for a type that has no name; a union holds each name once.
	name    name
	logical *logical

	items    *node
	branches []*node
	fields   []field
	symbols  []string
	// positions finds a field or symbol among many; it is nil for a few.
	positions map[string]int
	// fallback is an enum's default symbol.
	fallback string
	size     int

	annotations
}

type field struct {
	name string
	typ  *node
	// def is the default, nil if there is none.
	def *jsontree.Node
	// unusable marks a default that is not a value of the type.
	unusable bool
	// order is empty for ascending.
	order string
	annotations
}

// annotations are what types and fields have in common.
type annotations struct {
	// aliases of a type are full names. One that leaves the type's namespace
	// for none keeps its leading dot, and so, as in Java, matches nothing.
	aliases []string
	doc     *string
	props   []jsontree.Node
}

func (a *annotations) prop(key string) *jsontree.Node { return a.object().Get(key) }

func (a *annotations) object() *jsontree.Node {
	return &jsontree.Node{Kind: jsontree.Object, Items: a.props}
}

func (a *annotations) docText() string {
	if a.doc == nil {
		return ""
	}
	return *a.doc
}

// All schemas share the commonest types, which saves memory and lets a
// comparison pass them by address.
var primitives, nullThen, thenNull = func() (plain, nullFirst, nullLast [stringKind + 1]*node) {
	for k := range plain {
		plain[k] = unnamed(kind(k))
		nullFirst[k], nullLast[k] = unionOf(plain[nullKind], plain[k]), unionOf(plain[k], plain[nullKind])
	}
	return plain, nullFirst, nullLast
}()

func unnamed(k kind) *node { return &node{kind: k, name: name{short: k.String()}} }

func unionOf(branches ...*node) *node {
	union := unnamed(unionKind)
	union.branches = branches
	return union
}

// position returns the index of a record's field or an enum's symbol, or -1.
func (n *node) position(member string) int {
	if n.positions != nil {
		if i, ok := n.positions[member]; ok {
			return i
		}
		return -1
	}
	for i := range n.fields {
		if n.fields[i].name == member {
			return i
		}
	}
	return slices.Index(n.symbols, member)
}

// parts yields the types that n holds directly.
func (n *node) parts() iter.Seq[*node] {
	return func(yield func(*node) bool) {
		if n.items != nil && !yield(n.items) {
			return
		}
		for _, branch := range n.branches {
			if !yield(branch) {
				return
			}
		}
		for i := range n.fields {
			if !yield(n.fields[i].typ) {
				return
			}
		}
	}
}

// reachable lists n and every type below it once, depth first.
func (n *node) reachable() []*node {
	var all []*node
	seen := map[*node]bool{}
	var visit func(*node)
	visit = func(n *node) {
		if !seen[n] {
			seen[n], all = true, append(all, n)
			for part := range n.parts() {
				visit(part)
			}
		}
	}
	visit(n)
	return all
}

// options lists a union's branches, or any other type by itself.
func (n *node) options() []*node {
	if n.kind == unionKind {
		return n.branches
	}
	return []*node{n}
}

// String describes the type to a person, without opening named types.
func (n *node) String() string {
	var b strings.Builder
	n.describe(&b)
	return b.String()
}

func (n *node) describe(b *strings.Builder) {
	switch {
	case n.kind == unionKind && len(n.branches) > 0:
		for i, branch := range n.branches {
			if i > 0 {
				b.WriteString(" | ")
			}
			branch.describe(b)
		}
	case n.kind == unionKind:
		b.WriteString("empty union")
	case n.items != nil:
		b.WriteString(n.name.short + "<")
		n.items.describe(b)
		b.WriteString(">")
	case n.kind == fixedKind:
		b.WriteString("fixed " + clip(n.name.short) + "[" + strconv.Itoa(n.size) + "]")
	case n.kind.named():
		b.WriteString(n.kind.String() + " " + clip(n.name.short))
	default:
		b.WriteString(n.name.short)
	}
	if n.logical != nil {
		b.WriteString(" (" + n.logical.String() + ")")
	}
}

// clip shortens users' text for a message.
func clip(text string) string {
	const longest = 200
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}
