package registry

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/storage/record"
)

func TestStagingGoesRoundAgainOnlyIfTheCheckIsOutdated(t *testing.T) {
	l := newTestLog(t)
	l.write(registration("a", user("p")))
	p := l.state.Engine().Propose(registration("a", user("p", "q")))
	if _, err := p.Decide(l.state); err != nil {
		t.Fatal(err)
	}
	l.write(registration("other", user("x")))
	if _, reply, err := p.Stage(l.state.Edit(), Origin{}); err != nil || reply.Schema.ID != 3 {
		t.Fatalf("after a write elsewhere: %+v, %v", reply.Schema, err)
	}
	l.write(registration("a", `{"type":"record","name":"User","fields":[{"name":"q","type":"string","default":""}]}`))
	if _, _, err := p.Stage(l.state.Edit(), Origin{}); !errors.Is(err, ErrUnprepared) {
		t.Fatalf("after a new version: %v", err)
	}
	if _, err := p.Decide(l.state); CodeOf(err) != CodeIncompatible {
		t.Fatalf("checked again: %v", err)
	}
}

func TestARetryGetsTheFirstReply(t *testing.T) {
	l := newTestLog(t)
	l.write(registration("a", user("p")))
	for _, command := range []Command{{Tag: &Tag{Subject: "a", Version: 1}}, {DeleteSubject: &DeleteSubject{Subject: "a"}}} {
		id := fmt.Sprint("c", len(l.records))
		first := l.write(command)
		raws, again, err := l.state.Engine().Propose(command).Stage(l.state.Edit(), Origin{Command: id})
		if len(raws) > 0 || err != nil || !reflect.DeepEqual(again, first) {
			t.Errorf("%s again: %d records, %+v, %v; first %+v", command.Action(), len(raws), again, err, first)
		}
	}
}

func TestAuditEntriesChainAndNameTheirRecords(t *testing.T) {
	l := newTestLog(t)
	l.write(setLevel("a", "FULL"))
	l.write(setLevel("a", "NONE"))
	first, second := record.Decode(l.records[0]).Audit, record.Decode(l.records[2]).Audit
	entry, err := second.Open()
	if err != nil || entry.Seq != 2 || entry.Prev != first.Hash() || entry.Principal != "ann" || !slices.Equal(entry.Records, []string{l.records[3].Digest()}) {
		t.Fatalf("%+v, %v", entry, err)
	}
	if change := entry.Changes[0]; change.Before.Config.Level != "FULL" || change.After.Config.Level != "NONE" {
		t.Errorf("change: %+v", change)
	}
}

func TestACommandFromAnOutdatedReplicaIsSentBack(t *testing.T) {
	l := newTestLog(t)
	stale := registration("nick", user("p")).Resolved(l.state)
	l.write(Command{SetConfig: &SetConfig{Scope: "nick", Patch: ConfigPatch{Alias: SetTo("real")}}})
	if _, err := l.state.Engine().Propose(stale).Decide(l.state); CodeOf(err) != CodeOutdated {
		t.Errorf("through a new alias: %v", err)
	}
	unauthorized := registration("b", user("p"))
	unauthorized.Allowed = []Need{{AccessWrite, "a"}}
	l.refuse(unauthorized, CodeOutdated)
}

func TestCommandsSurviveJSON(t *testing.T) {
	sent := Command{Allowed: []Need{}, SetConfig: &SetConfig{Patch: ConfigPatch{Level: SetTo("FULL"), Alias: Patch[string]{Set: true}}}}
	encoded, err := json.Marshal(sent)
	var got Command
	if err = errors.Join(err, json.Unmarshal(encoded, &got)); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("%s reads back as %+v, %v", encoded, got, err)
	}
}

func TestAFloorHoldsWhateverTheConfigSays(t *testing.T) {
	l := newTestLog(t)
	l.write(registration("a", user("p")))
	l.write(setLevel("", "NONE"))
	for code, command := range map[Code]Command{CodeIncompatible: registration("a", user("q!")), CodeDenied: setLevel("a", "BACKWARD")} {
		command.Floors = map[string][]compat.Level{"a": {compat.Full}}
		l.refuse(command, code)
	}
}

