package registry

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/btree"

	"github.com/schemalog/schemalog/storage/record"
)

// AllContexts is the subject prefix that matches every subject of every context.
const AllContexts = ":" + record.AnyContext + ":"

// Deletion selects by whether something is soft-deleted.
type Deletion uint8

// The selections.
const (
	LiveOnly Deletion = iota
	WithDeleted
	DeletedOnly
)

func (d Deletion) admits(deleted bool) bool { return d == WithDeleted || deleted == (d == DeletedOnly) }

// MatchesPrefix reports whether a subject is within a subject prefix. A prefix
// without a context means the default one, and ":*:" any.
func MatchesPrefix(prefix, subject string) bool {
	context, name := record.Split(subject)
	wantedContext, wantedName := record.Split(prefix)
	if endsInsideContext(prefix) {
		return strings.HasPrefix(context, wantedContext)
	}
	return (wantedContext == record.AnyContext || wantedContext == context) && strings.HasPrefix(name, wantedName)
}

func endsInsideContext(prefix string) bool {
	return strings.HasPrefix(prefix, ":.") && !strings.Contains(prefix[1:], ":")
}

// matching yields the entries within a subject prefix, by name.
func matching[V any](tree *btree.Map[string, V], prefix string) iter.Seq2[string, V] {
	start := record.Canonical(prefix)
	if record.ContextOf(prefix) == record.AnyContext || endsInsideContext(prefix) {
		start = ""
	}
	return func(yield func(string, V) bool) {
		for name, value := range withPrefix(tree, start) {
			if MatchesPrefix(prefix, name) && !yield(name, value) {
				return
			}
		}
	}
}

// inJavaOrder sorts names that are in byte order as Confluent does. The two differ only beyond U+FFFF.
func inJavaOrder(names []string) []string {
	if slices.ContainsFunc(names, hasAstral) {
		slices.SortFunc(names, record.CompareText)
	}
	return names
}

func hasAstral(name string) bool {
	return strings.ContainsFunc(name, func(r rune) bool { return r > 0xFFFF })
}

// names yields subjects in Java's order, and as a rule visits no more than are taken.
func (v View) names(prefix string, which Deletion) iter.Seq[string] {
	inByteOrder := func(yield func(string) bool) {
		for name, sub := range matching(v.subjects, prefix) {
			if which.admits(sub.live == 0) && v.sees(name) && !yield(name) {
				return
			}
		}
	}
	if v.astralNames {
		return slices.Values(inJavaOrder(slices.Collect(inByteOrder)))
	}
	return inByteOrder
}

// A nameList is the list of live subjects. States share it until that list changes.
type nameList struct {
	once  sync.Once
	names []string
}

// Subjects lists subjects by name. A subject is deleted when all its versions
// are. The result must not be changed: the whole list is the same slice for as
// long as no subject comes or goes.
func (v View) Subjects(prefix string, which Deletion) []string {
	list := func() []string { return slices.Collect(v.names(prefix, which)) }
	if prefix != AllContexts || which != LiveOnly || v.Visible != nil {
		return list()
	}
	v.liveNames.once.Do(func() { v.liveNames.names = list() })
	return v.liveNames.names
}

// VersionsOf lists a subject's versions in ascending order.
func (v View) VersionsOf(subject string, which Deletion) ([]*Version, error) {
	if subject == "" || !v.hasVersions(subject, which != LiveOnly) {
		return nil, subjectNotFound(subject)
	}
	return slices.DeleteFunc(slices.Clone(v.Versions(subject)), func(version *Version) bool { return !which.admits(version.Deleted) }), nil
}

// Contexts lists the contexts whose names have a prefix, the default one first.
func (s *State) Contexts(prefix string) (names []string) {
	for name, c := range withPrefix(s.contexts, prefix) {
		if c.listed {
			names = append(names, name)
		}
	}
	return inJavaOrder(names)
}

// NoLifecycle selects, in a [SchemaQuery], the subjects without an association.
const NoLifecycle record.Lifecycle = "NONE"

// A SchemaQuery selects versions across subjects.
type SchemaQuery struct {
	Prefix         string
	IncludeDeleted bool
	LatestOnly     bool
	// Aliases lists the aliases within the prefix on their targets, and includes those targets.
	Aliases  bool
	RuleType string
	// Any of these three selects by association, and lists the associations that match.
	ResourceType     string
	AssociationTypes []string
	Lifecycles       []record.Lifecycle
}

// Schemas yields the selected versions by subject and then number.
func (v View) Schemas(q SchemaQuery) iter.Seq[Schema] {
	return func(yield func(Schema) bool) {
		names, aliases := v.names(q.Prefix, WithDeleted), map[string][]string{}
		if q.Aliases {
			aliases = v.aliasesWithin(q.Prefix)
			all := slices.AppendSeq(slices.Collect(names), maps.Keys(aliases))
			slices.SortFunc(all, record.CompareText)
			names = slices.Values(slices.Compact(all))
		}
		for name := range names {
			associations, selected := v.selectByAssociation(name, &q)
			if !selected {
				continue
			}
			for _, version := range q.versions(v.State, name) {
				if q.RuleType != "" && !slices.ContainsFunc(version.RuleSet.All(), func(r record.Rule) bool { return r.Type == q.RuleType }) {
					continue
				}
				schema := version.Schema()
				if schema.Aliases, schema.Associations = aliases[name], associations; !yield(schema) {
					return
				}
			}
		}
	}
}

func (q *SchemaQuery) versions(s *State, subject string) []*Version {
	versions := s.Versions(subject)
	if !q.IncludeDeleted {
		versions = s.LiveVersions(subject)
	}
	if q.LatestOnly {
		return versions[max(0, len(versions)-1):]
	}
	return versions
}

func (v View) aliasesWithin(prefix string) map[string][]string {
	aliases := map[string][]string{}
	for name, config := range matching(v.configs, prefix) {
		if target := ReferencedSubject(name, config.Alias); config.Alias != "" && name != "" && v.sees(name) && v.sees(target) {
			aliases[target] = append(aliases[target], name)
		}
	}
	return aliases
}

func (v View) selectByAssociation(subject string, q *SchemaQuery) ([]*Association, bool) {
	if q.ResourceType == "" && len(q.AssociationTypes) == 0 && len(q.Lifecycles) == 0 {
		return nil, true
	}
	found := v.Associations(AssociationQuery{Subject: subject, ResourceType: q.ResourceType, Types: q.AssociationTypes})
	if len(found) == 0 {
		return nil, slices.Contains(q.Lifecycles, NoLifecycle)
	}
	found = slices.DeleteFunc(found, func(a *Association) bool { return len(q.Lifecycles) > 0 && !slices.Contains(q.Lifecycles, a.Lifecycle) })
	return found, len(found) > 0
}
