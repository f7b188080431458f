//go:build integration

// Package storage_test runs the Kafka log against real brokers, for what kfake cannot show.
package storage_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/kafkalog"
	st "github.com/schemalog/schemalog/storage/storagetest"
	"github.com/schemalog/schemalog/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func open(t testing.TB, topic *harness.Topic, opts ...kgo.Opt) (l *kafkalog.Log) {
	t.Helper()
	harness.Eventually(t, func() (err error) {
		l, err = kafkalog.Open(t.Context(), kafkalog.Config{Client: append(opts, kgo.SeedBrokers(topic.Brokers)), Topic: topic.Name})
		return err
	})
	t.Cleanup(func() { harness.Must(t, l.Close()) })
	return l
}

func node(t testing.TB, topic *harness.Topic) (*kafkalog.Log, *st.Follower) {
	t.Helper()
	l := open(t, topic)
	return l, st.Follow(t, l, 0)
}

func sharedTopic(t testing.TB) *harness.Topic { return harness.NewTopic(t, harness.Brokers(t)) }

func expectFenced(t *testing.T, w storage.Writer) {
	t.Helper()
	_, err := w.Append(st.Context(t), st.Batch("zombie"))
	st.ExpectError(t, err, storage.ErrFenced, "")
}

func awaitFault(t *testing.T, l *kafkalog.Log, want bool) {
	t.Helper()
	harness.Eventually(t, func() error {
		if fault := l.Fault(); (fault != nil) != want {
			return errors.Join(errors.New("the fault is not as expected"), fault)
		}
		return nil
	})
}

func TestContract(t *testing.T) {
	st.Run(t, func(t *testing.T) storage.Log { return open(t, sharedTopic(t)) })
}

func TestFenceOutlastsCompaction(t *testing.T) {
	topic := sharedTopic(t)
	a, f := node(t, topic)
	deposed := st.Claim(t, a)
	st.Append(t, deposed, append(st.Batch("kept", "deleted"), storage.Record{Key: []byte("deleted")}))
	f.CatchUp(t)
	topic.CompactTombstones(t)
	b, fresh := node(t, topic)
	if w := st.Claim(t, b); w.Protection() != storage.Fenced {
		t.Errorf("protection is %s", w.Protection())
	}
	expectFenced(t, deposed)
	fresh.Expect(t, "kept")
	f.Expect(t, "kept", "deleted", "deleted")
}

// Four nodes all believe that they lead. Each write that one of them is told
// has been made must be in the log, with no rival's write inside its term.
func TestRivalsLoseNoWrite(t *testing.T) {
	topic := sharedTopic(t)
	var rivals sync.WaitGroup
	var acknowledged sync.Map
	for n := range 4 {
		l, _ := node(t, topic)
		rivals.Go(func() {
			for term := range 60 {
				w, err := l.Claim(st.Context(t))
				for i, last := 0, int64(0); err == nil && i < 3; i++ {
					key, offset := fmt.Sprint(n, term, i), int64(0)
					if offset, err = w.Append(st.Context(t), st.Batch(key)); err == nil {
						if i > 0 && offset != last+1 {
							t.Errorf("a rival wrote between offsets %d and %d of one term", last, offset)
						}
						last = offset
						acknowledged.Store(offset, key)
					}
				}
				if err != nil && !errors.Is(err, storage.ErrFenced) {
					t.Error(err)
				}
			}
		})
	}
	rivals.Wait()
	_, f := node(t, topic)
	records := f.CatchUp(t)
	for _, r := range records {
		if key, _ := acknowledged.LoadAndDelete(r.Offset); key != string(r.Key) {
			t.Errorf("offset %d holds %q, but %q was acknowledged", r.Offset, r.Key, key)
		}
	}
	for offset, key := range acknowledged.Range {
		t.Errorf("%q is not at offset %d", key, offset)
	}
	if len(records) == 0 {
		t.Error("nobody wrote anything")
	}
}

func TestLostTopic(t *testing.T) {
	for text, damage := range map[string]func(*testing.T, *harness.Topic){
		"has been deleted": func(t *testing.T, topic *harness.Topic) { topic.Delete(t) },
		"deleted": func(t *testing.T, topic *harness.Topic) {
			topic.Delete(t)
			topic.Create(t, 1, nil)
		},
		"truncated": func(t *testing.T, topic *harness.Topic) {
			topic.Set(t, "cleanup.policy", "compact,delete")
			var upTo kadm.Offsets
			upTo.AddOffset(topic.Name, 0, 2, -1)
			results, err := topic.Admin.DeleteRecords(t.Context(), upTo)
			harness.Must(t, errors.Join(err, results.Error()))
		},
	} {
		t.Run(text, func(t *testing.T) {
			t.Parallel()
			topic := sharedTopic(t)
			l, f := node(t, topic)
			st.Append(t, st.Claim(t, l), st.Batch("a", "b"))
			f.CatchUp(t)
			damage(t, topic)
			f.ExpectEnd(t, storage.ErrLost, text)
		})
	}
}

func TestRaisedSizeLimitIsNoticed(t *testing.T) {
	topic := sharedTopic(t)
	l, f := node(t, topic)
	w := st.Claim(t, l)
	topic.Set(t, "max.message.bytes", "3000000")
	st.Append(t, w, []storage.Record{{Key: []byte("big"), Value: make([]byte, 2_000_000)}})
	f.Expect(t, "big")
}

