package ops

import (
	"maps"
	"slices"

	"github.com/schemalog/schemalog/storage/record"
)

// A contextID is an ID with the context that gave it.
type contextID struct {
	context string
	id      int32
}

// A namedID is an ID with the audit entry that first named it.
type namedID struct {
	id          int32
	seq, offset int64
}

// An idLedger holds what the audit trail says of each context's highest ID.
type idLedger struct {
	largest map[string]namedID
	// unfounded has the offsets of the highest-ID records that nothing bears out so far.
	unfounded map[contextID]int64
}

func newIDLedger() *idLedger {
	return &idLedger{largest: map[string]namedID{}, unfounded: map[contextID]int64{}}
}

func (l *idLedger) enter(entry *record.Audit, offset int64) {
	for _, change := range entry.Changes {
		context := record.ContextOf(change.Subject)
		for _, side := range [...]*record.Side{change.Before, change.After} {
			if side != nil && side.ID > l.largest[context].id {
				l.largest[context] = namedID{side.ID, entry.Seq, offset}
			}
		}
		// Another writer gave that ID, in a record that compaction has removed because of this change.
		if change.Before != nil {
			delete(l.unfounded, contextID{context, change.Before.ID})
		}
	}
}

// noteMark takes a highest-ID record that no entry lists, as a new leader writes, and the state's value before it.
func (l *idLedger) noteMark(r *record.Record, before int32) {
	if r.HighestID > max(before, l.largest[r.Subject].id) {
		l.unfounded[contextID{r.Subject, r.HighestID}] = r.Offset
	}
}

func (v *verifier) checkIDs() {
	for _, context := range slices.Sorted(maps.Keys(v.ids.largest)) {
		if named, highest := v.ids.largest[context], v.state.HighestID(context); highest < named.id {
			v.report(Missing, named.offset, named.seq, "audit entry %d names ID %d in context %q, but the log's highest ID there is %d, so an ID can be given twice",
				named.seq, named.id, context, highest)
		}
	}
	for mark, offset := range v.ids.unfounded {
		v.report(Foreign, offset, 0, "the record at offset %d raises the highest ID of context %q to %d, and no audit entry accounts for it", offset, mark.context, mark.id)
	}
}
