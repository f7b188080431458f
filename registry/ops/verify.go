package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/record"
)

// A Head names an audit entry and, through the chain, all that came before it.
type Head struct {
	Seq  int64
	Hash string
}

func (h Head) String() string { return strconv.FormatInt(h.Seq, 10) + ":" + h.Hash }

// MarshalText implements [encoding.TextMarshaler].
func (h Head) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (h *Head) UnmarshalText(text []byte) (err error) {
	const hashDigits = 64
	number, hash, _ := strings.Cut(strings.ToLower(strings.TrimSpace(string(text))), ":")
	h.Hash = hash
	if h.Seq, err = strconv.ParseInt(number, 10, 64); err != nil || h.Seq < 1 || len(hash) != hashDigits {
		return errors.New("a head is NUMBER:HASH, as `audit --verify` prints it")
	}
	return nil
}

// BreachKind says how a log departs from its audit trail.
type BreachKind string

// The kinds of breach.
const (
	// Missing is an audit entry, or a record that one accounts for, that is gone.
	Missing BreachKind = "missing"
	// Altered is an audit entry that is not as it was written.
	Altered BreachKind = "altered"
	// Foreign is a record that no audit entry accounts for.
	Foreign BreachKind = "foreign"
)

// A Breach is one such departure.
type Breach struct {
	Kind BreachKind `json:"kind"`
	// Offset is where the log stops agreeing with the trail.
	Offset int64 `json:"offset"`
	// Seq is the number of the entry concerned, if there is one.
	Seq     int64  `json:"seq,omitzero"`
	Message string `json:"message"`
}

// A Verification is the result of [Verify].
type Verification struct {
	Intact  bool  `json:"intact"`
	Entries int64 `json:"entries"`
	Head    Head  `json:"head,omitzero"`
	// Inherited counts the records from before the first entry, for which the chain cannot vouch.
	Inherited int64 `json:"inheritedRecords"`
	// Restored is when the log was filled from a backup, if it was.
	Restored time.Time `json:"restored,omitzero"`
	// Breaches holds the first of BreachCount, by offset.
	Breaches    []Breach `json:"breaches"`
	BreachCount int      `json:"breachCount"`
}

const breachesKept = 100

// Verify checks that the audit entries form one chain, that every later record is one
// that they list, and that the state is what they say. A kept head, unless zero, must be in the chain.
func Verify(ctx context.Context, source Source, kept Head) (Verification, error) {
	v := &verifier{kept: kept, state: newInventory(), ledger: newLedger(), ids: newIDLedger()}
	err := eachDecoded(ctx, source, outline, v.read)
	if err != nil && !errors.Is(err, ErrDamaged) {
		return Verification{}, err
	}
	v.checkState()
	v.checkIDs()
	if kept.Seq > v.Head.Seq {
		v.report(Missing, v.next, kept.Seq, "the chain ends at entry %d, before the kept head %d", v.Head.Seq, kept.Seq)
	}
	if err != nil {
		v.report(Altered, v.next, 0, "%v", err)
	}
	v.trim()
	v.Intact, v.Breaches = v.BreachCount == 0, append([]Breach{}, v.Breaches...)
	return v.Verification, nil
}

type verifier struct {
	Verification
	kept   Head
	state  *inventory
	ledger *ledger
	ids    *idLedger
	cover  cover
	// next follows the last record read, and accounted the last that the chain accounts for.
	next, accounted int64
	headOffset      int64
}

func (v *verifier) report(kind BreachKind, offset, seq int64, format string, args ...any) {
	v.BreachCount++
	if v.Breaches = append(v.Breaches, Breach{kind, offset, seq, fmt.Sprintf(format, args...)}); len(v.Breaches) > 2*breachesKept {
		v.trim()
	}
}

// trim keeps the first breaches. A lost entry goes before the records that it leaves unaccounted for.
func (v *verifier) trim() {
	slices.SortStableFunc(v.Breaches, func(a, b Breach) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(b.Seq, a.Seq))
	})
	v.Breaches = v.Breaches[:min(len(v.Breaches), breachesKept)]
}

