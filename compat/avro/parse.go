package avro

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/jsontree"
)

// A parser reads a schema's references and then its text into one table of names.
type parser struct {
	strict      bool
	types       map[name]*node
	inReference bool
	// size estimates the bytes of all that was built.
	size     int
	defaults defaultChecker

	text string
	// These wait until the text has defined all of its names.
	early, repeats []placed
	records        []placedRecord
}

type placed struct {
	node *node
	at   *jsontree.Node
}

type placedRecord struct {
	record *node
	fields []jsontree.Node
}

func newParser(strict bool) *parser { return &parser{strict: strict, types: map[name]*node{}} }

func (p *parser) reference(reference compat.Reference) error {
	p.inReference = true
	root, err := p.document(reference.Text)
	p.inReference = false
	if fault, ok := errors.AsType[*compat.ParseError](err); ok {
		fault.Reference = reference.Name
	}
	if err == nil && root.kind.named() {
		root.exported = true
	}
	return err
}

func (p *parser) document(text string) (*node, error) {
	root, err := p.tree(text)
	if err != nil {
		return nil, err
	}
	for _, use := range p.early {
		if use.node.kind == undefinedKind {
			return nil, p.faultf(use.at, "the type %q is not defined; check its spelling, define it, or add a reference that does", clip(use.node.name.String()))
		}
	}
	for _, repeat := range p.repeats {
		if !sameDefinition(repeat.node, p.types[repeat.node.name]) {
			return nil, p.faultf(repeat.at, "%s is defined twice, in different ways; define it once and use its name elsewhere", clip(repeat.node.name.String()))
		}
	}
	for _, placed := range p.records {
		if err := p.checkDefaults(placed.record, placed.fields); err != nil {
			return nil, err
		}
	}
	return root, nil
}

// tree reads a text and leaves the names that it lacks undefined.
func (p *parser) tree(text string) (*node, error) {
	value, err := jsontree.Parse(text, jsontree.Options{Comments: true})
	if err != nil {
		return nil, err
	}
	p.text, p.early, p.repeats, p.records = text, nil, nil, nil
	p.size += len(text)
	return p.node(value, "")
}

func (p *parser) node(value *jsontree.Node, space string) (*node, error) {
	switch value.Kind {
	case jsontree.String:
		return p.use(value, space), nil
	case jsontree.Array:
		return p.union(value, space)
	case jsontree.Object:
		return p.object(value, space)
	default:
		return nil, p.faultf(value, "a type is a name in quotes, an object or a list, not %s", clip(value.String()))
	}
}

// use finds a type by name, in the enclosing namespace and then as written.
func (p *parser) use(value *jsontree.Node, space string) *node {
	if k := kindNamed(value.Text); k.primitive() {
		return primitives[k]
	}
	id := nameIn(space, value.Text)
	if id.space == "" && id.short != value.Text && (space == "" || p.defined(name{space, id.short}) == nil) {
		// A leading dot is only for reaching a name that the namespace hides.
		id.short = value.Text
	}
	if n := p.defined(id); n != nil {
		return n
	}
	if n := p.defined(name{short: value.Text}); n != nil {
		return n
	}
	if p.types[id] == nil {
		p.types[id] = &node{kind: undefinedKind, name: id}
		p.early = append(p.early, placed{p.types[id], value})
	}
	return p.types[id]
}

func (p *parser) defined(id name) *node {
	if n := p.types[id]; n != nil && n.kind != undefinedKind {
		return n
	}
	return nil
}

func (p *parser) union(value *jsontree.Node, space string) (*node, error) {
	var few [4]*node
	branches := few[:0]
	for i := range value.Items {
		if value.Items[i].Kind == jsontree.Array {
			return nil, p.faultf(&value.Items[i], "a union cannot hold a union; list all branches in one")
		}
		branch, err := p.node(&value.Items[i], space)
		if err != nil {
			return nil, err
		}
		branches = append(branches, branch)
	}
	if _, i := index(len(branches), func(i int) name { return branches[i].name }); i >= 0 {
		return nil, p.faultf(&value.Items[i], "the union holds %s twice; drop one, or wrap it in a record", clip(branches[i].name.String()))
	}
	if len(branches) == 2 {
		switch first, last := branches[0], branches[1]; {
		case first == primitives[nullKind] && last.kind.primitive() && last == primitives[last.kind]:
			return nullThen[last.kind], nil
		case last == primitives[nullKind] && first.kind.primitive() && first == primitives[first.kind]:
			return thenNull[first.kind], nil
		}
	}
	p.size += nodeSize + 8*len(branches)
	return unionOf(slices.Clone(branches)...), nil
}

func (p *parser) object(value *jsontree.Node, space string) (*node, error) {
	keyword, err := p.require(value, "type", jsontree.String, "a type")
	if err != nil {
		return nil, err
	}
	k := kindNamed(keyword.Text)
	if keyword.Text == "error" {
		k = recordKind
	}
	switch {
	case k == undefinedKind || k == unionKind:
		return p.use(keyword, space), nil
	case k.named():
		return p.definition(k, value, space)
	}
	props := p.properties(value, isTypeKey)
	if k.primitive() && props == nil {
		return primitives[k], nil
	}
	n := unnamed(k)
	n.props = props
	n.logical = logicalOf(n)
	p.size += nodeSize
	if k.primitive() {
		return n, nil
	}
	items := value.Get(k.itemsKey())
	if items == nil {
		return nil, p.faultf(value, "the %s needs %q, the type of what it holds", k, k.itemsKey())
	}
	n.items, err = p.node(items, space)
	return n, err
}

func isTypeKey(key string) bool {
	switch key {
	case "type", "name", "namespace", "doc", "aliases", "fields", "symbols", "size", "items", "values":
		return true
	}
	return false
}

// properties copies the members that Avro gives no meaning, so that the JSON tree can be freed.
func (p *parser) properties(value *jsontree.Node, reserved func(key string) bool) []jsontree.Node {
	var props []jsontree.Node
	for i := range value.Items {
		if member := &value.Items[i]; !reserved(member.Key) {
			props = append(props, *member.Clone())
			p.size += member.Size()
		}
	}
	return props
}

func (p *parser) require(value *jsontree.Node, key string, want jsontree.Kind, owner string) (*jsontree.Node, error) {
	member := value.Get(key)
	if member == nil {
		return nil, p.faultf(value, "%s needs %q", owner, key)
	}
	if member.Kind != want {
		return nil, p.faultf(member, "in %s, %q must be a JSON %s, not %s", owner, key, want, clip(member.String()))
	}
	return member, nil
}

func (p *parser) faultf(at *jsontree.Node, format string, args ...any) error {
	return compat.ErrorAt(p.text, int(at.Offset), fmt.Sprintf(format, args...))
}

const (
	nodeSize     = int(unsafe.Sizeof(node{}))
	fieldSize    = int(unsafe.Sizeof(field{}))
	mapEntrySize = 48
	// Up to this many names are searched faster by scanning than by hashing.
	fewNames = 24
)

// index maps keys to their positions if they are many, and returns the first
// position that repeats a key, or -1.
func index[K comparable](count int, key func(int) K) (positions map[K]int, repeat int) {
	if count <= fewNames {
		var seen [fewNames]K
		for i := range count {
			if seen[i] = key(i); slices.Contains(seen[:i], seen[i]) {
				return nil, i
			}
		}
		return nil, -1
	}
	positions = make(map[K]int, count)
	for i := range count {
		if positions[key(i)] = i; len(positions) <= i {
			return nil, i
		}
	}
	return positions, -1
}
