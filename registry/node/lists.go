package node

import (
	"context"
	"iter"
	"slices"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/storage/record"
)

// Subjects lists the readable subjects within a prefix, such as [registry.AllContexts]. The result must not be changed.
func (s *Session) Subjects(prefix string, which registry.Deletion) ([]string, error) {
	v, err := s.View()
	if err != nil {
		return nil, err
	}
	return v.Subjects(prefix, which), nil
}

// Schemas yields the readable versions that a query selects.
func (s *Session) Schemas(query registry.SchemaQuery) (iter.Seq[registry.Schema], error) {
	v, err := s.View()
	return v.Schemas(query), err
}

// Contexts lists the contexts in which the caller may read something.
func (s *Session) Contexts(prefix string) ([]string, error) {
	v, err := s.View()
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(v.Contexts(prefix), func(name string) bool { return !s.grants.AllowsSome(auth.Read, name) }), nil
}

func readSubject[T any](ctx context.Context, s *Session, name string, query func(registry.View, string) (T, error)) (T, error) {
	return Read(ctx, s, func(v registry.View) (result T, doubt bool, err error) {
		subject, err := s.Subject(v, name)
		if err == nil {
			result, err = query(v, subject)
		}
		return result, false, err
	})
}

// Versions lists a subject's versions in ascending order.
func (s *Session) Versions(ctx context.Context, name string, which registry.Deletion) ([]*registry.Version, error) {
	return readSubject(ctx, s, name, func(v registry.View, subject string) ([]*registry.Version, error) {
		return v.VersionsOf(subject, which)
	})
}

// ReferencedBy lists the IDs of the readable schemas that refer to a version.
func (s *Session) ReferencedBy(ctx context.Context, name string, number int32, includeDeleted bool) ([]int32, error) {
	return readSubject(ctx, s, name, func(v registry.View, subject string) ([]int32, error) {
		return v.ReferencedBy(subject, number, includeDeleted)
	})
}

// HoldersOfID lists the readable subjects that have an ID, each with its newest version of it.
func (s *Session) HoldersOfID(ctx context.Context, id int32, hint string, includeDeleted bool) ([]registry.SubjectVersion, error) {
	// Clients ask this just after registering, perhaps on another replica, and need the new holder in it.
	holders, err := Read(ctx, s, func(v registry.View) ([]registry.SubjectVersion, bool, error) {
		holders, err := v.HoldersOfID(id, v.Resolve(hint), includeDeleted)
		return holders, true, err
	})
	return holders, s.noteHidden(err, hint)
}

// A ContextID is an ID with its context.
type ContextID struct {
	Context string `json:"context"`
	ID      int32  `json:"id"`
}

// IDsOfGUID lists the ID that a GUID has in each context.
func (s *Session) IDsOfGUID(ctx context.Context, guid string) ([]ContextID, error) {
	return Read(ctx, s, func(v registry.View) (ids []ContextID, doubt bool, err error) {
		for _, holder := range v.WithGUID(guid) {
			ids = append(ids, ContextID{record.ContextOf(holder.Subject), holder.ID})
		}
		return ids, len(ids) == 0, nil
	})
}

// HighestID is the highest ID ever given in the context of a subject that the caller has read.
func (s *Session) HighestID(subject string) (int32, error) {
	v, err := s.View()
	if err != nil {
		return 0, err
	}
	return v.HighestID(record.ContextOf(subject)), nil
}

func readScope[T any](ctx context.Context, s *Session, scope string, query func(v registry.View, scope string) (T, error)) (result T, err error) {
	scope = record.Canonical(scope)
	if !s.seesSettings(scope) {
		if err := s.Authorize([]registry.Need{{Access: registry.AccessRead, Scope: scope}}, scope); err != nil {
			return result, err
		}
	}
	return Read(ctx, s, func(v registry.View) (T, bool, error) {
		result, err := query(v, scope)
		return result, false, err
	})
}

// Config returns a scope's own config or, with inherited, the one that governs it. The empty scope is the top level.
func (s *Session) Config(ctx context.Context, scope string, inherited bool) (record.Config, error) {
	return readScope(ctx, s, scope, func(v registry.View, scope string) (record.Config, error) { return v.Config(scope, inherited) })
}

// Mode is like [Session.Config], for the mode.
func (s *Session) Mode(ctx context.Context, scope string, inherited bool) (record.Mode, error) {
	return readScope(ctx, s, scope, func(v registry.View, scope string) (record.Mode, error) { return v.Mode(scope, inherited) })
}

// Associations lists the matching associations of readable subjects.
func (s *Session) Associations(ctx context.Context, query registry.AssociationQuery) ([]*registry.Association, error) {
	return Read(ctx, s, func(v registry.View) (found []*registry.Association, doubt bool, err error) {
		resolved := query
		if query.Subject != "" {
			if resolved.Subject, err = s.Subject(v, query.Subject); err != nil {
				return nil, false, err
			}
		}
		found = v.Associations(resolved)
		// A client takes an empty list to mean the default subject, and remembers that.
		return found, len(found) == 0, nil
	})
}

// Resources answers several association queries at once.
func (s *Session) Resources(ctx context.Context, queries []registry.AssociationQuery, withSchemas bool) ([]registry.ResourceResult, error) {
	return Read(ctx, s, func(v registry.View) ([]registry.ResourceResult, bool, error) {
		results, err := v.Resources(queries, withSchemas)
		return results, true, err
	})
}
