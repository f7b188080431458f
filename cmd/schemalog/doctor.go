package main

import (
	"context"
	"fmt"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry/ops"
	"github.com/schemalog/schemalog/storage/kafkalog"
)

type doctorCommand struct {
	DefaultLevel string `default:"BACKWARD" placeholder:"LEVEL" help:"The servers' default level, which the log does not hold."`

	Source sourceFlags `embed:""`
	Output outputFlags `embed:""`
}

func (cmd *doctorCommand) Run(ctx context.Context, c *console) error {
	level, ok := compat.ParseLevel(cmd.DefaultLevel)
	if !ok {
		return fmt.Errorf("%q is not a compatibility level: use one of %v", cmd.DefaultLevel, compat.Levels())
	}
	paceCollector(bulkHeadroom)
	var diagnosis ops.Diagnosis
	err := cmd.Source.read(ctx, c, func(source ops.Source) (err error) {
		bar := &passBar{console: c, doing: "Checking versions"}
		defer bar.finish()
		if diagnosis, err = ops.Diagnose(ctx, source, ops.DoctorOptions{Level: level, Progress: bar.show}); err != nil {
			return err
		}
		log, _ := source.(ops.Log)
		if topic, ok := log.Reader.(*kafkalog.Log); ok {
			diagnosis.CheckTopic(ctx, topic)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return cmd.Output.answer(diagnosis.Healthy, func() error { return c.printJSON(diagnosis) }, func() { printDiagnosis(c, &diagnosis) })
}

func printDiagnosis(c *console, d *ops.Diagnosis) {
	styles, counts := map[ops.Severity]style{ops.Error: red, ops.Warning: yellow, ops.Note: dim}, map[ops.Severity]int{}
	for _, f := range d.Findings {
		counts[f.Severity]++
		place := ""
		if f.Offset >= 0 {
			place = fmt.Sprintf(" at offset %d", f.Offset)
		}
		c.printf("%s %s%s\n  %s\n  Fix: %s\n\n", c.paint(styles[f.Severity], string(f.Severity)+":"), f.Kind, place, safe(f.Message), safe(f.Fix))
	}
	c.printf("Read %s: %s with %s.\n", counted(d.Records, "record"), counted(d.Subjects, "subject"), counted(d.Versions, "live version"))
	if len(d.Findings) == 0 {
		c.printf("%s\n", c.paint(green, "Found nothing wrong."))
		return
	}
	c.printf("Found %s, %s and %s.\n", counted(counts[ops.Error], "error"), counted(counts[ops.Warning], "warning"), counted(counts[ops.Note], "note"))
}
