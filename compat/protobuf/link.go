package protobuf

import (
	"cmp"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/schemalog/schemalog/compat"
)

// A namespace is one part of a dotted name: a package, a type or an extension.
type namespace struct {
	parent   *namespace
	children map[string]*namespace
	// builtIn is the same name among the built-in files.
	builtIn *namespace
	// length is that of the full name.
	length int

	message   *message
	enum      *enum
	extension *field
}

func (n *namespace) child(name string) *namespace {
	if n == nil {
		return nil
	}
	return n.children[name]
}

// enter returns the namespace of a dotted name inside n, adding what is missing.
func (n *namespace) enter(name string) *namespace {
	if name == "" {
		return n
	}
	for part := range strings.SplitSeq(name, ".") {
		if n.children == nil {
			n.children = map[string]*namespace{}
		}
		if n.children[part] == nil {
			n.children[part] = &namespace{parent: n, builtIn: n.builtIn.child(part), length: n.length + len(part) + 1}
		}
		n = n.children[part]
	}
	return n
}

// A linker resolves names as Confluent does: every reference and built-in
// file is in sight, imported or not, and a later file hides an earlier one.
type linker struct {
	root *namespace
	// replaced holds the paths of the references, which hide built-in files.
	replaced map[string]bool
	steps    int
	// nameBytes adds up the full names that normalized text, descriptors and outlines would spell out.
	nameBytes int

	// The rest is about the file in hand.
	file                      *file
	enumType, messageEncoding string
	unresolved                *typeRef
	// unresolvedValue is apart because Confluent never looks up a map's value.
	unresolvedValue *typeRef
}

func newLinker(builtIn *namespace) *linker {
	return &linker{root: &namespace{builtIn: builtIn}, replaced: map[string]bool{}}
}

// declare puts a file's names in sight, without changing the file.
func (l *linker) declare(f *file) {
	l.replaced[f.path] = !f.builtIn
	declareIn(l.root.enter(f.pkg), &f.declarations, nil)
}

func declareIn(scope *namespace, d *declarations, fields []*field) {
	extensions := d.extensions()
	for _, f := range extensions {
		scope.enter(f.name).extension = f
	}
	for _, e := range d.enums {
		inner := scope.enter(e.name)
		inner.message, inner.enum = nil, e
	}
	messages := slices.Clip(d.messages)
	for _, f := range append(extensions, fields...) {
		if f.form == groupForm {
			messages = append(messages, f.message)
		}
	}
	for _, m := range messages {
		inner := scope.enter(m.name)
		inner.message, inner.enum = m, nil
		declareIn(inner, &m.declarations, m.members())
	}
}

// link resolves the names in a declared file.
func (l *linker) link(f *file) error {
	l.file, l.unresolved, l.unresolvedValue = f, nil, nil
	l.enumType, l.messageEncoding = feature(f.options, "enum_type"), feature(f.options, "message_encoding")
	scope := l.root.enter(f.pkg)
	l.linkOptions(scope, f.options)
	l.linkDeclarations(scope, &f.declarations, nil)
	for _, s := range f.services {
		l.nameBytes += (scope.length + len(s.name)) * (1 + len(s.methods))
		l.linkOptions(scope, s.options)
		for _, m := range s.methods {
			l.linkType(scope, &m.input, &l.unresolved)
			l.linkType(scope, &m.output, &l.unresolved)
			l.linkOptions(scope, m.options)
		}
	}
	f.uses = distinct(f.uses, func(used *file) *file { return used })
	if l.steps > compat.MaxCheckSteps {
		return &compat.LimitError{What: "steps to resolve names", Limit: compat.MaxCheckSteps}
	}
	if l.nameBytes > maxPrintedBytes {
		return &compat.LimitError{What: "bytes of full names", Limit: maxPrintedBytes}
	}
	return nil
}

func (l *linker) linkDeclarations(scope *namespace, d *declarations, parent *message) {
	for _, m := range d.messages {
		l.linkMessage(scope.enter(m.name), m, parent, &l.unresolved)
	}
	for _, e := range d.enums {
		e.parent, e.file = parent, l.file
		l.nameBytes += (scope.length + len(e.name)) * (1 + len(e.values))
		e.closed = l.file.syntax != proto3
		if l.file.syntax == editions {
			e.closed = cmp.Or(feature(e.options, "enum_type"), l.enumType) == "CLOSED"
		}
		l.linkOptions(scope, e.options)
		for _, v := range e.values {
			l.linkOptions(scope, v.options)
		}
	}
	for _, e := range d.extends {
		before := l.nameBytes
		l.linkType(scope, &e.typeRef, &l.unresolved)
		extendeeLength := max(l.nameBytes-before, len(e.typeName))
		for _, f := range e.fields {
			f.extend = e
			l.nameBytes += extendeeLength
			l.linkField(scope, f, parent, &l.unresolved)
		}
	}
}

