package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/plan"
)

type impactCommand struct {
	Proposal proposalFlags `embed:""`
	New      bool          `env:"-" help:"Pass although the subject does not exist yet."`
	Limit    int           `env:"-" default:"0" placeholder:"N" help:"Judge at most this many of the subjects that refer to it (default: all)."`
}

func (cmd *impactCommand) Run(ctx context.Context, c *console) error {
	if cmd.Limit < 0 {
		return errors.New("--limit must not be negative")
	}
	p := &cmd.Proposal
	return p.Server.call(func(r remote) error {
		entry, err := p.entry(ctx, c, r)
		if err != nil {
			return err
		}
		reply, err := r.Impact(ctx, &pb.ImpactRequest{Subject: p.Subject, Schema: entryInput(entry), Normalize: p.Normalize, Limit: cmd.pageAfter(0)})
		if err != nil {
			return err
		}
		a := reply.GetAssessment()
		if err := unjudged(entry, a.GetForecast().GetOutcome().GetError()); err != nil {
			return err
		}
		if isUnknown(a) && !cmd.New {
			defer noteUnknown(c, a)
			return p.Output.report(c, reply, false, func() {})
		}
		if err := cmd.judgeTheRest(ctx, c, r, entry, reply.GetDependents()); err != nil {
			return err
		}
		harmless := a.GetForecast().GetOutcome().GetAccepted() && !slices.ContainsFunc(reply.GetDependents().GetSubjects(), wouldRefuse) &&
			!slices.ContainsFunc(reply.GetUsage().GetReaders(), wouldBreak)
		return p.Output.report(c, reply, harmless, func() {
			printAssessment(c, entry, a)
			printDependents(c, reply.GetDependents())
			printUsage(c, reply.GetUsage())
		})
	})
}

// pageAfter is the size of the next page, and 0 once the limit is reached.
func (cmd *impactCommand) pageAfter(judged int) int32 {
	if cmd.Limit == 0 {
		return registry.MaxDependents
	}
	return int32(min(cmd.Limit-judged, registry.MaxDependents))
}

func (cmd *impactCommand) judgeTheRest(ctx context.Context, c *console, r remote, entry *plan.Entry, all *pb.Dependents) error {
	bar := &passBar{console: c, doing: "Judging the subjects that refer to it"}
	defer bar.finish()
	for judged := len(all.GetSubjects()); all.GetMore() && cmd.pageAfter(judged) > 0; judged = len(all.GetSubjects()) {
		bar.show(int64(judged), int64(all.GetTotal()))
		page, err := r.ListDependents(ctx, &pb.ListDependentsRequest{
			Subject: entry.Subject, Schema: entryInput(entry), After: all.GetSubjects()[judged-1].GetSubject(), Limit: cmd.pageAfter(judged),
		})
		if err != nil {
			return err
		}
		all.Subjects, all.More = append(all.Subjects, page.GetDependents().GetSubjects()...), page.GetDependents().GetMore()
	}
	return nil
}

func wouldRefuse(d *pb.Dependent) bool { return !d.GetVerdict().GetCompatible() }

func wouldBreak(r *pb.DeclaredReader) bool { return len(r.GetFindings()) > 0 && !r.GetSuperseded() }

func printDependents(c *console, all *pb.Dependents) {
	c.printf("\n%s\n", c.paint(bold, "Subjects that refer to it"))
	refusing := slices.DeleteFunc(slices.Clone(all.GetSubjects()), func(d *pb.Dependent) bool { return !wouldRefuse(d) })
	switch judged := len(all.GetSubjects()); {
	case judged > 0:
		c.printf("  Each keeps its version until it moves its reference; %d of %d could make that move.\n", judged-len(refusing), judged)
	case !all.GetHidden():
		c.printf("  None.\n")
	}
	printSome(c, "  ", slices.Concat(refusing, slices.DeleteFunc(slices.Clone(all.GetSubjects()), wouldRefuse)), func(d *pb.Dependent) {
		verdict, route := c.paint(green, "ok     "), ""
		if wouldRefuse(d) {
			verdict = c.paint(red, "refused")
		}
		if d.GetVia() != "" {
			route = " through " + safe(d.GetVia())
		} else if !d.GetDirect() {
			route = " through another subject"
		}
		c.printf("  %s %s@%d %s\n", verdict, safe(d.GetSubject()), d.GetVersion(), c.paint(dim, fmt.Sprintf("(%s; uses version %d%s)", safe(d.GetLevel()), d.GetUses(), route)))
		printReasons(c, "          ", d.GetVerdict())
	})
	if all.GetMore() {
		c.printf("  --limit left out %s.\n", counted(int(all.GetTotal())-len(all.GetSubjects()), "subject"))
	}
	if all.GetHidden() {
		c.printf("  Subjects that you may not read refer to it, and were not judged.\n")
	}
}
