package jsonschema

import (
	"slices"
	"strconv"
	"time"

	"github.com/schemalog/schemalog/compat"
)

const (
	maxFindings = 20
	// maxWalkDepth bounds the nesting of a comparison, $refs included.
	maxWalkDepth = 10 * compat.MaxDepth
	// rememberAfter is when the walk starts to reuse its results for the
	// targets of $refs. Confluent never does, and in a recursive schema its
	// result can depend on the way taken, so ordinary schemas go without.
	rememberAfter = 5000
)

// A difference is a rule that one place in a pair of schemas breaks.
type difference struct {
	rule *rule
	// route leads from the reader's root to reader, the node that rejects.
	route  []hop
	reader *node
	// at names the reader's keyword that rejects; if zero, it may be any.
	at step
	// was and now describe the writer's side and the reader's.
	was, now string
}

// A hop is a step from one of the reader's nodes.
type hop struct {
	from *node
	step
}

// A walk compares a writer's shapes with a reader's, as Confluent does.
type walk struct {
	lenient bool
	found   []difference
	route   []hop
	// broken counts differences. In a trial they are not recorded, and the
	// first one ends it.
	broken  int
	inTrial bool

	// entered holds the writer's shapes that are being compared further up.
	entered map[*shape]bool
	// unwrapping holds the pairs being tried member by member, since a
	// combination may hold itself.
	unwrapping map[shapePair]bool
	remembered map[rememberedPair]bool

	steps, depth int
	backtracking time.Duration
	err          error
}

type shapePair struct{ writer, reader *shape }

type rememberedPair struct {
	shapePair
	inTrial bool
}

func (w *walk) done() bool {
	return w.err != nil || w.inTrial && w.broken > 0 || len(w.found) >= maxFindings
}

func (w *walk) spend(steps int) {
	if w.steps += steps; w.steps > compat.MaxCheckSteps && w.err == nil {
		w.err = &compat.LimitError{What: "steps in a compatibility check", Limit: compat.MaxCheckSteps}
	}
}

func (w *walk) report(d difference) {
	if w.lenient && d.rule.waived {
		return
	}
	if w.broken++; !w.inTrial && len(w.found) < maxFindings {
		d.route = slices.Clone(w.route)
		w.found = append(w.found, d)
	}
}

// differences returns what was found, less the echoes of a difference deeper
// in a recursive schema.
func (w *walk) differences() []difference {
	if len(w.found) < 2 {
		return w.found
	}
	return slices.DeleteFunc(slices.Clone(w.found), func(d difference) bool { return slices.ContainsFunc(w.found, d.echoes) })
}

func (d *difference) echoes(other difference) bool {
	extra := len(d.route) - len(other.route)
	return extra > 0 && d.rule == other.rule && d.at == other.at && d.reader.src == other.reader.src &&
		slices.EqualFunc(d.route[extra:], other.route, func(a, b hop) bool { return a.step == b.step && a.from.src == b.from.src })
}

// reportBelow reports a subschema of the reader that rejects what the writer allows there.
func (w *walk) reportBelow(r *rule, at hop, reader *node) {
	w.route = append(w.route, at)
	w.report(difference{rule: r, reader: reader})
	w.route = w.route[:len(w.route)-1]
}

// descend compares two subschemas and reports whether they are compatible.
func (w *walk) descend(at hop, writer, reader *node) bool {
	before := w.broken
	w.route = append(w.route, at)
	w.compare(&writer.shape, &reader.shape)
	w.route = w.route[:len(w.route)-1]
	return w.broken == before
}

// passes compares two shapes without recording anything.
func (w *walk) passes(writer, reader *shape) bool {
	broken, inTrial := w.broken, w.inTrial
	w.broken, w.inTrial = 0, true
	w.compare(writer, reader)
	passed := w.broken == 0
	w.broken, w.inTrial = broken, inTrial
	return passed
}

func (w *walk) compare(writer, reader *shape) {
	if w.spend(1); w.done() || writer.isWhole() && reader.isWhole() && identical(writer.node, reader.node) {
		return
	}
	if w.depth++; w.depth > maxWalkDepth {
		w.err = &compat.LimitError{What: "nesting through $ref", Limit: maxWalkDepth}
	}
	// Confluent follows one $ref, not a chain of them.
	pair := shapePair{writer.followed(), reader.followed()}
	if w.steps > rememberAfter && pair != (shapePair{writer, reader}) {
		w.compareOnce(pair)
	} else {
		w.compareFollowed(pair.writer, pair.reader)
	}
	w.depth--
}

func (s *shape) followed() *shape {
	if s.sort == referenceSort {
		return s.node.ref.entry
	}
	return s
}

func (w *walk) compareOnce(pair shapePair) {
	key := rememberedPair{pair, w.inTrial}
	if passed, ok := w.remembered[key]; ok {
		if !passed {
			w.broken++
		}
		return
	}
	before := w.broken
	w.compareFollowed(pair.writer, pair.reader)
	w.spend(8) // An entry costs memory too.
	put(&w.remembered, key, w.broken == before)
}

