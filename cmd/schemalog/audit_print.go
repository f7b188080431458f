package main

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/schemalog/schemalog/registry/ops"
	"github.com/schemalog/schemalog/storage/record"
)

// eachChange visits an event's changes, or an empty one if it has none, so that every event gets a row.
func eachChange(e *ops.Event, visit func(record.Change)) {
	if len(e.Changes) == 0 {
		visit(record.Change{})
	}
	for _, change := range e.Changes {
		visit(change)
	}
}

func startAuditText(c *console) func(*ops.Event) error {
	const columns = "%-24s  %7v  %-14s  %-15s  %-16s  %s\n"
	c.printf("%s\n", c.paint(bold, strings.TrimSpace(fmt.Sprintf(columns, "TIME", "OFFSET", "PRINCIPAL", "ADDRESS", "ACTION", "CHANGE"))))
	return func(e *ops.Event) error {
		when, who := e.Time.Format(timeLayout), cmp.Or(e.Principal, "("+ops.Anonymous+")")
		if e.Unattributed {
			who = "(unattributed)"
		}
		eachChange(e, func(change record.Change) {
			c.printf(columns, when, e.Offset, safe(who), safe(cmp.Or(e.Address, "-")), safe(e.Action), safe(cmp.Or(e.Problem, ops.ChangeText(change))))
		})
		return nil
	}
}

func startAuditCSV(c *console) func(*ops.Event) error {
	out := csv.NewWriter(c.out)
	write := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = spreadsheetText(cell)
		}
		_ = out.Write(cells) // out.Error has it
		out.Flush()
	}
	write("time", "offset", "seq", "attributed", "principal", "address", "client", "action", "target", "subject", "version", "before", "after", "problem")
	return func(e *ops.Event) error {
		when, seq := e.Time.Format(timeLayout), ""
		if e.Seq > 0 {
			seq = strconv.FormatInt(e.Seq, 10)
		}
		eachChange(e, func(change record.Change) {
			write(when, strconv.FormatInt(e.Offset, 10), seq, strconv.FormatBool(!e.Unattributed), e.Principal, e.Address, e.Client, e.Action,
				string(change.Target), change.Subject, ops.VersionsText(change), ops.SideText(change.Target, change.Before), ops.SideText(change.Target, change.After), e.Problem)
		})
		return out.Error()
	}
}

const formulaStarts = "=+-@＝＋－＠"

// spreadsheetText keeps a cell from being taken for a formula, also where a
// spreadsheet splits at semicolons, as it does in much of Europe.
func spreadsheetText(cell string) string {
	if cell = safe(cell); !strings.ContainsAny(cell, formulaStarts) {
		return cell
	}
	parts := strings.Split(cell, ";")
	for i, part := range parts {
		if strings.IndexAny(strings.TrimLeft(part, ` "`), formulaStarts) == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

// reportFaults says when a followed log stops answering, so that silence is not taken for no change.
func reportFaults(ctx context.Context, c *console, log ops.Log) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if fault := log.Fault(); fault != nil && !failing {
			c.notef("Waiting: %v", fault)
			failing = true
		} else if fault == nil && failing {
			c.notef("Following again.")
			failing = false
		}
	}
}
