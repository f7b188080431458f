package main

import (
	"cmp"
	"errors"
)

const defaultDataDir = "schemalog-data"

// logFlags say where a registry's log is: in a topic, or else in a folder.
type logFlags struct {
	DataDir string     `placeholder:"DIR" help:"Folder of the embedded log, used when there are no brokers (default: ./schemalog-data)."`
	Kafka   kafkaFlags `embed:""`
	Topic   string     `default:"_schemas" help:"Topic that holds the log."`
}

// onKafka reports whether the log is a topic.
func (f *logFlags) onKafka() bool { return len(f.Kafka.Brokers) > 0 }

// dir is the folder of the embedded log.
func (f *logFlags) dir() string { return cmp.Or(f.DataDir, defaultDataDir) }

// check refuses flags that leave the log's place in doubt.
func (f *logFlags) check() error {
	switch {
	case f.onKafka() && f.DataDir != "":
		return errors.New("the log is in a topic or in a folder: give --brokers or --data-dir, not both")
	case !f.onKafka() && f.DataDir == "" && f.Topic != "_schemas":
		return errors.New("--topic needs --brokers")
	}
	return nil
}
