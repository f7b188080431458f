package jsonschema

import (
	"slices"
	"strconv"
	"time"

	"github.com/schemalog/schemalog/compat"
)

// maxBacktracking bounds the time that one check gives to patterns that
// cannot run in linear time.
const maxBacktracking = time.Second

// A contentModel says what an object or a tuple does with members that it does
// not declare. Confluent's recorded verdicts ignore the unevaluated keywords.
type contentModel struct {
	patterns []patternProperty
	// extra is nil where the text has true.
	extra *node
}

func newContentModel(extra *node) contentModel {
	if extra.isLiteral("true") {
		extra = nil
	}
	return contentModel{extra: extra}
}

func (m *contentModel) isOpen() bool { return len(m.patterns) == 0 && m.extra == nil }

// fallback returns the schema of an undeclared member that no pattern matches,
// or nil if the model counts as closed to it.
func (m *contentModel) fallback() *node {
	if m.extra.isLiteral("false") {
		return nil
	}
	return m.extra
}

func (w *walk) schemaFor(name string, m *contentModel) *node {
	for _, p := range m.patterns {
		if w.spend(p.pattern.cost(name)); w.err != nil {
			break
		}
		if w.matches(p.pattern, name) {
			return p.node
		}
	}
	return m.fallback()
}

func (w *walk) matches(p *pattern, name string) bool {
	start := time.Now()
	matched, err := p.match(name)
	if p.terms == nil {
		w.backtracking += time.Since(start)
	}
	if err != nil || w.backtracking > maxBacktracking {
		w.err = &compat.LimitError{What: "milliseconds for patterns that need backtracking", Limit: int(backtrackTimeout.Milliseconds())}
	}
	return matched
}

func (s *shape) objectModel() contentModel {
	object := s.node.object
	m := newContentModel(s.child(kwAdditionalProperties, object.additional))
	if s.has.has(kwPatternProperties) {
		m.patterns = object.patterns
	}
	return m
}

func (s *shape) declared() *objectRules {
	if !s.has.has(kwProperties) {
		return noObjectRules
	}
	return s.node.object
}

func (s *shape) requires(p *property) bool { return p.required && s.has.has(kwRequired) }

func (w *walk) compareObjects(writer, reader *shape) {
	written, read := writer.objectModel(), reader.objectModel()
	w.spend((len(writer.declared().properties) + len(reader.declared().properties)) / 4)
	closed := len(written.patterns) == 0 && written.extra.isLiteral("false")
	for was, now := range changedProperties(writer.declared(), reader.declared()) {
		switch {
		case was == nil && closed && !now.required:
			continue
		case was == nil:
			w.addedProperty(writer, reader, now, &written)
		case now == nil:
			at := hop{reader.node, step{kwProperties, was.name}}
			w.removedMember(at, was.node, &read, w.schemaFor(was.name, &read), propertyRules)
		default:
			if reader.requires(now) && !writer.requires(was) && !now.node.defaulted {
				w.report(difference{rule: requiredAdded, reader: reader.node, at: step{kwRequired, now.name}})
			}
			w.descend(hop{reader.node, step{kwProperties, now.name}}, was.node, now.node)
		}
		if w.done() {
			return
		}
	}
	w.compareDependencies(writer, reader)
	w.compareContentModels(reader.node, &written, &read, propertyRules)
}

func (w *walk) addedProperty(writer, reader *shape, p *property, written *contentModel) {
	at := hop{reader.node, step{kwProperties, p.name}}
	missing := difference{reader: reader.node, at: step{kwRequired, p.name}}
	required := reader.requires(p)
	switch {
	case !written.isOpen():
		w.addedToUnopen(at, w.schemaFor(p.name, written), p.node, propertyRules)
		if required && !p.node.defaulted {
			missing.rule = requiredAddedToUnopen
		}
	case p.node.shape.sort == emptySort:
	case !required && writer.node.object.unevaluated != nil:
		w.reportBelow(optionalAddedToUnevaluated, at, p.node)
	case !required:
		w.reportBelow(optionalAddedToOpen, at, p.node)
	case p.node.defaulted:
		missing.rule = defaultedAddedToOpen
	default:
		missing.rule = requiredAddedToOpen
	}
	if missing.rule != nil {
		w.report(missing)
	}
}

