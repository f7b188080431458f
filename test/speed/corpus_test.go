//go:build integration

// Package speed_test times each feature through each interface, on what real
// registries hold. SCHEMALOG_TEST_SCALE multiplies every size; 0.1 is a tenth.
package speed_test

import (
	"bufio"
	"cmp"
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/storage/record"
	"github.com/schemalog/schemalog/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func scaled(n int) int {
	scale, _ := strconv.ParseFloat(os.Getenv("SCHEMALOG_TEST_SCALE"), 64)
	return max(2, int(float64(n)*cmp.Or(scale, 1)))
}

// The sizes at scale 1. The chain and the imports stay within the limits on references, and the wide record
// within one batch. Above scale 1 the shared schema shrinks as its subjects grow, or it would fill gigabytes.
var (
	ordinary, sharers, longVersions, wideFields = scaled(100_000), scaled(8000), scaled(1000), min(scaled(2000), 12_000)
	sharedFields                                = 1350 * 8000 / max(sharers, 8000)
	chainDepth, imports                         = min(scaled(20), 99), min(scaled(30), 999)
)

// avro is a record of optional fields, about 60 bytes each, and then the extra ones.
func avro(name string, fields int, extra ...string) string {
	var all []string
	for i := range fields {
		all = append(all, optional(fmt.Sprint("field_", i)))
	}
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(append(all, extra...), ","))
}

func optional(name string) string {
	return fmt.Sprintf(`{"name":%q,"type":["null","string"],"default":null}`, name)
}

func chainLink(n int, extra ...string) string {
	return avro(fmt.Sprint("Link", n), 10, append([]string{fmt.Sprintf(`{"name":"next","type":"Link%d"}`, n-1)}, extra...)...)
}

func chainReference(n int) []record.Reference {
	return []record.Reference{{Name: fmt.Sprint("Link", n-1), Subject: fmt.Sprint("chain-", n-1), Version: 1}}
}

func protobuf(name, head string, fields ...string) string {
	text := "syntax = \"proto3\";\n" + head + "\nmessage " + name + " {\n"
	for i, field := range fields {
		text += fmt.Sprintf("  %s = %d;\n", field, i+1)
	}
	return text + "}\n"
}

func importer(extra ...string) (text string, references []record.Reference) {
	head, fields := "\n", []string{}
	for i := range imports {
		path := fmt.Sprintf("part%d.proto", i)
		head, fields = head+fmt.Sprintf("import %q;\n", path), append(fields, fmt.Sprintf("Part%d part_%[1]d", i))
		references = append(references, record.Reference{Name: path, Subject: path, Version: 1})
	}
	return protobuf("Whole", head, append(fields, extra...)...), references
}

func jsonSchema(properties int, extra string) string {
	text := `{"type":"object","properties":{`
	for i := range properties {
		text += fmt.Sprintf(`"field_%d":{"type":"string"},`, i)
	}
	return text + fmt.Sprintf(`%q:{"type":"integer"}},"additionalProperties":false}`, extra)
}

// A logFile is a file that `schemalog restore` reads.
type logFile struct {
	b              *testing.B
	out            *bufio.Writer
	records, audit int64
	id             int32
}

func writeLog(b *testing.B, fill func(*logFile)) string {
	file, err := os.Create(filepath.Join(b.TempDir(), "log.jsonl"))
	harness.Must(b, err)
	l := &logFile{b: b, out: bufio.NewWriter(file)}
	fill(l)
	harness.Must(b, cmp.Or(l.out.Flush(), file.Close()))
	return file.Name()
}

func (l *logFile) put(r record.Record) {
	raw := record.Encode(r)
	line := struct {
		Offset    int64   `json:"offset"`
		Timestamp int64   `json:"timestamp"`
		Key       string  `json:"key"`
		Value     *string `json:"value"`
	}{l.records, 1_700_000_000_000 + l.records, string(raw.Key), nil}
	if l.records++; raw.Value != nil {
		line.Value = new(string(raw.Value))
	}
	harness.Must(l.b, cmp.Or(json.MarshalWrite(l.out, line), l.out.WriteByte('\n')))
}

func schemaKey(subject string, version int) record.Key {
	return record.Key{Kind: record.KindSchema, Subject: subject, Version: int32(version)}
}

func (l *logFile) add(subject string, version int, schemaType, text string, references ...record.Reference) {
	l.id++
	l.put(record.Record{Key: schemaKey(subject, version), Schema: &record.Schema{ID: l.id, Content: &record.Content{Type: schemaType, Text: text, References: references}}})
}

func (l *logFile) audited(subject string, version int) {
	l.audit++
	l.put((&record.Audit{
		Seq: l.audit, Prev: strings.Repeat("0", 64), Command: fmt.Sprintf("%020d", l.audit), Principal: "deploy", Address: "127.0.0.1", Action: "register",
		Changes: []record.Change{{Target: record.TargetVersion, Subject: subject, Version: int32(version), After: &record.Side{ID: l.id + 1, GUID: record.GUID{1}}}},
	}).Seal())
}

// fillOrdinary gives the IDs from 1 to n to subjects of five versions, of about 1 KB each.
func (l *logFile) fillOrdinary(n int) {
	for i := range n {
		l.audited(fmt.Sprint("topic-", i/5), i%5+1)
		l.add(fmt.Sprint("topic-", i/5), i%5+1, "AVRO", avro(fmt.Sprint("Event", i/5), 14+i%5))
	}
}

func (l *logFile) fillAll() {
	l.fillOrdinary(ordinary)
	l.add("shared-0", 1, "AVRO", avro("Shared", sharedFields))
	for i := 1; i < sharers; i++ {
		l.id--
		l.add(fmt.Sprint("shared-", i), 1, "AVRO", avro("Shared", sharedFields))
	}
	for version := 1; version <= longVersions; version++ {
		l.audited("long", version)
		l.add("long", version, "AVRO", avro("Long", 20, optional(fmt.Sprint("only_", version))))
	}
	l.put(record.Record{Kind: record.KindConfig, Subject: "long", Config: &record.Config{Level: "FULL_TRANSITIVE"}})
	l.add("wide", 1, "AVRO", avro("Wide", wideFields-1))
	l.add("wide", 2, "AVRO", avro("Wide", wideFields))
	l.add("json", 1, "JSON", jsonSchema(30, "last"))
	l.add("chain-0", 1, "AVRO", avro("Link0", 10))
	for n := 1; n <= chainDepth; n++ {
		l.add(fmt.Sprint("chain-", n), 1, "AVRO", chainLink(n), chainReference(n)...)
	}
	for i := range imports {
		l.add(fmt.Sprintf("part%d.proto", i), 1, "PROTOBUF", protobuf(fmt.Sprint("Part", i), "", "string name", "int64 count", "repeated double values", "bool active"))
	}
	text, references := importer()
	l.add("importer", 1, "PROTOBUF", text, references...)
}

// fillChurn makes nine records in ten an audit entry, a tombstone, or a schema that is later deleted.
func (l *logFile) fillChurn() {
	l.fillOrdinary(ordinary)
	for i := range 2 * ordinary {
		subject := fmt.Sprint("passing-", i)
		l.audited(subject, 1)
		l.add(subject, 1, "AVRO", avro(fmt.Sprint("Passing", i), 16))
		l.audited(subject, 1)
		l.put(record.Record{Key: schemaKey(subject, 1), Tombstone: true})
	}
}
