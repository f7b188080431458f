package jsonschema

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/jsontree"
)

// unnamedBase is the base URI of a text that has no $id.
const unnamedBase = "schemalog:///"

// maxURILength bounds a base URI, which nested relative $ids would otherwise
// grow at every level.
const maxURILength = 1024

// A document is the text of the schema or of one reference.
type document struct {
	// name is empty for the schema's own text.
	name    string
	text    string
	tree    *jsontree.Node
	draft   draft
	hasRefs bool
	scope   *scope
	// identified finds subschemas by $id and by anchor. It is filled on demand.
	identified map[string]place
}

// A scope is a schema resource: what "#" means, and the base of other URIs.
type scope struct {
	doc  *document
	root *jsontree.Node
	base string
}

type place struct {
	src   *jsontree.Node
	scope *scope
}

func newDocument(name, text, uri string, tree *jsontree.Node, fallback draft) *document {
	doc := &document{name: name, text: text, tree: tree}
	doc.draft = cmp.Or(draftOf(stringMember(tree, "$schema")), fallback)
	doc.hasRefs = strings.Contains(text, `ref"`) || strings.Contains(text, `Ref"`) || strings.Contains(text, `\u`)
	doc.scope = (&scope{doc: doc, root: tree, base: uri}).identifiedBy(tree, tree.Get(doc.draft.idKeyword()))
	return doc
}

func (d *document) errorAt(at *jsontree.Node, message string) error {
	err := compat.ErrorAt(d.text, int(at.Offset), message)
	err.Reference = d.name
	return err
}

// enter returns the scope inside a subschema.
func (s *scope) enter(src *jsontree.Node) *scope {
	if !s.doc.hasRefs || src == s.root {
		return s
	}
	return s.identifiedBy(src, src.Get(s.doc.draft.idKeyword()))
}

// identifiedBy returns the scope inside a subschema with an $id, which may be nil.
func (s *scope) identifiedBy(src, id *jsontree.Node) *scope {
	if !id.Is(jsontree.String) || id.Text == "" || id.Text[0] == '#' {
		return s
	}
	uri, _, _ := strings.Cut(id.Text, "#")
	return &scope{doc: s.doc, root: src, base: joinURI(s.base, uri)}
}

// joinURI resolves a URI without a fragment. One that is malformed stands for itself.
func joinURI(base, relative string) string {
	if relative == "" {
		return base
	}
	if len(base) > maxURILength {
		return relative
	}
	if parsed, err := url.Parse(base); err == nil {
		if joined, err := parsed.Parse(relative); err == nil {
			return joined.String()
		}
	}
	return relative
}

// scan visits every object that may be a subschema, used or not.
func (s *scope) scan(src *jsontree.Node, visit func(place)) {
	if src.Kind == jsontree.Object {
		s = s.enter(src)
		visit(place{src, s})
	}
	for i := range src.Items {
		switch member := &src.Items[i]; member.Key {
		case "enum", "const", "default", "examples":
		case "properties", "patternProperties", "definitions", "$defs", "dependencies", "dependentSchemas":
			for j := range member.Items {
				s.scan(&member.Items[j], visit)
			}
		default:
			s.scan(member, visit)
		}
	}
}

// find returns the subschema with an $id, or with a base and "#anchor".
func (d *document) find(uri string) (place, bool) {
	if d.identified == nil {
		d.identified = map[string]place{}
		d.scope.scan(d.tree, func(p place) {
			if p.src == p.scope.root {
				d.identify(p.scope.base, p)
			}
			_, legacy, _ := strings.Cut(stringMember(p.src, d.draft.idKeyword()), "#")
			for _, anchor := range []string{legacy, stringMember(p.src, "$anchor"), stringMember(p.src, "$dynamicAnchor")} {
				if anchor != "" {
					d.identify(p.scope.base+"#"+anchor, p)
				}
			}
		})
	}
	p, ok := d.identified[uri]
	return p, ok
}

func (d *document) identify(uri string, p place) {
	if _, taken := d.identified[uri]; !taken {
		d.identified[uri] = p
	}
}

// A resolver finds what a $ref names, in the text and its references alone.
type resolver struct {
	main       *document
	references []compat.Reference
	// byURI indexes references by name, and opened holds those parsed so far.
	byURI  map[string]int
	opened map[int]openedReference
	// embedded indexes the $ids inside references, for a URI that no name matches.
	embedded map[string]place
	// members indexes the wide objects that pointers lead through.
	members map[*jsontree.Node]map[string]*jsontree.Node
}

type openedReference struct {
	doc *document
	err error
}

func newResolver(src compat.Source, tree *jsontree.Node) resolver {
	return resolver{main: newDocument("", src.Text, unnamedBase, tree, draft7), references: src.References}
}

