package node

import (
	"context"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/storage/record"
)

// readSchema reads one schema, presents it and notes its use. Find also returns the subject that was asked for, if any.
func (s *Session) readSchema(ctx context.Context, kind UseKind, how registry.Presentation,
	find func(registry.View) (found registry.Schema, asked string, err error),
) (registry.Schema, error) {
	var asked string
	schema, err := Read(ctx, s, func(v registry.View) (schema registry.Schema, doubt bool, err error) {
		if schema, asked, err = find(v); err == nil {
			schema, err = v.Present(schema, how)
		}
		return schema, !registry.IsContext(asked) && asked != schema.Subject, err
	})
	if err == nil {
		s.Saw(kind, &schema, kind != FetchedByID || asked == schema.Subject)
	}
	return schema, err
}

func schemaOf(v *registry.Version, asked string, err error) (registry.Schema, string, error) {
	if err != nil {
		return registry.Schema{}, asked, err
	}
	return v.Schema(), asked, nil
}

// noteHidden counts the refusal of an ID that only unreadable subjects hold.
func (s *Session) noteHidden(err error, hint string) error {
	if registry.CodeOf(err) == registry.CodeDenied {
		s.noteDenial(auth.Read, hint)
	}
	return err
}

// ByID returns a schema by its ID; see [registry.View.ByID] for the hint.
func (s *Session) ByID(ctx context.Context, id int32, hint string, how registry.Presentation) (registry.Schema, error) {
	schema, err := s.readSchema(ctx, FetchedByID, how, func(v registry.View) (registry.Schema, string, error) {
		subject := v.Resolve(hint)
		found, err := v.ByID(id, subject)
		return schemaOf(found, subject, err)
	})
	return schema, s.noteHidden(err, hint)
}

// ByGUID returns a schema by its GUID, from the default context or else the first that has it.
func (s *Session) ByGUID(ctx context.Context, guid string, how registry.Presentation) (registry.Schema, error) {
	return s.readSchema(ctx, FetchedByID, how, func(v registry.View) (registry.Schema, string, error) {
		found, err := v.ByGUID(guid)
		return schemaOf(found, "", err)
	})
}

// ByVersion returns a version of a subject. The number may be [registry.Latest].
func (s *Session) ByVersion(ctx context.Context, name string, number int32, includeDeleted bool, how registry.Presentation) (registry.Schema, error) {
	return s.readVersion(ctx, name, how, func(v registry.View, subject string) (*registry.Version, error) {
		return v.ByVersion(subject, number, includeDeleted)
	})
}

// ByMetadata returns the newest version whose metadata has all the properties.
func (s *Session) ByMetadata(ctx context.Context, name string, properties map[string]string, includeDeleted bool, how registry.Presentation) (registry.Schema, error) {
	return s.readVersion(ctx, name, how, func(v registry.View, subject string) (*registry.Version, error) {
		return v.ByMetadata(subject, properties, includeDeleted)
	})
}

func (s *Session) readVersion(ctx context.Context, name string, how registry.Presentation,
	find func(registry.View, string) (*registry.Version, error),
) (registry.Schema, error) {
	return s.readSchema(ctx, FetchedVersion, how, func(v registry.View) (registry.Schema, string, error) {
		subject, err := s.Subject(v, name)
		if err != nil {
			return registry.Schema{}, "", err
		}
		found, err := find(v, subject)
		return schemaOf(found, subject, err)
	})
}

// Submitted is [Session.Subject] for a request that also draws on its references.
func (s *Session) Submitted(v registry.View, name string, references []record.Reference) (string, error) {
	subject, err := s.Subject(v, name)
	if err != nil || v.Visible == nil {
		return subject, err
	}
	return subject, s.Authorize(v.ReferenceNeeds(subject, references), referencedNames(subject, references)...)
}

func referencedNames(subject string, references []record.Reference) (names []string) {
	for _, ref := range references {
		names = append(names, registry.ReferencedSubject(subject, ref.Subject))
	}
	return names
}

// LookUp finds the version of a subject that a request is.
func (s *Session) LookUp(ctx context.Context, name string, request *registry.Request, normalize, includeDeleted bool, how registry.Presentation) (registry.Schema, error) {
	return s.readSchema(ctx, LookedUp, how, func(v registry.View) (registry.Schema, string, error) {
		subject, err := s.Submitted(v, name, request.References)
		if err != nil {
			return registry.Schema{}, "", err
		}
		found, err := v.LookUp(subject, request, normalize, includeDeleted)
		return found, subject, err
	})
}

// Present shows a schema from a write's reply in another way.
func (s *Session) Present(schema registry.Schema, how registry.Presentation) (registry.Schema, error) {
	v, err := s.View()
	if err != nil {
		return registry.Schema{}, err
	}
	return v.Present(schema, how)
}

// Check lists why a schema is incompatible with a subject; see [registry.Check].
// For the verdict that registering would give, write a [registry.Batch] as a dry run.
func (s *Session) Check(ctx context.Context, check registry.Check) ([]compat.Finding, error) {
	return Read(ctx, s, func(v registry.View) (findings []compat.Finding, doubt bool, err error) {
		resolved := check
		if resolved.Subject, err = s.Submitted(v, check.Subject, check.Request.References); err != nil {
			return nil, false, err
		}
		resolved.Floors = s.Floors(resolved.Subject)
		findings, err = v.Check(resolved)
		// Anything passes against a subject that this replica has yet to hear of.
		return findings, len(v.Versions(resolved.Subject)) == 0, err
	})
}
