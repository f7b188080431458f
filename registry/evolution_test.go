package registry

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/storage/record"
)

func (l *testLog) view() View { return View{State: l.state} }

func noFloors(string) []compat.Level { return nil }

// wrapper is a record with one field, of a type that another schema defines.
func wrapper(name, fieldType string) string {
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[{"name":"part","type":%q}]}`, name, fieldType)
}

func TestAssessmentIsTheVerdictOfRegistering(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := newTestLog(t)
		for range 6 {
			l.write(setLevel("s", string(rapid.SampledFrom(compat.Levels()).Draw(t, "level"))))
			if rapid.IntRange(0, 4).Draw(t, "roll back") == 0 {
				_, _ = l.try(Command{Rollback: &Rollback{Subject: "s", To: 1}})
			}
			fields := rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a", "a!", "b", "b!"}), func(f string) byte { return f[0] }).Draw(t, "fields")
			command, before := registration("s", user(fields...)), len(l.records)
			a, err := l.view().Assess(*command.Register, nil)
			if err != nil {
				t.Fatal(err)
			}
			reply, err := l.try(command)
			if a.Error != nil || err != nil {
				if a.Error == nil || err == nil || a.Error.Message != err.Error() {
					t.Fatalf("assessed %v, and got %v", a.Error, err)
				}
			} else if a.Schema.Version != reply.Schema.Version || a.Schema.ID != reply.Schema.ID || a.Changed != (len(l.records) > before) {
				t.Fatalf("assessed %+v, and got %+v", a.Step, reply.Schema)
			}
		}
	})
}

func TestDependentsVerdictIsThatOfMovingTheReference(t *testing.T) {
	for _, level := range compat.Levels() {
		for _, next := range []string{user(), user("a!", "b"), user("a!", "b!"), wrapper("Renamed", "int")} {
			l := newTestLog(t)
			l.write(setLevel("", "NONE"))
			l.write(setLevel("outer", string(level)))
			move := func(version int32) error {
				if _, err := l.try(registration("inner", wrapper("Inner", "User"), record.Reference{Name: "User", Subject: "user", Version: version})); err != nil {
					return err
				}
				_, err := l.try(registration("outer", wrapper("Outer", "Inner"), record.Reference{Name: "Inner", Subject: "inner", Version: version}))
				return err
			}
			l.write(registration("user", user("a!")))
			if err := move(1); err != nil {
				t.Fatal(err)
			}
			found, err := l.view().Dependents("user", &Request{Schema: next}, "inner", 0, noFloors)
			if err != nil || found.Total != 2 || len(found.Page) != 1 || found.Page[0].Via != "inner" {
				t.Fatalf("%+v, %v", found, err)
			}
			l.write(registration("user", next))
			if err := move(2); found.Page[0].OK() != (err == nil) {
				t.Errorf("%s, %s: judged %+v, and got %v", level, next, found.Page[0].Verdict, err)
			}
		}
	}
}

func TestPlanSizesTheWriteAndNamesWhatBlocksAStep(t *testing.T) {
	l := newTestLog(t)
	l.write(registration("user", user("a")))
	steps := func(text string) []BatchStep {
		return []BatchStep{
			{Register: registration("user", text).Register},
			{Register: registration("order", wrapper("Order", "User"), record.Reference{Name: "User", Subject: "user"}).Register},
		}
	}
	plan, err := l.view().Plan(steps(user("b!")), nil)
	if err != nil || plan.Bytes != 0 || plan.Forecasts[1].Error.Code.Status() != 409 ||
		!strings.Contains(plan.Forecasts[1].Error.Message, `"user", whose own change is refused`) {
		t.Fatalf("%+v, %v", plan, err)
	}
	if plan, err = l.view().Plan(steps(user("b")), nil); err != nil {
		t.Fatal(err)
	}
	before, written := len(l.records), 0
	l.write(Command{Batch: &Batch{Steps: steps(user("b"))}})
	for _, raw := range l.records[before:] {
		written += len(raw.Key) + len(raw.Value)
	}
	if plan.Bytes < written-100 || plan.Bytes > written+100 {
		t.Errorf("planned %d bytes, and wrote %d", plan.Bytes, written)
	}
}

func TestPlanDoesNotCountUnchangedSteps(t *testing.T) {
	l := newTestLog(t)
	steps := []BatchStep{{Register: registration("new", user("b")).Register}}
	for i := range 5 {
		l.write(registration(fmt.Sprint("s", i), user("a")))
		steps = append(steps, BatchStep{Register: registration(fmt.Sprint("s", i), user("a")).Register})
	}
	alone, _ := l.view().Plan(steps[:1], nil)
	if all, err := l.view().Plan(steps, nil); err != nil || all.Bytes != alone.Bytes || all.Records != 2 {
		t.Errorf("%d bytes in %d records, and %d bytes alone: %v", all.Bytes, all.Records, alone.Bytes, err)
	}
}

func TestSpellingOfReferencesMakesNoTwin(t *testing.T) {
	const pair = `{"type":"record","name":"Pair","fields":[{"name":"a","type":"A"},{"name":"b","type":"B"}]}`
	l := newTestLog(t)
	a, b := registration(":.dev:a", wrapper("A", "int")), registration(":.dev:b", wrapper("B", "int"))
	stored := record.Reference{Name: "A", Subject: ":.dev:a", Version: 1}
	l.write(a)
	l.write(b)
	l.write(registration(":.dev:pair", pair, record.Reference{Name: "B", Subject: "b", Version: 1}, stored))
	finder := Finder{View: l.view()}
	found := finder.Find(Wanted{Referrer: ":.dev:pair", Type: compat.Avro, Name: "A", Subject: "a", Text: &a.Register.Request})
	if !slices.Equal(found, []record.Reference{stored}) {
		t.Errorf("found %v", found)
	}
	for text, changed := range map[string]bool{wrapper("A", "int"): false, wrapper("A", "long"): true} {
		steps := []BatchStep{
			{Register: registration(":.dev:a", text).Register}, {Register: b.Register},
			{Register: registration(":.dev:pair", pair, record.Reference{Name: "A", Subject: "a"}, record.Reference{Name: "B", Subject: "b"}).Register},
		}
		l.view().Respell(steps)
		if plan, err := l.view().Plan(steps, nil); err != nil || plan.Forecasts[2].Error != nil || plan.Forecasts[2].Changed != changed {
			t.Errorf("%s: %+v, %v", text, plan, err)
		}
	}
}

func TestViolationsFollowScopesAndGroups(t *testing.T) {
	l := newTestLog(t)
	for _, subject := range []string{"plain", "own", "grouped", ":.dev:plain", "hidden"} {
		for major, text := range []string{user("a!"), user()} {
			command := registration(subject, text)
			command.Register.Request.Metadata = &record.Metadata{Properties: map[string]string{"major": fmt.Sprint(major)}}
			l.write(command)
		}
	}
	l.write(setLevel("own", "NONE"))
	l.write(Command{SetConfig: &SetConfig{Scope: "grouped", Patch: ConfigPatch{Group: SetTo("major")}}})
	view := View{State: l.state, Visible: func(subject string) bool { return subject != "hidden" }}
	for scope, want := range map[string][]string{"": {"plain"}, ":.dev:": {":.dev:plain"}, GlobalScope: {":.dev:plain", "plain"}, "own": {"own"}, "grouped": nil} {
		found, err := view.Violations(scope, "full")
		var got []string
		for _, violation := range found.First {
			got = append(got, violation.Subject)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: %v, %v", scope, got, err)
		}
	}
}

// stored builds a state of many versions without checking them.
func stored(count int, version func(i int) *Version) View {
	b := NewEngine(Settings{}).NewState().Edit()
	for i := range count {
		v := version(i)
		v.ID, v.Type = int32(i+1), string(compat.Avro)
		v.GUID = v.ComputeGUID()
		r := v.record(false)
		r.Offset = b.Next()
		b.Apply(r)
	}
	return View{State: b.Snapshot()}
}

func wideUser(fields int, last string) string {
	names := []string{last}
	for i := range fields {
		names = append(names, fmt.Sprint("field", i))
	}
	return user(names...)
}

func longHistory() View {
	return stored(1000, func(i int) *Version {
		return &Version{Subject: "s", Number: int32(i + 1), Content: &record.Content{Text: wideUser(20, fmt.Sprint("v", i))}}
	})
}

func TestLongHistoriesAreBoundedAndSaySo(t *testing.T) {
	view := longHistory()
	found, err := view.Violations("s", compat.FullTransitive)
	if err != nil || found.Pairs != 1000*999/2 || found.Unchecked == 0 || found.Pairs-found.Unchecked < 999 {
		t.Errorf("%+v, %v", found, err)
	}
	m, err := view.Matrix("s", 500, 0)
	if err != nil || m.Earlier != 490 || m.Later != 500 || !m.Reads[0][9].OK() {
		t.Errorf("%+v, %v", m, err)
	}
}

func BenchmarkEvolution(b *testing.B) {
	long, next := longHistory(), Register{Subject: "s", Request: Request{Schema: wideUser(20, "next")}}
	shared := stored(8001, func(i int) *Version {
		if i == 0 {
			return &Version{Subject: "user", Number: 1, Content: &record.Content{Text: wideUser(1800, "a")}}
		}
		return &Version{Subject: fmt.Sprint("s", i), Number: 1, Content: &record.Content{
			Text: wrapper(fmt.Sprint("R", i), "User"), References: []record.Reference{{Name: "User", Subject: "user", Version: 1}},
		}}
	})
	proposed := &Request{Schema: wideUser(1800, "b")}
	for name, ask := range map[string]func() error{
		"assess-1000-versions":     func() error { _, err := long.Assess(next, nil); return err },
		"matrix-1000-versions":     func() error { _, err := long.Matrix("s", Latest, 0); return err },
		"violations-1000-versions": func() error { _, err := long.Violations("s", compat.FullTransitive); return err },
		"rollback-999-versions":    func() error { _, err := long.PreviewRollback("s", 1); return err },
		"list-8000-dependents":     func() error { _, err := shared.Dependents("user", nil, "", 0, noFloors); return err },
		"judge-100-of-8000":        func() error { _, err := shared.Dependents("user", proposed, "", 0, noFloors); return err },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := ask(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
