package ops

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/record"
)

// ActionSkipped is the action of an [Event] for a record that replicas cannot use.
const ActionSkipped = "skipped-record"

// An Event is one write: an audit entry, or a record that no entry accounts for.
type Event struct {
	Time   time.Time `json:"time"`
	Offset int64     `json:"offset"`
	// Seq is the audit entry's number.
	Seq int64 `json:"seq,omitzero"`
	// Unattributed marks the record of another writer, of whom nothing is known.
	Unattributed bool `json:"unattributed,omitzero"`
	// Principal is empty for a caller who did not log in.
	Principal string          `json:"principal,omitempty"`
	Address   string          `json:"address,omitempty"`
	Client    string          `json:"client,omitempty"`
	Action    string          `json:"action"`
	Changes   []record.Change `json:"changes,omitempty"`
	Problem   string          `json:"problem,omitempty"`
}

// Anonymous is the name by which a [Filter] selects the callers who did not log in.
const Anonymous = "anonymous"

// A Filter selects events. The zero value selects all.
type Filter struct {
	Subjects   Subjects
	Principals []string
	// Since and Until are inclusive.
	Since, Until time.Time
}

// Subjects selects subjects and scopes by name, or by a prefix followed by *. Empty selects all.
type Subjects []string

// Include reports whether the subject is selected.
func (s Subjects) Include(subject string) bool {
	return len(s) == 0 || slices.ContainsFunc(s, func(pattern string) bool {
		prefix, wild := strings.CutSuffix(pattern, "*")
		return subject == record.Canonical(pattern) || wild && (prefix == "" || registry.MatchesPrefix(prefix, subject))
	})
}

// narrow reports whether the event is selected, and drops its changes to other subjects.
func (f *Filter) narrow(e *Event) bool {
	if !f.Since.IsZero() && e.Time.Before(f.Since) || !f.Until.IsZero() && e.Time.After(f.Until) {
		return false
	}
	if len(f.Principals) > 0 && (e.Unattributed || !slices.ContainsFunc(f.Principals, func(name string) bool {
		return name == e.Principal || name == Anonymous && e.Principal == ""
	})) {
		return false
	}
	if len(f.Subjects) == 0 {
		return true
	}
	e.Changes = slices.DeleteFunc(e.Changes, func(c record.Change) bool { return !f.Subjects.Include(c.Subject) })
	return len(e.Changes) > 0
}

// Audit delivers the source's writes in order, some at a time. They are valid only during the call.
//
// Audit entries say all that there is to say, so it holds nothing in memory. What
// another writer's record changed takes a state to tell: on meeting one, it starts over and builds that.
func Audit(ctx context.Context, source Source, filter Filter, deliver func([]Event) error) error {
	a := &auditor{filter: filter, deliver: deliver}
	err := source.Scan(ctx, a.read)
	if errors.Is(err, errNeedsState) {
		a.state, a.cover = newBuilder(registry.Settings{}), cover{}
		err = source.Scan(ctx, a.read)
	}
	return err
}

var errNeedsState = errors.New("a record has no audit entry")

type auditor struct {
	filter  Filter
	deliver func([]Event) error
	state   *registry.Builder
	cover   cover
	// next is the first offset that has not been reported on.
	next   int64
	events []Event
}

func (a *auditor) read(records []storage.Record) (err error) {
	a.events = a.events[:0]
	for raw, r := range storage.Decoded(records, a.decode) {
		var event Event
		if event, err = a.eventOf(raw, r); err != nil {
			break
		}
		if raw.Offset >= a.next && event.Action != "" && a.filter.narrow(&event) {
			a.events = append(a.events, event)
		}
		a.next = max(a.next, raw.Offset+1)
	}
	if len(a.events) > 0 {
		if err := a.deliver(a.events); err != nil {
			return err
		}
	}
	return err
}

// decode leaves a record alone, with an offset of -1, while it is likely that only its digest is needed.
func (a *auditor) decode(raw storage.Record) record.Record {
	if a.state == nil && !bytes.HasPrefix(raw.Key, auditKeyStart) {
		return record.Record{Offset: -1}
	}
	return outline(raw)
}

var auditKeyStart, _, _ = bytes.Cut(record.Key{Kind: record.KindAudit, Subject: "|"}.Bytes(), []byte("|"))

// eventOf returns an event with no action for a record that is not one.
func (a *auditor) eventOf(raw storage.Record, r *record.Record) (Event, error) {
	if a.cover.includes(raw) {
		if a.state != nil {
			a.state.Apply(*r)
		}
		return Event{}, nil
	}
	if r.Offset < 0 {
		*r = outline(raw)
	}
	event := Event{Time: timeOf(r.Timestamp), Offset: r.Offset, Unattributed: true}
	switch {
	case r.Kind == record.KindAudit:
		return a.eventOfEntry(r, event), nil
	case r.Problem != "":
		event.Action, event.Problem, event.Changes = ActionSkipped, r.Problem, describe(r, nil)
	case !isWrite(r) || len(a.filter.Principals) > 0:
	case a.state == nil:
		return event, errNeedsState
	default:
		changes, problem := a.state.Apply(*r)
		if event.Action, event.Changes = actionOf(r), describe(r, changes); problem != nil {
			event.Action, event.Problem = ActionSkipped, problem.Reason
		}
	}
	return event, nil
}

// eventOfEntry believes nothing that an altered entry says.
func (a *auditor) eventOfEntry(r *record.Record, unusable Event) Event {
	entry, problem := openEntry(r)
	if entry == nil {
		unusable.Action, unusable.Problem = ActionSkipped, problem
		return unusable
	}
	a.cover.begin(entry)
	return Event{
		Time: timeOf(entry.Time), Offset: r.Offset, Seq: entry.Seq, Action: entry.Action, Changes: entry.Changes,
		Principal: entry.Principal, Address: entry.Address, Client: entry.Client,
	}
}

// openEntry returns the entry in an audit record, or else what is wrong with it.
func openEntry(r *record.Record) (entry *record.Audit, problem string) {
	if r.Problem != "" {
		return nil, r.Problem
	}
	if r.Tombstone {
		return nil, "it is a tombstone, which removes an audit entry"
	}
	entry, err := r.Audit.Open()
	if err != nil {
		return nil, err.Error()
	}
	if entry.Seq != r.Audit.Seq {
		return nil, "the audit entry's number is not the one in its key"
	}
	return entry, ""
}

func timeOf(millis int64) time.Time {
	const endOfYear9999 = 253402300799999 // later times have no spelling in JSON
	return time.UnixMilli(min(max(millis, 0), endOfYear9999)).UTC()
}
