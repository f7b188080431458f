package protobuf_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// compileWithProtocompile gives the descriptor that protoc would, without this package.
func compileWithProtocompile(t *testing.T, text string) protoreflect.FileDescriptor {
	t.Helper()
	sources := &protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(map[string]string{"x.proto": text})}
	files, err := (&protocompile.Compiler{Resolver: protocompile.WithStandardImports(sources)}).Compile(t.Context(), "x.proto")
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return files[0]
}

func toBase64(t *testing.T, descriptor proto.Message) string {
	t.Helper()
	data, err := proto.Marshal(descriptor)
	if err != nil {
		t.Fatal(err)
	}
	return base64.StdEncoding.EncodeToString(data)
}

func TestBase64Descriptors(t *testing.T) {
	for _, test := range []struct{ text, want string }{
		{
			p3 + `package p; message M { optional int32 a = 1; map<bool, M> m = 2; oneof o { string s = 3; } }`,
			`syntax = "proto3"; package p; message M { optional int32 a = 1 [json_name = "a"]; repeated .p.M.MEntry m = 2 [json_name = "m"];
			oneof o { string s = 3 [json_name = "s"]; } message MEntry { option map_entry = true; bool key = 1 [json_name = "key"]; .p.M value = 2 [json_name = "value"]; } }`,
		},
		{
			`message M { repeated group G = 1 { required bytes b = 2 [default = "\\'\xff"]; } reserved 5 to 6; extensions 9 to max; }`,
			`message M { reserved 5 to 6; repeated group G = 1 { required bytes b = 2 [ default = "\\\'\377", json_name = "b" ]; } extensions 9 to max; }`,
		},
		{
			edition + `option go_package = "g"; option java_package = "j"; enum E { option features.enum_type = CLOSED; A = 1; reserved B; }`,
			`edition = "2023"; option java_package = "j"; option go_package = "g"; enum E { reserved B; option features = { enum_type: CLOSED }; A = 1; }`,
		},
	} {
		encoded := toBase64(t, protodesc.ToFileDescriptorProto(compileWithProtocompile(t, test.text)))
		equal(t, oneLine(parse(t, encoded).Text()), oneLine(test.want))
		equal(t, oneLine(parse(t, strings.TrimRight(encoded, "=")).Text()), oneLine(test.want))
	}
}

func TestSerialized(t *testing.T) {
	text, err := parse(t, p3+`import "nothing.proto"; import public "google/protobuf/any.proto";
		message M { map<string, E> crew = 1; optional bool b = 2 [deprecated = true, (x) = 1]; oneof o { google.protobuf.Empty e = 3; } message N {} }
		enum E { Z = 0; }`).Render("serialized")
	equal(t, err, nil)
	want := &descriptorpb.FileDescriptorProto{}
	equal(t, prototext.Unmarshal([]byte(`name: "default" syntax: "proto3"
		dependency: ["google/protobuf/any.proto", "google/protobuf/empty.proto"] public_dependency: 0
		message_type { name: "M"
			field { name: "e" number: 3 label: LABEL_OPTIONAL type: TYPE_MESSAGE type_name: "google.protobuf.Empty" oneof_index: 0 }
			field { name: "crew" number: 1 label: LABEL_REPEATED type_name: "crewEntry" }
			field { name: "b" number: 2 label: LABEL_OPTIONAL type: TYPE_BOOL oneof_index: 1 proto3_optional: true options { deprecated: true } }
			nested_type { name: "N" }
			nested_type { name: "crewEntry" options { map_entry: true }
				field { name: "key" number: 1 type: TYPE_STRING } field { name: "value" number: 2 type: TYPE_ENUM type_name: "E" } }
			oneof_decl { name: "o" options {} } oneof_decl { name: "_b" options {} } }
		enum_type { name: "E" value { name: "Z" number: 0 } }`), want), nil)
	equal(t, text, toBase64(t, want))
}

