package avro

import (
	"fmt"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/compat"
)

// q lets the tables write JSON with single quotes.
func q(text string) string { return strings.ReplaceAll(text, "'", `"`) }

func source(text string, references ...string) compat.Source {
	src := compat.Source{Text: q(text), Strict: true}
	for i, reference := range references {
		src.References = append(src.References, compat.Reference{Name: fmt.Sprint("ref", i), Text: q(reference)})
	}
	return src
}

func parse(t testing.TB, text string, references ...string) *Schema {
	t.Helper()
	return must(Parse(source(text, references...)))(t)
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func record(name string, fields ...string) string {
	return "{'type':'record','name':'" + name + "','fields':[" + strings.Join(fields, ",") + "]}"
}

// user is a record with one field, v. What follows the type may add a default.
func user(typ string) string { return record("User", "{'name':'v','type':"+typ+"}") }

func logicalType(on, name string) string { return "{'type':'" + on + "','logicalType':'" + name + "'}" }

func decimal(precision, scale int) string {
	return fmt.Sprintf("{'type':'bytes','logicalType':'decimal','precision':%d,'scale':%d}", precision, scale)
}

// doubling nests records that each hold the next one twice, around leaf.
func doubling(levels int, leaf, suffix string) string {
	text := record("L0", "{'name':'leaf','type':"+leaf+"}")
	for i := 1; i <= levels; i++ {
		text = record(fmt.Sprint("L", i), "{'name':'a','type':"+text+suffix+"}", fmt.Sprintf("{'name':'b','type':'L%d'%s}", i-1, suffix))
	}
	return text
}

const (
	suit  = "{'type':'enum','name':'Suit','symbols':['A','B']}"
	hash  = "{'type':'fixed','name':'Hash','size':2}"
	point = "{'type':'record','name':'Point','fields':[{'name':'x','type':'int'},{'name':'y','type':'double','default':0}]}"
)
