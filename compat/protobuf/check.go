package protobuf

import (
	"slices"

	"github.com/bufbuild/protocompile/ast"
)

func (r *reading) checkLabel(f *field, inOneof bool) {
	switch syntax := r.file.syntax; {
	case f.form == groupForm && syntax == editions:
		r.fail(f.at, "an edition has no groups; use a message field with features.message_encoding = DELIMITED")
	case f.form == mapForm || inOneof:
	case syntax == proto3 && f.label == required:
		r.fail(f.at, "proto3 has no required fields; remove the label from %s", f.name)
	case syntax == editions && (f.label == required || f.label == optional):
		r.fail(f.at, "an edition has no %s label; remove it from %s and set features.field_presence", labelWords[f.label], f.name)
	case syntax != proto3 && syntax != editions && f.label == noLabel:
		r.fail(f.at, `field %s has no label; add optional, required or repeated, or start the file with syntax = "proto3";`, f.name)
	}
}

// claim records a name, and fails if it was taken.
func (r *reading) claim(taken map[string]bool, what, name string, at ast.Token) {
	if taken[name] {
		r.fail(at, "%s %s is declared twice; rename or remove one", what, name)
	}
	taken[name] = true
}

func (r *reading) checkTypeNames(scope *declarations) {
	taken := map[string]bool{}
	for _, m := range scope.messages {
		r.claim(taken, "type", m.name, m.at)
	}
	for _, e := range scope.enums {
		r.claim(taken, "type", e.name, e.at)
	}
}

func (r *reading) checkServiceNames() {
	taken := map[string]bool{}
	for _, s := range r.file.services {
		r.claim(taken, "service", s.name, s.at)
	}
}

// checkNew refuses, in a new and linked schema, what leaves its data without
// one meaning. Confluent accepts all of it, so stored schemas are spared.
func (r *reading) checkNew(unresolvedMapValue *typeRef) error {
	if unresolvedMapValue != nil {
		return r.undeclared(unresolvedMapValue)
	}
	for _, f := range r.file.extensions() {
		r.checkNumber(f)
	}
	for m := range r.file.allMessages() {
		r.checkTypeNames(&m.declarations)
		r.checkFields(m)
		r.checkReserved(m)
	}
	return r.err
}

func (r *reading) undeclared(t *typeRef) error {
	return r.errorAt(t.typeAt, "type %s is not declared; check its spelling, or add a reference to the file that declares it", t.typeName)
}

func (r *reading) checkNumber(f *field) {
	// The extensions of a message set may go higher.
	if f.number < 1 || f.number > maxFieldNumber && f.extend == nil {
		r.fail(f.at, "field %s has the number %d; use one from 1 to %d", f.name, f.number, maxFieldNumber)
	}
}

func (r *reading) checkFields(m *message) {
	members := m.members()
	taken := make(map[string]bool, len(members))
	for _, f := range members {
		r.claim(taken, "field", f.name, f.at)
		r.checkNumber(f)
		if other := findNumber(m.byNumber, f.number); other != f {
			r.fail(other.at, "fields %s and %s share the number %d; give each its own", f.name, other.name, f.number)
		}
	}
	for _, f := range m.extensions() {
		r.checkNumber(f)
	}
}

func (r *reading) checkReserved(m *message) {
	for _, s := range m.reserved {
		for _, numbers := range s.spans {
			i, _ := slices.BinarySearchFunc(m.byNumber, numbers.first, compareNumber)
			if i < len(m.byNumber) && m.byNumber[i].number <= numbers.last {
				f := m.byNumber[i]
				r.fail(f.at, "field %s has the reserved number %d; use another", f.name, f.number)
			}
		}
	}
}
