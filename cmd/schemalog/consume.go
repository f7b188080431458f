package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/client/dynamic"
)

// consumeCommand takes no flag from the environment that the server also has:
// SCHEMALOG_GROUP is the replicas' own group.
type consumeCommand struct {
	Records  recordFlags `embed:""`
	Group    string      `env:"-" xor:"group" help:"Read as a member of this consumer group, and commit offsets."`
	New      bool        `env:"-" xor:"new" help:"Start at the topic's end instead of its beginning."`
	UntilEnd bool        `env:"-" xor:"group,new" help:"Stop at the topic's present end instead of waiting for more."`
	Count    uint        `env:"-" short:"n" placeholder:"N" help:"Stop after this many records."`
	JSON     bool        `hidden:"" help:"The output is always JSON Lines."`
}

func (o *consumeCommand) Run(ctx context.Context, c *console) error {
	registry, options, err := o.Records.open()
	if err != nil {
		return err
	}
	defer registry.Close()
	var keys *client.Deserializer[json.RawMessage]
	if o.Records.KeySchema {
		if keys, err = client.NewDeserializer(ctx, registry, o.Records.Topic, dynamic.JSON(dynamic.Options{}), client.ForKey()); err != nil {
			return err
		}
	}
	options = append(options, client.Group(o.Group))
	if o.New {
		options = append(options, client.Kafka(kgo.ConsumeStartOffset(kgo.NewOffset().AtEnd())))
	}
	if o.UntilEnd {
		options = append(options, client.UntilEnd())
	}
	consumer, err := client.NewConsumer(ctx, registry, o.Records.Topic, dynamic.JSON(dynamic.Options{PlainJSON: o.Records.PlainJSON}), options...)
	if err != nil {
		return err
	}
	if o.topicIsMissing(ctx) {
		c.notef("There is no topic %q yet; waiting for it.", o.Records.Topic)
	}
	undecoded, err := o.printAll(ctx, c, consumer, keys)
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if err == nil {
		err = consumer.Commit(closing)
	}
	if err = errors.Join(err, consumer.Close(closing)); err == nil && undecoded > 0 {
		return answerNo(fmt.Errorf("records that could not be decoded: %d", undecoded))
	}
	return err
}

// topicIsMissing keeps a mistyped name from looking like a quiet topic.
func (o *consumeCommand) topicIsMissing(ctx context.Context) bool {
	options, _ := o.Records.Kafka.options() // the consumer was made with them
	admin, err := kadm.NewOptClient(options...)
	if err != nil {
		return false
	}
	defer admin.Close()
	topics, err := admin.ListTopics(ctx, o.Records.Topic)
	return err == nil && errors.Is(topics[o.Records.Topic].Err, kerr.UnknownTopicOrPartition)
}

func (o *consumeCommand) printAll(ctx context.Context, c *console, consumer *client.Consumer[json.RawMessage], keys *client.Deserializer[json.RawMessage]) (undecoded int, _ error) {
	var seen uint
	for record, err := range consumer.All(ctx) {
		_, bad := errors.AsType[*client.DecodeError](err)
		if !bad && errors.Is(err, client.ErrRetriable) && !o.UntilEnd {
			c.notef("%v; still trying", err)
			continue
		}
		if err == nil {
			err = o.print(ctx, c, record, keys)
			bad = errors.Is(err, client.ErrPermanent)
		}
		if bad {
			undecoded++
			c.printError(err)
		} else if err != nil {
			return undecoded, err
		}
		if seen++; seen == o.Count {
			break
		}
	}
	return undecoded, nil
}

func (o *consumeCommand) print(ctx context.Context, c *console, record client.Record[json.RawMessage], keys *client.Deserializer[json.RawMessage]) error {
	if !o.Records.enveloped() {
		return c.printJSONLine(record.Value)
	}
	line, err := sealEnvelope(ctx, record, keys)
	if err != nil {
		return fmt.Errorf("the key at partition %d, offset %d: %w", record.Partition, record.Offset, err)
	}
	return c.printJSONLine(line)
}
