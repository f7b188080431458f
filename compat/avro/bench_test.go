package avro

import (
	"fmt"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/compat"
)

// wide is a record of optional fields, from the first-th on.
func wide(count, first int) string {
	fields := make([]string, count)
	for i := range fields {
		typ := []string{"string", "long", "double", "boolean"}[(first+i)%4]
		fields[i] = fmt.Sprintf("{'name':'order_total_%d','type':['null','%s'],'default':null}", first+i, typ)
	}
	return "{'type':'record','name':'Event','namespace':'shop','fields':[" + strings.Join(fields, ",") + "]}"
}

func BenchmarkParse(b *testing.B) {
	chain := []string{wide(15, 0)}
	for previous := "shop.Event"; len(chain) <= 20; previous = fmt.Sprint("Link", len(chain)-1) {
		chain = append(chain, record(fmt.Sprint("Link", len(chain)), "{'name':'next','type':'"+previous+"'}"))
	}
	for _, c := range []struct {
		name string
		src  compat.Source
	}{
		{"1KB", source(wide(15, 0))},
		{"60 fields", source(wide(60, 0))},
		{"2000 fields", source(wide(2000, 0))},
		{"20 references", source(chain[20], chain[:20]...)},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Parse(c.src); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkReads(b *testing.B) {
	for _, c := range []struct{ name, reader, writer string }{
		{"60 fields", wide(60, 0), wide(35, 0)},
		{"2000 fields", wide(2000, 0), wide(2000, 100)},
		{"refused", strings.Replace(wide(60, 0), "'long'", "'int'", 1), wide(60, 0)},
	} {
		reader, writer := parse(b, c.reader), parse(b, c.writer)
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := reader.Reads(writer, compat.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkFingerprint(b *testing.B) {
	root := parse(b, wide(15, 0)).root
	for b.Loop() {
		(&Schema{root: root}).Fingerprint()
	}
}
