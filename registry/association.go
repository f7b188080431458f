package registry

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schemalog/schemalog/storage/record"
)

// An Association ties a topic's key or value to a subject.
type Association struct {
	record.Association
	// Created and Updated are in Unix milliseconds.
	Created int64 `json:"createTs"`
	Updated int64 `json:"updateTs"`
}

// TopicResource is the only type of resource.
const TopicResource = "topic"

// Each association is stored under three keys, which begin with these and all end in its name key.
const (
	byName     = "n"
	bySubject  = "s"
	byResource = "r"
	separator  = "\x00"
)

func nameKey(r record.Resource, subject string) string {
	return byName + strings.Join([]string{r.Name, r.Namespace, r.Type, r.AssociationType, subject}, separator)
}

func (a *Association) indexKeys() [3]string {
	name := nameKey(a.Resource, a.Subject)
	return [3]string{name, bySubject + a.Subject + separator + name, byResource + a.ResourceID + separator + name}
}

func (b *Builder) applyAssociation(r *record.Record) {
	change, created := Change{Target: record.TargetAssociation, Subject: r.Subject}, r.Timestamp
	if old, ok := b.associations.Get(nameKey(*r.Resource, r.Subject)); ok {
		for _, key := range old.indexKeys() {
			b.associations.Delete(key)
		}
		change.before, created = &record.Side{Association: &old.Association}, old.Created
	}
	if !r.Tombstone {
		a := &Association{*r.Association, created, r.Timestamp}
		for _, key := range a.indexKeys() {
			b.associations.Set(key, a)
		}
		change.after = &record.Side{Association: r.Association}
	}
	b.noteChange(r, change)
}

// AnyResource stands for every name or namespace in an [AssociationQuery].
const AnyResource = "-"

// An AssociationQuery selects associations by Subject, or else by ResourceID, or else by Name and Namespace.
type AssociationQuery struct {
	Subject    string `json:"-"`
	ResourceID string `json:"resourceId,omitempty"`
	Name       string `json:"resourceName,omitempty"`
	Namespace  string `json:"resourceNamespace,omitempty"`
	// ResourceType is "topic" if empty. Types and Lifecycle select all if empty.
	ResourceType string           `json:"resourceType,omitempty"`
	Types        []string         `json:"associationTypes,omitempty"`
	Lifecycle    record.Lifecycle `json:"lifecycle,omitempty"`
}

// Associations lists the matching associations by resource name, namespace and type.
func (v View) Associations(q AssociationQuery) (found []*Association) {
	prefix, namespace := byName, AnyResource
	switch {
	case q.Subject != "":
		prefix = bySubject + q.Subject + separator
	case q.ResourceID != "":
		prefix = byResource + q.ResourceID + separator
	case q.Name != AnyResource:
		prefix, namespace = byName+q.Name+separator, q.Namespace
	default:
		namespace = q.Namespace
	}
	for _, a := range withPrefix(v.associations, prefix) {
		if a.Type == cmp.Or(q.ResourceType, TopicResource) && (namespace == AnyResource || namespace == a.Namespace) &&
			(len(q.Types) == 0 || slices.Contains(q.Types, a.AssociationType)) &&
			(q.Lifecycle == "" || q.Lifecycle == a.Lifecycle) && v.sees(a.Subject) {
			found = append(found, a)
		}
	}
	return found
}

func (s *State) associationsOf(q AssociationQuery) []*Association {
	return View{State: s}.Associations(q)
}

func (s *State) checkUnassociated(subject string) error {
	if len(s.associationsOf(AssociationQuery{Subject: subject})) > 0 {
		return Errorf(CodeSubjectAssociated, "Subject %q is associated with a topic; delete the association first.", subject)
	}
	return nil
}

// A ResourceName names a topic.
type ResourceName struct {
	Name      string `json:"resourceName,omitempty"`
	Namespace string `json:"resourceNamespace,omitempty"`
	ID        string `json:"resourceId,omitempty"`
	Type      string `json:"resourceType,omitempty"`
}

// A Resource is a topic with some of its associations.
type Resource struct {
	ResourceName
	Associations []AssociationInfo `json:"associations,omitempty"`
}

// AssociationInfo is an association as a [Resource] shows it.
type AssociationInfo struct {
	Subject   string           `json:"subject"`
	Type      string           `json:"associationType"`
	Lifecycle record.Lifecycle `json:"lifecycle"`
	Frozen    bool             `json:"frozen"`
	Schema    *Schema          `json:"schema,omitzero"`
}

func infoOf(a *record.Association, schema *Schema) AssociationInfo {
	return AssociationInfo{a.Subject, a.AssociationType, a.Lifecycle, a.Frozen, schema}
}

// A ResourceResult is a resource, or why its request failed.
type ResourceResult struct {
	Resource *Resource `json:"result,omitzero"`
	Error    *Error    `json:"error,omitzero"`
}

// Resources answers several queries, each with its associations and, if asked, their latest schemas.
func (v View) Resources(queries []AssociationQuery, withSchemas bool) ([]ResourceResult, error) {
	if err := checkRequestCount(len(queries)); err != nil {
		return nil, err
	}
	results := make([]ResourceResult, len(queries))
	for i, q := range queries {
		if q.Name == "" && q.ResourceID == "" || q.Name != "" && q.Namespace == "" {
			results[i].Error = invalidAssociation("resourceId", "give it, or resourceName with resourceNamespace")
			continue
		}
		resource := &Resource{ResourceName: ResourceName{q.Name, q.Namespace, q.ResourceID, cmp.Or(q.ResourceType, TopicResource)}}
		for _, a := range v.Associations(q) {
			resource.Name, resource.Namespace = cmp.Or(resource.Name, a.Name), cmp.Or(resource.Namespace, a.Namespace)
			resource.ID = cmp.Or(resource.ID, a.ResourceID)
			var schema *Schema
			if latest := v.Version(a.Subject, Latest, false); withSchemas && latest != nil {
				schema = new(latest.Schema())
			}
			resource.Associations = append(resource.Associations, infoOf(&a.Association, schema))
		}
		results[i].Resource = resource
	}
	return results, nil
}

// MaxAssociationRequests bounds one batch of queries or mutations.
const MaxAssociationRequests = 1000

func checkRequestCount(n int) error {
	if n == 0 || n > MaxAssociationRequests {
		return Errorf(CodeInvalidAssociation, "The field \"requests\" needs from 1 to %d entries.", MaxAssociationRequests)
	}
	return nil
}

func invalidAssociation(field, advice string) *Error {
	return Errorf(CodeInvalidAssociation, "The association's field %q cannot be used: %s.", field, advice)
}
