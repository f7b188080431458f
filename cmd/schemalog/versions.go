package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
)

type versionsCommand struct {
	Subject string      `arg:"" help:"The subject."`
	Deleted bool        `env:"-" xor:"view" help:"List soft-deleted versions too."`
	Matrix  bool        `env:"-" xor:"view" help:"Show which of the ten latest versions can read which."`
	Server  serverFlags `embed:""`
	Output  outputFlags `embed:""`
}

func (cmd *versionsCommand) Run(ctx context.Context, c *console) error {
	return cmd.Server.ask(func(r remote) error {
		if cmd.Matrix {
			matrix, err := r.GetMatrix(ctx, &pb.GetMatrixRequest{Subject: cmd.Subject})
			if err != nil {
				return err
			}
			return cmd.Output.report(c, matrix, true, func() { printMatrix(c, matrix) })
		}
		history, err := r.GetHistory(ctx, &pb.GetHistoryRequest{Subject: cmd.Subject})
		if err != nil {
			return err
		}
		all := len(history.GetVersions())
		if !cmd.Deleted {
			history.Versions = slices.DeleteFunc(history.Versions, (*pb.VersionSummary).GetDeleted)
		}
		return cmd.Output.report(c, history, len(history.GetVersions()) > 0, func() {
			printHistory(c, history)
			if hidden := all - len(history.GetVersions()); hidden > 0 {
				c.printf("--deleted also lists %s.\n", counted(hidden, "deleted version"))
			}
		})
	})
}

func printHistory(c *console, history *pb.GetHistoryResponse) {
	var rows [][]string
	for _, v := range history.GetVersions() {
		state, written := "live", ""
		if v.GetDeleted() {
			state = "deleted"
		}
		if v.GetTime() != nil {
			written = v.GetTime().AsTime().Format(time.RFC3339)
		}
		rows = append(rows, []string{fmt.Sprint(v.GetVersion()), fmt.Sprint(v.GetId()), v.GetSchemaType(), state, written, referenceList(v.GetReferences())})
	}
	if len(rows) > 0 {
		c.printTable([]string{"VERSION", "ID", "FORMAT", "STATE", "WRITTEN", "REFERS TO"}, rows)
	}
	if held := heldVersions(history); len(held) > 0 {
		c.printf("%s a rollback withdrew %s; `schemalog rollback --release` lifts the hold.\n", c.paint(yellow, "Held:"), versionList(held))
	}
}

func heldVersions(history *pb.GetHistoryResponse) (numbers []int32) {
	for _, hold := range history.GetHolds() {
		numbers = append(numbers, hold.GetVersion())
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

func printMatrix(c *console, matrix *pb.GetMatrixResponse) {
	header := []string{"READER \\ WRITER"}
	var rows [][]string
	for _, reader := range matrix.GetReaders() {
		row := []string{fmt.Sprint(reader.GetVersion())}
		for _, verdict := range reader.GetReads() {
			row = append(row, verdictWord(verdict))
		}
		header, rows = append(header, row[0]), append(rows, row)
	}
	c.printTable(header, rows)
	if matrix.GetEarlier() > 0 {
		c.printf("This leaves out %s.\n", counted(int(matrix.GetEarlier()), "earlier version"))
	}
}

func verdictWord(verdict *pb.Verdict) string {
	switch {
	case verdict.GetCompatible():
		return "yes"
	case len(verdict.GetFindings()) > 0:
		return "no"
	default:
		return "?"
	}
}
