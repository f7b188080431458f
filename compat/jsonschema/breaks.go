package jsonschema

import "slices"

// Rules for breaks that Confluent lets through. Each is found by its example.
var (
	narrowed = &rule{kind: "{KEYWORD}_NARROWED",
		message:  "the {writer} schema allows a value here that the {reader} one rejects under {keyword}",
		backward: "keep {keyword} as wide as in the old schema, and check the stricter rule in producers",
		forward:  "keep the new schema within the old one's {keyword}, or upgrade consumers first under the BACKWARD level"}
	conditionNarrowed = &rule{kind: "CONDITION_NARROWED",
		message:  "the if, then and else of the {reader} schema reject a value here that the {writer} one allows",
		backward: "keep the branches as wide as in the old schema, and check the stricter rule in producers",
		forward:  "keep the old branches, or upgrade consumers first under the BACKWARD level"}
	oneOfOverlap = &rule{kind: "ONE_OF_OVERLAP",
		message:  "a value that the {writer} schema allows fits several members of a oneOf in the {reader} one, where it must fit exactly one",
		backward: "use anyOf, or tell the members apart by a required property with a const",
		forward:  "keep the members of the old oneOf, so that a value that fits several stays excluded"}
	requiredUnwritten = &rule{kind: "REQUIRED_PROPERTY_NOT_WRITTEN",
		message:  requiredAdded.message + "; a default does not help, since validators do not fill it in",
		backward: notRequired, forward: keepRequired}
	typeLost = &rule{kind: "TYPE_NARROWED",
		message:  "the {writer} schema allows a value here that is not of the {reader} one's type, {now}",
		backward: typeChanged.backward, forward: typeChanged.forward}
)

// unseenByConfluent are the keywords that Confluent does not look into. The
// outermost on the way to a fault names the break.
var unseenByConfluent = map[keyword]*rule{
	kwPatternProperties:     narrowed,
	kwPropertyNames:         narrowed,
	kwUnevaluatedProperties: narrowed,
	kwUnevaluatedItems:      narrowed,
	kwThen:                  conditionNarrowed,
	kwElse:                  conditionNarrowed,
}

// difference names the rule that a fault breaks, at its place in the value.
func (f *fault) difference() difference {
	d := difference{rule: narrowed, at: f.at, now: f.node.describe()}
	switch {
	case f.overlap:
		d.rule = oneOfOverlap
	case f.at.keyword == kwRequired:
		d.rule = requiredUnwritten
	case f.node.types == 0 && len(f.trail) > 0:
		d.at.keyword = f.trail[0].keyword
	case f.at.keyword == kwType:
		d.rule = typeLost
	}
	named := false
	for _, p := range slices.Backward(f.trail) {
		d.route = append(d.route, hop{step: p.into})
		if r := unseenByConfluent[p.keyword]; r != nil && !named {
			d.rule, d.at, named = r, step{keyword: p.keyword}, true
		}
	}
	if named && f.at.keyword == kwRequired {
		d.route = append(d.route, hop{step: f.at})
	}
	return d
}

// complaint completes a sentence whose subject is the rejected value.
func (f *fault) complaint() string {
	k := f.at.keyword
	switch {
	case slices.ContainsFunc(f.trail, func(p passage) bool { return p.keyword == kwPropertyNames }):
		return "has a name that propertyNames does not allow"
	case f.node.types == 0:
		return "is not allowed"
	case f.overlap:
		return "fits more than one member of oneOf"
	case f.node.limit(k) != nil:
		l := f.node.limit(k)
		if l.strict && (k == kwMinimum || k == kwMaximum) {
			return "breaks the exclusive " + k.String() + " " + brief(l.text)
		}
		return "breaks " + k.String() + " " + brief(l.text)
	case k == kwType:
		return "is not of type " + briefList(f.node.types.names())
	case k == kwPattern:
		return "does not match " + brief(f.node.pattern.source)
	}
	return complaints[k]
}

var complaints = map[keyword]string{
	kwEnum:        "is not among the listed values",
	kwRequired:    "is missing",
	kwUniqueItems: "repeats an item",
	kwContains:    "has too few or too many items that fit contains",
	kwAnyOf:       "fits none of the alternatives",
	kwOneOf:       "fits none of the alternatives",
	kwNot:         "is excluded by not",
}
