package registry

import (
	"path"
	"slices"
	"strings"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/storage/record"
)

// MaxWantedNames bounds the names that are looked for at once.
const MaxWantedNames = 1000

// Wanted is a name that a schema uses and does not define.
type Wanted struct {
	// Referrer is the subject of that schema, and Type its format.
	Referrer string
	Type     compat.Type
	Name     string
	// Text, unless nil, is the one definition that will do, and Subject where to look for it first.
	Text    *Request
	Subject string
}

// maxDefinitions bounds the candidates that are listed for an ambiguous name.
const maxDefinitions = 10

// A Finder finds the registered versions that define names. It remembers its searches.
type Finder struct {
	View
	searched map[Wanted][]record.Reference
}

// Find lists the references that would supply a name, from readable subjects
// in the referrer's context. Several mean that the name is ambiguous. The
// reference that the referrer already has wins, so that someone else's new
// version changes nothing for it.
func (f *Finder) Find(w Wanted) []record.Reference {
	current := f.currentReference(w)
	if w.Text != nil {
		return f.findText(w, current)
	}
	if current != nil {
		return []record.Reference{*current}
	}
	_, own := record.Split(w.Referrer)
	w.Referrer = record.Join(record.ContextOf(w.Referrer), "")
	found, known := f.searched[w]
	if !known {
		if found = f.findBySubject(w); found == nil {
			found = f.findByContent(w)
		}
		if f.searched == nil {
			f.searched = map[Wanted][]record.Reference{}
		}
		f.searched[w] = found
	}
	return slices.DeleteFunc(slices.Clone(found), func(ref record.Reference) bool { return ref.Subject == own })
}

func (f *Finder) currentReference(w Wanted) *record.Reference {
	latest := f.Version(w.Referrer, Latest, false)
	if latest == nil || !f.sees(w.Referrer) {
		return nil
	}
	for _, ref := range latest.References {
		target := f.Version(ReferencedSubject(w.Referrer, ref.Subject), ref.Version, false)
		if target != nil && f.sees(target.Subject) && (ref.Name == w.Name || w.Type == compat.Avro && w.definedBy(target)) {
			return &ref
		}
	}
	return nil
}

// referenceTo leaves out the context where it is the referrer's.
func (w Wanted) referenceTo(version *Version) record.Reference {
	ref := record.Reference{Name: w.Name, Subject: version.Subject, Version: version.Number}
	if context, name := record.Split(version.Subject); context == record.ContextOf(w.Referrer) {
		ref.Subject = name
	}
	return ref
}

func (f *Finder) findText(w Wanted, current *record.Reference) []record.Reference {
	subjects := []string{ReferencedSubject(w.Referrer, w.Subject)}
	if current != nil {
		subjects = slices.Insert(subjects, 0, ReferencedSubject(w.Referrer, current.Subject))
	}
	work := &work{engine: f.engine}
	d, err := newDraft(subjects[0], w.Text, false)
	if err != nil {
		return nil
	}
	context := record.ContextOf(w.Referrer)
	if c, err := work.candidate(f.State, &d, &record.Config{}, false); err == nil {
		c.content.GUID = c.content.ComputeGUID()
		if id, ok := f.idOf(context, &c.content); ok {
			for holder := range f.Holders(context, id) {
				subjects = append(subjects, holder.Subject)
			}
		}
	}
	for _, subject := range subjects {
		if d.subject = f.Resolve(subject); !f.sees(d.subject) {
			continue
		}
		for _, d.normalize = range [...]bool{false, true} {
			found, _ := work.lookUp(f.State, d, false)
			if found == nil {
				continue
			}
			// Another spelling of the same reference would make another schema of the referrer.
			if current != nil && current.Version == found.Version && ReferencedSubject(w.Referrer, current.Subject) == found.Subject {
				return []record.Reference{*current}
			}
			return []record.Reference{w.referenceTo(f.Version(found.Subject, found.Version, false))}
		}
	}
	return nil
}

// findBySubject tries the subjects that serializers and folders of files give a name.
func (f *Finder) findBySubject(w Wanted) []record.Reference {
	names := []string{w.Name}
	if file := path.Base(w.Name); w.Type != compat.Avro {
		stem := strings.TrimSuffix(file, path.Ext(file))
		names = append(names, path.Clean(w.Name), file, stem, stem+"-value")
	}
	for _, name := range names {
		latest := f.Version(f.Resolve(ReferencedSubject(w.Referrer, name)), Latest, false)
		if latest != nil && f.sees(latest.Subject) && latest.Type == string(w.Type) && (w.Type != compat.Avro || w.definedBy(latest)) {
			return []record.Reference{w.referenceTo(latest)}
		}
	}
	return nil
}

// findByContent reads every latest version. One whose root has the name beats those that hold a copy.
func (f *Finder) findByContent(w Wanted) []record.Reference {
	if w.Type == compat.Protobuf {
		return nil
	}
	var roots, others []record.Reference
	left := questionBudget
	for subject := range f.subjectsIn(w.Referrer) {
		latest := f.Version(subject, Latest, false)
		if latest == nil || record.ContextOf(subject) != record.ContextOf(w.Referrer) || !w.mentionedBy(latest) || !f.sees(subject) {
			continue
		}
		if left -= budget(len(latest.Text)); left <= 0 || len(roots) == maxDefinitions {
			break
		}
		if !w.definedBy(latest) {
			continue
		}
		if schema, err := f.parseVersion(latest); err == nil && schema.Name() == w.Name {
			roots = append(roots, w.referenceTo(latest))
		} else if len(others) < maxDefinitions {
			others = append(others, w.referenceTo(latest))
		}
	}
	if roots == nil {
		return others
	}
	return roots
}

// mentionedBy is a quick test that every definition passes: it has the name's last part.
func (w Wanted) mentionedBy(version *Version) bool {
	separator := "/"
	if w.Type == compat.Avro {
		separator = "."
	}
	return version.Type == string(w.Type) && strings.Contains(version.Text, w.Name[strings.LastIndex(w.Name, separator)+1:])
}

func (w Wanted) definedBy(version *Version) bool {
	format, err := FormatOf(version.Type)
	if err != nil {
		return false
	}
	links, err := format.Links(version.Text)
	return err == nil && slices.Contains(links.Defines, w.Name)
}
