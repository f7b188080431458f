package client

import (
	"slices"
	"strings"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
)

// The formats' names, as in [Schema.Type].
const (
	Avro       = "AVRO"
	Protobuf   = "PROTOBUF"
	JSONSchema = "JSON"
)

// A Schema is a schema with all that it refers to. It is shared: do not change it.
type Schema struct {
	ID   int32
	GUID string
	// Subject and Version name one holder, of perhaps many.
	Subject string
	Version int32
	Type    string
	Text    string
	// References holds direct and indirect references, dependencies first.
	References []Reference
	// Metadata and RuleSet may be nil. The SDK does not run rules.
	Metadata *pb.Metadata
	RuleSet  *pb.RuleSet
}

// A Reference is a schema that another one uses under a name.
type Reference struct {
	Name    string
	Subject string
	Version int32
	Text    string
	// Direct is false for one that is reached only through another.
	Direct bool
}

func newSchema(stored *pb.Schema) *Schema {
	return &Schema{
		ID: stored.GetId(), GUID: stored.GetGuid(), Subject: stored.GetSubject(), Version: stored.GetVersion(),
		Type: stored.GetSchemaType(), Text: stored.GetSchema(), Metadata: stored.GetMetadata(), RuleSet: stored.GetRuleSet(),
	}
}

func resolvedSchema(result *pb.Resolved, table []*pb.ResolvedReference) *Schema {
	schema := newSchema(result.GetSchema())
	for _, index := range result.GetReferenceIndexes() {
		ref := table[index]
		direct := slices.ContainsFunc(result.GetSchema().GetReferences(), func(r *pb.Reference) bool { return r.GetName() == ref.GetName() })
		schema.References = append(schema.References, Reference{ref.GetName(), ref.GetSubject(), ref.GetVersion(), ref.GetSchema(), direct})
	}
	return schema
}

func (s *Schema) size() int {
	const overhead = 400
	size := overhead + len(s.Text)
	for _, ref := range s.References {
		size += overhead + len(ref.Text)
	}
	return size
}

// contextOf returns a subject's context as ":.name:", or "" for the default one.
func contextOf(subject string) string {
	rest, qualified := strings.CutPrefix(subject, ":.")
	name, _, _ := strings.Cut(rest, ":")
	if !qualified || name == "" {
		return ""
	}
	return ":." + name + ":"
}
