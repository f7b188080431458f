package jsonschema

import (
	"fmt"
	"testing"

	"github.com/schemalog/schemalog/compat"
)

func closedObject(properties int) string {
	return `{"title":"Event","type":"object","properties":{` +
		repeated(properties, `"customer_order_<0>":{"type":"string"}`) + `},"additionalProperties":false}`
}

func BenchmarkParse(b *testing.B) {
	for _, c := range []struct {
		name string
		src  compat.Source
	}{
		{"1 KB lookup", compat.Source{Text: closedObject(25)}},
		{"1 KB strict", source(closedObject(25))},
		{"2000 properties strict", source(closedObject(2000))},
	} {
		src := c.src
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(src.Text)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := (Format{}).Parse(src); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func referenceChain(b *testing.B, last string) *Schema {
	references := []string{"r20", last}
	for i := 19; i >= 0; i-- {
		references = append(references, fmt.Sprint("r", i), fmt.Sprintf(`{"type":"object","properties":{"next":{"$ref":"r%d"}}}`, i+1))
	}
	return parse(b, `{"$ref":"r0"}`, references...)
}

func BenchmarkReads(b *testing.B) {
	for _, c := range []struct {
		name           string
		writer, reader *Schema
		refused        bool
	}{
		{"60 properties", parse(b, closedObject(35)), parse(b, closedObject(60)), false},
		{"2000 properties", parse(b, closedObject(1999)), parse(b, closedObject(2000)), false},
		{"20 references", referenceChain(b, closedObject(5)), referenceChain(b, closedObject(6)), false},
		{"refused with an example", parse(b, closedObject(61)), parse(b, closedObject(60)), true},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if findings, err := c.reader.Reads(c.writer, compat.Options{}); err != nil || (findings != nil) != c.refused {
					b.Fatal(findings, err)
				}
			}
		})
	}
}

func BenchmarkCodec(b *testing.B) {
	codec, err := parse(b, closedObject(25)).Codec()
	if err != nil {
		b.Fatal(err)
	}
	payload := []byte(`{` + repeated(25, `"customer_order_<0>":"value <1>"`) + `}`)
	b.SetBytes(int64(len(payload)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := codec.Decode(payload, nil); err != nil {
			b.Fatal(err)
		}
	}
}
