package httpapi

import (
	"encoding/json/jsontext"
	"strings"
	"testing"
)

func TestStringsAreQuotedAsTheLibraryDoes(t *testing.T) {
	texts := []string{"", `{"doc":"a \"b\"\n"}`, "größe \u2028 😀"}
	for pair := range 1 << 16 {
		texts = append(texts, string([]byte{byte(pair), byte(pair >> 8)}))
	}
	for _, text := range texts {
		want, _ := jsontext.AppendQuote([]byte("["), text)
		if got := appendString([]byte("["), text); string(got) != string(want) {
			t.Fatalf("%q is written as %s, want %s", text, got, want)
		}
	}
}

func BenchmarkQuote(b *testing.B) {
	text := strings.Repeat(`{"name":"order_total_12","type":["null","string"],"default":null},`, 16)
	var out []byte
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		out = appendString(out[:0], text)
	}
}
