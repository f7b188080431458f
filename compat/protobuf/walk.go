package protobuf

import (
	"slices"

	"github.com/schemalog/schemalog/compat"
)

// maxFindings caps one verdict; more would not help anyone to mend the schema.
const maxFindings = 50

// A checker walks a writer's and a reader's messages side by side, each pair once.
type checker struct {
	writer, reader *Schema
	opts           compat.Options
	steps          int

	// judged holds the visits still to make on which Confluent's rules bear, and rest the others.
	judged, rest []*visit
	seen         map[visitKey]bool
	enums        map[[2]*enum]enumDifference

	refusals, suspects []*issue
}

// A visit compares two messages.
type visit struct {
	visitKey
	// judged is set where Confluent compares the two as well.
	judged bool
	// via is the pair of fields that leads here. It is empty where the messages match by name.
	via pair
}

type visitKey struct {
	w, r *message
	// cause is the refusal that this visit seeks an example for, if it serves nothing else.
	cause *issue
}

// An issue is a place where a rule applies.
type issue struct {
	rule *rule
	pair
	example *compat.Example
}

// Reads lists the reasons why s cannot read what writer wrote.
func (s *Schema) Reads(writer compat.Schema, opts compat.Options) ([]compat.Finding, error) {
	c := &checker{writer: writer.(*Schema), reader: s, opts: opts, seen: map[visitKey]bool{}}
	c.walk()
	var findings []compat.Finding
	if len(c.refusals)+len(c.suspects) > 0 {
		findings = c.findings()
	}
	if len(findings) == 0 && c.exhausted() {
		return nil, &compat.LimitError{What: "steps in one compatibility check", Limit: compat.MaxCheckSteps}
	}
	return findings, nil
}

func (c *checker) exhausted() bool { return c.steps > compat.MaxCheckSteps }

// visitSteps is what a visit costs beside its fields; it also bounds the memory of the walk.
const visitSteps = 20

func (c *checker) walk() {
	if w, r := c.writer.file, c.reader.file; w.pkg != r.pkg {
		files := visitKey{w: &message{file: w}, r: &message{file: r}}
		c.report(packageChanged, pair{in: &visit{visitKey: files}})
	}
	c.matchByName(c.writer.file.messages, c.reader.file.messages)
	c.matchUnjudged()
	for !c.exhausted() {
		queue := &c.judged
		if len(c.judged) == 0 {
			queue = &c.rest
		}
		if len(*queue) == 0 {
			return
		}
		next := (*queue)[0]
		*queue = (*queue)[1:]
		c.compareMessages(next)
	}
}

// matchByName pairs the messages of two scopes, and those inside them.
func (c *checker) matchByName(written, read []*message) {
	var byName map[string]*message
	for i, w := range written {
		var r *message
		if i < len(read) && read[i].name == w.name {
			r = read[i]
		} else {
			if byName == nil {
				byName = make(map[string]*message, len(read))
				each(read, func(m *message) { byName[m.name] = m })
			}
			r = byName[w.name]
		}
		if r != nil {
			c.enqueue(visit{w: w, r: r, judged: true})
		} else if !w.claimsEntry {
			c.report(messageRemoved, pair{in: &visit{w: w}})
		}
	}
}

// matchUnjudged pairs the imported messages that the schemas stand for or extend, which Confluent does not compare.
func (c *checker) matchUnjudged() {
	if c.opts.ConfluentOnly || len(c.writer.references) == 0 || len(c.reader.references) == 0 {
		return
	}
	read := map[string]*message{}
	each(c.reader.adopted(), func(m *message) { read[m.fullName()] = m })
	for _, w := range c.writer.adopted() {
		if r := read[w.fullName()]; r != nil {
			// Left to the end, so that a judged visit to the same pair comes first.
			c.rest = append(c.rest, &visit{w: w, r: r})
		}
	}
}

func (s *Schema) adopted() []*message {
	var messages []*message
	if content := s.content(); content != s.file {
		messages = slices.DeleteFunc(slices.Collect(content.allMessages()), func(m *message) bool { return m.isMapEntry })
	}
	if s.extended == nil {
		return messages
	}
	for _, scope := range s.file.allScopes() {
		for _, e := range scope.extends {
			if m := e.message; m != nil && m.file != s.file && !m.file.builtIn {
				messages = append(messages, m)
			}
		}
	}
	return distinct(messages, func(m *message) *message { return m })
}

func (c *checker) enqueue(v visit) {
	if v.w == v.r || c.seen[visitKey{w: v.w, r: v.r}] {
		return
	}
	c.steps += visitSteps
	switch {
	case v.judged:
		c.seen[v.visitKey] = true
		c.judged = append(c.judged, new(v))
		c.matchByName(v.w.messages, v.r.messages)
	case c.seeksHarm(v.cause):
		c.rest = append(c.rest, new(v))
	}
}

// seeksHarm reports whether the extra rules are wanted: for the verdict, or for the example of a refusal.
func (c *checker) seeksHarm(cause *issue) bool {
	if cause != nil {
		return !c.opts.SkipExamples
	}
	return !c.opts.ConfluentOnly
}

