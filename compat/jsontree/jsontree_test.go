package jsontree_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/jsontree"
)

var lax = jsontree.Options{Comments: true, NonFinite: true, IgnoreTrailing: true}

func parse(t testing.TB, text string) *jsontree.Node {
	t.Helper()
	node, err := jsontree.Parse(text, lax)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return node
}

func TestPrinting(t *testing.T) {
	for text, want := range map[string]string{
		" { \"b\" : [ 1.50 , -0 , 1E+2 ] ,\r\n \"a\" : { } } ": `{"b":[1.50,-0,1E+2],"a":{}}`,
		`{"a":1,"b":2,"a":[null,true]}`:                        `{"a":[null,true],"b":2}`,
		`"\u0041\/\u001f\n\"\\<é\ud83d\ude00"`:                 `"A/\u001F\n\"\\<é😀"`,
		`"\ud800x\udc00\ud7ff"`:                                `"\uD800x\uDC00` + "\ud7ff\"",
		"// a\n[/* b */1 // c\r,2]":                            `[1,2]`,
		`[NaN,+INF,-Infinity] and more`:                        `[NaN,Infinity,-Infinity]`,
	} {
		if got := parse(t, text).String(); got != want {
			t.Errorf("%s printed as %s, want %s", text, got, want)
		}
	}
}

func TestFaultsHaveAPlaceAndACause(t *testing.T) {
	for text, want := range map[string]string{
		"":              "line 1, column 1: expected a JSON value but found the end",
		"{\n \"é\": x}": "line 2, column 7: x is not a JSON value",
		`[1,]`:          "column 4: expected a JSON value",
		`{"a":1,}`:      "expected a key",
		`{"a" 1}`:       "expected ':'",
		`[01]`:          "01 is not",
		`NaN`:           "NaN is not",
		`1 // c`:        "nothing after the schema but found a comment",
		`/*/ 1`:         "never closed",
		"\uFEFF1":       "byte order mark",
		`"\x"`:          "not a JSON escape",
		"\"a\nb\"":      "raw",
		"\"\xff\"":      "not UTF-8",
	} {
		_, err := jsontree.Parse(text, jsontree.Options{})
		if fault, ok := errors.AsType[*compat.ParseError](err); !ok || !strings.Contains(fault.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	deepest := strings.Repeat("[", compat.MaxDepth) + strings.Repeat("]", compat.MaxDepth)
	parse(t, deepest)
	for _, text := range []string{"[" + deepest + "]", strings.Repeat("1", jsontree.MaxNumberLength+1)} {
		_, err := jsontree.Parse(text, lax)
		if _, ok := errors.AsType[*compat.LimitError](err); !ok {
			t.Errorf("%.10s…: got %v, want a limit", text, err)
		}
	}
}

func wideObject(members, keys int) string {
	parts := make([]string, members)
	for i := range parts {
		parts[i] = fmt.Sprintf(`"k%d":%d`, i%keys, i)
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func TestWideObjectMergesRepeats(t *testing.T) {
	node := parse(t, wideObject(100, 40))
	if len(node.Items) != 40 || node.Items[0].Text != "80" || node.Get("k39").Text != "79" {
		t.Errorf("got %s", node)
	}
}

func TestSortKeysUsesCodeUnits(t *testing.T) {
	const text = `{"～":1,"😀":[{"b":1,"a":2}],"ab":3,"a":4}`
	node := parse(t, text)
	sorted := node.Clone()
	sorted.SortKeys()
	if got := sorted.String(); got != `{"a":4,"ab":3,"😀":[{"a":2,"b":1}],"～":1}` || node.String() != text {
		t.Errorf("sorted %s, original %s", got, node)
	}
}

func TestSpellerSeesOnlyNumbers(t *testing.T) {
	got := parse(t, `[1,"2",{"a":3}]`).Append(nil, func(dst []byte, number string) []byte {
		return append(dst, number+".0"...)
	})
	if string(got) != `[1.0,"2",{"a":3.0}]` {
		t.Errorf("got %s", got)
	}
}

// FuzzParse holds the parser to the standard library's reading of plain JSON.
func FuzzParse(f *testing.F) {
	f.Add(`{"a":[1,-2.5e+3,"x\n\u00e9\ud800"],"a":null,"b":true}`)
	f.Add(`[0.,1e,-]`)
	f.Fuzz(func(t *testing.T, text string) {
		node, err := jsontree.Parse(text, jsontree.Options{})
		if _, limit := errors.AsType[*compat.LimitError](err); limit {
			return
		}
		if valid := json.Valid([]byte(text)) && utf8.ValidString(text); valid != (err == nil) {
			t.Fatalf("valid is %t, but the error is %v", valid, err)
		}
		var want, got any
		if err != nil || json.Unmarshal([]byte(text), &want) != nil {
			return
		}
		if err := json.Unmarshal([]byte(node.String()), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("printed as %s: %v", node, err)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, members := range []int{10, 100_000} {
		text := wideObject(members, members)
		b.Run(fmt.Sprint(members), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				parse(b, text)
			}
		})
	}
}
