package registry

import (
	"maps"
	"slices"
	"sort"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/storage/record"
)

// The sizes of a page of [Dependents].
const (
	DefaultDependents = 100
	MaxDependents     = 1000
)

// Dependents is a page of the subjects whose latest version draws on a subject, by name.
type Dependents struct {
	Page []Dependent
	// Total counts the readable ones on all pages. Hidden means that there are others.
	Total  int
	Hidden bool
	// More means that a page follows the last name on this one.
	More bool
}

// A Dependent is a subject that refers to another. It keeps the version that
// it names, so a change reaches it only when it moves its reference.
type Dependent struct {
	Latest *Version
	Level  compat.Level
	// Uses is the version that it draws on.
	Uses int32
	// Direct is false if it does so through another subject, which Via names if it is readable.
	Direct bool
	Via    string
	// Verdict is what its own level would say to that move.
	Verdict
}

// dependentsOf finds the latest versions that reach a subject, nearest first.
func (v View) dependentsOf(subject string) (found map[string]Dependent, hidden bool) {
	type reach struct {
		version *Version
		uses    int32
	}
	var queue []reach
	seen := map[*Version]bool{}
	for _, version := range slices.Backward(v.Versions(subject)) {
		queue, seen[version] = append(queue, reach{version, version.Number}), true
	}
	found = map[string]Dependent{}
	for i := 0; i < len(queue); i++ {
		to := queue[i]
		for from := range v.Referrers(to.version.Subject, to.version.Number) {
			if seen[from] {
				continue
			}
			queue, seen[from] = append(queue, reach{from, to.uses}), true
			if from != v.Version(from.Subject, Latest, false) {
				continue
			}
			if !v.sees(from.Subject) {
				hidden = true
				continue
			}
			dependent := Dependent{Latest: from, Uses: to.uses, Direct: to.version.Subject == subject}
			if !dependent.Direct && v.sees(to.version.Subject) {
				dependent.Via = to.version.Subject
			}
			found[from.Subject] = dependent
		}
	}
	return found, hidden
}

// Dependents lists up to limit subjects after a name, each with its verdict on
// taking up a proposed schema. The budget may end a page early. With a nil
// request it only lists them.
func (v View) Dependents(subject string, proposed *Request, after string, limit int, floors func(subject string) []compat.Level) (Dependents, error) {
	if limit < 0 || limit > MaxDependents {
		return Dependents{}, Errorf(CodeBadRequest, "A page has from 1 to %d subjects.", MaxDependents)
	}
	if limit == 0 {
		limit = DefaultDependents
	}
	var standIn *Version
	if proposed != nil {
		d, err := newDraft(subject, proposed, false)
		if err != nil {
			return Dependents{}, err
		}
		standIn = &Version{Subject: subject, Number: v.nextVersion(subject), Content: &d.Content, textDigest: digestOf(d.Text)}
	}
	found, hidden := v.dependentsOf(subject)
	names := slices.Sorted(maps.Keys(found))
	names = names[sort.Search(len(names), func(i int) bool { return names[i] > after }):]
	result, left := Dependents{Total: len(found), Hidden: hidden}, questionBudget
	for _, name := range names {
		if result.More = len(result.Page) == limit || left <= 0; result.More {
			break
		}
		dependent, config := found[name], v.ConfigInScope(name)
		if dependent.Level = compat.Level(config.Level); standIn != nil {
			dependent.Verdict = v.judgeMove(dependent.Latest, standIn, &config, floors(name), &left)
		}
		result.Page = append(result.Page, dependent)
	}
	return result, nil
}

// judgeMove checks a subject's latest text, with a stand-in for what it refers to, as its next version.
func (v View) judgeMove(latest, standIn *Version, config *record.Config, floors []compat.Level, left *budget) Verdict {
	live := v.LiveVersions(latest.Subject)
	paid := []*Version{standIn, latest}
	if compat.Level(config.Level).Transitive() || slices.ContainsFunc(floors, compat.Level.Transitive) {
		paid = append(paid, live...)
	}
	left.covers(v.State, paid...)
	src, err := resolver{state: v.State, includeDeleted: true, standIn: standIn}.source(latest.Subject, latest.Content, latest.textDigest)
	if err != nil {
		return v.verdictOn(nil, err, latest)
	}
	p, err := v.engine.parse(&src)
	if err != nil {
		return v.verdictOn(nil, err, latest)
	}
	w := &work{engine: v.engine}
	findings, err := w.verdict(v.State, &candidate{source: src, schema: p.schema, content: *latest.Content}, config, floors, live, true)
	return v.verdictOn(findings, err, paid[1:]...)
}
