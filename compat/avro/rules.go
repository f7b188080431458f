package avro

import (
	"fmt"
	"slices"
	"strings"
)

// A rule is one way in which a reader fails on a writer's data.
type rule struct {
	kind string
	// extra marks a rule that Confluent lacks. It counts only with an example.
	extra  bool
	broken func(site) bool
	// explain gives the message and the fix, in which {reader} and {writer}
	// stand for "new" and "old".
	explain func(site) (message, fix string)
	// forwardFix replaces the fix where the reader is the old schema, which cannot change.
	forwardFix string
	// prove has a library show the harm. It is nil where libraries disagree.
	prove func(site) (harm, bool)
}

// typeRules apply wherever two types meet.
var typeRules = []rule{
	{
		kind:   "TYPE_MISMATCH",
		broken: func(s site) bool { return s.reader.kind != s.writer.kind && !promotes(s.writer.kind, s.reader.kind) },
		explain: func(s site) (string, string) {
			fix := keep("type")
			if s.writer.kind == nullKind {
				fix = "leave it as optional or as required as it was; or " + addField
			}
			return sprintf("the {writer} schema writes %s, which the {reader} schema cannot read as %s", s.writer, s.reader), fix
		},
		prove: proveUnresolvable,
	},
	{
		kind:   "NAME_MISMATCH",
		broken: func(s site) bool { return s.reader.kind == s.writer.kind && !answersTo(s.reader, s.writer.name) },
		explain: func(s site) (string, string) {
			return sprintf("the %s is called %s in the {writer} schema and %s in the {reader} one", s.writer.kind, s.writer.name, s.reader.name),
				sprintf(`keep the name, or add "%s" to the type's "aliases"`, s.writer.name)
		},
		forwardFix: "keep the name, since old readers do not know the new one",
		prove:      proveUnresolvable,
	},
	{
		kind:   "FIXED_SIZE_MISMATCH",
		broken: func(s site) bool { return s.reader.kind == s.writer.kind && s.reader.size != s.writer.size },
		explain: func(s site) (string, string) {
			return fmt.Sprintf("the size is %d in the {writer} schema and %d in the {reader} one", s.writer.size, s.reader.size),
				keep("size")
		},
		prove: proveUnresolvable,
	},
	{
		kind: "MISSING_ENUM_SYMBOLS",
		broken: func(s site) bool {
			return s.reader.kind == enumKind && s.reader.fallback == "" && len(s.missingSymbols()) > 0
		},
		explain: func(s site) (string, string) {
			return fmt.Sprintf("the {writer} schema can write %s, which the {reader} schema's %s lacks", clip(strings.Join(s.missingSymbols(), ", ")), s.reader),
				`keep every symbol, or give the enum a "default" to stand in for those that it lacks`
		},
		forwardFix: `first release a version in which the enum has a "default" for unknown symbols, then add them`,
		prove:      proveUnresolvable,
	},
	{
		kind: "DECIMAL_SCALE_CHANGED", extra: true,
		broken: func(s site) bool { return s.rescaled() && s.reader.logical.is(amount) },
		explain: func(s site) (string, string) {
			return fmt.Sprintf("the {writer} schema writes decimals of scale %d and the {reader} schema reads them with scale %d, which moves the point",
				s.writer.logical.scale, s.reader.logical.scale), keep("scale")
		},
		prove: proveMisread,
	},
	{
		kind: "TIME_UNIT_CHANGED", extra: true,
		broken: func(s site) bool { return s.rescaled() && !s.reader.logical.is(amount) },
		explain: func(s site) (string, string) {
			return sprintf("the {writer} schema writes %s and the {reader} schema takes the same number for %s", s.writer.logical, s.reader.logical),
				keep("unit")
		},
		prove: proveMisread,
	},
	{
		kind: "LOGICAL_TYPE_CHANGED", extra: true,
		broken: func(s site) bool {
			was, now := s.writer.logical, s.reader.logical
			textAndDecimal := was.is(amount) && s.reader.kind == stringKind || now.is(amount) && s.writer.kind == stringKind
			return (textAndDecimal || was != nil && now != nil && was.measure != now.measure) && s.decodes()
		},
		explain: func(s site) (string, string) {
			return sprintf("the {writer} schema writes %s and the {reader} schema takes the same bytes for %s, without converting them", s.writer, s.reader),
				keep("type")
		},
		prove: proveMisread,
	},
}

// unionRules apply where no branch of the reader's union matches the writer's type.
var unionRules = []rule{{
	kind:   "MISSING_UNION_BRANCH",
	broken: func(site) bool { return true },
	explain: func(s site) (string, string) {
		return sprintf("the {writer} schema can write %s, for which the {reader} schema's %s has no branch", s.writer, s.reader),
			sprintf("keep a branch for %s", s.writer)
	},
	forwardFix: "keep the branches as they are, and " + addField,
	prove:      proveUnresolvable,
}}

// fieldRules apply to a reader's field that does not match exactly one of the writer's.
var fieldRules = []rule{
	{
		kind:   "READER_FIELD_MISSING_DEFAULT_VALUE",
		broken: func(s site) bool { return s.sources == 0 && s.field.def == nil },
		explain: func(site) (string, string) {
			return "the {reader} schema needs this field and has no default for it, but the {writer} schema does not write it",
				`give it a "default", or if it was renamed, add the old name to its "aliases"`
		},
		forwardFix: `keep the field, or first release a version in which it has a "default"`,
		prove:      proveMissingField,
	},
	{
		kind:   "AMBIGUOUS_FIELD_ALIAS",
		broken: func(s site) bool { return s.sources > 1 },
		explain: func(s site) (string, string) {
			return fmt.Sprintf("by name and alias, this field of the {reader} schema matches %d fields of the {writer} schema", s.sources),
				"drop the aliases that name other fields than the one it replaces"
		},
		forwardFix: "use only one of the names that the old field answers to",
	},
	{
		kind: "UNUSABLE_DEFAULT", extra: true,
		broken: func(s site) bool { return s.sources == 0 && s.field.unusable },
		explain: func(s site) (string, string) {
			return sprintf("the {writer} schema does not write this field, and its default in the {reader} schema, %s, is not a value of %s", s.field.def, s.field.typ),
				"give the field a default that its type allows: one of an enum's symbols, or as many characters as a fixed has bytes"
		},
		forwardFix: "keep the field, or first release a version that corrects its default",
		prove:      proveUnusableDefault,
	},
}

const addField = "put the new form in a new field that has a default"

func keep(what string) string { return "keep the " + what + ", and " + addField }

// decodes reports whether the reader gets as far as a value.
func (s site) decodes() bool { return matches(s.reader, s.writer) && s.reader.size == s.writer.size }

// rescaled reports whether both sides measure the same thing in different units.
func (s site) rescaled() bool {
	was, now := s.writer.logical, s.reader.logical
	return was != nil && now.is(was.measure) && was.scale != now.scale && s.decodes()
}

func (s site) missingSymbols() []string {
	if slices.Equal(s.reader.symbols, s.writer.symbols) {
		return nil
	}
	var missing []string
	for _, symbol := range s.writer.symbols {
		if s.reader.position(symbol) < 0 {
			missing = append(missing, symbol)
		}
	}
	return missing
}

// sprintf clips each argument, since they come from users.
func sprintf(format string, args ...fmt.Stringer) string {
	clipped := make([]any, len(args))
	for i, arg := range args {
		clipped[i] = clip(arg.String())
	}
	return fmt.Sprintf(format, clipped...)
}