func TestMetaSurvivesADescriptor(t *testing.T) {
	s := parse(t, p3+`message M { string a = 1 [(confluent.field_meta) = {
		doc: "d" params: [{key: "z" value: "1"}, {value: "2" key: "scale"}] tags: ["PII"] rules: [{name: "n" expr: "true"}] }]; }`)
	encoded, err := s.Render("serialized")
	equal(t, err, nil)
	equal(t, parse(t, encoded).Text(), s.Text())
}

func TestValidateFields(t *testing.T) {
	equal(t, parse(t, p3+`message M { map<string, M> a_b = 1; optional int32 c = 2; }`).Validate(true), nil)
	for _, text := range []string{p3 + `enum E { A = 1; }`, p3 + `enum E { A = 0; } enum F { A = 0; }`, p3 + `message M { int32 a = 1 [default = 1]; }`} {
		if parse(t, text).Validate(true) == nil {
			t.Errorf("%s passes", text)
		}
	}
}

func TestCodec(t *testing.T) {
	tests := []struct {
		name, text string
		index      []int
		json       string
	}{
		{"scalars", p3 + `message M { int64 big_one = 1; bool b = 2; map<string, bytes> m = 3; }`, nil, `{"big_one":"5","b":false,"m":{"k":"/w=="}}`},
		{"index skips maps", p3 + `message Z {} message M { map<bool, bool> m = 1; message A {} message B { int32 n = 1; } }`, []int{1, 1}, `{"n":5}`},
		{"built-in types", p3 + `message M { google.protobuf.Timestamp t = 1; confluent.type.Decimal d = 2; }`, nil, `{"t":"2020-01-02T03:04:05Z","d":{"value":"AQ==","precision":0,"scale":2}}`},
		{"any", p3 + `message M { google.protobuf.Any a = 1; } message N { int32 n = 1; }`, nil, `{"a":{"@type":"x/N","n":1}}`},
		{"built-in in an any", p3 + `message M { google.protobuf.Any a = 1; }`, nil, `{"a":{"@type":"x/google.protobuf.Duration","value":"1s"}}`},
		{"group and extension", `message M { optional group G = 1 { optional int32 a = 1 [default = 0x10]; } extensions 5; } extend M { optional bool x = 5; }`, nil, `{"G":{"a":1},"[x]":true}`},
		{"enum values that clash", p3 + `message M { E e = 1; F f = 2; } enum E { NONE = 0; A = 1; } enum F { NONE = 0; A = 2; }`, nil, `{"e":"A","f":"A"}`},
		{"what protoc refuses", p3 + `message M { E e = 1 [packed = true, default = A]; extensions 5; } enum E { A = 1; B = 1; }`, nil, `{"e":"A"}`},
		{"misnamed entry", p3 + `message M { repeated mEntry m = 1; message mEntry { option map_entry = true; bool key = 1; bool value = 2; } }`, nil, `{"m":[{"key":true,"value":true}]}`},
		{"edition", edition + `message M { M m = 1 [features.message_encoding = DELIMITED]; int32 n = 2; }`, nil, `{"m":{"n":0}}`},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			codec, err := parse(t, test.text).Codec()
			if err != nil {
				t.Fatal(err)
			}
			payload, err := codec.Encode([]byte(test.json), test.index)
			equal(t, err, nil)
			decoded, err := codec.Decode(payload, test.index)
			equal(t, err, nil)
			equal(t, string(decoded), test.json)
		})
	}
}

func TestCodecRefusals(t *testing.T) {
	codec, err := parse(t, `message M { required int32 a = 1; }`).Codec()
	equal(t, err, nil)
	for _, json := range []string{`{}`, `{"a":1,"b":2}`, `{"a":"x"}`, `[`} {
		if _, err := codec.Encode([]byte(json), nil); err == nil {
			t.Errorf("%s encodes", json)
		}
	}
	for _, payload := range []string{"", "\x08"} {
		if _, err := codec.Decode([]byte(payload), nil); err == nil {
			t.Errorf("%q decodes", payload)
		}
	}
	for _, index := range [][]int{{1}, {-1}, {0, 0}} {
		if _, err := codec.Decode([]byte("\x08\x01"), index); err == nil {
			t.Errorf("index %v names a message", index)
		}
	}
}
