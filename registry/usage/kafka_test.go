package usage

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/schemalog/schemalog/compat"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never: " + what)
		}
	}
}

type kafka struct {
	*kfake.Cluster
	options []kgo.Opt
	client  *kgo.Client
}

func startKafka(t *testing.T) kafka {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(3, "orders"))
	must(t, err)
	t.Cleanup(cluster.Close)
	options := []kgo.Opt{kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.MetadataMinAge(10 * time.Millisecond)}
	client, err := kgo.NewClient(append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytes(8<<10))...)
	must(t, err)
	t.Cleanup(client.Close)
	return kafka{cluster, options, client}
}

func (k kafka) replica(t *testing.T) (tracker *Tracker, stop func()) {
	tracker = NewTracker()
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		tracker.Share(ctx, Sharing{
			Client: k.options, Topic: "sightings", Ready: func() bool { return true }, Interval: 10 * time.Millisecond, Logger: slog.New(slog.DiscardHandler),
		})
	})
	t.Cleanup(running.Wait)
	return tracker, func() { cancel(); running.Wait() }
}

func TestSightingsReachOtherReplicasAndOutliveThem(t *testing.T) {
	k := startKafka(t)
	first, stopFirst := k.replica(t)
	second, stopSecond := k.replica(t)
	first.Saw(Identify("", "10.0.0.3", "not UTF-8: \xff"), byID(1))
	second.Declared(alice, "orders", Declaration{Application: "billing", Type: compat.Avro, Source: compat.Source{Text: `"int"`}})
	knowsBoth := func(tracker *Tracker) bool {
		r := reportOn(tracker, "orders", 1)
		return r.Shared && len(r.Consumers) > 0 && len(r.Readers) == 1 && r.Readers[0].Source.Text == `"int"`
	}
	eventually(t, "both know of both", func() bool { return knowsBoth(first) && knowsBoth(second) })
	stopFirst()
	stopSecond()

	for _, key := range []string{`not JSON`, `{"v":2,"use":{"id":1,"kind":"fetched-by-id"}}`} {
		value := fmt.Sprintf(`{"seen":%d}`, time.Now().UnixMilli())
		must(t, k.client.ProduceSync(t.Context(), &kgo.Record{Topic: "sightings", Key: []byte(key), Value: []byte(value)}).FirstErr())
	}
	later, _ := k.replica(t)
	eventually(t, "a new replica knows of both", func() bool { return knowsBoth(later) })
	if got := later.Stats().Sightings; got != 2 {
		t.Errorf("%d sightings, so a record of another format was taken in", got)
	}
}

func TestAFloodLeavesTheTopicBounded(t *testing.T) {
	tracker, pass := frozen()
	tracker.open()
	follower, live := NewTracker(), map[string]bool{}
	for second := range 30 {
		for i := range 15_000 {
			tracker.Saw(alice, byID(1+second*15_000+i))
		}
		pass(time.Second)
		for _, r := range tracker.take(recordsPerFlush) {
			r.Timestamp = tracker.now()
			if live[string(r.Key)] = true; r.Value == nil {
				delete(live, string(r.Key))
			}
			follower.hear(r)
		}
	}
	if held := tracker.Stats().Sightings; len(live) != held || follower.Stats().Sightings != held {
		t.Errorf("%d sightings in memory, %d keys in the topic, %d on a follower", held, len(live), follower.Stats().Sightings)
	}
}

func TestWithoutTheTopicReportsSayWhyAndLaterCatchUp(t *testing.T) {
	k := startKafka(t)
	var allowed atomic.Bool
	k.ControlKey(int16(kmsg.CreateTopics), func(request kmsg.Request) (kmsg.Response, error, bool) {
		k.KeepControl()
		reply := request.ResponseKind().(*kmsg.CreateTopicsResponse)
		reply.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: "sightings", ErrorCode: kerr.TopicAuthorizationFailed.Code}}
		return reply, nil, !allowed.Load()
	})
	tracker, _ := k.replica(t)
	tracker.Saw(bob, byID(1))
	eventually(t, "the report gives the cause", func() bool {
		r := reportOn(tracker, "orders", 1)
		return len(r.Consumers) == 1 && strings.Contains(strings.Join(r.Notes(), " "), "TOPIC_AUTHORIZATION_FAILED")
	})
	allowed.Store(true)
	other, _ := k.replica(t)
	eventually(t, "it is shared after all", func() bool { return len(reportOn(other, "orders", 1).Consumers) == 1 })
}

