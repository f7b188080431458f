package protobuf

import (
	"errors"
	"slices"

	"github.com/schemalog/schemalog/compat"
)

// imports are a schema's references, linked. Nothing changes them, so other schemas may have them too.
type imports struct {
	Format
	sources []compat.Reference
	files   []*file
	// steps and nameBytes are what linking them took of a schema's limits.
	steps, nameBytes int
}

func linkImports(references []compat.Reference) (*imports, *linker, error) {
	l := newLinker(builtIns().names)
	files := make([]*file, len(references))
	for i, reference := range references {
		r, err := read(reference.Text, false)
		if err == nil {
			files[i], r.file.path = r.file, reference.Name
			l.declare(r.file)
			err = l.link(r.file)
		}
		if fault, ok := errors.AsType[*compat.ParseError](err); ok {
			fault.Reference = reference.Name
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return &imports{sources: slices.Clone(references), files: files, steps: l.steps, nameBytes: l.nameBytes}, l, nil
}

// linkerOver returns a linker with files in sight that are linked already.
func linkerOver(files []*file) *linker {
	l := newLinker(builtIns().names)
	each(files, l.declare)
	return l
}

// ForSameReferences implements [compat.ReferenceSharer].
func (s *Schema) ForSameReferences() compat.Format {
	if s.imports == nil || len(s.references) == 0 || s.file.extendsAnything() {
		return nil
	}
	return s.imports
}

// A check skips a message that both sides share, so a file that may add fields to one gets its own.
func (f *file) extendsAnything() bool {
	return slices.ContainsFunc(f.allScopes(), func(scope *declarations) bool { return len(scope.extends) > 0 })
}

// Parse gives what [Format.Parse] gives.
func (i *imports) Parse(src compat.Source) (compat.Schema, error) {
	if !slices.Equal(src.References, i.sources) {
		return i.Format.Parse(src)
	}
	r, err := read(src.Text, src.Strict)
	if err != nil {
		return nil, err
	}
	if r.file.extendsAnything() {
		return i.Format.Parse(src)
	}
	l := linkerOver(i.files)
	l.steps, l.nameBytes = i.steps, i.nameBytes
	return i.beneath(r, l, src.Strict)
}

func (i *imports) beneath(r *reading, l *linker, strict bool) (compat.Schema, error) {
	s, err := newSchema(r, l, i.files, strict)
	if err != nil {
		return nil, err
	}
	s.imports = i
	return s, nil
}
