package ops

import (
	"context"
	"fmt"
	"hash/maphash"
	"runtime"
	"slices"
	"sync"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

// historyDepth bounds how many earlier versions one is compared with under a
// transitive level, which would otherwise take the square of a subject's length.
const historyDepth = 50

// A rule is what a version was held to.
type rule struct {
	level   compat.Level
	group   string
	options compat.Options
	// previous is the live version that it followed in its group.
	previous int32
}

func ruleFor(s *registry.State, v *registry.Version, earlier []*registry.Version) rule {
	config := s.ConfigInScope(v.Subject)
	r := rule{level: compat.Level(config.Level), group: config.Group, options: s.Options(&config)}
	for i, old := range slices.Backward(earlier) {
		if !old.Deleted && old.Number < v.Number && len(registry.InGroup(earlier[i:i+1], r.group, v.Metadata)) > 0 {
			r.previous = old.Number
			break
		}
	}
	return r
}

// noteVersion sees each version as it is written, while the settings of the time are in force.
func (d *doctor) noteVersion(change registry.Change) {
	v, old := change.New, change.Old
	if old != nil && old.ID == v.ID {
		return
	}
	key := registry.SubjectVersion{Subject: v.Subject, Version: v.Number}
	if d.importing(v.Subject) {
		delete(d.rules, key)
		return
	}
	if r := ruleFor(d.state.State, v, d.state.Versions(v.Subject)); r.previous > 0 {
		d.rules[key] = r
	} else {
		delete(d.rules, key)
	}
	if old != nil {
		d.add(findingAt(v, Error, OverwrittenVersion,
			fmt.Sprintf("was given ID %d outside an import, and had ID %d at offset %d", v.ID, old.ID, old.Offset),
			fmt.Sprintf("if messages use ID %d and no other subject has it, import its schema again under that ID before compaction removes it", old.ID)))
	}
}

func (d *doctor) importing(subject string) bool {
	mode := d.state.ModeInScope(subject)
	return mode == record.Import || mode == record.Forward
}

// A freedID is what an ID meant until its last version was removed.
type freedID struct {
	hash   uint64
	offset int64
	// cleared means by the event that precedes an import, which outlasts the import's mode under compaction.
	cleared bool
}

var meaningSeed = maphash.MakeSeed()

func meaningOf(v *registry.Version) uint64 {
	return maphash.Comparable(meaningSeed, [...]string{v.Type, v.Text, fmt.Sprint(resolved(v))})
}

// noteIDs remembers the ID that a change frees, and reports one that it gives to another schema.
func (d *doctor) noteIDs(r *record.Record, change registry.Change) {
	context := record.ContextOf(change.Subject)
	if old := change.Old; old != nil && !d.isHeld(context, old.ID) {
		d.freed[contextID{context, old.ID}] = freedID{meaningOf(old), r.Offset, r.Kind == record.KindClearSubject}
	}
	v := change.New
	if v == nil {
		return
	}
	was, freed := d.freed[contextID{context, v.ID}]
	delete(d.freed, contextID{context, v.ID})
	if !freed || d.importing(v.Subject) || was.cleared && d.gaps.seen || was.hash == meaningOf(v) {
		return
	}
	d.add(findingAt(v, Error, DuplicateID,
		fmt.Sprintf("was given ID %d outside an import, which meant another schema until that was removed at offset %d", v.ID, was.offset),
		"older messages with this ID now decode with the wrong schema, and so do newer ones in a client that cached the old: "+
			"check the topics that used it, and restart their consumers"))
}

func (d *doctor) isHeld(context string, id int32) bool {
	for range d.state.Holders(context, id) {
		return true
	}
	return false
}

func findingAt(v *registry.Version, severity Severity, kind, what, fix string) Finding {
	return Finding{Severity: severity, Kind: kind, Offset: v.Offset, Subject: v.Subject, Version: v.Number,
		Message: fmt.Sprintf("version %d of %q %s", v.Number, v.Subject, what), Fix: fix}
}

// checkVersions parses and compares the live versions, a subject at a time on every core.
func (d *doctor) checkVersions(ctx context.Context, progress Progress) error {
	var (
		workers     sync.WaitGroup
		mu          sync.Mutex
		done, total = int64(0), int64(d.state.Counts().Versions)
		subjects    = make(chan []*registry.Version, 256)
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for live := range subjects {
				var findings []Finding
				for i := 0; i < len(live) && ctx.Err() == nil; i++ {
					findings = append(findings, d.checkVersion(live[i], live[:i])...)
				}
				mu.Lock()
				d.findings, done = append(d.findings, findings...), done+int64(len(live))
				progress.report(done, total)
				mu.Unlock()
			}
		})
	}
	for name := range d.state.AllSubjects() {
		subjects <- d.state.LiveVersions(name)
	}
	close(subjects)
	workers.Wait()
	return context.Cause(ctx)
}

