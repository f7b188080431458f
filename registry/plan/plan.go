package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

// A Plan is a folder as one change.
type Plan struct {
	// Entries come after those that they refer to, and otherwise by subject.
	Entries   []*Entry
	Normalize bool
	Skipped   []Skipped
}

// An Entry is a file to register in a subject.
type Entry struct {
	Subject string
	File    *File
	// Level is empty unless the manifest sets it.
	Level compat.Level
	// References with version 0 are to earlier entries.
	References []record.Reference
	// Unresolved lists the names that neither a file nor the registry supplies.
	Unresolved []string
}

// A Finder asks a registry which references would supply each name; see [registry.Finder].
type Finder func(wanted []registry.Wanted) ([][]record.Reference, error)

// Build reads a folder. Names that no file supplies go to find. The error lists every fault in the files.
func Build(dir string, find Finder) (*Plan, error) {
	f, err := openWhole(dir)
	if err != nil {
		return nil, err
	}
	p := planner{folder: f, bySubject: map[string]*Entry{}, byFile: map[*File]*Entry{}}
	for _, stage := range []func(){p.assignSubjects, p.link, p.order} {
		if stage(); len(f.faults) > 0 {
			return nil, errors.Join(f.faults...)
		}
	}
	if len(p.ordered) == 0 {
		return nil, fmt.Errorf("%s has no schema file (.avsc, .proto or .json)", dir)
	}
	if err := findElsewhere(p.ordered, find); err != nil {
		return nil, err
	}
	return &Plan{Entries: p.ordered, Normalize: f.manifest.normalize, Skipped: f.skipped}, nil
}

func openWhole(dir string) (*folder, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; give a folder, or use check and register for one file", dir)
	}
	f, err := newFolder(dir)
	if err != nil {
		return nil, err
	}
	if outer, found := manifestDir(dir); found && outer != dir {
		if err := checkOutside(dir, outer); err != nil {
			return nil, err
		}
	}
	f.closed = true
	f.scan(true)
	return f, errors.Join(f.faults...)
}

// checkOutside refuses a part of a folder with a manifest, whose subjects and levels the part would miss.
func checkOutside(dir, outerDir string) error {
	outer, err := newFolder(outerDir)
	if err != nil {
		return err
	}
	for part, _ := filepath.Abs(dir); part != outer.root && part != filepath.Dir(part); part = filepath.Dir(part) {
		if relative, err := filepath.Rel(outer.root, part); err == nil && outer.manifest.ignores(filepath.ToSlash(relative)) {
			return nil
		}
	}
	return fmt.Errorf("%s is part of %s, whose schemalog.yaml decides its subjects; plan that folder", dir, outer.root)
}

type planner struct {
	*folder
	bySubject map[string]*Entry
	// byFile has the entry that references to a file name.
	byFile  map[*File]*Entry
	ordered []*Entry
}

func (p *planner) refuse(format string, args ...any) {
	p.faults = append(p.faults, fmt.Errorf(format, args...))
}

func (p *planner) enter(subject string, file *File) {
	if other := p.bySubject[subject]; other != nil {
		p.refuse("%s and %s would both be subject %q; give one another subject in schemalog.yaml, or list it under ignore", other.File.Path, file.Path, subject)
		return
	}
	entry := &Entry{Subject: subject, File: file, Level: p.manifest.level}
	p.bySubject[subject], p.byFile[file] = entry, cmp.Or(p.byFile[file], entry)
}

func (p *planner) assignSubjects() {
	named := map[string]bool{}
	for _, m := range p.manifest.subjects {
		if named[m.subject] = m.file == ""; m.file == "" {
			continue
		}
		if file, err := p.load(p.pathOf(m.file)); err != nil {
			p.refuse("%s: %w", m.place, err)
		} else {
			p.enter(m.subject, file)
		}
	}
	used := p.usedData()
	for _, file := range p.files {
		switch {
		case p.byFile[file] != nil && !named[file.stem()]:
		case file.data && !used[file] && !named[file.stem()]:
			p.skipped = append(p.skipped, Skipped{file.Path, "it has no keyword of a schema"})
		default:
			p.enter(file.stem(), file)
		}
	}
	for _, m := range p.manifest.subjects {
		if entry := p.bySubject[m.subject]; entry != nil {
			entry.Level, entry.References = cmp.Or(m.level, entry.Level), slices.Clone(m.references)
		} else if m.file == "" {
			p.refuse("%s: no file is named after subject %q; say which it is with \"file:\"", m.place, m.subject)
		}
	}
}

// usedData finds the files that do not look like schemas, yet that a schema refers to.
func (p *planner) usedData() map[*File]bool {
	used := map[*File]bool{}
	queue := slices.DeleteFunc(slices.Clone(p.files), func(file *File) bool { return file.data && p.byFile[file] == nil })
	for i := 0; i < len(queue); i++ {
		for _, name := range queue[i].Uses() {
			if l, _ := p.resolve(queue[i], name); l.target != nil && l.target.data && !used[l.target] {
				used[l.target], queue = true, append(queue, l.target)
			}
		}
	}
	return used
}