// addedToUnopen judges a member that only the reader declares, given the
// schema that the writer has for it all the same, if any.
func (w *walk) addedToUnopen(at hop, written, read *node, rules *memberRules) {
	if written != nil && !w.descend(at, written, read) {
		w.reportBelow(rules.addedNotCovered, at, read)
	}
}

// removedMember judges a member that only the writer declares.
func (w *walk) removedMember(at hop, written *node, model *contentModel, read *node, rules *memberRules) {
	switch {
	case model.isOpen():
	case read != nil:
		if !w.descend(at, written, read) {
			w.reportBelow(rules.removedNotCovered, at, read)
		}
	case written.shape.sort != falseSort:
		w.reportBelow(rules.removedFromClosed, at, nothing)
	}
}

func (w *walk) compareContentModels(reader *node, written, read *contentModel, rules *memberRules) {
	at := hop{reader, step{keyword: rules.extraKeyword}}
	switch was, now := written.extra, read.extra; {
	case now == nil, was.isLiteral("false"):
	case now.isLiteral("false"):
		w.reportBelow(rules.extraRemoved, at, now)
	case was == nil:
		w.reportBelow(rules.extraNarrowed, at, now)
	default:
		w.descend(at, was, now)
	}
}

func (s *shape) carries(d dependency) bool {
	return s.has.has(kwDependencies) || d.listed && s.has.has(kwDependentRequired) || !d.listed && s.has.has(kwDependentSchemas)
}

func (w *walk) compareDependencies(writer, reader *shape) {
	for _, now := range reader.node.object.dependencies {
		if w.spend(1 + (len(writer.node.object.dependencies)+len(now.node.object.required))/8); w.done() || !reader.carries(now) {
			continue
		}
		at := hop{reader.node, step{kwDependentSchemas, now.trigger}}
		was := writer.node.object.dependency(now.trigger, now.listed)
		switch absent := was == nil || !writer.carries(now); {
		case absent && now.listed:
			w.reportBelow(dependencyListAdded, at, now.node)
		case absent:
			w.reportBelow(dependencySchemaAdded, at, now.node)
		case !now.listed:
			w.descend(at, was, now.node)
		case was.object.requiresAll(now.node.object):
		case now.node.object.requiresAll(was.object):
			w.reportBelow(dependencyListExtended, at, now.node)
		default:
			w.reportBelow(dependencyListChanged, at, now.node)
		}
	}
}

func (o *objectRules) requiresAll(other *objectRules) bool {
	return slices.Equal(o.required, other.required) ||
		!slices.ContainsFunc(other.required, func(name string) bool { return !o.requires(name) })
}

// tuple returns the shape's positional items and what follows them.
func (s *shape) tuple() ([]*node, contentModel) {
	array := s.node.array
	var prefix []*node
	var extra *node
	if s.has&(kwItems.bit()|kwPrefixItems.bit()) != 0 {
		prefix = array.prefix
	}
	if s.has&(kwItems.bit()|kwAdditionalItems.bit()) != 0 {
		extra = array.extra
	}
	return prefix, newContentModel(extra)
}

func (w *walk) compareArrays(writer, reader *shape) {
	each := hop{reader.node, step{keyword: kwItems}}
	switch was, now := writer.child(kwItems, writer.node.array.each), reader.child(kwItems, reader.node.array.each); {
	case now == nil:
	case was == nil:
		w.reportBelow(itemsAdded, each, now)
	default:
		w.descend(each, was, now)
	}
	was, written := writer.tuple()
	now, read := reader.tuple()
	for i := 0; i < max(len(was), len(now)) && !w.done(); i++ {
		w.spend(1)
		switch at := (hop{reader.node, step{kwPrefixItems, strconv.Itoa(i)}}); {
		case i >= len(now):
			w.removedMember(at, was[i], &read, read.fallback(), itemRules)
		case i < len(was):
			w.descend(at, was[i], now[i])
		case !written.isOpen():
			w.addedToUnopen(at, written.fallback(), now[i], itemRules)
		case now[i].shape.sort != emptySort:
			w.reportBelow(itemAddedToOpen, at, now[i])
		}
	}
	w.compareContentModels(reader.node, &written, &read, itemRules)
	if reader.isUnique() && !writer.isUnique() {
		w.report(difference{rule: keywordAdded, reader: reader.node, at: step{keyword: kwUniqueItems}, now: "true"})
	}
}

func (s *shape) isUnique() bool { return s.has.has(kwUniqueItems) && s.node.array.unique }
