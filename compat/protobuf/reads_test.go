package protobuf_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/schemalog/schemalog/compat"
)

// summary has a line for each finding: kind, path and any example.
func summary(findings []compat.Finding) string {
	var lines []string
	for _, f := range findings {
		line := f.Kind + " " + f.Path
		if f.Example != nil {
			line += ": " + f.Example.Written + " -> " + f.Example.Read
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	return strings.Join(lines, "\n")
}

func m2(body string) string { return p2 + "message M { " + body + " }" }
func m3(body string) string { return p3 + "message M { " + body + " }" }

const (
	unparsable = "an error, as the payload does not parse"
	lacksA     = "an error, as the required field a is missing"
)

var verdicts = []struct{ name, writer, reader, want string }{
	{"fields come, go and are renamed", m3(`int32 a = 1; bool b = 2;`), m3(`int32 z = 1; string c = 3;`), ""},
	{"widening", m3(`int32 a = 1; uint32 b = 2; string c = 3; bool d = 4;`), m3(`int64 a = 1; int64 b = 2; bytes c = 3; E d = 4; enum E { Z = 0; }`), ""},
	{"singular to repeated", m3(`int32 a = 1; M b = 2;`), m3(`repeated int32 a = 1; repeated M b = 2;`), ""},
	{"one field into a new oneof", m3(`int32 a = 1;`), m3(`oneof o { int32 a = 1; bool b = 2; }`), ""},
	{"oneof split", m3(`oneof o { int32 a = 1; bool b = 2; }`), m3(`int32 a = 1; bool b = 2;`), ""},
	{"enum values renamed and dropped", m2(`optional E a = 1; enum E { A = 0; B = 1; C = 2; }`), m2(`optional E a = 1; enum E { A = 0; X = 1; }`), ""},
	{"two-valued enum to bool", m3(`E a = 1; enum E { A = 0; B = 1; }`), m3(`bool a = 1;`), ""},
	{"a closed enum sets a number aside", m2(`oneof o { bool a = 1; }`), m2(`oneof o { E a = 1; } enum E { A = 0; }`), ""},
	{"bytes to a proto2 string", m2(`optional bytes a = 1;`), m2(`optional string a = 1;`), ""},
	{"map spelled out", m3(`repeated AEntry a = 1; message AEntry { option map_entry = true; string key = 1; M value = 2; }`), m3(`map<string, M> a = 1;`), ""},
	{"proto3 to an edition", m3(`repeated int32 a = 1; M m = 2;`), edition + `message M { repeated int32 a = 1; M m = 2; }`, ""},

	{"package", p3 + `package a;`, p3 + `package b;`, "PACKAGE_CHANGED"},
	{"message removed", m3(`message N {}`), m3(``), "MESSAGE_REMOVED M.N"},
	{"scalar kind", m3(`int32 id = 1;`), m3(`string id = 1;`), "FIELD_SCALAR_KIND_CHANGED M.id: M{id: 1} -> M{}"},
	{"kind", m3(`string a = 1;`), m3(`M a = 1;`), `FIELD_KIND_CHANGED M.a: M{a: "text"} -> ` + unparsable},
	{"message to bytes harms nothing", m3(`M a = 1;`), m3(`bytes a = 1;`), "FIELD_KIND_CHANGED M.a"},
	{"label", m2(`repeated int32 a = 1;`), m2(`optional int32 a = 1;`), "FIELD_NUMERIC_LABEL_CHANGED M.a: M{a: [1, 2]} -> M{a: 2}"},
	{"named type", m3(`google.protobuf.Int64Value a = 1;`), m3(`google.protobuf.BoolValue a = 1;`), "FIELD_NAMED_TYPE_CHANGED M.a: M{a: {value: 2}} -> M{a: {value: true}}"},
	{"required added", m2(``), m2(`required int32 a = 1;`), "REQUIRED_FIELD_ADDED M.a: M{} -> " + lacksA},
	{"required removed", m2(`required int32 a = 1;`), m2(``), "REQUIRED_FIELD_REMOVED M.a"},
	{"oneof field removed", m3(`oneof o { bool a = 1; bool b = 2; }`), m3(`oneof o { bool a = 1; }`), "ONEOF_FIELD_REMOVED M.b"},
	{"two into a oneof", m3(`bool a = 1; bool b = 2;`), m3(`oneof o { bool a = 1; bool b = 2; }`), "MULTIPLE_FIELDS_MOVED_TO_ONEOF M.b: M{a: true, b: true} -> M{b: true}"},
	{"into an existing oneof", m3(`oneof o { bool a = 1; } bool b = 2;`), m3(`oneof o { bool a = 1; bool b = 2; }`), "FIELD_MOVED_TO_EXISTING_ONEOF M.b: M{a: true, b: true} -> M{a: true}"},
	{"map value", m3(`map<string, sint32> a = 1;`), m3(`map<string, int32> a = 1;`), `FIELD_SCALAR_KIND_CHANGED M.a.value: M{a: [{key: "text", value: 1}]} -> M{a: [{key: "text", value: 2}]}`},

	{"extra: narrowing", m2(`required string k = 1; optional int64 a = 2;`), m2(`required string k = 1; optional int32 a = 2;`), `FIELD_RANGE_NARROWED M.a: M{k: "text", a: 3000000000} -> M{k: "text", a: -1294967296}`},
	{"extra: map key", m3(`map<int32, bool> a = 1;`), m3(`map<uint32, bool> a = 1;`), "FIELD_RANGE_NARROWED M.a.key: M{a: [{key: -1, value: true}]} -> M{a: [{key: 4294967295, value: true}]}"},
	{"extra: into a closed enum", m2(`optional int64 a = 1;`), m2(`optional E a = 1; enum E { A = 7; }`), "FIELD_RANGE_NARROWED M.a: M{a: 4294967303} -> M{a: A}"},
	{"extra: bytes to string", m3(`bytes a = 1;`), m3(`string a = 1;`), `FIELD_BYTES_BECAME_STRING M.a: M{a: "\xff"} -> ` + unparsable},
	{"extra: singular", m3(`repeated string a = 1;`), m3(`string a = 1;`), `FIELD_BECAME_SINGULAR M.a: M{a: ["text", "more"]} -> M{a: "more"}`},
	{"extra: required", m2(`optional string a = 1;`), m2(`required string a = 1;`), "FIELD_BECAME_REQUIRED M.a: M{} -> " + lacksA},
	{"extra: retyped in a oneof", m3(`int32 a = 1;`), m3(`oneof o { double a = 1; }`), "FIELD_RETYPED M.a: M{a: 1} -> M{}"},
	{"extra: message to map", m3(`oneof o { N a = 1; } message N { bool c = 3; }`), m3(`map<bool, bool> a = 1; message N {}`), "FIELD_BECAME_MAP M.a: M{a: {c: true}} -> M{a: [{}]}"},
	{"extra: oneofs merged", m3(`oneof x { bool a = 1; } oneof y { bool b = 2; }`), m3(`oneof x { bool a = 1; bool b = 2; }`), "ONEOFS_MERGED M.b: M{a: true, b: true} -> M{b: true}"},
	{"extra: enum renumbered", m3(`E a = 1; enum E { Z = 0; A = 1; B = 2; }`), m3(`E a = 1; enum E { Z = 0; B = 1; A = 2; }`), "ENUM_RENUMBERED M.a: M{a: A} -> M{a: B}"},
	{"extra: required enum", m2(`required E a = 1; enum E { A = 0; B = 1; }`), m2(`required E a = 1; enum E { A = 0; }`), "REQUIRED_ENUM_VALUE_MISSING M.a: M{a: B} -> " + lacksA},
	{"extra: in a group", m2(`optional group G = 1 { optional bool b = 2; }`), m2(`optional group G = 1 { optional float b = 2; }`), "FIELD_RETYPED M.g.b: M{g: {b: true}} -> M{g: {}}"},
	{"extra: extension", m2(`extensions 5; extend M { optional bool x = 5; }`), m2(`extensions 5; extend M { optional string x = 5; }`), "FIELD_RETYPED M.x: M{x: true} -> M{}"},
	{"extra: another message in a oneof", m3(`M m = 1; sint32 n = 2; message N { int32 n = 2; }`), m3(`oneof o { N m = 1; } sint32 n = 2; message N { int32 n = 2; }`), "FIELD_RETYPED M.m.n: M{m: {n: 1}} -> M{m: {n: 2}}"},
	{"extra: required by feature", edition + `message M { int32 a = 1; }`, edition + `message M { int32 a = 1 [features.field_presence = LEGACY_REQUIRED]; }`, "FIELD_BECAME_REQUIRED M.a: M{} -> " + lacksA},
	{"extra: delimited", edition + `message M { M a = 1; }`, edition + `option features.message_encoding = DELIMITED; message M { M a = 1; }`, "FIELD_RETYPED M.a: M{a: {}} -> M{}"},
	{"extra: despite clashing enums", m3(`uint64 a = 1; enum E { Z = 0; } enum F { Z = 0; }`), m3(`bool a = 1;`), "FIELD_RANGE_NARROWED M.a: M{a: 2} -> M{a: true}"},
}

func TestVerdicts(t *testing.T) {
	for _, test := range verdicts {
		t.Run(test.name, func(t *testing.T) {
			writer, reader := parse(t, test.writer), parse(t, test.reader)
			findings := reads(t, reader, writer, compat.Options{})
			equal(t, summary(findings), test.want)
			isExtra := strings.HasPrefix(test.name, "extra: ")
			equal(t, slices.ContainsFunc(findings, func(f compat.Finding) bool { return f.Extra }), isExtra)
			equal(t, len(reads(t, reader, writer, compat.Options{SkipExamples: true})), len(findings))
			if confluent := summary(reads(t, reader, writer, compat.Options{ConfluentOnly: true})); isExtra {
				equal(t, confluent, "")
			} else {
				equal(t, confluent, test.want)
			}
		})
	}
}

func TestConcurrentUse(t *testing.T) {
	writer, reader := parse(t, m3(`R r = 1;`), "r", p3+`message R { int64 a = 1; }`), parse(t, m3(`R r = 1;`), "r", p3+`message R { bool a = 1; }`)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			findings, readErr := reader.Reads(writer, compat.Options{})
			_, normalizeErr := writer.Normalize()
			_, codecErr := writer.Codec()
			equal(t, errors.Join(readErr, normalizeErr, codecErr), nil)
			equal(t, len(findings), 1)
		})
	}
	group.Wait()
}

