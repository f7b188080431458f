package protobuf_test

import (
	"errors"
	"testing"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/protobuf"
)

func FuzzSchemas(f *testing.F) {
	for _, test := range verdicts {
		f.Add(test.writer, test.reader)
	}
	f.Add(`package p; import "a"; option (o).a.(b) = -1.50; extend google.protobuf.FileOptions { optional M o = 9; } message M { reserved 1 to max; }`,
		`message M { option (confluent.message_meta) = { tags: ["a"] params < key: 'k' > [x.y]: inf }; extensions 2, 4 [verification = UNVERIFIED]; }`)
	f.Add(p3+`message a-b { oneof o { map<string, int32> m = 1 [(l) = [1]]; } reserved 2, "x"; }`, p3+`message M {} service S { rpc A (stream M) returns (M); }`)
	f.Add("CgF4IgwKAU0SBwoBYRgBKAViBnByb3RvMw==", m2(`optional bytes a = 1 [default = "\0\xff"]; optional float b = 2 [default = 1e3];`))
	f.Fuzz(func(t *testing.T, first, second string) {
		a, b := exercise(t, first), exercise(t, second)
		if a == nil || b == nil {
			return
		}
		a.Changes(b)
		findings, err := compat.Check(compat.Full, a, b, 1, compat.Options{})
		if err != nil && !errors.As(err, new(*compat.LimitError)) {
			t.Fatal(err)
		}
		for _, finding := range findings {
			if finding.Extra && finding.Example == nil {
				t.Fatalf("no example in %v", finding)
			}
		}
	})
}

// exercise checks what holds for any one schema, and returns nil for a text that is refused.
func exercise(t *testing.T, text string) compat.Schema {
	s, err := protobuf.Format{}.Parse(compat.Source{Text: text})
	if err != nil {
		if !errors.As(err, new(*compat.ParseError)) && !errors.As(err, new(*compat.LimitError)) {
			t.Fatalf("an error of type %T: %[1]v", err)
		}
		return nil
	}
	s.Fields()
	s.Tags()
	// These may refuse, but not panic.
	_ = s.Validate(true)
	_, _ = s.Codec()
	_, _ = s.Render("serialized")
	_, _ = s.Render("ignore_extensions")
	_, _ = s.Normalize()
	if valid, err := tryParse(text, true); err == nil {
		again := parse(t, valid.Text())
		equal(t, again.Text(), s.Text())
		equal(t, summary(reads(t, again, s, compat.Options{})), "")
		equal(t, summary(reads(t, normalize(t, s), s, compat.Options{})), "")
	}
	return s
}
