package grpcapi

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/schemalog/schemalog/compat"
	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

// The functions named xOut turn the registry's values into messages, which share their memory.

func each[From, To any](items []From, convert func(From) To) []To {
	if len(items) == 0 {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func timeOut(unixMilli int64) *timestamppb.Timestamp {
	// A foreign record may carry any time, and JSON takes only four-digit years.
	if stamp := timestamppb.New(time.UnixMilli(unixMilli)); unixMilli > 0 && stamp.IsValid() {
		return stamp
	}
	return nil
}

func schemaOut(s registry.Schema) *pb.Schema {
	if s.Content == nil {
		return nil
	}
	return &pb.Schema{
		Subject: s.Subject, Version: s.Version, Id: s.ID, Guid: s.GUID.String(), SchemaType: s.Type, Schema: s.Text,
		References: each(s.References, referenceOut),
		Metadata:   metadataOut(s.Metadata), RuleSet: ruleSetOut(s.RuleSet),
		SchemaTags: each(s.Tags, func(t compat.EntityTags) *pb.EntityTags {
			return &pb.EntityTags{EntityPath: t.Entity.Path, EntityType: string(t.Entity.Type), Tags: t.Tags}
		}),
		Time: timeOut(s.Timestamp), Deleted: s.Deleted,
	}
}

func optionalSchemaOut(s *registry.Schema) *pb.Schema {
	if s == nil {
		return nil
	}
	return schemaOut(*s)
}

func metadataOut(m *record.Metadata) *pb.Metadata {
	if m == nil {
		return nil
	}
	out := &pb.Metadata{Tags: make(map[string]*pb.Tags, len(m.Tags)), Properties: m.Properties, Sensitive: m.Sensitive}
	for path, tags := range m.Tags {
		out.Tags[path] = &pb.Tags{Tags: tags}
	}
	return out
}

func ruleSetOut(r *record.RuleSet) *pb.RuleSet {
	if r == nil {
		return nil
	}
	return &pb.RuleSet{
		MigrationRules: each(r.MigrationRules, ruleOut), DomainRules: each(r.DomainRules, ruleOut),
		EncodingRules: each(r.EncodingRules, ruleOut), EnableAt: string(r.EnableAt),
	}
}

func ruleOut(r record.Rule) *pb.Rule {
	return &pb.Rule{
		Name: r.Name, Doc: r.Doc, Kind: string(r.Kind), Mode: string(r.Mode), Type: r.Type, Tags: r.Tags,
		Params: r.Params, Expr: r.Expr, OnSuccess: r.OnSuccess, OnFailure: r.OnFailure, Disabled: r.Disabled,
	}
}

func unlessEmpty[S ~string](text S) *string {
	if text == "" {
		return nil
	}
	return new(string(text))
}

func configOut(c *record.Config) *pb.Config {
	if c == nil {
		return nil
	}
	return &pb.Config{
		Compatibility: unlessEmpty(c.Level), CompatibilityPolicy: unlessEmpty(c.Policy), CompatibilityGroup: unlessEmpty(c.Group),
		Alias: unlessEmpty(c.Alias), AliasForDeks: unlessEmpty(c.AliasForDeks),
		Normalize: c.Normalize, ValidateFields: c.ValidateFields, ValidateNewSchemas: c.ValidateNewSchemas, ValidateRules: c.ValidateRules,
		DefaultMetadata: metadataOut(c.DefaultMetadata), OverrideMetadata: metadataOut(c.OverrideMetadata),
		DefaultRuleSet: ruleSetOut(c.DefaultRuleSet), OverrideRuleSet: ruleSetOut(c.OverrideRuleSet),
	}
}

func findingOut(f compat.Finding) *pb.Finding {
	out := &pb.Finding{Kind: f.Kind, Path: f.Path, Message: f.Message, Fix: f.Fix, Extra: f.Extra, Direction: string(f.Direction), Version: f.Version}
	if e := f.Example; e != nil {
		out.Example = &pb.Example{Json: string(e.JSON), Payload: e.Payload, Message: e.Message, Written: e.Written, Read: e.Read}
	}
	return out
}