func TestBrokerFaults(t *testing.T) {
	first := harness.StartBroker(t, harness.BrokerConfig{})
	topic := harness.NewTopic(t, first.Addr)
	a, f := node(t, topic)
	deposed := st.Claim(t, a)
	b, _ := node(t, topic)
	w := st.Claim(t, b)
	st.Append(t, w, st.Batch("before"))

	first.Signal(t, syscall.SIGSTOP)
	awaitFault(t, a, true)
	first.Signal(t, syscall.SIGCONT)
	awaitFault(t, a, false)

	first.Kill()
	awaitFault(t, a, true)
	first.Restart(t)
	awaitFault(t, a, false)
	expectFenced(t, deposed)
	st.Append(t, w, st.Batch("restarted"))

	second := first.AddBroker(t, harness.BrokerConfig{})
	place(t, topic, second.ID, first.ID)
	st.Append(t, w, st.Batch("moved"))
	f.Expect(t, "before", "restarted", "moved")

	second.Stop(t)
	st.Append(t, w, st.Batch("moved back"))
	f.Expect(t, "before", "restarted", "moved", "moved back")
}

// place puts the partition on the brokers, led by the first of them.
func place(t *testing.T, topic *harness.Topic, brokers ...int32) {
	t.Helper()
	var assignment kadm.AlterPartitionAssignmentsReq
	assignment.Assign(topic.Name, 0, brokers)
	results, err := topic.Admin.AlterPartitionAssignments(t.Context(), assignment)
	harness.Must(t, errors.Join(err, results.Error()))
	harness.Eventually(t, func() error {
		var partitions kadm.TopicsSet
		partitions.Add(topic.Name, 0)
		_, _ = topic.Admin.ElectLeaders(t.Context(), kadm.ElectPreferredReplica, partitions) // fails until the copy is in sync
		details, err := topic.Admin.ListTopics(t.Context(), topic.Name)
		if p := details[topic.Name].Partitions[0]; err == nil && (p.Leader != brokers[0] || len(p.ISR) != len(brokers)) {
			return fmt.Errorf("the partition is still %+v", p)
		}
		return err
	})
}

// A broker that loses its last writes in a crash has a shorter log, which
// may have grown past the reader's offset again before the reader reconnects.
func TestRegrownLogIsLost(t *testing.T) {
	data := filepath.Join(t.TempDir(), "data")
	broker := harness.StartBroker(t, harness.BrokerConfig{Properties: []string{"log.dirs=" + data}})
	topic := harness.NewTopic(t, broker.Addr)
	var cutOff atomic.Bool
	f := st.Follow(t, open(t, topic, kgo.Dialer(func(ctx context.Context, network, addr string) (net.Conn, error) {
		if cutOff.Load() {
			return nil, syscall.EHOSTUNREACH
		}
		return new(net.Dialer).DialContext(ctx, network, addr)
	})), 0)
	topic.Produce(t, []byte("kept"), []byte("v"))
	segment := filepath.Join(data, topic.Name+"-0", strings.Repeat("0", 20)+".log")
	short, err := os.Stat(segment)
	harness.Must(t, err)
	topic.Produce(t, []byte("cut"), []byte("v"))
	f.Expect(t, "kept", "cut")

	cutOff.Store(true)
	broker.Kill()
	harness.Must(t, os.Truncate(segment, short.Size()))
	broker.Restart(t)
	for range 3 {
		topic.Produce(t, []byte("other"), []byte("v"))
	}
	cutOff.Store(false)
	f.ExpectEnd(t, storage.ErrLost, "cut back to offset 1")
}

func BenchmarkAppend(b *testing.B) {
	l := open(b, sharedTopic(b))
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	go func() { _ = l.Follow(ctx, 0, func([]storage.Record, int64) error { return nil }) }()
	w := st.Claim(b, l)
	stop()
	batch := []storage.Record{{Key: []byte("schema"), Value: make([]byte, 1500)}, {Key: []byte("audit"), Value: make([]byte, 300)}}
	b.ReportAllocs()
	for b.Loop() {
		_, err := w.Append(b.Context(), batch)
		harness.Must(b, err)
	}
}

func BenchmarkEnd(b *testing.B) {
	l, _ := node(b, sharedTopic(b))
	b.ReportAllocs()
	for b.Loop() {
		_, err := l.End(b.Context())
		harness.Must(b, err)
	}
}

func BenchmarkReplay100k(b *testing.B) {
	topic := sharedTopic(b)
	l := open(b, topic)
	ctx, stop := context.WithCancel(b.Context())
	stopped := make(chan error)
	go func() { stopped <- l.Follow(ctx, 0, func([]storage.Record, int64) error { return nil }) }()
	w := st.Claim(b, l)
	stop()
	if err := <-stopped; !errors.Is(err, context.Canceled) {
		b.Fatalf("following ended with %v", err)
	}
	batch, end := make([]storage.Record, 20), int64(0)
	for n := 0; n < 100_000; n += len(batch) {
		for i := range batch {
			batch[i] = storage.Record{Key: fmt.Append(nil, n+i), Value: make([]byte, 1500)}
		}
		end = st.Append(b, w, batch) + int64(len(batch))
	}
	done, cpu := errors.New("done"), cpuTime(b)
	b.ReportAllocs()
	for b.Loop() {
		err := l.Follow(b.Context(), 0, func(_ []storage.Record, next int64) error {
			if next == end {
				return done
			}
			return nil
		})
		if !errors.Is(err, done) {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64((cpuTime(b)-cpu).Milliseconds())/float64(b.N), "cpu-ms/op")
}

func cpuTime(t testing.TB) time.Duration {
	var usage syscall.Rusage
	harness.Must(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
