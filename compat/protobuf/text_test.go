package protobuf_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/protobuf"
)

func TestLayout(t *testing.T) {
	s := parse(t, p2+`service S { rpc Get(A) returns (stream A) { option deprecated = true; } }
		enum E { Z = 0 [deprecated = true]; reserved 4; } // gone
		message A { message B { optional int32 x = 0x2; reserved 1; } extensions 9 to max;
			oneof o { int32 c = 3; } repeated group G = 4 { required bool y = 1; }
			optional string s = 1 [json_name = "t", default = 'it\'s', (u) = { k: 1 k: 2 m {} }]; }
		extend A { optional E e = 9; } import public "b.proto"; import weak "c.proto"; import "a.proto";
		option java_package = "x"; package p;`)
	equal(t, s.Text(), strings.ReplaceAll(`syntax = "proto2";
package p;

import "a.proto";
import public "b.proto";

option java_package = "x";

message A {
  optional string s = 1 [
    (u) = {
      k: [
        1,
        2
      ],
      m: {
      }
    },
    default = "it\'s",
    json_name = "t"
  ];

  oneof o {
    int32 c = 3;
  }

  repeated group G = 4 {
    required bool y = 1;
  }

  extensions 9 to max;

  message B {
    reserved 1;
··
    optional int32 x = 2;
  }
}
enum E {
  reserved 4;
  Z = 0 [deprecated = true];
}

extend A {
  optional E e = 9;
}

service S {
  rpc Get (A) returns (stream A) {
    option deprecated = true;
  };
}
`, "·", " "))
	equal(t, s.Name(), "p.A")
}

func TestValuesSurvivePrinting(t *testing.T) {
	for written, stored := range map[string]string{
		`bytes b = 1 [default = "a\0\xffé"]`:      `"a\000\377\303\251"`,
		`bytes b = 1 [default = ""]`:              `""`,
		`string b = 1 [default = "\u00e9\n" "x"]`: `"é\nx"`,
		`string b = 1 [default = "// /* {"]`:      `"// /* {"`,
		`double b = 1 [default = - /**/ 1e+3]`:    `-1e+3`,
	} {
		if text := parse(t, "message M { optional "+written+"; }").Text(); !strings.Contains(text, "[default = "+stored+"]") {
			t.Errorf("%s is stored as %s", written, text)
		}
	}
}

func TestFilesAsSaved(t *testing.T) {
	const text = "// A note.\nsyntax = \"proto3\";\nmessage M {\n  int32 a = 1; // é\n}\n"
	for _, saved := range []string{"\uFEFF" + text, strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r"), "\n\n" + text} {
		equal(t, parse(t, saved).Fingerprint(), parse(t, text).Fingerprint())
	}
}

