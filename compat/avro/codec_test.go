package avro

import (
	"encoding/hex"
	"strings"
	"testing"

	twmb "github.com/twmb/avro"

	"github.com/schemalog/schemalog/compat"
)

func codecOf(t *testing.T, text string) compat.Codec {
	t.Helper()
	return must(must(Parse(compat.Source{Text: q(text)}))(t).Codec())(t)
}

func TestCodec(t *testing.T) {
	for _, c := range []struct{ schema, json, payload, back string }{
		{schema: "['null','string']", json: "'hé'", payload: "020668c3a9"},
		{schema: "['null','string']", json: "null", payload: "00"},
		{schema: "{'type':'array','items':'int'}", json: "[1,2]", payload: "04020400"},
		{schema: "'long'", json: "9007199254740993", payload: "8280808080808020"},
		{schema: "['float','int']", json: "16777217", payload: "0282808010"},
		{schema: "['float','double']", json: "0.123456789", payload: "025f633937dd9abf3f"},
		{schema: "'float'", json: "'-Infinity'", payload: "000080ff"},
		{schema: "'bytes'", json: `'\u0000ÿ'`, payload: "0400ff"},
		{schema: decimal(5, 2), json: "-1.29", payload: "04ff7f"},
		{schema: decimal(5, 2), json: "'9.99'", payload: "0403e7", back: "9.99"},
		{schema: "['null'," + decimal(5, 0) + "]", json: "'010'", payload: "02020a", back: "10"},
		{schema: "[" + decimal(5, 2) + ",'string']", json: "'9.99'", payload: "0208392e3939"},
		{schema: user(decimal(5, 2) + ",'default':'1'"), json: "{}", payload: "0231", back: "{'v':0.49}"},
		{schema: "{'type':'fixed','name':'F','size':3,'logicalType':'decimal','precision':4,'scale':1}", json: "1e1", payload: "000064", back: "10.0"},
		{schema: "{'type':'fixed','name':'F','size':0}", json: "''", payload: ""},
		{schema: point, json: "{'x':1}", payload: "020000000000000000", back: "{'x':1,'y':0.0}"},
		{schema: "[" + point + "," + user(suit) + "]", json: "{'v':'B'}", payload: "0202"},
		{schema: "{'type':'map','values':{'type':'array','items':'boolean'}}", json: "{'a':[true]}", payload: "02026102010000"},
		{schema: record("my-co.Größe", "{'name':'é','type':['null',{'type':'enum','name':'map','symbols':['Ä']}]}"), json: "{'é':'Ä'}", payload: "0200"},
	} {
		codec := codecOf(t, c.schema)
		payload := must(codec.Encode([]byte(q(c.json)), nil))(t)
		if c.back == "" {
			c.back = c.json
		}
		if back := must(codec.Decode(payload, nil))(t); hex.EncodeToString(payload) != c.payload || string(back) != q(c.back) {
			t.Errorf("%s as %s: got %x and then %s", c.json, c.schema, payload, back)
		}
	}
}

func TestDecodeReadsSizedBlocks(t *testing.T) {
	if got := must(codecOf(t, "{'type':'array','items':'int'}").Decode([]byte{3, 4, 2, 4, 2, 6, 0}, nil))(t); string(got) != "[1,2,3]" {
		t.Errorf("got %s", got)
	}
}

func TestEncodeNamesTheFault(t *testing.T) {
	for _, c := range []struct{ schema, json, want string }{
		{user("['null'," + point + "]"), "{'v':{'x':1.5}}", "User.v.x: 1.5 is not a value of int"},
		{point, "{}", "Point.x: the field is missing"},
		{point, "{'x':1,'z':2}", "Point.z: the schema has no such field"},
		{user("{'type':'array','items':" + suit + "}"), "{'v':['A','Z']}", `User.v.1: "Z" is not`},
		{decimal(5, 2), "1.234", "is not a value"},
		{decimal(5, 2), "'1.234'", "is not a value"},
		{decimal(5, 2), "'9,99'", "is not a value"},
		{decimal(5, 2), "'1/2'", "is not a value"},
		{decimal(5, 2), "''", "is not a value"},
		{decimal(5, 2), "'" + strings.Repeat("1", 2000) + "'", "is not a value"},
		{decimal(5, 2), "1000", "is not a value"},
		{decimal(5, 2), "1e999999999", "is not a value"},
		{"'float'", "1e39", "is not a value"},
		{hash, "'abc'", "is not a value"},
		{user("'User','default':{}"), "{}", "too deeply nested"},
	} {
		if _, err := codecOf(t, c.schema).Encode([]byte(q(c.json)), nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s as %s: got %v, want %q", c.json, c.schema, err, c.want)
		}
	}
}

func TestDecodeRefusesBadPayloads(t *testing.T) {
	for _, c := range []struct{ schema, payload string }{
		{"'int'", "\x02\x02"},
		{"'int'", "\x80\x80\x80\x80\x20"},
		{"'string'", "\x02\xff"},
		{"{'type':'array','items':'null'}", "\xfe\xff\xff\xff\x0f"},
		{user("'User'"), ""},
		{"[]", "\x00"},
		{"{'type':'enum','name':'E','symbols':[]}", "\x00"},
		{doubling(100, "'null'", ""), ""},
		{"{'type':'array','items':[" + doubling(15, "'null'", "") + "]}", "\xd0\x0f" + strings.Repeat("\x00", 1001)},
	} {
		if json, err := codecOf(t, c.schema).Decode([]byte(c.payload), nil); err == nil {
			t.Errorf("%.20x as %.80s gave %.80s", c.payload, c.schema, json)
		}
	}
}

func TestExportsSuitTheLibraries(t *testing.T) {
	schema := parse(t, record("R",
		"{'name':'a','type':['Point','null'],'default':null,'aliases':['a','b']}",
		"{'name':'b','type':"+suit+",'default':'Z'}",
		"{'name':'c','type':{'type':'bytes','logicalType':'decimal','precision':3}}",
		"{'name':'d','type':{'type':'bytes','logicalType':'decimal','precision':4}}",
		"{'name':'e','type':'int','default':3}"), point)
	value := map[string]any{"a": nil, "b": "B", "c": twmb.RatFromBytes([]byte{1}, 0), "d": twmb.RatFromBytes([]byte{2}, 0)}
	const want = "02020201020206"
	if got := must(must(twmb.Parse(schema.Standalone()))(t).Encode(value))(t); hex.EncodeToString(got) != want {
		t.Errorf("twmb/avro wrote %x", got)
	}
	if got := must(must(schema.Goavro())(t).BinaryFromNative(nil, value))(t); hex.EncodeToString(got) != want {
		t.Errorf("goavro wrote %x", got)
	}
}

func TestOddDecimalsEncodeBack(t *testing.T) {
	codec, long := codecOf(t, decimal(2000, 2)), "\xe8\x07"+strings.Repeat("x", 500)
	for payload, want := range map[string]string{"\x00": "\x02\x00", long: long} {
		json := must(codec.Decode([]byte(payload), nil))(t)
		if back := must(codec.Encode(json, nil))(t); string(back) != want {
			t.Errorf("%.20x came back as %.20x", payload, back)
		}
	}
	if json, err := codec.Decode([]byte(strings.ReplaceAll(long, "x", "1")), nil); err == nil {
		t.Errorf("bytes were printed as the number %.20s", json)
	}
}
