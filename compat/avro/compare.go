package avro

import (
	"slices"

	"github.com/schemalog/schemalog/compat"
)

// A site is a place where a reader's type meets a writer's, which is no union.
// For the rules on fields the two are records, and field is the reader's.
type site struct {
	reader, writer *node
	field          *field
	// sources counts the writer's fields that field would take its value from.
	sources int
}

// A fault is a rule that a site breaks.
type fault struct {
	rule *rule
	site
}

// An outcome is what is wrong in and below one pair of types; nil means nothing.
// Outcomes of named types are shared, so that they stay as small as the schemas.
type outcome struct {
	// refused is Confluent's verdict.
	refused bool
	faults  []fault
	below   []edge
}

// A step leads from a writer's type into a part of it.
type step struct {
	// from is nil where only the reader moves, into a branch of its union.
	from *node
	// part is the position of a field or a branch.
	part int
	// label is what the step adds to a finding's path.
	label string
}

type edge struct {
	step
	to *outcome
	// excused marks a reader's branch that fails although Confluent is content
	// with another, which no reader would choose.
	excused bool
}

func (o *outcome) with(e edge) *outcome {
	if e.to == nil {
		return o
	}
	if o == nil {
		o = &outcome{}
	}
	o.below = append(o.below, e)
	o.refused = o.refused || e.to.refused && !e.excused
	return o
}

type pair struct{ reader, writer *node }

// stepsPerEntry is what a walk pays for each thing that it keeps, so that the
// limit on steps bounds its memory too.
const stepsPerEntry = 32

// A comparison is the one walk of a reader's schema against a writer's.
type comparison struct {
	confluentOnly bool
	steps         int
	// known holds nil for a pair that is still being compared: recursion adds no fault.
	known map[pair]*outcome
	// byShortName indexes wide unions by the short names that each branch answers to.
	byShortName map[*node]map[string][]*node
}

func (c *comparison) exhausted() bool { return c.steps > compat.MaxCheckSteps }

func (c *comparison) compare(reader, writer *node) *outcome {
	if c.steps++; reader == writer || c.exhausted() {
		return nil
	}
	switch {
	case writer.kind == unionKind:
		var o *outcome
		for i, branch := range writer.branches {
			o = o.with(edge{from: writer, part: i, to: c.compare(reader, branch)})
		}
		return o
	case reader.kind == unionKind:
		return c.intoUnion(reader, writer)
	case !reader.kind.named() || reader.kind != writer.kind:
		return c.inspect(reader, writer)
	}
	key := pair{reader, writer}
	o, ok := c.known[key]
	if !ok {
		c.steps += stepsPerEntry + len(reader.aliases) + len(writer.symbols)
		c.known[key] = nil
		if o = c.inspect(reader, writer); o != nil {
			c.known[key] = o
		}
	} else if o != nil {
		c.steps += stepsPerEntry
	}
	return o
}

func (c *comparison) inspect(reader, writer *node) *outcome {
	o := c.apply(typeRules, site{reader: reader, writer: writer}, nil)
	switch {
	case reader.kind != writer.kind:
		return o
	case reader.kind == recordKind:
		return c.fields(reader, writer, o)
	case reader.items != nil:
		return o.with(edge{from: writer, to: c.compare(reader.items, writer.items)})
	}
	return o
}

func (c *comparison) apply(rules []rule, at site, o *outcome) *outcome {
	for i := range rules {
		if rule := &rules[i]; (!rule.extra || !c.confluentOnly) && rule.broken(at) {
			if o == nil {
				o = &outcome{}
			}
			c.steps += stepsPerEntry
			o.faults = append(o.faults, fault{rule, at})
			o.refused = o.refused || !rule.extra
		}
	}
	return o
}

func (c *comparison) fields(reader, writer *node, o *outcome) *outcome {
	c.steps += len(reader.fields)
	next := 0
	for i := range reader.fields {
		f := &reader.fields[i]
		// Most versions keep most fields in order.
		at, sources := next, 1
		if next == len(writer.fields) || writer.fields[next].name != f.name || len(f.aliases) > 0 {
			c.steps += len(f.aliases)
			at, sources = sourceOf(f, writer)
		}
		if sources != 1 {
			o = c.apply(fieldRules, site{reader, writer, f, sources}, o)
			continue
		}
		next = at + 1
		if written := writer.fields[at].typ; written != f.typ {
			o = o.with(edge{step: step{writer, at, f.name}, to: c.compare(f.typ, written)})
		}
	}
	return o
}

// sourceOf finds the field of a record that f matches by name or alias, and counts the matches.
func sourceOf(f *field, record *node) (position, matches int) {
	if position = record.position(f.name); position >= 0 {
		matches++
	}
	for _, alias := range f.aliases {
		if at := record.position(alias); at >= 0 && alias != f.name {
			if matches++; position < 0 {
				position = at
			}
		}
	}
	return position, matches
}

func (c *comparison) intoUnion(union, writer *node) *outcome {
	branches := c.plausibleBranches(union, writer)
	chosen := c.choose(branches, writer)
	if chosen == nil {
		return c.apply(unionRules, site{reader: union, writer: writer}, nil)
	}
	into := edge{to: c.compare(chosen, writer)}
	if into.to == nil {
		return nil
	}
	c.steps += len(union.branches) / fewNames
	into.label = branchLabel(union, chosen)
	into.excused = into.to.refused && slices.ContainsFunc(branches, func(other *node) bool {
		if other == chosen || !matches(other, writer) {
			return false
		}
		o := c.compare(other, writer)
		return o == nil || !o.refused
	})
	return (*outcome)(nil).with(into)
}

// choose returns the branch that a reader takes: the one of the same full name
// or type, else the first that matches.
func (c *comparison) choose(branches []*node, writer *node) *node {
	var first *node
	for _, branch := range branches {
		if c.steps += 1 + len(branch.aliases); matches(branch, writer) {
			if branch.name == writer.name {
				return branch
			}
			if first == nil {
				first = branch
			}
		}
	}
	return first
}

// plausibleBranches narrows a wide union to the branches that might match.
func (c *comparison) plausibleBranches(union, writer *node) []*node {
	if len(union.branches) <= fewNames || !writer.kind.named() {
		return union.branches
	}
	if c.byShortName == nil {
		c.byShortName = map[*node]map[string][]*node{}
	}
	byName := c.byShortName[union]
	if byName == nil {
		byName = map[string][]*node{}
		for _, branch := range union.branches {
			c.steps += 1 + len(branch.aliases)
			byName[branch.name.short] = append(byName[branch.name.short], branch)
			for _, alias := range branch.aliases {
				short := nameIn("", alias).short
				byName[short] = append(byName[short], branch)
			}
		}
		c.byShortName[union] = byName
	}
	return byName[writer.name.short]
}

// matches reports whether a reader would try this type for the writer's.
func matches(reader, writer *node) bool {
	if reader.kind != writer.kind {
		return promotes(writer.kind, reader.kind)
	}
	return answersTo(reader, writer.name)
}

func answersTo(reader *node, written name) bool {
	return reader.name.short == written.short || len(reader.aliases) > 0 && slices.Contains(reader.aliases, written.String())
}

// promotes lists the promotions of Avro's specification.
func promotes(from, to kind) bool {
	return intKind <= from && from < to && to <= doubleKind ||
		from == stringKind && to == bytesKind || from == bytesKind && to == stringKind
}
