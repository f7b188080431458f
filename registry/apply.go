package registry

import (
	"fmt"
	"slices"

	"github.com/tidwall/btree"

	"github.com/schemalog/schemalog/storage/record"
)

// A Builder applies records to a copy of a state. It is for one goroutine.
type Builder struct {
	*State
	token *editToken
	// changes are those of the last record, and staged those of every proposal.
	changes, staged []Change
}

// An editToken has a size so that each has its own address.
type editToken struct{ _ byte }

// Edit returns a builder that starts from the state and leaves it as it is.
func (s *State) Edit() *Builder { return &Builder{State: s.clone(), token: new(editToken)} }

// Replay returns a builder for reading a log from its start. Until its first
// snapshot it only applies records: it cannot be asked about GUIDs, copied or decided on.
func (e *Engine) Replay() *Builder {
	b := e.NewState().Edit()
	b.guids = nil
	return b
}

// Snapshot returns the state so far. The builder can go on being used.
func (b *Builder) Snapshot() *State {
	b.token = new(editToken)
	if b.guids == nil {
		b.indexGUIDs()
	}
	b.engine.fitCaches(b.firstHolders.count)
	return b.clone()
}

// A Problem is a record that was skipped.
type Problem struct {
	Offset int64  `json:"offset"`
	Reason string `json:"reason"`
	// DuplicateID marks a schema under an ID that already meant another.
	DuplicateID bool `json:"duplicateId,omitzero"`
}

const problemsKept = 100

// Problems returns the latest skipped records; [Counts] has their total.
func (s *State) Problems() []Problem { return s.problems }

// Apply is the only way in which state changes. It returns what the record
// changed, valid until the next call, or else why it was skipped.
func (b *Builder) Apply(r record.Record) ([]Change, *Problem) {
	b.changes = b.changes[:0]
	b.next = max(b.next, r.Offset+1)
	if r.Outrun {
		return nil, nil
	}
	if r.Problem != "" {
		return nil, b.skip(Problem{Offset: r.Offset, Reason: r.Problem})
	}
	b.noteSpelling(&r)
	switch r.Kind {
	case record.KindSchema:
		if problem := b.applySchema(&r); problem != nil {
			return nil, problem
		}
	case record.KindDeleteSubject:
		b.applyDeleteSubject(&r)
	case record.KindClearSubject:
		b.applyClearSubject(&r)
	case record.KindConfig:
		applySetting(b, &r, b.configs, r.Config, record.TargetConfig, func(c *record.Config) *record.Side { return &record.Side{Config: c} })
	case record.KindMode:
		applySetting(b, &r, b.modes, r.Mode, record.TargetMode, func(m record.Mode) *record.Side { return &record.Side{Mode: m} })
	case record.KindHold:
		applySetting(b, &r, b.holds, r.Holds, record.TargetHold, func(h []record.Hold) *record.Side { return &record.Side{Holds: h} })
	case record.KindContext:
		b.applyContext(&r)
	case record.KindAssociation:
		b.applyAssociation(&r)
	case record.KindHighestID:
		c := b.context(r.Subject)
		c.highestID, c.markedID = max(c.highestID, r.HighestID), r.HighestID
		b.contexts.Set(r.Subject, c)
	case record.KindAudit:
		b.applyAudit(&r)
	case record.KindSetAside:
		b.applySetAside(&r)
	case record.KindRestore:
		b.restoring = !r.Tombstone && !r.Restore.Done
	}
	return b.changes, nil
}

func (b *Builder) skip(problem Problem) *Problem {
	b.counts.Skipped++
	// Published states share the old slice, so it is never appended to in place.
	b.problems = append(slices.Clip(b.problems[max(0, len(b.problems)+1-problemsKept):]), problem)
	return &problem
}

func applySetting[V any](b *Builder, r *record.Record, tree *btree.Map[string, V], value V, target record.Target, side func(V) *record.Side) {
	var (
		old           V
		existed       bool
		before, after *record.Side
	)
	if r.Tombstone {
		old, existed = tree.Delete(r.Subject)
	} else {
		old, existed = tree.Set(r.Subject, value)
		after = side(value)
	}
	if existed {
		before = side(old)
	}
	b.noteChange(r, Change{Target: target, Subject: r.Subject, before: before, after: after})
}

// context returns a context's state, numbering it on first sight.
func (b *Builder) context(name string) contextState {
	c, ok := b.contexts.Get(name)
	if !ok {
		c.number = uint32(b.contexts.Len())
		b.contexts.Set(name, c)
	}
	return c
}

