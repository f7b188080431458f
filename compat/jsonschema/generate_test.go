package jsonschema

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
)

// A generator makes schemas and values from a small vocabulary, so that random
// values often meet the edges of random schemas.
type generator struct {
	*rand.Rand
	modern bool
}

type object = map[string]any

var (
	someNames    = []string{"a", "b", "ab", "x1"}
	somePatterns = []string{"^a", "b$", "^[a-z]+$", `\d`, "^.{2}$"}
	someScalars  = []any{nil, true, false, "", "a", "b", "ab", "x1", "abc", "1", -1, 0, 1, 2, 3, 4, 6, 0.5, 1.5, 2.25}
	someTypes    = []string{"string", "integer", "number", "boolean", "null", "object", "array"}
)

func pick[T any](g generator, items []T) T { return items[g.IntN(len(items))] }

func some[T any](g generator, items []T) []T {
	items = slices.Clone(items)
	g.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items[:1+g.IntN(2)]
}

func (g generator) value(depth int) any {
	switch choice := g.IntN(5); {
	case depth == 0 || choice < 2:
		return pick(g, someScalars)
	case choice == 2:
		items := []any{}
		for range g.IntN(4) {
			items = append(items, g.value(depth-1))
		}
		return items
	}
	members := object{}
	for range g.IntN(4) {
		members[pick(g, someNames)] = g.value(depth - 1)
	}
	return members
}

// schema may refer to the root and to its definition only below a property or
// an item, where that cannot loop.
func (g generator) schema(depth int, mayRefer bool) any {
	switch choice := g.IntN(20); {
	case choice == 0:
		return g.IntN(2) == 0
	case choice < 3 && mayRefer:
		return object{"$ref": pick(g, []string{"#", "#/definitions/d"})}
	}
	s := object{}
	family := pick(g, someTypes)
	if depth > 0 && g.IntN(2) == 0 {
		family = pick(g, []string{"object", "object", "array"})
	}
	if g.IntN(4) > 0 {
		s["type"] = family
	}
	for range g.IntN(4) {
		g.addKeyword(s, family, depth, mayRefer)
	}
	return s
}

func (g generator) addKeyword(s object, family string, depth int, mayRefer bool) {
	choices := map[string][]string{
		"string":  {"minLength", "maxLength", "pattern"},
		"integer": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
		"array":   {"items", "items", "tuple", "contains", "minItems", "maxItems", "uniqueItems", "unevaluatedItems", "minContains", "maxContains"},
		"object": {"properties", "properties", "properties", "required", "additionalProperties", "patternProperties", "propertyNames",
			"minProperties", "maxProperties", "dependentRequired", "dependentSchemas", "unevaluatedProperties"},
	}
	choices["number"] = choices["integer"]
	general := []string{"type", "enum", "const", "default", "allOf", "anyOf", "oneOf", "oneOf", "not", "if"}
	key := pick(g, general)
	if choices[family] != nil && g.IntN(4) > 0 {
		key = pick(g, choices[family])
	}
	inPlace := func() any { return g.schema(max(depth-1, 0), mayRefer) }
	below := func() any { return g.schema(max(depth-1, 0), true) }
	switch key {
	case "type":
		s[key] = some(g, someTypes)
	case "enum":
		s[key] = append(some(g, someScalars), []any{g.value(0)})
	case "const", "default":
		s[key] = g.value(1)
	case "pattern":
		s[key] = pick(g, somePatterns)
	case "multipleOf":
		s[key] = pick(g, []float64{0.5, 1.5, 2, 3})
	case "uniqueItems":
		s[key] = true
	case "required":
		s[key] = some(g, someNames)
	case "dependentRequired":
		s[g.spelled(key, "dependencies")] = object{pick(g, someNames): some(g, someNames)}
	case "propertyNames":
		s[key] = object{"pattern": pick(g, somePatterns)}
	case "minLength", "maxLength", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
		"minItems", "maxItems", "minContains", "maxContains", "minProperties", "maxProperties":
		s[key] = g.IntN(4)
	default:
		if depth > 0 {
			g.addSubschemas(s, key, inPlace, below)
		}
	}
}

func (g generator) addSubschemas(s object, key string, inPlace, below func() any) {
	switch key {
	case "allOf", "anyOf", "oneOf":
		s[key] = []any{inPlace(), inPlace(), inPlace()}[:1+g.IntN(3)]
	case "not":
		s[key] = inPlace()
	case "if":
		s[key], s["then"], s["else"] = inPlace(), inPlace(), inPlace()
	case "dependentSchemas":
		s[g.spelled(key, "dependencies")] = object{pick(g, someNames): inPlace()}
	case "properties":
		s[key] = object{pick(g, someNames): below(), pick(g, someNames): below()}
	case "patternProperties":
		s[key] = object{pick(g, somePatterns): below()}
	case "tuple":
		s[g.spelled("prefixItems", "items")] = []any{below(), below()}[:1+g.IntN(2)]
		s[g.spelled("items", "additionalItems")] = below()
	case "additionalProperties", "unevaluatedProperties", "unevaluatedItems":
		s[key] = pick(g, []any{false, below()})
	default:
		s[key] = below()
	}
}

func (g generator) spelled(modern, classic string) string {
	if g.modern {
		return modern
	}
	return classic
}

// pair returns a schema, and the same with one keyword added, changed or removed.
func (g generator) pair() (string, string) {
	root := object{"$schema": g.spelled("https://json-schema.org/draft/2020-12/schema", "http://json-schema.org/draft-07/schema#")}
	if s, ok := g.schema(2, false).(object); ok {
		maps.Copy(root, s)
	}
	root["definitions"] = object{"d": g.schema(1, false)}
	before := marshal(root)
	s := pick(g, subschemas(root, nil))
	if keys := sortedKeys(s); len(keys) > 0 && g.IntN(4) == 0 {
		if key := pick(g, keys); key != "$schema" && key != "definitions" {
			delete(s, key)
		}
	} else {
		family, _ := s["type"].(string)
		g.addKeyword(s, family, 1, false)
	}
	return before, marshal(root)
}

func subschemas(v any, found []object) []object {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			found = subschemas(item, found)
		}
	case object:
		if v["$ref"] == nil {
			found = append(found, v)
		}
		for _, key := range sortedKeys(v) {
			switch key {
			case "const", "enum", "default":
			case "properties", "patternProperties", "definitions", "dependencies", "dependentSchemas", "dependentRequired":
				for _, name := range sortedKeys(v[key].(object)) {
					found = subschemas(v[key].(object)[name], found)
				}
			default:
				found = subschemas(v[key], found)
			}
		}
	}
	return found
}

func marshal(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}
