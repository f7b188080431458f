package main

import (
	"context"
	"io"

	"github.com/alecthomas/kong"

	"github.com/schemalog/schemalog/registry/ops"
)

type backupCommand struct {
	Path   string      `arg:"" name:"file" help:"The file to write, or - for standard output. An earlier backup there is replaced, unless the registry is empty."`
	Source sourceFlags `embed:""`
	Server serverFlags `embed:""`
	Output outputFlags `embed:""`
}

func (cmd *backupCommand) Run(ctx context.Context, c *console, line *kong.Context) error {
	if remote, err := asksServer(line, &cmd.Source, cmd.Server.given()); err != nil {
		return err
	} else if remote {
		return cmd.fromServer(ctx, c)
	}
	return cmd.Source.read(ctx, c, func(source ops.Source) error {
		return cmd.save(c, func(out io.Writer) (ops.BackupReport, error) { return ops.Backup(ctx, source, out) })
	})
}

// save sends what write produces to the file or to standard output, and reports on it.
func (cmd *backupCommand) save(c *console, write func(io.Writer) (ops.BackupReport, error)) error {
	if cmd.Path == "-" {
		_, err := write(c.out)
		return err
	}
	var report ops.BackupReport
	err := ops.WriteBackupFile(cmd.Path, func(out io.Writer) (err error) {
		report, err = write(out)
		return err
	})
	if err != nil {
		return err
	}
	if cmd.Output.JSON {
		return c.printJSON(report)
	}
	c.printf("Wrote %s to %s.\n", counted(report.Records, "record"), safe(cmd.Path))
	return nil
}
