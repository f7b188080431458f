package avro

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/jsontree"
)

// maxChanges bounds the list where one wide type is replaced by many others.
const maxChanges = 100_000

// Changes lists the differences from old. A type that is used in several
// places has its own differences listed at the first.
func (s *Schema) Changes(old compat.Schema) []compat.Change {
	d := differ{seen: map[pair]bool{}}
	d.types(rootPath(s.root), old.(*Schema).root, s.root)
	return d.changes
}

type differ struct {
	changes []compat.Change
	seen    map[pair]bool
	// pairing pairs the branches of unions as a reader would, and counts the steps.
	pairing comparison
}

// note records a change if the two differ. An empty side is an absent one.
func (d *differ) note(path, what, before, after string) {
	d.pairing.steps += (len(before) + len(after)) / stepsPerEntry
	if before == after || len(d.changes) >= maxChanges {
		return
	}
	change := compat.Change{Kind: compat.Changed, Path: path, What: what, Before: before, After: after}
	if before == "" {
		change.Kind = compat.Added
	} else if after == "" {
		change.Kind = compat.Removed
	}
	d.changes = append(d.changes, change)
}

func (d *differ) types(path string, was, now *node) {
	if was != now {
		d.note(path, "type", was.String(), now.String())
		d.inside(path, was, now)
	}
}

// inside compares what the descriptions of two types leave out.
func (d *differ) inside(path string, was, now *node) {
	if d.pairing.steps++; was == now || d.pairing.exhausted() {
		return
	}
	if was.kind == unionKind || now.kind == unionKind {
		for _, option := range was.options() {
			candidates := now.options()
			if now.kind == unionKind {
				candidates = d.pairing.plausibleBranches(now, option)
			}
			if chosen := d.pairing.choose(candidates, option); chosen != nil {
				d.inside(joinPath(path, branchLabel(now, chosen)), option, chosen)
			}
		}
		return
	}
	if was.kind != now.kind && !promotes(was.kind, now.kind) || d.seen[pair{now, was}] {
		return
	}
	if now.kind.named() {
		d.seen[pair{now, was}] = true
		d.pairing.steps += stepsPerEntry + len(was.fields) + len(now.fields) + len(was.symbols) + len(now.symbols)
	}
	d.note(path, "namespace", was.name.space, now.name.space)
	d.annotations(path, "type ", was.ownAnnotations(), now.ownAnnotations())
	switch now.kind {
	case recordKind:
		d.fields(path, was, now)
	case enumKind:
		d.symbols(path, was, now)
	case arrayKind, mapKind:
		d.inside(path, was.items, now.items)
	}
}

// ownAnnotations leaves out the logical type, which is in the type's description.
func (n *node) ownAnnotations() annotations {
	own := n.annotations
	if n.logical != nil {
		own.props = slices.DeleteFunc(slices.Clone(own.props), func(prop jsontree.Node) bool {
			return n.logical.rank(prop.Key) == 0 || n.logical.is(amount) && prop.Key == "scale"
		})
	}
	return own
}

func (d *differ) fields(path string, was, now *node) {
	kept := make([]bool, len(was.fields))
	var order []int
	for i := range now.fields {
		f := &now.fields[i]
		at, sources := sourceOf(f, was)
		if sources == 0 || was.fields[at].name != f.name && now.position(was.fields[at].name) >= 0 {
			d.note(joinPath(path, f.name), "field", "", f.String())
			continue
		}
		kept[at], order = true, append(order, at)
		d.field(joinPath(path, f.name), &was.fields[at], f)
	}
	for i := range was.fields {
		if !kept[i] {
			d.note(joinPath(path, was.fields[i].name), "field", was.fields[i].String(), "")
		}
	}
	d.order(path, "field order", order, func(i int) string { return was.fields[i].name })
}

func (f *field) String() string {
	if f.def == nil {
		return f.typ.String()
	}
	return f.typ.String() + " = " + valueText(f.def)
}

func (d *differ) field(path string, was, now *field) {
	d.note(path, "name", was.name, now.name)
	d.types(path, was.typ, now.typ)
	d.note(path, "default", sortedText(was.def), sortedText(now.def))
	d.note(path, "order", cmp.Or(was.order, "ascending"), cmp.Or(now.order, "ascending"))
	d.annotations(path, "", was.annotations, now.annotations)
}

func (d *differ) symbols(path string, was, now *node) {
	var order []int
	for _, symbol := range now.symbols {
		if at := was.position(symbol); at >= 0 {
			order = append(order, at)
		} else {
			d.note(path, "symbol", "", symbol)
		}
	}
	for _, symbol := range (site{reader: now, writer: was}).missingSymbols() {
		d.note(path, "symbol", symbol, "")
	}
	d.order(path, "symbol order", order, func(i int) string { return was.symbols[i] })
	d.note(path, "enum default", was.fallback, now.fallback)
}

// order notes a reordering, given the old positions of the kept members in their new order.
func (d *differ) order(path, what string, positions []int, nameAt func(int) string) {
	if slices.IsSorted(positions) {
		return
	}
	names := func(positions []int) string {
		names := make([]string, len(positions))
		for i, at := range positions {
			names[i] = nameAt(at)
		}
		return strings.Join(names, ", ")
	}
	d.note(path, what, names(slices.Sorted(slices.Values(positions))), names(positions))
}

func (d *differ) annotations(path, prefix string, was, now annotations) {
	d.pairing.steps += len(was.props) + len(now.props) + len(was.aliases) + len(now.aliases)
	d.note(path, prefix+"doc", was.docText(), now.docText())
	aliases := func(a annotations) string { return strings.Join(slices.Sorted(slices.Values(a.aliases)), ", ") }
	d.note(path, prefix+"aliases", aliases(was), aliases(now))

	before := make(map[string]*jsontree.Node, len(was.props))
	for i := range was.props {
		before[was.props[i].Key] = &was.props[i]
	}
	for i := range now.props {
		key := now.props[i].Key
		d.note(path, prefix+"property "+key, sortedText(before[key]), sortedText(&now.props[i]))
		delete(before, key)
	}
	for i := range was.props {
		key := was.props[i].Key
		d.note(path, prefix+"property "+key, sortedText(before[key]), "")
	}
}

// sortedText is equal for values that differ only in the order of keys.
func sortedText(value *jsontree.Node) string {
	if value != nil && len(value.Items) > 0 {
		value = value.Clone()
		value.SortKeys()
	}
	return valueText(value)
}
