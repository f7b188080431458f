package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
)

type rollbackCommand struct {
	Subject string       `arg:"" help:"The subject."`
	To      *int32       `env:"-" placeholder:"N" help:"The version to make the latest again."`
	Release bool         `env:"-" help:"Let the schemas that rollbacks withdrew be registered again."`
	DryRun  bool         `env:"-" help:"Only say what the rollback would do."`
	Confirm confirmFlags `embed:""`
	Server  serverFlags  `embed:""`
	Output  outputFlags  `embed:""`
}

func (cmd *rollbackCommand) Run(ctx context.Context, c *console) error {
	switch {
	case cmd.Release == (cmd.To != nil):
		return errors.New("give either --to N or --release")
	case cmd.Release && cmd.DryRun:
		return errors.New("--dry-run goes with --to; `schemalog versions` shows what is held")
	case cmd.Release:
		return cmd.Server.ask(func(r remote) error { return cmd.release(ctx, c, r) })
	default:
		return cmd.Server.ask(func(r remote) error { return cmd.rollBack(ctx, c, r) })
	}
}

func (cmd *rollbackCommand) rollBack(ctx context.Context, c *console, r remote) error {
	preview, err := r.PreviewRollback(ctx, &pb.PreviewRollbackRequest{Subject: cmd.Subject, To: *cmd.To})
	if err != nil {
		return err
	}
	subject, allowed := preview.GetTo().GetSubject(), preview.GetError() == nil
	if !allowed || cmd.DryRun {
		return cmd.Output.report(c, preview, allowed, func() { printRollbackPreview(c, preview) })
	}
	if !cmd.Output.JSON {
		printRollbackPreview(c, preview)
	} else if !cmd.Confirm.Yes {
		printRollbackPreview(&console{out: c.err}, preview)
	}
	if err := cmd.Confirm.confirm(ctx, c, fmt.Sprintf("Roll %q back to version %d?", subject, *cmd.To)); err != nil {
		return err
	}
	reply, err := r.Rollback(ctx, &pb.RollbackRequest{Subject: cmd.Subject, To: *cmd.To, Latest: preview.GetLatest()})
	if err != nil {
		return err
	}
	return cmd.Output.report(c, preview, true, func() {
		c.printf("%s version %d is the latest of %s.\n", c.paint(green, "Rolled back:"), *cmd.To, safe(subject))
		if len(reply.GetWithdrawn()) > 0 {
			c.printf("Running producers keep the schema that they have cached, so redeploy them; `schemalog rollout TOPIC` shows what is still being written.\n")
		}
	})
}

func printRollbackPreview(c *console, preview *pb.PreviewRollbackResponse) {
	to, subject := preview.GetTo().GetVersion(), safe(preview.GetTo().GetSubject())
	var numbers []int32
	for _, later := range slices.Backward(preview.GetWithdrawn()) {
		numbers = append(numbers, later.GetVersion())
	}
	if len(numbers) == 0 {
		c.printf("Version %d is already the latest of %s. A rollback only holds the schemas of deleted versions after it.\n", to, subject)
	} else {
		c.printf("A rollback of %s to version %d withdraws %s: soft-deleted, still decodable by ID, and not to be registered again until --release.\n", subject, to, versionList(numbers))
	}
	trouble := slices.DeleteFunc(slices.Clone(preview.GetWithdrawn()), func(later *pb.Withdrawn) bool {
		return later.GetVerdict().GetCompatible() && len(later.GetReferrers()) == 0
	})
	if len(numbers) > 0 && !slices.ContainsFunc(trouble, func(later *pb.Withdrawn) bool { return !later.GetVerdict().GetCompatible() }) {
		c.printf("Version %d %s what %s wrote.\n", to, c.paint(green, "can read"), versionList(numbers))
	}
	printSome(c, "", trouble, func(later *pb.Withdrawn) {
		if verdict := later.GetVerdict(); len(verdict.GetFindings()) > 0 {
			c.printf("Version %d %s all that version %d wrote:\n", to, c.paint(red, "cannot read"), later.GetVersion())
		} else if !verdict.GetCompatible() {
			c.printf("Version %d %s with version %d.\n", to, c.paint(yellow, "was not compared"), later.GetVersion())
		}
		printReasons(c, "  ", later.GetVerdict())
		for _, referrer := range later.GetReferrers() {
			c.printf("%s@%d refers to version %d.\n", safe(referrer.GetSubject()), referrer.GetVersion(), later.GetVersion())
		}
	})
	if preview.GetError() != nil {
		c.printf("%s %s\n", c.paint(red, "Refused:"), safe(preview.GetError().GetMessage()))
	}
}

func (cmd *rollbackCommand) release(ctx context.Context, c *console, r remote) error {
	history, err := r.GetHistory(ctx, &pb.GetHistoryRequest{Subject: cmd.Subject})
	if err != nil {
		return err
	}
	held := heldVersions(history)
	if len(held) == 0 {
		return cmd.Output.report(c, new(pb.ReleaseHoldsResponse), true, func() { c.printf("%s holds no schema.\n", safe(history.GetSubject())) })
	}
	if err := cmd.Confirm.confirm(ctx, c, fmt.Sprintf("Let producers register what was %s of %q again?", versionList(held), history.GetSubject())); err != nil {
		return err
	}
	reply, err := r.ReleaseHolds(ctx, &pb.ReleaseHoldsRequest{Subject: cmd.Subject})
	if err != nil {
		return err
	}
	return cmd.Output.report(c, reply, true, func() {
		c.printf("Released: what was %s of %s can be registered again.\n", versionList(held), safe(history.GetSubject()))
	})
}
