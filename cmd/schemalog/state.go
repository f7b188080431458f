package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/schemalog/schemalog/registry/ops"
)

type stateCommand struct {
	At      logMoment `placeholder:"TIME|OFFSET" help:"An offset, 2026-03-01, 2026-03-01T14:30:00Z, or 12h or 7d ago (default: the end of the log)."`
	Subject []string  `sep:"none" placeholder:"NAME" help:"Only this subject, or those that begin with NAME*. May be repeated."`
	Schemas bool      `help:"Show the schemas too, and not only their IDs."`

	Source sourceFlags `embed:""`
	Output outputFlags `embed:""`
}

type logMoment struct{ ops.Moment }

// UnmarshalText takes a whole number for an offset.
func (m *logMoment) UnmarshalText(text []byte) error {
	if offset, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 63); err == nil {
		m.Offset = new(int64(offset))
		return nil
	}
	var span timeSpan
	if err := span.UnmarshalText(text); err != nil {
		return fmt.Errorf("%w; or give an offset", err)
	}
	m.Time = span.last
	return nil
}

func (cmd *stateCommand) Run(ctx context.Context, c *console) error {
	return cmd.Source.read(ctx, c, func(source ops.Source) error {
		past, err := ops.StateAt(ctx, source, ops.PastQuery{At: cmd.At.Moment, Subjects: cmd.Subject, Content: cmd.Schemas})
		if err != nil {
			return err
		}
		if cmd.Output.JSON {
			return c.printJSON(past)
		}
		cmd.print(c, &past)
		return nil
	})
}

func (cmd *stateCommand) print(c *console, past *ops.Past) {
	if past.Offset < 0 {
		c.printf("The log holds no write up to then.\n")
	} else {
		c.printf("After the write at offset %d, made at %s:\n", past.Offset, past.Time.Format(timeLayout))
	}
	var versions, settings [][]string
	for _, v := range past.Versions {
		status := "live"
		if v.Deleted {
			status = "soft-deleted"
		}
		versions = append(versions, []string{v.Subject, strconv.Itoa(int(v.Version)), strconv.Itoa(int(v.ID)), v.GUID.String(), status + auditMark(v.FromAudit)})
	}
	for _, s := range past.Settings {
		settings = append(settings, []string{cmp.Or(s.Subject, "(top level)"), string(s.Target), ops.SideText(s.Target, s.Value) + auditMark(s.FromAudit)})
	}
	if len(versions) > 0 {
		c.printf("\n")
		c.printTable([]string{"SUBJECT", "VERSION", "ID", "GUID", "STATUS"}, versions)
	}
	if len(settings) > 0 {
		c.printf("\n")
		c.printTable([]string{"SCOPE", "SETTING", "VALUE"}, settings)
	}
	if cmd.Schemas {
		printPastSchemas(c, past.Versions)
	}
	if !past.Complete {
		c.printf("\n%s compaction may have removed writes up to then that no audit entry describes.\n", c.paint(yellow, "This may be incomplete:"))
	}
	for _, item := range past.Uncertain {
		c.printf("Not known: %s.\n", safe(item.String()))
	}
}

func auditMark(fromAudit bool) string {
	if fromAudit {
		return " (compacted; from the audit trail)"
	}
	return ""
}

func printPastSchemas(c *console, versions []ops.PastVersion) {
	for _, v := range versions {
		text := "(compaction has removed its text)"
		if v.Content != nil {
			text = strings.TrimSpace(v.Content.Text)
		}
		c.printf("\n%s\n%s\n", c.paint(bold, fmt.Sprintf("%s version %d", safe(v.Subject), v.Version)), safeLines(text))
	}
}
