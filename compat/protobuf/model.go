package protobuf

import (
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/bufbuild/protocompile/ast"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// The values of file.syntax besides "", which means proto2.
const (
	proto2   = "proto2"
	proto3   = "proto3"
	editions = "editions"
)

// supportedEdition is the only edition that protocompile's grammar covers.
const supportedEdition = "2023"

// A file is one .proto file, as written. Linking fills in what names refer to.
type file struct {
	declarations
	syntax        string
	edition       string
	pkg           string
	imports       []string
	publicImports []string
	weakImports   []string
	options       []option
	services      []*service

	// path is what imports call the file, empty for a schema's own.
	path    string
	builtIn bool
	// size estimates the bytes of the tree.
	size int
	// uses lists the other files whose types this one names.
	uses []*file

	compileOnce sync.Once
	compiled    compiled
}

// declarations are what both a file and a message can hold.
type declarations struct {
	messages []*message
	enums    []*enum
	extends  []*extend
}

// A declared name knows its place.
type declared struct {
	name   string
	parent *message
	file   *file
	at     ast.Token
}

type message struct {
	declared
	declarations
	// fields leaves out the members of oneofs.
	fields          []*field
	oneofs          []*oneof
	options         []option
	reserved        []statement
	extensionRanges []statement

	// byNumber holds every field, sorted, each number once.
	byNumber   []*field
	oneofNames map[string]bool
	// claimsEntry is the map_entry option, and isMapEntry says that the fields bear it out.
	claimsEntry, isMapEntry bool
}

type oneof struct {
	name    string
	fields  []*field
	options []option
}

type extend struct {
	typeRef
	fields []*field
}

type label uint8

const (
	noLabel label = iota
	optional
	required
	repeated
)

var labelWords = [...]string{optional: "optional", required: "required", repeated: "repeated"}

// form is the syntax that declares a field.
type form uint8

const (
	plainForm form = iota
	mapForm
	groupForm
)

// A shape is all that decides how a field is read, apart from its message or enum.
type shape struct {
	// kind is 0 where the type's name does not resolve.
	kind       protoreflect.Kind
	label      label
	form       form
	isRequired bool
}

type field struct {
	shape
	number int32
	// typeRef holds the entry of a map and the body of a group too.
	typeRef
	oneof  *oneof
	extend *extend
	declared
	options      []option
	defaultValue *value
	jsonName     *value
}

// A typeRef is a type's name as written, and what it resolves to.
type typeRef struct {
	message  *message
	enum     *enum
	typeName string
	typeAt   ast.Token
}

type enum struct {
	declared
	values   []enumValue
	options  []option
	reserved []statement
	closed   bool
}

type enumValue struct {
	name    string
	number  int32
	options []option
}

// A statement is one reserved or extensions line.
type statement struct {
	spans   []span
	names   []string
	options []option
}

// A span is an inclusive range of numbers.
type span struct {
	first, last int32
	// isRange tells "7 to 7" from "7".
	isRange bool
}

type service struct {
	name    string
	methods []*method
	options []option
	at      ast.Token
}

type method struct {
	name                      string
	input, output             typeRef
	streamsInput, streamsBack bool
	options                   []option
}

var scalarKinds = func() map[string]protoreflect.Kind {
	kinds := map[string]protoreflect.Kind{}
	for kind := protoreflect.DoubleKind; kind <= protoreflect.Sint64Kind; kind++ {
		if kind != protoreflect.GroupKind && kind != protoreflect.MessageKind && kind != protoreflect.EnumKind {
			kinds[kind.String()] = kind
		}
	}
	return kinds
}()

func isMapKey(typeName string) bool {
	return scalarKinds[typeName] != 0 && typeName != "bytes" && typeName != "float" && typeName != "double"
}

// localName is the dotted name without the package.
func (d *declared) localName() string {
	parts := []string{d.name}
	for outer := d.parent; outer != nil; outer = outer.parent {
		parts = append(parts, outer.name)
	}
	slices.Reverse(parts)
	return strings.Join(parts, ".")
}

func (d *declared) fullName() string { return join(d.file.pkg, d.localName()) }

func (d *declared) hasLocalNameOf(other *declared) bool {
	for d.name == other.name {
		if d.parent == nil || other.parent == nil {
			return d.parent == other.parent
		}
		d, other = &d.parent.declared, &other.parent.declared
	}
	return false
}

func join(scope, name string) string {
	if scope == "" {
		return name
	}
	return scope + "." + name
}

// target is nil for a scalar and for a name that does not resolve.
func (t *typeRef) target() *declared {
	switch {
	case t.message != nil:
		return &t.message.declared
	case t.enum != nil:
		return &t.enum.declared
	}
	return nil
}

// qualifiedName is the type's name as it reads the same in any scope.
func (t *typeRef) qualifiedName() string {
	if target := t.target(); target != nil {
		return "." + target.fullName()
	}
	return t.typeName
}

// isMap covers both map<K, V> and a field whose type is a spelled-out entry.
func (f *field) isMap() bool { return f.message != nil && f.message.isMapEntry }

func (f *field) isRepeated() bool { return f.label == repeated || f.form == mapForm }

// entry returns the key and the value of a map.
func (f *field) entry() (key, val *field) { return f.message.byNumber[0], f.message.byNumber[1] }

// newMapEntry returns the message that stands behind map<key, val>.
func newMapEntry(fieldName string, key, val typeRef) *message {
	fields := []*field{
		{number: 1, name: "key", typeRef: key},
		{number: 2, name: "value", typeRef: val},
	}
	return &message{name: mapEntryName(fieldName), fields: fields, byNumber: fields, claimsEntry: true}
}

// mapEntryName is the name that protoc gives to a map's entry.
func mapEntryName(fieldName string) string {
	var name strings.Builder
	for word := range strings.SplitSeq(fieldName, "_") {
		if word != "" {
			name.WriteString(strings.ToUpper(word[:1]) + word[1:])
		}
	}
	return name.String() + "Entry"
}

// members lists a message's own fields, those of its oneofs last.
func (m *message) members() []*field {
	all := slices.Clone(m.fields)
	for _, o := range m.oneofs {
		all = append(all, o.fields...)
	}
	return all
}

func (d *declarations) extensions() []*field {
	var all []*field
	for _, e := range d.extends {
		all = append(all, e.fields...)
	}
	return all
}

// allMessages yields the messages at every depth, outer ones first, with the
// bodies of groups and the entries of maps.
func (d *declarations) allMessages() iter.Seq[*message] {
	return func(yield func(*message) bool) { d.yieldMessages(nil, yield) }
}

func (d *declarations) yieldMessages(fields []*field, yield func(*message) bool) bool {
	for _, m := range slices.Concat(d.messages, inlineMessages(fields), inlineMessages(d.extensions())) {
		if !yield(m) || !m.yieldMessages(m.members(), yield) {
			return false
		}
	}
	return true
}

// inlineMessages lists the messages that groups and maps declare.
func inlineMessages(fields []*field) []*message {
	var messages []*message
	for _, f := range fields {
		if f.form != plainForm {
			messages = append(messages, f.message)
		}
	}
	return messages
}

// allScopes lists the declarations of the file and of each message in it.
func (f *file) allScopes() []*declarations {
	scopes := []*declarations{&f.declarations}
	for m := range f.allMessages() {
		scopes = append(scopes, &m.declarations)
	}
	return scopes
}

// allFields lists every field and extension in the file.
func (f *file) allFields() []*field {
	fields := f.extensions()
	for m := range f.allMessages() {
		fields = append(append(fields, m.members()...), m.extensions()...)
	}
	return fields
}

// allOptions lists every list of options in the file, for editing.
func (f *file) allOptions() []*[]option {
	lists := []*[]option{&f.options}
	for _, fld := range f.allFields() {
		lists = append(lists, &fld.options)
	}
	for m := range f.allMessages() {
		lists = append(lists, &m.options)
		for _, o := range m.oneofs {
			lists = append(lists, &o.options)
		}
		for i := range m.extensionRanges {
			lists = append(lists, &m.extensionRanges[i].options)
		}
	}
	for _, scope := range f.allScopes() {
		for _, e := range scope.enums {
			lists = append(lists, &e.options)
			for i := range e.values {
				lists = append(lists, &e.values[i].options)
			}
		}
	}
	for _, s := range f.services {
		lists = append(lists, &s.options)
		for _, m := range s.methods {
			lists = append(lists, &m.options)
		}
	}
	return lists
}

func splitGroups(all []*field) (fields, groups []*field) {
	isGroup := func(f *field) bool { return f.form == groupForm }
	if !slices.ContainsFunc(all, isGroup) {
		return all, nil
	}
	return slices.DeleteFunc(slices.Clone(all), isGroup), slices.DeleteFunc(slices.Clone(all), func(f *field) bool { return !isGroup(f) })
}

// groupsLast puts fields in the order in which they are stored.
func groupsLast(all []*field) []*field {
	fields, groups := splitGroups(all)
	return append(fields, groups...)
}

func byFieldNumber(a, b *field) int { return compareNumber(a, b.number) }

func compareNumber(f *field, number int32) int { return int(int64(f.number) - int64(number)) }

// indexByNumber sorts fields in place and keeps the last of each number.
func indexByNumber(fields []*field) []*field {
	slices.SortStableFunc(fields, byFieldNumber)
	kept := fields[:0]
	for i, f := range fields {
		if i+1 == len(fields) || fields[i+1].number != f.number {
			kept = append(kept, f)
		}
	}
	return kept
}

// findNumber returns the field with a number from a sorted list, or nil.
func findNumber(sorted []*field, number int32) *field {
	if i, found := slices.BinarySearchFunc(sorted, number, compareNumber); found {
		return sorted[i]
	}
	return nil
}
