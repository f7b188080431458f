package node

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/usage"
	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/record"
)

// askAbout answers a query about a subject that the caller names. If there is none, the error suggests some.
func askAbout[T any](ctx context.Context, s *Session, name string, query func(v registry.View, subject string) (T, error)) (T, error) {
	return Read(ctx, s, func(v registry.View) (result T, doubt bool, err error) {
		subject, err := s.Subject(v, name)
		if err == nil {
			result, err = query(v, subject)
		}
		return result, false, withSuggestions(v, subject, err)
	})
}

func withSuggestions(v registry.View, subject string, err error) error {
	if registry.CodeOf(err) != registry.CodeSubjectNotFound || len(v.LiveVersions(subject)) > 0 {
		return err
	}
	similar := v.SimilarSubjects(subject)
	if len(similar) == 0 {
		return err
	}
	for i, name := range similar {
		similar[i] = fmt.Sprintf("%q", name)
	}
	return registry.Errorf(registry.CodeSubjectNotFound, "%v Did you mean %s?", err, strings.Join(similar, " or "))
}

// Diff compares two versions or texts; see [registry.View.Diff]. A text without a subject takes the other side's.
func (s *Session) Diff(ctx context.Context, old, next registry.Side, level compat.Level) (registry.Diff, error) {
	old.Subject, next.Subject = cmp.Or(old.Subject, next.Subject), cmp.Or(next.Subject, old.Subject)
	return Read(ctx, s, func(v registry.View) (d registry.Diff, doubt bool, err error) {
		sides := [...]registry.Side{old, next}
		for i := range sides {
			if err := s.resolveSide(v, &sides[i]); err != nil {
				return d, false, err
			}
		}
		d, err = v.Diff(sides[0], sides[1], level)
		return d, false, withSuggestions(v, sides[1].Subject, withSuggestions(v, sides[0].Subject, err))
	})
}

func (s *Session) resolveSide(v registry.View, side *registry.Side) (err error) {
	if side.Request == nil || side.Subject != "" {
		if side.Subject, err = s.Subject(v, side.Subject); err != nil || side.Request == nil {
			return err
		}
	}
	return s.Authorize(v.ReferenceNeeds(side.Subject, side.Request.References), referencedNames(side.Subject, side.Request.References)...)
}

// forecastable resolves a batch on a fresh view, and checks that the caller may read all that it touches.
func (s *Session) forecastable(ctx context.Context, steps []registry.BatchStep) (registry.View, registry.Command, error) {
	asked := registry.Command{Batch: &registry.Batch{Steps: steps, DryRun: true}}
	v, err := s.FreshView(ctx)
	if err != nil {
		return v, asked, err
	}
	command := asked.Resolved(v.State)
	for i, step := range command.Batch.Steps {
		if c := step.SetConfig; c != nil && c.Patch == (registry.ConfigPatch{Level: c.Patch.Level}) {
			command.Batch.Steps[i].SetConfig = v.LevelStep(c.Scope, c.Patch.Level)
		}
	}
	command.Floors = map[string][]compat.Level{}
	needs := command.Needs(v.State)
	for i, need := range needs {
		needs[i].Access, command.Floors[need.Scope] = registry.AccessRead, s.Floors(need.Scope)
	}
	return v, command, s.Authorize(needs, asked.Names()...)
}

// Plan says what applying a batch would do. It writes nothing, and needs only the permission to read.
// It refuses a batch that is too large for one write.
func (s *Session) Plan(ctx context.Context, steps []registry.BatchStep) (registry.Plan, error) {
	v, command, err := s.forecastable(ctx, steps)
	if err != nil {
		return registry.Plan{}, err
	}
	v.Respell(command.Batch.Steps)
	plan, err := v.Plan(command.Batch.Steps, command.Floors)
	size, limit := plan.Bytes+plan.Records*storage.Record{}.Size(), s.node.config.Replica.MaxBatchBytes()
	if limit > 0 && size > limit {
		return registry.Plan{}, registry.Errorf(registry.CodeTooLarge,
			"These changes take %d bytes, and the log accepts %d at once. Apply them in parts, or raise the topic's max.message.bytes and apply them.", size, limit)
	}
	return plan, err
}