// fill writes records a millisecond apart, up to a time. A value's first byte stands for its version.
func (k kafka) fill(t *testing.T, partition int32, count int, until time.Time, version func(int) byte) {
	records := make([]*kgo.Record, count)
	for i := range records {
		value := append([]byte{version(i)}, fmt.Sprintf("%x", math.Sqrt(float64(i)))...)
		records[i] = &kgo.Record{Topic: "orders", Partition: partition, Value: value, Timestamp: until.Add(time.Duration(i-count) * time.Millisecond)}
	}
	must(t, k.client.ProduceSync(t.Context(), records...).FirstErr())
}

func (k kafka) commit(t *testing.T, group string, at ...int64) {
	var offsets kadm.Offsets
	for partition, offset := range at {
		offsets.AddOffset("orders", int32(partition), offset, -1)
	}
	must(t, kadm.NewClient(k.client).CommitAllOffsets(t.Context(), group, offsets))
}

func (k kafka) rollout(t *testing.T, q RolloutQuery) RolloutReport {
	q.Client, q.Topic = k.options, "orders"
	q.Identify = func(_ context.Context, r *kgo.Record) (Writer, Writer, error) {
		return Writer{Flaw: Null}, Writer{Version: int32(r.Value[0])}, nil
	}
	report, err := Rollout(t.Context(), q)
	must(t, err)
	return report
}

func always(version byte) func(int) byte { return func(int) byte { return version } }

func shares(c Census) string {
	var parts []string
	for _, n := range c.Values {
		parts = append(parts, fmt.Sprintf("v%d %.0f%%", n.Version, 100*n.Share))
	}
	return strings.Join(parts, ", ")
}

func TestSharesFollowTrafficAndNotPartitions(t *testing.T) {
	k, now := startKafka(t), time.Now()
	k.fill(t, 0, 3000, now.Add(-48*time.Hour), always(1))
	for range 9 {
		k.fill(t, 1, 1, now.Add(-24*time.Hour), always(1))
	}
	k.fill(t, 1, 4000, now.Add(-time.Minute), func(i int) byte { return 2 + byte(i%5/4) })
	k.fill(t, 2, 4000, now.Add(-time.Minute), always(2))
	k.commit(t, "far-behind", 0, 0, 0)

	for _, q := range []RolloutQuery{{Sample: 1000}, {Sample: 2000, Since: now.Add(-time.Hour)}, {Sample: 100_000, Since: now.Add(-time.Hour)}} {
		traffic := k.rollout(t, q).Traffic
		if got := shares(traffic); got != "v2 90%, v3 10%" || traffic.Records > q.Sample {
			t.Errorf("sample %d since %v: %s of %d records", q.Sample, q.Since, got, traffic.Records)
		}
	}
}

func TestEachGroupShowsWhatItHasYetToRead(t *testing.T) {
	k := startKafka(t)
	k.fill(t, 0, 60_000, time.Now(), func(i int) byte { return 1 + byte(i/30_000) + byte(i/59_990) })
	k.fill(t, 1, 5, time.Now().Add(-time.Hour), always(4))
	k.commit(t, "a-current", 60_000, 5)
	k.commit(t, "b-near", 59_985, 5)
	k.commit(t, "c-far", 10)

	var got []string
	for _, g := range k.rollout(t, RolloutQuery{Sample: 200}).Groups {
		line := fmt.Sprint(g.Name, " ", g.Unread.Offsets, " ", g.Unread.Examined == g.Unread.Offsets, " ", g.Uncommitted)
		for _, n := range g.Unread.Values {
			line += fmt.Sprint(" v", n.Version)
		}
		if got = append(got, line); g.Unread.Records > 450 {
			t.Errorf("%s: %d records were read", g.Name, g.Unread.Records)
		}
	}
	if want := "a-current 0 true 0; b-near 15 true 0 v2 v3; c-far 59995 false 1 v1 v2 v3 v4"; strings.Join(got, "; ") != want {
		t.Errorf("got %q", got)
	}
	groups, err := NewGroups(k.options).On(t.Context(), []string{"orders", "absent"})
	if must(t, err); len(groups) != 3 || groups[2].offsets[0] != 10 {
		t.Errorf("after the rollout: %+v", groups)
	}
}

func TestAnEmptyOrAbsentTopic(t *testing.T) {
	k := startKafka(t)
	if traffic := k.rollout(t, RolloutQuery{Sample: 10}).Traffic; traffic.Records != 0 || traffic.Offsets != 0 {
		t.Errorf("%+v", traffic)
	}
	if _, err := Rollout(t.Context(), RolloutQuery{Client: k.options, Topic: "ordres", Sample: 10}); err == nil || !strings.Contains(err.Error(), `no topic "ordres"`) {
		t.Error(err)
	}
}
