package jsonschema

import (
	"strings"
	"testing"

	"github.com/schemalog/schemalog/compat"
)

const (
	closed = `"additionalProperties":false`
	hasA   = `"properties":{"a":{"type":"string"}}`
	hasAB  = `"properties":{"a":{"type":"string"},"b":{"type":"integer"}}`
)

func kinds(findings []compat.Finding) string {
	var list []string
	for _, f := range findings {
		list = append(list, f.Kind)
	}
	return strings.Join(list, " ")
}

func TestConfluentVerdicts(t *testing.T) {
	for _, c := range []struct{ writer, reader, want string }{
		{`{"type":"integer"}`, `{"type":"number"}`, ""},
		{`{"type":"number"}`, `{"type":"integer"}`, "TYPE_NARROWED"},
		{`{"type":"string"}`, `{"type":["null","string"]}`, ""},
		{`{"type":["null","string"]}`, `{"type":"string"}`, "TYPE_CHANGED"},
		{`false`, `{"type":"string"}`, ""},
		{`{"type":"string"}`, `{"title":"any"}`, ""},
		{`{"type":"string","connect.type":"bytes"}`, `{"type":"number","connect.type":"bytes"}`, ""},
		{`{"type":"string"}`, `{"type":"string","minLength":0,"pattern":"a"}`, "PATTERN_ADDED MIN_LENGTH_ADDED"},
		{`{"maxLength":5,"minLength":1}`, `{"maxLength":4,"minLength":2}`, "MAX_LENGTH_DECREASED MIN_LENGTH_INCREASED"},
		{`{"exclusiveMaximum":9}`, `{"exclusiveMaximum":5}`, "EXCLUSIVE_MAXIMUM_DECREASED"},
		{`{"multipleOf":4}`, `{"multipleOf":2}`, ""},
		{`{"multipleOf":2}`, `{"multipleOf":2.0}`, "MULTIPLE_OF_EXPANDED"},
		{`{"multipleOf":0.5}`, `{"multipleOf":0.25}`, ""},
		{`{"multipleOf":0.5}`, `{"multipleOf":0.2}`, "MULTIPLE_OF_CHANGED"},
		{`{"enum":[1,2]}`, `{"enum":[2]}`, "ENUM_ARRAY_NARROWED"},
		{`{"const":null}`, `{"const":1}`, "ENUM_ARRAY_CHANGED"},
		{`{"const":1}`, `{"enum":[1]}`, "TYPE_CHANGED"},
		{`{"not":{"type":"integer"}}`, `{"not":{"type":"number"}}`, "NOT_TYPE_EXTENDED"},

		{`{` + hasA + `}`, `{` + hasAB + `}`, "OPTIONAL_PROPERTY_ADDED_TO_OPEN_CONTENT_MODEL"},
		{`{` + hasAB + `}`, `{` + hasA + `}`, ""},
		{`{` + hasA + `,` + closed + `}`, `{` + hasAB + `,` + closed + `}`, ""},
		{`{` + hasAB + `,` + closed + `}`, `{` + hasA + `,` + closed + `}`, "PROPERTY_REMOVED_FROM_CLOSED_CONTENT_MODEL"},
		{`{` + hasA + `,` + closed + `}`, `{` + hasAB + `,"required":["b"]}`, "REQUIRED_PROPERTY_ADDED_TO_UNOPEN_CONTENT_MODEL"},
		{`{` + hasA + `}`, `{` + hasA + `,"required":["a"],` + closed + `}`, "REQUIRED_ATTRIBUTE_ADDED ADDITIONAL_PROPERTIES_REMOVED"},
		{`{"patternProperties":{"^b":{"type":"integer"}}}`, `{"properties":{"b":{"type":"number"}}}`, ""},
		{`{` + hasA + `,"additionalProperties":{"type":"null"}}`, `{` + hasAB + `}`, "TYPE_CHANGED PROPERTY_ADDED_NOT_COVERED_BY_PARTIALLY_OPEN_CONTENT_MODEL"},
		{`{"dependencies":{"a":["b"]}}`, `{"dependencies":{"a":["b","c"],"d":{}}}`, "DEPENDENCY_ARRAY_EXTENDED DEPENDENCY_SCHEMA_ADDED"},

		{`{"type":"array"}`, `{"type":"array","items":{},"uniqueItems":true}`, "SCHEMA_ADDED UNIQUE_ITEMS_ADDED"},
		{`{"items":[{}]}`, `{"items":[{},{"type":"null"}]}`, "ITEM_ADDED_TO_OPEN_CONTENT_MODEL"},
		{`{"items":[{}],"additionalItems":false}`, in2020 + `"prefixItems":[{},{"type":"null"}],"items":false}`, ""},
		{in2020 + `"contains":{}}`, in2020 + `"contains":{},"minContains":2}`, "MIN_CONTAINS_INCREASED"},

		{`{"oneOf":[{"type":"null"},{"type":"string"}]}`, `{"anyOf":[{"type":"string"},{"type":"null"}]}`, ""},
		{`{"anyOf":[{"type":"null"},{"type":"string"}]}`, `{"oneOf":[{"type":"null"},{"type":"string"}]}`, "COMBINED_TYPE_CHANGED"},
		{`{"anyOf":[{"const":1},{"const":2}]}`, `{"anyOf":[{"const":1},{"const":1}]}`, "SUM_TYPE_NARROWED"},
		{`{"type":["null","string"]}`, `{"type":["null","integer"]}`, "COMBINED_TYPE_SUBSCHEMAS_CHANGED"},
		{`{"type":["null","string"]}`, `{"type":["null","string"],"maxLength":3}`, "MAX_LENGTH_ADDED"},
		{`{"allOf":[{"minimum":1}]}`, `{"allOf":[{"minimum":1},{"maximum":2}]}`, "PRODUCT_TYPE_EXTENDED"},
		// The first pairing has to be undone for the second member to find a partner.
		{`{"anyOf":[{"type":"integer"},{"type":"number","minimum":1}]}`, `{"anyOf":[{"type":"number"},{"type":"integer","title":"i"}]}`, ""},
	} {
		if got := kinds(reads(t, parse(t, c.reader), parse(t, c.writer), compat.Options{ConfluentOnly: true})); got != c.want {
			t.Errorf("writer %s\nreader %s\ngot %q, want %q", c.writer, c.reader, got, c.want)
		}
	}
}

