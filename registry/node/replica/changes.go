package replica

import (
	"slices"
	"sort"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

const (
	// recentBytes bounds the memory of the latest changes, to 16,384 ordinary ones.
	recentBytes = 4 << 20
	changeBytes = 256
)

// recent holds the latest changes. Snapshots share its slice, which is only appended to.
type recent struct {
	changes []registry.Change
	// bytes is the weight of changes, and behind that of the earlier ones which their array still holds.
	bytes, behind int
	// from is the offset from which on no change is missing.
	from      int64
	compacted bool
}

func weight(c *registry.Change) int {
	if c.Old != nil && (c.New == nil || c.New.ID != c.Old.ID) {
		return changeBytes + len(c.Old.Text) // the state may have let go of it
	}
	return changeBytes
}

func (r *recent) noteHole(expected, found int64) {
	if found > expected {
		r.from, r.compacted = found, true
	}
}

func (r *recent) add(rec *record.Record, changes []registry.Change) {
	if r.compacted && rec.Tombstone && len(changes) == 0 && rec.Kind < record.KindNoop {
		r.from = rec.Offset + 1 // what it deleted was compacted away before we read it
	}
	r.keep(changes)
}

func (r *recent) keep(changes []registry.Change) {
	for i := range changes {
		r.bytes += weight(&changes[i])
	}
	if room := len(r.changes) + len(changes); room > cap(r.changes) || r.behind > recentBytes {
		// The window slides, and append's own growth would copy it four times as often.
		r.changes, r.behind = append(make([]registry.Change, 0, 2*room), r.changes...), 0
	}
	r.changes = append(r.changes, changes...)
	for r.bytes > recentBytes {
		oldest := &r.changes[0]
		r.changes, r.from = r.changes[1:], max(r.from, oldest.Offset+1)
		r.bytes, r.behind = r.bytes-weight(oldest), r.behind+weight(oldest)
	}
}

// A Feed is what has changed after an offset, as of one state.
type Feed struct {
	// State is as [Replica.State] gives it, and Position the next offset to read.
	State    *registry.State
	Position int64
	// Changes are in log order, and must not be edited.
	Changes []registry.Change
	// Gap says that some changes are no longer known. Changes is then empty.
	Gap bool
	// Next is closed when there is a newer feed.
	Next <-chan struct{}
}

// Changes returns the changes at offsets above after. Go on from Position - 1.
func (r *Replica) Changes(after int64) Feed {
	s := r.follower.published.Load()
	feed := Feed{State: s.served, Position: s.position, Gap: after < s.recent.from-1, Next: s.replaced}
	if all := s.recent.changes; !feed.Gap && s.served != nil {
		feed.Changes = slices.Clip(all[sort.Search(len(all), func(i int) bool { return all[i].Offset > after }):])
	}
	return feed
}
