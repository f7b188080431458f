package jsonschema

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/compat"
)

func TestStoredText(t *testing.T) {
	for text, want := range map[string]string{
		"{ \"type\" : \"string\",\r\n\t\"title\": \"\\u00e9\\/\" }\n": `{"type":"string","title":"é/"}`,
		`{"type":"string","title":"t","type":"null"}`:                 `{"type":"null","title":"t"}`,
		`{"enum":[1.50,1e2,15e-1,1.25E+1,0.000001,0.0000001]}`:        `{"enum":[1.50,1E+2,1.5,12.5,0.000001,1E-7]}`,
		`{"enum":[-0,-0.0,-0e1,0.00000000,-12e-9,1e999999999]}`:       `{"enum":[0,0.0,0E+1,0E-8,-1.2E-8,1E+999999999]}`,
		` false `: `false`,
	} {
		if got := parse(t, text).Text(); got != want {
			t.Errorf("%s is stored as %s, want %s", text, got, want)
		}
	}
}

func TestNormalizeSortsKeysAndNothingElse(t *testing.T) {
	s, err := parse(t, `{"required":["z","a"],"properties":{"z":{"type":"null","const":[{"b":1,"a":2}]},"Z":{}}}`).Normalize()
	want := `{"properties":{"Z":{},"z":{"const":[{"a":2,"b":1}],"type":"null"}},"required":["z","a"]}`
	if err != nil || s.Text() != want {
		t.Errorf("got %v, %v", s, err)
	}
}