// sides makes two texts of one that holds «the writer's part¦the reader's».
func sides(text string) (writer, reader string) {
	before, rest, _ := strings.Cut(text, "«")
	parts, after, _ := strings.Cut(rest, "»")
	was, now, _ := strings.Cut(parts, "¦")
	return before + was + after, before + now + after
}

func TestBreaksThatConfluentPasses(t *testing.T) {
	const inThen = `{"if":true,"then":`
	for _, c := range []struct{ text, kind, example string }{
		{`{"patternProperties":{"^[A-Z]{3}$":{"type":"«number¦integer»"}}}`, "PATTERN_PROPERTIES_NARROWED", `{"AAA":1.5}`},
		{`{"type":"object"«¦,"propertyNames":{"maxLength":5}»}`, "PROPERTY_NAMES_NARROWED", `{"extra0":"a"}`},
		{`{"type":"array","minItems":1«¦,"contains":{"type":"string"}»}`, "CONTAINS_NARROWED", `[1]`},
		{`{"type":"object","required":[«¦"id"»]}`, "REQUIRED_PROPERTY_NOT_WRITTEN", `{}`},
		{`{«¦"type":"object",»"properties":{}}`, "TYPE_NARROWED", `"a"`},
		{`{"oneOf":[{"type":"integer","minimum":70}«¦,{"type":"number","multipleOf":9}»]}`, "ONE_OF_OVERLAP", `72`},
		{`{"maximum":«9007199254740993¦9007199254740992»,"type":"integer"}`, "MAXIMUM_NARROWED", `9007199254740993`},
		{`{"multipleOf":«4.5¦2»}`, "MULTIPLE_OF_NARROWED", `9`},
		{in4 + `"maximum":9«¦,"exclusiveMaximum":true»}`, "MAXIMUM_NARROWED", `9`},
		{in2020 + `"allOf":[{` + hasA + `}]«¦,"unevaluatedProperties":false»}`, "UNEVALUATED_PROPERTIES_NARROWED", `{"extra":"a"}`},
		{in2020 + `"prefixItems":[{}]«¦,"unevaluatedItems":false»}`, "UNEVALUATED_ITEMS_NARROWED", `["a","a"]`},
		{`{"$ref":"#/definitions/a","definitions":{"a":{"$ref":"#/definitions/b"},"b":{"type":"«null¦string»"}}}`, "TYPE_NARROWED", `null`},
		{in2019 + `"type":"object","properties":{"kid":«{"$recursiveRef":"#"}¦{"$recursiveRef":"#/$defs/leaf"}»},"$defs":{"leaf":{"maxProperties":0}}}`,
			"MAX_PROPERTIES_NARROWED", `{"kid":{"kid":{}}}`},
		{inThen + `{"pattern":"^(?=.*\\d)[a-z\\d]{«3,6¦3,5»}$"}}`, "CONDITION_NARROWED", `"aaaaa1"`},
		{inThen + `{"exclusiveMinimum":0.001,"exclusiveMaximum":«0.002¦0.0019»}}`, "CONDITION_NARROWED", `0.0019`},
		{inThen + `{"items":{"enum":[1,2,3]},"uniqueItems":true«¦,"maxItems":2»}}`, "CONDITION_NARROWED", `[1,2,3]`},
		{inThen + `{"type":"array","items":{"type":"boolean"},"maxItems":1«¦,"enum":[[],[true]]»}}`, "CONDITION_NARROWED", `[false]`},
		{inThen + `{"type":"object","propertyNames":{"pattern":"b$"«¦,"maxLength":1»}}}`, "CONDITION_NARROWED", `{"ab":"a"}`},
		{inThen + `{"dependencies":{"a":["b"«¦,"c"»]}}}`, "CONDITION_NARROWED", `{"a":"a","b":"a"}`},
	} {
		writerText, readerText := sides(c.text)
		writer, reader := parse(t, writerText), parse(t, readerText)
		if findings := reads(t, reader, writer, compat.Options{ConfluentOnly: true}); findings != nil {
			t.Errorf("%s: Confluent's verdict is %v", c.text, findings)
		}
		findings := reads(t, reader, writer, compat.Options{SkipExamples: true})
		if kinds(findings) != c.kind || !findings[0].Extra || string(findings[0].Example.JSON) != c.example {
			t.Errorf("%s: got %s %v", c.text, kinds(findings), findings)
		}
	}
}