func TestNormalize(t *testing.T) {
	const options = `extend google.protobuf.FieldOptions { optional R r = 5000; repeated int32 n = 5001; } message R {} `
	tests := []struct{ name, text, want string }{
		{"names and order", p3 + `package p; message M { M b = 2; map<string, M> a = 1; }`, `map<string, .p.M> a = 1; .p.M b = 2;`},
		{"imports", p3 + `import "b"; import "a"; import "b";`, `import "a"; import "b";`},
		{"oneofs", p3 + `message M { oneof z { bool c = 3; } oneof y { bool d = 4; bool a = 1; } }`, `oneof y { bool a = 1; bool d = 4; } oneof z`},
		{"a oneof of groups stays", `message M { oneof o { group G = 1 {} } }`, `oneof o { group G = 1 {} }`},
		{"reserved", p3 + `message M { reserved "b", "a"; reserved 7 to 7, 2 to 3; }`, `reserved 2 to 3; reserved 7; reserved "a"; reserved "b";`},
		{"enum", `enum E { option allow_alias = true; B = 1; Z = 0; A = 1; }`, `Z = 0; A = 1; B = 1;`},
		{"extends", `message M { extensions 1 to 9; } extend M { optional bool b = 2; } extend .M { optional bool a = 1; }`, `extend .M { optional bool a = 1; optional bool b = 2; }`},
		{"spelled-out map", p3 + `message M { repeated AEntry a = 1; message AEntry { option map_entry = true; string key = 1; M value = 2; } }`, `message M { map<string, .M> a = 1; }`},
		{"an entry used alone stays", p3 + `message M { AEntry a = 1; message AEntry { option map_entry = true; string key = 1; M value = 2; } }`, `.M.AEntry a = 1; message AEntry`},
		{"options merge", `package p; ` + options + `message M { optional bool a = 1 [(r).z = 0x10, (n) = 2, (r) = {y: ["s"] x: []}, (n) = 1]; }`, `[ (p.n) = 2, (p.n) = 1, (p.r) = { y: "s", z: 16 } ]`},
		{"default among options", `message M { optional int32 a = 1 [deprecated = true, default = 017]; }`, `[ default = 15, deprecated = true ]`},
		{"short numbers", `option a = 1e3; option b = 2.50; option c = -0.0; option d = 0.1;`, `a = 1000; option b = 2.5; option c = -0; option d = 0.1;`},
		{"float suffix", `option a = {b: 1.50f c: [2F, -inf]};`, `{ b: 1.5, c: [ 2, -inf ] }`},
		{"no rounding", `option a = 0.12345678; option b = 1e30; option c = 1e999;`, `a = 0.12345678; option b = 1e30; option c = 1e999;`},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			if got := oneLine(normalize(t, parse(t, test.text)).Text()); !strings.Contains(got, test.want) {
				t.Errorf("got %s\nwant it to hold %s", got, test.want)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	tests := []struct {
		text, want string
		// stored says that Confluent may have stored the text, so it still parses without Strict.
		stored bool
	}{
		{p3 + "\nmessage M {", "line 2, column 12: syntax error: unexpected end of file", false},
		{p3 + "/* é */ message M { Nope a = 1; }", "column 40: type Nope is not declared", false},
		{p3 + "/* open", "never closed", false},
		{`syntax = "proto4";`, "proto4", false},
		{`edition = "2024";`, "not supported", false},
		{"message M { int32 a = 1; }", "has no label", false},
		{p3 + "message M { required int32 a = 1; }", "no required fields", false},
		{p3 + "message M { int32 a; }", "has no number", false},
		{p3 + "message M { int32 a = 2147483648; }", "32 bits", false},
		{p3 + "message M {} enum M { A = 0; }", "M is declared twice", false},
		{p3 + "service S {} service S {}", "S is declared twice", false},
		{p3 + "message M { repeated map<string, int32> a = 1; }", "syntax error", false},
		{p3 + "message M { map<float, int32> a = 1; }", "syntax error", false},
		{edition + "message M { optional int32 a = 1; }", "no optional label", false},
		{"bm90IGEgcHJvdG8=", "neither .proto text", false},
		{p3 + "message M { int32 a = 1; int32 b = 1; }", "share the number 1", true},
		{p3 + "message M { int32 a = 1; int32 a = 2; }", "a is declared twice", true},
		{p3 + "message M { int32 a = 0; }", "use one from 1", true},
		{p3 + "message M { reserved 1 to 3; int32 a = 2; }", "reserved number 2", true},
		{p3 + "message M { map<string, Nope> a = 1; }", "Nope is not declared", true},
		{p3 + "package my-org.v1; message 2nd { int32 first-name = 1; 2nd next = 2; }", "syntax error", true},
		{p3 + "message a.B { oneof o { map<string, int32> m = 1; } }", "syntax error", true},
		{p3 + `message M { reserved 2, "x", 3; int32 a = 1 [(l) = [1, 2], (w) = a.b]; }`, "syntax error", true},
		{p2 + "message M { optional bytes a = 1 [default = 1st]; }", "invalid syntax", true},
	}
	for _, test := range tests {
		_, err := tryParse(test.text, true)
		if _, ok := errors.AsType[*compat.ParseError](err); !ok || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.text, err, test.want)
		}
		s, err := tryParse(test.text, false)
		if (err == nil) != test.stored {
			t.Errorf("%s: without Strict, got %v", test.text, err)
		} else if err == nil && strings.Contains(s.Text(), "mask") {
			t.Errorf("a mask is left in %s", s.Text())
		}
	}
}

