package protobuf_test

import (
	"fmt"
	"testing"

	"github.com/schemalog/schemalog/compat"
)

func plainMessage(fields int) string {
	return p3 + "package shop; message Event {\n" + repeatf(fields, "  string customer_name_# = #;\n") + "}"
}

func BenchmarkParse(b *testing.B) {
	for _, fields := range []int{32, 2000} {
		text := plainMessage(fields)
		b.Run(fmt.Sprint(fields, " fields"), func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				parse(b, text)
			}
		})
	}
}

func BenchmarkParseWithImports(b *testing.B) {
	var references []string
	for i := 1; i <= 30; i++ {
		references = append(references, fmt.Sprint(i), fmt.Sprintf(p3+"message R%d { R%d previous = 99; %s }", i, max(i-1, 1), repeatf(10, "bool f# = #;")))
	}
	text := m3(repeatf(30, "R# f# = #;"))
	for b.Loop() {
		parse(b, text, references...)
	}
}

func BenchmarkNormalize(b *testing.B) {
	s := parse(b, plainMessage(32))
	for b.Loop() {
		normalize(b, s)
	}
}

func BenchmarkReads(b *testing.B) {
	for name, texts := range map[string][2]string{
		"60 fields":    {plainMessage(55), plainMessage(60)},
		"2000 fields":  {plainMessage(1990), plainMessage(2000)},
		"with example": {m3("int64 a = 1;"), m3("int32 a = 1;")},
	} {
		writer, reader := parse(b, texts[0]), parse(b, texts[1])
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := reader.Reads(writer, compat.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
