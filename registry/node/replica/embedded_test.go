package replica_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/node/replica"
	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/boltlog"
	"github.com/schemalog/schemalog/storage/record"
)

// meddled is a real log whose appends go through a test's function.
type meddled struct {
	storage.Log
	around func(records []storage.Record, appendAll func([]storage.Record) (int64, error)) (int64, error)
}

type meddledWriter struct {
	storage.Writer
	log meddled
}

func (m meddled) Claim(ctx context.Context) (storage.Writer, error) {
	w, err := m.Log.Claim(ctx)
	return meddledWriter{w, m}, err
}

func (w meddledWriter) Append(ctx context.Context, records []storage.Record) (int64, error) {
	return w.log.around(records, func(records []storage.Record) (int64, error) { return w.Writer.Append(ctx, records) })
}

type appender = func([]storage.Record) (int64, error)

func meddling(around func([]storage.Record, appender) (int64, error)) func(*replica.Config) {
	return wrapping(func(log storage.Log) storage.Log { return meddled{log, around} })
}

func TestConcurrentWritesSurviveARestart(t *testing.T) {
	t.Parallel()
	const writes = 600
	dir := t.TempDir()
	var batches atomic.Int32
	r := embedded(t, dir, func(c *replica.Config) {
		c.Hooks.Committed = func(time.Duration, int, int) { batches.Add(1) }
	}).leading()
	replies := make([]registry.Reply, writes)
	inParallel(writes, func(i int) {
		subject := fmt.Sprint("own", i)
		if i%10 == 0 {
			subject = "contended"
		}
		var err error
		if replies[i], err = r.try(registering(subject, schema(i))); err != nil {
			t.Error(err)
		}
	})
	r.stop()
	if _, err := r.try(registering("late", schema(0))); registry.CodeOf(err) != registry.CodeUnavailable {
		t.Errorf("a write after the stop: %v", err)
	}

	state := embedded(t, dir).leading().State()
	for i, reply := range replies {
		if v := state.Version(reply.Schema.Subject, reply.Schema.Version, false); v == nil || v.ID != reply.Schema.ID || v.Text != schema(i) {
			t.Fatalf("write %d was answered %+v, and the log has %+v", i, reply.Schema, v)
		}
	}
	if ids := state.Counts().IDs; ids != writes || batches.Load() >= writes {
		t.Errorf("%d IDs in %d batches, for %d writes", ids, batches.Load(), writes)
	}
}

func TestBatchesSplitAtTheLimit(t *testing.T) {
	t.Parallel()
	r := embedded(t, t.TempDir()).leading()
	large := func(i, size int) registry.Command {
		return registering(fmt.Sprint("s", i), fmt.Sprintf(`{"type":"record","name":"R%d","doc":%q,"fields":[]}`, i, strings.Repeat("x", size)))
	}
	inParallel(9, func(i int) {
		size, want := 400<<10, registry.Code(0)
		if i == 4 {
			size, want = 1100<<10, registry.CodeTooLarge
		}
		if _, err := r.try(large(i, size)); registry.CodeOf(err) != want {
			t.Errorf("write %d: got %v, want code %d", i, err, want)
		}
	})
	if state := r.State(); state.Counts().IDs != 8 || state.HighestID(record.DefaultContext) != 8 {
		t.Errorf("counts: %+v", state.Counts())
	}
}

func TestAnUnknownOutcomeTakesEffectOnce(t *testing.T) {
	t.Parallel()
	for _, lands := range []bool{true, false} {
		var fail atomic.Bool
		r := embedded(t, t.TempDir(), meddling(func(records []storage.Record, appendAll appender) (int64, error) {
			if !fail.Swap(false) {
				return appendAll(records)
			}
			if lands {
				_, _ = appendAll(records)
			}
			return 0, errors.New("no answer")
		})).leading()
		r.register("s", 1)
		r.register("s", 2)
		fail.Store(true)
		reply := r.write(deleting("s", registry.Latest, false))
		if live := r.State().LiveVersions("s"); len(live) != 1 || reply.Versions[0] != 2 {
			t.Errorf("lands %t: deleted %v and left %d versions", lands, reply.Versions, len(live))
		}
	}
}

