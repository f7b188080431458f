package ops

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

// An Item is one thing that a write can change.
type Item struct {
	Target  record.Target `json:"target"`
	Subject string        `json:"subject,omitempty"`
	Version int32         `json:"version,omitzero"`
	// Resource tells a subject's associations apart.
	Resource record.Resource `json:"resource,omitzero"`
}

func itemOf(c record.Change) Item {
	item := Item{Target: c.Target, Subject: c.Subject, Version: c.Version}
	if side := cmp.Or(c.After, c.Before); side != nil && side.Association != nil {
		item.Resource = side.Association.Resource
	}
	return item
}

// itemsOf lists what another writer's record changed or named.
func itemsOf(r *record.Record, changes []registry.Change) (items []Item) {
	for _, change := range changes {
		items = append(items, itemOf(change.Describe()))
	}
	for _, named := range describe(r, nil) {
		item := itemOf(named)
		if r.Resource != nil {
			item.Resource = *r.Resource
		}
		items = append(items, item)
	}
	return items
}

func (i Item) String() string {
	switch {
	case i.Target == record.TargetVersion:
		return fmt.Sprintf("version %d of %q", i.Version, i.Subject)
	case i.Target == record.TargetSubject:
		return fmt.Sprintf("which versions of %q were deleted", i.Subject)
	case i.Subject == "":
		return fmt.Sprintf("the top-level %s", i.Target)
	default:
		return fmt.Sprintf("the %s of %q", i.Target, i.Subject)
	}
}

func compareItems(a, b Item) int {
	return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Target, b.Target), cmp.Compare(a.Version, b.Version),
		cmp.Compare(a.Resource.Name, b.Resource.Name), cmp.Compare(a.Resource.AssociationType, b.Resource.AssociationType))
}

// A claim is what an audit entry says that an item became.
type claim struct {
	// side is nil if the item was removed.
	side *record.Side
	// anyID means that the entry says only that the version was soft-deleted.
	anyID       bool
	seq, offset int64
}

// A ledger holds the claims that the state has not borne out. In the middle of
// a compacted log those are many, as their records are gone. At its end there are none.
type ledger struct {
	claims map[Item]claim
	// recent are the latest entry's items, whose records are still to come.
	recent []Item
}

func newLedger() *ledger { return &ledger{claims: map[Item]claim{}} }

func (l *ledger) enter(entry *record.Audit, offset int64, state *inventory) {
	l.settle(state, l.recent)
	l.recent = l.recent[:0]
	add := func(item Item, c claim) {
		c.seq, c.offset = entry.Seq, offset
		l.claims[item], l.recent = c, append(l.recent, item)
	}
	for _, change := range entry.Changes {
		if change.Target != record.TargetSubject {
			add(itemOf(change), claim{side: change.After})
		}
		for _, number := range change.Versions {
			item := Item{Target: record.TargetVersion, Subject: change.Subject, Version: number}
			deleted := claim{side: &record.Side{Deleted: true}, anyID: true}
			if earlier := l.claims[item]; earlier.side != nil && !earlier.anyID {
				deleted = claim{side: &record.Side{ID: earlier.side.ID, GUID: earlier.side.GUID, Deleted: true}}
			}
			add(item, deleted)
		}
	}
}

// forget drops the claims about items that another writer has changed since.
func (l *ledger) forget(items []Item) {
	for _, item := range items {
		delete(l.claims, item)
	}
}

func (l *ledger) settle(state *inventory, items []Item) {
	for _, item := range items {
		if c, open := l.claims[item]; open && c.holdsOf(state.side(item)) {
			delete(l.claims, item)
		}
	}
}

// unmet lists, in order, the items that are not what the trail last said of them.
func (l *ledger) unmet(state *inventory) []Item {
	l.settle(state, slices.Collect(maps.Keys(l.claims)))
	return slices.SortedFunc(maps.Keys(l.claims), compareItems)
}

func (c claim) holdsOf(actual *record.Side) bool {
	switch {
	case c.side == nil || actual == nil:
		return c.side == actual
	case c.anyID:
		return actual.Deleted
	case c.side.GUID != record.GUID{}:
		return c.side.ID == actual.ID && c.side.GUID == actual.GUID && c.side.Deleted == actual.Deleted
	default:
		return bytes.Equal(spell(c.side), spell(actual))
	}
}

func spell(side *record.Side) []byte {
	text, _ := json.Marshal(side, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // it was read from JSON
	return text
}

// An inventory is a state that can be asked about any [Item].
type inventory struct {
	*registry.Builder
	settings map[Item]*record.Side
}

func newInventory() *inventory {
	return &inventory{newBuilder(registry.Settings{}), map[Item]*record.Side{}}
}

func (s *inventory) apply(r record.Record) []registry.Change {
	changes, _ := s.Apply(r)
	for _, change := range changes {
		if change.Target == record.TargetVersion {
			continue
		}
		if described := change.Describe(); described.After == nil {
			delete(s.settings, itemOf(described))
		} else {
			s.settings[itemOf(described)] = described.After
		}
	}
	return changes
}

// side returns an item as an audit entry would describe it, or nil if there is none.
func (s *inventory) side(item Item) *record.Side {
	if item.Target != record.TargetVersion {
		return s.settings[item]
	}
	return registry.Change{New: s.Version(item.Subject, item.Version, true)}.Describe().After
}

func (s *inventory) items() []Item {
	items := slices.Collect(maps.Keys(s.settings))
	for subject, versions := range s.AllSubjects() {
		for _, v := range versions {
			items = append(items, Item{Target: record.TargetVersion, Subject: subject, Version: v.Number})
		}
	}
	return items
}
