package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
)

type statusCommand struct {
	Server serverFlags `embed:""`
	Output outputFlags `embed:""`
}

func (cmd *statusCommand) Run(ctx context.Context, c *console) error {
	return cmd.Server.operate(func(api pb.OperationsServiceClient) error {
		status, err := api.GetStatus(ctx, &pb.GetStatusRequest{})
		if err != nil {
			return err
		}
		return cmd.Output.report(c, status, len(status.GetProblems()) == 0, func() { printStatus(c, status) })
	})
}

func printStatus(c *console, status *pb.GetStatusResponse) {
	var rows [][]string
	for _, r := range status.GetReplicas() {
		rows = append(rows, replicaRow(r))
	}
	c.printTable([]string{"REPLICA", "ROLE", "STATE", "POSITION", "LAG"}, rows)
	if status.GetIds() > 0 {
		c.printf("\n%s, %s (and %d soft-deleted), %s.\n", counted(int(status.GetSubjects()), "subject"),
			counted(int(status.GetVersions()), "version"), status.GetDeletedVersions(), counted(int(status.GetIds()), "schema ID"))
	}
	if skipped := int(status.GetSkipped()); skipped > 0 {
		c.printf("\n%s\n", c.paint(yellow, fmt.Sprintf("Skipped %s of the log; `schemalog doctor` gives the fix for each.", counted(skipped, "record"))))
		printSome(c, "  ", status.GetSkippedRecords(), func(r *pb.SkippedRecord) { c.printf("  offset %d: %s\n", r.GetOffset(), safe(r.GetReason())) })
	}
	if c.printf("\n"); len(status.GetProblems()) == 0 {
		c.printf("%s\n", c.paint(green, "Reads and writes are being served."))
	}
	for _, problem := range status.GetProblems() {
		c.printf("%s\n", c.paint(red, safe(problem)))
	}
}

func replicaRow(r *pb.ReplicaStatus) []string {
	name, role := cmp.Or(r.GetUrl(), "(embedded)"), r.GetRole()
	if r.GetProtection() != "" {
		role += " (" + r.GetProtection() + ")"
	} else if !r.GetEligible() {
		role += " (never leads)"
	}
	state := "ready"
	switch {
	case r.GetForeign():
		return []string{name, role, "not schemalog", "-", "-"}
	case !r.GetAnswered():
		return []string{name, role, "no answer", "-", "-"}
	case !r.GetReady():
		state = "not ready"
	}
	return []string{name, role, state, strconv.FormatInt(r.GetPosition(), 10), strconv.FormatInt(r.GetLag(), 10)}
}
