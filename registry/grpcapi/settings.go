package grpcapi

import (
	"cmp"
	"context"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

func (s registryService) GetConfig(ctx context.Context, r *pb.GetConfigRequest) (*pb.GetConfigResponse, error) {
	config, err := s.session(ctx).Config(ctx, r.GetSubject(), r.GetDefaultToGlobal())
	return &pb.GetConfigResponse{Config: configOut(&config)}, err
}

func (s registryService) UpdateConfig(ctx context.Context, r *pb.UpdateConfigRequest) (*pb.UpdateConfigResponse, error) {
	var in input
	patch := in.configPatch(cmp.Or(r.GetConfig(), &pb.Config{}), r.GetClear())
	if in.err != nil {
		return nil, in.err
	}
	reply, err := s.write(ctx, registry.Command{SetConfig: &registry.SetConfig{Scope: r.GetSubject(), Patch: patch}})
	return &pb.UpdateConfigResponse{Config: configOut(reply.Config)}, err
}

func (in *input) configPatch(c *pb.Config, toClear []string) registry.ConfigPatch {
	fields := c.ProtoReflect().Descriptor().Fields()
	cleared := map[protoreflect.Name]bool{}
	for _, name := range toClear {
		switch field := cmp.Or(fields.ByTextName(name), fields.ByJSONName(name)); {
		case field == nil:
			in.refuse("There is no setting %.40q to clear.", name)
		case c.ProtoReflect().Has(field):
			in.refuse("The setting %s is both given and cleared; choose one.", name)
		default:
			cleared[field.Name()] = true
		}
	}
	// The REST API takes an unknown policy as none, for Confluent's sake.
	named[record.Policy](in, "compatibility_policy", c.GetCompatibilityPolicy())
	return registry.ConfigPatch{
		Level:              patchOf(c.Compatibility, cleared["compatibility"]),
		Policy:             patchOf(c.CompatibilityPolicy, cleared["compatibility_policy"]),
		Group:              patchOf(c.CompatibilityGroup, cleared["compatibility_group"]),
		Alias:              patchOf(c.Alias, cleared["alias"]),
		AliasForDeks:       patchOf(c.AliasForDeks, cleared["alias_for_deks"]),
		Normalize:          patchOf(c.Normalize, cleared["normalize"]),
		ValidateFields:     patchOf(c.ValidateFields, cleared["validate_fields"]),
		ValidateNewSchemas: patchOf(c.ValidateNewSchemas, cleared["validate_new_schemas"]),
		ValidateRules:      patchOf(c.ValidateRules, cleared["validate_rules"]),
		DefaultMetadata:    patchOf(metadataIn(c.GetDefaultMetadata()), cleared["default_metadata"]),
		OverrideMetadata:   patchOf(metadataIn(c.GetOverrideMetadata()), cleared["override_metadata"]),
		DefaultRuleSet:     patchOf(in.ruleSet(c.GetDefaultRuleSet()), cleared["default_rule_set"]),
		OverrideRuleSet:    patchOf(in.ruleSet(c.GetOverrideRuleSet()), cleared["override_rule_set"]),
	}
}

func patchOf[T any](value *T, cleared bool) registry.Patch[T] {
	return registry.Patch[T]{Set: value != nil || cleared, Value: value}
}

func (s registryService) DeleteConfig(ctx context.Context, r *pb.DeleteConfigRequest) (*pb.DeleteConfigResponse, error) {
	reply, err := s.write(ctx, registry.Command{DeleteConfig: &registry.DeleteConfig{Scope: r.GetSubject()}})
	return &pb.DeleteConfigResponse{Config: configOut(reply.Config)}, err
}

func (s registryService) GetMode(ctx context.Context, r *pb.GetModeRequest) (*pb.GetModeResponse, error) {
	mode, err := s.session(ctx).Mode(ctx, r.GetSubject(), r.GetDefaultToGlobal())
	return &pb.GetModeResponse{Mode: string(mode)}, err
}

func (s registryService) SetMode(ctx context.Context, r *pb.SetModeRequest) (*pb.SetModeResponse, error) {
	_, err := s.write(ctx, registry.Command{SetMode: &registry.SetMode{Scope: r.GetSubject(), Mode: registry.SetTo(r.GetMode()), Force: r.GetForce()}})
	return &pb.SetModeResponse{Mode: strings.ToUpper(r.GetMode())}, err
}

func (s registryService) DeleteMode(ctx context.Context, r *pb.DeleteModeRequest) (*pb.DeleteModeResponse, error) {
	reply, err := s.write(ctx, registry.Command{DeleteMode: &registry.DeleteMode{Scope: r.GetSubject(), Recursive: r.GetRecursive()}})
	return &pb.DeleteModeResponse{Mode: string(reply.Mode)}, err
}
