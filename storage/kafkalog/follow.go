package kafkalog

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/schemalog/schemalog/storage"
)

// A chunk is what one fetch brought.
type chunk struct {
	records []*kgo.Record
	next    int64
}

// Follow implements [storage.Reader]. It fetches one chunk ahead of deliver.
//
// As Confluent's reader does, it delivers the records of aborted transactions.
func (l *Log) Follow(ctx context.Context, from int64, deliver func([]storage.Record, int64) error) error {
	ctx, cancel := storage.While(ctx, l.life)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()

	l.delivered.Set(from)
	if from == 0 {
		l.health.startOver()
	}
	chunks := make(chan chunk)
	var fetchErr error
	running.Go(func() { l.renewRoutes(ctx) })
	running.Go(func() {
		defer close(chunks)
		defer l.health.expectAnswerBy(time.Time{})
		fetchErr = newFetcher(l, from).run(ctx, chunks)
	})

	var records []storage.Record
	for chunk := range chunks {
		for _, r := range chunk.records {
			records = append(records, storage.Record{Offset: r.Offset, Timestamp: r.Timestamp.UnixMilli(), Key: r.Key, Value: r.Value})
		}
		if err := deliver(records, chunk.next); err != nil {
			return err
		}
		clear(records) // lets go of the fetch's buffer
		records = records[:0]
		l.sightings.note(chunk.records)
		l.delivered.Set(chunk.next)
	}
	if l.life.Err() != nil {
		return context.Cause(l.life)
	}
	return fetchErr
}

// health is how Follow's fetches are going.
type health struct {
	mu      sync.Mutex
	failure error
	// due is when the oldest unanswered fetch should have been answered; zero if there is none.
	due time.Time
	// lastRead is when a fetch last succeeded, by the wall clock, which also runs while a machine sleeps.
	lastRead time.Time
}

// expectAnswerBy keeps the earliest unmet deadline, until it is given the zero time.
func (h *health) expectAnswerBy(due time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.due.IsZero() || due.IsZero() {
		h.due = due
	}
}

// startOver counts absences from now: a reader that has read nothing has missed nothing.
func (h *health) startOver() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastRead = time.Now().Round(0)
}

// fail records a fault, and reports whether it is the first of a run.
func (h *health) fail(err error) (first bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	first, h.failure = h.failure == nil, err
	return first
}

// succeed ends a run of faults, and returns the time since the last success.
func (h *health) succeed() (away time.Duration, recovered bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now().Round(0)
	if !h.lastRead.IsZero() {
		away = now.Sub(h.lastRead)
	}
	recovered = h.failure != nil
	h.failure, h.due, h.lastRead = nil, time.Time{}, now
	return away, recovered
}

// Fault implements [storage.Reader]. A single failed fetch is no fault.
func (l *Log) Fault() error {
	if err := context.Cause(l.life); errors.Is(err, storage.ErrLost) {
		return err
	}
	h := &l.health
	h.mu.Lock()
	failure, due := h.failure, h.due
	h.mu.Unlock()
	if failure != nil || due.IsZero() {
		return failure
	}
	if overdue := time.Since(due); overdue > l.config.timing.silence {
		return l.explain(fmt.Errorf("the broker's answer to a fetch is %v overdue", overdue.Round(100*time.Millisecond)))
	}
	return nil
}