// put stores in a map that is made on first use.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func (w *walk) compareFollowed(writer, reader *shape) {
	if writer.sort != reader.sort {
		w.compareSorts(writer, reader)
		return
	}
	if writer.node.hasRef {
		if w.entered[writer] {
			return
		}
		put(&w.entered, writer, true)
		defer delete(w.entered, writer)
	}
	switch writer.sort {
	case stringSort:
		w.comparePatterns(writer, reader)
	case numberSort:
		w.compareNumbers(writer, reader)
	case enumSort:
		w.compareValues(kwEnum, writer.node.logic.enum, reader.node.logic.enum, reader.node)
	case constSort:
		w.compareValues(kwConst, writer.node.logic.constant, reader.node.logic.constant, reader.node)
	case notSort:
		if !w.passes(&reader.node.logic.not.shape, &writer.node.logic.not.shape) {
			w.report(difference{rule: notExtended, reader: reader.node})
		}
	case combinedSort:
		w.compareCombinations(writer, reader)
	case objectSort:
		w.compareObjects(writer, reader)
	case arraySort:
		w.compareArrays(writer, reader)
	}
	w.compareBounds(writer, reader)
}

// compareSorts judges shapes of different sorts.
func (w *walk) compareSorts(writer, reader *shape) {
	if w.unwrapsTo(writer, reader) || writer.sort == falseSort || reader.sort == emptySort || writer.isBytes() && reader.isBytes() {
		return
	}
	d := difference{rule: typeChanged, reader: reader.node}
	if !w.inTrial {
		d.was, d.now = writer.describe(), reader.describe()
	}
	if writer.sort == referenceSort || reader.sort == referenceSort {
		d.rule = refChained
	} else if d.was == d.now {
		d.rule = typeRebuilt
	}
	w.report(d)
}

// unwrapsTo reports whether one side is a combination that a single member can stand for.
func (w *walk) unwrapsTo(writer, reader *shape) bool {
	pair := shapePair{writer, reader}
	if writer.sort != combinedSort && reader.sort != combinedSort || w.unwrapping[pair] {
		return false
	}
	if writer.node.hasRef || reader.node.hasRef {
		put(&w.unwrapping, pair, true)
		defer delete(w.unwrapping, pair)
	}
	if reader.sort == combinedSort {
		return (len(reader.members) == 1 || reader.criterion != kwAllOf) &&
			slices.ContainsFunc(reader.members, func(member *shape) bool { return w.passes(writer, member) })
	}
	return (len(writer.members) == 1 || writer.criterion == kwAllOf) &&
		slices.ContainsFunc(writer.members, func(member *shape) bool { return w.passes(member, reader) })
}

func (s *shape) isBytes() bool { return s.node.connectBytes && s.isWhole() }

func (w *walk) comparePatterns(writer, reader *shape) {
	if !reader.has.has(kwPattern) {
		return
	}
	d := difference{rule: keywordAdded, reader: reader.node, at: step{keyword: kwPattern}, now: reader.node.pattern.source}
	if writer.has.has(kwPattern) {
		d.rule, d.was = keywordChanged, writer.node.pattern.source
	}
	if d.rule == keywordAdded || d.was != d.now {
		w.report(d)
	}
}

func (w *walk) compareBounds(writer, reader *shape) {
	for i := range reader.node.limits {
		now := &reader.node.limits[i]
		if !reader.has.has(now.keyword) {
			continue
		}
		d := difference{rule: keywordAdded, reader: reader.node, at: step{keyword: now.keyword}, now: now.text}
		if was := writer.limit(now.keyword); was != nil {
			d.rule, d.was = limitRule(was, now, reader), was.text
		}
		if d.rule != nil {
			w.report(d)
		}
	}
}

// limitRule returns the rule that a changed limit breaks, or nil. It rounds as
// Confluent does; the search for an example does not.
func limitRule(was, now *limit, reader *shape) *rule {
	switch upper := keywords[now.keyword].upper; {
	case was.text == now.text:
		return nil
	case now.keyword == kwMultipleOf:
		return multipleRule(was, now)
	case !upper && now.rounded() > was.rounded():
		return boundRaised
	case !upper || now.rounded() >= was.rounded():
		return nil
	}
	if maximum := reader.limit(kwMaximum); now.keyword == kwExclusiveMaximum && maximum != nil && maximum.rounded() >= was.rounded() {
		return nil
	}
	return boundLowered
}

func (l *limit) rounded() float64 {
	rounded, _ := strconv.ParseFloat(l.text, 64) // Out of range, it is infinite.
	return rounded
}

func multipleRule(was, now *limit) *rule {
	old, next := was.value, now.value
	// Confluent drops the fractions, and fails if that leaves it a divisor of zero.
	if whole := old.truncated(); whole.sign() != 0 {
		old, next = whole, next.truncated()
	} else if old == next {
		return nil
	}
	switch {
	case next.isMultipleOf(old):
		return multipleExpanded
	case old.isMultipleOf(next):
		return nil
	}
	return keywordChanged
}

func (d decimal) truncated() decimal {
	switch {
	case d.isInteger():
		return d
	case d.magnitude() <= 0:
		return decimal{}
	}
	return parseDecimal(decimal{negative: d.negative, digits: d.digits[:d.magnitude()]}.spell())
}

func (w *walk) compareNumbers(writer, reader *shape) {
	w.spend(divisionCost(writer.node, reader.node))
	if reader.types == integerType && writer.types != integerType {
		w.report(difference{rule: typeNarrowed, reader: reader.node, at: step{keyword: kwType}})
	}
}

func (w *walk) compareValues(k keyword, writer, reader *valueSet, at *node) {
	w.spend(len(writer.items))
	if all(writer.hashes, reader.lists) {
		return
	}
	d := difference{rule: enumChanged, reader: at, at: step{keyword: k}}
	if !w.inTrial {
		var lost []string
		for i := range writer.items {
			if item := &writer.items[i]; !reader.lists(hashJSON(item)) {
				lost = append(lost, snippet(item))
			}
		}
		if d.was = briefList(lost); all(reader.hashes, writer.lists) {
			d.rule = enumNarrowed
		}
	}
	w.report(d)
}