func TestWordsFollowTheDirection(t *testing.T) {
	old, next := parse(t, m3(`int32 id = 1;`)), parse(t, m3(`int64 key = 1;`))
	findings, err := compat.Check(compat.Full, next, old, 1, compat.Options{})
	equal(t, err, nil)
	equal(t, len(findings), 1)
	equal(t, findings[0].Path, "M.key")
	equal(t, findings[0].Message, "field 1 is int64 in the new schema and int32 in the old one, which reads some values as other numbers")
}

func TestImportedTypes(t *testing.T) {
	tests := []struct{ name, root, was, now, want string }{
		{"used", m3(`R r = 1;`), p3 + `message R { bool a = 1; }`, p3 + `message R { float a = 1; }`, "FIELD_SCALAR_KIND_CHANGED M.r.a: M{r: {a: true}} -> M{r: {}}"},
		{"unused", m3(``), p3 + `message R { bool a = 1; }`, p3 + `message R { float a = 1; }`, ""},
		{"narrowed", m3(`repeated R r = 1;`), p3 + `message R { R r = 1; int32 a = 2; }`, p3 + `message R { R r = 1; bool a = 2; }`, "FIELD_RANGE_NARROWED M.r.a: M{r: [{a: 2}]} -> M{r: [{a: true}]}"},
		{"only imported publicly", `import public "r";`, p3 + `message R { bool a = 1; }`, p3 + `message R { float a = 1; }`, "FIELD_RETYPED R.a: R{a: true} -> R{}"},
		{"extended", `extend R { optional bool x = 5; }`, `message R { extensions 5; }`, `message R { required bool a = 1; extensions 5; }`, "FIELD_BECAME_REQUIRED R.a: R{} -> " + lacksA},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			equal(t, summary(reads(t, parse(t, test.root, "r", test.now), parse(t, test.root, "r", test.was), compat.Options{})), test.want)
		})
	}
}

