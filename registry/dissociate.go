package registry

import (
	"cmp"
	"maps"
	"slices"

	"github.com/schemalog/schemalog/storage/record"
)

// Dissociate deletes a topic's associations.
type Dissociate struct {
	ResourceID   string `json:"resourceId"`
	ResourceType string `json:"resourceType,omitempty"`
	// Types selects "key" or "value"; empty is both.
	Types []string `json:"types,omitempty"`
	// Cascade permanently deletes the subject of a STRONG association.
	Cascade bool `json:"cascade,omitzero"`
	DryRun  bool `json:"dryRun,omitzero"`
}

func (*Dissociate) action() string { return "dissociate" }

func (c *Dissociate) selected(s *State) []*Association {
	return s.associationsOf(AssociationQuery{ResourceID: c.ResourceID, ResourceType: c.ResourceType, Types: c.Types})
}

func (c *Dissociate) needs(s *State) (needs []Need) {
	for _, a := range c.selected(s) {
		needs = append(needs, Need{AccessDelete, a.Subject})
	}
	return needs
}

func (c *Dissociate) decide(t *txn) (Reply, error) {
	if len(c.selected(t.State)) == 0 {
		return Reply{}, Errorf(CodeAssociationNotFound, "Resource %q has no such association.", c.ResourceID)
	}
	return Reply{}, c.run(t)
}

func (c *Dissociate) run(t *txn) error {
	selected := c.selected(t.State)
	for _, a := range selected {
		if err := t.checkWritable(a.Subject); err != nil {
			return err
		}
		if a.Frozen && !c.Cascade {
			return frozenAssociation(a)
		}
	}
	if c.DryRun {
		return nil
	}
	for _, a := range selected {
		t.remove(a.Key())
		if c.Cascade && a.Lifecycle == record.Strong && t.ModeInScope(a.Subject) != record.Import {
			if err := t.eraseSubject(a.Subject); err != nil {
				return err
			}
		}
	}
	return nil
}

// eraseSubject soft-deletes a subject and then removes it for good.
func (t *txn) eraseSubject(subject string) error {
	for t.settle(); len(t.Versions(subject)) > 0; t.settle() {
		step := DeleteSubject{Subject: subject, Permanent: len(t.LiveVersions(subject)) == 0}
		if _, err := step.decide(t); err != nil {
			return err
		}
	}
	return nil
}

// An Op is what one entry of a [Mutate] does.
type Op string

// The operations.
const (
	OpCreate Op = "CREATE"
	OpUpsert Op = "UPSERT"
	OpDelete Op = "DELETE"
)

// maxOpsPerResource is more than deleting and creating both a key and a value takes.
const maxOpsPerResource = 16

// Mutate changes the associations of several topics. Each request takes effect
// whole or not at all, and has one of the reply's Resources.
type Mutate struct {
	Requests []ResourceRequest `json:"requests"`
	Context  string            `json:"context,omitempty"`
	DryRun   bool              `json:"dryRun,omitzero"`
}

func (*Mutate) action() string { return "mutate-associations" }

func (c *Mutate) step(name ResourceName, r AssociationRequest) Command {
	if r.Op == OpDelete {
		return Command{Dissociate: &Dissociate{ResourceID: name.ID, Types: []string{cmp.Or(r.Type, "value")}, Cascade: r.Cascade, DryRun: c.DryRun}}
	}
	request := ResourceRequest{name, []AssociationRequest{r}}
	return Command{Associate: &Associate{Request: request, Context: c.Context, Upsert: r.Op == OpUpsert, DryRun: c.DryRun}}
}

func (c *Mutate) needs(s *State) (needs []Need) {
	for _, request := range c.Requests {
		// A longer list is refused.
		request.Associations = request.Associations[:min(len(request.Associations), maxOpsPerResource)]
		for _, r := range request.Associations {
			step := c.step(request.ResourceName, r)
			needs = append(needs, step.Needs(s)...)
			// After a delete, an entry without a subject means the one that the topic's
			// name gives, and what that entry creates a later one may delete.
			if step.Associate != nil && slices.ContainsFunc(request.Associations, func(other AssociationRequest) bool {
				return other.Op == OpDelete && cmp.Or(other.Type, "value") == cmp.Or(r.Type, "value")
			}) {
				step.Associate.Upsert = false
				needs = append(append(needs, step.Needs(s)...), Need{AccessDelete, step.Associate.wish(s, r).subject})
			}
		}
		// The reply shows all of the resource's associations.
		for _, a := range s.associationsOf(AssociationQuery{ResourceID: request.ID}) {
			needs = append(needs, Need{AccessRead, a.Subject})
		}
	}
	return needs
}

func (c *Mutate) decide(t *txn) (Reply, error) {
	if err := checkRequestCount(len(c.Requests)); err != nil {
		return Reply{}, err
	}
	for _, request := range c.Requests {
		for _, r := range request.Associations {
			if len(request.Associations) > maxOpsPerResource {
				return Reply{}, invalidAssociation("associations", "a topic has only a key and a value; send fewer entries")
			}
			if r.Op != OpCreate && r.Op != OpUpsert && r.Op != OpDelete {
				return Reply{}, Errorf(CodeBadRequest, "The opType %.40q is not CREATE, UPSERT or DELETE.", r.Op)
			}
		}
	}
	reply := Reply{Resources: make([]ResourceResult, len(c.Requests))}
	for i, request := range c.Requests {
		result := &reply.Resources[i]
		if err := t.attempt(func(t *txn) (err error) {
			result.Resource, err = c.run(t, request)
			return err
		}); err != nil {
			if result.Error = (&Error{Code: CodeOf(err), Message: err.Error()}); result.Error.Code == CodeInvalidSchema {
				result.Error.Code = CodeInvalidAssociation
			}
		}
	}
	return reply, nil
}

func (c *Mutate) run(t *txn, request ResourceRequest) (*Resource, error) {
	if err := request.check(c.DryRun); err != nil {
		return nil, err
	}
	schemas := map[string]*Schema{}
	for _, r := range request.Associations {
		step := c.step(request.ResourceName, r)
		if err := t.attempt(func(t *txn) error {
			// Earlier entries may have changed which subject this one means.
			if !t.command.allows(&step, t.State) {
				return Errorf(CodeDenied, "After the entries before it, this one reaches a subject that was not authorized; send it in a call of its own.")
			}
			if step.Dissociate != nil {
				return step.Dissociate.run(t)
			}
			changed, registered, err := step.Associate.run(t)
			if err == nil && len(changed.Associations) > 0 {
				maps.Copy(schemas, registered)
			}
			return err
		}); err != nil {
			return nil, err
		}
	}
	t.settle()
	resource := &Resource{ResourceName: request.ResourceName}
	if resource.Type = TopicResource; !c.DryRun {
		for _, a := range t.associationsOf(AssociationQuery{ResourceID: request.ID}) {
			resource.Associations = append(resource.Associations, infoOf(&a.Association, schemas[a.AssociationType]))
		}
	}
	return resource, nil
}
