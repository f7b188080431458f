package registry

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/schemalog/schemalog/storage/record"
)

// Rollback makes a version the latest again: it soft-deletes the later ones
// and holds their schemas. Its reply has the Versions withdrawn and the Schema that is now the latest.
type Rollback struct {
	Subject string `json:"subject"`
	To      int32  `json:"to"`
	// Latest, unless 0, is the latest version that the caller saw when it confirmed.
	Latest int32 `json:"latest,omitzero"`
}

func (*Rollback) action() string        { return "rollback" }
func (c *Rollback) needs(*State) []Need { return []Need{{AccessDelete, c.Subject}} }

func (c *Rollback) decide(t *txn) (Reply, error) {
	target, err := c.target(t.State)
	if err != nil {
		return Reply{}, err
	}
	reply := Reply{Schema: new(target.Schema())}
	holds, kept := slices.Clone(t.Holds(c.Subject)), t.work.storedHoldDigests(t.State, target)
	held := map[string]bool{}
	for _, hold := range holds {
		held[hold.Digest] = true
	}
	for _, v := range t.Versions(c.Subject) {
		if v.Number <= target.Number {
			continue
		}
		// A version that was deleted by hand is held too: its producer may still be about.
		if digest := t.work.storedHoldDigests(t.State, v).against(kept); !held[digest] {
			held[digest] = true
			holds = append(holds, record.Hold{Digest: digest, Version: v.Number, ID: v.ID, RolledBackTo: target.Number})
		}
		if v.Deleted {
			continue
		}
		if err := t.checkUnreferenced(v, c.keeps); err != nil {
			return Reply{}, err
		}
		t.emit(v.record(true))
		reply.Versions = append(reply.Versions, v.Number)
	}
	if len(holds) > len(t.Holds(c.Subject)) {
		t.emit(holdRecord(c.Subject, holds))
	}
	return reply, nil
}

// keeps reports whether a version is live after the rollback.
func (c *Rollback) keeps(v *Version) bool {
	return !v.Deleted && (v.Subject != c.Subject || v.Number <= c.To)
}

func (c *Rollback) target(s *State) (*Version, error) {
	if c.To < 1 {
		return nil, Errorf(CodeInvalidVersion, "Name the version to roll back to by its number, from 1 up.")
	}
	target := s.Version(c.Subject, c.To, true)
	switch {
	case target == nil:
		return nil, s.missing(c.Subject, c.To, true)
	case target.Deleted:
		return nil, Errorf(CodeVersionSoftDeleted, "Version %d of %q is deleted; roll back to a live version.", c.To, c.Subject)
	}
	if latest := s.Version(c.Subject, Latest, false); c.Latest != 0 && c.Latest != latest.Number {
		return nil, Errorf(CodeChangedMeanwhile, "The latest version of %q is now %d, not %d; look again before rolling back.", c.Subject, latest.Number, c.Latest)
	}
	return target, s.checkWritable(c.Subject)
}

func holdRecord(subject string, holds []record.Hold) record.Record {
	return record.Record{Kind: record.KindHold, Subject: subject, Holds: holds}
}

// holdDigests identify a schema whatever its metadata. They are stored, so they must not change between releases.
type holdDigests struct {
	// text is of the normalized text, and withReferences also of the texts that it draws on.
	text, withReferences string
}

func (w *work) holdDigests(src *source) holdDigests {
	text := src.text
	if p, err := w.print(src, printing{normalize: true}); err == nil {
		text = p.schema.Text()
	}
	sum := func(parts ...string) string {
		sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
		return hex.EncodeToString(sum[:])
	}
	own, referenced := sum(src.schemaType, text), []string{}
	for _, ref := range src.closure {
		referenced = append(referenced, sum(ref.Text))
	}
	slices.Sort(referenced)
	return holdDigests{own, sum(append(slices.Compact(referenced), own)...)}
}

// storedHoldDigests falls back on the bare text of a version whose references are gone.
func (w *work) storedHoldDigests(s *State, v *Version) holdDigests {
	src, err := s.sourceOf(v)
	if err != nil {
		src, _ = s.newSource(v.Subject, &record.Content{Type: v.Type, Text: v.Text}, v.textDigest, true)
	}
	return w.holdDigests(&src)
}

// against picks the digest to hold. It goes by the text alone, unless the version that stays has that text too.
func (d holdDigests) against(kept holdDigests) string {
	if d.text == kept.text {
		return d.withReferences
	}
	return d.text
}

func (t *txn) checkHolds(d *draft, c *candidate) error {
	holds := t.Holds(d.subject)
	if len(holds) == 0 {
		return nil
	}
	wanted := t.work.holdDigests(&c.source)
	for _, hold := range holds {
		if hold.Digest == wanted.text || hold.Digest == wanted.withReferences {
			return Errorf(CodeHeld, "This schema was version %d of %q until a rollback to version %d withdrew it. "+
				"Use another schema, or lift the hold with: schemalog rollback SUBJECT --release", hold.Version, d.subject, hold.RolledBackTo)
		}
	}
	return nil
}

// Release lifts a subject's holds. Its reply has the Versions that the held schemas had.
type Release struct {
	Subject string `json:"subject"`
}

func (*Release) action() string        { return "release" }
func (c *Release) needs(*State) []Need { return []Need{{AccessDelete, c.Subject}} }

func (c *Release) decide(t *txn) (Reply, error) {
	holds := t.Holds(c.Subject)
	if len(holds) == 0 && len(t.Versions(c.Subject)) == 0 {
		return Reply{}, subjectNotFound(c.Subject)
	}
	if err := t.checkWritable(c.Subject); err != nil || len(holds) == 0 {
		return Reply{}, err
	}
	var reply Reply
	for _, hold := range holds {
		reply.Versions = append(reply.Versions, hold.Version)
	}
	slices.Sort(reply.Versions)
	t.remove(record.Key{Kind: record.KindHold, Subject: c.Subject})
	return reply, nil
}
