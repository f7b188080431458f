package main

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/plan"
)

type getCommand struct {
	Subject string      `arg:"" optional:"" help:"SUBJECT for its latest version, or SUBJECT@VERSION. With --id, a context such as :.dev:."`
	ID      *int32      `name:"id" env:"-" xor:"by" placeholder:"N" help:"Get the schema with this ID."`
	GUID    string      `name:"guid" env:"-" xor:"by" help:"Get the schema with this GUID."`
	Deleted bool        `env:"-" help:"Find a soft-deleted version too."`
	Format  string      `env:"-" enum:",resolved,serialized,ignore_extensions" default:"" help:"resolved puts Avro references inline; serialized gives a Protobuf descriptor."`
	Server  serverFlags `embed:""`
	Output  outputFlags `embed:""`
}

func (cmd *getCommand) Run(ctx context.Context, c *console) error {
	return cmd.Server.ask(func(r remote) error {
		schema, err := cmd.fetch(ctx, r)
		if err != nil {
			return err
		}
		if cmd.Output.JSON {
			return c.printMessage(schema)
		}
		return cmd.print(c, schema)
	})
}

func (cmd *getCommand) fetch(ctx context.Context, r remote) (*pb.Schema, error) {
	switch {
	case cmd.ID != nil:
		reply, err := r.GetSchemaById(ctx, &pb.GetSchemaByIdRequest{Id: *cmd.ID, Subject: cmd.Subject, Format: cmd.Format})
		return reply.GetSchema(), err
	case (cmd.GUID == "") == (cmd.Subject == ""):
		return nil, errors.New("give one of a subject, --id and --guid")
	case cmd.GUID != "":
		reply, err := r.GetSchemaByGuid(ctx, &pb.GetSchemaByGuidRequest{Guid: cmd.GUID, Format: cmd.Format})
		return reply.GetSchema(), err
	}
	subject, version, err := plan.ParseVersioned(cmd.Subject)
	if err != nil {
		return nil, err
	}
	reply, err := r.GetVersion(ctx, &pb.GetVersionRequest{Subject: subject, Version: version, Deleted: cmd.Deleted, Format: cmd.Format})
	if miss, ok := errors.AsType[*client.Error](client.AsError(err)); ok && miss.Code == int32(registry.CodeSubjectNotFound) {
		// This call's refusal suggests other names.
		if _, better := r.GetHistory(ctx, &pb.GetHistoryRequest{Subject: subject}); better != nil {
			return nil, better
		}
	}
	return reply.GetSchema(), err
}

// print keeps the output a schema file, and puts the rest beside it.
func (cmd *getCommand) print(c *console, schema *pb.Schema) error {
	about := ""
	if schema.GetDeleted() {
		about = ", deleted"
	}
	if references := schema.GetReferences(); len(references) > 0 {
		about += ", refers to " + referenceList(references)
	}
	c.notef("%s@%d: ID %d, %s%s", safe(schema.GetSubject()), schema.GetVersion(), schema.GetId(), safe(schema.GetSchemaType()), safe(about))
	// Both ways of escaping leave a string's value as it is.
	if text := json.RawMessage(schema.GetSchema()); json.Valid(text) {
		return c.printJSON(text)
	}
	c.printf("%s\n", strings.TrimSuffix(safeLines(schema.GetSchema()), "\n"))
	return nil
}
