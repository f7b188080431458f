package registry

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalog/schemalog/storage/record"
)

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A testLog is a log in memory with one writer, which goes the way that a leader's does.
type testLog struct {
	t       failer
	records []record.Raw
	// batchEnds are the lengths of the log after each batch.
	batchEnds []int
	state     *State
}

func newTestLog(t failer) *testLog { return &testLog{t: t, state: NewEngine(Settings{}).NewState()} }

func (l *testLog) append(batch ...record.Raw) {
	b := l.state.Edit()
	for _, raw := range batch {
		raw.Offset = b.Next()
		b.Apply(record.Decode(raw))
		l.records = append(l.records, raw)
	}
	l.state, l.batchEnds = b.Snapshot(), append(l.batchEnds, len(l.records))
}

// inherit appends another writer's record; an empty value is a tombstone.
func (l *testLog) inherit(key, value string) {
	raw := record.Raw{Key: []byte(key)}
	if value != "" {
		raw.Value = []byte(value)
	}
	l.append(raw)
}

func (l *testLog) try(command Command) (Reply, error) {
	l.t.Helper()
	p := l.state.Engine().Propose(command.Resolved(l.state))
	_, prepared := p.Decide(l.state)
	scratch := l.state.Edit()
	raws, reply, err := p.Stage(scratch, Origin{Command: fmt.Sprint("c", len(l.records)), Principal: "ann", Time: 1})
	if errors.Is(err, ErrUnprepared) || CodeOf(err) != CodeOf(prepared) {
		l.t.Fatalf("deciding gave %v, and staging on the same state %v", prepared, err)
	}
	if l.append(raws...); describe(scratch.State) != describe(l.state) {
		l.t.Fatalf("the scratch state\n%s\ndiffers from the replayed one\n%s", describe(scratch.State), describe(l.state))
	}
	return reply, err
}

func (l *testLog) write(command Command) Reply {
	l.t.Helper()
	reply, err := l.try(command)
	if err != nil {
		l.t.Fatalf("%s: %v", command.Action(), err)
	}
	return reply
}

func (l *testLog) refuse(command Command, code Code) Error {
	l.t.Helper()
	before := len(l.records)
	_, err := l.try(command)
	if CodeOf(err) != code || len(l.records) != before {
		l.t.Fatalf("%s: got %d (%v) and %d records, want %d and none", command.Action(), CodeOf(err), err, len(l.records)-before, code)
	}
	return *AsError(err)
}

// compacted replays the log as Kafka leaves it after cleaning its first records.
func (l *testLog) compacted(prefix int, dropTombstones bool) *State {
	last := map[string]int{}
	for i, raw := range l.records[:prefix] {
		last[string(raw.Key)] = i
	}
	b := l.state.Engine().Replay()
	for i, raw := range l.records {
		if i >= prefix || last[string(raw.Key)] == i && (raw.Value != nil || !dropTombstones) {
			b.Apply(record.Decode(raw))
		}
	}
	return b.Snapshot()
}

func (l *testLog) fullyCompacted() *State { return l.compacted(len(l.records), true) }

// describe prints all that a client can learn from a state, timestamps aside.
func describe(s *State) string {
	var lines []string
	for r := range s.Records() {
		raw := record.Encode(r)
		lines = append(lines, fmt.Sprintf("%s %s", raw.Key, raw.Value))
	}
	for _, versions := range s.AllSubjects() {
		for _, v := range versions {
			holders, _ := View{State: s}.HoldersOfID(v.ID, v.Subject, true)
			referrers, _ := View{State: s}.ReferencedBy(v.Subject, v.Number, true)
			id, _ := s.idOf(record.ContextOf(v.Subject), v.Content)
			lines = append(lines, fmt.Sprintln(v.Subject, v.Number, holders, referrers, id, len(View{State: s}.WithGUID(v.GUID.String()))))
		}
	}
	slices.Sort(lines)
	counts := s.Counts()
	counts.Skipped = 0
	return fmt.Sprintln(strings.Join(slices.Compact(lines), "\n"), counts, View{State: s}.Subjects(AllContexts, LiveOnly))
}

// user is an Avro record with optional fields of these names, or required ones where the name ends in "!".
func user(fields ...string) string {
	var parts []string
	for _, name := range fields {
		if name, required := strings.CutSuffix(name, "!"); required {
			parts = append(parts, fmt.Sprintf(`{"name":%q,"type":"int"}`, name))
		} else {
			parts = append(parts, fmt.Sprintf(`{"name":%q,"type":"int","default":0}`, name))
		}
	}
	return `{"type":"record","name":"User","fields":[` + strings.Join(parts, ",") + `]}`
}

func registration(subject, text string, references ...record.Reference) Command {
	return Command{Register: &Register{Subject: subject, Request: Request{Schema: text, References: references}}}
}

func setLevel(scope, level string) Command {
	return Command{SetConfig: &SetConfig{Scope: scope, Patch: ConfigPatch{Level: SetTo(level)}}}
}

func (l *testLog) erase(subject string) {
	l.t.Helper()
	l.write(Command{DeleteSubject: &DeleteSubject{Subject: subject}})
	l.write(Command{DeleteSubject: &DeleteSubject{Subject: subject, Permanent: true}})
}
