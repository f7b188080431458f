package avro

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schemalog/schemalog/compat"
)

const (
	// maxFindings bounds a verdict: nobody reads further, and each example costs time.
	maxFindings = 25
	// maxProofs bounds the attempts at examples, which can fail.
	maxProofs = 4 * maxFindings
)

// Reads lists the reasons why s cannot read what writer wrote, at most 25.
// A fault in a type that is used in several places is listed at the first.
func (s *Schema) Reads(writer compat.Schema, opts compat.Options) ([]compat.Finding, error) {
	written := writer.(*Schema).root
	c := comparison{confluentOnly: opts.ConfluentOnly, known: map[pair]*outcome{}}
	o := c.compare(s.root, written)
	if c.exhausted() {
		return nil, &compat.LimitError{What: "the steps of a compatibility check", Limit: compat.MaxCheckSteps}
	}
	// A schema reads itself, even if one field's alias is another's name.
	if o == nil || s.Fingerprint() == writer.Fingerprint() {
		return nil, nil
	}
	r := reporter{
		opts:     opts,
		sides:    strings.NewReplacer("{reader}", opts.Direction.Reader(), "{writer}", opts.Direction.Writer()),
		examples: newExampleMaker(written),
		visited:  map[visit]bool{},
	}
	r.report(visit{outcome: o}, rootPath(s.root))
	return r.findings, nil
}

// A reporter turns an outcome into findings.
type reporter struct {
	opts     compat.Options
	sides    *strings.Replacer
	examples *exampleMaker
	visited  map[visit]bool
	// route leads from the writer's root to the outcome at hand.
	route    []step
	proofs   int
	findings []compat.Finding
}

// A visit is an outcome and what the way to it means for its faults.
type visit struct {
	*outcome
	excused bool
	// barren says that the writer has no value that comes this way.
	barren bool
}

func (r *reporter) report(v visit, path string) {
	if r.visited[v] || len(r.findings) >= maxFindings || v.excused && (r.opts.ConfluentOnly || v.barren) {
		return
	}
	r.visited[v] = true
	for _, f := range v.faults {
		r.add(f, v, path)
	}
	for _, e := range v.below {
		next := visit{e.to, v.excused || e.excused, v.barren}
		if e.from != nil {
			r.route = append(r.route, e.step)
			next.barren = v.barren || !r.examples.inhabited(e.from)
		}
		r.report(next, joinPath(path, e.label))
		if e.from != nil {
			r.route = r.route[:len(r.route)-1]
		}
	}
}

func (r *reporter) add(f fault, v visit, path string) {
	if len(r.findings) >= maxFindings {
		return
	}
	finding := compat.Finding{Kind: f.rule.kind, Path: path, Extra: f.rule.extra || v.excused}
	if f.field != nil {
		finding.Path = joinPath(path, f.field.name)
	}
	wanted := finding.Extra || !r.opts.SkipExamples
	if wanted && f.rule.prove != nil && !v.barren && r.examples.inhabited(f.writer) && r.proofs < maxProofs {
		r.proofs++
		if harm, ok := f.rule.prove(f.site); ok {
			finding.Example = r.examples.example(r.route, f.writer, harm)
		}
	}
	if finding.Extra && finding.Example == nil {
		return
	}
	message, fix := f.rule.explain(f.site)
	if r.opts.Direction == compat.OldReadsNew {
		fix = cmp.Or(f.rule.forwardFix, fix)
	}
	finding.Message, finding.Fix = r.sides.Replace(message), fix
	// Several branches of a writer's union can fail for one reason.
	if !slices.ContainsFunc(r.findings, func(other compat.Finding) bool {
		return other.Path == finding.Path && other.Message == finding.Message && other.Extra == finding.Extra
	}) {
		r.findings = append(r.findings, finding)
	}
}
