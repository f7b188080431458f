package registry

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"iter"
	"slices"

	"github.com/tidwall/btree"

	"github.com/schemalog/schemalog/storage/record"
)

// trailBytes bounds the audit entries in memory, to about 50,000 ordinary ones. The log has them all.
const trailBytes = 24 << 20

// trail holds the newest audit entries, unopened.
type trail struct {
	entries *btree.Map[int64, TrailEntry]
	// commands maps a command's ID to its entry's number.
	commands  *btree.Map[string, int64]
	heldBytes int
}

// A TrailEntry is an audit entry with its place in this log.
type TrailEntry struct {
	Offset int64
	*record.SealedAudit
}

func newTrail() trail {
	return trail{entries: btree.NewMap[int64, TrailEntry](treeDegree), commands: btree.NewMap[string, int64](treeDegree)}
}

func (t trail) clone() trail { return trail{t.entries.Copy(), t.commands.Copy(), t.heldBytes} }

func (b *Builder) applyAudit(r *record.Record) {
	if r.Tombstone {
		return
	}
	if old, replaced := b.entries.Set(r.Audit.Seq, TrailEntry{r.Offset, r.Audit}); replaced {
		b.forget(old)
	}
	if r.Audit.Command != "" {
		b.commands.Set(r.Audit.Command, r.Audit.Seq)
	}
	for b.heldBytes += len(r.Audit.Value); b.heldBytes > trailBytes && b.entries.Len() > 1; {
		_, oldest, _ := b.entries.PopMin()
		b.forget(oldest)
	}
}

func (b *Builder) forget(entry TrailEntry) {
	b.heldBytes -= len(entry.Value)
	b.commands.Delete(entry.Command)
}

// Trail yields the audit entries that are in memory, newest first.
func (s *State) Trail() iter.Seq[TrailEntry] {
	return func(yield func(TrailEntry) bool) {
		s.entries.Reverse(func(_ int64, entry TrailEntry) bool { return yield(entry) })
	}
}

// TrailIsWhole reports whether [State.Trail] reaches back to the first entry.
func (s *State) TrailIsWhole() bool {
	seq, _, found := s.entries.Min()
	return !found || seq == 1
}

// DeletesSubject is false only if the entry has no change to a whole subject. It does not open it.
func (e TrailEntry) DeletesSubject() bool {
	return bytes.Contains(e.Value, []byte(`"target":"`+record.TargetSubject+`"`))
}

// TrailOf yields the entries in memory that changed a subject or scope, opened, newest first.
// It spends nothing on those that skip, unless nil, rules out.
func (s *State) TrailOf(subject string, skip func(TrailEntry) bool) iter.Seq2[TrailEntry, *record.Audit] {
	var mention []byte
	if subject != "" {
		mention, _ = jsontext.AppendQuote(nil, subject)
	}
	return func(yield func(TrailEntry, *record.Audit) bool) {
		for entry := range s.Trail() {
			if skip != nil && skip(entry) || !bytes.Contains(entry.Value, mention) {
				continue
			}
			audit, err := entry.Open()
			touches := err == nil && slices.ContainsFunc(audit.Changes, func(c record.Change) bool { return c.Subject == subject })
			if touches && !yield(entry, audit) {
				return
			}
		}
	}
}

// Outcome returns the reply of a command that has taken effect lately, so that its retry changes nothing.
func (s *State) Outcome(command string) (Reply, bool) {
	seq, ok := s.commands.Get(command)
	if !ok {
		return Reply{}, false
	}
	var reply Reply
	entry, _ := s.entries.Get(seq)
	if audit, err := entry.Open(); err != nil || json.Unmarshal(audit.Reply, &reply) != nil {
		return Reply{}, false
	}
	return reply.mapSchemas(func(schema *Schema) {
		if v := s.Version(schema.Subject, schema.Version, true); v != nil && v.ID == schema.ID {
			schema.Content = v.Content
		}
	}), true
}
