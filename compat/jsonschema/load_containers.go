package jsonschema

import (
	"slices"

	"github.com/schemalog/schemalog/compat/jsontree"
)

// indexedProperties is the width from which a map finds a property faster than a scan.
const indexedProperties = 24

func (r *reading) readArrayKeyword(k keyword, member *jsontree.Node) (uint64, bool) {
	array := r.node.editArray()
	switch k {
	case kwItems:
		if member.Kind != jsontree.Array {
			r.refuseDraft4Boolean(member)
			return r.childInto(&array.rest, member)
		}
		if r.draft == draft2020 {
			r.failAt(r.scope.doc, member, `in draft 2020-12 "items" is one schema; put a list in "prefixItems"`)
			return 0, false
		}
		return r.listInto(&array.prefix, member)
	case kwPrefixItems:
		if r.draft == draft2019 {
			// The keyword came later, yet Confluent reads it.
			if r.diverges = true; !r.asConfluent {
				return 0, false
			}
		}
		return r.listInto(&array.prefix, member)
	case kwAdditionalItems:
		if r.draft.modern() && !r.node.src.Get("items").Is(jsontree.Array) {
			return 0, false
		}
		return r.childInto(&array.extra, member)
	case kwUnevaluatedItems:
		return r.childInto(&array.unevaluated, member)
	case kwContains:
		return r.childInto(&array.contains, member)
	default:
		if array.unique = member.IsTrue(); array.unique {
			return 1, true
		}
		return 0, r.is(member, jsontree.Bool)
	}
}

func (r *reading) refuseDraft4Boolean(member *jsontree.Node) {
	if r.draft == draft4 && member.Kind == jsontree.Bool {
		r.failAt(r.scope.doc, member, "in draft 4 %q cannot be a boolean; use {} or a later draft", member.Key)
	}
}

func (r *reading) finishArray() {
	n, array := r.node, r.node.array
	if array == noArrayRules {
		return
	}
	switch {
	case n.src.Get("items").Is(jsontree.Array):
		array.rest = array.extra
	case r.draft.modern() && (len(array.prefix) > 0 || array.rest != nil && array.rest.src.Is(jsontree.Bool)):
		array.extra = array.rest
	default:
		array.each = array.rest
	}
	if array.contains != nil && n.limit(kwMinContains) == nil {
		n.limits = append(n.limits, limit{keyword: kwMinContains, text: "1", value: decimal{digits: "1"}})
	}
}

func (r *reading) readObjectKeyword(k keyword, member *jsontree.Node) (hash uint64, ok bool) {
	object := r.node.editObject()
	switch k {
	case kwAdditionalProperties:
		if hash, _ = r.childInto(&object.additional, member); member.IsTrue() {
			hash = 0
		}
		return hash, true
	case kwUnevaluatedProperties:
		return r.childInto(&object.unevaluated, member)
	case kwPropertyNames:
		return r.childInto(&object.names, member)
	case kwRequired:
		if object.required, ok = r.readNames(member); len(object.required) > 0 {
			hash = hashJSON(member)
		}
		return hash, ok
	}
	if !r.is(member, jsontree.Object) {
		return 0, false
	}
	if k == kwProperties {
		object.properties = make([]property, 0, len(member.Items))
	}
	for i := range member.Items {
		hash += r.readEntry(k, &member.Items[i])
	}
	return hash, true
}

// readEntry reads one member of a keyword that maps names to schemas.
func (r *reading) readEntry(k keyword, entry *jsontree.Node) uint64 {
	object, name := r.node.object, hashString(entry.Key)
	isSchema := entry.Kind == jsontree.Object || entry.Kind == jsontree.Bool
	switch {
	case k == kwProperties && !isSchema && !r.draft.modern() && entry.Key == r.draft.idKeyword():
		return 0 // Confluent takes this for a misplaced identifier, and skips it.
	case k == kwProperties:
		child := r.child(entry)
		p := property{name: entry.Key, node: child}
		hash := mix(name, child.hash)
		if !child.hasRef {
			p.hash = hash
		}
		object.properties = append(object.properties, p)
		return hash
	case k == kwPatternProperties:
		child := r.child(entry)
		object.patterns = append(object.patterns, patternProperty{r.readPattern(entry.Key, entry), child})
		return mix(name, child.hash)
	case k == kwDependentRequired || k == kwDependencies && entry.Kind == jsontree.Array:
		if names, _ := r.readNames(entry); len(names) > 0 {
			object.dependencies = append(object.dependencies, dependency{entry.Key, objectNode(&objectRules{required: names}), true})
		}
		return mix(name, hashJSON(entry))
	default:
		r.refuseDraft4Boolean(entry)
		child := r.child(entry)
		object.dependencies = append(object.dependencies, dependency{entry.Key, child, false})
		return mix(name, child.hash)
	}
}

// readNames returns a list of property names, sorted and without repeats.
func (r *reading) readNames(member *jsontree.Node) ([]string, bool) {
	if member.Kind != jsontree.Array || slices.ContainsFunc(member.Items, func(item jsontree.Node) bool { return item.Kind != jsontree.String }) {
		r.failAt(r.scope.doc, member, "%q must be a list of property names", member.Key)
		return nil, false
	}
	names := make([]string, len(member.Items))
	for i := range member.Items {
		names[i] = member.Items[i].Text
	}
	slices.Sort(names)
	return slices.Compact(names), true
}

func (r *reading) finishObject() {
	object := r.node.object
	if len(object.properties) >= indexedProperties {
		object.index = make(map[string]int, len(object.properties))
		for i := range object.properties {
			object.index[object.properties[i].name] = i
		}
	}
	for _, name := range object.required {
		if p := object.property(name); p != nil {
			if p.required = true; p.hash != 0 {
				p.hash = mix(p.hash, 1)
			}
		}
	}
}

func (o *objectRules) requires(name string) bool {
	_, found := slices.BinarySearch(o.required, name)
	return found
}