func TestLimits(t *testing.T) {
	var wide strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&wide, "bool f%d = %[1]d;", i+1)
	}
	var nested []byte
	for range 2 * compat.MaxDepth {
		nested = protowire.AppendBytes([]byte{0x1a}, nested)
	}
	for name, text := range map[string]string{
		"tokens":          "message M {" + strings.Repeat(";", 1<<20) + "}",
		"wide descriptor": base64.StdEncoding.EncodeToString([]byte(strings.Repeat("\x22\x00", 1<<19))),
		"deep descriptor": base64.StdEncoding.EncodeToString(protowire.AppendBytes([]byte{0x22}, nested)),
		"messages":        strings.Repeat("message M {", 10_000) + strings.Repeat("}", 10_000),
		"option":          "option a = " + strings.Repeat("{b ", 10_000),
		"option path":     "option (a)" + strings.Repeat(".b", 10_000) + " = 1;",
		"package":         "package a" + strings.Repeat(".a", 10_000) + ";",
		"full names":      p3 + "message " + strings.Repeat("M", 10_000) + "{" + wide.String() + "}",
	} {
		if _, err := tryParse(text, false); !errors.As(err, new(*compat.LimitError)) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	deepest := parse(t, strings.Repeat("message M {", compat.MaxDepth)+strings.Repeat("}", compat.MaxDepth))
	equal(t, strings.Count(deepest.Text(), "message"), compat.MaxDepth)
}

func TestReferences(t *testing.T) {
	const stop = p3 + `package geo; message Stop { string name = 1; }`
	s := parse(t, p3+`package geo.rail; import "other.proto"; message Trip { Stop at = 1; google.type.Money fare = 2; }`, "stop.proto", stop)
	equal(t, strings.Contains(normalize(t, s).Text(), ".geo.Stop at"), true)

	equal(t, parse(t, p3+`import public "stop.proto";`, "stop.proto", stop).Name(), "geo.Stop")

	_, err := tryParse(p3+`message M { google.protobuf.Empty e = 1; }`, true, "google/protobuf/empty.proto", stop)
	equal(t, err != nil && strings.Contains(err.Error(), "Empty is not declared"), true)

	_, err = tryParse(p3, true, "bad.proto", "message {")
	fault, _ := errors.AsType[*compat.ParseError](err)
	equal(t, fault.Reference, "bad.proto")
}

func TestLinks(t *testing.T) {
	links, err := protobuf.Format{}.Links(`import "a.proto"; import "confluent/meta.proto"; import public "b.proto"; import "a.proto"; message M { optional X x = 1; }`)
	if err != nil || !slices.Equal(links.Uses, []string{"a.proto", "b.proto"}) {
		t.Errorf("got %v, %v", links, err)
	}
}

func TestBuiltInFiles(t *testing.T) {
	for folder, names := range map[string]string{
		"google/protobuf/": "any api descriptor duration empty field_mask source_context struct timestamp type wrappers",
		"google/type/":     "calendar_period color date datetime dayofweek decimal expr fraction interval latlng money month phone_number postal_address quaternion timeofday",
		"confluent/":       "meta type/decimal type/variant",
	} {
		for name := range strings.FieldsSeq(names) {
			path := folder + name + ".proto"
			descriptor, err := parse(t, `import public "`+path+`";`).FileDescriptor()
			if err != nil || descriptor.Path() != path || !protobuf.IsBuiltIn(path) {
				t.Errorf("%s is not built in: %v", path, err)
			}
		}
	}
	equal(t, protobuf.IsBuiltIn("google/api/http.proto"), false)
	_, err := protoregistry.GlobalFiles.FindFileByPath("confluent/meta.proto")
	equal(t, err, protoregistry.NotFound)
}

