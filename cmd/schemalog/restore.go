package main

import (
	"context"
	"fmt"

	"github.com/schemalog/schemalog/registry/ops"
	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/boltlog"
	"github.com/schemalog/schemalog/storage/kafkalog"
)

type restoreCommand struct {
	File   string      `arg:"" help:"A backup, or the records of a _schemas topic as JSON Lines."`
	Log    logFlags    `embed:""`
	Output outputFlags `embed:""`

	TopicReplicas uint8             `default:"3" help:"Replication factor of a new topic, if there are that many brokers."`
	TopicConfig   map[string]string `placeholder:"KEY=VALUE" help:"Further settings of a new topic."`
}

func (cmd *restoreCommand) Run(ctx context.Context, c *console) error {
	if err := cmd.Log.check(); err != nil {
		return err
	}
	bar := &passBar{console: c, doing: "Checking"}
	defer bar.finish()
	plan, err := ops.PlanRestore(ctx, ops.File{Path: cmd.File, Progress: bar.show})
	if err != nil {
		return err
	}
	target, err := cmd.openTarget(ctx)
	if err != nil {
		return err
	}
	defer target.Close()
	bar.doing = "Restoring"
	if err := ops.Restore(ctx, plan, target); err != nil {
		return fmt.Errorf("restore into %s: %w", cmd.Log.place(), err)
	}
	return cmd.print(c, plan.Report)
}

func (cmd *restoreCommand) openTarget(ctx context.Context) (storage.Log, error) {
	if !cmd.Log.onKafka() {
		return boltlog.Open(cmd.Log.dir())
	}
	client, err := cmd.Log.Kafka.options()
	if err != nil {
		return nil, err
	}
	log, err := kafkalog.Open(ctx, kafkalog.Config{
		Client: client, Topic: cmd.Log.Topic, Node: "restore", ReplicationFactor: int(cmd.TopicReplicas), TopicConfig: cmd.TopicConfig,
	})
	if err != nil {
		return nil, err
	}
	settings, err := log.Settings(ctx)
	if err == nil && settings.Config["message.timestamp.type"] == "LogAppendTime" {
		err = fmt.Errorf("topic %s would replace every timestamp: set its message.timestamp.type to CreateTime", cmd.Log.Topic)
	}
	if err != nil {
		log.Close()
		return nil, err
	}
	return log, nil
}

func (cmd *restoreCommand) print(c *console, report ops.RestoreReport) error {
	if cmd.Output.JSON {
		return c.printJSON(report)
	}
	c.printf("Restored %s into %s and read them back.\n", counted(report.Records, "record"), safe(cmd.Log.place()))
	c.printf("It has %s, %s and %s.\n",
		counted(report.Subjects, "subject"), counted(report.Versions, "live version"), counted(report.AuditEntries, "audited write"))
	if report.Dropped > 0 {
		c.printf("Left out %s with no effect: old barriers and marks, lost races, or no key.\n", counted(report.Dropped, "record"))
	}
	if report.Skipped > 0 {
		c.printf("A server skips %s of the backup; `schemalog doctor --file %s` says why.\n", counted(report.Skipped, "record"), safe(cmd.File))
	}
	return nil
}

// counted is for nouns whose plural adds an s.
func counted[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
