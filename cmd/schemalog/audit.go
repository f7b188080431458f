package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"

	"github.com/schemalog/schemalog/registry/ops"
)

type auditCommand struct {
	Subject   []string `sep:"none" placeholder:"NAME" help:"Only this subject, or those that begin with NAME*. May be repeated."`
	Principal []string `sep:"none" placeholder:"NAME" help:"Only this caller's writes. May be repeated."`
	Since     timeSpan `placeholder:"TIME" help:"Only from this time on: 2026-03-01, 2026-03-01T14:30:00Z, or 12h or 7d ago."`
	Until     timeSpan `placeholder:"TIME" help:"Only up to and including this time."`
	Follow    bool     `help:"Keep printing changes as they are made."`
	CSV       bool     `name:"csv" help:"Print CSV, a row for each change."`
	Verify    bool     `help:"Check the hash chain, and the state against it, instead of listing."`
	Head      ops.Head `placeholder:"NUMBER:HASH" help:"With --verify: a head printed earlier, which must still be in the chain."`

	Source sourceFlags `embed:""`
	Output outputFlags `embed:""`
}

func (cmd *auditCommand) Run(ctx context.Context, c *console) error {
	if err := cmd.check(); err != nil {
		return err
	}
	if cmd.Verify {
		return cmd.Source.read(ctx, c, func(source ops.Source) error { return cmd.verify(ctx, c, source) })
	}
	list := func(source ops.Source) error { return cmd.list(ctx, c, source) }
	if _, scrolling := terminal(c.out); scrolling {
		return cmd.Source.readWith(ctx, nil, list) // a bar would cut into the lines
	}
	return cmd.Source.read(ctx, c, list)
}

func (cmd *auditCommand) check() error {
	filtered := len(cmd.Subject) > 0 || len(cmd.Principal) > 0 || !cmd.Since.first.IsZero() || !cmd.Until.first.IsZero()
	switch {
	case cmd.CSV && cmd.Output.JSON:
		return errors.New("give --csv or --json, not both")
	case cmd.Verify && (filtered || cmd.Follow || cmd.CSV):
		return errors.New("--verify checks the whole log once: it takes no filter, --follow or --csv")
	case !cmd.Verify && cmd.Head != ops.Head{}:
		return errors.New("--head needs --verify")
	case cmd.Follow && (!cmd.Source.Log.onKafka() || cmd.Source.File != ""):
		return errors.New("--follow needs --brokers: a file does not grow, and a data folder can be read only while no server uses it")
	case !cmd.Until.last.IsZero() && cmd.Until.last.Before(cmd.Since.first):
		return errors.New("--until is before --since")
	}
	return nil
}

func (cmd *auditCommand) list(ctx context.Context, c *console, source ops.Source) error {
	if log, ok := source.(ops.Log); ok && cmd.Follow {
		log.Endless = true
		source = log
		go reportFaults(ctx, c, log)
	}
	buffer := bufio.NewWriterSize(c.out, 64<<10)
	buffered := *c
	buffered.out = buffer
	show := cmd.printer(&buffered)
	filter := ops.Filter{Subjects: cmd.Subject, Principals: cmd.Principal, Since: cmd.Since.first, Until: cmd.Until.last}
	err := ops.Audit(ctx, source, filter, func(events []ops.Event) error {
		for i := range events {
			if err := show(&events[i]); err != nil {
				return err
			}
		}
		return buffer.Flush()
	})
	if err == nil || cmd.Follow && ctx.Err() != nil {
		return buffer.Flush()
	}
	return err
}

// printer starts the output, and returns what prints an event.
func (cmd *auditCommand) printer(c *console) func(*ops.Event) error {
	switch {
	case cmd.Output.JSON:
		return func(e *ops.Event) error { return c.printJSONLine(e) }
	case cmd.CSV:
		return startAuditCSV(c)
	default:
		return startAuditText(c)
	}
}

func (cmd *auditCommand) verify(ctx context.Context, c *console, source ops.Source) error {
	result, err := ops.Verify(ctx, source, cmd.Head)
	if err != nil {
		return err
	}
	return cmd.Output.answer(result.Intact, func() error { return c.printJSON(result) }, func() { printVerification(c, &result) })
}

func printVerification(c *console, v *ops.Verification) {
	for _, breach := range v.Breaches {
		c.printf("%s %s\n", c.paint(red, fmt.Sprintf("%s (offset %d):", breach.Kind, breach.Offset)), safe(breach.Message))
	}
	switch {
	case !v.Intact:
		c.printf("The log does not agree with its audit trail, in %s. The first is on top.\n", counted(v.BreachCount, "place"))
	case v.Entries == 0:
		c.printf("The log has no audit entry, so there is nothing to verify.\n")
	default:
		c.printf("%s from entry 1 to entry %d, and the state agrees with it.\n", c.paint(green, "The chain is unbroken"), v.Head.Seq)
		c.printf("Head: %s\nKeep the head elsewhere, and give it to --head next time: nothing else shows a shortened or rewritten chain.\n", v.Head)
	}
	if v.Inherited > 0 {
		c.printf("Not covered: %s from before the first audit entry.\n", counted(v.Inherited, "record"))
	}
	if !v.Restored.IsZero() {
		c.printf("The log was restored from a backup at %s.\n", v.Restored.Format(timeLayout))
	}
}
