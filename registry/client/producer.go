package client

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"
)

const (
	// bufferBytes bounds the records that wait for the broker, each counted with recordOverhead.
	bufferBytes    = 64 << 20
	recordOverhead = 256
)

// A Message is what a [Producer] sends.
type Message[T any] struct {
	// Key picks the partition, as in Java's producer. For a key with a schema, use a [Serializer] with [ForKey].
	Key     []byte
	Value   T
	Headers []kgo.RecordHeader
	// Time defaults to now.
	Time time.Time
	// Tombstone marks a record without a value.
	Tombstone bool
}

// A Receipt says where the broker put a record.
type Receipt struct {
	Partition int32
	Offset    int64
}

// A Producer sends values of one schema to one topic. Through lost connections
// and moved leaders it retries for as long as it takes, keeping each
// partition's order and doubling nothing. It is safe for concurrent use.
type Producer[T any] struct {
	serializer *Serializer[T]
	kafka      *kgo.Client
	maxBytes   int
	room       *semaphore.Weighted

	// gate is held for reading from the check of closed until the record is with franz-go.
	gate    sync.RWMutex
	closed  bool
	pending sync.WaitGroup
}

// NewProducer registers or looks up the format's schema, as [NewSerializer]
// does, and connects to Kafka. So a deployment whose schema is incompatible
// stops here, with [ErrIncompatible], before it sends anything.
func NewProducer[T any](ctx context.Context, c *Client, topic string, format Format[T], opts ...TopicOption) (*Producer[T], error) {
	settings := newTopicSettings(format.Framing, opts)
	if settings.key {
		return nil, errForKey
	}
	serializer, err := NewSerializer(ctx, c, topic, format, opts...)
	if err != nil {
		return nil, err
	}
	// The broker refuses a batch whole, so batches must keep to the topic's own limit.
	probe, err := connect(ctx, nil, settings)
	if err != nil {
		return nil, err
	}
	limit := topicLimit(ctx, probe, topic)
	probe.Close()
	kafka, err := kgo.NewClient(append([]kgo.Opt{
		kgo.DefaultProduceTopic(topic),
		kgo.AllowAutoTopicCreation(),
		kgo.ProducerBatchMaxBytes(limit),
		kgo.MaxBufferedRecords(math.MaxInt32),
		kgo.MetadataMinAge(metadataMinAge),
	}, settings.kafka...)...)
	if err != nil {
		return nil, failure(ErrInvalid, err)
	}
	if own, ok := kafka.OptValue(kgo.ProducerBatchMaxBytes).(int32); ok {
		limit = own
	}
	return &Producer[T]{serializer: serializer, kafka: kafka, maxBytes: int(limit), room: semaphore.NewWeighted(bufferBytes)}, nil
}

// Schema returns the schema that values are written with.
func (p *Producer[T]) Schema() *Schema { return p.serializer.Schema() }

// Send waits until the broker has the record. [ErrInvalid] and [ErrTooLarge]
// come at once. If ctx ends while the record is on its way, the error is [ErrUnconfirmed].
func (p *Producer[T]) Send(ctx context.Context, message Message[T]) (Receipt, error) {
	type outcome struct {
		receipt Receipt
		err     error
	}
	done := make(chan outcome, 1)
	if err := p.enqueue(ctx, message, func(receipt Receipt, err error) { done <- outcome{receipt, err} }); err != nil {
		return Receipt{}, err
	}
	// A flush ends the wait for a fuller batch.
	hurry, stop := context.WithCancel(ctx)
	defer stop()
	go p.kafka.Flush(hurry) // it fails only when stopped
	select {
	case o := <-done:
		return o.receipt, o.err
	case <-ctx.Done():
		return Receipt{}, failure(ErrUnconfirmed, ctx.Err())
	}
}

// SendAsync adds a record to a batch and calls done exactly once with the
// outcome. It waits only while 64 MiB are unconfirmed; ctx bounds that wait,
// not the delivery. The message may be reused as soon as it returns.
//
// A record that is refused at once calls done before SendAsync returns. The
// others call it one at a time, in each partition's order, so done should be
// quick and must not call the producer.
func (p *Producer[T]) SendAsync(ctx context.Context, message Message[T], done func(Receipt, error)) {
	if done == nil {
		panic("client: SendAsync needs a callback, or a lost record would go unnoticed")
	}
	if err := p.enqueue(ctx, message, done); err != nil {
		done(Receipt{}, err)
	}
}

// enqueue either returns an error or sees to it that done is called.
func (p *Producer[T]) enqueue(ctx context.Context, message Message[T], done func(Receipt, error)) error {
	record, size, err := p.record(message)
	if err != nil {
		return err
	}
	weight := int64(min(size+recordOverhead, bufferBytes))
	if err := p.room.Acquire(ctx, weight); err != nil {
		return failure(ErrRetriable, err)
	}
	p.gate.RLock()
	defer p.gate.RUnlock()
	if p.closed {
		p.room.Release(weight)
		return fmt.Errorf("the producer is %w", ErrClosed)
	}
	p.pending.Add(1)
	// If a record's context ended, franz-go would fail the records behind it too.
	p.kafka.Produce(context.WithoutCancel(ctx), record, func(record *kgo.Record, err error) {
		defer p.pending.Done()
		p.room.Release(weight)
		if err != nil {
			done(Receipt{}, kafkaError(err))
		} else {
			done(Receipt{record.Partition, record.Offset}, nil)
		}
	})
	return nil
}

// The most that Kafka adds to a record alone in its batch, and to each header.
const batchFraming, headerFraming = 100, 10

func (p *Producer[T]) record(message Message[T]) (record *kgo.Record, size int, err error) {
	record = &kgo.Record{Key: slices.Clone(message.Key), Headers: p.serializer.Headers(message.Headers...), Timestamp: message.Time}
	if !message.Tombstone {
		if record.Value, err = p.serializer.Encode(message.Value); err != nil {
			return nil, 0, err
		}
	}
	size = batchFraming + len(record.Key) + len(record.Value)
	for i, header := range record.Headers {
		record.Headers[i].Value = slices.Clone(header.Value)
		size += headerFraming + len(header.Key) + len(header.Value)
	}
	if size > p.maxBytes {
		return nil, 0, fmt.Errorf("%w: with Kafka's framing it has %d bytes and the limit is %d; raise the topic's max.message.bytes or send less", ErrTooLarge, size, p.maxBytes)
	}
	return record, size, nil
}

// Flush waits until every record sent so far has had its callback, or ctx ends.
func (p *Producer[T]) Flush(ctx context.Context) error {
	if err := p.kafka.Flush(ctx); err != nil {
		return failure(ErrUnconfirmed, err)
	}
	return nil
}

// Close refuses new records, flushes and disconnects. If ctx ends first, it
// returns [ErrUnconfirmed], and so do the callbacks of the records that are left.
func (p *Producer[T]) Close(ctx context.Context) error {
	p.gate.Lock()
	p.closed = true
	p.gate.Unlock()
	err := p.Flush(ctx)
	p.kafka.Close()
	p.pending.Wait()
	return err
}
