package kafkalog

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/schemalog/schemalog/storage"
	st "github.com/schemalog/schemalog/storage/storagetest"
)

func TestReadsOtherProducers(t *testing.T) {
	c := newCluster(t)
	_, f := c.node(t)
	ctx := st.Context(t)
	var keys []string
	for i, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		keys = append(keys, fmt.Sprint("codec ", i))
		record := kgo.KeyStringRecord(keys[i], strings.Repeat("x", 5000))
		must(t, c.client(t, kgo.ProducerBatchCompression(codec)).ProduceSync(ctx, record).FirstErr())
	}
	transactional := c.client(t, kgo.TransactionalID("t"))
	must(t, transactional.BeginTransaction())
	must(t, transactional.ProduceSync(ctx, kgo.KeyStringRecord("before a marker", "v")).FirstErr())
	must(t, transactional.EndTransaction(ctx, kgo.TryCommit))
	f.Expect(t, append(keys, "before a marker")...)
}

func TestReachesEndPastCompactedTail(t *testing.T) {
	c := newCluster(t)
	l, _ := c.node(t)
	w := st.Claim(t, l)
	end := st.Append(t, w, st.Batch("a")) + 1
	// The broker has nothing from end on, below a high watermark that is 5 further.
	c.ControlKey(int16(kmsg.Fetch), func(r kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		p := kmsg.NewFetchResponseTopicPartition()
		p.HighWatermark = end + 5
		resp := r.ResponseKind().(*kmsg.FetchResponse)
		resp.Topics = []kmsg.FetchResponseTopic{{Topic: topic, Partitions: []kmsg.FetchResponseTopicPartition{p}}}
		return resp, nil, r.(*kmsg.FetchRequest).Topics[0].Partitions[0].FetchOffset == end
	})
	must(t, l.delivered.Wait(st.Context(t), end+5))
}

func TestCompactionIsNotLoss(t *testing.T) {
	c := newCluster(t)
	l, f := c.node(t)
	st.Append(t, st.Claim(t, l), st.Batch("a"))
	w := st.Claim(t, l)
	st.Append(t, w, st.Batch("a"))
	st.Append(t, w, st.Batch("b"))
	f.CatchUp(t)
	c.Compact() // kfake moves the start offset
	st.Append(t, w, st.Batch("c"))
	f.Expect(t, "a", "a", "b", "c")
	_, fresh := c.node(t)
	fresh.Expect(t, "a", "b", "c")
}

func TestLostTopic(t *testing.T) {
	for text, damage := range map[string]func(cluster) error{
		"has been deleted": func(c cluster) error { return c.DeleteTopic(topic) },
		"truncated":        func(c cluster) error { return c.DeleteRecords(topic, 0, 2) },
		"deleted": func(c cluster) error {
			_ = c.DeleteTopic(topic)
			return c.CreateTopic(topic, 1, nil)
		},
	} {
		t.Run(text, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)
			l, f := c.node(t)
			w := st.Claim(t, l)
			st.Append(t, w, st.Batch("a", "b"))
			f.CatchUp(t)
			must(t, damage(c))
			f.ExpectEnd(t, storage.ErrLost, text)
			_, endErr := l.End(st.Context(t))
			_, appendErr := w.Append(st.Context(t), st.Batch("c"))
			for _, err := range []error{l.Fault(), endErr, appendErr} {
				st.ExpectError(t, err, storage.ErrLost, text)
			}
		})
	}
}

func TestCutBackTopicIsLost(t *testing.T) {
	l := opened(t, newCluster(t).config())
	st.Follow(t, l, 9).ExpectEnd(t, storage.ErrLost, "cut back to offset 0")
}

func TestRecoversFromDeniedFetches(t *testing.T) {
	c := newCluster(t)
	var allowed atomic.Bool
	c.failFetches(kerr.TopicAuthorizationFailed, func() bool { return !allowed.Load() })
	l, f := c.node(t)
	eventually(t, "the denial", func() bool { return l.Fault() != nil && strings.Contains(l.Fault().Error(), "denies access") })
	allowed.Store(true)
	eventually(t, "recovery", func() bool { return l.Fault() == nil })
	st.Append(t, st.Claim(t, l), st.Batch("a"))
	f.Expect(t, "a")
}