func TestLaxSchemasLoadAndCompile(t *testing.T) {
	for _, text := range []string{
		`{"type":[]}`, `{"enum":[]}`, `{"oneOf":[]}`, `{"allOf":[]}`, `{"items":[]}`, `{"required":["a","a"]}`, `{"enum":[1,1]}`,
		`{"minLength":-1,"maxLength":5.0,"maxItems":99999999999}`, `{"$schema":"urn:own:dialect"}`, `{"$ref":"#"}`,
		`{"definitions":{"unused":{"type":"text"}}}`, `{"$ref":"#/definitions/a","minimum":"ignored","definitions":{"a":{}}}`,
		`{"pattern":"(a)\\1(?<!b)"}`, `{"pattern":"^\\p{Alpha}[\\p{Digit}\\u00e9][^]\\p{IsGreek}"}`,
		`{"$ref":"http://json-schema.org/draft-07/schema#"}`, `{"properties":{"a/b ~%":{"type":"null"}}}`,
		in4 + `"const":1,"if":3,"properties":{"id":"x"}}`, in2019 + `"items":[{}],"additionalItems":false}`, in2020 + `"multipleOf":0}`,
	} {
		if _, err := parse(t, text).Codec(); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestFaultsNameTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		`12`:                           "line 1, column 1: a schema must be an object or a boolean",
		"{\n  \"type\": \"text\"}":     `line 2, column 11: "text" is not a type`,
		`{"type":"string","items":3}`:  "column 26: a schema must be",
		`{"title":5}`:                  `"title" must have the JSON type string`,
		`{"required":true}`:            "list of property names",
		`{"maxLength":1.5}`:            "whole number",
		`{"multipleOf":0}`:             "above 0",
		`{"exclusiveMinimum":true}`:    "only in draft 4",
		`{"pattern":"[a-"}`:            "not a regular expression",
		`{"$ref":"#/definitions/no"}`:  "points to nothing",
		`{"$ref":"other.json"}`:        `no reference is named "other.json"`,
		in4 + `"exclusiveMinimum":0}`:  "JSON type boolean",
		in4 + `"items":true}`:          "cannot be a boolean",
		in2020 + `"items":[{}]}`:       "prefixItems",
		in2020 + `"$defs":{"a":"no"}}`: "a schema must be",
	} {
		_, err := Format{}.Parse(source(text))
		if _, ok := errors.AsType[*compat.ParseError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
		// An inherited log may hold it, and it must still be comparable.
		stored, err := Format{}.Parse(compat.Source{Text: text})
		if err != nil || stored.Validate(false) == nil {
			t.Fatalf("%s: stored: %v", text, err)
		}
		if findings := reads(t, parse(t, `true`), stored, compat.Options{}); findings != nil {
			t.Errorf("%s: %v", text, findings)
		}
	}
}

func TestNumbersWithoutAStoredSpellingAreRefused(t *testing.T) {
	for _, number := range []string{"1e9999999999", "1." + strings.Repeat("1", 996) + "e9"} {
		text := `{"maximum":` + number + `}`
		if s, err := (Format{}).Parse(source(text)); err == nil {
			parse(t, s.Text())
		} else if !strings.Contains(err.Error(), "column 12") {
			t.Errorf("%.40s: %v", text, err)
		}
	}
}

func TestValidateFields(t *testing.T) {
	s := parse(t, `{"title":"T","type":"object","properties":{"$$a":{}}}`)
	if s.Validate(false) != nil || s.Validate(true) == nil || !s.HasTopLevelField("$$a") || s.HasTopLevelField("type") || s.Name() != "T" {
		t.Errorf("without: %v; with: %v", s.Validate(false), s.Validate(true))
	}
}

func TestReferencesResolve(t *testing.T) {
	const null = `{"type":"null"}`
	for name, c := range map[string][]string{
		"by name":           {`{"$ref":"a.json"}`, "a.json", null},
		"with a dot":        {in2020 + `"$ref":"./a.json#"}`, "a.json", null},
		"against $id":       {`{"$id":"lib://x/v1/b.json","allOf":[{"$ref":"lib://x/v1/a.json"}]}`, "a.json", null},
		"by urn":            {`{"$id":"urn:x:b","allOf":[{"$ref":"urn:x:a"}]}`, "urn:x:a", null},
		"by its own $id":    {`{"$ref":"lib://x/a"}`, "named", `{"$id":"lib://x/a","type":"null"}`},
		"definitions alias": {`{"$ref":"a.json#/$defs/n"}`, "a.json", `{"definitions":{"n":` + null + `}}`},
		"from a folder":     {`{"$ref":"d/b.json"}`, "d/a.json", null, "d/b.json", `{"$ref":"a.json"}`},
		"escaped pointer":   {`{"$ref":"#/definitions/a~1b%20~0","definitions":{"a/b ~":` + null + `}}`},
		"anchor":            {in2020 + `"$ref":"#n","$defs":{"a":{"$anchor":"n","type":"null"}}}`},
		"anchor in an id":   {in4 + `"$ref":"#n","definitions":{"a":{"id":"#n","type":"null"}}}`},
		"embedded resource": {in2020 + `"$ref":"inner","$defs":{"n":{},"a":{"$id":"inner","$ref":"#/$defs/n","$defs":{"n":` + null + `}}}}`},
		"another draft":     {`{"$ref":"a.json"}`, "a.json", in2020 + `"$ref":"#/$defs/any","type":"null","$defs":{"any":{}}}`},
		"dynamic anchor": {in2020 + `"$ref":"a.json","$defs":{"t":{"$dynamicAnchor":"t","type":"null"}}}`,
			"a.json", in2020 + `"$dynamicRef":"#t","$defs":{"t":{"$dynamicAnchor":"t"}}}`},
	} {
		codec, err := parse(t, c[0], c[1:]...).Codec()
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		_, forNull := codec.Decode([]byte("null"), nil)
		if _, forOne := codec.Decode([]byte("1"), nil); forNull != nil || forOne == nil {
			t.Errorf("%s: null gives %v, 1 gives %v", name, forNull, forOne)
		}
	}
}

func TestAFaultInAReferenceNamesIt(t *testing.T) {
	for _, text := range []string{`{"type":5}`, `{`} {
		_, err := Format{}.Parse(source(`{"$ref":"a.json"}`, "a.json", text))
		if fault, ok := errors.AsType[*compat.ParseError](err); !ok || fault.Reference != "a.json" {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestNothingIsFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("fetched %s", r.URL) }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "a.json")
	if err := os.WriteFile(file, []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, uri := range []string{server.URL + "/a.json", "file://" + filepath.ToSlash(file), filepath.ToSlash(file)} {
		stored, err := Format{}.Parse(compat.Source{Text: `{"$ref":"` + uri + `"}`})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := stored.Codec(); err == nil || stored.Validate(false) == nil {
			t.Errorf("%s resolves", uri)
		}
		if _, err := parse(t, `{"$schema":"`+uri+`"}`).Codec(); err != nil {
			t.Errorf("%s as a dialect: %v", uri, err)
		}
	}
}

func TestLinks(t *testing.T) {
	got, err := Format{}.Links(`{"$id":"lib://x/order.json","default":{"$ref":"data"},
		"properties":{"enum":{"$ref":"user.json#/definitions/id"},"b":{"$ref":"user.json"},"c":{"$ref":"#"},"d":{"$ref":"line.json"},
			"e":{"$ref":"http://json-schema.org/draft-07/schema#"}},
		"definitions":{"line":{"$id":"line.json"}}}`)
	want := compat.Links{Defines: []string{"lib://x/order.json", "lib://x/line.json"}, Uses: []string{"user.json"}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestCodec(t *testing.T) {
	codec, err := parse(t, `{"properties":{"id":{"maximum":9007199254740992},"mail":{"format":"email"},
		"pin":{"pattern":"^(?=.*\\d)(?!0).{4}$"},"twice":{"pattern":"^(.)\\1$"}}}`).Codec()
	if err != nil {
		t.Fatal(err)
	}
	for payload, want := range map[string]string{
		` {"id":9007199254740992,"mail":"not asserted","pin":"abc1","twice":"aa"} `: "",
		`{"id":0e999999999}`:      "",
		`{"id":9007199254740993}`: "/id",
		`{"id":-1e999999999}`:     "digits in a number",
		`{"pin":"0bc1"}`:          "/pin",
		`{"twice":"ab"}`:          "/twice",
		`{} {}`:                   "more text",
		`{"id":[`:                 "as JSON",
		``:                        "as JSON",
	} {
		got, err := codec.Decode([]byte(payload), nil)
		if want == "" && string(got) != payload || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %s, %v", payload, got, err)
		}
	}
}
