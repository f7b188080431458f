package jsonschema

import (
	"slices"
	"strconv"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/jsontree"
)

// Changes lists what differs from old. A change behind a $ref is listed once,
// under the first field that leads to it.
func (s *Schema) Changes(old compat.Schema) []compat.Change {
	before, ok := old.(*Schema)
	if !ok {
		return nil
	}
	was, now := before.loaded().meaning, s.loaded().meaning
	d := differ{seen: map[[2]*jsontree.Node]bool{}, reached: map[*jsontree.Node]bool{}, budget: 4 * (before.Size() + s.Size())}
	root := brief(s.Name())
	d.nodes(root, was.root, now.root)
	for _, key := range definitionKeys {
		d.definitions(root, key, before.tree.Get(key), s.tree.Get(key))
	}
	return d.changes
}

var definitionKeys = []string{"definitions", "$defs"}

// entryBytes is what one pair, keyword or change counts for.
const entryBytes = 64

type differ struct {
	changes []compat.Change
	seen    map[[2]*jsontree.Node]bool
	reached map[*jsontree.Node]bool
	// budget bounds the bytes compared and listed, since $refs can pair one
	// subschema with many.
	budget int
}

// add records a change; an empty side is absent.
func (d *differ) add(path, what, before, after string) {
	kind := compat.Changed
	if before == "" {
		kind = compat.Added
	} else if after == "" {
		kind = compat.Removed
	}
	d.budget -= entryBytes + len(before) + len(after)
	d.changes = append(d.changes, compat.Change{Kind: kind, Path: path, What: what, Before: before, After: after})
}

// values records a change of plain JSON, in which the order of keys means nothing.
func (d *differ) values(path, what string, was, now *jsontree.Node) {
	if was != nil && now != nil {
		if d.budget -= entryBytes + was.Size() + now.Size(); hashJSON(was) == hashJSON(now) {
			return
		}
	}
	var texts [2]string
	for i, side := range []*jsontree.Node{was, now} {
		if side != nil {
			texts[i] = side.String()
		}
	}
	d.add(path, what, texts[0], texts[1])
}

func (d *differ) nodes(path string, was, now *node) {
	// Moving a subschema behind a $ref, or out of one, changes only the $ref.
	if was.isAlias() != now.isAlias() && (was.ref == nil || now.ref == nil) {
		d.add(path, "$ref", stringMember(was.src, "$ref"), stringMember(now.src, "$ref"))
		was, now = was.resolved(), now.resolved()
	}
	pair := [2]*jsontree.Node{was.src, now.src}
	if d.seen[pair] || d.budget <= 0 || len(path) > maxPathLength {
		return
	}
	d.budget -= entryBytes
	d.seen[pair], d.reached[was.src], d.reached[now.src] = true, true, true
	if (was.src.Is(jsontree.Bool) || now.src.Is(jsontree.Bool)) && was.hash != now.hash {
		d.add(path, "type", was.describe(), now.describe())
		return
	}
	d.keywords(path, was, now)
	d.required(path, was.object, now.object)
	d.children(path, was, now)
}

// pairMembers visits the members of two objects by key, with nil for a missing side.
func pairMembers(was, now *jsontree.Node, visit func(key string, was, now *jsontree.Node)) {
	before, after := membersByKey(was), membersByKey(now)
	if before != nil {
		for i := range was.Items {
			visit(was.Items[i].Key, &was.Items[i], after[was.Items[i].Key])
		}
	}
	if after != nil {
		for i := range now.Items {
			if before[now.Items[i].Key] == nil {
				visit(now.Items[i].Key, nil, &now.Items[i])
			}
		}
	}
}

// keywords compares the members that hold no subschema.
func (d *differ) keywords(path string, was, now *node) {
	pairMembers(was.src, now.src, func(key string, before, after *jsontree.Node) {
		k := keywordsByName[key]
		switch loaded := (was.has | now.has).has(k); {
		case slices.Contains(definitionKeys, key), loaded && (k == kwRequired || holdsSubschemas.has(k)):
		case key == "description":
			if a, b := stringMember(was.src, key), stringMember(now.src, key); a != b {
				d.add(path, "doc", a, b)
			}
		case k == kwType && loaded:
			if was.types != now.types {
				d.add(path, key, was.describe(), now.describe())
			}
		default:
			d.values(path, key, before, after)
		}
	})
}

const holdsSubschemas keywordSet = 1<<kwAllOf | 1<<kwAnyOf | 1<<kwOneOf | 1<<kwNot | 1<<kwIf | 1<<kwThen | 1<<kwElse |
	1<<kwItems | 1<<kwPrefixItems | 1<<kwAdditionalItems | 1<<kwUnevaluatedItems | 1<<kwContains | 1<<kwProperties |
	1<<kwPatternProperties | 1<<kwAdditionalProperties | 1<<kwUnevaluatedProperties | 1<<kwPropertyNames | 1<<kwDependentSchemas

func (d *differ) required(path string, was, now *objectRules) {
	for _, name := range slices.Concat(was.required, now.required) {
		if before, after := was.requires(name), now.requires(name); before != after {
			d.add(step{kwProperties, name}.extend(path), "required", strconv.FormatBool(before), strconv.FormatBool(after))
		}
	}
}

// A slot is where a subschema stands. The members of a combination that stay
// the same pair up by hash, wherever they have moved; the others in order.
type slot struct {
	step
	hash uint64
}

func slotsOf(n, other *node) ([]slot, map[slot]*node) {
	shared := map[slot]bool{}
	for at, child := range other.children() {
		shared[slot{step{keyword: at.keyword}, child.hash}] = true
	}
	var order []slot
	children := map[slot]*node{}
	var unpaired [keywordCount]int
	for at, child := range n.children() {
		s := slot{step: at}
		if keywords[at.keyword].sort == combinedSort {
			if s = (slot{step{keyword: at.keyword}, child.hash}); !shared[s] || children[s] != nil {
				s = slot{step: step{at.keyword, strconv.Itoa(unpaired[at.keyword])}}
				unpaired[at.keyword]++
			}
		}
		order, children[s] = append(order, s), child
	}
	return order, children
}

func (d *differ) children(path string, was, now *node) {
	oldOrder, before := slotsOf(was, now)
	newOrder, after := slotsOf(now, was)
	d.budget -= entryBytes * (len(oldOrder) + len(newOrder) + len(was.object.required) + len(now.object.required))
	what := func(s slot) string {
		if s.keyword == kwProperties {
			return "field"
		}
		return s.keyword.String()
	}
	for _, s := range newOrder {
		if before[s] != nil {
			d.nodes(s.extend(path), before[s], after[s])
		} else if s.keyword != kwRef {
			d.add(s.extend(path), what(s), "", after[s].describe())
		}
	}
	for _, s := range oldOrder {
		if after[s] == nil && s.keyword != kwRef {
			d.add(s.extend(path), what(s), before[s].describe(), "")
		}
	}
}

// definitions compares the definitions that no field led to.
func (d *differ) definitions(root, key string, was, now *jsontree.Node) {
	pairMembers(was, now, func(name string, before, after *jsontree.Node) {
		if !d.reached[before] && !d.reached[after] || before == nil || after == nil {
			d.values(step{kwProperties, key + "." + name}.extend(root), "definition", before, after)
		}
	})
}