func TestARollbackHolds(t *testing.T) {
	l := newTestLog(t)
	l.write(registration("a", user("p")))
	bad := l.write(registration("a", user("p", "q"))).Schema
	l.write(registration("b", `["null","User"]`, record.Reference{Name: "User", Subject: "a", Version: 2}))
	rollback := Command{Rollback: &Rollback{Subject: "a", To: 1}}
	if refusal := l.refuse(rollback, CodeReferenced); !slices.Equal(refusal.Referrers, []SubjectVersion{{"b", 1}}) {
		t.Errorf("referrers: %v", refusal.Referrers)
	}
	l.erase("b")
	l.refuse(Command{Rollback: &Rollback{Subject: "a", To: 1, Latest: 5}}, CodeChangedMeanwhile)
	if withdrawn := l.write(rollback).Versions; !slices.Equal(withdrawn, []int32{2}) {
		t.Errorf("withdrawn: %v", withdrawn)
	}
	if v, err := (View{State: l.state}).ByID(bad.ID, ""); err != nil || !v.Deleted {
		t.Errorf("the withdrawn ID gives %v, %v", v, err)
	}
	l.erase("a")
	l.state = l.fullyCompacted()
	again := registration("a", strings.ReplaceAll(user("p", "q"), ",", " ,\n"))
	again.Register.Request.Metadata = &record.Metadata{Properties: map[string]string{"build": "7"}}
	if refusal := l.refuse(again, CodeHeld); !strings.Contains(refusal.Message, "rollback to version 1") {
		t.Errorf("message: %s", refusal.Message)
	}
	l.write(Command{Release: &Release{Subject: "a"}})
	l.write(again)
}

func TestABatchLandsWholeOrNotAtAll(t *testing.T) {
	l := newTestLog(t)
	l.write(registration("old", user("p")))
	steps := []BatchStep{
		{Register: registration("a", user("p")).Register},
		{Register: registration("b", `["null","User"]`, record.Reference{Name: "User", Subject: "a"}).Register},
		{SetConfig: setLevel("b", "FULL").SetConfig},
	}
	broken := append(slices.Clone(steps), BatchStep{Register: registration("old", user("q!")).Register})
	l.refuse(Command{Batch: &Batch{Steps: broken}}, CodeIncompatible)
	if plan := l.write(Command{Batch: &Batch{Steps: broken, DryRun: true}}).Steps; !plan[1].Changed || len(plan[3].Error.Findings) == 0 || l.state.Counts().Subjects != 1 {
		t.Errorf("the dry run gave %+v", plan)
	}
	if references := l.write(Command{Batch: &Batch{Steps: steps}}).Steps[1].Schema.References; references[0].Version != 1 {
		t.Errorf("references: %v", references)
	}
	before := len(l.records)
	if second := l.write(Command{Batch: &Batch{Steps: steps}}).Steps; len(l.records) > before || slices.ContainsFunc(second, func(s Step) bool { return s.Changed }) {
		t.Errorf("the second run gave %+v", second)
	}
}

func TestALargeSubjectIsRemovedInBatchesThatFit(t *testing.T) {
	const versions = 5000
	l := newTestLog(t)
	var inherited []record.Raw
	for n := 1; n <= versions; n++ {
		key, value := schemaRecord("a", n, n, fmt.Sprint(n))
		inherited = append(inherited, record.Raw{Key: []byte(key), Value: []byte(value)})
	}
	l.append(inherited...)
	l.write(Command{DeleteSubject: &DeleteSubject{Subject: "a"}})
	removed := 0
	for unfinished := true; unfinished; {
		before, size := len(l.records), 0
		reply := l.write(Command{DeleteSubject: &DeleteSubject{Subject: "a", Permanent: true}})
		for _, raw := range l.records[before:] {
			size += len(raw.Key) + len(raw.Value) + 32
		}
		if size > 1<<20 {
			t.Fatalf("a batch of %d bytes", size)
		}
		removed, unfinished = removed+len(reply.Versions), reply.Unfinished
	}
	if removed != versions || len(l.state.Versions("a")) > 0 {
		t.Errorf("removed %d, and %d are left", removed, len(l.state.Versions("a")))
	}
}

