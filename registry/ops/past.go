package ops

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/record"
)

// A Moment is a point in a log: just after a time or an offset. The zero value is its end.
type Moment struct {
	Time   time.Time
	Offset *int64
}

func (m Moment) isBefore(r *record.Record) bool {
	if m.Offset != nil {
		return r.Offset > *m.Offset
	}
	// Barriers and restore marks are stamped when they are written, which may be long after their neighbours.
	dated := r.Problem == "" && (isWrite(r) || r.Kind == record.KindAudit)
	return !m.Time.IsZero() && dated && r.Timestamp > m.Time.UnixMilli()
}

// A Past is a registry as it was.
type Past struct {
	// Offset and Time are those of the last write included. Offset is -1 if there is none.
	Offset   int64         `json:"offset"`
	Time     time.Time     `json:"time,omitzero"`
	Versions []PastVersion `json:"versions"`
	Settings []PastSetting `json:"settings"`
	// Complete is false if compaction may have removed writes that no audit entry describes.
	// Uncertain then lists the items that are known to be in doubt; there may be others.
	Complete  bool   `json:"complete"`
	Uncertain []Item `json:"uncertain,omitempty"`
}

// A PastVersion is one version of a subject.
type PastVersion struct {
	Subject string      `json:"subject"`
	Version int32       `json:"version"`
	ID      int32       `json:"id"`
	GUID    record.GUID `json:"guid"`
	Deleted bool        `json:"deleted,omitzero"`
	// FromAudit means that its record has been compacted away, and an audit entry stands in.
	FromAudit bool `json:"fromAudit,omitzero"`
	// Content is nil unless it was asked for and the log still has it.
	Content *record.Content `json:"content,omitzero"`
}

// A PastSetting is a config, mode, hold, context or association.
type PastSetting struct {
	Target    record.Target `json:"target"`
	Subject   string        `json:"subject,omitempty"`
	Value     *record.Side  `json:"value"`
	FromAudit bool          `json:"fromAudit,omitzero"`
}

// A PastQuery says which moment to show, and how much of it.
type PastQuery struct {
	At       Moment
	Subjects Subjects
	// Content asks for the schemas themselves, and not only their IDs and GUIDs.
	Content bool
}

// StateAt replays the source up to a moment. An audited write counts whole or not at all.
// If records are gone from before it, it reads on, to learn what they may have been.
func StateAt(ctx context.Context, source Source, q PastQuery) (Past, error) {
	h := &historian{
		PastQuery: q, state: newInventory(), ledger: newLedger(), last: record.Record{Offset: -1},
		touched: map[Item]bool{}, uncertain: map[Item]bool{}, wanted: map[record.GUID]*record.Content{},
	}
	decoder := outline
	if q.Content {
		decoder = decode
	}
	if err := eachDecoded(ctx, source, decoder, h.read); err != nil {
		return Past{}, err
	}
	// At the end of a log nothing that compaction removed matters any more.
	past := Past{Offset: h.last.Offset, Complete: !h.passed || !h.gaps.seen || !h.unaudited && len(h.uncertain) == 0}
	if past.Offset >= 0 {
		past.Time = timeOf(h.last.Timestamp)
	}
	h.list(&past)
	return past, nil
}

type historian struct {
	PastQuery
	state  *inventory
	ledger *ledger
	cover  cover
	gaps   gaps
	last   record.Record
	// passed is set once the moment is behind, and unaudited once another writer's record has been seen.
	passed, unaudited bool
	// touched has the items whose first change after the moment has been judged.
	touched, uncertain map[Item]bool
	// wanted has the GUIDs of the versions known only from the trail, with their content once it is found.
	wanted map[record.GUID]*record.Content
}

func (h *historian) read(raw storage.Record, r *record.Record) {
	if h.passed && !h.gaps.seen {
		return
	}
	covered := h.cover.includes(raw)
	var entry *record.Audit
	if r.Kind == record.KindAudit {
		if entry, _ = openEntry(r); entry != nil {
			h.cover.begin(entry)
		}
	}
	foreign := !covered && r.Problem == "" && isWrite(r)
	h.unaudited = h.unaudited || foreign
	if !h.passed {
		h.gaps.note(r)
		if h.passed = !covered && h.At.isBefore(r); h.passed {
			h.listWanted()
		}
	}
	if !h.passed {
		h.apply(r, entry, foreign)
	} else if h.gaps.seen {
		h.learn(r, entry, foreign)
	}
}