func TestHungFetchIsAFaultButBlocksNothing(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	released := make(chan struct{})
	c.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		c.SleepControl(func() { <-released })
		return nil, nil, false
	})
	l, _ := c.node(t)
	eventually(t, "a fault", func() bool { return l.Fault() != nil })
	_, err := l.End(st.Context(t))
	close(released)
	must(t, err)
	eventually(t, "recovery", func() bool { return l.Fault() == nil })
}

func TestFollowsMovedPartition(t *testing.T) {
	t.Parallel()
	c := newCluster(t, kfake.NumBrokers(3))
	l, f := c.node(t)
	w := st.Claim(t, l)
	for _, key := range []string{"a", "b", "c"} {
		must(t, c.MoveTopicPartition(topic, 0, (c.LeaderFor(topic, 0)+1)%3))
		st.Append(t, w, st.Batch(key))
	}
	f.Expect(t, "a", "b", "c")
}

func TestEndDistrustsDeposedLeader(t *testing.T) {
	c := newCluster(t, kfake.NumBrokers(3))
	reader := opened(t, c.config())
	old := reader.route.Load()
	must(t, c.MoveTopicPartition(topic, 0, (old.leader+1)%3))
	l, _ := c.node(t)
	want := st.Append(t, st.Claim(t, l), st.Batch("a")) + 1
	// The old leader answers as if nothing had happened; the others know better.
	c.ControlKey(int16(kmsg.ListOffsets), func(r kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		var p kmsg.ListOffsetsResponseTopicPartition
		if c.CurrentNode() != old.leader {
			p.ErrorCode = kerr.FencedLeaderEpoch.Code
		}
		resp := r.ResponseKind().(*kmsg.ListOffsetsResponse)
		resp.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: topic, Partitions: []kmsg.ListOffsetsResponseTopicPartition{p}}}
		return resp, nil, r.(*kmsg.ListOffsetsRequest).Topics[0].Partitions[0].CurrentLeaderEpoch == old.epoch
	})
	// With a busy machine the witness may be passed over, so it gets a few chances.
	eventually(t, "the true end", func() bool {
		end, err := reader.End(st.Context(t))
		return end == want && err == nil
	})
}

func TestLongAbsence(t *testing.T) {
	for _, c := range []struct {
		name, retention string
		compact, stale  bool
	}{
		{"past the retention, with records gone", "1000", true, true},
		{"past the retention, with nothing gone", "1000", false, false},
		{"within the retention", "86400000", true, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			cluster := newCluster(t)
			must(t, cluster.CreateTopic(topic, 1, map[string]string{"cleanup.policy": "compact", "delete.retention.ms": c.retention}))
			l, _ := cluster.node(t)
			w := st.Claim(t, l)
			from := st.Append(t, w, st.Batch("a")) + 1
			for _, key := range []string{"b", "b", "c"} {
				st.Append(t, w, st.Batch(key))
			}
			want := []string{"b", "b", "c"}
			if c.compact {
				cluster.Compact()
				want = want[1:]
			}
			returning := opened(t, cluster.config())
			returning.health.lastRead = time.Now().Add(-time.Hour)
			f := st.Follow(t, returning, from)
			if c.stale {
				f.ExpectEnd(t, storage.ErrStale, "delete.retention.ms")
				f, want = st.Follow(t, returning, 0), []string{"a", "b", "c"}
			}
			f.Expect(t, want...)
		})
	}
}

// After a pause, the first answer that a reader gets may be the one that was on its way before.
func TestOldAnswerDoesNotEndAnAbsence(t *testing.T) {
	c := newCluster(t)
	must(t, c.CreateTopic(topic, 1, map[string]string{"cleanup.policy": "compact", "delete.retention.ms": "1000"}))
	for _, from := range []int64{0, 5} {
		f := newFetcher(opened(t, c.config()), from)
		f.next, f.watermark = 5, 5
		must(t, f.checkAbsence(st.Context(t), time.Hour, from, int(5-from)))
		f.next, f.watermark = 9, 9
		st.ExpectError(t, f.checkAbsence(st.Context(t), 0, 5, 1), storage.ErrStale, "")
	}
}
