package avro

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/compat"
)

func TestStoredText(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"bare primitive", "/* c */ {'type': 'int', 'doc': 'lost'}", "'int'"},
		{"key order", "{'aliases':['Old'],'z':1,'fields':[{'p':2,'aliases':['w','w'],'order':'IGNORE','default':1,'doc':'d','type':'int','name':'v'}],'doc':'e','name':'a.R','type':'error'}",
			"{'type':'error','name':'R','namespace':'a','doc':'e','fields':[{'name':'v','type':'int','doc':'d','default':1,'order':'ignore','aliases':['w'],'p':2}],'z':1,'aliases':['Old']}"},
		{"numbers", "{'type':'int','n':[2.50,2e3,0.0002,-0,1e400,5e-324,100000000000000000000]}",
			"{'type':'int','n':[2.5,2000.0,2.0E-4,0,'Infinity',4.9E-324,100000000000000000000]}"},
		{"number in a string", user("'float','default':' 25e-1f'"), user("'float','default':2.5")},
		{"use before definition", "[" + user("'Hash'") + "," + hash + "]", "[" + user(hash) + ",'Hash']"},
		{"equal second definition", "[" + user(point) + "," + point + "]", "[" + user(point) + ",'Point']"},
		{"hidden name", record("n.R", "{'name':'a','type':"+record(".R")+"}", "{'name':'b','type':"+record(".R")+"}"),
			"{'type':'record','name':'R','namespace':'n','fields':[{'name':'a','type':{'type':'record','name':'R','namespace':'','fields':[]}},{'name':'b','type':'.R'}]}"},
		{"keyword as a name", record("n.map", "{'name':'a','type':['null','map']}"),
			"{'type':'record','name':'map','namespace':'n','fields':[{'name':'a','type':['null','n.map']}]}"},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, text := range []string{c.text, c.want} {
				if got := parse(t, text).Text(); got != q(c.want) {
					t.Errorf("got  %s\nwant %s", got, q(c.want))
				}
			}
		})
	}
}

func TestNormalize(t *testing.T) {
	for text, want := range map[string]string{
		"{'type':'bytes','a':{'z':1,'y':2},'scale':0,'precision':3,'logicalType':'decimal'}": "{'type':'bytes','logicalType':'decimal','precision':3,'a':{'y':2,'z':1},'scale':0}",
		"{'type':'int','logicalType':'uuid','a':1}":                                          "{'type':'int','a':1,'logicalType':'uuid'}",
		"{'type':'error','name':'E','doc':'','fields':[],'aliases':['b','B']}":               "{'type':'record','name':'E','fields':[],'aliases':['B','b']}",

		user("'float','default':0.123456789"):    user("'float','default':0.12345679"),
		user("'float','default':1e39"):           user("'float','default':'Infinity'"),
		user("['null','double'],'default':3"):    user("['null','double'],'default':3.0"),
		user("['float','null'],'default':1e39"):  user("['float','null'],'default':1.0E39"),
		user(point + ",'default':{'y':1,'x':2}"): user(strings.Replace(point, ":0}", ":0.0}", 1) + ",'default':{'x':2,'y':1.0}"),
	} {
		if got := must(parse(t, text).Normalize())(t).Text(); got != q(want) {
			t.Errorf("got  %s\nwant %s", got, q(want))
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		text, want string
		lenientOK  bool
	}{
		{text: "['int',\n 'lnog']", want: `line 2, column 2: the type "lnog" is not defined`},
		{text: "true", want: "a type is a name"},
		{text: "{'type':['int']}", want: `"type" must be a JSON string`},
		{text: "{'type':'map'}", want: `needs "values"`},
		{text: "['int',{'type':'int','logicalType':'date'}]", want: "holds int twice"},
		{text: "[[]]", want: "cannot hold a union"},
		{text: record("long"), want: "built-in type"},
		{text: record("R", "'int'"), want: "a field is an object"},
		{text: record("R", "{'name':'a'}"), want: `needs "type"`},
		{text: record("R", "{'name':'a b','type':'int'}"), want: "not a valid field name"},
		{text: record("R", "{'name':'a','type':'int'}", "{'name':'a','type':'int'}"), want: "two fields named a"},
		{text: user("'int','order':'up'"), want: `"order" is`},
		{text: user("'int','aliases':[1]"), want: "an alias is"},
		{text: user("'double','default':'inf'"), want: "must be a number"},
		{text: "{'type':'enum','name':'E','symbols':['A','A']}", want: "symbol A twice"},
		{text: "{'type':'enum','name':'E','symbols':['A'],'default':'B'}", want: "not a symbol"},
		{text: "{'type':'fixed','name':'F','size':1.0}", want: "whole number"},
		{text: "[" + user(hash) + "," + strings.Replace(hash, "2", "3", 1) + "]", want: "defined twice"},
		{text: record("Größe"), want: "not a valid type name", lenientOK: true},
		{text: record("my-co.R"), want: "part of a namespace", lenientOK: true},
		{text: user("'int','default':2147483648"), want: "default of User.v", lenientOK: true},
		{text: user("['double'],'default':'NaN'"), want: "default of User.v", lenientOK: true},
		{text: user(point + ",'default':{'y':1}"), want: "default of User.v", lenientOK: true},
		{text: user("'User','default':{}"), want: "default of User.v", lenientOK: true},
	} {
		_, err := Parse(source(c.text))
		if fault, ok := errors.AsType[*compat.ParseError](err); !ok || fault.Line == 0 || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.text, err, c.want)
		}
		if _, err := Parse(compat.Source{Text: q(c.text)}); (err == nil) != c.lenientOK {
			t.Errorf("%s without Strict: got %v", c.text, err)
		}
	}
}

