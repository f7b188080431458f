package registry

import (
	"slices"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/storage/record"
)

// A Verdict says whether one stored version fits another.
type Verdict struct {
	// Checked is false where the question's budget had run out.
	Checked  bool
	Findings []compat.Finding
	// Error says why the two cannot be compared.
	Error *Error
}

// OK reports whether the versions were compared, and fit.
func (v Verdict) OK() bool { return v.Checked && v.Error == nil && len(v.Findings) == 0 }

// judge checks a version against an older one of its subject, if the budget covers it.
func (v View) judge(level compat.Level, next, old *Version, opts compat.Options, left *budget) Verdict {
	if !left.covers(v.State, next, old) {
		return Verdict{}
	}
	var findings []compat.Finding
	after, err := v.parseVersion(next)
	if err == nil {
		var before compat.Schema
		if before, err = v.parseVersion(old); err == nil {
			findings, err = compat.Check(level, after, before, old.Number, opts)
		}
	}
	return v.verdictOn(findings, err, next, old)
}

func (v View) verdictOn(findings []compat.Finding, err error, about ...*Version) Verdict {
	verdict := Verdict{Checked: true, Findings: v.shown(findings, about...)}
	switch {
	case err == nil:
	case slices.ContainsFunc(about, func(version *Version) bool { return !v.seesAllOf(version) }):
		verdict.Error = Errorf(CodeInvalidSchema, "The schemas cannot be compared; the reason may lie in a referenced subject that you may not read.")
	default:
		verdict.Error = &Error{Code: CodeInvalidSchema, Message: err.Error()}
	}
	return verdict
}

// The sizes of a [Matrix].
const (
	DefaultMatrixVersions = 10
	MaxMatrixVersions     = 30
)

// A Matrix says which version can read which, for a window of a subject's live versions.
type Matrix struct {
	// Versions ascend. Earlier and Later count the live versions outside the window.
	Versions       []*Version
	Earlier, Later int
	// Reads[r][w] says whether Versions[r] reads what Versions[w] wrote. For examples, ask for a [Diff].
	Reads [][]Verdict
}

// Matrix compares up to count versions, the newest being last, which may be [Latest]. A count of 0 is the default.
func (v View) Matrix(subject string, last int32, count int) (Matrix, error) {
	live, err := v.VersionsOf(subject, LiveOnly)
	if err != nil {
		return Matrix{}, err
	}
	if count < 0 || count > MaxMatrixVersions {
		return Matrix{}, Errorf(CodeBadRequest, "A grid has from 1 to %d versions; ask for another window to see more.", MaxMatrixVersions)
	}
	if count == 0 {
		count = DefaultMatrixVersions
	}
	end := len(live)
	for last > 0 && end > 0 && live[end-1].Number > last {
		end--
	}
	start := max(0, end-count)
	m := Matrix{Versions: live[start:end], Earlier: start, Later: len(live) - end, Reads: make([][]Verdict, end-start)}
	for i := range m.Reads {
		m.Reads[i] = make([]Verdict, len(m.Versions))
		m.Reads[i][i].Checked = true
	}
	opts, left := v.Options(new(v.ConfigInScope(subject))), questionBudget
	opts.SkipExamples = true
	for next := len(m.Versions) - 1; next > 0; next-- {
		for old := next - 1; old >= 0; old-- {
			m.Reads[next][old] = v.judge(compat.Backward, m.Versions[next], m.Versions[old], opts, &left)
			m.Reads[old][next] = v.judge(compat.Forward, m.Versions[next], m.Versions[old], opts, &left)
		}
	}
	return m, nil
}

// maxViolations bounds the violations that are listed. The rest are counted.
const maxViolations = 20

// Violations is the stored history that does not meet a level.
type Violations struct {
	Level compat.Level
	// First lists some of the Total pairs that fail.
	First []Violation
	// Pairs counts the pairs that the level covers, and Unchecked those that the budget did not reach.
	Total, Pairs, Unchecked int
}

// A Violation is a version that a level would have refused after an older one.
type Violation struct {
	Subject  string
	Old, New int32
	Verdict
}

