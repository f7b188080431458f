package main

import (
	"context"
	"fmt"
	"slices"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/plan"
)

type deleteCommand struct {
	Subject   string       `arg:"" help:"SUBJECT for all its versions, or SUBJECT@VERSION or SUBJECT@latest for one."`
	Permanent bool         `env:"-" help:"Remove for good what is already soft-deleted. Its data may no longer decode."`
	Confirm   confirmFlags `embed:""`
	Server    serverFlags  `embed:""`
	Output    outputFlags  `embed:""`
}

func (cmd *deleteCommand) Run(ctx context.Context, c *console) error {
	subject, version, err := plan.ParseVersioned(cmd.Subject)
	if err != nil {
		return err
	}
	return cmd.Server.ask(func(r remote) error {
		history, err := r.GetHistory(ctx, &pb.GetHistoryRequest{Subject: subject})
		if err != nil {
			return err
		}
		numbers, err := cmd.choose(history, version)
		if err != nil {
			return answerNo(err)
		}
		if err := cmd.Confirm.confirm(ctx, c, cmd.question(history.GetSubject(), numbers)); err != nil {
			return err
		}
		reply := &pb.DeleteSubjectResponse{Versions: numbers}
		if version == 0 {
			reply, err = r.DeleteSubject(ctx, &pb.DeleteSubjectRequest{Subject: subject, Permanent: cmd.Permanent})
		} else {
			// By number, so that it is the version that was confirmed.
			_, err = r.DeleteVersion(ctx, &pb.DeleteVersionRequest{Subject: subject, Version: numbers[0], Permanent: cmd.Permanent})
		}
		if err != nil {
			return err
		}
		return cmd.Output.report(c, reply, true, func() {
			if what := versionList(reply.GetVersions()) + " of " + safe(history.GetSubject()); cmd.Permanent {
				c.printf("Deleted %s for good.\n", what)
			} else {
				c.printf("Soft-deleted %s. Existing data still decodes.\n", what)
			}
		})
	})
}

// choose lists the versions that would go, so that nobody is asked about a delete that cannot be made.
func (cmd *deleteCommand) choose(history *pb.GetHistoryResponse, version int32) ([]int32, error) {
	var live, deleted []int32
	for _, v := range history.GetVersions() {
		switch {
		case version > 0 && v.GetVersion() != version:
		case v.GetDeleted():
			deleted = append(deleted, v.GetVersion())
		default:
			live = append(live, v.GetVersion())
		}
	}
	if version == registry.Latest {
		live, deleted = live[max(0, len(live)-1):], nil
	}
	switch subject := history.GetSubject(); {
	case len(slices.Concat(live, deleted)) == 0:
		return nil, fmt.Errorf("there is no %s; `schemalog versions --deleted` lists what %q has", cmd.Subject, subject)
	case cmd.Permanent && len(live) > 0:
		return nil, fmt.Errorf("%q still has %s; delete without --permanent first", subject, versionList(live))
	case cmd.Permanent:
		return deleted, nil
	case len(live) == 0:
		return nil, fmt.Errorf("%s is already soft-deleted; --permanent removes it for good", cmd.Subject)
	default:
		return live, nil
	}
}

func (cmd *deleteCommand) question(subject string, numbers []int32) string {
	if cmd.Permanent {
		return fmt.Sprintf("Delete %s of %q for good? Data written with a schema that no other version holds will no longer decode.", versionList(numbers), subject)
	}
	return fmt.Sprintf("Soft-delete %s of %q? Existing data will still decode, and a producer can register the same schema again.", versionList(numbers), subject)
}
