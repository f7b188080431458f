package registry

import (
	"fmt"
	"iter"
	"slices"

	"github.com/schemalog/schemalog/storage/record"
)

// This file deals with what other writers leave in a log that compaction
// would turn against us: keys in several spellings, and reused IDs.

func rawKey(r *record.Record) string {
	if r.Spelling != "" {
		return r.Spelling
	}
	return string(r.Bytes())
}

// exists reports whether the state has an entry for a key.
func (s *State) exists(key record.Key) (found bool) {
	switch key.Kind {
	case record.KindSchema:
		found = s.Version(key.Subject, key.Version, true) != nil
	case record.KindConfig:
		_, found = s.configs.Get(key.Subject)
	case record.KindMode:
		_, found = s.modes.Get(key.Subject)
	case record.KindContext:
		c, _ := s.contexts.Get(key.Subject)
		found = c.listed
	case record.KindAssociation:
		_, found = s.associations.Get(nameKey(*key.Resource, key.Subject))
	}
	return found
}

func (b *Builder) noteSpelling(r *record.Record) {
	isEvent := r.Kind == record.KindDeleteSubject || r.Kind == record.KindClearSubject
	if r.Spelling == "" && b.spellings.Len() == 0 || isEvent || r.Kind >= record.KindNoop {
		return
	}
	key, raw := string(r.Bytes()), rawKey(r)
	known, tracked := b.spellings.Get(key)
	if !tracked && r.Spelling == "" {
		return
	}
	if !tracked && b.exists(r.Key) {
		known = []string{key}
	}
	known = slices.DeleteFunc(slices.Clone(known), func(spelling string) bool { return spelling == raw })
	if !r.Tombstone {
		known = append(known, raw)
	}
	if len(known) == 0 {
		b.spellings.Delete(key)
	} else {
		b.spellings.Set(key, known)
	}
}

// remove tombstones a key in every spelling that the log has of it.
func (t *txn) remove(key record.Key) {
	if t.spellings.Len() > 0 {
		canonical := string(key.Bytes())
		spellings, _ := t.spellings.Get(canonical)
		for _, spelling := range spellings {
			if spelling != canonical {
				t.emit(record.Record{Key: key, Spelling: spelling, Tombstone: true})
			}
		}
	}
	t.emit(record.Record{Key: key, Tombstone: true})
}

// Revivable yields each deleted key that compaction will bring back, with the
// raw keys whose values its tombstone does not remove.
func (s *State) Revivable() iter.Seq2[record.Key, []string] {
	return func(yield func(record.Key, []string) bool) {
		s.spellings.Scan(func(canonical string, spellings []string) bool {
			key := record.Decode(record.Raw{Key: []byte(canonical)}).Key
			return s.exists(key) || yield(key, spellings)
		})
	}
}

// repairBytes bounds one round of repairs, so that it fits a batch beside a command.
const repairBytes = 128 << 10

// repairShadowed overwrites the records that were skipped for reusing an ID.
// Left alone, one would take the ID once compaction removed the first holder's
// earlier record. Its schema is first kept in a record of ours. A large one
// takes two rounds, and only where the repair has the batch to itself.
func (t *txn) repairShadowed(alone bool) {
	budget := repairBytes
	t.shadowed.Scan(func(_ string, skipped record.Record) bool {
		current := t.Version(skipped.Subject, skipped.Version, true)
		bytes := len(skipped.Schema.Text) + 4*len(skipped.Subject) + 1024
		if current != nil {
			bytes += len(current.Text)
		}
		large := bytes > budget
		if large && (!alone || len(t.records) > 0) {
			return true
		}
		if budget -= bytes; skipped.SetAside == nil {
			if t.emit(setAside(&skipped)); large {
				return false
			}
		}
		if current == nil || skipped.Spelling != "" {
			t.remove(skipped.Key)
		}
		if current != nil {
			t.emit(current.record(current.Deleted))
		}
		return !large
	})
}

func setAside(skipped *record.Record) record.Record {
	schema := skipped.Schema
	return record.Record{
		Kind: record.KindSetAside, Subject: fmt.Sprintf("%d.%s.%s", skipped.Version, schema.GUID, skipped.Subject),
		SetAside: &record.SetAside{Subject: skipped.Subject, Version: skipped.Version, ID: schema.ID, Content: schema.Content},
	}
}

// applySetAside notes which skipped record is now safe to overwrite.
func (b *Builder) applySetAside(r *record.Record) {
	for _, key := range b.shadowed.Keys() {
		if skipped, _ := b.shadowed.Get(key); !r.Tombstone && setAside(&skipped).Key == r.Key {
			skipped.SetAside = r.SetAside
			b.shadowed.Set(key, skipped)
		}
	}
}

func (v *Version) key() record.Key {
	return record.Key{Kind: record.KindSchema, Subject: v.Subject, Version: v.Number}
}

func (v *Version) record(deleted bool) record.Record {
	return record.Record{Key: v.key(), Schema: &record.Schema{ID: v.ID, Deleted: deleted, Content: v.Content}}
}