// Apply carries out all of a batch or none of it. A step that changes nothing needs only the permission to read.
func (s *Session) Apply(ctx context.Context, steps []registry.BatchStep) ([]registry.Step, error) {
	v, command, err := s.forecastable(ctx, steps)
	if err != nil {
		return nil, err
	}
	v.Respell(command.Batch.Steps)
	dryRun, err := v.Engine().Propose(command).Decide(v.State)
	if err != nil {
		return nil, err
	}
	results := dryRun.Reply.Steps
	remaining, places := registry.Remaining(command.Batch.Steps, results)
	if len(remaining) == 0 {
		return results, nil
	}
	for i, place := range places {
		// An alias is followed once, by Write.
		if register := remaining[i].Register; register != nil {
			register.Subject = steps[place].Register.Subject
		}
	}
	reply, err := s.Write(ctx, registry.Command{Batch: &registry.Batch{Steps: remaining}})
	for i, step := range reply.Steps {
		results[places[i]] = step
	}
	return results, err
}

// Assess gives the verdict that registering would, in its Error, and needs only the permission to read.
func (s *Session) Assess(ctx context.Context, register registry.Register) (registry.Assessment, error) {
	_, assessment, err := s.assess(ctx, register)
	return assessment, err
}

func (s *Session) assess(ctx context.Context, register registry.Register) (registry.View, registry.Assessment, error) {
	v, command, err := s.forecastable(ctx, []registry.BatchStep{{Register: &register}})
	if err != nil {
		return v, registry.Assessment{}, err
	}
	resolved := command.Batch.Steps[0].Register
	assessment, err := v.Assess(*resolved, command.Floors[resolved.Subject])
	return v, assessment, err
}

// Impact is whom a new version would affect.
type Impact struct {
	registry.Assessment
	// Dependents is the first page; [Session.Dependents] has the others.
	Dependents registry.Dependents
	Usage      usage.Report
}

// Impact assesses a registration, and judges up to limit subjects that refer to its subject; 0 is the default.
func (s *Session) Impact(ctx context.Context, register registry.Register, limit int) (impact Impact, err error) {
	var v registry.View
	if v, impact.Assessment, err = s.assess(ctx, register); err != nil {
		return impact, err
	}
	proposed := &register.Request
	if impact.Proposed == nil {
		proposed = nil
	}
	if impact.Dependents, err = v.Dependents(impact.Subject, proposed, "", limit, s.Floors); err == nil {
		impact.Usage, err = s.Usage(ctx, register.Subject, impact.Proposed)
	}
	return impact, err
}

// Dependents lists the subjects that draw on a subject; see [registry.View.Dependents].
func (s *Session) Dependents(ctx context.Context, name string, proposed *registry.Request, after string, limit int) (registry.Dependents, error) {
	return askAbout(ctx, s, name, func(v registry.View, subject string) (registry.Dependents, error) {
		if proposed != nil {
			if _, err := s.Submitted(v, name, proposed.References); err != nil {
				return registry.Dependents{}, err
			}
		}
		return v.Dependents(subject, proposed, after, limit, s.Floors)
	})
}

// Matrix says which version can read which; see [registry.View.Matrix].
func (s *Session) Matrix(ctx context.Context, name string, last int32, count int) (registry.Matrix, error) {
	return askAbout(ctx, s, name, func(v registry.View, subject string) (registry.Matrix, error) {
		return v.Matrix(subject, last, count)
	})
}

