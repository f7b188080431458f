package main

import (
	"context"
	"errors"
	"io"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry/ops"
)

// fromServer saves a replica's state.
func (cmd *backupCommand) fromServer(ctx context.Context, c *console) error {
	return cmd.Server.operate(func(api pb.OperationsServiceClient) error {
		var summary *pb.BackupSummary
		err := cmd.save(c, func(out io.Writer) (_ ops.BackupReport, err error) {
			bar := c.progress("Receiving", -1)
			defer bar.Finish() //nolint:errcheck // a bar that cannot be drawn stops nothing
			summary, err = receiveBackup(ctx, api, io.MultiWriter(out, bar))
			return ops.BackupReport{Contents: ops.StateOnly, Records: summary.GetRecords(), SHA256: summary.GetSha256()}, err
		})
		if err != nil {
			return err
		}
		c.notef("This is one replica's state, without the audit trail. For that too, back up the log with --brokers or --data-dir.")
		if summary.GetStale() != "" {
			c.notef("The replica could not check that it has the latest writes, so compare its position with the others' in `schemalog status`. It said: %s", summary.GetStale())
		}
		return nil
	})
}

func receiveBackup(ctx context.Context, api pb.OperationsServiceClient, out io.Writer) (*pb.BackupSummary, error) {
	stream, err := api.Backup(ctx, &pb.BackupRequest{})
	for err == nil {
		var part *pb.BackupResponse
		if part, err = stream.Recv(); part.GetSummary() != nil {
			return part.GetSummary(), nil
		} else if err == nil {
			_, err = out.Write(part.GetData())
		}
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("the registry ended the backup early; run the command again")
	}
	return nil, err
}
