package ops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/record"
)

// ErrNotEmpty means that a restore's target already holds a registry, or part of one.
var ErrNotEmpty = errors.New("the target is not empty")

// Restore copies the plan's source into an empty log, between two marks. It writes
// the second only once it has read every byte back, and no replica serves a log without it.
func Restore(ctx context.Context, plan *RestorePlan, target storage.Log) error {
	if err := storage.CheckBatch([]storage.Record{plan.largest}, target.MaxBatchBytes()); err != nil {
		return fmt.Errorf("the record at offset %d does not fit: %w; restore into a topic with a larger max.message.bytes", plan.largest.Offset, err)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel(nil)
	r := &restorer{target: target, got: newChecksum()}
	running.Go(func() { cancel(target.Follow(ctx, 0, r.readBack)) })
	running.Go(func() { cancel(lastingFault(ctx, target)) })

	if err := r.claim(ctx); err != nil {
		return err
	}
	defer r.writer.Close()
	if err := r.copy(ctx, plan); err != nil {
		return fmt.Errorf("%w; the target holds part of a restore and will not be served: delete it and restore again", err)
	}
	return nil
}

type restorer struct {
	target storage.Log
	writer storage.Writer
	// batch waits to be appended, and written is the offset after the last append.
	batch      []storage.Record
	batchBytes int
	written    int64

	read storage.Mark
	mu   sync.Mutex
	// copying is set once the target has been found empty. Until then, halfRestored tracks its marks.
	copying, halfRestored bool
	got                   checksum
}

var (
	barrierKey = record.Key{Kind: record.KindBarrier}.Bytes()
	restoreKey = record.Key{Kind: record.KindRestore}.Bytes()
)

func (r *restorer) readBack(records []storage.Record, next int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, raw := range records {
		if !r.copying {
			if err := r.checkEmpty(raw); err != nil {
				return err
			}
		} else if !bytes.Equal(raw.Key, barrierKey) && !bytes.Equal(raw.Key, restoreKey) && !bytes.Equal(raw.Key, gapMark.Key) {
			r.got.add(0, raw)
		}
	}
	r.read.Set(next)
	return nil
}

// checkEmpty lets pass what a server writes before it has been asked to store anything.
func (r *restorer) checkEmpty(raw storage.Record) error {
	found := decode(raw)
	switch {
	case found.Kind == record.KindRestore:
		r.halfRestored = found.Restore != nil && !found.Restore.Done
	case found.Kind == record.KindNoop || found.Kind == record.KindBarrier:
	case r.halfRestored:
		return fmt.Errorf("%w: it holds an earlier restore; if that one did not finish, delete the target and restore again", ErrNotEmpty)
	default:
		return fmt.Errorf("%w: it has a record at offset %d; restore into a new topic or folder", ErrNotEmpty, raw.Offset)
	}
	return nil
}

// claim looks before it claims, so that the leader of a live registry is not disturbed.
func (r *restorer) claim(ctx context.Context) error {
	end, err := r.target.End(ctx)
	if err == nil {
		err = r.read.Wait(ctx, end)
	}
	if err == nil {
		r.writer, err = r.target.Claim(ctx)
	}
	if err != nil {
		if cause := context.Cause(ctx); cause != nil {
			return cause
		}
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.copying = true
	return nil
}

func (r *restorer) copy(ctx context.Context, plan *RestorePlan) error {
	if plan.gaps.seen {
		r.batch = append(r.batch, gapMark)
	}
	if err := r.mark(ctx, false); err != nil {
		return err
	}
	err := each(ctx, plan.source, func(raw storage.Record) error {
		if copied, kept := plan.copyOf(raw); kept {
			return r.add(ctx, copied)
		}
		return nil
	})
	for i := 0; err == nil && i < len(plan.closing); i++ {
		err = r.add(ctx, plan.closing[i])
	}
	if err == nil {
		err = r.verify(ctx, plan)
	}
	if err != nil {
		return err
	}
	return r.mark(ctx, true)
}

func (r *restorer) mark(ctx context.Context, done bool) error {
	r.batch = append(r.batch, storage.Record(record.Encode(record.Record{Kind: record.KindRestore, Restore: &record.Restore{Done: done}})))
	return r.flush(ctx)
}

func (r *restorer) add(ctx context.Context, raw storage.Record) error {
	if r.batchBytes+raw.Size() > min(r.target.MaxBatchBytes(), storage.DefaultMaxBatchBytes) {
		if err := r.flush(ctx); err != nil {
			return err
		}
	}
	r.batch, r.batchBytes = append(r.batch, cloneRecord(raw)), r.batchBytes+raw.Size()
	return nil
}

// flush appends only once the batch before has been read back. Kafka compacts
// nothing in its newest segment, so every record is read before it can be removed.
func (r *restorer) flush(ctx context.Context) error {
	if err := r.read.Wait(ctx, r.written); err != nil || len(r.batch) == 0 {
		return err
	}
	base, err := r.writer.Append(ctx, r.batch)
	if errors.Is(err, storage.ErrFenced) {
		return fmt.Errorf("%w (stop the replicas that use this topic)", err)
	}
	r.written, r.batch, r.batchBytes = base+int64(len(r.batch)), r.batch[:0], 0
	return err
}

func (r *restorer) verify(ctx context.Context, plan *RestorePlan) error {
	if err := r.flush(ctx); err != nil {
		return err
	}
	if err := r.read.Wait(ctx, r.written); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.got.equal(&plan.want) {
		return fmt.Errorf("the %d records read back differ from the %d of the backup: another writer is using the target, or the file changed meanwhile",
			r.got.records, plan.want.records)
	}
	return nil
}

func cloneRecord(r storage.Record) storage.Record {
	r.Key, r.Value = bytes.Clone(r.Key), bytes.Clone(r.Value)
	return r
}