func repeatf(count int, format string) string {
	var text strings.Builder
	for i := 1; i <= count; i++ {
		text.WriteString(strings.NewReplacer("#", fmt.Sprint(i), "@", fmt.Sprint(i+1)).Replace(format))
	}
	return text.String()
}

func TestFindingsAreCapped(t *testing.T) {
	writer := parse(t, m3(repeatf(200, "int64 f# = #;")))
	for _, now := range []string{"int32", "string"} {
		equal(t, len(reads(t, parse(t, m3(repeatf(200, now+" f# = #;"))), writer, compat.Options{})), 50)
	}
}

func TestDoublingChainsStayCheap(t *testing.T) {
	chain := func(label, leaf string) string {
		return repeatf(60, "message C# { "+label+" C@ a = 1; "+label+" C@ b = 2; }") + "message C61 { optional " + leaf + " n = 1; }"
	}
	const root = "message M { optional C1 c = 1; }"
	findings := reads(t, parse(t, root, "r", chain("optional", "int32")), parse(t, root, "r", chain("optional", "int64")), compat.Options{})
	equal(t, len(findings), 1)
	// Any message that reaches the leaf has 2^60 fields, so the refusal comes without an example.
	findings = reads(t, parse(t, root, "r", chain("required", "string")), parse(t, root, "r", chain("required", "int64")), compat.Options{})
	equal(t, len(findings) == 1 && findings[0].Example == nil, true)
}

func TestStepLimit(t *testing.T) {
	// Two rings of coprime lengths, joined out of Confluent's sight, meet in every pair of their messages.
	ring := func(name string, length int) string {
		return repeatf(length-1, "message "+name+"# { "+name+"@ next = 1; }") + fmt.Sprintf("message %s%d { %[1]s1 next = 1; }", name, length)
	}
	rings := ring("A", 600) + ring("B", 601)
	_, err := parse(t, m3("oneof o { B1 a = 1; }")+rings).Reads(parse(t, m3("A1 a = 1;")+rings), compat.Options{})
	equal(t, fmt.Sprintf("%T", err), "*compat.LimitError")
}
