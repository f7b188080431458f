package node

import (
	"cmp"
	"context"
	"slices"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

// maxReaderNameBytes bounds the names of an application and its group.
const maxReaderNameBytes = 255

// A Reader is an application that reads a subject into a schema of its own, which need not be registered.
type Reader struct {
	Subject, Application, Group string
	// Type is AVRO if empty.
	Type compat.Type
	// Source holds the schema with the texts that it uses. Parse it with the format of Type.
	Source compat.Source
}

// Readability says whether a reader can read what one version wrote: it can if there are no findings.
type Readability struct {
	Version, ID int32
	Findings    []compat.Finding
}

// DeclareReader notes a reader, and checks it against each live version, oldest
// first. References add registered schemas to those in the reader's source.
func (s *Session) DeclareReader(ctx context.Context, reader Reader, references []record.Reference) ([]Readability, compat.Level, error) {
	if len(reader.Application) > maxReaderNameBytes || len(reader.Group) > maxReaderNameBytes || len(reader.Subject) > registry.MaxSubjectBytes {
		return nil, "", registry.Errorf(registry.CodeBadRequest, "An application's or group's name may have %d bytes at most, and a subject's %d.", maxReaderNameBytes, registry.MaxSubjectBytes)
	}
	// The answer vouches for every version, but a reader must be able to start while Kafka is away.
	v, err := s.FreshView(ctx)
	if err != nil {
		if v, err = s.View(); err != nil {
			return nil, "", err
		}
	}
	if reader.Subject, err = s.Subject(v, reader.Subject); err != nil {
		return nil, "", err
	}
	registered, err := s.closure(v, reader.Subject, references)
	if err != nil {
		return nil, "", err
	}
	reader.Type, reader.Source.References = cmp.Or(reader.Type, compat.Avro), slices.Concat(registered, reader.Source.References)
	parsed, err := reader.parse()
	if err != nil {
		return nil, "", err
	}
	config := v.ConfigInScope(reader.Subject)
	versions := v.LiveVersions(reader.Subject)
	verdicts := make([]Readability, len(versions))
	for i, version := range versions {
		if err := ctx.Err(); err != nil {
			return nil, "", err
		}
		options := v.Options(&config)
		options.SkipExamples = i < len(versions)-1
		verdicts[i] = Readability{version.Number, version.ID, v.Shown(reader.Subject, unreadable(v.State, parsed, version, options))}
	}
	if declared := s.node.config.Declared; declared != nil {
		declared(s.caller, reader)
	}
	return verdicts, compat.Level(config.Level), nil
}

func (r Reader) parse() (compat.Schema, error) {
	format, err := registry.FormatOf(string(r.Type))
	if err != nil {
		return nil, err
	}
	if len(r.Source.References) > registry.MaxReferences {
		return nil, registry.Errorf(registry.CodeInvalidSchema, "A reader's schema may use %d others at most.", registry.MaxReferences)
	}
	parsed, err := format.Parse(r.Source)
	if err != nil {
		return nil, registry.Errorf(registry.CodeInvalidSchema, "The reader's schema is not valid %s: %v", r.Type, err)
	}
	return parsed, nil
}

func unreadable(state *registry.State, reader compat.Schema, version *registry.Version, options compat.Options) (findings []compat.Finding) {
	writer, err := state.Parse(version.Subject, version.Content)
	if err == nil {
		findings, err = compat.Check(compat.Backward, reader, writer, version.Number, options)
	}
	if err != nil {
		return []compat.Finding{{Kind: "NOT_COMPARABLE", Message: "the two schemas cannot be compared: " + err.Error(), Version: version.Number}}
	}
	return findings
}
