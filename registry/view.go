package registry

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/storage/record"
)

// A View answers reads for one caller. Subjects that the caller names are
// canonical and already authorized; those reached indirectly go through Visible.
type View struct {
	*State
	// Visible reports whether the caller may read a subject. Nil shows all.
	Visible func(subject string) bool
}

func (v View) sees(subject string) bool { return v.Visible == nil || v.Visible(subject) }

// find looks for a version in a subject and then in its namesakes.
func (v View) find(subject string, number int32, includeDeleted bool) *Version {
	for name := range v.candidates(subject) {
		if found := v.Version(name, number, includeDeleted); found != nil && v.sees(name) {
			return found
		}
	}
	return nil
}

// ByVersion returns a version of a subject or, failing that, of its namesake in another context.
func (v View) ByVersion(subject string, number int32, includeDeleted bool) (*Version, error) {
	if err := checkVersion(number); err != nil {
		return nil, err
	}
	if found := v.find(subject, number, includeDeleted); found != nil {
		return found, nil
	}
	return nil, v.missing(subject, number, includeDeleted)
}

// ByID returns a version with an ID. The hint is empty for the default
// context, a context, or a subject that holds the ID. An unqualified subject
// is also tried in the other contexts, and then stands for the default one.
func (v View) ByID(id int32, hint string) (*Version, error) {
	context, name := record.Split(hint)
	if name != "" {
		for subject := range v.candidates(hint) {
			if found := v.heldBy(subject, id); found != nil && v.sees(subject) {
				return found, nil
			}
		}
	}
	hidden := false
	if name == "" || context == record.DefaultContext {
		for holder := range v.Holders(context, id) {
			if v.sees(holder.Subject) {
				return holder, nil
			}
			hidden = true
		}
	}
	if hidden {
		return nil, Errorf(CodeDenied, "You may read none of the subjects that have schema ID %d.", id)
	}
	return nil, Errorf(CodeSchemaNotFound, "No schema has ID %d in %s.", id, describeHint(context, name))
}

func describeHint(context, name string) string {
	if context == record.DefaultContext {
		return "the default context"
	}
	return DescribeScope(record.Join(context, name))
}

func (s *State) heldBy(subject string, id int32) *Version {
	if sub, ok := s.subjects.Get(subject); ok {
		return sub.withID(id)
	}
	return nil
}

// HoldersOfID lists, for the ID that [View.ByID] finds, the version last written with it in each subject.
func (v View) HoldersOfID(id int32, hint string, includeDeleted bool) ([]SubjectVersion, error) {
	found, err := v.ByID(id, hint)
	if err != nil {
		return nil, err
	}
	var (
		holders []SubjectVersion
		last    *Version
	)
	for holder := range v.Holders(record.ContextOf(found.Subject), id) {
		if holder.Deleted && !includeDeleted || !v.sees(holder.Subject) {
			continue
		}
		if last == nil || last.Subject != holder.Subject {
			holders = append(holders, SubjectVersion{Subject: holder.Subject})
		} else if last.Offset > holder.Offset {
			continue
		}
		last, holders[len(holders)-1].Version = holder, holder.Number
	}
	return holders, nil
}

// WithGUID returns a version with a GUID from each context that has one, the default context first.
func (v View) WithGUID(text string) []*Version {
	guid, ok := record.ParseGUID(text)
	if !ok {
		return nil
	}
	var found []*Version
	for id := range v.idsWithGUID(guid) {
		for holder := range v.holders(id) {
			if holder.GUID == guid && v.sees(holder.Subject) {
				found = append(found, holder)
				break
			}
		}
	}
	context := func(v *Version) string { return record.ContextOf(v.Subject) }
	slices.SortFunc(found, func(a, b *Version) int {
		return cmp.Or(record.CompareText(context(a), context(b)), cmp.Compare(b.Offset, a.Offset))
	})
	return slices.CompactFunc(found, func(a, b *Version) bool { return context(a) == context(b) })
}

// ByGUID returns the first of [View.WithGUID].
func (v View) ByGUID(text string) (*Version, error) {
	if found := v.WithGUID(text); len(found) > 0 {
		return found[0], nil
	}
	return nil, Errorf(CodeSchemaNotFound, "No schema has the GUID %.60q.", text)
}

// ByMetadata returns the newest version whose metadata has all the properties.
func (v View) ByMetadata(subject string, properties map[string]string, includeDeleted bool) (*Version, error) {
	for _, version := range slices.Backward(v.Versions(subject)) {
		matches := version.Metadata != nil && (includeDeleted || !version.Deleted)
		for name, wanted := range properties {
			value, ok := version.Metadata.Property(name)
			matches = matches && ok && value == wanted
		}
		if matches {
			return version, nil
		}
	}
	return nil, v.noMatch(subject, includeDeleted, "has that metadata")
}

func (v View) noMatch(subject string, includeDeleted bool, what string) error {
	if subject == "" || !v.hasVersions(subject, includeDeleted) {
		return subjectNotFound(subject)
	}
	return Errorf(CodeSchemaNotFound, "No version of subject %q %s.", subject, what)
}

