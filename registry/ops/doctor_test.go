package ops

import (
	"fmt"
	"strings"
	"testing"
)

func TestDoctor(t *testing.T) {
	const (
		oldKey   = `{"subject":"a","version":1,"magic":1,"keytype":"SCHEMA"}`
		modeKey  = `{"keytype":"MODE","magic":0}`
		toB      = `,"references":[{"name":"R","subject":"b","version":1}]`
		toA      = `,"references":[{"name":"Q","subject":"a","version":1}]`
		breaking = `"string"`
	)
	one := func() *history { return newHistory(t).foreignSchema("a", 1, 1, avro("x")) }
	freed := func() *history {
		return one().foreignSchema("a", 1, 1, avro("x"), `,"deleted":true`).foreign(schemaKey("a", 1), null)
	}
	for name, c := range map[string]struct {
		log  records
		want string
	}{
		"two schemas, one ID":   {one().foreignSchema("b", 1, 1, avro("y")).log, "error duplicate-id 1"},
		"the same, rolled back": {one().foreignSchema("b", 1, 1, avro("y")).foreign(schemaKey("b", 1), null).log, "warning duplicate-id 1"},
		"one text, other references": {
			one().foreignSchema("b", 1, 2, avro("y")).foreignSchema("c", 1, 3, `"R"`, toB).foreignSchema("d", 1, 3, `"R"`, toA).log, "error duplicate-id 3",
		},
		"freed ID, given again":   {freed().foreignSchema("b", 1, 1, breaking).foreignSchema("c", 1, 1, breaking).log, "error duplicate-id 3"},
		"freed ID, same schema":   {freed().foreignSchema("b", 1, 1, avro("x")).log, ""},
		"freed ID, other context": {freed().foreignSchema(":.dev:b", 1, 1, breaking).log, ""},
		"freed ID, imported":      {freed().foreign(modeKey, `{"mode":"IMPORT"}`).foreignSchema("b", 1, 1, breaking).log, ""},
		"overwritten version":     {one().foreignSchema("a", 1, 2, avro("y")).log, "error overwritten-version 1"},
		"imported over":           {one().foreign(modeKey, `{"mode":"IMPORT"}`).foreignSchema("a", 1, 2, avro("y")).foreignSchema("a", 2, 3, breaking).log, ""},
		"dangling reference, named once": {
			newHistory(t).foreignSchema("a", 1, 1, `"R"`, toB).foreignSchema("c", 1, 2, `["null","R"]`, toA).log, "error dangling-reference 0",
		},
		"forward reference": {newHistory(t).foreignSchema("a", 1, 1, `"R"`, toB).foreignSchema("b", 1, 2, avro("x")).log, ""},
		"junk": {
			one().foreign(`{"keytype":"AUDIT"}`, "{}", null, "x", schemaKey("b", 1), "hello").log,
			"warning unusable-record 1, warning unusable-record 2, warning unusable-record 3",
		},
		"junk, since replaced": {one().foreign(schemaKey("b", 1), "hello").foreignSchema("b", 1, 2, avro("y")).log, "note unusable-record 1"},
		"unparsable schema":    {one().foreignSchema("b", 1, 2, "{not a schema").log, "warning unparsable-schema 1"},
		"old spelling": {
			newHistory(t).foreign(oldKey, schemaValue("a", 1, 1, avro("x")), schemaKey("a", 1), null).log, "error revivable-delete 1",
		},
		"old spelling, also deleted": {newHistory(t).foreign(oldKey, schemaValue("a", 1, 1, avro("x")), schemaKey("a", 1), null, oldKey, null).log, ""},
		"hidden level":               {one().foreignConfig("", `{"compatibilityLevel":"FULL"}`).foreignConfig("a", `{"normalize":true}`).log, "warning hidden-level 2"},
		"level chosen on purpose":    {one().foreignConfig("", `{"compatibilityLevel":"FULL"}`).foreignConfig("a", `{"compatibilityLevel":"NONE"}`).log, ""},
		"breaking version":           {one().foreignSchema("a", 2, 2, breaking).log, "warning breaking-history 1"},
		"allowed at the time":        {allowedThen(one()).log, ""},
		"allowed, and compacted":     {allowedThen(one()).log.compacted(false), "note breaking-history 2"},
		"unfinished restore": {
			one().foreign(string(restoreKey), `{"v":1,"restore":{"done":false}}`).log, "error unfinished-restore 1",
		},
		"our own writes": {randomHistory(t, 1).log, ""},
	} {
		d, err := Diagnose(t.Context(), c.log, DoctorOptions{})
		must(t, err)
		var got []string
		for _, f := range d.Findings {
			if got = append(got, fmt.Sprint(f.Severity, " ", f.Kind, " ", f.Offset)); f.Message == "" || f.Fix == "" {
				t.Errorf("%s: %+v lacks words", name, f)
			}
		}
		if strings.Join(got, ", ") != c.want || d.Healthy != (c.want == "" || strings.HasPrefix(c.want, "note")) {
			t.Errorf("%s: got %+v, want %q", name, d, c.want)
		}
	}
}

func allowedThen(h *history) *history {
	return h.foreignConfig("a", `{"compatibilityLevel":"NONE"}`).foreignSchema("a", 2, 2, `"string"`).foreignConfig("a", null)
}
