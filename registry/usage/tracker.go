package usage

import (
	"context"
	"hash/fnv"
	"hash/maphash"
	"math/bits"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/storage/record"
)

const (
	// retention is how long a sighting outlives its last use.
	retention = 90 * 24 * time.Hour
	// resolution is how far "last seen" may be behind on the replica that was called, and sharedResolution on the others.
	resolution       = 30 * time.Second
	sharedResolution = 5 * time.Minute
	// replacementsPerSecond is how many sightings a caller with no room left may add, each in place of an older one.
	replacementsPerSecond = 100
	maxDeclarationBytes   = 256 << 10
)

// A Tracker keeps a replica's sightings. It is safe for concurrent use.
type Tracker struct {
	seed maphash.Seed
	// noted has the uses already in the table, and muted the callers past their allowance, so that neither takes the lock.
	noted [1 << 14]bucket
	muted [1 << 6]bucket
	now   func() time.Time

	mu    sync.Mutex
	table *table
	// since is the earliest time that anything is known of, in Unix milliseconds.
	since  int64
	forgot bool
	outbox outbox
}

// A bucket holds the upper halves of a few hashes in one cache line.
type bucket [4]atomic.Uint32

func (b *bucket) has(hash uint64) bool {
	mark := uint32(hash>>32) | 1
	return b[0].Load() == mark || b[1].Load() == mark || b[2].Load() == mark || b[3].Load() == mark
}

func (b *bucket) add(hash uint64) {
	for i := len(b) - 1; i > 0; i-- {
		b[i].Store(b[i-1].Load())
	}
	b[0].Store(uint32(hash>>32) | 1)
}

func bucketOf(buckets []bucket, hash uint64) *bucket { return &buckets[hash&uint64(len(buckets)-1)] }

func empty(buckets []bucket) {
	for i := range buckets {
		for j := 0; j < len(buckets[i]) && buckets[i][j].Load() != 0; j++ {
			buckets[i][j].Store(0)
		}
	}
}

// NewTracker returns a tracker that knows of nothing. It needs [Tracker.Run].
func NewTracker() *Tracker {
	return &Tracker{seed: maphash.MakeSeed(), now: time.Now, table: newTable(), since: time.Now().UnixMilli()}
}

// A Use is one call that touched a version.
type Use struct {
	Kind        Kind
	Subject     string
	Version, ID int32
	// Named is false if the caller gave only an ID or GUID, and Subject is just some holder of it.
	Named bool
}

// Saw notes a use. Only the first of its kind in half a minute takes a lock, and only the very first allocates.
func (t *Tracker) Saw(caller Caller, use Use) {
	who := t.hash(t.hash(t.hash(0, caller.Principal), caller.Address), caller.Client)
	if bucketOf(t.muted[:], who).has(who) {
		return
	}
	if !use.Named {
		use.Subject, use.Version = scopeOf(use.Subject), 0
	}
	what := mix(t.hash(t.hash(who, use.Subject), string(use.Kind)) ^ uint64(uint32(use.ID))<<32 ^ uint64(uint32(use.Version)))
	if noted := bucketOf(t.noted[:], what); !noted.has(what) {
		t.mu.Lock()
		if t.note(caller, fact{Subject: use.Subject, ID: use.ID, Version: use.Version, Kind: use.Kind}, nil) {
			bucketOf(t.muted[:], who).add(who)
		}
		noted.add(what)
		t.mu.Unlock()
	}
}

// hash adds a text to a hash. It is quicker than hashing a whole struct.
func (t *Tracker) hash(before uint64, text string) uint64 {
	if text == "" {
		return before + 1
	}
	return mix(before) ^ maphash.String(t.seed, text)
}

// mix lets each bit of a number bear on all the others.
func mix(n uint64) uint64 {
	high, low := bits.Mul64(n, 0x9e3779b97f4a7c15)
	return high ^ low
}

// scopeOf is the start of a subject's name that gives its context. It is empty for the default one.
func scopeOf(subject string) string {
	_, name := record.Split(subject)
	return subject[:len(subject)-len(name)]
}

// Declared notes a reader of a subject.
func (t *Tracker) Declared(caller Caller, subject string, d Declaration) {
	f := fact{Subject: subject, Kind: declared, Digest: d.digest()}
	if d.bytes() > maxDeclarationBytes {
		d.Source = compat.Source{}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.note(caller, f, &d)
}

func (d *Declaration) digest() uint64 {
	parts := []string{d.Application, d.Group, string(d.Type), d.Source.Text}
	for _, ref := range d.Source.References {
		parts = append(parts, ref.Name, ref.Text)
	}
	hash := fnv.New64a()
	for _, part := range parts {
		hash.Write([]byte(strconv.Itoa(len(part)) + ":" + part))
	}
	return hash.Sum64()
}

// note records a use on this replica, and reports whether the caller has spent its allowance for this second.
func (t *Tracker) note(caller Caller, f fact, d *Declaration) (spent bool) {
	now := t.now()
	e := t.table.touch(caller, f, d, now.UnixMilli())
	t.outbox.offer(e)
	owner := e.owner
	if owner.bytes > callerBytes {
		t.outbox.offer(t.table.touch(caller, fact{Kind: overflowed}, nil, now.UnixMilli()))
	}
	if owner.replacedAt != now.Unix() {
		owner.replaced, owner.replacedAt = 0, now.Unix()
	}
	for gone := t.table.surplus(owner); gone != nil; gone = t.table.surplus(owner) {
		t.outbox.retract(gone)
		t.drop(gone)
		if t.forgot = true; gone.owner == owner {
			owner.replaced++
		}
	}
	return owner.replaced >= replacementsPerSecond
}

func (t *Tracker) drop(e *entry) {
	t.table.remove(e)
	delete(t.outbox.fresh, e)
}

// Run keeps the tracker's time until ctx ends.
func (t *Tracker) Run(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for elapsed := time.Second; ; elapsed += time.Second {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			t.tick(elapsed)
		}
	}
}

func (t *Tracker) tick(elapsed time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	empty(t.muted[:])
	if elapsed%resolution == 0 {
		empty(t.noted[:])
	}
	if elapsed%time.Hour == 0 {
		// The topic's own retention removes these there.
		horizon := t.horizon()
		for _, e := range t.table.entries.Items() {
			if e.seen < horizon {
				t.drop(e)
			}
		}
	}
}

func (t *Tracker) horizon() int64 { return t.now().Add(-retention).UnixMilli() }

// Stats size up a tracker.
type Stats struct {
	Sightings, Bytes int
	// Shared means that the topic is being read and written, and Cut that it should be but is not.
	Shared, Cut bool
}

// Stats sizes up the tracker.
func (t *Tracker) Stats() Stats {
	t.mu.Lock()
	defer t.mu.Unlock()
	return Stats{t.table.entries.Len(), t.table.whole.bytes, t.outbox.open, t.outbox.problem != ""}
}