// LookUp finds the version of a subject, or of its namesake in another context, that a request is.
func (v View) LookUp(subject string, request *Request, normalize, includeDeleted bool) (Schema, error) {
	d, err := newDraft(subject, request, normalize || valueOr(v.ConfigInScope(subject).Normalize, false))
	if err != nil {
		return Schema{}, err
	}
	w := &work{engine: v.engine}
	for name := range v.candidates(subject) {
		if name != subject && (!v.sees(name) || len(v.Versions(name)) == 0) {
			continue
		}
		d.subject = name
		found, err := w.lookUp(v.State, d, includeDeleted)
		if found != nil {
			return *found, nil
		}
		if err != nil && name == subject {
			return Schema{}, err
		}
	}
	return Schema{}, v.noMatch(subject, includeDeleted, "is this schema")
}

// A Check tests a schema against a subject at its level, as the REST API does:
// it merges no metadata, and does not ask whether the schema is registered.
type Check struct {
	Subject string
	// Version is the one version to test against; 0 leaves the choice to the level.
	Version   int32
	Request   *Request
	Normalize bool
	// Examples asks for a counter-example with each finding that has one.
	Examples bool
	Floors   []compat.Level
}

// Check lists why a schema is incompatible. It is empty if the schema is compatible.
func (v View) Check(c Check) ([]compat.Finding, error) {
	earlier := v.LiveVersions(c.Subject)
	if c.Version != 0 {
		if err := checkVersion(c.Version); err != nil {
			return nil, err
		}
		if named := v.Version(c.Subject, c.Version, false); named != nil {
			earlier = []*Version{named}
		} else if c.Version != Latest {
			return nil, versionNotFound(c.Subject, c.Version)
		}
	}
	config := v.ConfigInScope(c.Subject)
	d, err := newDraft(c.Subject, c.Request, c.Normalize || valueOr(config.Normalize, false))
	if err != nil {
		return nil, err
	}
	w := &work{engine: v.engine}
	candidate, err := w.candidate(v.State, &d, &config, true)
	if err != nil {
		return nil, err
	}
	findings, err := w.verdict(v.State, candidate, &config, c.Floors, earlier, c.Examples)
	return v.Shown(c.Subject, findings), err
}

// ReferencedBy lists the IDs of the schemas that refer to a version, by context and then ID.
func (v View) ReferencedBy(subject string, number int32, includeDeleted bool) ([]int32, error) {
	target, err := v.ByVersion(subject, number, true)
	if err != nil {
		return nil, err
	}
	var referrers []*Version
	for from := range v.Referrers(target.Subject, target.Number) {
		if (includeDeleted || !from.Deleted) && v.sees(from.Subject) {
			referrers = append(referrers, from)
		}
	}
	order := func(a, b *Version) int {
		return cmp.Or(record.CompareText(record.ContextOf(a.Subject), record.ContextOf(b.Subject)), cmp.Compare(a.ID, b.ID))
	}
	slices.SortFunc(referrers, order)
	var ids []int32
	for _, from := range slices.CompactFunc(referrers, func(a, b *Version) bool { return order(a, b) == 0 }) {
		ids = append(ids, from.ID)
	}
	return ids, nil
}

// A Presentation says how an answer shows a schema. The zero value shows it as stored.
type Presentation struct {
	// Format is a value of format=, such as "resolved" or "serialized".
	Format string
	// QualifyReferences gives references their context.
	QualifyReferences bool
	// FindTags lists the entities that carry one of these inline tags; "*" is any.
	FindTags []string
}

// Present shows a schema in another way. Its GUID stays that of the stored form.
func (v View) Present(schema Schema, how Presentation) (Schema, error) {
	format := strings.ToLower(strings.TrimSpace(how.Format))
	if format == "" && len(how.FindTags) == 0 && !how.QualifyReferences {
		return schema, nil
	}
	stored := schema.Content
	schema.Content = new(*stored)
	if how.QualifyReferences && record.ContextOf(schema.Subject) != record.DefaultContext {
		schema.References = slices.Clone(stored.References)
		for i, ref := range schema.References {
			schema.References[i].Subject = ReferencedSubject(schema.Subject, ref.Subject)
		}
	}
	if format == "" && len(how.FindTags) == 0 {
		return schema, nil
	}
	parsed, err := v.Parse(schema.Subject, stored)
	if err != nil {
		return Schema{}, err
	}
	if (format == "resolved" || len(how.FindTags) > 0) && !v.seesAllOf(&Version{Subject: schema.Subject, Content: stored}) {
		return Schema{}, Errorf(CodeDenied, "That would show a referenced subject that you may not read.")
	}
	if format != "" {
		if schema.Text, err = parsed.Render(format); err != nil {
			return Schema{}, invalidSchema(stored.Type, err)
		}
	}
	if len(how.FindTags) > 0 {
		schema.Tags = slices.DeleteFunc(slices.Clone(parsed.Tags()), func(entity compat.EntityTags) bool {
			return !slices.ContainsFunc(how.FindTags, func(tag string) bool { return tag == "*" || slices.Contains(entity.Tags, tag) })
		})
	}
	return schema, nil
}
