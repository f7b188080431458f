package registry

import (
	"slices"

	"github.com/schemalog/schemalog/storage/record"
)

// Respell changes a resolved batch so that a schema which its subject already has,
// with the same references in another order or spelling, is not registered again.
func (s *State) Respell(steps []BatchStep) {
	work, versions := &work{engine: s.engine}, map[string]int32{}
	for i, step := range steps {
		if step.Register == nil {
			continue
		}
		register, version := s.registeredAs(work, step.Register, versions)
		if steps[i].Register = register; version > 0 {
			versions[register.Subject] = version
		} else {
			delete(versions, register.Subject)
		}
	}
}

// registeredAs returns the registration as it is stored and its version, or else as it is and 0.
func (s *State) registeredAs(work *work, asked *Register, versions map[string]int32) (*Register, int32) {
	pinned, err := asked.pinned(versions)
	if err != nil {
		return asked, 0
	}
	d, err := pinned.draft(new(s.ConfigInScope(asked.Subject)))
	if err != nil {
		return asked, 0
	}
	if found, _ := work.lookUp(s, d, false); found != nil {
		return asked, found.Version
	}
	tried := pinned.Request.References
	for _, v := range slices.Backward(s.LiveVersions(asked.Subject)) {
		if slices.Equal(v.References, tried) || !sameTargets(v.Subject, v.References, tried) {
			continue
		}
		tried, d.References = v.References, v.References
		if found, _ := work.lookUp(s, d, false); found != nil {
			respelled := *asked
			respelled.Request.References = reopened(v.References, asked.Request.References)
			return &respelled, found.Version
		}
	}
	return asked, 0
}

// sameTargets reports whether two lists give the same names to the same versions.
func sameTargets(referrer string, a, b []record.Reference) bool {
	if len(a) != len(b) {
		return false
	}
	counts := map[record.Reference]int{}
	for i := range a {
		counts[record.Reference{Name: a[i].Name, Subject: ReferencedSubject(referrer, a[i].Subject), Version: a[i].Version}]++
		counts[record.Reference{Name: b[i].Name, Subject: ReferencedSubject(referrer, b[i].Subject), Version: b[i].Version}]--
	}
	for _, count := range counts {
		if count != 0 {
			return false
		}
	}
	return true
}

// reopened copies stored references, and leaves to an earlier step each version that was asked for so.
func reopened(stored, asked []record.Reference) []record.Reference {
	references := slices.Clone(stored)
	for i, ref := range references {
		if slices.ContainsFunc(asked, func(a record.Reference) bool { return a.Name == ref.Name && a.Version == 0 }) {
			references[i].Version = 0
		}
	}
	return references
}
