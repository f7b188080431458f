package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/usage"
	"github.com/schemalog/schemalog/registry/usage/writers"
)

type rolloutCommand struct {
	Topic    string        `arg:"" help:"The Kafka topic."`
	Subject  string        `env:"-" help:"The values' subject, which also gives the context of IDs (default: TOPIC-value)."`
	Since    timeSpan      `env:"-" placeholder:"TIME" help:"Take traffic from this time on, such as 15m or 2026-03-01, instead of the latest records."`
	Sample   int64         `env:"-" default:"10000" help:"Read about this many records for the traffic, and as many again for the groups."`
	Watch    bool          `env:"-" help:"Look again and again. With --json, each report is one line."`
	Interval time.Duration `env:"-" default:"5s" help:"The pause between the looks of --watch."`
	Server   serverFlags   `embed:""`
	Kafka    kafkaFlags    `embed:""`
	Output   outputFlags   `embed:""`
}

const maxSample = 1_000_000

func (cmd *rolloutCommand) Run(ctx context.Context, c *console) error {
	switch {
	case len(cmd.Kafka.Brokers) == 0:
		return errors.New("name Kafka's brokers with --brokers HOST:PORT")
	case cmd.Sample < 1 || cmd.Sample > maxSample:
		return fmt.Errorf("--sample must be from 1 to %d", maxSample)
	case cmd.Interval <= 0:
		return errors.New("--interval must be positive")
	}
	kafka, err := cmd.Kafka.options()
	if err != nil {
		return err
	}
	login, err := cmd.Server.Login.options()
	if err != nil {
		return err
	}
	registry, err := client.New(cmd.Server.addresses(), append(login, client.WithRetryFor(cmd.Server.Login.RetryFor), client.WithApplication(usage.Observer))...)
	if err != nil {
		return err
	}
	defer registry.Close()
	query := usage.RolloutQuery{Client: kafka, Topic: cmd.Topic, Sample: cmd.Sample, Since: cmd.Since.first}
	if err := cmd.look(ctx, c, registry, query); err != nil || !cmd.Watch {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(cmd.Interval):
		}
		if err := cmd.look(ctx, c, registry, query); err != nil && ctx.Err() == nil {
			c.notef("%v; still trying", err)
		}
	}
}

func (cmd *rolloutCommand) look(ctx context.Context, c *console, registry *client.Client, query usage.RolloutQuery) (err error) {
	if query.Identify, err = writers.Identifier(ctx, registry, cmd.Topic, cmd.Subject); err != nil {
		return err
	}
	bar := &passBar{console: c, doing: "Sampling"}
	query.Progress = bar.show
	report, err := usage.Rollout(ctx, query)
	switch bar.finish(); {
	case err != nil:
		return err
	case cmd.Output.JSON && cmd.Watch:
		return c.printJSONLine(report)
	case cmd.Output.JSON:
		return c.printJSON(report)
	case cmd.Watch:
		defer c.printf("\n")
	}
	printRollout(c, &report)
	return nil
}

func printRollout(c *console, r *usage.RolloutReport) {
	c.printf("%s at %s\n", c.paint(bold, "Topic "+safe(r.Topic)), r.Time.Format(time.RFC3339))
	if t := r.Traffic; t.Records == 0 {
		c.printf("No record was found in the time looked at.\n")
	} else {
		c.printf("Recent traffic: %s in %s, written from %s to %s.\n", sampleText(t), counted(r.Partitions, "partition"), t.From.Format(time.RFC3339), t.To.Format(time.RFC3339))
		printShares(c, "VALUES", t.Values)
		if hasSchemas(t.Keys) {
			printShares(c, "KEYS", t.Keys)
		}
	}
	printSeen(c, "Consumer groups", r.Groups, func(b usage.Backlog) { printBacklog(c, b) })
	printNotes(c, append(r.Notes, "Only consumer groups that your Kafka login may describe are listed; a consumer without a group does not show."))
}

func sampleText(census usage.Census) string {
	if census.Examined == census.Offsets {
		return counted(census.Records, "record") + ", all read,"
	}
	return fmt.Sprintf("a sample of %s out of %d offsets", counted(census.Records, "record"), census.Offsets)
}

func hasSchemas(counts []usage.Count) bool {
	return slices.ContainsFunc(counts, func(n usage.Count) bool { return n.ID != 0 || n.Flaw == usage.UnknownSchema })
}

func printShares(c *console, title string, counts []usage.Count) {
	var rows [][]string
	for _, n := range counts {
		id := "-"
		if n.ID != 0 {
			id = strconv.Itoa(int(n.ID))
		}
		share := fmt.Sprintf("%5.1f%%", 100*n.Share)
		if n.Share < 0.0005 {
			share = " <0.1%"
		}
		rows = append(rows, []string{writerText(n.Writer), id, strconv.FormatInt(n.Records, 10), share, strings.Repeat("█", int(20*n.Share+0.5))})
	}
	c.printf("\n")
	c.printTable([]string{title, "ID", "RECORDS", " SHARE", ""}, rows)
}

func writerText(w usage.Writer) string {
	text := fmt.Sprintf("%s version %d", w.Subject, w.Version)
	if w.Deleted {
		text += " (soft-deleted)"
	}
	switch w.Flaw {
	case usage.Null:
		return "null"
	case usage.Unframed:
		return "undecodable: names no schema"
	case usage.UnknownSchema:
		return "undecodable: unknown schema"
	case usage.Undecodable:
		return "undecodable: does not fit " + text
	default:
		return text
	}
}

func printBacklog(c *console, b usage.Backlog) {
	unread, state := b.Unread, safe(b.State)
	if b.Uncommitted > 0 {
		state += "; no offset in " + counted(b.Uncommitted, "partition")
	}
	c.printf("  %s %s ", safe(b.Name), c.paint(dim, "("+state+")"))
	switch {
	case unread.Examined < unread.Offsets:
		c.printf("is %d offsets behind. A sample of %s, which may miss a rare version, has:\n", unread.Offsets, counted(unread.Records, "record"))
	case unread.Records == 0:
		c.printf("%s\n", c.paint(green, "has read everything."))
	default:
		c.printf("has yet to read %s:\n", counted(unread.Records, "record"))
	}
	for _, n := range unread.Values {
		c.printf("  %8d  %s\n", n.Records, safe(writerText(n.Writer)))
	}
	if hasSchemas(unread.Keys) {
		for _, n := range unread.Keys {
			c.printf("  %8d  keys: %s\n", n.Records, safe(writerText(n.Writer)))
		}
	}
}
