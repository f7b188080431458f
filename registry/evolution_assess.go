package registry

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/storage/record"
)

// A Forecast is what one step of a [Batch] would do.
type Forecast struct {
	Step
	// Subject is the subject or scope that the step means, and Level the one that governs it before the batch.
	Subject string
	Level   compat.Level
	// Latest is the subject's latest live version before the batch, if it has one.
	Latest *Version
	// Comparison is with Latest. It is nil if the step adds no version to one, or cannot be parsed.
	Comparison *Comparison
}

// A Plan is what a [Batch] would do.
type Plan struct {
	Forecasts []Forecast
	// Records counts what it would append, if no step is refused, and Bytes is the size of their keys and values.
	Records, Bytes int
}

// Plan says what a resolved batch would do, step by step.
func (v View) Plan(steps []BatchStep, floors map[string][]compat.Level) (Plan, error) {
	p := v.engine.Propose(Command{Batch: &Batch{Steps: steps, DryRun: true}, Floors: floors})
	forecasts, err := v.forecast(p)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{Forecasts: forecasts}
	// The dry run has done the slow work. A refusal, which the forecasts have, yields no records.
	results := make([]Step, len(forecasts))
	for i := range forecasts {
		results[i] = forecasts[i].Step
	}
	remaining, _ := Remaining(steps, results)
	p.command.Batch = &Batch{Steps: remaining}
	raws, _, _ := p.Stage(v.Edit(), Origin{Command: "plan"})
	plan.Records = len(raws)
	for _, raw := range raws {
		plan.Bytes += len(raw.Key) + len(raw.Value)
	}
	return plan, nil
}

// forecast takes the proposal of a dry run.
func (v View) forecast(p *Proposal) ([]Forecast, error) {
	t, steps := p.begin(v.State), p.command.Batch.Steps
	reply, err := p.command.Batch.decide(t)
	if err != nil {
		return nil, err
	}
	forecasts, versions, refused := make([]Forecast, len(steps)), map[string]int32{}, map[string]bool{}
	for i, step := range steps {
		f := &forecasts[i]
		f.Step, f.Subject = reply.Steps[i], step.scope()
		if f.Level = compat.Level(v.ConfigInScope(f.Subject).Level); step.Register == nil {
			continue
		}
		f.Latest = v.Version(f.Subject, Latest, false)
		register, err := step.Register.pinned(versions)
		if f.Error == nil {
			versions[f.Subject] = f.Schema.Version
		} else {
			f.Error = v.explainRefusal(f.Error, step.Register, refused)
			refused[f.Subject] = true
		}
		if err == nil && f.Latest != nil && (f.Changed || f.Error != nil) && v.seesAllOf(f.Latest) {
			f.compare(t.State, register)
		}
	}
	return forecasts, nil
}

// compare leaves a schema that cannot be parsed or compared to the step's own error.
func (f *Forecast) compare(s *State, register *Register) {
	next, err := View{State: s}.parseText(Side{Subject: f.Subject, Request: &register.Request})
	if err != nil {
		return
	}
	old, err := s.parseVersion(f.Latest)
	if err != nil {
		return
	}
	if c, err := compare(old, next, f.Latest.Number, s.Options(new(s.ConfigInScope(f.Subject)))); err == nil {
		f.Comparison = &c
	}
}

func (v View) explainRefusal(refusal *Error, register *Register, refused map[string]bool) *Error {
	for _, ref := range register.Request.References {
		if subject := ReferencedSubject(register.Subject, ref.Subject); ref.Version == 0 && refused[subject] {
			return Errorf(CodeIncompatible, "It refers to subject %q, whose own change is refused.", subject)
		}
	}
	for _, finding := range refusal.Findings {
		if old := v.Version(register.Subject, finding.Version, true); old != nil && !v.seesAllOf(old) {
			return AsError(incompatible(old.Subject, v.ConfigInScope(old.Subject).Level, v.shown(refusal.Findings, old)))
		}
	}
	return refusal
}

// LevelStep sets a subject's level and changes nothing else for it. The nearest
// config applies whole, so a subject's first one takes over what it inherited.
func (s *State) LevelStep(name string, level Patch[string]) *SetConfig {
	subject := s.Resolve(name)
	inherited, from, found := nearest(s.configs, subject)
	if !found || from == subject {
		return &SetConfig{Scope: subject, Patch: ConfigPatch{Level: level}}
	}
	return &SetConfig{Scope: subject, Patch: ConfigPatch{
		Level: level, Policy: SetTo(string(inherited.Policy)), Group: SetTo(inherited.Group),
		Normalize: Patch[bool]{true, inherited.Normalize}, ValidateFields: Patch[bool]{true, inherited.ValidateFields},
		ValidateNewSchemas: Patch[bool]{true, inherited.ValidateNewSchemas}, ValidateRules: Patch[bool]{true, inherited.ValidateRules},
		DefaultMetadata: Patch[record.Metadata]{true, inherited.DefaultMetadata}, OverrideMetadata: Patch[record.Metadata]{true, inherited.OverrideMetadata},
		DefaultRuleSet: Patch[record.RuleSet]{true, inherited.DefaultRuleSet}, OverrideRuleSet: Patch[record.RuleSet]{true, inherited.OverrideRuleSet},
	}}
}