func TestParseLimits(t *testing.T) {
	chain := make([]string, compat.MaxDepth)
	for i := range chain {
		chain[i] = record(fmt.Sprint("R", i), fmt.Sprintf("{'name':'next','type':['null','R%d']}", (i+1)%len(chain)))
	}
	for name, text := range map[string]string{
		"deep text":          strings.Repeat("{'type':'array','items':", 10_000),
		"deep once printed":  "[" + strings.Join(chain, ",") + "]",
		"long namespace":     record(strings.Repeat("n", MaxNamespaceLength+1) + ".R"),
		"defaults of a wide": user("{'type':'array','items':" + wide(2000, 0) + "},'default':[{}" + strings.Repeat(",{}", 3000) + "]"),
	} {
		_, err := Parse(source(text))
		if _, ok := errors.AsType[*compat.LimitError](err); !ok {
			t.Errorf("%s: got %v, want a limit", name, err)
		}
	}
}

func TestReferences(t *testing.T) {
	shape := record("Shape", "{'name':'at','type':"+point+"}")
	schema := parse(t, user("['Point','Shape']"), shape)
	want := q(user("[" + point + ",'Shape']"))
	if normal := must(schema.Normalize())(t); schema.Text() != want || normal.Text() != want {
		t.Errorf("stored %s, normalized %s", schema.Text(), normal.Text())
	}
	inlined := parse(t, must(schema.Render("resolved"))(t))
	if inlined.Fingerprint() != schema.Fingerprint() {
		t.Errorf("%s is not equivalent", inlined.Text())
	}
	_, err := Parse(source("'int'", shape, "'Gone'"))
	if fault, ok := errors.AsType[*compat.ParseError](err); !ok || fault.Reference != "ref1" {
		t.Errorf("got %v, want a fault in ref1", err)
	}
}

func TestFingerprint(t *testing.T) {
	base := parse(t, user("'double','default':1,'aliases':['a','b'],'p':{'x':1,'y':2},'q':1")).Fingerprint()
	for typ, same := range map[string]bool{
		"'double','default':1,'aliases':['b','a'],'q':1,'p':{'y':2,'x':1}":          true,
		"'double','default':1.0,'aliases':['a','b'],'p':{'x':1,'y':2},'q':1":        false,
		"'double','default':1,'aliases':['a'],'p':{'x':1,'y':2},'q':1":              false,
		"'double','default':1,'aliases':['a','b'],'p':{'x':1,'y':2},'q':1,'doc':''": false,
	} {
		if got := parse(t, user(typ)).Fingerprint() == base; got != same {
			t.Errorf("%s: equivalent is %t", typ, got)
		}
	}
}

func TestLinks(t *testing.T) {
	got := must(Format{}.Links(q(record("shop.Order", "{'name':'a','type':['geo.Place','Item','Suit','int'],'default':1}", "{'name':'b','type':"+suit+"}"))))(t)
	want := compat.Links{Defines: []string{"shop.Order", "shop.Suit"}, Uses: []string{"geo.Place", "shop.Item"}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}
