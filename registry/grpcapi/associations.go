package grpcapi

import (
	"cmp"
	"context"
	"strings"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

func (s registryService) ListAssociations(ctx context.Context, r *pb.ListAssociationsRequest) (*pb.ListAssociationsResponse, error) {
	var in input
	query := in.associationQuery(r)
	query.Subject = r.GetSubject()
	query.Name, query.Namespace = cmp.Or(query.Name, registry.AnyResource), cmp.Or(query.Namespace, registry.AnyResource)
	if in.err != nil {
		return nil, in.err
	}
	found, err := s.session(ctx).Associations(ctx, query)
	found, err = page(r, shortPage, found, err)
	return &pb.ListAssociationsResponse{Associations: each(found, associationOut)}, err
}

func (s registryService) CreateAssociations(ctx context.Context, r *pb.CreateAssociationsRequest) (*pb.CreateAssociationsResponse, error) {
	result, err := s.associate(ctx, r, registry.Associate{Context: scopeIn(r.GetContext()), DryRun: r.GetDryRun()})
	return &pb.CreateAssociationsResponse{Result: result}, err
}

func (s registryService) UpsertAssociations(ctx context.Context, r *pb.UpsertAssociationsRequest) (*pb.UpsertAssociationsResponse, error) {
	result, err := s.associate(ctx, r, registry.Associate{Context: scopeIn(r.GetContext()), DryRun: r.GetDryRun(), Upsert: true})
	return &pb.UpsertAssociationsResponse{Result: result}, err
}

func (s registryService) associate(ctx context.Context, r resourceChanges, command registry.Associate) (*pb.AssociationResult, error) {
	var in input
	if command.Request = in.resourceRequest(r); in.err != nil {
		return nil, in.err
	}
	reply, err := s.write(ctx, registry.Command{Associate: &command})
	if err != nil {
		return nil, err
	}
	return resultOut(reply.Resources[0]), nil
}

func (s registryService) DeleteAssociations(ctx context.Context, r *pb.DeleteAssociationsRequest) (*pb.DeleteAssociationsResponse, error) {
	_, err := s.write(ctx, registry.Command{Dissociate: &registry.Dissociate{
		ResourceID: r.GetResourceId(), ResourceType: r.GetResourceType(), Types: r.GetAssociationTypes(), Cascade: r.GetCascadeLifecycle(), DryRun: r.GetDryRun(),
	}})
	return &pb.DeleteAssociationsResponse{}, err
}

func (s registryService) BatchGetAssociations(ctx context.Context, r *pb.BatchGetAssociationsRequest) (*pb.BatchGetAssociationsResponse, error) {
	var in input
	queries := each(r.GetRequests(), func(q *pb.AssociationQuery) registry.AssociationQuery { return in.associationQuery(q) })
	if in.err != nil {
		return nil, in.err
	}
	results, err := s.session(ctx).Resources(ctx, queries, r.GetIncludeSchemas())
	return &pb.BatchGetAssociationsResponse{Results: each(results, resultOut)}, err
}

func (s registryService) BatchMutateAssociations(ctx context.Context, r *pb.BatchMutateAssociationsRequest) (*pb.BatchMutateAssociationsResponse, error) {
	var in input
	requests := each(r.GetRequests(), func(m *pb.AssociationMutation) registry.ResourceRequest { return in.resourceRequest(m) })
	if in.err != nil {
		return nil, in.err
	}
	reply, err := s.write(ctx, registry.Command{Mutate: &registry.Mutate{Requests: requests, Context: scopeIn(r.GetContext()), DryRun: r.GetDryRun()}})
	return &pb.BatchMutateAssociationsResponse{Results: each(reply.Resources, resultOut)}, err
}

func scopeIn(context string) string { return record.Join(contextIn(context), "") }

func (in *input) lifecycle(name string) record.Lifecycle {
	return named[record.Lifecycle](in, "lifecycle", name)
}

type associationFilter interface {
	GetResource() *pb.Resource
	GetAssociationTypes() []string
	GetLifecycle() string
}

func (in *input) associationQuery(r associationFilter) registry.AssociationQuery {
	resource := r.GetResource()
	return registry.AssociationQuery{
		ResourceID: resource.GetId(), Name: resource.GetName(), Namespace: resource.GetNamespace(), ResourceType: resource.GetType(),
		Types: r.GetAssociationTypes(), Lifecycle: in.lifecycle(r.GetLifecycle()),
	}
}

type resourceChanges interface {
	GetResource() *pb.Resource
	GetAssociations() []*pb.AssociationChange
}

func (in *input) resourceRequest(r resourceChanges) registry.ResourceRequest {
	resource := r.GetResource()
	return registry.ResourceRequest{
		Name: resource.GetName(), Namespace: resource.GetNamespace(), ID: resource.GetId(), Type: resource.GetType(),
		Associations: each(r.GetAssociations(), in.associationChange),
	}
}

func (in *input) associationChange(c *pb.AssociationChange) registry.AssociationRequest {
	request := registry.AssociationRequest{
		Op: registry.Op(strings.ToUpper(c.GetOpType())), Cascade: c.GetCascadeLifecycle(), Subject: unlessEmpty(c.GetSubject()),
		Type: c.GetAssociationType(), Lifecycle: in.lifecycle(c.GetLifecycle()), Frozen: c.Frozen, Normalize: c.GetNormalize(),
	}
	if c.GetSchema() != nil {
		request.Schema = in.request(c.GetSchema())
	}
	return request
}

func associationOut(a *registry.Association) *pb.Association {
	return &pb.Association{
		Resource: &pb.Resource{Id: a.ResourceID, Namespace: a.Namespace, Name: a.Name, Type: a.Type},
		Subject:  a.Subject, AssociationType: a.AssociationType, Lifecycle: string(a.Lifecycle), Frozen: a.Frozen,
		Guid: a.GUID, CreateTime: timeOut(a.Created), UpdateTime: timeOut(a.Updated),
	}
}

func resultOut(result registry.ResourceResult) *pb.AssociationResult {
	if result.Error != nil {
		return &pb.AssociationResult{Error: errorOut(result.Error)}
	}
	r := result.Resource
	return &pb.AssociationResult{
		Resource: &pb.Resource{Id: r.ID, Namespace: r.Namespace, Name: r.Name, Type: r.Type},
		Associations: each(r.Associations, func(a registry.AssociationInfo) *pb.AssociatedSubject {
			return &pb.AssociatedSubject{
				Subject: a.Subject, AssociationType: a.Type, Lifecycle: string(a.Lifecycle), Frozen: a.Frozen, Schema: optionalSchemaOut(a.Schema),
			}
		}),
	}
}