// Violations checks a level against the history of a subject or, for a wider
// scope, of the readable subjects that have no nearer config. Neighbours come first.
func (v View) Violations(scope string, level compat.Level) (found Violations, err error) {
	if found.Level, err = levelNamed(level); err != nil || found.Level == compat.None {
		return found, err
	}
	left := questionBudget
	for subject, stored := range v.subjectsIn(scope) {
		if stored.live < 2 || !v.wouldGovern(scope, subject) || !v.sees(subject) {
			continue
		}
		config := v.ConfigInScope(subject)
		for _, group := range groupsOf(v.LiveVersions(subject), config.Group) {
			v.findViolations(&found, group, v.Options(&config), &left)
		}
	}
	return found, nil
}

// wouldGovern reports whether a config at a scope is, or would be, a subject's nearest.
func (s *State) wouldGovern(scope, subject string) bool {
	from, found := s.ConfigSource(subject)
	inherits := !found || from == GlobalScope
	return scope == subject || found && from == scope ||
		inherits && (scope == GlobalScope || scope == record.Join(record.ContextOf(subject), ""))
}

// groupsOf splits versions by compatibility group.
func groupsOf(versions []*Version, property string) (groups [][]*Version) {
	if property == "" {
		return [][]*Version{versions}
	}
	type membership struct {
		value string
		set   bool
	}
	places := map[membership]int{}
	for _, version := range versions {
		var key membership
		key.value, key.set = version.Metadata.Property(property)
		if _, known := places[key]; !known {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], version)
	}
	return groups
}

func (v View) findViolations(found *Violations, versions []*Version, opts compat.Options, left *budget) {
	for distance := 1; distance < len(versions) && (distance == 1 || found.Level.Transitive()); distance++ {
		found.Pairs += len(versions) - distance
		found.Unchecked += len(versions) - distance
		for i := len(versions) - 1; i >= distance && *left > 0; i-- {
			next, old := versions[i], versions[i-distance]
			opts.SkipExamples = len(found.First) == maxViolations
			verdict := v.judge(found.Level, next, old, opts, left)
			if found.Unchecked--; verdict.OK() {
				continue
			}
			if found.Total++; len(found.First) < maxViolations {
				found.First = append(found.First, Violation{next.Subject, old.Number, next.Number, verdict})
			}
		}
	}
}

// A RollbackPreview says what a [Rollback] would do.
type RollbackPreview struct {
	To *Version
	// Latest is the number to confirm the rollback with.
	Latest int32
	// Withdrawn are the live versions after To, newest first.
	Withdrawn []Withdrawn
	// Error is the refusal that the rollback would get.
	Error *Error
}

// Withdrawn is a version that a rollback would soft-delete.
type Withdrawn struct {
	Version *Version
	// Verdict says whether the rollback's target reads what this version wrote.
	Verdict
	// Referrers are some of the live, readable versions that stand in the way.
	Referrers []SubjectVersion
}

// maxNamedReferrers bounds the referrers that are listed for one version.
const maxNamedReferrers = 20

// PreviewRollback says whether a version reads what the later ones wrote, and what refers to those.
func (v View) PreviewRollback(subject string, to int32) (p RollbackPreview, err error) {
	rollback := &Rollback{Subject: subject, To: to}
	if p.To, err = rollback.target(v.State); p.To == nil {
		return p, err
	}
	if _, err := v.engine.Propose(Command{Rollback: rollback}).Decide(v.State); err != nil {
		p.Error = Errorf(CodeOf(err), "%v", err)
	}
	p.Latest = v.Version(subject, Latest, false).Number
	opts, left := v.Options(new(v.ConfigInScope(subject))), questionBudget
	for _, later := range slices.Backward(v.LiveVersions(subject)) {
		if later.Number <= to {
			break
		}
		opts.SkipExamples = len(p.Withdrawn) >= maxViolations
		withdrawn := Withdrawn{Version: later, Verdict: v.judge(compat.Forward, later, p.To, opts, &left)}
		for from := range v.Referrers(subject, later.Number) {
			if len(withdrawn.Referrers) < maxNamedReferrers && rollback.keeps(from) && v.sees(from.Subject) {
				withdrawn.Referrers = append(withdrawn.Referrers, SubjectVersion{from.Subject, from.Number})
			}
		}
		p.Withdrawn = append(p.Withdrawn, withdrawn)
	}
	return p, nil
}
