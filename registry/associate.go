package registry

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalog/schemalog/storage/record"
)

// A ResourceRequest is the body of the REST calls that change a topic's associations.
type ResourceRequest struct {
	ResourceName
	Associations []AssociationRequest `json:"associations,omitempty"`
}

// An AssociationRequest asks for one association.
type AssociationRequest struct {
	// Op and Cascade are for [Mutate] only.
	Op      Op   `json:"opType,omitempty"`
	Cascade bool `json:"cascadeLifecycle,omitzero"`

	Subject   *string          `json:"subject,omitzero"`
	Type      string           `json:"associationType,omitempty"`
	Lifecycle record.Lifecycle `json:"lifecycle,omitempty"`
	Frozen    *bool            `json:"frozen,omitzero"`
	Schema    *Request         `json:"schema,omitzero"`
	Normalize bool             `json:"normalize,omitzero"`
}

// Associate creates or updates a topic's associations. Its reply has one of
// Resources, with the associations that changed.
type Associate struct {
	Request ResourceRequest `json:"request"`
	// Context, such as ":.dev:", qualifies the request's unqualified subjects.
	Context string `json:"context,omitempty"`
	// Upsert may change what exists; without it a difference is refused.
	Upsert bool `json:"upsert,omitzero"`
	DryRun bool `json:"dryRun,omitzero"`
}

func (*Associate) action() string { return "associate" }

func (c *Associate) needs(s *State) (needs []Need) {
	for _, r := range c.Request.Associations {
		w := c.wish(s, r)
		needs = append(needs, Need{AccessWrite, w.subject})
		if w.existing != nil {
			needs = append(needs, Need{AccessWrite, w.existing.Subject})
		}
		// Clients find a topic's subject by name, so a namesake would take it over.
		if name := c.Request.ResourceName; isPlainName(name.Name) {
			for _, a := range s.associationsOf(AssociationQuery{Name: name.Name, Namespace: name.Namespace, Types: []string{w.Type}}) {
				needs = append(needs, Need{AccessWrite, a.Subject})
			}
		}
		if w.Schema != nil {
			needs = append(needs, (&Register{Subject: w.subject, Request: *w.Schema}).needs(s)...)
		}
	}
	return needs
}

// A wish is a requested association with its subject settled.
type wish struct {
	AssociationRequest
	// subject is the one meant, and derived the one that the resource's name gives.
	subject, derived string
	existing         *Association
}

func (c *Associate) wish(s *State, r AssociationRequest) wish {
	r.Type = cmp.Or(r.Type, "value")
	name := c.Request.ResourceName
	w := wish{AssociationRequest: r, derived: ":." + name.Namespace + ":" + name.Name + "-" + r.Type}
	query := AssociationQuery{ResourceID: name.ID, Types: []string{r.Type}}
	if name.ID == "" && !c.Upsert {
		query.Name, query.Namespace = name.Name, name.Namespace
	}
	for _, a := range s.associationsOf(query) {
		if w.existing == nil || a.Updated > w.existing.Updated {
			w.existing = a
		}
	}
	switch {
	case r.Subject != nil && strings.HasPrefix(*r.Subject, ":."):
		w.subject = s.Resolve(*r.Subject)
	case r.Subject != nil:
		w.subject = s.Resolve(record.Join(record.ContextOf(c.Context), *r.Subject))
	case w.existing != nil && c.Upsert:
		w.subject = w.existing.Subject
	default:
		w.subject = w.derived
	}
	return w
}

func (c *Associate) decide(t *txn) (Reply, error) {
	resource, _, err := c.run(t)
	return Reply{Resources: []ResourceResult{{Resource: resource}}}, err
}

// run also returns the schemas that it registered, by association type.
func (c *Associate) run(t *txn) (*Resource, map[string]*Schema, error) {
	wishes, err := c.check(t)
	if err != nil {
		return nil, nil, err
	}
	resource := &Resource{ResourceName: c.Request.ResourceName}
	resource.Type = TopicResource
	before, schemas := len(t.records), map[string]*Schema{}
	for _, w := range wishes {
		if w.Schema == nil || t.ModeInScope(w.subject) == record.Import {
			continue
		}
		if err := t.attempt(func(t *txn) (err error) {
			schemas[w.Type], err = w.register(t)
			return err
		}); err != nil {
			return nil, nil, err
		}
	}
	if c.DryRun {
		t.records = t.records[:before]
		return resource, nil, nil
	}
	for _, w := range wishes {
		if !w.unchanged() {
			a := w.association(c.Request.ResourceName, t.seed)
			t.emit(record.Record{Key: a.Key(), Association: a})
			resource.Associations = append(resource.Associations, infoOf(a, schemas[w.Type]))
		}
	}
	return resource, schemas, nil
}

func (w *wish) register(t *txn) (*Schema, error) {
	d, err := newDraft(w.subject, w.Schema, w.Normalize)
	if err = cmp.Or(err, checkRuleSet(d.RuleSet), t.checkSubjectName(w.subject)); err != nil {
		return nil, err
	}
	return t.register(d, false)
}

func (w *wish) unchanged() bool {
	e := w.existing
	return e != nil && e.Subject == w.subject && cmp.Or(w.Lifecycle, e.Lifecycle) == e.Lifecycle && valueOr(w.Frozen, e.Frozen) == e.Frozen
}

func (w *wish) lifecycle() record.Lifecycle {
	if w.Lifecycle == "" {
		return w.existing.Lifecycle
	}
	return w.Lifecycle
}

func (w *wish) association(name ResourceName, seed [2]uint64) *record.Association {
	if w.existing != nil {
		a := w.existing.Association
		a.Lifecycle = w.lifecycle()
		return &a
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%v %q %q", seed, name.ID, w.Type))
	guid := record.GUID(sum[:16])
	guid[6], guid[8] = guid[6]&0x0f|0x40, guid[8]&0x3f|0x80 // the marks of a random UUID
	return &record.Association{
		Subject: w.subject, GUID: guid.String(), ResourceID: name.ID, Lifecycle: w.Lifecycle, Frozen: *w.Frozen,
		Name: name.Name, Namespace: name.Namespace, Type: TopicResource, AssociationType: w.Type,
	}
}

// check runs each round of checks over all associations before the next, as Confluent does.
func (c *Associate) check(t *txn) ([]*wish, error) {
	if err := c.Request.check(c.DryRun); err != nil {
		return nil, err
	}
	var wishes []*wish
	for _, r := range c.Request.Associations {
		w := c.wish(t.State, r)
		if slices.ContainsFunc(wishes, func(other *wish) bool {
			return other.Type == w.Type
		}) {
			return nil, invalidAssociation("associationType", "name the key and the value once each")
		}
		if w.existing == nil || !c.Upsert {
			if err := w.applyDefaults(!c.Upsert); err != nil {
				return nil, err
			}
		}
		wishes = append(wishes, &w)
	}
	for _, round := range []func(*wish) error{
		(*wish).checkShape,
		func(w *wish) error { return t.checkWritable(w.subject) },
		func(w *wish) error { return w.checkAgainstExisting(t, c.Upsert) },
		func(w *wish) error { return w.checkSubject(t.State) },
	} {
		for _, w := range wishes {
			if err := round(w); err != nil {
				return nil, err
			}
		}
	}
	return wishes, nil
}