func (v *verifier) read(raw storage.Record, r *record.Record) {
	covered := v.cover.includes(raw)
	v.next = r.Offset + 1
	if r.Kind == record.KindAudit {
		v.readEntry(r)
		return
	}
	if r.Kind == record.KindHighestID && !covered && v.Head.Seq > 0 {
		v.ids.noteMark(r, v.state.HighestID(r.Subject))
	}
	changes := v.state.apply(*r)
	switch {
	case covered:
		v.accounted = v.next
	case r.Restore != nil:
		if v.Restored = (time.Time{}); r.Restore.Done {
			v.Restored = timeOf(r.Timestamp)
		}
	case !isWrite(r) && (r.Kind != record.KindHighestID || !r.Tombstone):
		if v.accounted == r.Offset {
			v.accounted = v.next
		}
	case v.Head.Seq == 0:
		v.Inherited++
	default:
		items := itemsOf(r, changes)
		v.ledger.forget(items)
		what := "is not accounted for by any audit entry"
		if len(items) > 0 {
			what = fmt.Sprintf("changes %s (%s), and no audit entry accounts for it", items[0], actionOf(r))
		}
		v.report(Foreign, r.Offset, 0, "the record at offset %d %s", r.Offset, what)
	}
}

func (v *verifier) readEntry(r *record.Record) {
	entry, problem := openEntry(r)
	switch {
	case r.Audit == nil:
		v.report(Foreign, r.Offset, 0, "the record at offset %d poses as an audit entry: %s", r.Offset, problem)
	case r.Tombstone:
		v.displaced(Missing, r, "audit entry %d is removed by the tombstone at offset %d")
	case r.Audit.Seq <= v.Head.Seq:
		v.displaced(Altered, r, "audit entry %d is written again at offset %d, out of its place in the chain")
	case entry == nil:
		v.checkPlace(r.Audit.Seq)
		v.report(Altered, r.Offset, r.Audit.Seq, "audit entry %d at offset %d has been altered: %s", r.Audit.Seq, r.Offset, problem)
		v.Head, v.accounted = Head{Seq: r.Audit.Seq}, v.next
	default:
		v.checkPlace(entry.Seq)
		v.link(r, entry)
	}
}

// displaced reports a record that overwrites an entry. If compaction has already
// removed the entry, this is the cause of a gap that was reported, and replaces that report.
func (v *verifier) displaced(kind BreachKind, r *record.Record, format string) {
	seq := r.Audit.Seq
	if i := slices.IndexFunc(v.Breaches, func(b Breach) bool { return b.Kind == Missing && b.Seq == seq && b.Offset < r.Offset }); i >= 0 {
		v.Breaches[i].Kind = kind
		v.Breaches[i].Message += fmt.Sprintf("; "+format, seq, r.Offset)
		return
	}
	v.report(kind, r.Offset, seq, format, seq, r.Offset)
}

func (v *verifier) checkPlace(seq int64) {
	switch first := v.Head.Seq + 1; {
	case seq == first+1:
		v.report(Missing, v.accounted, first, "audit entry %d is missing from its place", first)
	case seq > first:
		v.report(Missing, v.accounted, first, "audit entries %d to %d are missing from their place", first, seq-1)
	}
}

func (v *verifier) link(r *record.Record, entry *record.Audit) {
	if entry.Seq == v.Head.Seq+1 && v.Head.Hash != "" && entry.Prev != v.Head.Hash {
		v.report(Altered, v.headOffset, v.Head.Seq, "audit entry %d is not the one that entry %d, at offset %d, was chained to", v.Head.Seq, entry.Seq, r.Offset)
	}
	v.Entries++
	v.Head, v.accounted, v.headOffset = Head{entry.Seq, r.Audit.Hash()}, v.next, r.Offset
	if v.kept.Seq == v.Head.Seq && v.kept != v.Head {
		v.report(Altered, r.Offset, entry.Seq, "audit entry %d is not the kept head: it, or the chain before it, has been rewritten", entry.Seq)
	}
	v.cover.begin(entry)
	v.ids.enter(entry, r.Offset)
	v.ledger.enter(entry, r.Offset, v.state)
}

func (v *verifier) checkState() {
	if v.state.Restoring() {
		v.report(Missing, v.next, 0, "%v", errHalfRestored)
	}
	for _, item := range v.ledger.unmet(v.state) {
		c := v.ledger.claims[item]
		v.report(Missing, c.offset, c.seq, "%s is not as audit entry %d, at offset %d, left it: a record of that write is gone", item, c.seq, c.offset)
	}
}
