package record

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func raw(key, value string) Raw { return Raw{Key: []byte(key), Value: []byte(value)} }

func TestKeysAreSpelledAsConfluentDoes(t *testing.T) {
	resource := &Resource{Name: "n", Namespace: "ns", Type: "topic", AssociationType: "value"}
	for want, key := range map[string]Key{
		`{"keytype":"SCHEMA","subject":"s","version":1,"magic":1}`:          {Kind: KindSchema, Subject: "s", Version: 1},
		`{"keytype":"CONFIG","magic":0}`:                                    {Kind: KindConfig},
		`{"keytype":"MODE","subject":":.c:","magic":0}`:                     {Kind: KindMode, Subject: ":.c:"},
		`{"keytype":"DELETE_SUBJECT","subject":"s","magic":0}`:              {Kind: KindDeleteSubject, Subject: "s"},
		`{"keytype":"CLEAR_SUBJECT","magic":0}`:                             {Kind: KindClearSubject},
		`{"keytype":"CONTEXT","tenant":"default","context":".c","magic":0}`: {Kind: KindContext, Subject: ".c"},
		`{"keytype":"NOOP","magic":0}`:                                      {Kind: KindNoop},
		`{"keytype":"NOOP","subject":"schemalog.hold.s","magic":0}`:         {Kind: KindHold, Subject: "s"},
		`{"keytype":"CONFIG","subject":"<a&b>/\"\\\b\t\n\f\r\u000B\u001Fé\uD83D\uDE00` + "\u2028\x7f" + `","magic":0}`: {
			Kind: KindConfig, Subject: "<a&b>/\"\\\b\t\n\f\r\v\x1fé😀\u2028\x7f",
		},
		`{"keytype":"ASSOC","tenant":"default","resourceName":"n","resourceNamespace":"ns","resourceType":"topic","associationType":"value","subject":"s","magic":0}`: {
			Kind: KindAssociation, Subject: "s", Resource: resource,
		},
	} {
		if got := string(key.Bytes()); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		if back := Decode(Raw{Key: []byte(want)}); !reflect.DeepEqual(back.Key, key) || back.Spelling != "" || !back.Tombstone {
			t.Errorf("%s decodes to %+v", want, back)
		}
	}
}

func TestOlderSpellingsHaveTheSameIdentity(t *testing.T) {
	for spelling, want := range map[string]Key{
		`{"subject":"s","version":1,"magic":0,"keytype":"SCHEMA"}`:                  {Kind: KindSchema, Subject: "s", Version: 1},
		`{"keytype":"SCHEMA","subject":":.:s","version":1,"magic":1}`:               {Kind: KindSchema, Subject: "s", Version: 1},
		`{"keytype":"SCHEMA","subject":"s","version":1,"magic":1,"seq":0,"node":2}`: {Kind: KindSchema, Subject: "s", Version: 1},
		`{"keytype":"CONFIG","subject":null,"magic":0}`:                             {Kind: KindConfig},
	} {
		if got := Decode(raw(spelling, "")); got.Key != want || got.Spelling != spelling || !got.Tombstone {
			t.Errorf("%s decodes to %+v", spelling, got)
		}
	}
}

func TestRedpandaRecordsCountOnlyAtTheirOwnOffset(t *testing.T) {
	r := raw(`{"keytype":"DELETE_SUBJECT","subject":"s","magic":0,"seq":7,"node":0}`, `{"subject":"s"}`)
	if r.Offset = 7; Decode(r).Outrun || Decode(r).Watermark != math.MaxInt32 {
		t.Errorf("the winner decodes to %+v", Decode(r))
	}
	if r.Offset = 8; !Decode(r).Outrun {
		t.Error("the loser counts")
	}
	if r.Value = nil; Decode(r).Outrun {
		t.Error("a tombstone is held to its sequence number")
	}
}

const schemaKey = `{"keytype":"SCHEMA","subject":"s","version":1,"magic":1}`

func TestUnusableRecordsSayWhy(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{``, `{}`, "key"},
		{`null`, `{}`, "keytype"},
		{`{"keytype":"AUDIT","magic":0}`, `{}`, "keytype"},
		{`{"keytype":"SCHEMA","subject":"s","version":1,"magic":2}`, `{}`, "magic"},
		{schemaKey, `hello`, "value"},
		{schemaKey, `{"schema":"\"int\""}`, "needs an id"},
		{`{"keytype":"MODE","magic":0}`, `{"mode":"SIDEWAYS"}`, "SIDEWAYS"},
		{`{"keytype":"CONFIG","magic":0}`, `{"compatibilityLevel":"full"}`, "full"},
		{`{"keytype":"NOOP","subject":"schemalog.hold.s","magic":0}`, `{"v":2}`, "upgrade"},
	} {
		if got := Decode(raw(c.key, c.value)).Problem; !strings.Contains(got, c.want) {
			t.Errorf("%s = %s: the problem %q does not mention %q", c.key, c.value, got, c.want)
		}
	}
}

