package registry

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/schemalog/schemalog/storage/record"
)

func TestMain(m *testing.M) {
	// A fixed seed unless the command line gives another.
	if err := flag.Set("rapid.seed", "20270102"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func drawCommand(t *rapid.T, s *State) Command {
	subject := rapid.SampledFrom([]string{"a", "a", "b", ":.c:a"}).Draw(t, "subject")
	scope := rapid.SampledFrom([]string{"", subject, ":.c:"}).Draw(t, "scope")
	version := rapid.Int32Range(1, 4).Draw(t, "version")
	flag := rapid.Bool().Draw(t, "flag")
	register := registration(subject, user(rapid.SampledFrom([]string{"p", "q", "r", "s", "t"}).Draw(t, "field"))).Register
	if rapid.IntRange(0, 5).Draw(t, "refers") == 0 {
		register.Request = Request{Schema: `["null","User"]`, References: []record.Reference{{Name: "User", Subject: "a", Version: version}}}
	}
	if importing(s.ModeInScope(subject)) {
		register.Request.ID, register.Request.Version = new(rapid.Int32Range(1, 12).Draw(t, "id")), &version
	}
	resource := ResourceName{Name: "topic", Namespace: "c", ID: "1"}
	return rapid.SampledFrom([]Command{
		{Register: register},
		{Register: register},
		{Register: register},
		{Register: register},
		{DeleteVersion: &DeleteVersion{Subject: subject, Version: version, Permanent: flag}},
		{DeleteSubject: &DeleteSubject{Subject: subject}},
		{DeleteSubject: &DeleteSubject{Subject: subject, Permanent: true}},
		{SetMode: &SetMode{Scope: scope, Mode: SetTo("IMPORT"), Force: flag}},
		{DeleteMode: &DeleteMode{Scope: scope, Recursive: flag}},
		setLevel(scope, "NONE"),
		{DeleteConfig: &DeleteConfig{Scope: scope}},
		{DeleteContext: &DeleteContext{Context: ".c"}},
		{Tag: &Tag{Subject: subject, Version: version}},
		{Rollback: &Rollback{Subject: subject, To: version}},
		{Release: &Release{Subject: subject}},
		{Associate: &Associate{Upsert: flag, Request: ResourceRequest{resource, []AssociationRequest{{Subject: &subject, Lifecycle: record.Strong}}}}},
		{Dissociate: &Dissociate{ResourceID: resource.ID, Cascade: flag}},
		{Batch: &Batch{Steps: []BatchStep{{Register: register}, {Register: registration("b", user("z")).Register}}}},
		{TakeOver: &TakeOver{}},
	}).Draw(t, "command")
}

func TestCompactingAnyPrefixLeavesTheSameState(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := newTestLog(t)
		meanings := map[string]record.GUID{}
		for range 50 {
			command := drawCommand(t, l.state)
			reply, err := l.try(command)
			if err != nil || reply.Schema == nil {
				continue
			}
			id := fmt.Sprint(record.ContextOf(reply.Schema.Subject), reply.Schema.ID)
			imported := command.Register != nil && command.Register.Request.ID != nil
			if known, ok := meanings[id]; ok && known != reply.Schema.GUID && !imported {
				t.Fatalf("ID %s was given twice", id)
			}
			meanings[id] = reply.Schema.GUID
		}
		want := describe(l.state)
		for _, prefix := range slices.Compact(l.batchEnds) {
			for _, dropTombstones := range []bool{false, true} {
				if got := describe(l.compacted(prefix, dropTombstones)); got != want {
					t.Fatalf("with %d records compacted:\n%s\nwithout:\n%s", prefix, got, want)
				}
			}
		}
		exported := l.state.Engine().NewState().Edit()
		for r := range l.state.Records() {
			r.Offset = exported.Next()
			exported.Apply(record.Decode(record.Encode(r)))
		}
		if got := describe(exported.State); got != want {
			t.Fatalf("exported:\n%s\noriginal:\n%s", got, want)
		}
	})
}

func TestADeletedHighestIDIsNotGivenAgain(t *testing.T) {
	l := newTestLog(t)
	l.write(registration("a", user("p")))
	l.write(registration("b", user("q")))
	l.erase("b")
	l.state = l.fullyCompacted()
	if id := l.write(registration("c", user("r"))).Schema.ID; id != 3 {
		t.Errorf("the next ID is %d, want 3", id)
	}
}

func TestALowerWatermarkDoesNotReviveVersions(t *testing.T) {
	l := newTestLog(t)
	l.write(registration("a", user("p")))
	l.write(registration("a", user("q")))
	l.write(Command{DeleteSubject: &DeleteSubject{Subject: "a"}})
	l.write(Command{SetMode: &SetMode{Scope: "a", Mode: SetTo("IMPORT"), Force: true}})
	l.write(Command{Register: &Register{Subject: "a", Request: Request{Schema: user("r"), ID: new(int32(9)), Version: new(int32(1))}}})
	l.write(Command{DeleteSubject: &DeleteSubject{Subject: "a"}})
	if live := l.fullyCompacted().LiveVersions("a"); len(live) > 0 {
		t.Errorf("version %d is live again", live[0].Number)
	}
}

