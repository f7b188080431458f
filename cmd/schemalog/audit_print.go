package main

import (
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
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
			c.printf(columns, when, e.Offset, safe(who), safe(cmp.Or(e.Address, "-")), safe(e.Action), safe(cmp.Or(e.Problem, changeText(change))))
		})
		return nil
	}
}

func changeText(change record.Change) string {
	what := cmp.Or(change.Subject, "top-level")
	switch change.Target {
	case "":
		return "nothing"
	case record.TargetSubject:
		if len(change.Versions) == 0 {
			return what
		}
		return what + " versions " + versionsText(change) + ": live -> soft-deleted"
	case record.TargetVersion:
		what += " version " + versionsText(change)
	default:
		what += " " + string(change.Target)
	}
	if change.Before == nil && change.After == nil {
		return what
	}
	return what + ": " + cmp.Or(sideText(change.Target, change.Before), "none") + " -> " + cmp.Or(sideText(change.Target, change.After), "none")
}

func versionsText(change record.Change) string {
	if change.Version != 0 {
		return strconv.Itoa(int(change.Version))
	}
	numbers := make([]string, len(change.Versions))
	for i, number := range change.Versions {
		numbers[i] = strconv.Itoa(int(number))
	}
	return strings.Join(numbers, " ")
}

// sideText puts one side of a change in a few words. It is empty for what does not exist.
func sideText(target record.Target, side *record.Side) string {
	switch {
	case side == nil:
		return ""
	case target == record.TargetVersion && side.Deleted:
		return "ID " + strconv.Itoa(int(side.ID)) + " (soft-deleted)"
	case target == record.TargetVersion:
		return "ID " + strconv.Itoa(int(side.ID))
	case side.Config != nil && side.Config.Level != "" && *side.Config == record.Config{Level: side.Config.Level}:
		return string(side.Config.Level)
	case side.Config != nil:
		text, _ := json.Marshal(side.Config) // it was read from JSON
		return string(text)
	case side.Association != nil:
		a := side.Association
		text := fmt.Sprintf("%s %s of %s %s/%s", a.Lifecycle, a.AssociationType, a.Type, a.Namespace, a.Name)
		if a.Frozen {
			text += " (frozen)"
		}
		return text
	case target == record.TargetHold:
		ids := make([]string, len(side.Holds))
		for i, hold := range side.Holds {
			ids[i] = strconv.Itoa(int(hold.ID))
		}
		return "held: ID " + strings.Join(ids, ", ")
	default:
		return cmp.Or(string(side.Mode), "listed")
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
				string(change.Target), change.Subject, versionsText(change), sideText(change.Target, change.Before), sideText(change.Target, change.After), e.Problem)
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
