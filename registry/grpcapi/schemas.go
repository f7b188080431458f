package grpcapi

import (
	"cmp"
	"context"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/schemalog/schemalog/compat"
	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/node"
	"github.com/schemalog/schemalog/storage/record"
)

// registryService implements RegistryService. With an error, a method's reply is ignored.
type registryService struct {
	service
	pb.UnsafeRegistryServiceServer // a method that is missing fails the build
}

func (s registryService) GetServerInfo(context.Context, *pb.GetServerInfoRequest) (*pb.GetServerInfoResponse, error) {
	info := &pb.GetServerInfoResponse{Version: s.config.Version, Commit: s.config.Commit, Group: s.config.Group}
	if s.config.ClusterID != nil {
		info.KafkaClusterId = s.config.ClusterID()
	}
	for _, schemaType := range registry.Types() {
		info.SchemaTypes = append(info.SchemaTypes, string(schemaType))
	}
	return info, nil
}

//nolint:revive // the name is generated
func (s registryService) GetSchemaById(ctx context.Context, r *pb.GetSchemaByIdRequest) (*pb.GetSchemaByIdResponse, error) {
	session := s.session(ctx)
	how := registry.Presentation{Format: r.GetFormat(), FindTags: r.GetFindTags(), QualifyReferences: r.GetQualifyReferences()}
	schema, err := session.ByID(ctx, r.GetId(), r.GetSubject(), how)
	reply := &pb.GetSchemaByIdResponse{Schema: schemaOut(schema)}
	if err == nil && r.GetFetchMaxId() {
		reply.MaxId, err = session.HighestID(schema.Subject)
	}
	return reply, err
}

//nolint:revive // the name is generated
func (s registryService) GetSchemaByGuid(ctx context.Context, r *pb.GetSchemaByGuidRequest) (*pb.GetSchemaByGuidResponse, error) {
	schema, err := s.session(ctx).ByGUID(ctx, r.GetGuid(), registry.Presentation{Format: r.GetFormat()})
	return &pb.GetSchemaByGuidResponse{Schema: schemaOut(schema)}, err
}

func (s registryService) ListSchemas(ctx context.Context, r *pb.ListSchemasRequest) (*pb.ListSchemasResponse, error) {
	var in input
	query := registry.SchemaQuery{
		Prefix: r.GetSubjectPrefix(), IncludeDeleted: r.GetDeleted(), LatestOnly: r.GetLatestOnly(), Aliases: r.GetAliases(),
		RuleType: r.GetRuleType(), ResourceType: r.GetResourceType(), AssociationTypes: r.GetAssociationTypes(),
		Lifecycles: each(r.GetLifecycles(), func(name string) record.Lifecycle {
			if strings.EqualFold(name, string(registry.NoLifecycle)) {
				return registry.NoLifecycle
			}
			return in.lifecycle(name)
		}),
	}
	from, to, err := bounds(r, shortPage)
	if err = cmp.Or(in.err, err); err != nil {
		return nil, err
	}
	schemas, err := s.session(ctx).Schemas(query)
	if err != nil {
		return nil, err
	}
	reply, position := &pb.ListSchemasResponse{}, 0
	for schema := range schemas {
		if position >= from {
			reply.Schemas = append(reply.Schemas, &pb.ListedSchema{
				Schema: schemaOut(schema), Aliases: schema.Aliases, Associations: each(schema.Associations, associationOut),
			})
		}
		if position++; position == to {
			break
		}
	}
	return reply, nil
}

func (s registryService) ListHolders(ctx context.Context, r *pb.ListHoldersRequest) (*pb.ListHoldersResponse, error) {
	holders, err := s.session(ctx).HoldersOfID(ctx, r.GetId(), r.GetSubject(), r.GetDeleted())
	holders, err = page(r, anyPage, holders, err)
	return &pb.ListHoldersResponse{Versions: each(holders, func(h registry.SubjectVersion) *pb.SubjectVersion {
		return &pb.SubjectVersion{Subject: h.Subject, Version: h.Version}
	})}, err
}

//nolint:revive // the name is generated
func (s registryService) ListSchemaIds(ctx context.Context, r *pb.ListSchemaIdsRequest) (*pb.ListSchemaIdsResponse, error) {
	ids, err := s.session(ctx).IDsOfGUID(ctx, r.GetGuid())
	return &pb.ListSchemaIdsResponse{Ids: each(ids, func(id node.ContextID) *pb.ContextId {
		return &pb.ContextId{Context: id.Context, Id: id.ID}
	})}, err
}

// maxResolveBytes is where the results of Resolve stop: many subjects may share one large text.
const maxResolveBytes = 16 << 20

func (s registryService) Resolve(ctx context.Context, r *pb.ResolveRequest) (*pb.ResolveResponse, error) {
	wanted := node.Wanted{Hint: r.GetSubject(), IDs: r.GetIds(), GUIDs: r.GetGuids()}
	for _, subject := range r.GetSubjects() {
		wanted.Versions = append(wanted.Versions, registry.SubjectVersion{Subject: subject, Version: registry.Latest})
	}
	for _, named := range r.GetVersions() {
		wanted.Versions = append(wanted.Versions, registry.SubjectVersion{Subject: named.GetSubject(), Version: versionIn(named.GetVersion())})
	}
	results, position, err := s.session(ctx).Resolve(ctx, wanted)
	if err != nil {
		return nil, err
	}
	b := resolution{reply: &pb.ResolveResponse{Position: positionOut(&position)}, indexes: map[referenceKey]int32{}}
	for _, result := range results {
		if b.reply.Truncated = b.bytes >= maxResolveBytes; b.reply.Truncated {
			break
		}
		b.reply.Results = append(b.reply.Results, b.resolved(result))
	}
	return b.reply, nil
}

// A resolution builds a reply in which each reference stands once.
type resolution struct {
	reply   *pb.ResolveResponse
	indexes map[referenceKey]int32
	bytes   int
}

type referenceKey struct {
	name, subject string
	version       int32
}

func (b *resolution) resolved(result node.Resolved) *pb.Resolved {
	if result.Err != nil {
		return &pb.Resolved{Error: errorOut(result.Err)}
	}
	out := &pb.Resolved{Schema: schemaOut(result.Schema()), ReferenceIndexes: each(result.References, b.indexOf)}
	b.bytes += len(result.Text) + len(result.References)
	if result.Metadata != nil || result.RuleSet != nil {
		b.bytes += proto.Size(out.GetSchema()) - len(result.Text)
	}
	return out
}

func (b *resolution) indexOf(ref compat.Reference) int32 {
	key := referenceKey{ref.Name, ref.Subject, ref.Version}
	index, known := b.indexes[key]
	if !known {
		index = int32(len(b.reply.GetReferences()))
		b.indexes[key], b.bytes = index, b.bytes+len(ref.Text)
		b.reply.References = append(b.reply.References, &pb.ResolvedReference{Name: ref.Name, Subject: ref.Subject, Version: ref.Version, Schema: ref.Text})
	}
	return index
}
