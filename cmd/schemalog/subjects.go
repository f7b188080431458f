package main

import (
	"context"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
)

type subjectsCommand struct {
	Prefix  string      `arg:"" optional:"" help:"List only the subjects that start with this, such as orders or :.dev: (default: all, in every context)."`
	Deleted bool        `env:"-" help:"List soft-deleted subjects too."`
	Server  serverFlags `embed:""`
	Output  outputFlags `embed:""`
}

func (cmd *subjectsCommand) Run(ctx context.Context, c *console) error {
	return cmd.Server.call(func(r remote) error {
		reply, err := r.ListSubjects(ctx, &pb.ListSubjectsRequest{SubjectPrefix: cmd.Prefix, Deleted: cmd.Deleted})
		if err != nil {
			return err
		}
		return cmd.Output.report(c, reply, true, func() {
			if len(reply.GetSubjects()) == 0 {
				c.notef("No subjects. To add one: schemalog register SUBJECT FILE")
			}
			for _, subject := range reply.GetSubjects() {
				c.printf("%s\n", safe(subject))
			}
		})
	})
}
