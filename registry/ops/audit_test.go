package ops

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/storage/record"
)

func auditOf(t *testing.T, source Source, filter Filter) (all []Event) {
	t.Helper()
	must(t, Audit(t.Context(), source, filter, func(events []Event) error {
		all = append(all, events...)
		return nil
	}))
	return all
}

func mixedHistory(t *testing.T) *history {
	return newHistory(t).do("ann", register("orders", "a"), setLevel("orders", "FULL")).do("", register(":.dev:users", "b")).
		foreignConfig("orders", `{"compatibilityLevel":"NONE"}`).foreign("junk", "x").do("bob", deleteSubject("orders", false))
}

func TestAuditFilters(t *testing.T) {
	log := mixedHistory(t).log
	all := auditOf(t, log, Filter{})
	for want, filter := range map[string]Filter{
		"ann:register ann:set-config :register ?:set-config ?:skipped-record bob:delete-subject": {},
		"ann:register ann:set-config ?:set-config bob:delete-subject":                            {Subjects: Subjects{"ord*"}},
		":register":                    {Subjects: Subjects{":*:us*"}},
		"":                             {Subjects: Subjects{"order", "users"}},
		":register bob:delete-subject": {Principals: []string{"bob", Anonymous}},
		"ann:set-config :register":     {Since: all[1].Time, Until: all[2].Time},
	} {
		var got []string
		for _, e := range auditOf(t, log, filter) {
			if e.Unattributed {
				e.Principal = "?"
			}
			got = append(got, e.Principal+":"+e.Action)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%+v selects %q, want %q", filter, got, want)
		}
	}
	if change := all[3].Changes[0]; change.Before.Config.Level != "FULL" || change.After.Config.Level != "NONE" {
		t.Errorf("the other writer's change is %+v", change)
	}
}

func verify(t *testing.T, source Source, kept Head) Verification {
	t.Helper()
	v, err := Verify(t.Context(), source, kept)
	must(t, err)
	return v
}

func TestCompactionChangesNeitherTrailNorPast(t *testing.T) {
	for seed := range uint64(12) {
		log := randomHistory(t, seed).log
		events, compacted := auditOf(t, log, Filter{}), log.compacted(seed%2 == 0)
		if got := auditOf(t, compacted, Filter{}); !reflect.DeepEqual(got, events) {
			t.Errorf("seed %d: %d events after compaction, %d before", seed, len(got), len(events))
		}
		if v := verify(t, compacted, verify(t, log, Head{}).Head); !v.Intact || int(v.Entries) != len(events) {
			t.Errorf("seed %d: %+v", seed, v)
		}
		for i := int(seed) % 5; i < len(events); i += 5 {
			want := pastOf(t, log, Moment{Offset: &events[i].Offset})
			if got := pastOf(t, compacted, Moment{Time: events[i].Time}); got != want {
				t.Fatalf("seed %d, offset %d: compacted\n%s\nwhole\n%s", seed, events[i].Offset, got, want)
			}
		}
	}
}

func pastOf(t *testing.T, source Source, at Moment) string {
	t.Helper()
	past, err := StateAt(t.Context(), source, PastQuery{At: at})
	must(t, err)
	text := fmt.Sprintln("complete:", past.Complete, past.Uncertain)
	for _, v := range past.Versions {
		text += fmt.Sprintln(v.Subject, v.Version, v.ID, v.Deleted)
	}
	for _, s := range past.Settings {
		text += fmt.Sprintln(s.Subject, string(spell(s.Value)))
	}
	return text
}

func TestPastOfAnotherWritersLog(t *testing.T) {
	log := newHistory(t).foreignSchema("a", 1, 1, avro("x")).foreignConfig("a", `{"compatibilityLevel":"FULL"}`).foreignSchema("b", 1, 2, avro("y")).
		foreignConfig("a", `{"compatibilityLevel":"NONE"}`).foreignSchema("a", 1, 1, avro("x"), `,"deleted":true`).foreignSchema("c", 1, 3, avro("z")).log
	at := Moment{Offset: new(int64(2))}
	if got := pastOf(t, log, at); got != "complete: true []\na 1 1 false\nb 1 2 false\na {\"config\":{\"compatibilityLevel\":\"FULL\"}}\n" {
		t.Errorf("whole:\n%s", got)
	}
	if got := pastOf(t, log.compacted(true), at); got != "complete: false [the config of \"a\" version 1 of \"a\"]\nb 1 2 false\n" {
		t.Errorf("compacted:\n%s", got)
	}
	for want, source := range map[string]records{"complete: true": log, "complete: false": log.compacted(true)} {
		target := newFolder(t)
		must(t, restore(t, source, target))
		if got := pastOf(t, Log{Reader: target}, Moment{Time: timeOf(log[2].Timestamp)}); !strings.HasPrefix(got, want) {
			t.Errorf("restored, want %s:\n%s", want, got)
		}
	}
}

