package plan

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

// Single is one file whose references are to be found as a plan would find them.
type Single struct {
	File    *File
	Subject string
	// Given are references that the user chose.
	Given []record.Reference
	// Root is the folder to search. If it is empty, that is the nearest with a
	// manifest or else the file's own, without the folders in it.
	Root string
	// Find is nil if there is no registry to ask.
	Find Finder
}

// open returns an entry with the chosen references. The folder is nil if it needs no others.
func (s Single) open() (*Entry, *folder, error) {
	entry := &Entry{Subject: s.Subject, File: s.File, References: slices.Clone(s.Given)}
	if len(entry.unsupplied()) == 0 {
		return entry, nil, nil
	}
	own := filepath.Dir(s.File.Path)
	root := s.Root
	if root == "" {
		root, _ = manifestDir(own)
	}
	f, err := newFolder(cmp.Or(root, own))
	if err != nil {
		return nil, nil, err
	}
	// Other files' faults matter only if they hide a name, which then shows as unresolved.
	f.add(s.File)
	f.scan(root != "")
	for _, ref := range f.mappingOf(s.File, s.Subject).references {
		if !slices.ContainsFunc(s.Given, func(given record.Reference) bool { return given.Name == ref.Name }) {
			entry.References = append(entry.References, ref)
		}
	}
	return entry, f, nil
}

// mappingOf finds what the manifest says of a subject or, failing that, of a file.
func (f *folder) mappingOf(file *File, subject string) mapping {
	found := mapping{subject: file.stem()}
	for _, m := range slices.Backward(f.manifest.subjects) {
		if m.subject == subject {
			return m
		}
		if m.file == "" && m.subject == file.stem() || m.file != "" && f.loaded(f.pathOf(m.file)) == file {
			found = m
		}
	}
	return found
}

// Registered ties the file's names to registered versions. A file that supplies one must be registered as it is.
func (s Single) Registered() (*Entry, error) {
	entry, f, err := s.open()
	if f == nil {
		return entry, err
	}
	p := pinner{folder: f, find: s.Find, done: map[*File]*Entry{}}
	return entry, p.pin(entry, 0)
}

type pinner struct {
	*folder
	find Finder
	// done has the files whose references are known, and nil for those under way.
	done map[*File]*Entry
}

func (p *pinner) pin(entry *Entry, depth int) error {
	p.done[entry.File] = nil
	for _, name := range entry.unsupplied() {
		l, err := p.resolve(entry.File, name)
		switch {
		case err != nil && !errors.Is(err, errAmbiguous):
			return err
		case l.target == nil:
			entry.Unresolved = append(entry.Unresolved, name)
		default:
			if err := p.pinLink(entry, l, depth); err != nil {
				return err
			}
		}
	}
	p.done[entry.File] = entry
	return findElsewhere([]*Entry{entry}, p.find)
}

func (p *pinner) pinLink(entry *Entry, l link, depth int) error {
	target, begun := p.done[l.target]
	if begun && target == nil || depth >= registry.MaxReferenceDepth {
		return circular(entry.File, l.target)
	}
	if target == nil {
		m := p.mappingOf(l.target, "")
		target = &Entry{Subject: registry.ReferencedSubject(entry.Subject, m.subject), File: l.target, References: slices.Clone(m.references)}
		if err := p.pin(target, depth+1); err != nil {
			return err
		}
	}
	found, err := p.find([]registry.Wanted{{
		Referrer: entry.Subject, Type: entry.File.Type, Name: l.name, Subject: target.Subject,
		Text: &registry.Request{Schema: l.target.Text, Type: string(l.target.Type), References: target.References},
	}})
	if err != nil {
		return err
	}
	if len(found[0]) == 0 {
		return fmt.Errorf("%s uses %s, which is not registered as it is now; register that first, take both at once with plan and apply, "+
			"or name a version with --reference %s=SUBJECT@VERSION", entry.File.Path, l.target.Path, l.name)
	}
	entry.refer(found[0][0])
	return nil
}

func circular(from, to *File) error {
	return fmt.Errorf("%s refers to %s in a circle, or deeper than the limit of %d; put the types of a circle in one file", from.Path, to.Path, registry.MaxReferenceDepth)
}

// WithImports takes the names that files supply from those files, whether or
// not they are registered, and returns their texts, dependencies first.
func (s Single) WithImports() (*Entry, []compat.Reference, error) {
	entry, f, err := s.open()
	if f == nil {
		return entry, nil, err
	}
	g := gatherer{folder: f, entry: entry, named: map[string]*File{}}
	if err := g.gather(s.File, entry.unsupplied(), nil); err != nil {
		return nil, nil, err
	}
	if s.Find != nil {
		err = findElsewhere([]*Entry{entry}, s.Find)
	}
	return entry, g.imports, err
}

type gatherer struct {
	*folder
	entry   *Entry
	named   map[string]*File
	imports []compat.Reference
}

func (g *gatherer) gather(file *File, names []string, chain []*File) error {
	chain = append(chain, file)
	for _, name := range names {
		if slices.ContainsFunc(g.entry.References, func(ref record.Reference) bool { return ref.Name == name }) {
			continue
		}
		l, err := g.resolve(file, name)
		switch known := g.named[l.name]; {
		case err != nil:
			return err
		case l.target == nil:
			if !slices.Contains(g.entry.Unresolved, name) {
				g.entry.Unresolved = append(g.entry.Unresolved, name)
			}
			continue
		case slices.Contains(chain, l.target) || len(chain) > registry.MaxReferenceDepth:
			return circular(file, l.target)
		case known != nil && known != l.target:
			return nameClash(chain[0], l.name, known, l.target)
		case known == nil:
			g.named[l.name] = l.target
			if err := g.gather(l.target, l.target.Uses(), chain); err != nil {
				return err
			}
			g.imports = append(g.imports, compat.Reference{Name: l.name, Text: l.target.Text})
		}
		if len(chain) == 1 {
			g.imports[slices.IndexFunc(g.imports, func(ref compat.Reference) bool { return ref.Name == l.name })].Direct = true
		}
	}
	return nil
}
