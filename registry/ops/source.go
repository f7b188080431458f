// Package ops works on a registry's log without a server: it lists and verifies
// the audit trail, shows an earlier state, diagnoses, backs up and restores.
//
// State is only ever built by [registry.Builder.Apply], as in a replica.
// Nothing here prints, and only [Restore] writes to a log.
package ops

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/record"
)

// A Source is a log or a backup file, which can be read more than once.
type Source interface {
	// Scan delivers all records in order, some at a time. They are valid only during the call.
	Scan(ctx context.Context, deliver func([]storage.Record) error) error
}

// Progress hears how far a pass has come, in offsets or in bytes. It may be nil.
type Progress func(done, total int64)

func (p Progress) report(done, total int64) {
	if p != nil {
		p(done, total)
	}
}

// A Log is a topic or a data folder as a [Source].
type Log struct {
	storage.Reader
	// Endless makes Scan wait for new records, and ride out any outage, until its context ends.
	Endless  bool
	Progress Progress
}

// outagePatience is how long a command waits for a log that has stopped answering.
const outagePatience = 30 * time.Second

var errCaughtUp = errors.New("caught up")

// Scan reads to the end of the log. Where offsets were missing, compaction may
// have replaced a record by one beyond that end, so it then looks for the end again.
func (l Log) Scan(ctx context.Context, deliver func([]storage.Record) error) error {
	end, err := l.End(ctx)
	if err != nil || end == 0 && !l.Endless {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if !l.Endless {
		go func() { cancel(lastingFault(ctx, l.Reader)) }()
	}
	read, gaps := int64(0), false
	err = l.Follow(ctx, 0, func(records []storage.Record, next int64) (err error) {
		gaps, read = gaps || next-read > int64(len(records)), next
		if err := deliver(records); err != nil || l.Endless {
			return err
		}
		if next >= end && gaps {
			end, err = l.End(ctx)
			gaps = false
		}
		l.Progress.report(min(next, end), end)
		if err == nil && next >= end {
			return errCaughtUp
		}
		return err
	})
	switch {
	case errors.Is(err, errCaughtUp):
		return nil
	case errors.Is(err, storage.ErrStale):
		return fmt.Errorf("%w; run the command again", err)
	}
	return err
}

// lastingFault returns once the log has a fault that is not worth waiting out, or ctx ends.
func lastingFault(ctx context.Context, log storage.Reader) error {
	ticker := time.NewTicker(200 * time.Millisecond)
	defer ticker.Stop()
	for healthy := time.Now(); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if fault := log.Fault(); fault == nil {
			healthy = time.Now()
		} else if errors.Is(fault, storage.ErrUnusable) || time.Since(healthy) > outagePatience {
			return fault
		}
	}
}

// each is [Source.Scan], a record at a time.
func each(ctx context.Context, source Source, visit func(storage.Record) error) error {
	return source.Scan(ctx, func(records []storage.Record) error {
		for _, r := range records {
			if err := visit(r); err != nil {
				return err
			}
		}
		return nil
	})
}

// eachDecoded is [each] with the decoded record too. Decode runs on several cores.
func eachDecoded(ctx context.Context, source Source, decode func(storage.Record) record.Record, visit func(storage.Record, *record.Record)) error {
	return source.Scan(ctx, func(records []storage.Record) error {
		for raw, r := range storage.Decoded(records, decode) {
			visit(raw, r)
		}
		return nil
	})
}
