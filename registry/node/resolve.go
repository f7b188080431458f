package node

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

// MaxResolveItems bounds one call of [Session.Resolve].
const MaxResolveItems = 10_000

// Wanted names schemas to resolve.
type Wanted struct {
	// Hint applies to the IDs; see [registry.View.ByID].
	Hint  string
	IDs   []int32
	GUIDs []string
	// Versions follow aliases, but never fall back on another context, whose IDs mean other schemas.
	Versions []registry.SubjectVersion
}

// Resolved is a version with all that it refers to, or why it cannot be had.
type Resolved struct {
	*registry.Version
	References []compat.Reference
	Err        error
}

// Resolve finds many schemas in one state, with one look at the log's end for
// all the misses. The results are in the order IDs, GUIDs, versions.
func (s *Session) Resolve(ctx context.Context, wanted Wanted) ([]Resolved, Position, error) {
	if count := len(wanted.IDs) + len(wanted.GUIDs) + len(wanted.Versions); count > MaxResolveItems {
		return nil, Position{}, registry.Errorf(registry.CodeBadRequest, "One call resolves at most %d schemas, and this one asks for %d; split it.", MaxResolveItems, count)
	}
	// A watch's position may be past the last record, where the log has a hole.
	source := s.node.config.Replica
	reached := source.Changes(math.MaxInt64).Position
	v, err := s.View()
	if err != nil {
		return nil, Position{}, err
	}
	results := s.resolveIn(v, wanted)
	hint := v.Resolve(wanted.Hint)
	inDoubt := !registry.IsContext(hint) && slices.ContainsFunc(results[:len(wanted.IDs)], func(r Resolved) bool { return r.Err == nil && r.Subject != hint })
	if inDoubt || slices.ContainsFunc(results, Resolved.missed) {
		switch fresh, err := s.FreshView(ctx); {
		case err != nil:
			for i, result := range results {
				if result.missed() {
					results[i].Err = err
				}
			}
		case fresh.State != v.State:
			v, results = fresh, s.resolveIn(fresh, wanted)
		}
	}
	s.noteResolved(wanted, hint, results)
	return results, Position{source.LogID(), max(reached, v.Next())}, nil
}

func (r Resolved) missed() bool { return r.Err != nil && registry.CodeOf(r.Err) != registry.CodeDenied }

func (s *Session) noteResolved(wanted Wanted, hint string, results []Resolved) {
	for i, result := range results {
		switch {
		case result.Err != nil:
		case i < len(wanted.IDs)+len(wanted.GUIDs):
			s.Saw(FetchedByID, new(result.Schema()), i < len(wanted.IDs) && result.Subject == hint)
		default:
			s.Saw(FetchedVersion, new(result.Schema()), true)
		}
	}
}

func (s *Session) resolveIn(v registry.View, wanted Wanted) []Resolved {
	results := make([]Resolved, 0, len(wanted.IDs)+len(wanted.GUIDs)+len(wanted.Versions))
	// Schemas mostly share their references.
	closures := map[string]Resolved{}
	add := func(version *registry.Version, err error) {
		result := Resolved{Err: err}
		if err == nil && len(version.References) > 0 {
			key := referencesKey(version)
			var known bool
			if result, known = closures[key]; !known {
				result.References, result.Err = s.closure(v, version.Subject, version.References)
				closures[key] = result
			}
		}
		result.Version = version
		results = append(results, result)
	}
	hint := v.Resolve(wanted.Hint)
	for _, id := range wanted.IDs {
		version, err := v.ByID(id, hint)
		add(version, s.noteHidden(err, hint))
	}
	for _, guid := range wanted.GUIDs {
		add(v.ByGUID(guid))
	}
	for _, named := range wanted.Versions {
		add(s.exactVersion(v, named))
	}
	return results
}

func referencesKey(version *registry.Version) string {
	key := strconv.AppendQuote(nil, record.ContextOf(version.Subject))
	for _, ref := range version.References {
		key = strconv.AppendInt(strconv.AppendQuote(strconv.AppendQuote(key, ref.Name), ref.Subject), int64(ref.Version), 10)
	}
	return string(key)
}

// closure gives the referenced texts only to a caller who may read them.
func (s *Session) closure(v registry.View, subject string, references []record.Reference) ([]compat.Reference, error) {
	if v.Visible != nil {
		if err := s.Authorize(v.ReferenceNeeds(subject, references), referencedNames(subject, references)...); err != nil {
			return nil, err
		}
	}
	return v.Closure(subject, references)
}

func (s *Session) exactVersion(v registry.View, named registry.SubjectVersion) (*registry.Version, error) {
	subject, err := s.Subject(v, named.Subject)
	if err != nil {
		return nil, err
	}
	v.Visible = func(other string) bool { return other == subject }
	return v.ByVersion(subject, named.Version, named.Version != registry.Latest)
}
