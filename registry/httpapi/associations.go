package httpapi

import (
	"encoding/json/v2"
	"net/http"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

func (c *call) listAssociations(query registry.AssociationQuery) error {
	query.ResourceType, query.Types = c.param("resourceType"), c.params("associationType")
	if text := c.param("lifecycle"); text != "" && query.Lifecycle.UnmarshalText([]byte(text)) != nil {
		return badParameter("lifecycle", text, "STRONG or WEAK")
	}
	return sendPage(c, shortPage, func() ([]*registry.Association, error) { return c.session.Associations(c.r.Context(), query) })
}

func (c *call) listAssociationsOfSubject() error {
	return c.listAssociations(registry.AssociationQuery{Subject: c.subject()})
}

func (c *call) listAssociationsOfID() error {
	return c.listAssociations(registry.AssociationQuery{ResourceID: c.vars[0]})
}

func (c *call) listAssociationsOfName() error {
	return c.listAssociations(registry.AssociationQuery{Namespace: c.vars[0], Name: c.vars[1]})
}

// associationContext is the context in the path, or else in the query.
func (c *call) associationContext() string {
	if c.context != "" {
		return record.Join(c.context, "")
	}
	return c.param("context")
}

// resourceOptions give the schemas inside a resource their usual shape.
var resourceOptions = json.JoinOptions(answerOptions, json.WithMarshalers(json.MarshalFunc(func(s *registry.Schema) ([]byte, error) {
	return appendSchema(nil, s, wholeShape), nil
})))

func sendResources[T any](c *call, body T) error {
	encoded, err := json.Marshal(body, resourceOptions)
	if err != nil {
		return err
	}
	return c.send(encoded)
}

func (c *call) createAssociations() error { return c.associate(false) }
func (c *call) putAssociations() error    { return c.associate(true) }

func (c *call) associate(upsert bool) error {
	request, err := readBody[registry.ResourceRequest](c)
	if err != nil {
		return err
	}
	if upsert {
		if request.ID != "" && request.ID != c.vars[0] {
			return registry.Errorf(registry.CodeInvalidAssociation, "The resourceId in the body differs from the one in the path; leave it out.")
		}
		request.ID = c.vars[0]
	}
	reply, err := c.write(registry.Command{Associate: &registry.Associate{
		Request: *request, Context: c.associationContext(), Upsert: upsert, DryRun: c.flag("dryRun"),
	}})
	if err != nil {
		return err
	}
	return sendResources(c, reply.Resources[0].Resource)
}

func (c *call) deleteAssociations() error {
	if _, err := c.write(registry.Command{Dissociate: &registry.Dissociate{
		ResourceID: c.vars[0], ResourceType: c.param("resourceType"), Types: c.params("associationType"),
		Cascade: c.flag("cascadeLifecycle"), DryRun: c.flag("dryRun"),
	}}); err != nil {
		return err
	}
	return c.sendNothing()
}

type batchBody[T any] struct {
	Requests []T `json:"requests"`
}

func (c *call) sendResults(results []registry.ResourceResult) error {
	c.status = http.StatusMultiStatus
	return sendResources(c, struct {
		Results []registry.ResourceResult `json:"results"`
	}{results})
}

func (c *call) batchGetAssociations() error {
	body, err := readBody[batchBody[registry.AssociationQuery]](c)
	if err != nil {
		return err
	}
	results, err := c.session.Resources(c.r.Context(), body.Requests, c.flag("includeSchemas"))
	if err != nil {
		return err
	}
	return c.sendResults(results)
}

func (c *call) batchMutateAssociations() error {
	body, err := readBody[batchBody[registry.ResourceRequest]](c)
	if err != nil {
		return err
	}
	reply, err := c.write(registry.Command{Mutate: &registry.Mutate{Requests: body.Requests, Context: c.associationContext(), DryRun: c.flag("dryRun")}})
	if err != nil {
		return err
	}
	return c.sendResults(reply.Resources)
}
