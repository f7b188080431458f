package jsonschema

import (
	"strings"

	"github.com/schemalog/schemalog/compat"
)

// A rule is one reason to refuse a change. Its texts may hold {reader} and
// {writer} ("new" or "old"), {keyword}, {name}, and {was} and {now}, which
// describe the writer's side and the reader's.
type rule struct {
	// kind may hold {KEYWORD}.
	kind string
	// waived rules pass under the lenient policy.
	waived  bool
	message string
	// backward is the way out when the new schema reads, forward when it writes.
	backward, forward string
}

const (
	orLenient  = ", or set compatibilityPolicy to LENIENT"
	openAdvice = "if producers write only the properties that they declare, set compatibilityPolicy to LENIENT for this subject; " +
		"otherwise use the FORWARD level and upgrade producers first, or start a subject with \"additionalProperties\": false, " +
		"to which optional properties can always be added"
	openMessage = "the {reader} schema declares this property, and the {writer} one allows any value under that name, " +
		"since it does not set \"additionalProperties\": false"
	keepProperty = "keep the property in the new schema"
	keepRequired = "keep the property required in the new schema"
	notRequired  = "leave the property out of \"required\", and have consumers supply a value when it is missing"
	keepKeyword  = "keep {keyword} at {now} in the new schema"
)

// Rules for single keywords.
var (
	typeChanged = &rule{kind: "TYPE_CHANGED",
		message:  "the type is {was} in the {writer} schema and {now} in the {reader} one",
		backward: "keep the old type, alone or in an anyOf beside the new one, or put the new type under a new name",
		forward:  "keep the old type, and put the new one under a new name"}
	refChained = &rule{kind: typeChanged.kind,
		message:  "one schema reaches this through a $ref to another $ref and the other does not, and the check follows only one",
		backward: "keep the $refs as the old schema has them", forward: "keep the $refs as the old schema has them"}
	typeRebuilt = &rule{kind: typeChanged.kind,
		message:  "the type is {now} in both schemas, but they combine different kinds of keyword for it",
		backward: "keep the keywords of the old schema, changing only their values", forward: "keep the keywords of the old schema"}
	typeNarrowed = &rule{kind: "TYPE_NARROWED",
		message:  "the {writer} schema allows any number, and the {reader} one only integers",
		backward: "keep the type number", forward: "keep the type integer, and put fractions under a new name"}
	keywordAdded = &rule{kind: "{KEYWORD}_ADDED",
		message:  "the {reader} schema sets {keyword} to {now}, and the {writer} one does not set it",
		backward: "leave {keyword} out, and check it in producers instead", forward: keepKeyword}
	keywordChanged = &rule{kind: "{KEYWORD}_CHANGED",
		message:  "{keyword} is {was} in the {writer} schema and {now} in the {reader} one",
		backward: "keep {keyword} at {was}, or remove it", forward: keepKeyword}
	boundRaised      = keywordChanged.named("{KEYWORD}_INCREASED")
	boundLowered     = keywordChanged.named("{KEYWORD}_DECREASED")
	multipleExpanded = keywordChanged.named("{KEYWORD}_EXPANDED")
	enumNarrowed     = &rule{kind: "ENUM_ARRAY_NARROWED",
		message:  "the {writer} schema allows {was}, which the {reader} one does not list",
		backward: "keep every old value in the list, even if producers no longer write it",
		forward:  "upgrade consumers to know the new values first, which the BACKWARD level allows"}
	enumChanged = enumNarrowed.named("ENUM_ARRAY_CHANGED")
	notExtended = &rule{kind: "NOT_TYPE_EXTENDED",
		message:  "\"not\" may exclude more in the {reader} schema than in the {writer} one",
		backward: "exclude no more than the old schema does", forward: "exclude all that the old schema does"}
)

// Rules for allOf, anyOf, oneOf and lists of types.
var (
	combinationChanged = &rule{kind: "COMBINED_TYPE_CHANGED",
		message:  "the subschemas combine differently: {was} in the {writer} schema, {now} in the {reader} one",
		backward: "keep the old combination, or make it an anyOf", forward: "keep the old combination"}
	productExtended = &rule{kind: "PRODUCT_TYPE_EXTENDED",
		message:  "the {reader} schema sets more conditions at once than the {writer} one",
		backward: "leave the added condition out", forward: "keep every condition of the old schema"}
	sumNarrowed = &rule{kind: "SUM_TYPE_NARROWED",
		message:  "the {reader} schema ({now}) has fewer alternatives than the {writer} one ({was})",
		backward: "keep every old alternative, even if producers no longer write it",
		forward:  "upgrade consumers to know the new alternative first, which the BACKWARD level allows"}
	membersChanged = &rule{kind: "COMBINED_TYPE_SUBSCHEMAS_CHANGED",
		message:  "a member of the {writer} schema ({was}) has no counterpart in the {reader} one ({now})",
		backward: "keep the old members as they are, and add new ones beside them", forward: "keep the old members as they are"}
)

