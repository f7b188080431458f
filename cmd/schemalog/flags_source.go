package main

import (
	"context"
	"errors"

	"github.com/schollz/progressbar/v3"

	"github.com/schemalog/schemalog/registry/ops"
	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/boltlog"
	"github.com/schemalog/schemalog/storage/kafkalog"
)

// sourceFlags name what a command reads without a server: a topic, a data folder or a backup file.
type sourceFlags struct {
	File string   `placeholder:"FILE" help:"Read this backup file instead of a log."`
	Log  logFlags `embed:""`
}

// read opens the source for reading only, and shows a bar while use reads it.
func (f *sourceFlags) read(ctx context.Context, c *console, use func(ops.Source) error) error {
	bar := &passBar{console: c, doing: "Reading"}
	defer bar.finish()
	return f.readWith(ctx, bar.show, use)
}

func (f *sourceFlags) readWith(ctx context.Context, progress ops.Progress, use func(ops.Source) error) error {
	if err := f.Log.check(); err != nil {
		return err
	}
	if f.File != "" {
		if f.Log.onKafka() || f.Log.DataDir != "" {
			return errors.New("give only one of --file, --brokers and --data-dir")
		}
		return use(ops.File{Path: f.File, Progress: progress})
	}
	log, err := f.Log.openReadOnly(ctx)
	if err != nil {
		return err
	}
	defer log.Close()
	return use(ops.Log{Reader: log, Progress: progress})
}

func (f *logFlags) openReadOnly(ctx context.Context) (storage.Reader, error) {
	if !f.onKafka() {
		return boltlog.OpenReadOnly(f.dir())
	}
	client, err := f.Kafka.options()
	if err != nil {
		return nil, err
	}
	return kafkalog.OpenReadOnly(ctx, kafkalog.Config{Client: client, Topic: f.Topic})
}

// place names the log for a person.
func (f *logFlags) place() string {
	if f.onKafka() {
		return "topic " + f.Topic
	}
	return f.dir()
}

// A passBar shows one progress bar after another, for a command that makes several passes.
type passBar struct {
	console *console
	doing   string
	bar     *progressbar.ProgressBar
}

func (p *passBar) show(done, total int64) {
	if done >= total {
		p.finish()
		return
	}
	if p.bar == nil {
		p.bar = p.console.progress(p.doing, total)
	}
	if total != p.bar.GetMax64() {
		p.bar.ChangeMax64(total)
	}
	_ = p.bar.Set64(done) // a bar that cannot be drawn stops nothing
}

func (p *passBar) finish() {
	if p.bar != nil {
		_ = p.bar.Finish()
		p.bar = nil
	}
}
