package registry

import (
	"cmp"
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/btree"

	"github.com/schemalog/schemalog/storage/record"
)

// index finds versions by ID, by GUID and by what they refer to. It follows
// from the versions alone, so the order of the log does not show in it.
type index struct {
	// firstHolders has each ID's first version by name, and otherHolders the
	// rest: most IDs have one holder, and a few have thousands.
	firstHolders idTable
	otherHolders *btree.BTreeG[holder]
	// guids is nil during a replay; see [Engine.Replay].
	guids     *btree.BTreeG[guidEntry]
	referrers *btree.BTreeG[referrer]
}

// An idKey is a context's number and an ID.
type idKey uint64

func (c contextState) key(id int32) idKey { return idKey(c.number)<<32 | idKey(uint32(id)) }

type holder struct {
	id      idKey
	version *Version
}

// A guidEntry has no pointer, which spares the collector.
type guidEntry struct {
	guid [2]uint64
	id   idKey
}

func newGUIDEntry(guid record.GUID, id idKey) guidEntry {
	return guidEntry{[2]uint64{binary.BigEndian.Uint64(guid[:]), binary.BigEndian.Uint64(guid[8:])}, id}
}

func compareGUIDs(a, b guidEntry) int {
	if a.guid[0] != b.guid[0] {
		return cmp.Compare(a.guid[0], b.guid[0])
	}
	return cmp.Or(cmp.Compare(a.guid[1], b.guid[1]), cmp.Compare(a.id, b.id))
}

func newGUIDTree() *btree.BTreeG[guidEntry] {
	return btree.NewBTreeGOptions(func(a, b guidEntry) bool { return compareGUIDs(a, b) < 0 }, treeOptions)
}

// indexGUIDs builds in order what [index.add] would have built by inserts all over the tree.
func (x *index) indexGUIDs() {
	entries := make([]guidEntry, 0, x.firstHolders.count)
	for id, v := range x.firstHolders.all {
		entries = append(entries, newGUIDEntry(v.GUID, id))
	}
	x.otherHolders.Scan(func(h holder) bool {
		entries = append(entries, newGUIDEntry(h.version.GUID, h.id))
		return true
	})
	slices.SortFunc(entries, compareGUIDs)
	x.guids = newGUIDTree()
	for _, entry := range slices.Compact(entries) {
		x.guids.Load(entry)
	}
}

type referrer struct {
	target SubjectVersion
	from   *Version
}

// beforeAll sorts before every version.
var beforeAll = &Version{Number: math.MinInt32}

func compareVersions(a, b *Version) int {
	return cmp.Or(strings.Compare(a.Subject, b.Subject), cmp.Compare(a.Number, b.Number))
}

var treeOptions = btree.Options{Degree: treeDegree, NoLocks: true}

func newIndex() index {
	return index{
		firstHolders: newIDTable(),
		otherHolders: btree.NewBTreeGOptions(func(a, b holder) bool {
			return a.id < b.id || a.id == b.id && compareVersions(a.version, b.version) < 0
		}, treeOptions),
		guids: newGUIDTree(),
		referrers: btree.NewBTreeGOptions(func(a, b referrer) bool {
			if a.target != b.target {
				return cmp.Or(strings.Compare(a.target.Subject, b.target.Subject), cmp.Compare(a.target.Version, b.target.Version)) < 0
			}
			return compareVersions(a.from, b.from) < 0
		}, treeOptions),
	}
}

func (x index) clone() index {
	return index{x.firstHolders.clone(), x.otherHolders.Copy(), x.guids.Copy(), x.referrers.Copy()}
}

func (x *index) add(id idKey, v *Version, editor *editToken) {
	switch first := x.firstHolders.get(id); {
	case first == nil:
		x.firstHolders.set(id, v, editor)
	case compareVersions(first, v) < 0:
		x.otherHolders.Set(holder{id, v})
	default:
		x.firstHolders.set(id, v, editor)
		x.otherHolders.Set(holder{id, first})
	}
	if x.guids != nil {
		x.guids.Set(newGUIDEntry(v.GUID, id))
	}
	for _, ref := range v.References {
		x.referrers.Set(referrer{v.target(ref), v})
	}
}

func (x *index) remove(id idKey, v *Version, editor *editToken) {
	if _, other := x.otherHolders.Delete(holder{id, v}); !other {
		next := x.secondHolder(id)
		if x.firstHolders.set(id, next, editor); next != nil {
			x.otherHolders.Delete(holder{id, next})
		}
	}
	if x.guids != nil && x.holderWithGUID(id, v.GUID) == nil {
		x.guids.Delete(newGUIDEntry(v.GUID, id))
	}
	for _, ref := range v.References {
		x.referrers.Delete(referrer{v.target(ref), v})
	}
}

func (v *Version) target(ref record.Reference) SubjectVersion {
	return SubjectVersion{ReferencedSubject(v.Subject, ref.Subject), ref.Version}
}

func (x index) secondHolder(id idKey) (second *Version) {
	x.otherHolders.Ascend(holder{id, beforeAll}, func(h holder) bool {
		if h.id == id {
			second = h.version
		}
		return false
	})
	return second
}

func (x index) holders(id idKey) iter.Seq[*Version] {
	return func(yield func(*Version) bool) {
		if first := x.firstHolders.get(id); first != nil && yield(first) {
			x.otherHolders.Ascend(holder{id, beforeAll}, func(h holder) bool { return h.id == id && yield(h.version) })
		}
	}
}

func (x index) holderWithGUID(id idKey, guid record.GUID) *Version {
	for v := range x.holders(id) {
		if v.GUID == guid {
			return v
		}
	}
	return nil
}

// idsWithGUID yields the IDs, of all contexts, that have a GUID.
func (x index) idsWithGUID(guid record.GUID) iter.Seq[idKey] {
	return func(yield func(idKey) bool) {
		first := newGUIDEntry(guid, 0)
		x.guids.Ascend(first, func(e guidEntry) bool { return e.guid == first.guid && yield(e.id) })
	}
}

// Holders yields the versions that have an ID in a context, by subject and number.
func (s *State) Holders(context string, id int32) iter.Seq[*Version] {
	return func(yield func(*Version) bool) {
		if c, ok := s.contexts.Get(context); ok {
			s.holders(c.key(id))(yield)
		}
	}
}

// Referrers yields the versions, soft-deleted too, that refer directly to a version.
func (s *State) Referrers(subject string, number int32) iter.Seq[*Version] {
	return func(yield func(*Version) bool) {
		target := SubjectVersion{subject, number}
		s.referrers.Ascend(referrer{target, beforeAll}, func(r referrer) bool { return r.target == target && yield(r.from) })
	}
}

// idOf finds the ID that is served as some content in a context. Where an import gave it
// several, the one last written wins, as in Confluent.
func (s *State) idOf(context string, content *record.Content) (id int32, found bool) {
	c, ok := s.contexts.Get(context)
	if !ok {
		return 0, false
	}
	var matches []*Version
	for key := range s.idsWithGUID(content.GUID) {
		if v := s.firstHolders.get(key); c.key(v.ID) == key && v.Equal(content) {
			matches = append(matches, v)
		}
	}
	if len(matches) == 1 {
		return matches[0].ID, true
	}
	newest := int64(-1)
	for _, match := range matches {
		for v := range s.holders(c.key(match.ID)) {
			if v.Offset > newest {
				id, newest = v.ID, v.Offset
			}
		}
	}
	return id, newest >= 0
}
