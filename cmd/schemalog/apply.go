package main

import (
	"cmp"
	"context"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
)

type applyCommand struct {
	Folder folderFlags `embed:""`
}

func (cmd *applyCommand) Run(ctx context.Context, c *console) error {
	return tooLargeIsNo(cmd.Folder.Server.ask(func(r remote) error {
		change, err := cmd.Folder.plan(ctx, r)
		// Only a write reads the topic's limit again, and it may have been raised.
		unplanned := change != nil && isTooLarge(err)
		if err != nil && !unplanned {
			return err
		}
		if counts := change.count(); unplanned || counts.Refused == 0 && counts.Versions+counts.Levels > 0 {
			reply, err := r.Apply(ctx, &pb.ApplyRequest{Steps: change.requests()})
			if err != nil {
				return err
			}
			for i, outcome := range reply.GetOutcomes()[:min(len(reply.GetOutcomes()), len(change.steps))] {
				change.steps[i].forecast = cmp.Or(change.steps[i].forecast, new(pb.Forecast))
				change.steps[i].forecast.Outcome = outcome
			}
			change.applied = true
		}
		return change.report(c, cmd.Folder.Output)
	}))
}