func (b *Builder) applyContext(r *record.Record) {
	c := b.context(r.Subject)
	if r.Subject == record.DefaultContext || c.listed != r.Tombstone {
		return
	}
	c.listed = !r.Tombstone
	b.contexts.Set(r.Subject, c)
	change := Change{Target: record.TargetContext, Subject: record.Join(r.Subject, ""), after: &record.Side{}}
	if r.Tombstone {
		change.before, change.after = change.after, nil
	}
	b.noteChange(r, change)
}

func (b *Builder) applySchema(r *record.Record) *Problem {
	if b.shadowed.Len() > 0 {
		b.shadowed.Delete(rawKey(r))
	}
	if r.Tombstone {
		b.setVersion(r, r.Subject, r.Version, nil)
		return nil
	}
	v := &Version{
		Subject: r.Subject, Number: r.Version, ID: r.Schema.ID, Content: r.Schema.Content,
		Timestamp: r.Timestamp, Offset: r.Offset, Deleted: r.Schema.Deleted, textDigest: digestOf(r.Schema.Text),
	}
	context := record.ContextOf(v.Subject)
	c := b.context(context)
	if v.ID > c.highestID {
		c.highestID = v.ID
		b.contexts.Set(context, c)
	} else if first := b.firstHolders.get(c.key(v.ID)); first != nil && first.Text != v.Text {
		b.shadowed.Set(rawKey(r), *r)
		return b.skip(Problem{Offset: r.Offset, DuplicateID: true, Reason: fmt.Sprintf(
			"version %d of %q gives ID %d to another schema than version %d of %q did, and the first one stands",
			v.Number, v.Subject, v.ID, first.Number, first.Subject)})
	} else if first != nil && first.Equal(v.Content) && first.Encrypted == v.Encrypted {
		v.Content = first.Content
	}
	b.setVersion(r, v.Subject, v.Number, v)
	return nil
}

func (b *Builder) applyDeleteSubject(r *record.Record) {
	if r.Tombstone {
		return
	}
	for _, v := range b.Versions(r.Subject) {
		if v.Number <= r.Watermark && !v.Deleted {
			deleted := *v
			deleted.Deleted, deleted.deletedByMarker = true, true
			b.setVersion(r, v.Subject, v.Number, &deleted)
		}
	}
}

func (b *Builder) applyClearSubject(r *record.Record) {
	if r.Tombstone {
		return
	}
	var cleared []*Version
	for _, sub := range b.subjectsIn(r.Subject) {
		for _, v := range slices.Backward(sub.versions) {
			if v.Deleted {
				cleared = append(cleared, v)
			}
		}
	}
	for _, v := range cleared {
		b.setVersion(r, v.Subject, v.Number, nil)
	}
}

// setVersion stores, replaces or, given nil, removes a version, and keeps the indexes and counts in step.
func (b *Builder) setVersion(r *record.Record, name string, number int32, v *Version) {
	sub, existed := b.subjects.Get(name)
	if !existed {
		sub = &subject{}
		b.astralNames = b.astralNames || v != nil && hasAstral(name)
	} else if v != nil {
		// One copy of the name serves all of a subject's versions.
		v.Subject = sub.versions[0].Subject
	}
	i, found := FindVersion(sub.versions, number)
	if !found && v == nil {
		return
	}
	if sub.owner != b.token {
		sub = &subject{slices.Clone(sub.versions), sub.live, b.token}
		b.subjects.Set(name, sub)
	}
	c, wasLive := b.context(record.ContextOf(name)), sub.live > 0
	var old *Version
	if found {
		old = sub.versions[i]
		b.remove(c.key(old.ID), old, b.token)
		b.count(sub, old, -1)
	}
	switch {
	case v == nil:
		sub.versions = slices.Delete(sub.versions, i, i+1)
	case found:
		sub.versions[i] = v
	default:
		sub.versions = slices.Insert(sub.versions, i, v)
	}
	if v != nil {
		b.add(c.key(v.ID), v, b.token)
		b.count(sub, v, 1)
	}
	if len(sub.versions) == 0 {
		b.subjects.Delete(name)
	}
	if isLive := sub.live > 0; isLive != wasLive {
		b.liveNames = new(nameList)
		if isLive {
			b.counts.Subjects++
		} else {
			b.counts.Subjects--
		}
	}
	b.noteChange(r, Change{Target: record.TargetVersion, Subject: name, Old: old, New: v})
}

func (b *Builder) count(sub *subject, v *Version, by int) {
	if v.Deleted {
		b.counts.DeletedVersions += by
	} else {
		b.counts.Versions += by
		sub.live += by
	}
}
