package node

import (
	"cmp"
	"context"
	"iter"
	"math"
	"time"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/registry/node/replica"
	"github.com/schemalog/schemalog/storage/record"
)

const (
	// heartbeat is the longest that a watch stays silent.
	heartbeat = 15 * time.Second
	// An update ends at either size, well below what gRPC clients accept by default.
	updateEvents, updateBytes = 1000, 1 << 20
)

// A Position is a place in a log: Offset is the first that has not been seen.
type Position struct {
	LogID  string
	Offset int64
}

// A Watch says which changes a caller wants.
type Watch struct {
	// From is where to resume. Nil starts now, with the current state if SendState is set.
	From      *Position
	SendState bool
	// Prefix is a subject prefix; empty is every context.
	Prefix string
	// Brief leaves out schemas, and the state after a restart.
	Brief bool
}

// EventKind says what happened.
type EventKind uint8

// The kinds of event.
const (
	VersionRegistered EventKind = iota + 1
	VersionDeleted
	VersionPurged
	ConfigChanged
	ModeChanged
	AssociationChanged
)

// An Event is one change.
type Event struct {
	Kind              EventKind
	Offset, Timestamp int64
	Subject           string
	Version, ID       int32
	// Schema is set for a registration whose version still exists, and in a state.
	Schema *registry.Version
	// After is the new config or mode, nil if it was removed.
	After *record.Side
}

// An Update is one step of a watch.
type Update struct {
	// Position is nil in the middle of a state.
	Position *Position
	Events   []Event
	// Restart, if set, says why the watcher must forget what it knows.
	Restart string
	// State means that the events describe the current state.
	State bool
}

// Watch sends the changes that the caller may read, until ctx ends, send fails
// or this replica loses sight of the log.
func (s *Session) Watch(ctx context.Context, watch Watch, send func(Update) error) error {
	w := watcher{Watch: watch, session: s, send: send}
	w.Prefix = cmp.Or(w.Prefix, registry.AllContexts)
	if err := w.catchUp(ctx); err != nil {
		return err
	}
	silence := time.NewTicker(heartbeat)
	defer silence.Stop()
	for due := true; ; {
		// The policy may have changed since the last round.
		w.session = s.node.As(s.caller)
		changed, err := w.advance(due)
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
			due = false
		case <-silence.C:
			// Silence must mean that nothing happened, not that this replica is cut off.
			if _, err := s.FreshView(ctx); err != nil {
				return err
			}
			due = true
		}
	}
}

// A watcher pulls from the replica's recent changes at its own pace. One that
// is too slow holds up nobody: it finds its place gone, and starts again.
type watcher struct {
	Watch
	session *Session
	send    func(Update) error
	pending Update
	bytes   int
}

// catchUp makes sure that this replica has reached the watcher's position, if the log has.
func (w *watcher) catchUp(ctx context.Context) error {
	v, err := w.session.View()
	if err == nil && (w.From == nil || w.From.Offset > v.Next()) {
		_, err = w.session.FreshView(ctx)
	}
	return err
}

// advance brings the watcher up to date. Unless an update is due, it sends none without events.
func (w *watcher) advance(due bool) (changed <-chan struct{}, err error) {
	source, after := w.session.node.config.Replica, int64(math.MaxInt64)
	if w.From != nil {
		after = w.From.Offset - 1
	}
	feed := source.Changes(after)
	if feed.State == nil {
		return nil, registry.Errorf(registry.CodeUnavailable, "This replica is not serving its log; watch another, or see /readyz for the cause.")
	}
	now := &Position{source.LogID(), feed.Position}
	w.pending = Update{Restart: restartReason(cmp.Or(w.From, now), now, feed.Gap)}
	events := changeEvents(feed)
	switch restart := w.pending.Restart != ""; {
	case restart && w.Brief:
		events, due = changeEvents(replica.Feed{}), true
	case restart, w.From == nil && w.SendState:
		events, due, w.pending.State = stateEvents(feed.State, w.Prefix), true, true
	}
	for event := range events {
		if !w.wants(event) {
			continue
		}
		if err := w.makeRoom(now.LogID, event); err != nil {
			return nil, err
		}
		w.add(event)
	}
	if w.From = now; due || len(w.pending.Events) > 0 {
		err = w.flush(now)
	}
	return feed.Next, err
}

