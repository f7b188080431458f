package grpcapi

import (
	"cmp"
	"encoding"
	"math"
	"strings"

	"github.com/schemalog/schemalog/compat"
	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

// An input turns messages into the registry's values, and keeps the first fault that it meets.
type input struct{ err error }

func (in *input) refuse(format string, args ...any) {
	in.err = cmp.Or(in.err, badRequest(format, args...))
}

// named reads the name of one of a fixed set of values, in any letter case. It may be empty.
func named[T any, P interface {
	*T
	encoding.TextUnmarshaler
}](in *input, field, name string) (value T) {
	if name != "" {
		if err := P(&value).UnmarshalText([]byte(strings.ToUpper(name))); err != nil {
			in.refuse("The %s is not valid: %v.", field, err)
		}
	}
	return value
}

// submitted is any message that carries a schema.
type submitted interface {
	GetSchema() string
	GetSchemaType() string
	GetReferences() []*pb.Reference
	GetMetadata() *pb.Metadata
	GetRuleSet() *pb.RuleSet
}

func (in *input) request(m submitted) *registry.Request {
	return &registry.Request{
		Schema: m.GetSchema(), Type: strings.ToUpper(m.GetSchemaType()), References: each(m.GetReferences(), referenceIn),
		Metadata: metadataIn(m.GetMetadata()), RuleSet: in.ruleSet(m.GetRuleSet()),
	}
}

// versionIn lets a version that is left out mean the latest.
func versionIn(number int32) int32 { return cmp.Or(number, registry.Latest) }

func referenceIn(r *pb.Reference) record.Reference {
	return record.Reference{Name: r.GetName(), Subject: r.GetSubject(), Version: versionIn(r.GetVersion())}
}

func metadataIn(m *pb.Metadata) *record.Metadata {
	if m == nil {
		return nil
	}
	metadata := &record.Metadata{Tags: map[string][]string{}, Properties: m.GetProperties(), Sensitive: m.GetSensitive()}
	for path, tags := range m.GetTags() {
		metadata.Tags[path] = tags.GetTags()
	}
	return metadata
}

func (in *input) ruleSet(r *pb.RuleSet) *record.RuleSet {
	if r == nil {
		return nil
	}
	return &record.RuleSet{
		MigrationRules: each(r.GetMigrationRules(), in.rule), DomainRules: each(r.GetDomainRules(), in.rule),
		EncodingRules: each(r.GetEncodingRules(), in.rule), EnableAt: named[record.Environment](in, "enable_at", r.GetEnableAt()),
	}
}

func (in *input) rule(r *pb.Rule) record.Rule {
	return record.Rule{
		Name: r.GetName(), Doc: r.GetDoc(), Type: r.GetType(), Tags: r.GetTags(), Params: r.GetParams(), Expr: r.GetExpr(),
		Kind: named[record.RuleKind](in, "rule's kind", r.GetKind()), Mode: named[record.RuleMode](in, "rule's mode", r.GetMode()),
		OnSuccess: r.GetOnSuccess(), OnFailure: r.GetOnFailure(), Disabled: r.GetDisabled(),
	}
}

func (in *input) tags(t *pb.EntityTags) compat.EntityTags {
	entity := compat.Entity{Path: t.GetEntityPath(), Type: compat.EntityType(strings.ToLower(t.GetEntityType()))}
	if entity.Type != compat.FieldEntity && entity.Type != compat.RecordEntity {
		in.refuse("The entity_type %.40q is not %s or %s.", t.GetEntityType(), compat.FieldEntity, compat.RecordEntity)
	}
	return compat.EntityTags{Entity: entity, Tags: t.GetTags()}
}

// The default and largest limits of a list, as in the REST API.
const (
	shortPage = 1000
	anyPage   = math.MaxInt32
)

type paged interface {
	GetOffset() int32
	GetLimit() int32
}

// bounds returns the first position of a page and the one after its last.
func bounds(r paged, most int) (from, to int, err error) {
	if r.GetOffset() < 0 {
		return 0, 0, badRequest("The offset %d is negative; the first entry is at 0.", r.GetOffset())
	}
	if r.GetLimit() > 0 {
		most = min(most, int(r.GetLimit()))
	}
	return int(r.GetOffset()), int(r.GetOffset()) + most, nil
}

// page cuts a page from the outcome of a query.
func page[T any](r paged, most int, all []T, err error) ([]T, error) {
	if err != nil {
		return nil, err
	}
	from, to, err := bounds(r, most)
	return all[min(from, len(all)):min(to, len(all))], err
}

func deletionIn(withDeleted, deletedOnly bool) registry.Deletion {
	switch {
	case deletedOnly:
		return registry.DeletedOnly
	case withDeleted:
		return registry.WithDeleted
	default:
		return registry.LiveOnly
	}
}
