package grpcapi

import (
	"cmp"
	"context"
	"strings"

	"github.com/schemalog/schemalog/compat"
	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/node"
)

func (s registryService) ListSubjects(ctx context.Context, r *pb.ListSubjectsRequest) (*pb.ListSubjectsResponse, error) {
	names, err := s.session(ctx).Subjects(cmp.Or(r.GetSubjectPrefix(), registry.AllContexts), deletionIn(r.GetDeleted(), r.GetDeletedOnly()))
	names, err = page(r, anyPage, names, err)
	return &pb.ListSubjectsResponse{Subjects: names}, err
}

func (s registryService) ListVersions(ctx context.Context, r *pb.ListVersionsRequest) (*pb.ListVersionsResponse, error) {
	negative := r.GetDeletedAsNegative()
	versions, err := s.session(ctx).Versions(ctx, r.GetSubject(), deletionIn(r.GetDeleted() || negative, r.GetDeletedOnly() && !negative))
	versions, err = page(r, anyPage, versions, err)
	return &pb.ListVersionsResponse{Versions: each(versions, func(v *registry.Version) int32 {
		if negative && v.Deleted {
			return -v.Number
		}
		return v.Number
	})}, err
}

func (s registryService) GetVersion(ctx context.Context, r *pb.GetVersionRequest) (*pb.GetVersionResponse, error) {
	how := registry.Presentation{Format: r.GetFormat(), FindTags: r.GetFindTags(), QualifyReferences: r.GetQualifyReferences()}
	schema, err := s.session(ctx).ByVersion(ctx, r.GetSubject(), versionIn(r.GetVersion()), r.GetDeleted(), how)
	return &pb.GetVersionResponse{Schema: schemaOut(schema)}, err
}

func (s registryService) FindVersionByMetadata(ctx context.Context, r *pb.FindVersionByMetadataRequest) (*pb.FindVersionByMetadataResponse, error) {
	schema, err := s.session(ctx).ByMetadata(ctx, r.GetSubject(), r.GetProperties(), r.GetDeleted(), registry.Presentation{Format: r.GetFormat()})
	return &pb.FindVersionByMetadataResponse{Schema: schemaOut(schema)}, err
}

func (s registryService) ListReferrers(ctx context.Context, r *pb.ListReferrersRequest) (*pb.ListReferrersResponse, error) {
	ids, err := s.session(ctx).ReferencedBy(ctx, r.GetSubject(), versionIn(r.GetVersion()), r.GetDeleted())
	ids, err = page(r, shortPage, ids, err)
	return &pb.ListReferrersResponse{Ids: ids}, err
}

func (s registryService) Lookup(ctx context.Context, r *pb.LookupRequest) (*pb.LookupResponse, error) {
	var in input
	request := in.request(r)
	if in.err != nil {
		return nil, in.err
	}
	schema, err := s.session(ctx).LookUp(ctx, r.GetSubject(), request, r.GetNormalize(), r.GetDeleted(), registry.Presentation{Format: r.GetFormat()})
	return &pb.LookupResponse{Schema: schemaOut(schema)}, err
}

func (s registryService) Check(ctx context.Context, r *pb.CheckRequest) (*pb.CheckResponse, error) {
	var in input
	check := registry.Check{Subject: r.GetSubject(), Version: r.GetVersion(), Request: in.request(r), Normalize: r.GetNormalize(), Examples: true}
	if in.err != nil {
		return nil, in.err
	}
	findings, err := s.session(ctx).Check(ctx, check)
	return &pb.CheckResponse{Compatible: len(findings) == 0, Findings: each(findings, findingOut)}, err
}

func (s registryService) Register(ctx context.Context, r *pb.RegisterRequest) (*pb.RegisterResponse, error) {
	var in input
	request := in.request(r)
	request.ID, request.PropagateTags = r.Id, r.GetPropagateTags()
	request.TagsToAdd, request.TagsToRemove = each(r.GetTagsToAdd(), in.tags), each(r.GetTagsToRemove(), in.tags)
	if r.GetVersion() != 0 {
		request.Version = new(r.GetVersion())
	}
	if in.err != nil {
		return nil, in.err
	}
	reply, err := s.write(ctx, registry.Command{Register: &registry.Register{Subject: r.GetSubject(), Request: *request, Normalize: r.GetNormalize()}})
	if err != nil {
		return nil, err
	}
	// The write has taken effect, so a form that cannot be shown is no reason to refuse.
	if shown, err := s.session(ctx).Present(*reply.Schema, registry.Presentation{Format: r.GetFormat()}); err == nil {
		reply.Schema = &shown
	}
	return &pb.RegisterResponse{Schema: schemaOut(*reply.Schema)}, nil
}