func TestForeignRecordsBeforeABatch(t *testing.T) {
	t.Parallel()
	key, value := schemaRecord("foreign", 1, 1, `"int"`)
	for want, foreign := range map[registry.Code]storage.Record{
		0:                        {Key: []byte(`{"keytype":"NOOP","magic":0}`)},
		registry.CodeUnavailable: {Key: []byte(key), Value: []byte(value)},
	} {
		var intruded atomic.Bool
		r := embedded(t, t.TempDir(), meddling(func(records []storage.Record, appendAll appender) (int64, error) {
			if !intruded.Swap(true) {
				_, _ = appendAll([]storage.Record{foreign})
			}
			return appendAll(records)
		})).leading()
		if _, err := r.try(registering("s", schema(1))); registry.CodeOf(err) != want {
			t.Errorf("after %s: got %v, want code %d", foreign.Key, err, want)
		}
		if got := r.register("t", 2); got.ID != 2 {
			t.Errorf("after %s: the next ID is %d", foreign.Key, got.ID)
		}
	}
}

func TestAFullQueueRefusesAndAStopFinishesIt(t *testing.T) {
	t.Parallel()
	const writes = 2500
	open := make(chan struct{})
	r := embedded(t, t.TempDir(), meddling(func(records []storage.Record, appendAll appender) (int64, error) {
		<-open
		return appendAll(records)
	})).leading()
	var refused, taken atomic.Int32
	inParallel(writes+1, func(i int) {
		if i == writes {
			for refused.Load() == 0 {
				time.Sleep(time.Millisecond)
			}
			close(open)
			r.stop()
			return
		}
		switch _, err := r.try(registering(fmt.Sprint("s", i), `"int"`)); {
		case err == nil:
			taken.Add(1)
		case registry.CodeOf(err) == registry.CodeBusy:
			refused.Add(1)
		case !strings.Contains(err.Error(), "stopping"):
			t.Error(err)
		}
	})
	if got := r.State().Counts().Subjects; got != int(taken.Load()) || got < 2000 {
		t.Errorf("%d subjects for %d acknowledged writes", got, taken.Load())
	}
}

func TestAnUnfinishedRestoreIsNotServed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	marker := record.Encode(record.Record{Kind: record.KindRestore, Restore: &record.Restore{}})
	r := embedded(t, dir, meddling(func(_ []storage.Record, appendAll appender) (int64, error) {
		_, err := appendAll([]storage.Record{storage.Record(marker)})
		return 0, errors.Join(err, storage.ErrFenced)
	}), func(c *replica.Config) { c.WritePatience = time.Second }).leading()
	_, _ = r.try(registering("s", schema(1)))
	r.stop()

	r = embedded(t, dir).await("seeing the restore", func(h replica.Health) bool { return strings.Contains(h.Cause, "restore") })
	if _, err := r.Sync(t.Context()); r.State() != nil || r.Health().Ready || registry.CodeOf(err) != registry.CodeUnavailable {
		t.Errorf("health %+v, Sync: %v", r.Health(), err)
	}
}

func TestAnUnusableLogEndsRun(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	embedded(t, dir).leading()
	second, err := replica.New(replica.Config{
		Engine: registry.NewEngine(registry.Settings{}),
		Open:   func(context.Context, func(context.Context) error) (storage.Log, error) { return boltlog.Open(dir) },
	})
	must(t, err)
	if err := second.Run(t.Context()); !errors.Is(err, boltlog.ErrInUse) {
		t.Errorf("got %v", err)
	}
}

func TestChanges(t *testing.T) {
	t.Parallel()
	r := embedded(t, t.TempDir()).leading()
	r.register("s", 1)
	first := r.Changes(-1)
	if len(first.Changes) != 1 || first.Gap || first.Changes[0].New.Number != 1 {
		t.Fatalf("first feed: %+v", first)
	}
	r.write(deleting("s", 1, false))
	<-first.Next
	if next := r.Changes(first.Position - 1); len(next.Changes) != 1 || !next.Changes[0].New.Deleted {
		t.Errorf("next feed: %+v", next)
	}

	// What deleted versions keep alive counts against the bound.
	for i := range 6 {
		r.write(registering("large", fmt.Sprintf(`{"type":"record","name":"R%d","doc":%q,"fields":[]}`, i, strings.Repeat("x", 900<<10))))
		r.write(deleting("large", 1, false))
		r.write(deleting("large", 1, true))
	}
	if old := r.Changes(first.Position - 1); !old.Gap || len(old.Changes) != 0 {
		t.Errorf("an old offset gave %d changes, gap %t", len(old.Changes), old.Gap)
	}
}
