package registry

import (
	"cmp"
	"slices"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/storage/record"
)

// A source is a text with its references resolved in some state.
type source struct {
	schemaType, text string
	// references are the direct ones as written, with "latest" pinned to a number.
	references []record.Reference
	closure    []compat.Reference
	// key stands for all of the above, and referencesKey for all but the text.
	key, referencesKey digest
	// submitted marks a request's text.
	submitted bool
}

// resolver walks references depth first. The first use of a name wins, which also ends any cycle.
type resolver struct {
	state          *State
	includeDeleted bool
	// standIn, unless nil, takes the place of every version of its subject.
	standIn *Version
	seen    map[string]bool
	bytes   int
	closure []compat.Reference
	key     digest
}

func (s *State) newSource(subject string, c *record.Content, text digest, includeDeleted bool) (source, error) {
	return resolver{state: s, includeDeleted: includeDeleted}.source(subject, c, text)
}

func (r resolver) source(subject string, c *record.Content, text digest) (source, error) {
	type typedText struct {
		schemaType string
		text       digest
	}
	src := source{schemaType: c.Type, text: c.Text, key: digestOf(typedText{c.Type, text})}
	if len(c.References) == 0 {
		return src, nil
	}
	if len(c.References) > MaxReferences {
		return source{}, referenceLimit("the number of references", MaxReferences)
	}
	r.seen, r.key = map[string]bool{}, digestOf(c.Type)
	pinned, err := r.walk(subject, c.References, 1)
	for i, ref := range r.closure {
		r.closure[i].Direct = slices.ContainsFunc(pinned, func(direct record.Reference) bool { return direct.Name == ref.Name })
	}
	for _, ref := range pinned {
		r.key = digestOf(taskKey[string]{source: r.key, detail: ref.Name})
	}
	src.references, src.closure, src.referencesKey = pinned, r.closure, r.key
	src.key = digestOf([2]digest{src.key, r.key})
	return src, err
}

func (s *State) sourceOf(v *Version) (source, error) {
	return s.newSource(v.Subject, v.Content, v.textDigest, true)
}

func (r *resolver) walk(referrer string, references []record.Reference, depth int) ([]record.Reference, error) {
	if depth > MaxReferenceDepth && len(references) > 0 {
		return nil, referenceLimit("the depth of references", MaxReferenceDepth)
	}
	pinned := slices.Clone(references)
	for i, ref := range references {
		v, err := r.find(referrer, ref, depth == 1)
		if err != nil {
			return nil, err
		}
		if pinned[i].Version = v.Number; r.seen[ref.Name] {
			continue
		}
		r.seen[ref.Name] = true
		if len(r.seen) > MaxReferences {
			return nil, referenceLimit("the number of references", MaxReferences)
		}
		if r.bytes += len(v.Text); r.bytes > MaxReferencedBytes {
			return nil, referenceLimit("the bytes of all referenced schemas", MaxReferencedBytes)
		}
		if _, err := r.walk(v.Subject, v.References, depth+1); err != nil {
			return nil, err
		}
		type link struct {
			before, text  digest
			name, subject string
			version       int32
		}
		r.key = digestOf(link{r.key, v.textDigest, ref.Name, v.Subject, v.Number})
		r.closure = append(r.closure, compat.Reference{Name: ref.Name, Subject: v.Subject, Version: v.Number, Text: v.Text})
	}
	return pinned, nil
}

func (r *resolver) find(referrer string, ref record.Reference, direct bool) (*Version, error) {
	if direct && (ref.Name == "" || ref.Subject == "" || checkVersion(ref.Version) != nil) {
		return nil, Errorf(CodeInvalidSchema, "The reference %q needs a name, a subject, and a version from 1 up or -1 for the latest.", ref.Name)
	}
	subject := ReferencedSubject(referrer, ref.Subject)
	if r.standIn != nil && r.standIn.Subject == subject {
		return r.standIn, nil
	}
	v := r.state.Version(subject, ref.Version, true)
	switch {
	case v == nil:
		return nil, Errorf(CodeInvalidSchema, "The reference %q names version %d of subject %q, which does not exist; register that first.", ref.Name, ref.Version, subject)
	case v.Deleted && !r.includeDeleted:
		return nil, Errorf(CodeInvalidSchema, "The reference %q names version %d of subject %q, which is deleted; refer to a live version.", ref.Name, ref.Version, subject)
	}
	return v, nil
}

func referenceLimit(what string, limit int) error {
	return Errorf(CodeInvalidSchema, "The schema cannot be used: %v", &compat.LimitError{What: what, Limit: limit})
}

// storedReferences is the list that is stored with the source's text.
func (src *source) storedReferences(normalize bool) []record.Reference {
	if !normalize {
		return src.references
	}
	sorted := slices.Clone(src.references)
	slices.SortStableFunc(sorted, func(a, b record.Reference) int {
		return cmp.Or(record.CompareText(a.Subject, b.Subject), cmp.Compare(a.Version, b.Version))
	})
	var distinct []record.Reference
	for _, ref := range sorted {
		if !slices.Contains(distinct, ref) {
			distinct = append(distinct, ref)
		}
	}
	return distinct
}

// Closure resolves the references of a schema in a subject, direct and
// indirect, dependencies first. Their subjects come back qualified.
func (s *State) Closure(subject string, references []record.Reference) ([]compat.Reference, error) {
	src, err := s.newSource(subject, &record.Content{References: references}, digest{}, true)
	return src.closure, err
}

// Parse returns the parsed form of content that is, or could be, stored in a subject.
func (s *State) Parse(subject string, content *record.Content) (compat.Schema, error) {
	src, err := s.newSource(subject, content, digestOf(content.Text), true)
	if err != nil {
		return nil, err
	}
	p, err := s.engine.parse(&src)
	return p.schema, err
}

// ReferenceNeeds lists the subjects whose text a schema with these references draws on.
func (s *State) ReferenceNeeds(subject string, references []record.Reference) (needs []Need) {
	seen := map[SubjectVersion]bool{}
	var walk func(referrer string, references []record.Reference, depth int)
	walk = func(referrer string, references []record.Reference, depth int) {
		for _, ref := range references {
			target := SubjectVersion{ReferencedSubject(referrer, ref.Subject), ref.Version}
			if seen[target] || ref.Subject == "" {
				continue
			}
			seen[target] = true
			needs = append(needs, Need{AccessRead, target.Subject})
			if v := s.Version(target.Subject, target.Version, true); v != nil && depth <= MaxReferenceDepth {
				walk(v.Subject, v.References, depth+1)
			}
		}
	}
	walk(subject, references, 1)
	return needs
}
