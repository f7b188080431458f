package replica

import (
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/record"
)

const never = math.MaxInt64

// A follower turns the log into published states.
type follower struct {
	engine   *registry.Engine
	logger   *slog.Logger
	warnings rate.Sometimes

	published atomic.Pointer[snapshot]
	// shown is the published position, and read also counts a replay under way.
	shown storage.Mark
	read  atomic.Int64
	// caughtUp is closed at the first published state that no restore is filling.
	caughtUp     chan struct{}
	markCaughtUp func()
	lost         trouble

	mu      sync.Mutex
	builder *registry.Builder
	recent  recent
	// goal is where a replay must get to before anything is published.
	goal int64
	// replayedTwice is the offset below which a reused ID has been confirmed by a fresh replay.
	replayedTwice int64
	// trustEmpty says that no other replica can know more than an empty log does.
	trustEmpty bool
	// firstChange is the offset of the first record since [follower.pin] that could change a decision.
	firstChange int64
}

// A snapshot is the replica at one position of the log.
type snapshot struct {
	// state is nil during the first replay. served is state, or nil if clients must not see that.
	state, served *registry.State
	position      int64
	recent        recent
	// replaced is closed when a newer snapshot has been published.
	replaced chan struct{}
}

func newFollower(engine *registry.Engine, logger *slog.Logger, alone bool) *follower {
	f := &follower{
		engine: engine, logger: logger, trustEmpty: alone, caughtUp: make(chan struct{}),
		warnings: rate.Sometimes{First: 100, Interval: 10 * time.Second},
	}
	f.markCaughtUp = sync.OnceFunc(func() { close(f.caughtUp) })
	f.published.Store(&snapshot{replaced: make(chan struct{})})
	f.restart()
	return f
}

// restart begins a replay. The published state stays until the new one has caught up.
func (f *follower) restart() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.builder, f.recent, f.goal, f.firstChange = f.engine.Replay(), recent{}, never, 0
	f.read.Store(0)
}

// sawEnd gives a replay its goal.
func (f *follower) sawEnd(end int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.goal == never {
		f.goal = max(end, f.published.Load().position)
		f.publish()
	}
}

// trust lets an empty registry be served.
func (f *follower) trust() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.trustEmpty {
		f.trustEmpty = true
		f.publish()
	}
}

// ingest applies fetched records, except those that [follower.ingestOwn] has.
func (f *follower) ingest(records []storage.Record, next int64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.advance(records, next)
}

// ingestOwn shows a batch that the log has just acknowledged, if it comes next.
func (f *follower) ingestOwn(b *batch, base int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.read.Load() != base {
		return
	}
	next := base + int64(len(b.records))
	replaying := f.goal > base
	if b.scratch != nil && !replaying && f.published.Load() == b.on && b.on.state.Next() == base {
		// The same records have been applied to the same state, at these very offsets.
		f.builder, f.firstChange = b.scratch, min(f.firstChange, base)
		f.recent.keep(b.scratch.TakeStaged())
		f.read.Store(next)
		f.publish()
		return
	}
	for i := range b.records {
		b.records[i].Offset = base + int64(i)
	}
	// Our own records reuse no ID.
	_ = f.advance(b.records, next)
}

func (f *follower) advance(records []storage.Record, next int64) error {
	position := f.read.Load()
	if next <= position {
		return nil
	}
	for len(records) > 0 && records[0].Offset < position {
		records = records[1:]
	}
	for _, rec := range storage.Decoded(records, decode) {
		f.recent.noteHole(position, rec.Offset)
		if problem := f.apply(rec); problem != nil && f.doubts(problem, next) {
			return fmt.Errorf("%w: the record at offset %d reuses an ID that compaction may have hidden the release of", storage.ErrStale, rec.Offset)
		}
		position = rec.Offset + 1
	}
	f.recent.noteHole(position, next)
	f.read.Store(next)
	f.publish()
	return nil
}

// doubts reports whether a reused ID calls for a fresh replay. A tombstone goes
// at once when its key is written again, so a reader that the cleaner overtook
// can hold a version that has since freed its ID for an import.
func (f *follower) doubts(problem *registry.Problem, next int64) bool {
	if !problem.DuplicateID || !f.recent.compacted || problem.Offset < f.replayedTwice {
		return false
	}
	if f.replayedTwice = next; f.goal != never {
		f.replayedTwice = max(next, f.goal)
	}
	return true
}

func (f *follower) apply(rec *record.Record) *registry.Problem {
	changes, problem := f.builder.Apply(*rec)
	f.recent.add(rec, changes)
	if rec.Kind != record.KindNoop && rec.Kind != record.KindBarrier && rec.Problem == "" {
		f.firstChange = min(f.firstChange, rec.Offset)
	}
	if problem != nil {
		f.warnings.Do(func() { f.logger.Warn("skipped a record", "offset", problem.Offset, "reason", problem.Reason) })
	}
	return problem
}

func (f *follower) publish() {
	position := f.read.Load()
	if position < f.goal {
		return
	}
	next := &snapshot{state: f.builder.Snapshot(), position: position, recent: f.recent, replaced: make(chan struct{})}
	whole := !next.state.Restoring()
	if whole && (f.trustEmpty || next.state.Counts().IDs > 0) {
		next.served = next.state
	}
	close(f.published.Swap(next).replaced)
	f.shown.Set(position)
	if whole {
		f.markCaughtUp()
	}
}

// pin returns the snapshot on which a batch is about to be decided.
func (f *follower) pin() *snapshot {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.firstChange = never
	return f.published.Load()
}

// changedBefore reports whether the pinned state no longer held at an offset.
func (f *follower) changedBefore(offset int64) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.firstChange < offset
}

func decode(r storage.Record) record.Record { return record.Decode(record.Raw(r)) }