func TestGUIDs(t *testing.T) {
	for want, content := range map[string]Content{
		"095d71cf-1255-6b9d-5e33-0ad575b3df5d": {Text: `"string"`},
		"7d9c3148-064e-8899-1975-db468e59ad53": {Text: `"example.Common"`, References: []Reference{{"example.Common", "common", 1}}},
		"cecc02e2-232b-87f1-1b0c-aa0e70dbb74d": {Text: `"string"`, Metadata: &Metadata{}},
		"559e3556-6768-060c-1bc2-efd5098a6c4d": {
			Text: `"string"`, References: []Reference{{"a", "b", 1}}, Metadata: &Metadata{Properties: map[string]string{"k": "v"}},
		},
	} {
		got := content.ComputeGUID()
		if parsed, ok := ParseGUID(strings.ReplaceAll(want, "-", "")); got.String() != want || !ok || parsed != got {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnEncryptedSchemaKeepsItsRecordedHash(t *testing.T) {
	r := Decode(raw(schemaKey, `{"id":1,"md5":"AAECAwQFBgcICQoLDA0ODw==","schema":"\"int\"","metadata":{"properties":{"__enc__":"true"}}}`))
	if got := r.Schema.GUID.String(); got != "00010203-0405-0607-0809-0a0b0c0d0e0f" {
		t.Fatalf("GUID = %s", got)
	}
	if again := Decode(Encode(r)); !reflect.DeepEqual(again, r) {
		t.Errorf("written again, it reads %+v", again.Schema.Content)
	}
}

func TestAnAlteredAuditEntryShows(t *testing.T) {
	sealed := Encode((&Audit{Seq: 3, Command: "c.1", Action: "register", Principal: "ann"}).Seal())
	r := Decode(sealed)
	if entry, err := r.Audit.Open(); err != nil || r.Problem != "" || entry.Principal != "ann" || r.Audit.Seq != 3 || r.Audit.Command != "c.1" {
		t.Fatalf("read back %+v, %v", r, err)
	}
	sealed.Value = []byte(strings.Replace(string(sealed.Value), "ann", "bob", 1))
	if r := Decode(sealed); r.Kind != KindAudit || !strings.Contains(r.Problem, "entry 3") {
		t.Errorf("the altered entry reads %+v", r)
	}
}

func TestTextSortsByUTF16(t *testing.T) {
	want := []string{"", "a", "ab", "é", "😀", "\uffee"}
	got := slices.Clone(want)
	slices.Reverse(got)
	if slices.SortFunc(got, CompareText); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// FuzzDecode checks that whatever can be used can be written again, and then means the same.
func FuzzDecode(f *testing.F) {
	f.Add(schemaKey, `{"id":1,"schema":"\"int\"","references":[{"name":"a","subject":"b","version":1}],"metadata":{"tags":{"a":["y","x"]}},"ruleSet":{"domainRules":[{"name":"r"}]}}`)
	f.Add(`{"subject":":.c","magic":0,"keytype":"CONFIG"}`, `{"compatibilityLevel":"FULL","defaultMetadata":{},"normalize":true}`)
	f.Add(`{"keytype":"MODE","magic":0,"seq":0}`, `{"mode":"IMPORT"}`)
	f.Add(`{"keytype":"DELETE_SUBJECT","subject":"s"}`, `{"subject":"t","version":3}`)
	f.Add(`{"keytype":"CONTEXT","context":".c"}`, `{}`)
	f.Add(`{"keytype":"ASSOC","resourceName":"n","subject":"s"}`, `{"lifecycle":"WEAK","resourceId":"i"}`)
	f.Add(`{"keytype":"NOOP","subject":"schemalog.hold.s"}`, `{"v":1,"holds":[{"digest":"d","version":2}]}`)
	f.Add(`{"keytype":"NOOP","subject":"schemalog.audit.1.0.c"}`, `{"v":1}`)
	f.Fuzz(func(t *testing.T, key, value string) {
		first := Decode(raw(key, value))
		if first.Problem != "" || first.Outrun {
			return
		}
		first.Spelling = ""
		written := Encode(first)
		second := Decode(written)
		if second.Problem != "" || second.Spelling != "" || second.Kind != first.Kind || second.Subject != first.Subject {
			t.Fatalf("%+v reads back as %+v", first, second)
		}
		if again := Encode(second); string(again.Value) != string(written.Value) {
			t.Fatalf("%s becomes %s", written.Value, again.Value)
		}
	})
}
