// Package storage defines the log that holds a registry: follow it in order,
// find its end, append a batch. Package kafkalog keeps it in a compacted topic
// and package boltlog in one file. Neither knows what the records mean.
package storage

import (
	"context"
	"errors"
	"fmt"
)

// A Record is one entry of the log.
type Record struct {
	// Offset rises along the log, with gaps where compaction removed records.
	// It is ignored when appending.
	Offset int64
	// Timestamp is in Unix milliseconds. When appending, zero means now.
	Timestamp int64
	Key       []byte
	// Value is nil for a tombstone, which differs from empty.
	Value []byte
}

// A Reader reads a log.
type Reader interface {
	// ID names this log among all others; a recreated or restored log has another.
	ID() string
	// Follow delivers the records from an offset on, in order, until ctx ends,
	// deliver fails or the log is lost ([ErrLost]). It rides out passing faults.
	//
	// A call never splits an appended batch. Next is the offset that follows
	// everything read so far, so a call may carry no record and only move it.
	// Keys and values are valid only during the call.
	Follow(ctx context.Context, from int64, deliver func(records []Record, next int64) error) error
	// End returns the offset after the last committed record, as of a moment
	// after the call began.
	End(ctx context.Context) (int64, error)
	// Fault returns what keeps Follow from reading just now, or nil.
	Fault() error
	Close() error
}

// A Log can also be written, by one writer at a time.
type Log interface {
	Reader
	// Claim shuts out every earlier writer. Follow must be running, and has
	// delivered everything that they wrote by the time Claim returns. It makes
	// one attempt: after [ErrFenced], confirm leadership and call it again.
	Claim(ctx context.Context) (Writer, error)
	// MaxBatchBytes bounds the sum of [Record.Size] over one batch.
	MaxBatchBytes() int
}

// A Writer appends to a log until another claims it.
type Writer interface {
	// Append commits the records, all or none, and returns the first one's
	// offset. There must be at least one, and it keeps no reference to them.
	// Only [ErrTooLarge] says that nothing was written and leaves the writer
	// usable. After any other error the outcome is unknown until the log has
	// been claimed again.
	Append(ctx context.Context, records []Record) (base int64, err error)
	// Protection says how well this writer's claim is enforced.
	Protection() Protection
	// Lapsed is closed if an idle writer fails to renew its claim. It is nil if no claim needs renewing.
	Lapsed() <-chan struct{}
	Close()
}

// Protection says what keeps a deposed writer out.
type Protection string

// The protections, strongest first.
const (
	// FileLock means that no other process can open the log.
	FileLock Protection = "file-lock"
	// Fenced means that the broker refuses a deposed writer.
	Fenced Protection = "fenced"
	// FencedByIssuedID is Fenced except between the first two leaders of a topic.
	FencedByIssuedID Protection = "fenced-issued-id"
	// OffsetCheckOnly means that a deposed writer is noticed but not stopped.
	OffsetCheckOnly Protection = "offset-check-only"
)

// Errors that callers tell apart with [errors.Is].
var (
	// ErrFenced means that another writer has claimed the log.
	ErrFenced = errors.New("another writer has claimed the log")
	// ErrTooLarge means that the batch was refused whole for its size.
	ErrTooLarge = errors.New("the batch is larger than the log accepts")
	// ErrLost means that the log was truncated, deleted or recreated under its reader.
	ErrLost = errors.New("the log no longer holds what was read from it")
	// ErrStale means that the reader was away so long that compaction may have
	// removed tombstones it never saw. Follow again from offset 0, into a new state.
	ErrStale = errors.New("the log may have dropped deletes that were never read")
	// ErrClosed means that the log or the writer has been closed.
	ErrClosed = errors.New("the log is closed")
	// ErrUnusable marks a failure to open a log that no retry mends, such as a
	// wrong password or an unsafe topic. Someone has to change a setting.
	ErrUnusable = errors.New("the log cannot be used as it is set up")
)

// Unusable marks err as an [ErrUnusable] and keeps its message.
func Unusable(err error) error { return unusable{err} }

type unusable struct{ error }

func (u unusable) Unwrap() []error { return []error{u.error, ErrUnusable} }

// BatchOverhead is the size of Kafka's batch header.
const BatchOverhead = 61

// DefaultMaxBatchBytes is what fits in a batch under Kafka's default max.message.bytes.
const DefaultMaxBatchBytes = 1048588 - BatchOverhead

// recordOverhead is the most that Kafka's record framing adds to a key and value.
const recordOverhead = 32

// Size bounds the bytes that the record takes in a batch.
func (r Record) Size() int { return len(r.Key) + len(r.Value) + recordOverhead }

// CheckBatch returns an [ErrTooLarge] if the records' sizes add up to more than limit.
func CheckBatch(records []Record, limit int) error {
	size := 0
	for _, r := range records {
		size += r.Size()
	}
	if size > limit {
		return fmt.Errorf("%w: %d bytes, and the limit is %d", ErrTooLarge, size, limit)
	}
	return nil
}