func (h *historian) apply(r *record.Record, entry *record.Audit, foreign bool) {
	if entry != nil {
		h.ledger.enter(entry, r.Offset, h.state)
	}
	if entry != nil || foreign {
		h.last = record.Record{Offset: r.Offset, Timestamp: r.Timestamp}
	}
	if r.Kind == record.KindAudit {
		return // the state would only hold on to it
	}
	changes := h.state.apply(*r)
	if foreign {
		h.ledger.forget(itemsOf(r, changes))
	}
	if r.Kind == record.KindDeleteSubject {
		h.touched[Item{Target: record.TargetSubject, Subject: r.Subject}] = true
	}
}

// listWanted notes which contents to look out for: one often lives on, soft-deleted or in another subject.
func (h *historian) listWanted() {
	for _, item := range h.ledger.unmet(h.state) {
		if side := h.ledger.claims[item].side; h.Content && side != nil && item.Target == record.TargetVersion {
			found := (registry.View{State: h.state.State}).WithGUID(side.GUID.String())
			if h.wanted[side.GUID] = nil; len(found) > 0 {
				h.wanted[side.GUID] = found[0].Content
			}
		}
	}
}

// learn looks for later writes that may have replaced a record from before the moment.
func (h *historian) learn(r *record.Record, entry *record.Audit, foreign bool) {
	if r.Schema != nil {
		if found, wanted := h.wanted[r.Schema.GUID]; wanted && found == nil {
			h.wanted[r.Schema.GUID] = r.Schema.Content
		}
	}
	if entry != nil {
		for _, change := range entry.Changes {
			h.judge(itemOf(change), change.Before != nil)
		}
	}
	if foreign {
		for _, item := range itemsOf(r, nil) {
			isFirstOfItsKey := r.Schema != nil && !r.Schema.Deleted || r.Kind == record.KindContext && !r.Tombstone
			h.judge(item, !isFirstOfItsKey && (item.Target != record.TargetSubject || len(h.state.LiveVersions(item.Subject)) > 0))
		}
	}
}

func (h *historian) judge(item Item, mayHaveExisted bool) {
	if h.touched[item] || !h.Subjects.Include(item.Subject) {
		return
	}
	h.touched[item] = true
	if _, claimed := h.ledger.claims[item]; mayHaveExisted && !claimed && h.state.side(item) == nil {
		h.uncertain[item] = true
	}
}

// list joins the state with what only the trail still knows.
func (h *historian) list(past *Past) {
	items := append(h.state.items(), h.ledger.unmet(h.state)...)
	items = slices.DeleteFunc(items, func(item Item) bool { return !h.Subjects.Include(item.Subject) })
	slices.SortFunc(items, compareItems)
	past.Versions, past.Settings = []PastVersion{}, []PastSetting{}
	for _, item := range slices.Compact(items) {
		side := h.state.side(item)
		c, fromAudit := h.ledger.claims[item]
		switch {
		case fromAudit && c.anyID && side == nil:
			h.uncertain[item], past.Complete = true, false
		case fromAudit && c.anyID:
			side.Deleted = true
		case fromAudit:
			side = c.side
		}
		if side != nil && item.Target == record.TargetVersion {
			past.Versions = append(past.Versions, h.version(item, side, fromAudit))
		} else if side != nil {
			past.Settings = append(past.Settings, PastSetting{item.Target, item.Subject, side, fromAudit})
		}
	}
	past.Uncertain = slices.SortedFunc(maps.Keys(h.uncertain), compareItems)
}

func (h *historian) version(item Item, side *record.Side, fromAudit bool) PastVersion {
	v := PastVersion{Subject: item.Subject, Version: item.Version, ID: side.ID, GUID: side.GUID, Deleted: side.Deleted, FromAudit: fromAudit}
	if stored := h.state.Version(item.Subject, item.Version, true); h.Content && stored != nil && stored.GUID == side.GUID {
		v.Content = stored.Content
	} else {
		v.Content = h.wanted[side.GUID]
	}
	return v
}
