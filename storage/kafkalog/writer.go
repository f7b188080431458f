package kafkalog

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/schemalog/schemalog/storage"
)

const (
	// replicationTimeout is how long the broker waits for its replicas in one try.
	replicationTimeout = 2 * time.Second
	// appendPatience bounds the resends of one batch, if its context does not.
	appendPatience = 30 * time.Second
)

// A writer appends in one term, one batch at a time.
type writer struct {
	log        *Log
	term       term
	barrier    barrier
	protection storage.Protection
	closed     atomic.Bool
	stopIdling context.CancelFunc
	lapsed     chan struct{}

	mu        sync.Mutex
	sequence  int32
	buffer    []byte
	lastWrite time.Time
	// failure is set once a batch may or may not have landed. Other content
	// under its sequence number could be acknowledged and dropped as a duplicate.
	failure error
}

func newWriter(l *Log, t term, b barrier) *writer { return &writer{log: l, term: t, barrier: b} }

func (w *writer) barrierRecord() []storage.Record {
	return []storage.Record{{Key: []byte(BarrierKey), Value: w.barrier.encode()}}
}

func (w *writer) Protection() storage.Protection { return w.protection }

// Close does not wait for an append in flight.
func (w *writer) Close() {
	w.closed.Store(true)
	w.stopIdling()
}

func (w *writer) Append(ctx context.Context, records []storage.Record) (int64, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.failure != nil:
		return 0, w.failure
	case w.closed.Load():
		return 0, storage.ErrClosed
	case len(records) == 0:
		return 0, errors.New("a batch needs at least one record")
	}
	if err := w.log.checkSize(ctx, records); err != nil {
		return 0, err
	}
	w.buffer = appendBatch(w.buffer[:0], records, w.term, w.sequence, time.Now().UnixMilli())
	w.log.appends.Add(1)
	base, err := w.send(ctx)
	if err != nil {
		if !errors.Is(err, storage.ErrTooLarge) {
			w.failure = err
		}
		return 0, err
	}
	w.sequence = int32((int64(w.sequence) + int64(len(records))) & math.MaxInt32) // Kafka's sequences wrap to 0
	w.lastWrite = time.Now()
	w.log.raiseKnownEnd(base + int64(len(records)))
	return base, nil
}

// checkSize reads the limit again before it refuses: the operator may have raised it.
func (l *Log) checkSize(ctx context.Context, records []storage.Record) error {
	if storage.CheckBatch(records, l.MaxBatchBytes()) == nil {
		return nil
	}
	_, _ = l.settingsOf(ctx, layout{}) // on failure the old limit stands
	return storage.CheckBatch(records, l.MaxBatchBytes())
}

// send produces the buffer until the broker gives a verdict. A batch that had
// landed is recognised by its sequence number, and its first offset returned.
func (w *writer) send(ctx context.Context) (base int64, err error) {
	l, batch, sends := w.log, w.buffer, 0
	err = l.retry(ctx, appendPatience, func(ctx context.Context) error {
		if sends > 0 && w.term == noTerm {
			return storage.Unusable(errors.New("a write was not confirmed, and without a producer ID it cannot be sent again"))
		}
		return l.viaLeader(ctx, func(r *route) (err error) {
			sends++
			base, err = l.produce(ctx, r, batch)
			return err
		})
	})
	if sends > 1 {
		w.buffer = nil // an abandoned try may still be reading it
	}
	switch {
	case isFence(err):
		if errors.Is(err, kerr.OutOfOrderSequenceNumber) && w.sequence > 0 {
			l.config.Logger.Error("the broker has lost track of this writer, so the fence may have lapsed", "epoch", w.term.epoch)
		}
		return 0, fmt.Errorf("%w: %w", storage.ErrFenced, err)
	case sends == 1 && hasCode(err, kerr.MessageTooLarge, kerr.RecordListTooLarge):
		_, _ = l.settingsOf(ctx, layout{}) // the limit has been lowered
		return 0, fmt.Errorf("%w: %w", storage.ErrTooLarge, err)
	}
	return base, err
}

func (l *Log) produce(ctx context.Context, r *route, batch []byte) (int64, error) {
	req := kmsg.NewPtrProduceRequest()
	req.Acks, req.TimeoutMillis = -1, int32(replicationTimeout.Milliseconds())
	req.Topics = []kmsg.ProduceRequestTopic{{
		Topic: l.config.Topic, TopicID: l.topicID, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch}},
	}}
	resp, err := req.RequestWith(ctx, l.client.Broker(int(r.leader)))
	if err != nil {
		return 0, err
	}
	if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
		return 0, errMalformed
	}
	p := &resp.Topics[0].Partitions[0]
	if err = kerr.ErrorForCode(p.ErrorCode); err != nil && p.ErrorMessage != nil {
		err = fmt.Errorf("%w (%s)", err, *p.ErrorMessage)
	}
	return p.BaseOffset, err
}

// startKeepAlive rewrites the barrier whenever the writer has been idle, since
// the broker forgets an idle producer ID, and the fence with it.
func (w *writer) startKeepAlive() {
	var ctx context.Context
	ctx, w.stopIdling = context.WithCancel(w.log.life)
	w.lapsed = make(chan struct{})
	go func() {
		for {
			idle, interval := w.idleFor(), w.log.config.KeepAlive
			if idle < interval {
				select {
				case <-time.After(interval - idle):
					continue
				case <-ctx.Done():
					return
				}
			}
			if _, err := w.Append(ctx, w.barrierRecord()); err != nil {
				close(w.lapsed)
				return
			}
		}
	}()
}

// Lapsed implements [storage.Writer].
func (w *writer) Lapsed() <-chan struct{} { return w.lapsed }

func (w *writer) idleFor() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Since(w.lastWrite)
}
