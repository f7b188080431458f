package jsonschema

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/compat"
)

const order = `{"title":"Order","type":"object","required":["id"],"properties":{
	"id":{"type":"integer","description":"The key"},
	"note":{"type":["string","null"],"default":null},
	"lines":{"type":"array","items":{"$ref":"#/definitions/Line"}},
	"gift":{"$ref":"#/definitions/Line"},
	"pay":{"oneOf":[{"type":"object","properties":{"card":{"enum":["a","b"]}},"required":["card"]},{"type":"null"}]}},
	"definitions":{"Line":{"type":"object","properties":{"sku":{"type":"string"},"part":{"$ref":"#/definitions/Line"}},"required":["sku"]},
		"Unused":{"type":"null"}}}`

func TestFields(t *testing.T) {
	want := []compat.Field{
		{Path: "Order.id", Name: "id", Type: "integer", Required: true, Doc: "The key"},
		{Path: "Order.note", Name: "note", Type: "string | null", Default: "null"},
		{Path: "Order.lines", Name: "lines", Type: "array of Line"},
		{Path: "Order.lines[].sku", Name: "sku", Depth: 1, Type: "string", Required: true},
		{Path: "Order.lines[].part", Name: "part", Depth: 1, Type: "Line"},
		{Path: "Order.gift", Name: "gift", Type: "Line"},
		{Path: "Order.pay", Name: "pay", Type: "oneOf(object | null)"},
		{Path: "Order.pay.card", Name: "card", Depth: 1, Type: `enum("a", "b")`},
	}
	if got := parse(t, order).Fields(); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestChanges(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{`"integer"`, `"string"`, "changed Order.id type: integer > string"},
		{`The key`, `A key`, "changed Order.id doc: The key > A key"},
		{`,"default":null`, ``, "removed Order.note default: null > "},
		{`["id"]`, `["id","note"]`, "changed Order.note required: false > true"},
		{`"gift":`, `"box":`, "added Order.box field:  > Line; removed Order.gift field: Line > "},
		{`"sku":{`, `"sku":{"maxLength":8,`, "added Order.lines[].sku maxLength:  > 8"},
		{`"oneOf":[`, `"oneOf":[{"type":"string"},`, "added Order.pay oneOf:  > string"},
		{`["a","b"]`, `["a"]`, `changed Order.pay.card enum: ["a","b"] > ["a"]`},
		{`"Unused":{`, `"Unused":{"x":1,`, `changed Order.definitions.Unused definition: {"type":"null"} > {"x":1,"type":"null"}`},
		{`["string","null"]`, `["null","string"]`, ""},
	} {
		var got []string
		for _, change := range parse(t, strings.Replace(order, c.from, c.to, 1)).Changes(parse(t, order)) {
			got = append(got, fmt.Sprintf("%s %s %s: %s > %s", change.Kind, change.Path, change.What, change.Before, change.After))
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s to %s: got %q", c.from, c.to, got)
		}
	}
}

func tagged(kind compat.EntityType, path string, tags ...string) compat.EntityTags {
	return compat.EntityTags{Entity: compat.Entity{Path: path, Type: kind}, Tags: tags}
}

func TestTagsAreAddedListedAndRemoved(t *testing.T) {
	tags := []compat.EntityTags{
		tagged(compat.RecordEntity, "object", "CORE"),
		tagged(compat.FieldEntity, "object.id", "KEY", "PII"),
		tagged(compat.RecordEntity, "object.pay.oneof.1.object", "CARD"),
		tagged(compat.FieldEntity, "object.pay.oneof.1.object.card", "PII"),
		tagged(compat.FieldEntity, "object.definitions.Line.object.sku", "KEY"),
	}
	s := parse(t, order)
	with, err := s.WithTags(tags, nil)
	if err != nil || !reflect.DeepEqual(with.Tags(), tags) || s.Tags() != nil {
		t.Fatalf("got %v, %v", with, err)
	}
	if without, err := with.WithTags(tags, tags); err != nil || without.Text() != s.Text() {
		t.Errorf("got %v, %v", without, err)
	}
}

func TestTagPaths(t *testing.T) {
	s := parse(t, `{"type":["object","null"],"properties":{"a.b":{"type":"array","items":{"properties":{"c":{}}}},"t":true}}`)
	for path, found := range map[string]bool{
		"anyof.1.object.a.b": true, "object.a.b": true, "anyof.0.object.a.b.array.object.c": true,
		"object.a": false, "object.t": false, "object": false, "": false, "oneof.0.object.t": false, "object.definitions": false,
	} {
		with, err := s.WithTags([]compat.EntityTags{tagged(compat.FieldEntity, path, "X")}, nil)
		if (err == nil) != found || found && len(with.Tags()) != 1 {
			t.Errorf("%q: got %v, %v", path, with, err)
		}
	}
}