func (d *doctor) checkVersion(v *registry.Version, earlier []*registry.Version) []Finding {
	findings := d.checkReferences(v)
	if _, err := d.state.Closure(v.Subject, v.References); err != nil && (len(findings) > 0 || d.leadsToDangling(v)) {
		return findings
	}
	for first := range d.state.Holders(record.ContextOf(v.Subject), v.ID) {
		// Equal texts pass the check on replay, but other references make another schema of them.
		if !slices.Equal(resolved(first), resolved(v)) || first.Type != v.Type {
			findings = append(findings, findingAt(v, Error, DuplicateID,
				fmt.Sprintf("shares ID %d and its text with version %d of %q, but has another type or other references", v.ID, first.Number, first.Subject),
				"delete this version and register it again, for an ID of its own"))
		}
		break
	}
	schema, err := d.state.Parse(v.Subject, v.Content)
	if err != nil {
		return append(findings, findingAt(v, Warning, UnparsableSchema, fmt.Sprintf("cannot be parsed: %v", err),
			"it is still served, but new versions cannot be checked against it: delete it, or set the subject's level to NONE"))
	}
	return append(findings, d.checkHistory(v, schema, earlier)...)
}

func resolved(v *registry.Version) []record.Reference {
	references := slices.Clone(v.References)
	for i, ref := range references {
		references[i].Subject = registry.ReferencedSubject(v.Subject, ref.Subject)
	}
	return references
}

func (d *doctor) checkReferences(v *registry.Version) (findings []Finding) {
	for _, ref := range resolved(v) {
		if d.state.Version(ref.Subject, ref.Version, true) == nil {
			findings = append(findings, findingAt(v, Error, DanglingReference,
				fmt.Sprintf("refers to version %d of %q, which does not exist, so clients cannot decode with it", ref.Version, ref.Subject),
				"import that version again under its old number and ID, or delete this one"))
		}
	}
	return findings
}

// leadsToDangling reports whether a live version that v needs has a finding of its own for a missing reference.
func (d *doctor) leadsToDangling(v *registry.Version) bool {
	seen := map[*registry.Version]bool{}
	for queue := []*registry.Version{v}; len(queue) > 0 && len(seen) <= registry.MaxReferences; queue = queue[1:] {
		for _, ref := range resolved(queue[0]) {
			target := d.state.Version(ref.Subject, ref.Version, true)
			if target == nil && !queue[0].Deleted {
				return true
			}
			if target != nil && !seen[target] {
				seen[target], queue = true, append(queue, target)
			}
		}
	}
	return false
}

// checkHistory asks whether schemalog's default verdicts would have let the version in.
// Compaction takes earlier settings with it, so a log with gaps is judged by today's.
func (d *doctor) checkHistory(v *registry.Version, schema compat.Schema, earlier []*registry.Version) []Finding {
	r, ok := d.rules[registry.SubjectVersion{Subject: v.Subject, Version: v.Number}]
	if ok && d.gaps.seen {
		today := ruleFor(d.state.State, v, earlier)
		r.level, r.group, r.options = today.level, today.group, today.options
	}
	if !ok || r.level == compat.None {
		return nil
	}
	r.options.SkipExamples = true
	for _, old := range slices.Backward(registry.InGroup(earlier[max(0, len(earlier)-historyDepth):], r.group, v.Metadata)) {
		if old.Offset > v.Offset || !r.level.Transitive() && old.Number != r.previous {
			continue
		}
		before, err := d.state.Parse(old.Subject, old.Content)
		if err != nil {
			continue // that version has its own finding
		}
		if reasons, err := compat.Check(r.level, schema, before, old.Number, r.options); err == nil && len(reasons) > 0 {
			return []Finding{d.breakingFinding(v, r.level, reasons)}
		}
	}
	return nil
}

func (d *doctor) breakingFinding(v *registry.Version, level compat.Level, reasons []compat.Finding) Finding {
	f := findingAt(v, Warning, BreakingHistory, fmt.Sprintf("would have been refused at level %s: %s", level, registry.FindingText(reasons[0])),
		"check the consumers that read both versions, and register a version that mends it. The stored versions are served as before")
	// Confluent refuses these too, so it was let in by a setting that compaction has since removed.
	if d.gaps.seen && slices.ContainsFunc(reasons, func(reason compat.Finding) bool { return !reason.Extra }) {
		f.Severity, f.Fix = Note, "none, if the level was lowered for it on purpose"
	}
	return f
}
