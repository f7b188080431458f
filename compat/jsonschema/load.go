package jsonschema

import (
	"fmt"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/jsontree"
)

// These bound a schema together with its references. What lies inside the
// targets of several $refs counts once for each.
const (
	maxNodes       = 250_000
	maxTargetBytes = 256 << 20
)

// A model is a loaded schema. With a fault it lacks the keywords at fault,
// and can still be compared.
type model struct {
	root  *node
	nodes int
	fault error
}

type loader struct {
	model
	resolver
	// asConfluent reads every document with the library that Confluent picks
	// for the root; diverges is set if that changed what one means.
	asConfluent, diverges bool

	// targets holds what $refs lead to. Confluent loads each afresh in the
	// older drafts, which its guard against recursion makes visible.
	targets map[*jsontree.Node]*node
	// shared holds every node of a modern draft.
	shared   map[*jsontree.Node]*node
	pending  []pendingRef
	patterns map[string]*pattern
	slab     []node
	// targetBytes and patternStates are totals so far.
	targetBytes, patternStates int
}

type pendingRef struct {
	node  *node
	ref   *jsontree.Node
	scope *scope
}

func newLoader(src compat.Source, tree *jsontree.Node, asConfluent bool) *loader {
	return &loader{resolver: newResolver(src, tree), asConfluent: asConfluent}
}

func (l *loader) loadModel() *model {
	if dialect := l.main.tree.Get("$schema"); dialect != nil {
		l.expect(l.main, dialect, jsontree.String)
	}
	l.root = l.load(l.main.tree, l.main.scope)
	l.resolvePending()
	loaded := l.model
	return &loaded
}

// resolvePending works from a queue, so that a long chain of $refs needs no deep stack.
func (l *loader) resolvePending() {
	for i := 0; i < len(l.pending); i++ {
		p := l.pending[i]
		p.node.ref = l.target(p)
	}
	l.pending = nil
}

func (l *loader) target(p pendingRef) *node {
	src, scope, err := l.resolve(p.ref, p.scope)
	if src == nil {
		// A meta-schema, or a stand-in for what is missing.
		n := newNode(allTypes)
		n.shape.node, n.entry = n, &n.shape
		if n.metaSchema = err == nil; n.metaSchema {
			n.types, n.src = objectType|booleanType, p.ref
		}
		l.fail(err)
		return n
	}
	n := l.targets[src]
	if n == nil {
		if l.targetBytes <= maxTargetBytes {
			l.targetBytes += src.Size()
		}
		n = l.load(src, scope)
		entry := n.shape
		n.entry = &entry
		put(&l.targets, src, n)
	}
	return n
}

func (l *loader) fail(err error) {
	if l.fault == nil {
		l.fault = err
	}
}

func (l *loader) failAt(doc *document, at *jsontree.Node, format string, args ...any) {
	if l.fault == nil {
		l.fault = doc.errorAt(at, fmt.Sprintf(format, args...))
	}
}

func (l *loader) expect(doc *document, member *jsontree.Node, kind jsontree.Kind) bool {
	if member.Kind != kind {
		l.failAt(doc, member, "%q must have the JSON type %s, not %s", member.Key, kind, member.Kind)
	}
	return member.Kind == kind
}

// draftFor returns the draft that a document is read in.
func (l *loader) draftFor(doc *document) draft {
	root := l.main.draft
	if !l.asConfluent || doc.draft.modern() == root.modern() {
		return doc.draft
	}
	l.diverges = true
	return min(root, draft2019)
}

func (l *loader) allocate(src *jsontree.Node) *node {
	if len(l.slab) == 0 {
		l.slab = make([]node, min(max(l.nodes, 4), 64))
	}
	n := &l.slab[0]
	l.slab = l.slab[1:]
	l.nodes++
	n.src, n.types, n.shape.node = src, allTypes, n
	n.object, n.array, n.logic = noObjectRules, noArrayRules, noLogicRules
	return n
}

func (l *loader) load(src *jsontree.Node, outer *scope) *node {
	if n := l.shared[src]; n != nil {
		return n
	}
	n := l.allocate(src)
	switch {
	case l.nodes > maxNodes:
		l.fault = &compat.LimitError{What: "subschemas", Limit: maxNodes}
	case l.targetBytes > maxTargetBytes:
		l.fault = &compat.LimitError{What: "bytes of memory for the targets of $refs", Limit: maxTargetBytes}
	case src.Kind == jsontree.Bool:
		if !src.IsTrue() {
			n.types, n.shape.sort = 0, falseSort
		}
		n.hash = hashJSON(src)
		n.shape.id = n.hash
	case src.Kind == jsontree.Object:
		r := reading{loader: l, node: n, scope: outer.enter(src), draft: l.draftFor(outer.doc)}
		r.read()
		if r.draft.modern() && outer.doc.hasRefs {
			put(&l.shared, src, n)
		}
	default:
		l.failAt(outer.doc, src, "a schema must be an object or a boolean, not a JSON %s", src.Kind)
	}
	return n
}