func (c *checker) compareMessages(v *visit) {
	if !v.judged {
		if c.seen[v.visitKey] || c.seen[visitKey{w: v.w, r: v.r}] {
			return
		}
		c.seen[v.visitKey] = true
	}
	written, read := c.writer.fieldsOf(v.w), c.reader.fieldsOf(v.r)
	c.steps += len(written) + len(read)
	for w, r := written, read; len(w)+len(r) > 0; {
		switch {
		case len(r) == 0 || len(w) > 0 && w[0].number < r[0].number:
			if w[0].isRequired || w[0].oneof != nil {
				c.compareFields(pair{w: w[0], in: v})
			}
			w = w[1:]
		case len(w) == 0 || r[0].number < w[0].number:
			if r[0].isRequired {
				c.compareFields(pair{r: r[0], in: v})
			}
			r = r[1:]
		default:
			if !isSameScalar(w[0], r[0]) {
				c.compareFields(pair{w: w[0], r: r[0], in: v})
			}
			w, r = w[1:], r[1:]
		}
	}
	for _, o := range v.r.oneofs {
		c.compareOneof(v, o, written)
	}
}

// isSameScalar spares the rules the most common case.
func isSameScalar(w, r *field) bool {
	return w.shape == r.shape && w.kind != 0 && w.message == nil && w.enum == nil &&
		w.oneof == nil && r.oneof == nil && w.extend == nil && r.extend == nil
}

func (c *checker) compareFields(p pair) {
	cause, renamed := p.in.cause, false
	for _, rule := range fieldRules {
		if rule.extra && !c.seeksHarm(p.in.cause) || !rule.when(c, p) {
			continue
		}
		if found := c.report(rule, p); !rule.extra {
			cause, renamed = found, true
		}
	}
	if !p.both() || p.w.message == nil || p.w.kind != p.r.kind || renamed && cause == nil {
		return
	}
	c.enqueue(visit{visitKey: visitKey{p.w.message, p.r.message, cause}, judged: p.compared() && !renamed, via: p})
}

// compareOneof looks for two fields that the writer can set at once and that share a oneof of the reader.
func (c *checker) compareOneof(v *visit, o *oneof, written []*field) {
	var known, moved, existing []pair
	for _, r := range o.fields {
		p := pair{w: findNumber(written, r.number), r: r, in: v}
		if p.w == nil {
			continue
		}
		known = append(known, p)
		if v.judged && isSeen(r) && isPlain(p.w) {
			moved = append(moved, p)
		} else if v.judged && isSeen(r) && isSeen(p.w) {
			existing = append(existing, p)
		}
	}
	report := func(rule *rule, first, second pair) {
		second.other = first.w
		c.report(rule, second)
	}
	switch {
	case len(moved) > 1:
		report(severalMovedToOneof, moved[0], moved[1])
	case len(moved) == 1 && len(existing) > 0:
		report(movedToExistingOneof, existing[0], moved[0])
	case len(known) > 1 && c.seeksHarm(v.cause):
		apart := func(p pair) bool { return p.w.oneof == nil || p.w.oneof != known[0].w.oneof }
		if i := slices.IndexFunc(known[1:], apart); i >= 0 {
			report(oneofsMerged, known[0], known[1+i])
		}
	}
}

// report returns nil for a refusal past the cap.
func (c *checker) report(rule *rule, p pair) *issue {
	found := &issue{rule: rule, pair: p}
	switch {
	case rule.extra:
		c.steps += visitSteps
		c.suspects = append(c.suspects, found)
	case len(c.refusals) < maxFindings:
		c.refusals = append(c.refusals, found)
	default:
		return nil
	}
	return found
}

// An enumDifference holds numbers of the writer's enum.
type enumDifference struct {
	// renumbered stand for another value in the reader's enum, and lacking for none.
	renumbered, lacking []int32
}

func (c *checker) compareEnums(w, r *enum) enumDifference {
	if w == nil || r == nil || w == r {
		return enumDifference{}
	}
	difference, known := c.enums[[2]*enum{w, r}]
	if !known {
		c.steps += len(w.values) + len(r.values)
		if c.enums == nil {
			c.enums = map[[2]*enum]enumDifference{}
		}
		difference = diffEnums(w.values, r.values)
		c.enums[[2]*enum{w, r}] = difference
	}
	return difference
}

func diffEnums(written, read []enumValue) (difference enumDifference) {
	same := func(a, b enumValue) bool { return a.number == b.number && a.name == b.name }
	if len(written) <= len(read) && slices.EqualFunc(written, read[:len(written)], same) {
		return difference
	}
	readNumbers, readNames, writtenNames := map[string]int32{}, map[int32][]string{}, map[string]bool{}
	for _, v := range read {
		readNumbers[v.name], readNames[v.number] = v.number, append(readNames[v.number], v.name)
	}
	each(written, func(v enumValue) { writtenNames[v.name] = true })
	for _, aliases := range groupBy(written, func(v enumValue) int32 { return v.number }) {
		number, kept, moved := aliases[0].number, false, false
		for _, v := range aliases {
			now, known := readNumbers[v.name]
			kept, moved = kept || known && now == number, moved || known
		}
		switch names := readNames[number]; {
		case names == nil:
			difference.lacking = append(difference.lacking, number)
		case !kept && (moved || slices.ContainsFunc(names, func(name string) bool { return writtenNames[name] })):
			difference.renumbered = append(difference.renumbered, number)
		}
	}
	return difference
}