func TestPastFindsTextInLaterRecord(t *testing.T) {
	log := newHistory(t).do("ann", register("a", "x"), register("b", "y"), deleteSubject("a", false), deleteSubject("a", true),
		deleteSubject("b", false), deleteSubject("b", true), register("c", "x")).log
	past, err := StateAt(t.Context(), log.compacted(false), PastQuery{At: Moment{Offset: new(log.entry(2).Offset)}, Content: true})
	must(t, err)
	if v := past.Versions; len(v) != 2 || !v[0].FromAudit || v[0].Content.Text != avro("x") || v[1].Content != nil {
		t.Errorf("got %+v", v)
	}
}

func TestVerifyNamesTheFirstBreach(t *testing.T) {
	base := func() *history {
		return newHistory(t).foreignSchema("old", 1, 1, avro("o")).do("ann", register("a", "x"), setLevel("a", "FULL"), register("b", "y"), register("c", "z"))
	}
	log := base().log
	second, whole := log.entry(2), verify(t, log, Head{})
	if !whole.Intact || whole.Entries != 4 || whole.Inherited != 1 {
		t.Fatalf("untouched: %+v", whole)
	}
	forged := bytes.Replace(second.Value, []byte("ann"), []byte("eve"), 1)
	inPlace := func(key, value []byte) records {
		changed := slices.Clone(log)
		changed[second.Offset].Key, changed[second.Offset].Value = key, value
		return changed
	}
	resealed := record.Encode((&record.SealedAudit{Seq: 2, Value: forged}).Record())
	last := log.entry(4).Offset
	for name, c := range map[string]struct {
		source Source
		kept   Head
		want   string
	}{
		"entry cut out":               {log.without(second.Offset), Head{}, "missing 2"},
		"first entry cut out":         {log.without(log.entry(1).Offset), Head{}, "missing 1"},
		"entry tombstoned":            {base().foreign(string(second.Key), null).log, Head{}, "missing 2"},
		"tombstone expired":           {base().foreign(string(second.Key), null).log.compacted(false), Head{}, "missing 2"},
		"entry overwritten":           {base().foreign(string(second.Key), string(forged)).log, Head{}, "altered 2"},
		"overwritten and compacted":   {base().foreign(string(second.Key), string(forged)).log.compacted(true), Head{}, "altered 2"},
		"entry edited in place":       {inPlace(second.Key, forged), Head{}, "altered 2"},
		"edited with a new hash":      {inPlace(resealed.Key, resealed.Value), Head{}, "altered 2"},
		"edited in a backup":          {fileWith(t, strings.Replace(backupOf(t, log), "FULL", "NONE", 1)), Head{}, "altered 2"},
		"schema record cut out":       {log.without(log.entry(3).Offset + 1), Head{}, "missing 3"},
		"schema replaced":             {base().foreignSchema("b", 1, 3, avro("evil")).log.compacted(true), Head{}, "foreign 0"},
		"level lowered":               {base().foreignConfig("a", `{"compatibilityLevel":"NONE"}`).log, Head{}, "foreign 0"},
		"last entry cut out":          {log.without(last), Head{}, "foreign 0"},
		"last write cut, with a head": {log[:last], whole.Head, "missing 4"},
		"another chain":               {log, Head{Seq: 3, Hash: whole.Head.Hash}, "altered 3"},
	} {
		v := verify(t, c.source, c.kept)
		if v.Intact || fmt.Sprint(v.Breaches[0].Kind, " ", v.Breaches[0].Seq) != c.want {
			t.Errorf("%s: got %+v, want %s first", name, v.Breaches, c.want)
		}
	}
}

func TestVerifyChecksHighestIDsAndRestores(t *testing.T) {
	mark := func(h *history, id int32) *history {
		raw := record.Encode(record.Record{Kind: record.KindHighestID, Subject: record.DefaultContext, HighestID: id})
		return h.foreign(string(raw.Key), string(raw.Value))
	}
	one := func() *history { return newHistory(t).do("ann", register("a", "x")) }
	removeB := func(h *history) *history { return h.do("ann", deleteSubject("b", false), deleteSubject("b", true)) }
	freed := func() *history { return removeB(one().do("ann", register("b", "y"))) }
	inherited := func() *history {
		return newHistory(t).foreignSchema("b", 1, 7, avro("y")).do("ann", setLevel("a", "FULL"))
	}
	for name, c := range map[string]struct {
		log  records
		want string
	}{
		"a new leader's mark":        {mark(one(), 1).log, ""},
		"a freed ID":                 {freed().log.compacted(false), ""},
		"an inherited ID, now freed": {removeB(mark(inherited(), 7)).log.compacted(false), ""},
		"lowered":                    {mark(freed(), 1).log.compacted(false), "missing"},
		"raised":                     {mark(one(), 1000).log, "foreign"},
		"raised, and used":           {mark(one(), 1000).do("ann", register("b", "y")).log, "foreign"},
		"unfinished restore":         {one().foreign(string(restoreKey), `{"v":1,"restore":{"done":false}}`).log, "missing"},
	} {
		v, got := verify(t, c.log, Head{}), ""
		for _, breach := range v.Breaches {
			got += string(breach.Kind)
		}
		if got != c.want || !v.Restored.IsZero() {
			t.Errorf("%s: got %+v, want %q", name, v, c.want)
		}
	}
}