// PreviewRollback says what a rollback would do. Confirm one by writing a [registry.Rollback] with the preview's Latest.
func (s *Session) PreviewRollback(ctx context.Context, name string, to int32) (registry.RollbackPreview, error) {
	if _, err := s.FreshView(ctx); err != nil {
		return registry.RollbackPreview{}, err
	}
	return askAbout(ctx, s, name, func(v registry.View, subject string) (registry.RollbackPreview, error) {
		return v.PreviewRollback(subject, to)
	})
}

// History is a subject's versions, the soft-deleted too, with the schemas that rollbacks withdrew.
type History struct {
	Subject  string
	Versions []*registry.Version
	Holds    []record.Hold
}

// History lists what a subject has held.
func (s *Session) History(ctx context.Context, name string) (History, error) {
	return askAbout(ctx, s, name, func(v registry.View, subject string) (History, error) {
		versions, err := v.VersionsOf(subject, registry.WithDeleted)
		if len(v.Holds(subject)) > 0 {
			err = nil
		}
		return History{subject, versions, v.Holds(subject)}, err
	})
}

// Settings are what governs a subject or scope, and where that comes from.
type Settings struct {
	Scope  string
	Config record.Config
	// From is the scope whose record applies. It is nil for the server's defaults.
	From *string
	// DefaultLevel means that no record names the level, so it is the server's.
	DefaultLevel bool
	// Floors are the levels that the policy demands besides.
	Floors []compat.Level
	Mode   record.Mode
	// Unknown marks a subject without a live version, and Similar lists subjects with nearly its name.
	Unknown bool
	Similar []string
}

// Settings explains the config of a subject or scope. The empty scope is the top level.
func (s *Session) Settings(ctx context.Context, scope string) (Settings, error) {
	v, err := s.View()
	if err != nil {
		return Settings{}, err
	}
	scope = record.Canonical(scope)
	config, err := s.Config(ctx, scope, true)
	if err != nil {
		return Settings{}, err
	}
	settings := Settings{Scope: scope, Config: config, DefaultLevel: !v.NamesLevel(scope), Floors: s.Floors(scope), Mode: v.ModeInScope(scope)}
	if from, found := v.ConfigSource(scope); found {
		settings.From = &from
	}
	if settings.Unknown = !registry.IsContext(scope) && config.Alias == "" && len(v.LiveVersions(scope)) == 0; settings.Unknown {
		settings.Similar = v.SimilarSubjects(scope)
	}
	return settings, nil
}

// Violations checks a level against the history that a scope's config would govern; see [registry.View.Violations].
func (s *Session) Violations(ctx context.Context, scope string, level compat.Level) (registry.Violations, error) {
	v, err := s.View()
	if err != nil {
		return registry.Violations{}, err
	}
	scope = record.Canonical(scope)
	// Whoever may see a scope's config may ask; the history itself goes through the view.
	if _, err := s.Config(ctx, scope, true); err != nil {
		return registry.Violations{}, err
	}
	return v.Violations(scope, level)
}

// FindReferences looks for the definition of each name; see [registry.Finder.Find].
func (s *Session) FindReferences(ctx context.Context, wanted []registry.Wanted) ([][]record.Reference, error) {
	if len(wanted) > registry.MaxWantedNames {
		return nil, registry.Errorf(registry.CodeBadRequest, "Ask for at most %d names at once.", registry.MaxWantedNames)
	}
	v, err := s.FreshView(ctx)
	if err != nil {
		return nil, err
	}
	finder, found := registry.Finder{View: v}, make([][]record.Reference, len(wanted))
	for i, w := range wanted {
		if ctx.Err() != nil {
			return nil, registry.Errorf(registry.CodeUnavailable, "The search ran out of time; ask for fewer names, or give the references.")
		}
		if w.Referrer = v.Resolve(w.Referrer); w.Text != nil {
			if err := s.Authorize(v.ReferenceNeeds(w.Referrer, w.Text.References), referencedNames(w.Referrer, w.Text.References)...); err != nil {
				return nil, err
			}
		}
		found[i] = finder.Find(w)
	}
	return found, nil
}