// link gives each entry its references to other entries.
func (p *planner) link() {
	for _, subject := range slices.Sorted(maps.Keys(p.bySubject)) {
		entry := p.bySubject[subject]
		for i, ref := range entry.References {
			if ref.Version == registry.Latest && p.target(entry, ref) != nil {
				entry.References[i].Version = 0
			}
		}
		for _, name := range entry.unsupplied() {
			switch l, err := p.resolve(entry.File, name); {
			case err != nil:
				p.faults = append(p.faults, err)
			case p.byFile[l.target] == nil:
				entry.Unresolved = append(entry.Unresolved, name)
			default:
				entry.refer(record.Reference{Name: l.name, Subject: entry.spell(p.byFile[l.target].Subject)})
			}
		}
	}
}

// spell leaves out a subject's context where it is the entry's own, as the registry's finder does.
func (e *Entry) spell(subject string) string {
	if _, name := record.Split(subject); registry.ReferencedSubject(e.Subject, name) == subject {
		return name
	}
	return subject
}

func (p *planner) target(entry *Entry, ref record.Reference) *Entry {
	return p.bySubject[registry.ReferencedSubject(entry.Subject, ref.Subject)]
}

// unsupplied lists the names that the file uses and that have no reference yet.
func (e *Entry) unsupplied() []string {
	return slices.DeleteFunc(slices.Clone(e.File.Uses()), func(name string) bool {
		return slices.ContainsFunc(e.References, func(ref record.Reference) bool { return slices.Contains(spellings(e.File.Type, name), ref.Name) })
	})
}

// refer adds a reference. One Avro reference supplies all of its types.
func (e *Entry) refer(ref record.Reference) {
	if e.File.Type != compat.Avro || !slices.ContainsFunc(e.References, func(has record.Reference) bool {
		return has.Name == ref.Name || has.Subject == ref.Subject && has.Version == ref.Version
	}) {
		e.References = append(e.References, ref)
	}
}

// order puts each entry after those that it refers to.
func (p *planner) order() {
	// closures has, for each entry that is placed, the entry behind each name that it draws on.
	closures := map[*Entry]map[string]*Entry{}
	var visit func(entry *Entry, chain []*Entry) bool
	visit = func(entry *Entry, chain []*Entry) bool {
		if closures[entry] != nil {
			return true
		}
		if start := slices.Index(chain, entry); start >= 0 {
			p.refuse("%s refer to each other in a circle, so none can be registered first; put the types of the circle in one file", describeChain(append(chain[start:], entry)))
			return false
		}
		if len(chain) > registry.MaxReferenceDepth {
			p.refuse("%s: references nest deeper than the limit of %d", chain[0].File.Path, registry.MaxReferenceDepth)
			return false
		}
		closure := map[string]*Entry{}
		for _, ref := range entry.References {
			target := p.target(entry, ref)
			if ref.Version != 0 || target == nil {
				continue
			}
			if !visit(target, append(chain, entry)) || !p.merge(entry, closure, closures[target]) || !p.merge(entry, closure, map[string]*Entry{ref.Name: target}) {
				return false
			}
		}
		closures[entry], p.ordered = closure, append(p.ordered, entry)
		return true
	}
	for _, subject := range slices.Sorted(maps.Keys(p.bySubject)) {
		if !visit(p.bySubject[subject], nil) {
			return
		}
	}
}

// merge refuses one name for two files, since the registry would take both for the first.
func (p *planner) merge(entry *Entry, closure, more map[string]*Entry) bool {
	for _, name := range slices.Sorted(maps.Keys(more)) {
		if other := closure[name]; other != nil && other.File != more[name].File {
			p.faults = append(p.faults, nameClash(entry.File, name, other.File, more[name].File))
			return false
		}
		closure[name] = more[name]
	}
	if len(closure) > registry.MaxReferences {
		p.refuse("%s draws on more than the limit of %d schemas", entry.File.Path, registry.MaxReferences)
	}
	return len(closure) <= registry.MaxReferences
}

func nameClash(user *File, name string, one, other *File) error {
	return fmt.Errorf("%s draws on both %s and %s under the name %q, and a name can mean only one schema; rename one of them", user.Path, one.Path, other.Path, name)
}

func describeChain(chain []*Entry) string {
	paths := make([]string, len(chain))
	for i, entry := range chain {
		paths[i] = entry.File.Path
	}
	return strings.Join(paths, " -> ")
}

// findElsewhere asks the registry for the entries' unresolved names. Those that it lacks stay unresolved.
func findElsewhere(entries []*Entry, find Finder) error {
	var wanted []registry.Wanted
	for _, entry := range entries {
		for _, used := range entry.Unresolved {
			for _, name := range spellings(entry.File.Type, used) {
				wanted = append(wanted, registry.Wanted{Referrer: entry.Subject, Type: entry.File.Type, Name: name})
			}
		}
	}
	found := map[registry.Wanted][]record.Reference{}
	for some := range slices.Chunk(wanted, registry.MaxWantedNames) {
		answers, err := find(some)
		if err != nil {
			return err
		}
		for i, answer := range answers {
			found[some[i]] = answer
		}
	}
	var faults []error
	for _, entry := range entries {
		entry.Unresolved = slices.DeleteFunc(entry.Unresolved, func(used string) bool {
			for _, name := range spellings(entry.File.Type, used) {
				if refs := found[registry.Wanted{Referrer: entry.Subject, Type: entry.File.Type, Name: name}]; len(refs) > 1 {
					faults = append(faults, fmt.Errorf("%s: %q could be in subject %q or in %q; %w", entry.File.Path, name, refs[0].Subject, refs[1].Subject, errAmbiguous))
					return true
				} else if len(refs) == 1 {
					entry.refer(refs[0])
					return true
				}
			}
			return false
		})
	}
	return errors.Join(faults...)
}
