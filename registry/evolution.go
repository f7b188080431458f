package registry

import (
	"cmp"
	"slices"

	"github.com/schemalog/schemalog/compat"
)

// A Comparison is all that sets a schema apart from an older one.
type Comparison struct {
	Changes []compat.Change
	// Backward says why the new schema cannot read old data, and Forward why the old cannot read new data.
	Backward, Forward []compat.Finding
}

// compare takes the older schema's version number, or 0 for a text.
func compare(old, next compat.Schema, number int32, opts compat.Options) (c Comparison, err error) {
	c.Changes = changesBetween(old, next)
	if c.Backward, err = compat.Check(compat.Backward, next, old, number, opts); err == nil {
		c.Forward, err = compat.Check(compat.Forward, next, old, number, opts)
	}
	if err != nil {
		return Comparison{}, invalidSchema(string(next.Type()), err)
	}
	return c, nil
}

func changesBetween(old, next compat.Schema) []compat.Change {
	if old.Type() != next.Type() {
		return []compat.Change{{Kind: compat.Changed, What: "format", Before: string(old.Type()), After: string(next.Type())}}
	}
	return next.Changes(old)
}

// Findings lists why the change does not meet a level.
func (c *Comparison) Findings(level compat.Level) (findings []compat.Finding) {
	if level.Covers(compat.Forward) {
		findings = c.Forward
	}
	if level.Covers(compat.Backward) {
		findings = slices.Concat(findings, c.Backward)
	}
	// A finding without a direction, such as a change of format, is on both sides.
	return slices.CompactFunc(slices.Clone(findings), func(a, b compat.Finding) bool { return a.Direction == "" && a == b })
}

// Levels lists which of BACKWARD, FORWARD and FULL the change meets.
func (c *Comparison) Levels() []compat.Level {
	return slices.DeleteFunc([]compat.Level{compat.Backward, compat.Forward, compat.Full},
		func(level compat.Level) bool { return len(c.Findings(level)) > 0 })
}

// An UpgradeOrder says who must take a new schema first.
type UpgradeOrder string

// The orders.
const (
	AnyOrder       UpgradeOrder = "ANY"
	ConsumersFirst UpgradeOrder = "CONSUMERS_FIRST"
	ProducersFirst UpgradeOrder = "PRODUCERS_FIRST"
	NoSafeOrder    UpgradeOrder = "NONE"
)

// Order says who must upgrade first.
func (c *Comparison) Order() UpgradeOrder {
	switch backward, forward := len(c.Backward) == 0, len(c.Forward) == 0; {
	case backward && forward:
		return AnyOrder
	case backward:
		return ConsumersFirst
	case forward:
		return ProducersFirst
	default:
		return NoSafeOrder
	}
}

// Advice puts the order in a sentence.
func (o UpgradeOrder) Advice() string {
	switch o {
	case AnyOrder:
		return "Producers and consumers can upgrade in any order."
	case ConsumersFirst:
		return "Upgrade consumers first: the old schema cannot read all new data."
	case ProducersFirst:
		return "Upgrade producers first, and consumers once they are past the old data."
	default:
		return "No order of upgrades is safe: neither schema reads all of the other's data."
	}
}

// A Side is one of two schemas to compare: a stored version, soft-deleted or not, or else a text.
type Side struct {
	// Subject is optional for a text, where it gives the context of references.
	Subject string
	Version int32
	// Request is the text, and Imports are unregistered texts that it uses, dependencies first.
	Request *Request
	Imports []compat.Reference
	// Label names a text in errors.
	Label string
}

// A Diff is a comparison judged at a level.
type Diff struct {
	// Old and New are nil for a text.
	Old, New *Version
	Level    compat.Level
	Comparison
}

// Diff compares two schemas under the config of the subject that a side names.
// An empty level means that subject's, or else the server's default.
func (v View) Diff(old, next Side, level compat.Level) (d Diff, err error) {
	config := v.withDefaultLevel(nil)
	if subject := cmp.Or(old.Subject, next.Subject); subject != "" {
		config = v.ConfigInScope(subject)
	}
	if d.Level, err = levelNamed(cmp.Or(level, compat.Level(config.Level))); err != nil {
		return Diff{}, err
	}
	var before, after compat.Schema
	if d.Old, before, err = v.side(old); err != nil {
		return Diff{}, err
	}
	if d.New, after, err = v.side(next); err != nil {
		return Diff{}, err
	}
	d.Comparison, err = compare(before, after, valueOr(d.Old, Version{}).Number, v.Options(&config))
	return d, err
}

func levelNamed(name compat.Level) (compat.Level, error) {
	level, ok := compat.ParseLevel(string(name))
	if !ok {
		return "", Errorf(CodeInvalidLevel, "%.40q is not a compatibility level; use one of %v.", name, compat.Levels())
	}
	return level, nil
}

