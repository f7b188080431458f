package registry

import (
	"slices"

	"github.com/schemalog/schemalog/storage/record"
)

// DeleteVersion deletes one version. Its reply has Versions.
type DeleteVersion struct {
	Subject   string `json:"subject"`
	Version   int32  `json:"version"`
	Permanent bool   `json:"permanent,omitzero"`
}

func (c *DeleteVersion) action() string      { return deleteAction("delete-version", c.Permanent) }
func (c *DeleteVersion) needs(*State) []Need { return []Need{{AccessDelete, c.Subject}} }

func deleteAction(action string, permanent bool) string {
	if permanent {
		return action + "-permanently"
	}
	return action
}

func (c *DeleteVersion) decide(t *txn) (Reply, error) {
	if err := checkVersion(c.Version); err != nil {
		return Reply{}, err
	}
	v := t.Version(c.Subject, c.Version, true)
	if v == nil {
		return Reply{}, t.missing(c.Subject, c.Version, true)
	}
	if err := c.check(t.State, v); err != nil {
		return Reply{}, err
	}
	if !c.Permanent {
		t.emit(v.record(true))
	} else if t.remove(v.key()); len(t.Versions(c.Subject)) == 1 {
		t.removeSettings(c.Subject)
	}
	return Reply{Versions: []int32{v.Number}}, nil
}

func (c *DeleteVersion) check(s *State, v *Version) error {
	if v.Deleted && !c.Permanent {
		return Errorf(CodeVersionSoftDeleted, "Version %d of %q is already soft-deleted; delete it with permanent=true to remove it for good.", v.Number, v.Subject)
	}
	if err := s.checkWritable(v.Subject); err != nil {
		return err
	}
	if c.Permanent || len(s.LiveVersions(v.Subject)) == 1 {
		if err := s.checkUnassociated(v.Subject); err != nil {
			return err
		}
	}
	if err := s.checkUnreferenced(v, func(from *Version) bool { return c.Permanent || !from.Deleted }); err != nil {
		return err
	}
	if c.Permanent && !v.Deleted {
		return Errorf(CodeVersionNotSoftDeleted, "Version %d of %q is live; soft-delete it before deleting it permanently.", v.Number, v.Subject)
	}
	return nil
}

// DeleteSubject deletes all of a subject's versions. Its reply has Versions, and may be Unfinished.
type DeleteSubject struct {
	Subject   string `json:"subject"`
	Permanent bool   `json:"permanent,omitzero"`
}

func (c *DeleteSubject) action() string      { return deleteAction("delete-subject", c.Permanent) }
func (c *DeleteSubject) needs(*State) []Need { return []Need{{AccessDelete, c.Subject}} }

func (c *DeleteSubject) decide(t *txn) (Reply, error) {
	versions, err := c.check(t.State)
	if err != nil {
		return Reply{}, err
	}
	if !c.Permanent {
		t.emit(record.Record{Kind: record.KindDeleteSubject, Subject: c.Subject, Watermark: t.watermark(c.Subject)})
		return Reply{Versions: numbersOf(versions)}, nil
	}
	versions = slices.Clone(versions)
	slices.Reverse(versions)
	removed := versions[:t.purge(versions)]
	reply := Reply{Versions: numbersOf(removed), Unfinished: len(removed) < len(versions)}
	if slices.Reverse(reply.Versions); !reply.Unfinished {
		t.removeSettings(c.Subject)
	}
	return reply, nil
}

// check returns the versions to delete.
func (c *DeleteSubject) check(s *State) ([]*Version, error) {
	versions := s.Versions(c.Subject)
	if len(versions) == 0 {
		return nil, subjectNotFound(c.Subject)
	}
	if !c.Permanent {
		if versions = s.LiveVersions(c.Subject); len(versions) == 0 {
			return nil, Errorf(CodeSubjectSoftDeleted, "Subject %q is already soft-deleted; delete it with permanent=true to remove it for good.", c.Subject)
		}
	}
	if err := s.checkWritable(c.Subject); err != nil {
		return nil, err
	}
	if err := s.checkUnassociated(c.Subject); err != nil {
		return nil, err
	}
	for _, v := range versions {
		if err := s.checkUnreferenced(v, func(from *Version) bool { return from.Subject != v.Subject && (c.Permanent || !from.Deleted) }); err != nil {
			return nil, err
		}
		if c.Permanent && !v.Deleted {
			return nil, Errorf(CodeSubjectNotSoftDeleted, "Subject %q has live versions; soft-delete it before deleting it permanently.", c.Subject)
		}
	}
	return versions, nil
}

// watermark is the highest version that only the new marker will keep deleted.
// It counts those under the old marker, which compaction removes.
func (s *State) watermark(subject string) int32 {
	for _, v := range slices.Backward(s.Versions(subject)) {
		if !v.Deleted || v.deletedByMarker {
			return v.Number
		}
	}
	return 0
}

// purgeBytes bounds one round of tombstones with their audit entry, well inside a default batch.
const purgeBytes = 600 << 10

// purge removes versions for good, as many as fit one batch, and returns how many.
func (t *txn) purge(versions []*Version) int {
	budget := purgeBytes
	for i, v := range versions {
		if budget <= 0 {
			return i
		}
		before := len(t.records)
		t.remove(v.key())
		budget -= (len(t.records) - before) * (2*len(v.Subject) + 280)
	}
	return len(versions)
}

func (t *txn) removeSettings(subject string) {
	for _, kind := range []record.Kind{record.KindMode, record.KindConfig} {
		if key := (record.Key{Kind: kind, Subject: subject}); t.exists(key) {
			t.remove(key)
		}
	}
}

func numbersOf(versions []*Version) []int32 {
	numbers := make([]int32, len(versions))
	for i, v := range versions {
		numbers[i] = v.Number
	}
	return numbers
}

func anyReferrer(*Version) bool { return true }

const referrersNamed = 10

// checkUnreferenced refuses to let go of a version while a referrer that blocks still needs it.
func (s *State) checkUnreferenced(v *Version, blocks func(from *Version) bool) error {
	var referrers []SubjectVersion
	for from := range s.Referrers(v.Subject, v.Number) {
		if blocks(from) {
			if referrers = append(referrers, SubjectVersion{from.Subject, from.Number}); len(referrers) == referrersNamed {
				break
			}
		}
	}
	if referrers == nil {
		return nil
	}
	err := Errorf(CodeReferenced, "Other schemas refer to version %d of %q; delete those first.", v.Number, v.Subject)
	err.Referrers = referrers
	return err
}

// DeleteContext unlists an empty context. Its config, mode and highest ID stay.
type DeleteContext struct {
	// Context is a name such as ".dev".
	Context string `json:"context"`
}

func (*DeleteContext) action() string { return "delete-context" }
func (c *DeleteContext) needs(*State) []Need {
	return []Need{{AccessDelete, record.Join(c.Context, "")}}
}

func (c *DeleteContext) decide(t *txn) (Reply, error) {
	scope := record.Join(c.Context, "")
	if err := checkScopeName(scope); err != nil {
		return Reply{}, err
	}
	if scope == "" || record.ContextOf(scope) != c.Context || c.Context == record.AnyContext {
		return Reply{}, Errorf(CodeBadRequest, "%q is not a context that can be deleted; name one such as \".dev\".", c.Context)
	}
	if t.hasVersions(scope, true) {
		return Reply{}, Errorf(CodeContextNotEmpty, "Context %q still has subjects; delete each permanently first.", c.Context)
	}
	t.remove(record.Key{Kind: record.KindContext, Subject: c.Context})
	return Reply{}, nil
}
