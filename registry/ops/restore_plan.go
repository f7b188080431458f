package ops

import (
	"context"
	"time"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/record"
)

// A RestoreReport describes what a restore writes.
type RestoreReport struct {
	// Records counts those copied, and Dropped those left out: old barriers and
	// marks, Redpanda's losing records, and records with no key, which a compacted topic refuses.
	Records      int64 `json:"records"`
	Dropped      int64 `json:"dropped"`
	AuditEntries int64 `json:"auditEntries"`
	registry.Counts
}

// A RestorePlan is a source that has been read through and found sound.
type RestorePlan struct {
	Report RestoreReport

	source Source
	now    int64
	gaps   gaps
	// edits holds, by offset, the records that are not copied as they are.
	edits map[int64]edit
	// closing is what a new leader would write at once. Without it, compaction
	// could free the highest ID before any server has read the restored topic.
	closing []storage.Record
	largest storage.Record
	want    checksum
}

// An edit replaces a record's key and perhaps its value. With no key it drops the record.
type edit struct{ key, value []byte }

// PlanRestore reads the whole source, so that a bad one is refused before any target is touched.
func PlanRestore(ctx context.Context, source Source) (*RestorePlan, error) {
	p := &RestorePlan{source: source, now: time.Now().UnixMilli(), edits: map[int64]edit{}, want: newChecksum()}
	state := newBuilder(registry.Settings{})
	err := eachDecoded(ctx, source, decode, func(raw storage.Record, r *record.Record) {
		p.gaps.note(r)
		p.planEdit(raw, r, state.State)
		state.Apply(*r)
		if r.Kind == record.KindAudit && !r.Tombstone {
			p.Report.AuditEntries++
		}
		if copied, kept := p.copyOf(raw); kept {
			p.Report.Records++
			p.expect(copied)
		} else {
			p.Report.Dropped++
		}
	})
	if err != nil {
		return nil, err
	}
	if state.Restoring() {
		return nil, errHalfRestored
	}
	p.Report.Counts = state.Counts()
	return p, p.planClosing(state)
}

// planEdit also changes r to what its copy will decode to.
func (p *RestorePlan) planEdit(raw storage.Record, r *record.Record, state *registry.State) {
	switch {
	case raw.Key == nil || r.Outrun || r.Kind == record.KindBarrier || r.Kind == record.KindRestore || isGapMark(r):
		p.edits[raw.Offset] = edit{}
	case r.Sequenced && r.Problem == "":
		// Redpanda's key names its own offset, which the copy will not have.
		r.Sequenced, r.Spelling = false, ""
		e := edit{key: r.Bytes()}
		if r.Kind == record.KindDeleteSubject && !r.Tombstone {
			// Its "all versions" becomes a number, which Confluent needs.
			r.Watermark = 1
			if versions := state.Versions(r.Subject); len(versions) > 0 {
				r.Watermark = versions[len(versions)-1].Number
			}
			e.value = record.Encode(*r).Value
		}
		p.edits[raw.Offset] = e
	}
}

func (p *RestorePlan) copyOf(r storage.Record) (_ storage.Record, kept bool) {
	if r.Timestamp <= 0 {
		r.Timestamp = p.now
	}
	if e, edited := p.edits[r.Offset]; edited {
		if r.Key = e.key; e.value != nil {
			r.Value = e.value
		}
	}
	return r, r.Key != nil
}

func (p *RestorePlan) expect(r storage.Record) {
	p.want.add(0, r)
	if r.Size() > p.largest.Size() {
		p.largest = cloneRecord(r)
	}
}

func (p *RestorePlan) planClosing(state *registry.Builder) error {
	for {
		raws, _, err := state.Engine().Propose(registry.Command{TakeOver: &registry.TakeOver{}}).Stage(state, registry.Origin{Time: p.now})
		if err != nil || len(raws) == 0 {
			return err
		}
		for _, raw := range raws {
			p.closing = append(p.closing, storage.Record(raw))
			p.expect(storage.Record(raw))
		}
	}
}
