package protobuf

import (
	"fmt"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A rule is one kind of finding. Confluent's rules refuse by themselves. An
// extra rule only says where to look: it refuses once one of its trials shows harm.
type rule struct {
	kind  string
	extra bool
	// when is set for the rules in fieldRules.
	when    func(c *checker, p pair) bool
	trials  []trialMaker
	message func(p pair, side sides) string
	fix     string
}

// A pair is the writer's and the reader's field with one number. One of them may be nil.
type pair struct {
	w, r *field
	in   *visit
	// other is a second field of the writer, for the rules about oneofs.
	other *field
}

// sides holds the words "old" and "new".
type sides struct{ writer, reader string }

// A trialMaker yields sets of encoded fields to write in the pair's message.
type trialMaker func(t *prover, p pair) iter.Seq[[]byte]

const fixNewNumber = "keep the field as it is, and add another with a new number"

var fieldRules = []*rule{
	{
		kind: "FIELD_KIND_CHANGED", message: retyped, fix: fixNewNumber, trials: []trialMaker{eachValue, twoValues, moreThanAnEntry},
		when: func(_ *checker, p pair) bool { return p.compared() && sortOf(p.w) != sortOf(p.r) },
	},
	{
		kind: "FIELD_SCALAR_KIND_CHANGED", message: retyped, fix: fixNewNumber, trials: []trialMaker{eachValue},
		when: func(_ *checker, p pair) bool {
			return p.comparedAs(scalarSort) && families[p.w.kind] != families[p.r.kind]
		},
	},
	{
		kind: "FIELD_NUMERIC_LABEL_CHANGED", message: retyped, fix: fixNewNumber, trials: []trialMaker{twoValues, noValue},
		when: func(_ *checker, p pair) bool {
			return p.comparedAs(scalarSort) && families[p.w.kind] == families[p.r.kind] && isPackable(p.w.kind) &&
				p.w.label != noLabel && p.r.label != noLabel && p.w.label != p.r.label
		},
	},
	namedTypeChanged,
	{
		kind: "REQUIRED_FIELD_ADDED", message: newlyRequired, fix: "make the field optional", trials: []trialMaker{noValue},
		when: func(_ *checker, p pair) bool {
			return p.in.judged && isPlain(p.r) && p.r.label == required && !isPlain(p.w)
		},
	},
	{
		kind: "REQUIRED_FIELD_REMOVED", fix: "keep a required field in every version",
		when: func(_ *checker, p pair) bool {
			return p.in.judged && isPlain(p.w) && p.w.label == required && !isSeen(p.r)
		},
		message: func(_ pair, side sides) string {
			return fmt.Sprintf("the field is required in the %s schema and absent from the %s one", side.writer, side.reader)
		},
	},
	{
		kind: "ONEOF_FIELD_REMOVED", fix: "keep the field in its oneof, and mark it deprecated if it is out of use",
		when: func(_ *checker, p pair) bool {
			return p.in.judged && isSeen(p.w) && p.w.oneof != nil && !p.compared() && p.in.r.oneofNames[p.w.oneof.name]
		},
		message: func(p pair, side sides) string {
			return fmt.Sprintf("oneof %s has this field in the %s schema and lacks it in the %s one, whose readers would find the oneof unset",
				p.w.oneof.name, side.writer, side.reader)
		},
	},
	{
		kind: "FIELD_BECAME_REQUIRED", extra: true, message: newlyRequired, fix: "make the field optional", trials: []trialMaker{noValue},
		when: func(_ *checker, p pair) bool { return p.r != nil && p.r.isRequired && (p.w == nil || !p.w.isRequired) },
	},
	{
		kind: "FIELD_BECAME_SINGULAR", extra: true, fix: fixNewNumber, trials: []trialMaker{twoValues},
		when: func(_ *checker, p pair) bool {
			return p.both() && p.w.isRepeated() && (!p.r.isRepeated() || p.r.isMap() && !p.w.isMap())
		},
		message: func(p pair, side sides) string { return retyped(p, side) + ", which cannot keep every value" },
	},
	{
		kind: "FIELD_RANGE_NARROWED", extra: true, trials: []trialMaker{eachValue},
		fix:  "keep the type that holds every value, or add a field with a new number",
		when: func(_ *checker, p pair) bool { return p.mayChangeValue() && p.sameFamily() && isPackable(p.w.kind) },
		message: func(p pair, side sides) string {
			return retyped(p, side) + ", which reads some values as other numbers"
		},
	},
	{
		kind: "FIELD_BYTES_BECAME_STRING", extra: true, fix: "keep bytes, or add a string field with a new number", trials: []trialMaker{eachValue},
		when:    func(_ *checker, p pair) bool { return p.mayChangeValue() && p.sameFamily() && !isPackable(p.w.kind) },
		message: func(p pair, side sides) string { return retyped(p, side) + ", which takes only UTF-8" },
	},
	{
		kind: "FIELD_RETYPED", extra: true, message: retyped, fix: fixNewNumber, trials: []trialMaker{eachValue},
		when: func(_ *checker, p pair) bool { return p.mayChangeValue() && !p.sameFamily() },
	},
	{
		kind: "FIELD_BECAME_MAP", extra: true, fix: fixNewNumber, trials: []trialMaker{moreThanAnEntry},
		when: func(c *checker, p pair) bool { return p.both() && p.r.isMap() && c.beyondEntry(p.w) != nil },
		message: func(p pair, side sides) string {
			return retyped(p, side) + ", whose entries keep only a key and a value"
		},
	},
	{
		kind: "ENUM_RENUMBERED", extra: true, fix: "keep the number of each value, and give new values new numbers", trials: []trialMaker{eachValue},
		when: func(c *checker, p pair) bool {
			return p.both() && len(c.compareEnums(p.w.enum, p.r.enum).renumbered) > 0
		},
		message: func(p pair, side sides) string {
			return fmt.Sprintf("a number of enum %s stands for one value in the %s schema and for another in the %s one", p.w.enum.name, side.writer, side.reader)
		},
	},
	{
		kind: "REQUIRED_ENUM_VALUE_MISSING", extra: true, fix: "keep every value of the enum, or make the field optional first", trials: []trialMaker{eachValue},
		when: func(c *checker, p pair) bool {
			return p.both() && p.r.isRequired && p.r.enum != nil && p.r.enum.closed &&
				(p.w.enum == nil || len(c.compareEnums(p.w.enum, p.r.enum).lacking) > 0)
		},
		message: func(p pair, side sides) string {
			return fmt.Sprintf("the field is required in the %s schema, whose enum %s lacks a value that the %s one allows", side.reader, p.r.enum.name, side.writer)
		},
	},
}

// namedTypeChanged also takes its example from the fields of the two messages.
var namedTypeChanged = &rule{
	kind: "FIELD_NAMED_TYPE_CHANGED", message: retyped, fix: "keep the name of the message, or add a field with a new number",
	when: func(_ *checker, p pair) bool {
		if !p.comparedAs(messageSort) {
			return false
		}
		if p.w.message == nil || p.r.message == nil {
			return p.w.typeName != p.r.typeName
		}
		return !p.w.message.hasLocalNameOf(&p.r.message.declared)
	},
}

// The rules about a file, a message or a oneof.
var (
	packageChanged = &rule{
		kind: "PACKAGE_CHANGED", fix: "keep the package, or use a new subject for the new one",
		message: func(p pair, side sides) string {
			return fmt.Sprintf("the package is %q in the %s schema and %q in the %s one", p.in.w.file.pkg, side.writer, p.in.r.file.pkg, side.reader)
		},
	}
	messageRemoved = &rule{
		kind: "MESSAGE_REMOVED", fix: "keep the message under its name, and mark it deprecated if it is out of use",
		message: func(_ pair, side sides) string {
			return fmt.Sprintf("the %s schema has this message and the %s one does not", side.writer, side.reader)
		},
	}
	severalMovedToOneof  = &rule{kind: "MULTIPLE_FIELDS_MOVED_TO_ONEOF", message: joined, fix: fixOneof, trials: []trialMaker{bothFields}}
	movedToExistingOneof = &rule{kind: "FIELD_MOVED_TO_EXISTING_ONEOF", message: joined, fix: fixOneof, trials: []trialMaker{bothFields}}
	oneofsMerged         = &rule{kind: "ONEOFS_MERGED", extra: true, message: joined, fix: fixOneof, trials: []trialMaker{bothFields}}
)

const fixOneof = "leave the fields where they are, and give a new oneof fields with new numbers"

func retyped(p pair, side sides) string {
	was, now := p.w.typeText(), p.r.typeText()
	if was == now {
		was, now = was+" ("+p.w.kind.String()+")", now+" ("+p.r.kind.String()+")"
	}
	return fmt.Sprintf("field %d is %s in the %s schema and %s in the %s one", p.w.number, was, side.writer, now, side.reader)
}

func newlyRequired(_ pair, side sides) string {
	return fmt.Sprintf("the field is required in the %s schema, and data written with the %s one may lack it", side.reader, side.writer)
}

func joined(p pair, side sides) string {
	return fmt.Sprintf("%s and %s can both be set in the %s schema, but share oneof %s in the %s one, which keeps only one of them",
		p.other.name, p.w.name, side.writer, p.r.oneof.name, side.reader)
}

// isSeen reports whether Confluent knows of a field: it ignores groups and extensions.
func isSeen(f *field) bool { return f != nil && f.form != groupForm && f.extend == nil }

func isPlain(f *field) bool { return isSeen(f) && f.oneof == nil }

func (p pair) both() bool { return p.w != nil && p.r != nil }

// compared reports whether Confluent compares the two fields: both outside oneofs, or in oneofs of one name.
func (p pair) compared() bool {
	if !p.in.judged || !isSeen(p.w) || !isSeen(p.r) {
		return false
	}
	if p.w.oneof == nil || p.r.oneof == nil {
		return p.w.oneof == p.r.oneof
	}
	return p.w.oneof.name == p.r.oneof.name
}

func (p pair) comparedAs(sort fieldSort) bool {
	return p.compared() && sortOf(p.w) == sort && sortOf(p.r) == sort
}

func (p pair) sameFamily() bool { return families[p.w.kind] == families[p.r.kind] }

func (p pair) mayChangeValue() bool {
	return p.both() && p.w.kind != p.r.kind && p.w.kind != 0 && p.r.kind != 0 && !widenings[[2]protoreflect.Kind{p.w.kind, p.r.kind}]
}

// beyondEntry returns a field of the message in the writer's field f that a map's entry has no number for, or nil.
func (c *checker) beyondEntry(f *field) *field {
	if f.kind != protoreflect.MessageKind {
		return nil
	}
	if inner := c.writer.fieldsOf(f.message); len(inner) > 0 && inner[len(inner)-1].number > lastEntryNumber {
		return inner[len(inner)-1]
	}
	return nil
}

const lastEntryNumber = 2

type fieldSort uint8

const (
	scalarSort fieldSort = iota
	messageSort
	mapSort
)

func sortOf(f *field) fieldSort {
	switch {
	case f.isMap():
		return mapSort
	case f.message != nil || f.kind == 0:
		return messageSort
	}
	return scalarSort
}

// families maps each kind to one member of the set that Confluent treats as interchangeable.
var families = [...]protoreflect.Kind{
	protoreflect.Int32Kind: protoreflect.Int64Kind, protoreflect.Int64Kind: protoreflect.Int64Kind,
	protoreflect.Uint32Kind: protoreflect.Int64Kind, protoreflect.Uint64Kind: protoreflect.Int64Kind,
	protoreflect.BoolKind: protoreflect.Int64Kind, protoreflect.EnumKind: protoreflect.Int64Kind,
	protoreflect.Sint32Kind: protoreflect.Sint64Kind, protoreflect.Sint64Kind: protoreflect.Sint64Kind,
	protoreflect.Fixed32Kind: protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind: protoreflect.Fixed32Kind,
	protoreflect.Fixed64Kind: protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind: protoreflect.Fixed64Kind,
	protoreflect.StringKind: protoreflect.BytesKind, protoreflect.BytesKind: protoreflect.BytesKind,
	protoreflect.FloatKind: protoreflect.FloatKind, protoreflect.DoubleKind: protoreflect.DoubleKind,
	protoreflect.MessageKind: protoreflect.MessageKind, protoreflect.GroupKind: protoreflect.GroupKind,
}

// widenings are the changes from a writer's kind to a reader's that keep every value, and so need no trial.
var widenings = map[[2]protoreflect.Kind]bool{
	{protoreflect.Int32Kind, protoreflect.Int64Kind}:   true,
	{protoreflect.Int32Kind, protoreflect.EnumKind}:    true,
	{protoreflect.Uint32Kind, protoreflect.Int64Kind}:  true,
	{protoreflect.Uint32Kind, protoreflect.Uint64Kind}: true,
	{protoreflect.Sint32Kind, protoreflect.Sint64Kind}: true,
	{protoreflect.EnumKind, protoreflect.Int32Kind}:    true,
	{protoreflect.EnumKind, protoreflect.Int64Kind}:    true,
	{protoreflect.BoolKind, protoreflect.Int32Kind}:    true,
	{protoreflect.BoolKind, protoreflect.Int64Kind}:    true,
	{protoreflect.BoolKind, protoreflect.Uint32Kind}:   true,
	{protoreflect.BoolKind, protoreflect.Uint64Kind}:   true,
	{protoreflect.StringKind, protoreflect.BytesKind}:  true,
}

func wireType(kind protoreflect.Kind) protowire.Type {
	switch families[kind] {
	case protoreflect.Int64Kind, protoreflect.Sint64Kind:
		return protowire.VarintType
	case protoreflect.Fixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	}
	return protowire.BytesType
}

func isPackable(kind protoreflect.Kind) bool {
	return wireType(kind) != protowire.BytesType && kind != protoreflect.GroupKind
}