func schemaRecord(subject string, version, id int, text string) (key, value string) {
	return fmt.Sprintf(`{"keytype":"SCHEMA","subject":%q,"version":%d,"magic":1}`, subject, version),
		fmt.Sprintf(`{"subject":%q,"version":%d,"id":%d,"schema":%q}`, subject, version, id, text)
}

func TestADeleteRemovesEverySpelling(t *testing.T) {
	l := newTestLog(t)
	key, value := schemaRecord("a", 1, 1, `"int"`)
	l.inherit(`{"subject":"a","version":1,"magic":0,"keytype":"SCHEMA"}`, value)
	l.inherit(key, value)
	l.inherit(`{"keytype":"SCHEMA","subject":"a","version":1,"magic":1,"seq":2,"node":1}`, value)
	l.inherit(`{"subject":"a","magic":0,"keytype":"CONFIG"}`, `{"compatibilityLevel":"FULL"}`)
	l.erase("a")
	after := l.fullyCompacted()
	if _, err := after.Config("a", false); len(after.Versions("a")) > 0 || err == nil {
		t.Errorf("the subject is back:\n%s", describe(after))
	}
}

func TestAPeersIncompleteDeleteIsReported(t *testing.T) {
	l := newTestLog(t)
	const old = `{"subject":"a","magic":0,"keytype":"CONFIG"}`
	l.inherit(old, `{"compatibilityLevel":"FULL"}`)
	l.inherit(`{"keytype":"CONFIG","subject":"a","magic":0}`, "")
	var got []string
	for _, spellings := range l.state.Revivable() {
		got = append(got, spellings...)
	}
	if !slices.Equal(got, []string{old}) {
		t.Errorf("revivable keys: %q", got)
	}
}

func TestAnInheritedDuplicateIDKeepsItsMeaning(t *testing.T) {
	for name, c := range map[string]struct {
		loser string
		then  Command
	}{
		"soft delete of the winner": {"b", Command{DeleteVersion: &DeleteVersion{Subject: "a", Version: 1}}},
		"take-over":                 {"b", Command{TakeOver: &TakeOver{}}},
		"under the winner's key":    {"a", Command{TakeOver: &TakeOver{}}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newTestLog(t)
			l.inherit(schemaRecord("a", 1, 1, `"int"`))
			l.inherit(schemaRecord(c.loser, 1, 1, `"long"`))
			if problems := l.state.Problems(); len(problems) != 1 || !problems[0].DuplicateID || problems[0].Offset != 1 {
				t.Fatalf("problems: %+v", problems)
			}
			l.write(c.then)
			after := l.fullyCompacted()
			if v, err := (View{State: after}).ByID(1, ""); err != nil || v.Text != `"int"` || after.Counts().Skipped > 0 {
				t.Errorf("after compaction:\n%s", describe(after))
			}
			kept := slices.ContainsFunc(l.records, func(raw record.Raw) bool {
				aside := record.Decode(raw).SetAside
				return aside != nil && aside.Content.Text == `"long"`
			})
			if !kept {
				t.Error("the skipped schema was not set aside")
			}
		})
	}
}

func TestAStoredSchemaThatDoesNotParseIsServedAndCanBeDeleted(t *testing.T) {
	l := newTestLog(t)
	l.inherit(schemaRecord("a", 1, 1, `{not a schema`))
	l.inherit(`hello`, `junk`)
	if v, err := (View{State: l.state}).ByID(1, ""); err != nil || v.Text != `{not a schema` || l.state.Counts().Skipped != 1 {
		t.Fatalf("got %v, %v, %+v", v, err, l.state.Counts())
	}
	l.refuse(registration("a", user("p")), CodeInvalidSchema)
	l.write(Command{DeleteVersion: &DeleteVersion{Subject: "a", Version: 1}})
	if version := l.write(registration("a", user("p"))).Schema.Version; version != 2 {
		t.Errorf("version = %d", version)
	}
}

func TestALargeDuplicateIsRepairedInRounds(t *testing.T) {
	l := newTestLog(t)
	l.inherit(schemaRecord("a", 1, 1, strings.Repeat("a", 600<<10)))
	l.inherit(schemaRecord("a", 1, 1, strings.Repeat("b", 600<<10)))
	var kinds []record.Kind
	for before := 0; before < len(l.records); {
		before = len(l.records)
		l.write(Command{TakeOver: &TakeOver{}})
		large := slices.DeleteFunc(slices.Clone(l.records[before:]), func(raw record.Raw) bool { return len(raw.Value) < repairBytes })
		if len(large) > 1 {
			t.Fatalf("one batch has %d large records", len(large))
		}
		for _, raw := range large {
			kinds = append(kinds, record.Decode(raw).Kind)
		}
	}
	if v := l.fullyCompacted().Version("a", 1, false); v.Text[0] != 'a' || !slices.Equal(kinds, []record.Kind{record.KindSetAside, record.KindSchema}) {
		t.Errorf("ID 1 begins with %c after writing %d", v.Text[0], kinds)
	}
}
