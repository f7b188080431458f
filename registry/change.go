package registry

import "github.com/schemalog/schemalog/storage/record"

// A Change is one effect of a record.
type Change struct {
	Offset, Timestamp int64
	// Target is never TargetSubject: deleting a subject changes each version.
	Target record.Target
	// Subject is a subject or scope, empty for the top level; a context is ":.name:".
	Subject string
	// Old and New are the sides of a change to a version. A nil one does not exist.
	Old, New *Version

	before, after *record.Side
}

func (b *Builder) noteChange(r *record.Record, change Change) {
	if change.Old != nil || change.New != nil || change.before != nil || change.after != nil {
		change.Offset, change.Timestamp = r.Offset, r.Timestamp
		b.changes = append(b.changes, change)
	}
}

// Describe gives both sides of any change, as an audit entry holds them.
func (c Change) Describe() record.Change {
	described := record.Change{Target: c.Target, Subject: c.Subject, Before: c.before, After: c.after}
	if v := c.Old; v != nil {
		described.Version, described.Before = v.Number, v.side()
	}
	if v := c.New; v != nil {
		described.Version, described.After = v.Number, v.side()
	}
	return described
}

func (v *Version) side() *record.Side {
	return &record.Side{ID: v.ID, GUID: v.GUID, Deleted: v.Deleted}
}

// DescribeAll describes what one record changed, with a subject's soft delete as one change.
func DescribeAll(kind record.Kind, changes []Change) []record.Change {
	if kind == record.KindDeleteSubject && len(changes) > 0 {
		described := record.Change{Target: record.TargetSubject, Subject: changes[0].Subject}
		for _, change := range changes {
			described.Versions = append(described.Versions, change.New.Number)
		}
		return []record.Change{described}
	}
	described := make([]record.Change, len(changes))
	for i, change := range changes {
		described[i] = change.Describe()
	}
	return described
}