// Rules for objects.
var (
	requiredAdded = &rule{kind: "REQUIRED_ATTRIBUTE_ADDED",
		message:  "the {reader} schema requires this property, and the {writer} one lets it be missing",
		backward: notRequired, forward: keepRequired}
	requiredAddedToUnopen = &rule{kind: "REQUIRED_PROPERTY_ADDED_TO_UNOPEN_CONTENT_MODEL",
		message:  "the {reader} schema requires this property, and the {writer} one does not declare it",
		backward: notRequired, forward: keepRequired}
	requiredAddedToOpen = &rule{kind: "REQUIRED_PROPERTY_ADDED_TO_OPEN_CONTENT_MODEL",
		message:  requiredAddedToUnopen.message,
		backward: "leave the property out of \"required\"; then, " + openAdvice, forward: keepRequired}
	defaultedAddedToOpen = &rule{kind: "REQUIRED_PROPERTY_WITH_DEFAULT_ADDED_TO_OPEN_CONTENT_MODEL", waived: true,
		message:  requiredAddedToUnopen.message + "; validators do not fill in defaults",
		backward: requiredAddedToOpen.backward, forward: keepRequired}
	optionalAddedToOpen = &rule{kind: "OPTIONAL_PROPERTY_ADDED_TO_OPEN_CONTENT_MODEL", waived: true,
		message: openMessage, backward: openAdvice, forward: keepProperty + orLenient}
	optionalAddedToUnevaluated = &rule{kind: optionalAddedToOpen.kind, waived: true,
		message: "only the {reader} schema declares this property, and the {writer} one counts as open, " +
			"since unevaluatedProperties does not close it for this check",
		backward: "start a subject that closes the object with \"additionalProperties\": false" + orLenient,
		forward:  keepProperty + orLenient}
	dependencyListAdded = &rule{kind: "DEPENDENCY_ARRAY_ADDED",
		message:  "where {name} is present, the {reader} schema demands more than the {writer} one",
		backward: "keep what depends on {name} as it was, and check the rest in producers",
		forward:  "keep what depends on {name} in the new schema"}
	dependencyListExtended = dependencyListAdded.named("DEPENDENCY_ARRAY_EXTENDED")
	dependencyListChanged  = dependencyListAdded.named("DEPENDENCY_ARRAY_CHANGED")
	dependencySchemaAdded  = dependencyListAdded.named("DEPENDENCY_SCHEMA_ADDED")
)

// Rules for arrays.
var (
	itemsAdded = &rule{kind: "SCHEMA_ADDED",
		message:  "the {reader} schema has a schema for every item, and the {writer} one has none",
		backward: "leave \"items\" as it was, or put the typed list under a new name", forward: "keep \"items\" in the new schema"}
	itemAddedToOpen = &rule{kind: "ITEM_ADDED_TO_OPEN_CONTENT_MODEL",
		message:  "the {reader} schema declares this item, and the {writer} one allows any value in its place",
		backward: "declare the item as {}, or put the longer tuple under a new name", forward: "keep the item in the new schema"}
)

// memberRules are the rules that properties and the items of a tuple share.
type memberRules struct {
	extraKeyword                                          keyword
	removedFromClosed, removedNotCovered, addedNotCovered *rule
	extraRemoved, extraNarrowed                           *rule
}

var (
	propertyRules = newMemberRules(kwAdditionalProperties, "property", "properties", true)
	itemRules     = newMemberRules(kwItems, "item", "items", false)
)

func newMemberRules(extra keyword, one, many string, waived bool) *memberRules {
	row := func(kind, message, backward, forward string) *rule {
		if waived {
			backward, forward = backward+orLenient, forward+orLenient
		}
		return &rule{strings.ToUpper(kind), waived, message, backward, forward}
	}
	keep, upgrade := "keep the "+one+" in the new schema", "upgrade consumers to know the "+one+" first, which the BACKWARD level allows"
	asBefore := "treat undeclared " + many + " as the old schema does"
	removed := row("additional_"+many+"_removed",
		"the {reader} schema forbids undeclared "+many+", and the {writer} one allows them", asBefore, asBefore)
	narrowed := row("additional_"+many+"_narrowed",
		"the {reader} schema has a schema for undeclared "+many+", and the {writer} one allows any", asBefore, asBefore)
	return &memberRules{
		extraKeyword: extra,
		removedFromClosed: row(one+"_removed_from_closed_content_model",
			"the {writer} schema declares this "+one+", and the {reader} one neither declares it nor is open to any other", keep, upgrade),
		removedNotCovered: row(one+"_removed_not_covered_by_partially_open_content_model",
			"only the {writer} schema declares this "+one+", and it does not fit what the {reader} one allows undeclared", keep, upgrade),
		addedNotCovered: row(one+"_added_not_covered_by_partially_open_content_model",
			"only the {reader} schema declares this "+one+", and more narrowly than the {writer} one allows it undeclared",
			"let the "+one+" take all that the old schema allows in its place", keep),
		extraRemoved:  removed,
		extraNarrowed: narrowed,
	}
}

// named returns the rule under another kind.
func (r rule) named(kind string) *rule {
	r.kind = kind
	return &r
}

// path returns the dotted name of the difference's place.
func (d *difference) path(root string) string {
	for _, h := range d.route {
		if len(root) > maxPathLength {
			return brief(root)
		}
		root = h.extend(root)
	}
	if d.at.keyword == kwRequired {
		return d.at.extend(root)
	}
	return root
}

// finding words a difference. Root starts its path.
func (d *difference) finding(root string, direction compat.Direction) compat.Finding {
	name := ""
	if len(d.route) > 0 {
		name = d.route[len(d.route)-1].name
	}
	words := strings.NewReplacer(
		"{reader}", direction.Reader(), "{writer}", direction.Writer(),
		"{keyword}", d.at.keyword.String(), "{KEYWORD}", d.at.keyword.kind(),
		"{name}", brief(name), "{was}", brief(d.was), "{now}", brief(d.now))
	fix := d.rule.backward
	if direction == compat.OldReadsNew {
		fix = d.rule.forward
	}
	return compat.Finding{
		Kind: words.Replace(d.rule.kind), Path: d.path(root),
		Message: words.Replace(d.rule.message), Fix: words.Replace(fix),
	}
}