func TestOrdinaryChangesNeedNoSearch(t *testing.T) {
	const event = `{"type":"object","required":["kind"],"properties":{"kind":{"const":`
	for _, text := range []string{
		`{"type":"object",` + closed + `,"properties":{"self":{"$ref":"#"}«¦,"b":{"type":"string"}»}}`,
		`{«"type":"integer","maximum":5¦"type":["number","null"],"maximum":6»}`,
		`{"type":"string","enum":["a"«¦,"b"»]}`,
		`{"oneOf":[` + event + `"a"}}},` + event + `"b"}}}«¦,` + event + `"c"}}}»]}`,
		`{"items":{"oneOf":[{"type":"null"},{"type":"string","maxLength":«5¦6»}]}}`,
	} {
		writer, reader := sides(text)
		if s := (search{budget: 200}); !s.covers(parse(t, reader).meaning.root, parse(t, writer).meaning.root, false) {
			t.Errorf("%s is not settled by its keywords", text)
		}
	}
}

func TestLenientPolicy(t *testing.T) {
	for text, want := range map[string]string{
		`{«` + hasA + `¦` + hasAB + `»}`:                                           "",
		`{«` + hasAB + `¦` + hasA + `»,` + closed + `}`:                            "",
		`{` + hasA + `,"required":["z"]«¦,` + closed + `»}`:                        "",
		`{"properties":{«}¦"b":{"type":"null","default":null}},"required":["b"]»}`: "",
		`{"if":true,"then":{«` + hasA + `¦` + hasAB + `»}}`:                        "",
		in2020 + `"allOf":[{` + hasA + `}]«¦,"unevaluatedProperties":false»}`:      "",
		`{«` + hasA + `¦` + hasAB + `,"required":["b"]»}`:                          "REQUIRED_PROPERTY_ADDED_TO_OPEN_CONTENT_MODEL",
		`{«` + hasA + `¦` + hasAB + `,"required":["z"]»}`:                          "REQUIRED_PROPERTY_NOT_WRITTEN",
		`{"if":true,"then":{"properties":{"a":{"type":"«number¦integer»"}}}}`:      "CONDITION_NARROWED",
		`{"patternProperties":{"^x":{"type":"«number¦integer»"}},` + closed + `}`:  "PATTERN_PROPERTIES_NARROWED",
	} {
		writer, reader := sides(text)
		if got := reads(t, parse(t, reader), parse(t, writer), compat.Options{Lenient: true}); kinds(got) != want {
			t.Errorf("%s: got %s %v", text, kinds(got), got)
		}
		if reads(t, parse(t, reader), parse(t, writer), compat.Options{}) == nil {
			t.Errorf("%s passes under the strict policy", text)
		}
	}
}

func TestEachFindingNamesItsFieldAndHasItsOwnExample(t *testing.T) {
	writer := parse(t, `{"title":"User","properties":{"id":{"type":"integer"},"tags":{"items":{"maxLength":3}},"boss":{"$ref":"#"}}}`)
	reader := parse(t, `{"title":"User","properties":{"id":{"type":"string"},"tags":{"items":{"maxLength":2}},"boss":{"$ref":"#"},"mail":{"type":"string"}}}`)
	want := []string{
		`User.id: the type is integer in the old schema and string in the new one. Written: {"id":1}; read: rejected, since id is not of type string.`,
		`User.tags[]: maxLength is 3 in the old schema and 2 in the new one. Written: {"tags":["aaa"]}; read: rejected, since tags[0] breaks maxLength 2.`,
		`User.mail: the new schema declares this property, and the old one allows any value under that name`,
	}
	findings := reads(t, reader, writer, compat.Options{})
	if len(findings) != len(want) {
		t.Fatalf("got %v", findings)
	}
	for i, f := range findings {
		if !strings.HasPrefix(f.String(), want[i]) || f.Example == nil || f.Extra {
			t.Errorf("got %v", f)
		}
	}
	forward := reads(t, reader, writer, compat.Options{Direction: compat.OldReadsNew, SkipExamples: true})[2]
	if !strings.HasPrefix(forward.Message, "the old schema declares") || !strings.HasPrefix(forward.Fix, "keep the property") || forward.Example != nil {
		t.Errorf("got %v", forward)
	}
}
