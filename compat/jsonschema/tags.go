package jsonschema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/jsontree"
)

const tagsKey = "confluent:tags"

// Tags lists the tagged objects and properties. A path names the shapes on the
// way, such as object.lines.array.object.sku or oneof.1.object.
func (s *Schema) Tags() []compat.EntityTags {
	if !strings.Contains(s.text, tagsKey) {
		return nil
	}
	var all []compat.EntityTags
	newEntities(s.source, s.tree).each(func(entity compat.Entity, src *jsontree.Node) {
		if tags := src.Names(tagsKey); len(tags) > 0 {
			all = append(all, compat.EntityTags{Entity: entity, Tags: tags})
		}
	})
	return all
}

// WithTags adds, then removes, inline tags.
func (s *Schema) WithTags(add, remove []compat.EntityTags) (compat.Schema, error) {
	tree := s.tree.Clone()
	e := newEntities(s.source, tree)
	listed := map[compat.Entity]*jsontree.Node{}
	e.each(func(entity compat.Entity, src *jsontree.Node) { listed[entity] = src })

	edited := map[*jsontree.Node][]string{}
	for i, change := range slices.Concat(add, remove) {
		src := listed[change.Entity]
		if src == nil {
			src = e.find(e.root, change.Entity.Type, strings.Split(change.Entity.Path, "."))
		}
		if !src.Is(jsontree.Object) {
			return nil, fmt.Errorf("the path %q names nothing that can be tagged; a path looks like object or object.name", brief(change.Entity.Path))
		}
		tags, ok := edited[src]
		if !ok {
			tags = src.Names(tagsKey)
		}
		if i < len(add) {
			edited[src] = jsontree.Distinct(append(tags, change.Tags...))
		} else {
			edited[src] = slices.DeleteFunc(tags, func(tag string) bool { return slices.Contains(change.Tags, tag) })
		}
	}
	writeTags(tree, edited)
	return Format{}.Parse(compat.Source{Text: tree.String(), References: s.source.References})
}

// writeTags works from the leaves up, since editing an object moves its members.
func writeTags(src *jsontree.Node, edited map[*jsontree.Node][]string) {
	for i := range src.Items {
		writeTags(&src.Items[i], edited)
	}
	if tags, ok := edited[src]; ok {
		src.SetNames(tagsKey, tags)
	}
}

// entities finds what can be tagged. It keeps a loader for the definitions,
// which are otherwise loaded only when used.
type entities struct {
	*loader
	visit func(compat.Entity, *jsontree.Node)
}

func newEntities(src compat.Source, tree *jsontree.Node) *entities {
	l := newLoader(src, tree, true)
	l.loadModel()
	return &entities{loader: l}
}

func (e *entities) definition(src *jsontree.Node) *node {
	n := e.load(src, e.main.scope)
	e.resolvePending()
	return n
}

func (e *entities) each(visit func(compat.Entity, *jsontree.Node)) {
	e.visit = visit
	e.walk(&e.root.shape, "", false)
}

func (e *entities) walk(s *shape, path string, isField bool) {
	if len(path) > maxPathLength {
		return
	}
	n := s.node
	below := func(child *node, word string) {
		if child != nil {
			e.walk(&child.shape, path+word+".", false)
		}
	}
	switch s.sort {
	case combinedSort:
		for i, member := range inTagOrder(s.members) {
			e.walk(member, path+strings.ToLower(s.criterion.String())+"."+strconv.Itoa(i)+".", false)
		}
	case arraySort:
		below(s.child(kwItems, n.array.each), "array")
	case notSort:
		below(n.logic.not, "not")
	case conditionalSort:
		below(n.logic.when, "conditional.if")
		below(n.logic.then, "conditional.then")
		below(n.logic.otherwise, "conditional.else")
	case objectSort:
		e.walkObject(s, path+"object", isField)
	}
}

func (e *entities) walkObject(s *shape, path string, isField bool) {
	if !isField && s.isWhole() {
		e.visit(compat.Entity{Path: path, Type: compat.RecordEntity}, s.node.src)
	}
	for _, p := range s.declared().properties {
		e.visit(compat.Entity{Path: path + "." + p.name, Type: compat.FieldEntity}, p.node.src)
		e.walk(&p.node.shape, path+"."+p.name+".", true)
	}
	for _, key := range definitionKeys {
		if definitions := s.node.src.Get(key); definitions.Is(jsontree.Object) && s.isWhole() {
			for i := range definitions.Items {
				src := &definitions.Items[i]
				e.walk(&e.definition(src).shape, path+"."+key+"."+src.Key+".", false)
			}
		}
	}
}

// find follows a path through the text, which is laxer than the listing: it
// may skip, or misnumber, a combination that the text only implies.
func (e *entities) find(n *node, kind compat.EntityType, words []string) *jsontree.Node {
	if n == nil || len(words) == 0 {
		return nil
	}
	word, rest := words[0], words[1:]
	if word == "object" && len(rest) == 0 && kind == compat.RecordEntity {
		return n.src
	}
	if len(rest) == 0 {
		return nil
	}
	switch word {
	case "object":
		member, rest := e.memberNamed(n, rest)
		if member != nil && len(rest) == 0 {
			return member.src
		}
		return e.find(member, kind, rest)
	case "array":
		return e.find(n.array.rest, kind, rest)
	case "not":
		return e.find(n.logic.not, kind, rest)
	case "conditional":
		branches := map[string]*node{"if": n.logic.when, "then": n.logic.then, "else": n.logic.otherwise}
		return e.find(branches[rest[0]], kind, rest[1:])
	case "allof", "anyof", "oneof":
		k := keywordsByName[word[:3]+"Of"]
		if !n.has.has(k) && k != kwOneOf {
			return e.find(n, kind, rest[1:])
		}
		var members []*shape
		for _, member := range n.logic.list(k) {
			members = append(members, &member.shape)
		}
		if i, err := strconv.Atoi(rest[0]); err == nil && i >= 0 && i < len(members) {
			return e.find(inTagOrder(members)[i].node, kind, rest[1:])
		}
	}
	return nil
}

// memberNamed takes a property or a definition, whose name may hold dots, off the words.
func (e *entities) memberNamed(n *node, words []string) (*node, []string) {
	lookUp := func(name string) *node {
		if p := n.object.property(name); p != nil {
			return p.node
		}
		return nil
	}
	if definitions := n.src.Get(words[0]); slices.Contains(definitionKeys, words[0]) && definitions != nil {
		words, lookUp = words[1:], func(name string) *node {
			if src := definitions.Get(name); src != nil {
				return e.definition(src)
			}
			return nil
		}
	}
	name := ""
	for i := 0; i < len(words) && len(name) < maxPathLength; i++ {
		name += words[i]
		if member := lookUp(name); member != nil {
			return member, words[i+1:]
		}
		name += "."
	}
	return nil, nil
}
