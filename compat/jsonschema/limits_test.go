package jsonschema

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/compat"
)

// repeated joins n copies of a template, in which <0> counts from 0 and <1> from 1.
func repeated(n int, template string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.NewReplacer("<0>", fmt.Sprint(i), "<1>", fmt.Sprint(i+1)).Replace(template)
	}
	return strings.Join(parts, ",")
}

// chain links n definitions, in each of which NEXT refers to the following one.
func chain(n int, link, last string) string {
	link = strings.ReplaceAll(link, "NEXT", `{"$ref":"#/definitions/d<1>"}`)
	return fmt.Sprintf(`{"$ref":"#/definitions/d0","definitions":{%s,"d%d":%s}}`, repeated(n, `"d<0>":`+link), n, last)
}

const (
	narrowing = `{"type":"«number¦integer»"}`
	tagMember = `{"type":"object","required":["kind"],"properties":{"kind":{"const":<0>}}}`
)

var longName = strings.Repeat("n", 100_000)

var hostileChanges = []struct {
	name, text string
	// want is "refused", "shown" (with an example), "passed" or "limit".
	want string
}{
	{"doubling properties", chain(60, `{"properties":{"a":NEXT,"b":NEXT}}`, narrowing), "shown"},
	{"doubling required properties", chain(60, `{"type":"object","required":["a","b"],"properties":{"a":NEXT,"b":NEXT}}`, narrowing), "refused"},
	{"doubling allOf", chain(60, `{"allOf":[NEXT,{"allOf":[NEXT]}]}`, narrowing), "refused"},
	{"doubling oneOf", chain(60, `{"oneOf":[NEXT,{"not":NEXT}]}`, narrowing), "refused"},
	{"doubling unchanged", chain(60, `{"anyOf":[NEXT,{"items":NEXT}]}`, `{"title":"«a¦b»"}`), "passed"},
	{"long chain", chain(3000, `{"properties":{"a":NEXT}}`, narrowing), "refused"},
	{"too long a chain", chain(12000, `{"items":NEXT}`, narrowing), "limit"},
	{"cycle of aliases", chain(3, `NEXT`, `{"$ref":"#/definitions/d«0¦1»"}`), "passed"},
	{"combination that holds itself", `«{"type":"null"}¦{"anyOf":[{"$ref":"#"},{"$ref":"#","title":"t"}]}»`, "refused"},
	{"all refer to all", `{"$ref":"#/definitions/d0","title":"«a¦b»","definitions":{` +
		repeated(30, `"d<0>":{"properties":{`+repeated(30, `"p<0>":{"$ref":"#/definitions/d<0>"}`)+`}}`) + `}}`, "passed"},
	{"huge bound", `{"maximum":«1e999999999¦1e999999998»,"multipleOf":3e-999999999}`, "passed"},
	{"huge bound lowered", `{"maximum":«1e999999999¦5»,"minimum":-1e999999999}`, "shown"},
	{"huge divisor", `{"type":"integer","multipleOf":«1¦7e999999999»}`, "shown"},
	{"huge length", `{"minItems":2000000000,"items":{"maxLength":«2000000000¦1999999999»}}`, "refused"},
	{"nested quantifiers", `{"minLength":50,"pattern":"^(a+)+«b¦c»$"}`, "shown"},
	{"exponential automaton", `{"pattern":"^[ab]*a[ab]{40}«¦c?»$"}`, "refused"},
	{"backreference", `{"minLength":50,"pattern":"^(a+)+\\1«b¦c»$"}`, "refused"},
	{"backtracking on a name", `{"patternProperties":{"^(a+)+\\1b$":{}},"properties":{«¦"` + strings.Repeat("a", 60) + `":{}»}}`, "limit"},
	{"wide oneOf extended", `{"oneOf":[` + repeated(2000, tagMember) + `«¦,{"type":"null"}»]}`, "passed"},
	{"wide oneOf overlapped", `{"oneOf":[` + repeated(2000, tagMember) + `«¦,{"required":["kind"],"properties":{"kind":{"minimum":1999}}}»]}`, "shown"},
	{"wide oneOf replaced", `{"oneOf":[«` + repeated(2000, `{"const":<0>}`) + `¦` + repeated(2000, `{"const":"<0>"}`) + `»]}`, "shown"},
	{"wide object", `{"required":[` + repeated(2000, `"p<0>"`) + `],"properties":{` + repeated(2000, `"p<0>":{"type":"string"}`) +
		`},"patternProperties":{"^x":` + narrowing + `}}`, "shown"},
	{"long name over a wide list", `{"required":["` + longName + `"],"properties":{"` + longName + `":{"type":"«number¦integer»","allOf":[` +
		repeated(5000, `{}`) + `]}}}`, "refused"},
	{"large definition used often", `{"properties":{` + repeated(2000, `"p<0>":{"$ref":"#/definitions/d"}`) +
		`},"definitions":{"d":{"const":["` + longName + `"],"default":"` + longName + `","title":"«a¦b»"}}}`, "passed"},
	{"many differences", `{"properties":{«¦` + repeated(2000, `"p<0>":{"type":"string"}`) + `»}}`, "shown"},
}

func outcome(findings []compat.Finding, err error) string {
	_, limit := errors.AsType[*compat.LimitError](err)
	switch {
	case limit:
		return "limit"
	case findings == nil:
		return "passed"
	case findings[0].Example != nil:
		return "shown"
	}
	return "refused"
}

func TestHostileSchemasCostLittle(t *testing.T) {
	for _, c := range hostileChanges {
		t.Run(c.name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			writerText, readerText := sides(c.text)
			writer, reader := parse(t, writerText), parse(t, readerText)
			findings, err := reader.Reads(writer, compat.Options{})
			if got := outcome(findings, err); got != c.want || len(findings) > maxFindings+1 {
				t.Errorf("%s with %d findings, want %s", got, len(findings), c.want)
			}
			if rows := len(reader.Fields()) + len(reader.Changes(writer)); rows > len(c.text) {
				t.Errorf("%d fields and changes", rows)
			}
			runtime.ReadMemStats(&after)
			if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; allocated > 150 {
				t.Errorf("%d MiB allocated in all", allocated)
			}
		})
	}
}

func TestCodecRefusesWhatItCannotFinish(t *testing.T) {
	_, err := parse(t, chain(60, `{"allOf":[NEXT,NEXT]}`, `{}`)).Codec()
	if _, ok := errors.AsType[*compat.LimitError](err); !ok {
		t.Errorf("a doubling chain gives %v", err)
	}
	codec, err := parse(t, `{"not":{"pattern":"^(a+)+\\1b$"}}`).Codec()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := codec.Encode([]byte(`"`+strings.Repeat("a", 60)+`"`), nil); !errors.Is(err, errSlowPattern) {
		t.Errorf("a backtracking pattern gives %v", err)
	}
}

func TestABacktrackingPatternTakesALongString(t *testing.T) {
	codec, err := parse(t, `{"pattern":"^((?!<script).)*$"}`).Codec()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := codec.Encode([]byte(`"`+strings.Repeat("a", 30_000)+`"`), nil); err != nil {
		t.Error(err)
	}
}
