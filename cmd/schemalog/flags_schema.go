package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalog/schemalog/compat"
	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/plan"
)

// schemaFileFlags say how to read one schema file.
type schemaFileFlags struct {
	Type      string   `env:"-" placeholder:"FORMAT" help:"avro, protobuf or json (default: by the file's name and content)."`
	Reference []string `short:"r" env:"-" sep:"none" placeholder:"NAME=SUBJECT[@N]" help:"The version that supplies a name which the file uses (default: found beside the file, or in the registry)."`
	Root      string   `env:"-" placeholder:"DIR" help:"The folder in which to look for the files that it refers to."`
}

// read takes "-" for standard input.
func (f *schemaFileFlags) read(c *console, path string) (single plan.Single, err error) {
	format := compat.Type(strings.ToUpper(f.Type))
	if format != "" && !slices.Contains(registry.Types(), format) {
		return single, fmt.Errorf("--type is avro, protobuf or json, not %q", f.Type)
	}
	for _, text := range f.Reference {
		ref, err := plan.ParseReference(text)
		if err != nil {
			return single, fmt.Errorf("--reference: %w", err)
		}
		single.Given = append(single.Given, ref)
	}
	if single.Root = f.Root; path == "-" {
		single.File, err = plan.Read("standard input", c.in, format)
	} else {
		single.File, err = plan.ReadFile(path, format)
	}
	return single, err
}

// proposalFlags are the arguments of a command about a subject's next version.
type proposalFlags struct {
	Subject   string          `arg:"" help:"The subject."`
	Path      string          `arg:"" name:"file" help:"An .avsc, .proto or .json file, or - for standard input."`
	File      schemaFileFlags `embed:""`
	Normalize bool            `env:"-" help:"Normalize the schema, as a producer with normalize.schemas does."`
	Server    serverFlags     `embed:""`
	Output    outputFlags     `embed:""`
}

// entry reads the file and ties its references to registered versions.
func (f *proposalFlags) entry(ctx context.Context, c *console, r remote) (*plan.Entry, error) {
	single, err := f.File.read(c, f.Path)
	if err != nil {
		if plan.IsSchemaName(f.Subject) && !plan.IsSchemaName(f.Path) {
			err = fmt.Errorf("%w (the subject comes first, then the file)", err)
		}
		return nil, err
	}
	single.Subject, single.Find = f.Subject, r.finder(ctx)
	return single.Registered()
}

func (f *proposalFlags) assess(ctx context.Context, c *console, r remote) (*plan.Entry, *pb.Assessment, error) {
	entry, err := f.entry(ctx, c, r)
	if err != nil {
		return nil, nil, err
	}
	reply, err := r.Assess(ctx, &pb.AssessRequest{Subject: f.Subject, Schema: entryInput(entry), Normalize: f.Normalize})
	if err != nil {
		return nil, nil, err
	}
	return entry, reply.GetAssessment(), unjudged(entry, reply.GetAssessment().GetForecast().GetOutcome().GetError())
}

// unjudged returns the refusal of a file that got no verdict, such as one that does not parse.
func unjudged(entry *plan.Entry, refusal *pb.Error) error {
	if refusal == nil || isAnswer(refusal.GetErrorCode()) {
		return nil
	}
	return errors.New(entry.File.Path + ": " + refusal.GetMessage() + unresolvedHint(entry.Unresolved))
}

func unresolvedHint(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("\nNo file or subject was found for %s. Register that first, or say where it is with --root, --reference or schemalog.yaml.", quotedList(names, " and "))
}
