package usage

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/schemalog/schemalog/registry"
)

// The most that one report lists of producers, of consumers and of readers, and of overflowing callers.
const (
	maxListed      = 500
	maxOverflowing = 10
)

// Report lists who has used a subject's versions. It leaves verdicts and groups to the caller.
func (t *Tracker) Report(subject string, versions []*registry.Version) Report {
	uses, readers, coverage := t.gather(subject, versions)
	report := Report{Subject: subject, Coverage: coverage}
	slices.SortFunc(uses, func(a, b Sighting) int {
		return cmp.Or(cmp.Compare(b.Version, a.Version), b.LastSeen.Compare(a.LastSeen), strings.Compare(a.Caller.String(), b.Caller.String()))
	})
	reads := map[Caller]bool{}
	for _, r := range readers {
		reads[r.Caller] = true
	}
	// A declared reader also asks for versions by subject.
	consuming := func(s Sighting) bool {
		return s.Kinds[0] == FetchedByID || s.Kinds[0] == FetchedVersion && reads[s.Caller]
	}
	producers := merge(slices.DeleteFunc(slices.Clone(uses), consuming))
	consumers := merge(slices.DeleteFunc(uses, func(s Sighting) bool { return !consuming(s) }))
	markSuperseded(readers)
	report.Producers, report.Consumers = cut(producers, &report.Omitted), cut(consumers, &report.Omitted)
	report.Readers = cut(readers, &report.Omitted)
	return report
}

func (t *Tracker) gather(subject string, versions []*registry.Version) (uses []Sighting, readers []Reader, c Coverage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, v := range versions {
		for _, name := range [...]string{subject, scopeOf(subject)} {
			for e := range t.table.about(name, v.ID) {
				if e.Version == v.Number || e.Version == 0 {
					uses = append(uses, Sighting{e.owner.caller, v.Number, v.ID, []Kind{e.Kind}, e.Version == 0, time.UnixMilli(e.seen)})
				}
			}
		}
	}
	for e := range t.table.about(subject, 0) {
		if e.declaration != nil {
			readers = append(readers, Reader{Declaration: *e.declaration, Caller: e.owner.caller, LastSeen: time.UnixMilli(e.seen)})
		}
	}
	c = Coverage{Since: time.UnixMilli(max(t.since, t.horizon())), Shared: t.outbox.open, Problem: t.outbox.problem, Forgot: t.forgot}
	for e := range t.table.about("", 0) {
		if e.Kind == overflowed && len(c.Overflowing) < maxOverflowing {
			c.Overflowing = append(c.Overflowing, e.owner.caller)
		}
	}
	return uses, readers, c
}

// merge joins a caller's uses of one version into the first of them.
func merge(uses []Sighting) (merged []Sighting) {
	type key struct {
		caller  Caller
		version int32
	}
	places := map[key]int{}
	for _, use := range uses {
		place, found := places[key{use.Caller, use.Version}]
		if !found {
			places[key{use.Caller, use.Version}], merged = len(merged), append(merged, use)
			continue
		}
		first := &merged[place]
		if first.IDOnly = first.IDOnly && use.IDOnly; !slices.Contains(first.Kinds, use.Kinds[0]) {
			first.Kinds = append(first.Kinds, use.Kinds[0])
		}
	}
	return merged
}

// markSuperseded also puts the latest first. A superseded reader is kept, as it may still be running.
func markSuperseded(readers []Reader) {
	slices.SortStableFunc(readers, func(a, b Reader) int { return b.LastSeen.Compare(a.LastSeen) })
	latest := map[[3]string]*Reader{}
	for i := range readers {
		r := &readers[i]
		name := [3]string{r.Caller.Principal, r.Application, r.Group}
		if newest := latest[name]; newest == nil {
			latest[name] = r
		} else {
			r.Superseded = r.Application != "" && newest.Source.Text != r.Source.Text
		}
	}
}

func cut[T any](items []T, omitted *int) []T {
	*omitted += max(0, len(items)-maxListed)
	return items[:min(len(items), maxListed)]
}

// Withhold removes the names of groups, and of every caller but one.
func (r *Report) Withhold(viewer Caller) {
	r.Withheld = true
	hide := func(c *Caller) bool {
		if *c != viewer {
			*c = Caller{}
		}
		return *c != viewer
	}
	for _, list := range [...][]Sighting{r.Producers, r.Consumers} {
		for i := range list {
			hide(&list[i].Caller)
		}
	}
	for i := range r.Readers {
		if reader := &r.Readers[i]; hide(&reader.Caller) {
			reader.Declaration = Declaration{Type: reader.Type}
		}
	}
	for i := range r.Overflowing {
		hide(&r.Overflowing[i])
	}
	r.Overflowing = slices.Compact(r.Overflowing)
	for i := range r.Groups {
		r.Groups[i].Name = ""
	}
}
