package main

import (
	"context"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
)

type registerCommand struct {
	Proposal proposalFlags `embed:""`
}

func (cmd *registerCommand) Run(ctx context.Context, c *console) error {
	p := &cmd.Proposal
	return p.Server.ask(func(r remote) error {
		// A refusal's status has room for only some findings, and an assessment for all.
		entry, a, err := p.assess(ctx, c, r)
		if err != nil {
			return err
		}
		outcome := a.GetForecast().GetOutcome()
		if outcome.GetAccepted() {
			input := entryInput(entry)
			reply, err := r.Register(ctx, &pb.RegisterRequest{
				Subject: p.Subject, Schema: input.GetSchema(), SchemaType: input.GetSchemaType(), References: input.GetReferences(), Normalize: p.Normalize,
			})
			if err != nil {
				return err
			}
			outcome.Version, outcome.Id = reply.GetSchema().GetVersion(), reply.GetSchema().GetId()
		}
		return p.Output.report(c, a, outcome.GetAccepted(), func() {
			if !outcome.GetChanged() {
				printAssessment(c, entry, a)
				return
			}
			c.printf("%s %s as version %d of %s, with ID %d.\n", c.paint(green, "Registered"), safe(entry.File.Path), outcome.GetVersion(), safe(outcome.GetSubject()), outcome.GetId())
			if similar := a.GetSimilarSubjects(); len(similar) > 0 {
				c.printf("%s the subject is new, and its name is close to %s.\n", c.paint(yellow, "Note:"), quotedList(similar, " and "))
			}
			printDetails(c, entry, a)
		})
	})
}
