package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/twmb/franz-go/pkg/kgo"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
)

// A Record is what a [Consumer] reads.
type Record[T any] struct {
	Message[T]
	Partition int32
	Offset    int64
	// Schema is the writer's. It is nil for a tombstone.
	Schema *Schema
}

// A DecodeError reports a record that cannot be decoded. The stream goes on after it.
type DecodeError struct {
	// Record is as Kafka gave it, with its partition and offset, ready for a dead-letter topic.
	Record *kgo.Record
	Err    error
}

func (e *DecodeError) Error() string {
	return fmt.Sprintf("topic %s, partition %d, offset %d: %v", e.Record.Topic, e.Record.Partition, e.Record.Offset, e.Err)
}

// Unwrap returns the cause.
func (e *DecodeError) Unwrap() error { return e.Err }

// A Consumer reads one topic into one type. Use it from one goroutine.
//
// In a [Group], delivery is at least once: a record counts as handled, and is
// committed in the background, once the next is asked for or [Consumer.Commit] is called.
type Consumer[T any] struct {
	deserializer *Deserializer[T]
	kafka        *kgo.Client
	grouped      bool
	// waiting has been fetched but not returned; returned is not yet handled.
	waiting, returned *kgo.Record
	// ends holds, with [UntilEnd], the end of each partition that is not yet read to it.
	ends map[int32]int64
}

// NewConsumer checks and declares the format's schema, as [NewDeserializer] does, and connects to Kafka.
func NewConsumer[T any](ctx context.Context, c *Client, topic string, format Format[T], opts ...TopicOption) (*Consumer[T], error) {
	settings := newTopicSettings(format.Framing, opts)
	if settings.key {
		return nil, errForKey
	}
	if settings.untilEnd && settings.group != "" {
		return nil, failure(ErrInvalid, errors.New("a group's member cannot stop at the end, since its partitions may change"))
	}
	deserializer, err := NewDeserializer(ctx, c, topic, format, opts...)
	if err != nil {
		return nil, err
	}
	own := []kgo.Opt{kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.MetadataMinAge(metadataMinAge)}
	if settings.untilEnd {
		own = append(own, kgo.KeepControlRecords()) // a transaction's marker may be the last record
	}
	if settings.group != "" {
		own = append(own, kgo.ConsumerGroup(settings.group), kgo.AutoCommitMarks())
	}
	kafka, err := connect(ctx, own, settings)
	if err != nil {
		return nil, err
	}
	if group, _ := kafka.OptValue(kgo.ConsumerGroup).(string); group != settings.group {
		kafka.Close()
		return nil, failure(ErrInvalid, errors.New("name the consumer group with the Group option, so that only handled records are committed"))
	}
	consumer := &Consumer[T]{deserializer: deserializer, kafka: kafka, grouped: settings.group != ""}
	if settings.untilEnd {
		if consumer.ends, err = endOffsets(ctx, kafka, topic); err != nil {
			kafka.Close()
			return nil, fmt.Errorf("finding the end of topic %q: %w", topic, kafkaError(err))
		}
	}
	return consumer, nil
}

// Unreadable lists the live versions whose records, as of creation, may not decode.
func (c *Consumer[T]) Unreadable() []*pb.Readability { return c.deserializer.Unreadable() }

// Next waits for the next record. It may be called again after any error.
//
// A record that cannot be decoded gives a [*DecodeError] and is passed. One
// whose schema cannot be fetched just now gives another error and comes again.
func (c *Consumer[T]) Next(ctx context.Context) (Record[T], error) {
	c.markHandled()
	for c.waiting == nil {
		if err := c.poll(ctx); err != nil {
			return Record[T]{}, err
		}
	}
	raw := c.waiting
	record := Record[T]{
		Key: raw.Key, Headers: raw.Headers, Time: raw.Timestamp, Tombstone: raw.Value == nil,
		Partition: raw.Partition, Offset: raw.Offset,
	}
	var err error
	if !record.Tombstone {
		record.Schema, err = c.deserializer.DecodeInto(ctx, raw.Value, raw.Headers, &record.Value)
	}
	if err != nil && !recordsFault(err) {
		return Record[T]{}, fmt.Errorf("fetching the schema for partition %d, offset %d: %w", raw.Partition, raw.Offset, err)
	}
	c.waiting, c.returned = nil, raw
	if err != nil {
		var zero T
		record.Value = zero
		return record, &DecodeError{Record: raw, Err: err}
	}
	return record, nil
}

// recordsFault tells a bad record from a bad moment, for which no record may be passed over.
func recordsFault(err error) bool {
	if e, ok := errors.AsType[*Error](err); ok && e.Code == 0 {
		return false
	}
	return errors.Is(err, ErrPermanent) && !errors.Is(err, ErrUnauthenticated) && !errors.Is(err, ErrDenied)
}

// poll takes one record at a time, so that franz-go drops the rest when a partition is revoked.
func (c *Consumer[T]) poll(ctx context.Context) error {
	if c.ends != nil && len(c.ends) == 0 {
		return io.EOF
	}
	fetches := c.kafka.PollRecords(ctx, 1)
	fetches.EachRecord(c.take)
	switch err := fetches.Err(); {
	case err == nil:
		return nil
	case fetches.IsClientClosed():
		return fmt.Errorf("the consumer is %w", ErrClosed)
	case errors.Is(err, ctx.Err()):
		return err
	default:
		return kafkaError(err)
	}
}

func (c *Consumer[T]) take(record *kgo.Record) {
	if c.ends != nil {
		end := c.ends[record.Partition]
		if record.Offset+1 >= end {
			delete(c.ends, record.Partition)
		}
		if record.Offset >= end {
			return
		}
	}
	if !record.Attrs.IsControl() {
		c.waiting = record
	}
}

// All yields what [Consumer.Next] returns, until ctx ends, the consumer is closed or [UntilEnd] stops it.
func (c *Consumer[T]) All(ctx context.Context) iter.Seq2[Record[T], error] {
	return func(yield func(Record[T], error) bool) {
		for failures := 0; ctx.Err() == nil; {
			record, err := c.Next(ctx)
			taken := c.returned != nil
			atEnd := c.ends != nil && len(c.ends) == 0 && c.waiting == nil
			if !taken && (ctx.Err() != nil || atEnd || errors.Is(err, ErrClosed)) || !yield(record, err) {
				return
			}
			// The loop's body has run to its end.
			c.markHandled()
			if taken {
				failures = 0
			} else {
				pause(ctx, failures)
				failures++
			}
		}
	}
}

func (c *Consumer[T]) markHandled() {
	if c.returned != nil && c.grouped {
		c.kafka.MarkCommitRecords(c.returned)
	}
	c.returned = nil
}

// Commit commits every record returned so far, and waits for the broker. Without a group it does nothing.
func (c *Consumer[T]) Commit(ctx context.Context) error {
	c.markHandled()
	return c.commitHandled(ctx)
}

func (c *Consumer[T]) commitHandled(ctx context.Context) error {
	if !c.grouped {
		return nil
	}
	if err := c.kafka.CommitMarkedOffsets(ctx); err != nil {
		return fmt.Errorf("committing offsets: %w", kafkaError(err))
	}
	return nil
}

// Close commits the records that were handled and leaves the group. The last
// one returned is not among them unless [Consumer.Commit] was called, so a
// loop that stops at a failure gets that record again.
func (c *Consumer[T]) Close(ctx context.Context) error {
	err := c.commitHandled(ctx)
	if c.grouped {
		err = errors.Join(err, c.kafka.LeaveGroupContext(ctx))
	}
	c.kafka.Close()
	return err
}