func (l *linker) linkMessage(scope *namespace, m, parent *message, unresolved **typeRef) {
	m.parent, m.file = parent, l.file
	l.nameBytes += scope.length * (1 + len(m.oneofs))
	members := m.members()
	for _, f := range members {
		l.linkField(scope, f, m, unresolved)
	}
	m.byNumber = indexByNumber(members)
	if len(m.oneofs) > 0 {
		m.oneofNames = make(map[string]bool, len(m.oneofs))
	}
	for _, o := range m.oneofs {
		m.oneofNames[o.name] = true
		l.linkOptions(scope, o.options)
		for _, f := range o.fields {
			f.oneof = o
			l.nameBytes += len(o.name)
		}
	}
	l.linkOptions(scope, m.options)
	for _, s := range m.extensionRanges {
		l.linkOptions(scope, s.options)
		// Each range gets its own copy of the options.
		each(s.options, func(o option) { l.nameBytes += len(s.spans) * len(o.printedName()+o.value.String()) })
	}
	l.linkDeclarations(scope, &m.declarations, m)
	m.isMapEntry = m.claimsEntry && hasEntryLayout(m)
}

func hasEntryLayout(m *message) bool {
	if len(m.fields) != 2 || len(m.byNumber) != 2 || len(m.oneofs)+len(m.messages)+len(m.enums)+len(m.extends) > 0 {
		return false
	}
	key, val := m.byNumber[0], m.byNumber[1]
	return key.number == 1 && key.name == "key" && isMapKey(key.typeName) && key.label <= optional &&
		val.number == 2 && val.name == "value" && val.form == plainForm && val.label <= optional
}

func (l *linker) linkField(scope *namespace, f *field, parent *message, unresolved **typeRef) {
	f.parent, f.file, f.isRequired = parent, l.file, f.label == required
	l.nameBytes += scope.length
	l.linkOptions(scope, f.options)
	switch f.form {
	case mapForm:
		f.kind = protoreflect.MessageKind
		l.linkMessage(scope, f.message, parent, &l.unresolvedValue)
	case groupForm:
		f.kind = protoreflect.GroupKind
		l.linkMessage(scope.enter(f.message.name), f.message, parent, unresolved)
	default:
		if f.kind = scalarKinds[f.typeName]; f.kind == 0 {
			l.linkType(scope, &f.typeRef, unresolved)
		}
		if f.message != nil {
			f.kind = protoreflect.MessageKind
		} else if f.enum != nil {
			f.kind = protoreflect.EnumKind
		}
		if l.file.syntax == editions {
			l.applyFeatures(f)
		}
	}
}

func (l *linker) applyFeatures(f *field) {
	f.isRequired = f.label == noLabel && feature(f.options, "field_presence") == "LEGACY_REQUIRED"
	if f.message == nil || f.message.claimsEntry || f.parent != nil && f.parent.claimsEntry {
		return
	}
	if cmp.Or(feature(f.options, "message_encoding"), l.messageEncoding) == "DELIMITED" {
		f.kind = protoreflect.GroupKind
	}
}

func (l *linker) linkType(scope *namespace, t *typeRef, unresolved **typeRef) {
	found := l.lookUp(scope, t.typeName, func(n *namespace) *declared {
		return (&typeRef{message: n.message, enum: n.enum}).target()
	})
	if found == nil {
		if *unresolved == nil {
			*unresolved = t
		}
		return
	}
	t.message, t.enum = found.message, found.enum
	// A type of the file in hand has no file until it is linked itself.
	if home := t.target().file; home != nil && home != l.file {
		l.file.uses = append(l.file.uses, home)
	}
}

func (l *linker) linkOptions(scope *namespace, options []option) {
	for i := range options {
		o := &options[i]
		if o.isCustom {
			o.extension = l.lookUpExtension(scope, o.name)
		}
		l.linkValue(scope, o.value)
	}
}

func (l *linker) linkValue(scope *namespace, v value) {
	for _, item := range v.items {
		l.linkValue(scope, item)
	}
	for i, e := range v.entries {
		if e.key[0] == '[' {
			v.entries[i].extension = l.lookUpExtension(scope, e.key[1:len(e.key)-1])
		}
		l.linkValue(scope, e.value)
	}
}

func (l *linker) lookUpExtension(scope *namespace, name string) *field {
	found := l.lookUp(scope, name, func(n *namespace) *declared {
		if n.extension == nil {
			return nil
		}
		return &n.extension.declared
	})
	if found == nil {
		return nil
	}
	return found.extension
}

// lookUp tries the whole name in each scope, from the innermost outwards.
// sought returns what a namespace declares of the right sort.
func (l *linker) lookUp(scope *namespace, name string, sought func(*namespace) *declared) *namespace {
	name, isAbsolute := strings.CutPrefix(name, ".")
	if isAbsolute {
		scope = l.root
	}
	for ; scope != nil && l.steps <= compat.MaxCheckSteps; scope = scope.parent {
		if n := l.descend(scope, name); n != nil && sought(n) != nil {
			l.nameBytes += n.length
			return n
		}
		if n := l.descend(scope.builtIn, name); n != nil && sought(n) != nil && !l.replaced[sought(n).file.path] {
			return n
		}
	}
	return nil
}

func (l *linker) descend(n *namespace, name string) *namespace {
	for more := true; more && n != nil; l.steps++ {
		var part string
		part, name, more = strings.Cut(name, ".")
		n = n.child(part)
	}
	return n
}
