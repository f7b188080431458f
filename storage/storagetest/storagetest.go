// Package storagetest holds the tests that every [storage.Log] must pass, and
// a follower for tests of logs to watch.
package storagetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/schemalog/schemalog/storage"
)

// Context returns a context that ends with the test, or when that has hung.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// A Follower follows a log until the test ends, and keeps what it is given.
type Follower struct {
	log  storage.Reader
	next storage.Mark
	life context.Context

	mu    sync.Mutex
	calls [][]storage.Record
}

// Follow starts following from an offset.
func Follow(t testing.TB, log storage.Reader, from int64) *Follower {
	life, end := context.WithCancelCause(context.Background())
	f := &Follower{log: log, life: life}
	f.next.Set(from)
	go func() { end(log.Follow(t.Context(), from, f.keep)) }()
	t.Cleanup(func() { <-life.Done() })
	return f
}

func (f *Follower) keep(records []storage.Record, next int64) error {
	var call []storage.Record
	for _, r := range records {
		if !bytes.Contains(r.Key, []byte(`"NOOP"`)) {
			r.Key, r.Value = bytes.Clone(r.Key), bytes.Clone(r.Value)
			call = append(call, r)
		}
	}
	f.mu.Lock()
	f.calls = append(f.calls, call)
	f.mu.Unlock()
	f.next.Set(next)
	return nil
}

// CatchUp waits for the end of the log, and returns all records so far except NOOPs.
func (f *Follower) CatchUp(t testing.TB) []storage.Record {
	t.Helper()
	ctx, cancel := storage.While(Context(t), f.life)
	defer cancel()
	end, err := f.log.End(ctx)
	if err == nil {
		err = f.next.Wait(ctx, end)
	}
	if err != nil {
		t.Fatalf("catch up: %v", err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Concat(f.calls...)
}

// Expect catches up, and fails unless the records have just these keys.
func (f *Follower) Expect(t testing.TB, keys ...string) {
	t.Helper()
	var got []string
	for _, r := range f.CatchUp(t) {
		got = append(got, string(r.Key))
	}
	if !slices.Equal(got, keys) {
		t.Fatalf("the log holds %q, want %q", got, keys)
	}
}

// ExpectEnd fails unless Follow returns that error, with the text in its message.
func (f *Follower) ExpectEnd(t testing.TB, want error, text string) {
	t.Helper()
	select {
	case <-f.life.Done():
	case <-Context(t).Done():
		t.Fatalf("Follow goes on; its fault is %v", f.log.Fault())
	}
	ExpectError(t, context.Cause(f.life), want, text)
}

// ExpectError fails unless err is want and has the text in its message.
func ExpectError(t testing.TB, err, want error, text string) {
	t.Helper()
	if !errors.Is(err, want) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want %q with %q", err, want, text)
	}
}

// Claim claims the log, which must succeed.
func Claim(t testing.TB, log storage.Log) storage.Writer {
	t.Helper()
	w, err := log.Claim(Context(t))
	if err != nil {
		t.Fatalf("claim: %v", err)
	}
	t.Cleanup(w.Close)
	return w
}

// Batch returns a record for each key.
func Batch(keys ...string) []storage.Record {
	records := make([]storage.Record, len(keys))
	for i, key := range keys {
		records[i] = storage.Record{Key: []byte(key), Value: []byte("value of " + key)}
	}
	return records
}

// Append appends one batch, which must succeed.
func Append(t testing.TB, w storage.Writer, records []storage.Record) int64 {
	t.Helper()
	base, err := w.Append(Context(t), records)
	if err != nil {
		t.Fatalf("append: %v", err)
	}
	return base
}

// Run runs the contract's tests, each on a new, empty log.
func Run(t *testing.T, open func(*testing.T) storage.Log) {
	for name, test := range map[string]func(*testing.T, storage.Log, *Follower, storage.Writer){
		"records come back exactly":        recordsComeBackExactly,
		"the size limit is exact":          sizeLimitIsExact,
		"a claim shuts out the last":       claimShutsOutTheLast,
		"a call never splits a batch":      callNeverSplitsBatch,
		"closing the log ends its readers": closeEndsFollow,
	} {
		t.Run(name, func(t *testing.T) {
			log := open(t)
			f := Follow(t, log, 0)
			test(t, log, f, Claim(t, log))
		})
	}
}

func recordsComeBackExactly(t *testing.T, log storage.Log, f *Follower, w storage.Writer) {
	want := []storage.Record{
		{Timestamp: 1700000000000, Key: []byte("not UTF-8 \xff"), Value: []byte("\x00\xfe")},
		{Timestamp: 1, Key: []byte("tombstone")},
		{Timestamp: 1600000000000, Key: []byte("empty"), Value: []byte{}},
		{Key: []byte("now"), Value: bytes.Repeat([]byte("x"), 70000)},
	}
	before := time.Now().UnixMilli()
	base := Append(t, w, want)
	got := f.CatchUp(t)
	if len(got) != len(want) || got[3].Timestamp < before {
		t.Fatalf("got %d records, or the last is not stamped with the time", len(got))
	}
	want[3].Timestamp = got[3].Timestamp
	for i, r := range want {
		r.Offset = base + int64(i)
		if fmt.Sprintf("%#v", r) != fmt.Sprintf("%#v", got[i]) {
			t.Errorf("record %d is %.200v, want %.200v", i, got[i], r)
		}
	}
	if end, err := log.End(Context(t)); end != base+4 || err != nil {
		t.Errorf("End = %d, %v; want %d", end, err, base+4)
	}
}

func sizeLimitIsExact(t *testing.T, log storage.Log, f *Follower, w storage.Writer) {
	big := storage.Record{Key: []byte("big")}
	big.Value = make([]byte, log.MaxBatchBytes()-big.Size()+1)
	_, err := w.Append(Context(t), []storage.Record{big})
	ExpectError(t, err, storage.ErrTooLarge, "limit")
	big.Value = big.Value[1:]
	Append(t, w, []storage.Record{big})
	f.Expect(t, "big")
}

func claimShutsOutTheLast(t *testing.T, log storage.Log, f *Follower, deposed storage.Writer) {
	base := Append(t, deposed, Batch("a"))
	w := Claim(t, log)
	if f.next.Get() <= base {
		t.Error("Claim returned before the earlier writer's records were delivered")
	}
	_, err := deposed.Append(Context(t), Batch("late"))
	ExpectError(t, err, storage.ErrFenced, "")
	Append(t, w, Batch("b"))
	f.Expect(t, "a", "b")
}

func callNeverSplitsBatch(t *testing.T, _ storage.Log, f *Follower, w storage.Writer) {
	batch := Batch("1", "2", "3")
	for i := range batch {
		batch[i].Value = make([]byte, 300_000)
	}
	for range 6 {
		Append(t, w, batch)
	}
	if n := len(f.CatchUp(t)); n != 18 {
		t.Fatalf("got %d records, want 18", n)
	}
	for _, call := range f.calls {
		if len(call)%3 != 0 {
			t.Errorf("a call carried %d records", len(call))
		}
	}
}

func closeEndsFollow(t *testing.T, log storage.Log, f *Follower, w storage.Writer) {
	if err := log.Close(); err != nil {
		t.Fatal(err)
	}
	f.ExpectEnd(t, storage.ErrClosed, "")
	if _, err := w.Append(Context(t), Batch("a")); err == nil {
		t.Error("a closed log took a write")
	}
}