func (v View) side(side Side) (*Version, compat.Schema, error) {
	if side.Request != nil {
		schema, err := v.parseText(side)
		if err != nil && side.Label != "" {
			err = Errorf(CodeOf(err), "%s: %v", side.Label, err)
		}
		return nil, schema, err
	}
	if err := checkVersion(side.Version); err != nil {
		return nil, nil, err
	}
	version := v.Version(side.Subject, side.Version, true)
	if version == nil {
		return nil, nil, v.missing(side.Subject, side.Version, true)
	}
	if !v.seesAllOf(version) {
		return nil, nil, Errorf(CodeDenied, "Version %d of %q refers to a subject that you may not read.", version.Number, version.Subject)
	}
	schema, err := v.parseVersion(version)
	return version, schema, err
}

func (v View) parseText(side Side) (compat.Schema, error) {
	d, err := newDraft(side.Subject, side.Request, false)
	if err != nil {
		return nil, err
	}
	if len(side.Imports) > MaxReferences {
		return nil, referenceLimit("the number of references", MaxReferences)
	}
	src, err := d.source(v.State, true)
	if err != nil {
		return nil, err
	}
	named := map[string]bool{}
	for _, ref := range side.Imports {
		named[ref.Name], src.key = true, digestOf(taskKey[compat.Reference]{source: src.key, detail: ref})
	}
	src.closure = append(slices.DeleteFunc(src.closure, func(ref compat.Reference) bool { return named[ref.Name] }), side.Imports...)
	p, err := v.engine.parse(&src)
	return p.schema, err
}

func (s *State) parseVersion(version *Version) (compat.Schema, error) {
	src, err := s.sourceOf(version)
	if err != nil {
		return nil, err
	}
	p, err := s.engine.parse(&src)
	return p.schema, err
}

// seesAllOf reports whether the caller may read everything that a version draws on.
func (v View) seesAllOf(version *Version) bool {
	return v.Visible == nil ||
		!slices.ContainsFunc(v.ReferenceNeeds(version.Subject, version.References), func(n Need) bool { return !v.sees(n.Scope) })
}

// shown keeps a verdict but withholds its reasons, if they could quote a subject that the caller may not read.
func (v View) shown(findings []compat.Finding, about ...*Version) []compat.Finding {
	if len(findings) == 0 || !slices.ContainsFunc(about, func(version *Version) bool { return version != nil && !v.seesAllOf(version) }) {
		return findings
	}
	return []compat.Finding{{
		Kind: "DETAILS_WITHHELD", Direction: findings[0].Direction, Version: findings[0].Version,
		Message: reasonWithheld,
	}}
}

// Shown is for findings against a subject's stored versions, each of which names its version.
func (v View) Shown(subject string, findings []compat.Finding) []compat.Finding {
	if v.Visible == nil {
		return findings
	}
	var about []*Version
	for _, finding := range findings {
		about = append(about, v.Version(subject, finding.Version, true))
	}
	return v.shown(findings, slices.Compact(about)...)
}

// ShownRefusal withholds the reasons for an incompatibility, if a version of
// a subject being written draws on one that the caller may not read.
func (v View) ShownRefusal(refusal *Error, needs []Need) *Error {
	hidden := func(need Need) bool {
		return need.Access == AccessWrite && slices.ContainsFunc(v.Versions(need.Scope), func(version *Version) bool { return !v.seesAllOf(version) })
	}
	if refusal == nil || refusal.Code != CodeIncompatible || v.Visible == nil || !slices.ContainsFunc(needs, hidden) {
		return refusal
	}
	return &Error{Code: refusal.Code, Message: "The schema is incompatible, and " + reasonWithheld + ".",
		Findings: []compat.Finding{{Kind: "DETAILS_WITHHELD", Message: reasonWithheld}}}
}

const reasonWithheld = "the reason may lie in a referenced subject that you may not read"

// A budget bounds the text that one question parses and compares, in bytes,
// so that its answer is the same on every replica.
type budget int

const (
	questionBudget budget = 24 << 20
	// leastCost is what even the smallest schema counts for.
	leastCost = 512
)

// covers pays for work on stored versions, unless nothing is left.
func (b *budget) covers(s *State, versions ...*Version) bool {
	if *b <= 0 {
		return false
	}
	for _, version := range versions {
		*b -= budget(leastCost + len(version.Text))
		// References that do not resolve fail the work itself.
		closure, _ := s.Closure(version.Subject, version.References)
		for _, ref := range closure {
			*b -= budget(len(ref.Text))
		}
	}
	return true
}