func (s registryService) ModifyTags(ctx context.Context, r *pb.ModifyTagsRequest) (*pb.ModifyTagsResponse, error) {
	var in input
	request := registry.TagRequest{
		TagsToAdd: each(r.GetTagsToAdd(), in.tags), TagsToRemove: each(r.GetTagsToRemove(), in.tags), Metadata: metadataIn(r.GetMetadata()),
		RuleSet: in.ruleSet(r.GetRuleSet()), RulesToMerge: in.ruleSet(r.GetRulesToMerge()), RulesToRemove: r.GetRulesToRemove(),
	}
	if r.GetNewVersion() != 0 {
		request.NewVersion = new(r.GetNewVersion())
	}
	if in.err != nil {
		return nil, in.err
	}
	reply, err := s.write(ctx, registry.Command{Tag: &registry.Tag{Subject: r.GetSubject(), Version: versionIn(r.GetVersion()), Request: request}})
	return &pb.ModifyTagsResponse{Schema: optionalSchemaOut(reply.Schema)}, err
}

func (s registryService) DeleteVersion(ctx context.Context, r *pb.DeleteVersionRequest) (*pb.DeleteVersionResponse, error) {
	if r.GetVersion() == 0 {
		return nil, registry.Errorf(registry.CodeInvalidVersion, "Name the version to delete, or give -1 for the latest.")
	}
	reply, err := s.write(ctx, registry.Command{DeleteVersion: &registry.DeleteVersion{Subject: r.GetSubject(), Version: r.GetVersion(), Permanent: r.GetPermanent()}})
	if err != nil {
		return nil, err
	}
	return &pb.DeleteVersionResponse{Version: reply.Versions[0]}, nil
}

func (s registryService) DeleteSubject(ctx context.Context, r *pb.DeleteSubjectRequest) (*pb.DeleteSubjectResponse, error) {
	reply, err := s.write(ctx, registry.Command{DeleteSubject: &registry.DeleteSubject{Subject: r.GetSubject(), Permanent: r.GetPermanent()}})
	return &pb.DeleteSubjectResponse{Versions: reply.Versions}, err
}

func (s registryService) DeclareReader(ctx context.Context, r *pb.DeclareReaderRequest) (*pb.DeclareReaderResponse, error) {
	reader := node.Reader{
		Subject: r.GetSubject(), Application: r.GetApplication(), Group: r.GetConsumerGroup(), Type: compat.Type(strings.ToUpper(r.GetSchemaType())),
		Source: compat.Source{Text: r.GetSchema(), References: each(r.GetImports(), func(imported *pb.ResolvedReference) compat.Reference {
			return compat.Reference{Name: imported.GetName(), Text: imported.GetSchema(), Direct: true}
		})},
	}
	verdicts, level, err := s.session(ctx).DeclareReader(ctx, reader, each(r.GetReferences(), referenceIn))
	return &pb.DeclareReaderResponse{Compatibility: string(level), Versions: each(verdicts, func(v node.Readability) *pb.Readability {
		return &pb.Readability{Version: v.Version, Id: v.ID, Readable: len(v.Findings) == 0, Findings: each(v.Findings, findingOut)}
	})}, err
}

func (s registryService) ListContexts(ctx context.Context, r *pb.ListContextsRequest) (*pb.ListContextsResponse, error) {
	names, err := s.session(ctx).Contexts(r.GetContextPrefix())
	names, err = page(r, anyPage, names, err)
	return &pb.ListContextsResponse{Contexts: names}, err
}

func (s registryService) DeleteContext(ctx context.Context, r *pb.DeleteContextRequest) (*pb.DeleteContextResponse, error) {
	_, err := s.write(ctx, registry.Command{DeleteContext: &registry.DeleteContext{Context: contextIn(r.GetContext())}})
	return &pb.DeleteContextResponse{}, err
}

// contextIn reads a context's name with or without its dot and colons.
func contextIn(name string) string { return "." + strings.TrimPrefix(strings.Trim(name, ":"), ".") }
