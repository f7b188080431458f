package jsonschema

import (
	"strings"

	"github.com/schemalog/schemalog/compat"
)

// Links lists the $ids that a text defines, resolved against each other, and
// the URIs of its $refs as written, which is the name that a reference needs.
func (Format) Links(text string) (compat.Links, error) {
	tree, err := parseJSON(text)
	if err != nil {
		return compat.Links{}, err
	}
	doc := newDocument("", text, unnamedBase, tree, draft7)
	doc.hasRefs = true // Scopes matter here even without a $ref.
	var links compat.Links
	seen := map[string]bool{}
	add := func(list *[]string, uri string) {
		if !seen[uri] {
			seen[uri], *list = true, append(*list, uri)
		}
	}
	doc.scope.scan(tree, func(p place) {
		if p.src == p.scope.root && p.scope.base != unnamedBase {
			add(&links.Defines, strings.TrimPrefix(p.scope.base, unnamedBase))
		}
		for _, key := range []string{"$ref", "$dynamicRef"} {
			uri, _, _ := strings.Cut(stringMember(p.src, key), "#")
			if _, own := doc.find(joinURI(p.scope.base, uri)); !own && uri != "" && draftOf(uri) == 0 {
				add(&links.Uses, uri)
			}
		}
	})
	return links, nil
}