func TestIgnoreExtensions(t *testing.T) {
	text, err := parse(t, `message M { optional bool a = 1 [(x) = 1, (confluent.field_meta).doc = "d"]; extensions 5; } extend M { optional bool b = 5; }`).Render("ignore_extensions")
	equal(t, err, nil)
	equal(t, oneLine(text), `message M { optional bool a = 1 [(confluent.field_meta).doc = "d"]; }`)
}

func TestTags(t *testing.T) {
	tags := func(entityType compat.EntityType, path string, tags ...string) []compat.EntityTags {
		return []compat.EntityTags{{Entity: compat.Entity{Path: path, Type: entityType}, Tags: tags}}
	}
	s := parse(t, p3+`package p; message M { string a = 1 [(confluent.field_meta).tags = "OLD", (n) = 1, (n) = 2]; message N { oneof o { bool b = 1; } } }`)
	tagged, err := s.WithTags(
		slices.Concat(tags(compat.FieldEntity, "M.a", "X", "OLD"), tags(compat.RecordEntity, ".M.N", "Y"), tags(compat.FieldEntity, "M.N.o.b", "Z")),
		tags(compat.FieldEntity, "M.a", "OLD"),
	)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, fmt.Sprint(tagged.Tags()), "[{{M.a sr_field} [X]} {{M.N sr_record} [Y]} {{M.N.b sr_field} [Z]}]")
	equal(t, strings.Count(tagged.Text(), "(n)"), 2)
	equal(t, fmt.Sprint(s.Tags()), "[{{M.a sr_field} [OLD]}]")

	bare, err := tagged.WithTags(nil, tagged.Tags())
	equal(t, err == nil && !strings.Contains(bare.Text(), "confluent"), true)

	for _, wrong := range [][]compat.EntityTags{tags(compat.FieldEntity, "M.z"), tags(compat.FieldEntity, "M"), tags(compat.RecordEntity, "M.a"), tags(compat.RecordEntity, "")} {
		if _, err := s.WithTags(wrong, nil); err == nil {
			t.Errorf("%v names nothing, yet passes", wrong)
		}
	}
}

func TestFields(t *testing.T) {
	s := parse(t, `package p;
		message User { required int32 id = 1 [default = 7, (confluent.field_meta).doc = "key"]; map<string, Home> homes = 2; oneof o { Home main = 3; } }
		message Home { optional User owner = 1; optional google.protobuf.Timestamp since = 2; }
		message Other { repeated bool b = 1; }`)
	var rows []string
	for _, f := range s.Fields() {
		rows = append(rows, oneLine(fmt.Sprintln(f.Depth, f.Path, f.Type, f.Required, f.Default, f.Doc)))
	}
	equal(t, strings.Join(rows, "\n"), `0 User.id required int32 true 7 key
0 User.homes map<string, Home> false
1 User.homes.owner optional User false
1 User.homes.since optional google.protobuf.Timestamp false
0 User.main Home (oneof o) false
0 Other message false
1 Other.b repeated bool false`)
	equal(t, s.HasTopLevelField("owner"), true)
	equal(t, s.HasTopLevelField("nope"), false)
}

func TestChanges(t *testing.T) {
	old := parse(t, p3+`message U { int32 id = 1; string name = 2; bool gone = 3; R r = 5; } enum E { A = 0; B = 1; } message X {}`, "r", p3+`message R { bool a = 1; }`)
	next := parse(t, p3+`option go_package = "g"; message X {} message U { int64 id = 1; string title = 2; .R r = 5; bytes b = 6; reserved 3; } enum E { A = 0; B = 2; }`, "r", p3+`message R {}`)
	var lines []string
	for _, c := range next.Changes(old) {
		lines = append(lines, fmt.Sprintf("%s %s %s [%s] [%s]", c.Kind, c.What, c.Path, c.Before, c.After))
	}
	equal(t, strings.Join(lines, "\n"), `added option  [] [go_package = "g"]
changed type U.id [int32] [int64]
changed name U.title [name] [title]
added field U.b [] [bytes b = 6]
added reserved U [] [3]
removed field U.gone [bool gone = 3] []
changed number E.B [1] [2]
removed field U.r.a [bool a = 1] []
changed message order  [U, X] [X, U]`)
}
