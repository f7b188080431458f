package ops

import (
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/record"
)

func decode(r storage.Record) record.Record { return record.Decode(record.Raw(r)) }

func newBuilder(settings registry.Settings) *registry.Builder {
	return registry.NewEngine(settings).NewState().Edit()
}

var outlineSeeds = [...]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// outline decodes a record and puts a hash in place of its schema's text, so that
// a state built from such records is a fraction of the size. Equal texts stay equal.
func outline(raw storage.Record) record.Record {
	r := decode(raw)
	if r.Schema != nil {
		hash := make([]byte, 0, 16)
		for _, seed := range outlineSeeds {
			hash = binary.BigEndian.AppendUint64(hash, maphash.String(seed, r.Schema.Text))
		}
		r.Schema.Text = string(hash)
	}
	return r
}

// isWrite reports whether a record bears on what clients see, or would if it could be used.
func isWrite(r *record.Record) bool {
	return !r.Outrun && (r.Kind < record.KindNoop || r.Kind == record.KindHold)
}

// A cover tells the records that the latest audit entry lists from those of other writers.
type cover struct{ digests []string }

func (c *cover) begin(entry *record.Audit) { c.digests = entry.Records }

// includes takes the records in log order. Compaction may have removed any of those listed.
func (c *cover) includes(r storage.Record) bool {
	if len(c.digests) == 0 {
		return false
	}
	i := slices.Index(c.digests, record.Raw(r).Digest())
	c.digests = c.digests[i+1:]
	return i >= 0
}

// gaps notices that records are gone from a log.
type gaps struct {
	next int64
	seen bool
}

// gapMark stands at the start of a copy that has renumbered a log with gaps. It changes no state.
var gapMark = storage.Record{
	Key:   record.Key{Kind: record.KindNoop, Subject: gapSubject}.Bytes(),
	Value: fmt.Appendf(nil, `{"v":%d}`, record.FormatVersion),
}

const gapSubject = "schemalog.compacted"

func isGapMark(r *record.Record) bool { return r.Kind == record.KindNoop && r.Subject == gapSubject }

func (g *gaps) note(r *record.Record) {
	g.seen = g.seen || r.Offset > g.next || isGapMark(r)
	g.next = r.Offset + 1
}

// describe says what a record without an audit entry did. If it changed nothing,
// as a delete does once compaction has removed what it deleted, it says what it named.
func describe(r *record.Record, changes []registry.Change) []record.Change {
	if len(changes) > 0 {
		return registry.DescribeAll(r.Kind, changes)
	}
	named := record.Change{Target: kinds[r.Kind].target, Subject: r.Subject, Version: r.Version}
	if r.Kind == record.KindContext {
		named.Subject = record.Join(r.Subject, "")
	}
	if named.Target == "" {
		return nil
	}
	return []record.Change{named}
}

// kinds gives what each kind of record changes, and the actions that its value and its tombstone stand for.
var kinds = map[record.Kind]struct {
	target     record.Target
	set, unset string
}{
	record.KindSchema:        {record.TargetVersion, "register", "delete-version-permanently"},
	record.KindConfig:        {record.TargetConfig, "set-config", "delete-config"},
	record.KindMode:          {record.TargetMode, "set-mode", "delete-mode"},
	record.KindDeleteSubject: {record.TargetSubject, "delete-subject", "delete-subject-permanently"},
	record.KindClearSubject:  {record.TargetSubject, "clear-deleted", "clear-deleted"},
	record.KindContext:       {record.TargetContext, "add-context", "delete-context"},
	record.KindAssociation:   {record.TargetAssociation, "associate", "dissociate"},
	record.KindHold:          {record.TargetHold, "hold", "release"},
}

func actionOf(r *record.Record) string {
	switch {
	case r.Tombstone:
		return kinds[r.Kind].unset
	case r.Schema != nil && r.Schema.Deleted:
		return "delete-version"
	default:
		return kinds[r.Kind].set
	}
}
