package node

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/ops"
	"github.com/schemalog/schemalog/storage/record"
)

// A Timeline is what has happened to a subject, newest first.
type Timeline struct {
	Subject string
	Moments []Moment
	// Next is the Before of the next page, or 0.
	Next int64
	// Partial means that the log has older audit entries than a replica's memory.
	Partial bool
	// Withheld means that the names of other callers were left out.
	Withheld bool
}

// A Moment is one write, with only its changes to the subject.
type Moment struct {
	ops.Event
	// Withheld means that the caller's name was left out.
	Withheld bool
	// Differences has one for each version that the write added after an earlier one.
	Differences []Difference
}

// A Difference sets a version beside the stored one before it.
type Difference struct {
	// From is 0 if Problem says that a version is gone.
	From, To int32
	// Comparison is nil if Problem says why.
	Comparison *registry.Comparison
	Problem    string
}

// Notes puts the limits of a timeline in sentences, to be shown with it.
func (t *Timeline) Notes() (notes []string) {
	if t.Partial {
		notes = append(notes, "A replica remembers only the latest audit entries, so older changes are missing or unattributed; "+
			"`schemalog history` with --brokers or --data-dir reads them all.")
	}
	if t.Withheld {
		notes = append(notes, "Other callers' names are shown only to those who may write to this subject.")
	}
	return notes
}

// Timeline tells a subject's history from the audit entries in memory and the versions that they do not account for.
func (s *Session) Timeline(ctx context.Context, name string, page Page) (Timeline, error) {
	return askAbout(ctx, s, name, func(v registry.View, subject string) (Timeline, error) {
		events := eventsFor(v, subject, page)
		if len(events) == 0 && page.Before > 0 {
			// Any event shows that the page is past the end, and not of an unknown subject.
			events = eventsFor(v, subject, Page{Limit: 1})
		}
		timeline, err := TimelineOf(ctx, v, subject, events, page)
		timeline.Partial, timeline.Withheld = !v.TrailIsWhole(), !s.seesCallers(subject)
		for i := range timeline.Moments {
			m := &timeline.Moments[i]
			if m.Withheld = timeline.Withheld && !m.Unattributed && (s.caller.Anonymous() || m.Principal != s.caller.Principal); m.Withheld {
				m.Principal, m.Address, m.Client = "", "", ""
			}
		}
		return timeline, err
	})
}

// eventsFor opens only the audit entries that a page needs, so that paging through a long history takes linear time.
func eventsFor(v registry.View, subject string, page Page) (events []ops.Event) {
	versions := slices.DeleteFunc(slices.Clone(v.Versions(subject)), func(v *registry.Version) bool { return page.skips(v.Offset) })
	// Deleting a subject is the one change that leaves a version's offset as it was.
	someDeleted := slices.ContainsFunc(versions, func(v *registry.Version) bool { return v.Deleted })
	irrelevant := func(e registry.TrailEntry) bool { return page.skips(e.Offset) && (!someDeleted || !e.DeletesSubject()) }
	shown := 0
	for entry, audit := range v.TrailOf(subject, irrelevant) {
		audit.Changes = slices.DeleteFunc(audit.Changes, func(c record.Change) bool { return c.Subject != subject })
		if events = append(events, eventOf(entry.Offset, audit)); page.skips(entry.Offset) {
			continue
		}
		if shown++; shown == page.size()+1 {
			versions = slices.DeleteFunc(versions, func(v *registry.Version) bool { return v.Offset < entry.Offset })
			// Older entries can only say what an unaccounted version replaced.
			if len(unaccounted(versions, events)) == 0 {
				return events
			}
		}
	}
	return append(events, unaccounted(versions, events)...)
}

// unaccounted makes an event of each version that is not as the events, newest first, left it.
func unaccounted(versions []*registry.Version, events []ops.Event) (missing []ops.Event) {
	left := map[int32]*record.Side{}
	for _, event := range slices.Backward(events) {
		for _, change := range event.Changes {
			if change.Target == record.TargetVersion {
				left[change.Version] = change.After
			}
			for _, number := range change.Versions {
				left[number] = &record.Side{Deleted: true}
			}
		}
	}
	for _, v := range versions {
		known := left[v.Number]
		if known != nil && known.Deleted == v.Deleted && cmp.Or(known.ID, v.ID) == v.ID {
			continue
		}
		change, action := registry.Change{Target: record.TargetVersion, Subject: v.Subject, New: v}.Describe(), "register"
		if change.Before = known; v.Deleted {
			action = "delete-version"
		}
		missing = append(missing, ops.Event{
			Time: time.UnixMilli(v.Timestamp).UTC(), Offset: v.Offset, Unattributed: true, Action: action, Changes: []record.Change{change},
		})
	}
	return missing
}

// TimelineOf makes a page of a subject's events, given in any order, and adds the differences that a view can show.
func TimelineOf(ctx context.Context, v registry.View, subject string, events []ops.Event, page Page) (Timeline, error) {
	timeline := Timeline{Subject: subject}
	if len(events) == 0 {
		_, err := v.VersionsOf(subject, registry.WithDeleted)
		return timeline, err
	}
	slices.SortStableFunc(events, func(a, b ops.Event) int { return cmp.Compare(b.Offset, a.Offset) })
	for _, event := range events {
		if page.skips(event.Offset) {
			continue
		}
		if len(timeline.Moments) == page.size() {
			timeline.Next = timeline.Moments[len(timeline.Moments)-1].Offset
			break
		}
		moment := Moment{Event: event}
		for _, change := range event.Changes {
			if err := ctx.Err(); err != nil {
				return timeline, registry.Errorf(registry.CodeUnavailable, "Comparing the versions took too long; ask for a shorter page.")
			}
			if difference, ok := differenceOf(v, change); ok {
				moment.Differences = append(moment.Differences, difference)
			}
		}
		timeline.Moments = append(timeline.Moments, moment)
	}
	return timeline, nil
}

func differenceOf(v registry.View, change record.Change) (Difference, bool) {
	if change.Target != record.TargetVersion || change.After == nil || change.Before != nil && change.Before.ID == change.After.ID {
		return Difference{}, false
	}
	d, versions := Difference{To: change.Version}, v.Versions(change.Subject)
	place, stored := registry.FindVersion(versions, d.To)
	switch {
	case !stored || versions[place].ID != change.After.ID:
		d.Problem = "this version has since been deleted permanently or replaced"
		return d, true
	case place == 0:
		return d, false
	}
	d.From = versions[place-1].Number
	diff, err := v.Diff(registry.Side{Subject: change.Subject, Version: d.From}, registry.Side{Subject: change.Subject, Version: d.To}, "")
	if err != nil {
		d.Problem = err.Error()
	} else {
		d.Comparison = &diff.Comparison
	}
	return d, true
}