func TestReferencesAreBounded(t *testing.T) {
	l := newTestLog(t)
	link := func(n int) record.Reference {
		return record.Reference{Name: fmt.Sprint("r", n), Subject: fmt.Sprint("s", n), Version: 1}
	}
	var chain []record.Raw
	for n := 0; n <= MaxReferenceDepth; n++ {
		// The last one closes a cycle, which only an import or a peer could have stored.
		content := &record.Content{Type: "AVRO", Text: `"int"`, References: []record.Reference{link((n + 1) % (MaxReferenceDepth + 1))}}
		chain = append(chain, record.Encode((&Version{Subject: link(n).Subject, Number: 1, ID: int32(n), Content: content}).record(false)))
	}
	l.append(chain...)
	if refusal := l.refuse(registration("a", `"long"`, link(0)), CodeInvalidSchema); !strings.Contains(refusal.Message, "depth of references") {
		t.Errorf("message: %s", refusal.Message)
	}
}

func TestCachesNeverOutliveADeleteOrAConfigChange(t *testing.T) {
	l := newTestLog(t)
	lookUp := func(text string) error {
		_, err := View{State: l.state}.LookUp("a", &Request{Schema: text}, false, false)
		return err
	}
	check := func(text string) int {
		findings, err := View{State: l.state}.Check(Check{Subject: "a", Request: &Request{Schema: text}})
		if err != nil {
			t.Fatal(err)
		}
		return len(findings)
	}
	l.write(registration("a", user("p")))
	l.write(registration("a", user("q")))
	if lookUp(user("p")) != nil || check(user("r!")) == 0 || len(View{State: l.state}.Subjects(AllContexts, LiveOnly)) != 1 {
		t.Fatal("the first answers are wrong")
	}
	l.write(Command{DeleteVersion: &DeleteVersion{Subject: "a", Version: 1}})
	l.write(setLevel("a", "NONE"))
	if CodeOf(lookUp(user("p"))) != CodeSchemaNotFound || check(user("r!")) != 0 {
		t.Error("an earlier answer was given again")
	}
	if l.erase("a"); len(View{State: l.state}.Subjects(AllContexts, LiveOnly)) != 0 {
		t.Error("the deleted subject is still listed")
	}
}

func TestACacheStaysWithinItsBytes(t *testing.T) {
	const limit = 100 << 10
	var scale atomic.Int64
	scale.Store(2)
	c := newCache[int](limit/2, &scale)
	for n := range 10_000 {
		c.put(digestOf(n), n, 1000)
		if _, ok := c.get(digestOf(0)); !ok || c.bytes() > limit {
			t.Fatalf("after %d entries: %d bytes, and the one in use kept: %v", n, c.bytes(), ok)
		}
	}
}

func TestAHoldGoesByTheTextUnlessOnlyAReferenceChanged(t *testing.T) {
	l := newTestLog(t)
	at := func(version int32) record.Reference {
		return record.Reference{Name: "User", Subject: "user", Version: version}
	}
	for _, field := range []string{"p", "q", "r"} {
		l.write(registration("user", user(field)))
	}
	l.write(registration("a", `["null","User"]`, at(1)))
	l.write(registration("a", `["null","User"]`, at(2)))
	l.write(registration("a", `["null","User","int"]`, at(2)))
	l.write(Command{Rollback: &Rollback{Subject: "a", To: 1}})
	l.refuse(registration("a", `["null","User","int"]`, at(3)), CodeHeld)
	l.refuse(registration("a", `["null","User"]`, at(2)), CodeHeld)
	l.write(registration("a", `["null","User"]`, at(3)))
}