// Remaining returns the steps that a dry run found to be new or refused, so
// that applying them needs no permission on the subjects that stay as they are.
// They are copies, and places has the index of each.
func Remaining(steps []BatchStep, results []Step) (remaining []BatchStep, places []int) {
	settled := map[string]int32{}
	for i, step := range steps {
		if !results[i].Changed && results[i].Error == nil {
			if step.Register != nil {
				settled[step.Register.Subject] = results[i].Schema.Version
			}
			continue
		}
		if step.Register != nil {
			// A reference that stays open is to a step that remains.
			step.Register, _ = step.Register.pinned(settled)
			delete(settled, step.Register.Subject)
		}
		remaining, places = append(remaining, step), append(places, i)
	}
	return remaining, places
}

// An Assessment is the verdict that registering would give, and what the verdict does not say.
type Assessment struct {
	Forecast
	// Proposed is the parsed schema, or nil if it cannot be parsed.
	Proposed compat.Schema
	// Similar lists readable subjects with nearly the name, if the subject has no live version.
	Similar []string
	// Ignored is the newest version that the level does not cover, and that
	// the schema would break. It is empty if there is none.
	Ignored []compat.Finding
	// Nearest is the version that an unregistered schema differs least from.
	Nearest *Nearest
	// Unchecked counts the old versions that the budget did not reach.
	Unchecked int
}

// Nearest says why a lookup misses.
type Nearest struct {
	Version *Version
	Changes []compat.Change
	// Reason is what else keeps the two apart, if anything does, as a clause.
	Reason string
}

// Assess says what a resolved registration would do.
func (v View) Assess(register Register, floors []compat.Level) (Assessment, error) {
	batch := &Batch{Steps: []BatchStep{{Register: &register}}, DryRun: true}
	forecasts, err := v.forecast(v.engine.Propose(Command{Batch: batch, Floors: map[string][]compat.Level{register.Subject: floors}}))
	if err != nil {
		return Assessment{}, err
	}
	a := Assessment{Forecast: forecasts[0]}
	if a.Latest == nil {
		a.Similar = v.SimilarSubjects(a.Subject)
	}
	// The step's own error says why a text cannot be parsed.
	if a.Proposed, _ = v.parseText(Side{Subject: a.Subject, Request: &register.Request}); a.Proposed != nil && a.Latest != nil && (a.Changed || a.Error != nil) {
		v.searchHistory(&a, &register.Request)
	}
	return a, nil
}

// searchHistory goes from the newest version back.
func (v View) searchHistory(a *Assessment, request *Request) {
	config, left := v.ConfigInScope(a.Subject), questionBudget
	ignored := map[*Version]bool{}
	if a.Error == nil && !a.Level.Transitive() {
		for _, version := range InGroup(v.LiveVersions(a.Subject), config.Group, a.Schema.Metadata) {
			ignored[version] = true
		}
	}
	versions := v.Versions(a.Subject)
	for i, version := range slices.Backward(versions) {
		if !left.covers(v.State, version) {
			a.Unchecked = i + 1
			break
		}
		left -= budget(len(request.Schema))
		old, err := v.parseVersion(version)
		if err != nil {
			continue
		}
		if ignored[version] && len(a.Ignored) == 0 {
			// A check past its limit is one that the level does not ask for.
			findings, _ := compat.Check(a.Level, a.Proposed, old, version.Number, v.Options(&config))
			a.Ignored = v.shown(findings, version)
		}
		if old.Type() != a.Proposed.Type() || !v.seesAllOf(version) {
			continue
		}
		changes := a.Proposed.Changes(old)
		if (!version.Deleted || len(changes) == 0) && (a.Nearest == nil || len(changes) < len(a.Nearest.Changes)) {
			a.Nearest = &Nearest{version, changes, missReason(version, request, len(changes) == 0)}
		}
	}
}

func missReason(version *Version, request *Request, alike bool) string {
	switch {
	case version.Deleted:
		return "that version is deleted"
	case !slices.Equal(version.References, request.References):
		return "the references differ"
	case !alike:
		return ""
	case !version.Metadata.Equal(request.Metadata.Tidy()) || !version.RuleSet.Equal(request.RuleSet.Tidy()):
		return "the metadata or rules differ"
	default:
		return "only the order or spelling differs, which normalizing may remove"
	}
}

const (
	maxSimilar = 5
	// maxSimilarBytes bounds the names whose distance is worked out.
	maxSimilarBytes = 256
)

// SimilarSubjects lists readable subjects whose names are a slip away: a typing
// error, the letter case, the context, or the suffix -key or -value.
func (v View) SimilarSubjects(subject string) []string {
	bare := func(subject string) string {
		_, name := record.Split(subject)
		return strings.ToLower(name)
	}
	stem := func(name string) string { return strings.TrimSuffix(strings.TrimSuffix(name, "-value"), "-key") }
	wanted := bare(subject)
	if len(wanted) > maxSimilarBytes {
		return nil
	}
	tolerance, distances := min(2, len(stem(wanted))/3), map[string]int{}
	var similar []string
	for _, other := range v.Subjects(AllContexts, LiveOnly) {
		name, distance := bare(other), tolerance+1
		for _, pair := range [...][2]string{{wanted, name}, {stem(wanted), stem(name)}} {
			if max(len(pair[0])-len(pair[1]), len(pair[1])-len(pair[0])) <= tolerance {
				distance = min(distance, levenshtein.ComputeDistance(pair[0], pair[1]))
			}
		}
		if distance <= tolerance && other != subject {
			distances[other], similar = distance, append(similar, other)
		}
	}
	slices.SortStableFunc(similar, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
	return similar[:min(len(similar), maxSimilar)]
}