func restartReason(from, now *Position, gap bool) string {
	switch {
	case from.LogID != now.LogID:
		return "the position belongs to another log; this one was recreated or restored"
	case from.Offset > now.Offset:
		return "the position is past the end of the log"
	case gap:
		return "some changes since the position are no longer known: the log was compacted, or there were more than a replica keeps"
	default:
		return ""
	}
}

func (w *watcher) wants(event Event) bool {
	if !registry.MatchesPrefix(w.Prefix, event.Subject) {
		return false
	}
	isSetting := event.Kind == ConfigChanged || event.Kind == ModeChanged
	return w.session.MayRead(event.Subject) || isSetting && w.session.seesSettings(event.Subject)
}

// makeRoom sends a full update, but never splits one record's changes: a position cannot point between them.
func (w *watcher) makeRoom(logID string, next Event) error {
	events := w.pending.Events
	switch {
	case len(events) < updateEvents && w.bytes < updateBytes:
		return nil
	case w.pending.State:
		return w.flush(nil)
	case events[len(events)-1].Offset == next.Offset:
		return nil
	default:
		return w.flush(&Position{logID, next.Offset})
	}
}

func (w *watcher) add(event Event) {
	if w.Brief {
		event.Schema = nil
	} else if event.Schema != nil {
		w.bytes += len(event.Schema.Text)
	}
	w.bytes += len(event.Subject)
	w.pending.Events = append(w.pending.Events, event)
}

func (w *watcher) flush(position *Position) error {
	update := w.pending
	update.Position = position
	w.pending, w.bytes = Update{State: update.State}, 0
	return w.send(update)
}

var settingKinds = map[record.Target]EventKind{
	record.TargetConfig: ConfigChanged, record.TargetMode: ModeChanged, record.TargetAssociation: AssociationChanged,
}

func changeEvents(feed replica.Feed) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for _, change := range feed.Changes {
			var event Event
			switch {
			case change.Target != record.TargetVersion:
				event = Event{Kind: settingKinds[change.Target], Subject: change.Subject, After: change.Describe().After}
			case change.New == nil:
				event = versionEvent(change.Old)
				event.Kind = VersionPurged
			default:
				event = versionEvent(change.New)
			}
			// What was deleted for good is not shown again.
			if held := feed.State.Version(event.Subject, event.Version, true); event.Kind != VersionRegistered || held == nil || held.ID != event.ID {
				event.Schema = nil
			}
			if event.Offset, event.Timestamp = change.Offset, change.Timestamp; event.Kind != 0 && !yield(event) {
				return
			}
		}
	}
}

func versionEvent(v *registry.Version) Event {
	event := Event{Kind: VersionRegistered, Offset: v.Offset, Timestamp: v.Timestamp, Subject: v.Subject, Version: v.Number, ID: v.ID, Schema: v}
	if v.Deleted {
		event.Kind = VersionDeleted
	}
	return event
}

// stateEvents describes a state as the changes that would lead to it.
func stateEvents(state *registry.State, prefix string) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		all, more := registry.View{State: state}, true
		for scope, config := range state.AllConfigs() {
			more = more && yield(Event{Kind: ConfigChanged, Subject: scope, After: &record.Side{Config: config}})
		}
		for scope, mode := range state.AllModes() {
			more = more && yield(Event{Kind: ModeChanged, Subject: scope, After: &record.Side{Mode: mode}})
		}
		for _, subject := range all.Subjects(prefix, registry.WithDeleted) {
			for _, v := range state.Versions(subject) {
				more = more && yield(versionEvent(v))
			}
		}
		for _, a := range all.Associations(registry.AssociationQuery{Name: registry.AnyResource, Namespace: registry.AnyResource}) {
			more = more && yield(Event{Kind: AssociationChanged, Subject: a.Subject, Timestamp: a.Updated})
		}
	}
}

// seesSettings lets whoever may read anything in a context see the settings that govern it.
func (s *Session) seesSettings(scope string) bool {
	context := record.ContextOf(scope)
	if context == record.GlobalContext {
		context = record.DefaultContext
	}
	return registry.IsContext(scope) && s.grants.AllowsSome(auth.Read, context)
}