// resolve returns neither a subschema nor an error for a draft's meta-schema.
func (r *resolver) resolve(ref *jsontree.Node, from *scope) (*jsontree.Node, *scope, error) {
	uri, fragment, _ := strings.Cut(ref.Text, "#")
	if decoded, err := url.PathUnescape(fragment); err == nil {
		fragment = decoded
	}
	resource := from
	if uri != "" {
		var err error
		if resource, err = r.resource(uri, from); err != nil {
			return nil, nil, err
		}
	}
	if resource == nil {
		if draftOf(uri) != 0 {
			return nil, nil, nil
		}
		return nil, nil, from.doc.errorAt(ref, fmt.Sprintf(
			"no reference is named %q, and a $ref is never fetched; register that schema and list it in references under this name", brief(uri)))
	}
	target, ok := r.within(resource, fragment)
	if !ok && uri == "" {
		// Confluent starts at the document, whatever $ids lie in between.
		target, ok = r.within(from.doc.scope, fragment)
	}
	if !ok {
		return nil, nil, from.doc.errorAt(ref, fmt.Sprintf("%s %q points to nothing", ref.Key, brief(ref.Text)))
	}
	target = r.outermost(ref.Key, fragment, target)
	return target.src, target.scope, nil
}

// outermost lets the schema's own root resource, which starts every dynamic
// scope, take over the target of a dynamic reference.
func (r *resolver) outermost(key, anchor string, target place) place {
	recursive := func(src *jsontree.Node) bool { return r.member(src, "$recursiveAnchor").IsTrue() }
	dynamic := func(src *jsontree.Node) bool {
		name := r.member(src, "$dynamicAnchor")
		return name != nil && name.Text == anchor
	}
	switch {
	case key == "$recursiveRef" && recursive(target.src) && recursive(r.main.tree):
		return place{r.main.tree, r.main.scope}
	case key == "$dynamicRef" && dynamic(target.src):
		if outer, ok := r.within(r.main.scope, anchor); ok && dynamic(outer.src) {
			return outer
		}
	}
	return target
}

// resource returns nil for a URI that nothing supplies.
func (r *resolver) resource(uri string, from *scope) (*scope, error) {
	absolute := joinURI(from.base, uri)
	if p, ok := from.doc.find(absolute); ok {
		return p.scope, nil
	}
	if r.byURI == nil {
		r.byURI, r.opened = map[string]int{}, map[int]openedReference{}
		for i, reference := range slices.Backward(r.references) {
			name := strings.TrimSuffix(reference.Name, "#")
			r.byURI[joinURI(r.main.scope.base, name)], r.byURI[joinURI(unnamedBase, name)] = i, i
		}
	}
	for _, key := range []string{absolute, joinURI(unnamedBase, uri)} {
		if i, ok := r.byURI[key]; ok {
			doc, err := r.open(i)
			if err != nil {
				return nil, err
			}
			return doc.scope, nil
		}
	}
	if p, ok := r.main.find(absolute); ok {
		return p.scope, nil
	}
	return r.embeddedResources()[absolute].scope, nil
}

func (r *resolver) embeddedResources() map[string]place {
	if r.embedded == nil {
		r.embedded = map[string]place{}
		for i := range slices.Backward(r.references) {
			if doc, err := r.open(i); err == nil {
				doc.find("")
				maps.Copy(r.embedded, doc.identified)
			}
		}
	}
	return r.embedded
}

func (r *resolver) open(i int) (*document, error) {
	opened, ok := r.opened[i]
	if !ok {
		reference := r.references[i]
		var tree *jsontree.Node
		if tree, opened.err = parseJSON(reference.Text); opened.err == nil {
			uri := joinURI(r.main.scope.base, strings.TrimSuffix(reference.Name, "#"))
			opened.doc = newDocument(reference.Name, reference.Text, uri, tree, r.main.draft)
		} else if fault, ok := errors.AsType[*compat.ParseError](opened.err); ok {
			fault.Reference = reference.Name
		}
		r.opened[i] = opened
	}
	return opened.doc, opened.err
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// within follows a JSON pointer or an anchor from the root of a resource.
func (r *resolver) within(s *scope, fragment string) (place, bool) {
	if fragment == "" {
		return place{s.root, s}, true
	}
	if fragment[0] != '/' {
		return s.doc.find(s.base + "#" + fragment)
	}
	tokens := strings.Split(fragment[1:], "/")
	p, ok := r.follow(s, tokens)
	if !ok && tokens[0] == "$defs" && len(tokens) > 1 && s.root == s.doc.tree {
		tokens[0] = "definitions"
		return r.follow(s, tokens)
	}
	if !ok {
		// Generators write an $id such as #/properties/name, true or not.
		return s.doc.find(s.base + "#" + fragment)
	}
	return p, true
}

func (r *resolver) follow(s *scope, tokens []string) (place, bool) {
	at := s.root
	for _, token := range tokens {
		if at = r.member(at, pointerEscapes.Replace(token)); at == nil {
			return place{}, false
		}
		s = s.identifiedBy(at, r.member(at, s.doc.draft.idKeyword()))
	}
	return place{at, s}, true
}

func (r *resolver) member(container *jsontree.Node, token string) *jsontree.Node {
	if container.Kind == jsontree.Array {
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(container.Items) {
			return &container.Items[i]
		}
		return nil
	}
	if len(container.Items) < indexedProperties {
		return container.Get(token)
	}
	if r.members[container] == nil {
		put(&r.members, container, membersByKey(container))
	}
	return r.members[container][token]
}

// membersByKey is empty for anything but an object.
func membersByKey(object *jsontree.Node) map[string]*jsontree.Node {
	if !object.Is(jsontree.Object) {
		return nil
	}
	members := make(map[string]*jsontree.Node, len(object.Items))
	for i := range object.Items {
		members[object.Items[i].Key] = &object.Items[i]
	}
	return members
}
