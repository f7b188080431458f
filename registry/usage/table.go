package usage

import (
	"cmp"
	"container/heap"
	"iter"
	"strings"

	"github.com/tidwall/btree"
)

// The limits, in estimated bytes of memory.
const (
	tableBytes = 14 << 20
	// callerBytes holds about 12,000 sightings.
	callerBytes = 2560 << 10
	// entryBytes and shareBytes are the cost of each apart from its text.
	entryBytes = 184
	shareBytes = 320
)

// A fact is what a sighting is of. With its caller, it is the key of a record in the topic.
type fact struct {
	// Subject is a context's scope for a use that named only an ID.
	Subject string `json:"subject,omitempty"`
	ID      int32  `json:"id,omitzero"`
	Version int32  `json:"version,omitzero"`
	Kind    Kind   `json:"kind"`
	// Digest tells a caller's declarations apart.
	Digest uint64 `json:"digest,omitzero,string"`
}

type entry struct {
	fact
	owner       *share
	declaration *Declaration
	// seen is the latest use, and shared the latest that the topic has, in Unix milliseconds.
	seen, shared int64
	// older and newer link the owner's entries in a ring, by last use.
	older, newer *entry
}

func (e *entry) bytes() int { return entryBytes + len(e.Subject) + e.declaration.bytes() }

func (d *Declaration) bytes() int {
	if d == nil {
		return 0
	}
	bytes := entryBytes + len(d.Application) + len(d.Group) + len(d.Source.Text)
	for _, ref := range d.Source.References {
		bytes += entryBytes + len(ref.Name) + len(ref.Subject) + len(ref.Text)
	}
	return bytes
}

func entryBefore(a, b *entry) bool {
	if order := strings.Compare(a.Subject, b.Subject); order != 0 {
		return order < 0
	}
	return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.owner.number, b.owner.number), cmp.Compare(a.Version, b.Version),
		strings.Compare(string(a.Kind), string(b.Kind)), cmp.Compare(a.Digest, b.Digest)) < 0
}

// A share is the memory held by the whole table, by an origin, or by one of its callers. An origin is a
// principal or an address, so that a client which keeps changing its name gains nothing by it.
type share struct {
	caller Caller
	number uint64
	bytes  int

	parent *share
	place  int
	parts  largestFirst

	oldest *entry
	// replaced counts the entries that the caller has pushed out during the second replacedAt.
	replaced   int
	replacedAt int64
}

// largestFirst is a heap. Of equal shares the earliest comes first.
type largestFirst []*share

func (h *largestFirst) Len() int { return len(*h) }

func (h *largestFirst) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	return a.bytes > b.bytes || a.bytes == b.bytes && a.number < b.number
}

func (h *largestFirst) Swap(i, j int) {
	s := *h
	s[i], s[j] = s[j], s[i]
	s[i].place, s[j].place = i, j
}

func (h *largestFirst) Push(part any) {
	part.(*share).place = len(*h)
	*h = append(*h, part.(*share))
}

func (h *largestFirst) Pop() any {
	last := len(*h) - 1
	(*h)[last], *h = nil, (*h)[:last]
	return nil
}

func (s *share) grow(bytes int) {
	if s.bytes += bytes; s.parent != nil {
		heap.Fix(&s.parent.parts, s.place)
		s.parent.grow(bytes)
	}
}

func (s *share) overhead() int {
	return shareBytes + len(s.caller.Principal) + len(s.caller.Address) + len(s.caller.Client)
}

func (s *share) link(e *entry) {
	if s.oldest == nil {
		s.oldest, e.older, e.newer = e, e, e
		return
	}
	e.older, e.newer = s.oldest.older, s.oldest
	e.older.newer, e.newer.older = e, e
}

func (s *share) unlink(e *entry) {
	e.older.newer, e.newer.older = e.newer, e.older
	if s.oldest == e {
		if s.oldest = e.newer; s.oldest == e {
			s.oldest = nil
		}
	}
}

// A table holds sightings in bounded memory. Room is always made at the cost of whoever holds the most.
type table struct {
	entries          *btree.BTreeG[*entry]
	whole            share
	origins, callers map[Caller]*share
	sharesMade       uint64
	probe            entry
}

func newTable() *table {
	return &table{
		entries: btree.NewBTreeGOptions(entryBefore, btree.Options{NoLocks: true}),
		origins: map[Caller]*share{}, callers: map[Caller]*share{},
	}
}

func (t *table) find(caller Caller, f fact) *entry {
	owner := t.callers[caller]
	if owner == nil {
		return nil
	}
	t.probe.fact, t.probe.owner = f, owner
	e, _ := t.entries.Get(&t.probe)
	return e
}

// touch notes a use, and adds its entry if need be. It may leave the table too full; see [table.surplus].
func (t *table) touch(caller Caller, f fact, declaration *Declaration, seen int64) *entry {
	e := t.find(caller, f)
	switch {
	case e == nil:
		e = &entry{fact: f, owner: t.shareOf(caller), declaration: declaration}
		t.entries.Set(e)
		e.owner.grow(e.bytes())
	case seen < e.seen:
		return e
	default:
		e.owner.unlink(e)
	}
	e.seen = seen
	e.owner.link(e)
	return e
}

func (t *table) shareOf(caller Caller) *share {
	if s := t.callers[caller]; s != nil {
		return s
	}
	// The strings may be parts of a whole request.
	caller = Caller{strings.Clone(caller.Principal), strings.Clone(caller.Address), strings.Clone(caller.Client)}
	origin := Caller{Principal: caller.Principal, Address: caller.Address}
	if t.origins[origin] == nil {
		t.origins[origin] = t.newShare(&t.whole, origin)
	}
	t.callers[caller] = t.newShare(t.origins[origin], caller)
	return t.callers[caller]
}

func (t *table) newShare(parent *share, caller Caller) *share {
	t.sharesMade++
	s := &share{caller: caller, number: t.sharesMade, parent: parent}
	heap.Push(&parent.parts, s)
	s.grow(s.overhead())
	return s
}

func (t *table) remove(e *entry) {
	t.entries.Delete(e)
	owner := e.owner
	owner.unlink(e)
	owner.grow(-e.bytes())
	if owner.oldest != nil {
		return
	}
	dissolve(owner, t.callers)
	if len(owner.parent.parts) == 0 {
		dissolve(owner.parent, t.origins)
	}
}

func dissolve(s *share, among map[Caller]*share) {
	s.grow(-s.overhead())
	heap.Remove(&s.parent.parts, s.place)
	delete(among, s.caller)
}

// surplus returns the next entry that must go after a share has grown, or nil.
func (t *table) surplus(grown *share) *entry {
	switch {
	case grown.bytes > callerBytes:
		return grown.oldest
	case t.whole.bytes > tableBytes:
		return t.whole.parts[0].parts[0].oldest
	default:
		return nil
	}
}

// about yields the entries of a subject or scope that have an ID.
func (t *table) about(subject string, id int32) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		t.entries.Ascend(&entry{Subject: subject, ID: id, owner: &t.whole}, func(e *entry) bool {
			return e.Subject == subject && e.ID == id && yield(e)
		})
	}
}
