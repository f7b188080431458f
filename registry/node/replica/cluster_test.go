package replica_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/forward"
	"github.com/schemalog/schemalog/registry/node/replica"
	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/record"
)

func pair(t *testing.T, followerEdits ...func(*replica.Config)) (k *kafka, leader, follower *running) {
	t.Parallel()
	k = newKafka(t)
	leader = k.start().leading()
	return k, leader, k.start(followerEdits...).following()
}

func impatient(c *replica.Config) { c.WritePatience = time.Second }

func causeHolds(words string) func(replica.Health) bool {
	return func(h replica.Health) bool { return strings.Contains(h.Cause, words) }
}

func (r *running) expectUnavailable(words string) {
	r.t.Helper()
	_, err := r.try(registering("refused", schema(999)))
	if registry.CodeOf(err) != registry.CodeUnavailable || !strings.Contains(err.Error(), words) {
		r.t.Errorf("got %v, want a 503 that says %q", err, words)
	}
}

// The leader shows the state that it decided on, and a follower what it has read.
func TestALeaderShowsWhatAFollowerReads(t *testing.T) {
	_, leader, follower := pair(t)
	inParallel(20, func(i int) {
		subject := fmt.Sprint("s", i)
		for n := range 3 {
			leader.register(subject, 10*i+n)
		}
		leader.write(deleting(subject, 1, false))
		leader.write(deleting(subject, 1, true))
		leader.write(registry.Command{DeleteSubject: &registry.DeleteSubject{Subject: subject}})
	})
	leader.register("alone", 1)
	type shown struct {
		Counts   registry.Counts
		Versions map[string][]*registry.Version
		Trail    []registry.TrailEntry
		Changes  []registry.Change
	}
	show := func(r *running) shown {
		state := r.synced()
		return shown{state.Counts(), maps.Collect(state.AllSubjects()), slices.Collect(state.Trail()), r.Changes(-1).Changes}
	}
	if got, want := show(leader), show(follower); len(want.Changes) != 141 || !reflect.DeepEqual(got, want) {
		t.Errorf("the leader shows\n%+v\nand the follower, with %d changes,\n%+v", got, len(want.Changes), want)
	}
}

func TestAForwardedWriteKeepsItsCallerAndShows(t *testing.T) {
	_, leader, follower := pair(t)
	for i := range 20 {
		got := follower.register("s", i)
		if follower.State().Version("s", got.Version, false) == nil {
			t.Fatalf("the follower acknowledged version %d and does not show it", got.Version)
		}
		got = leader.register("t", i)
		if follower.synced().Version("t", got.Version, false) == nil {
			t.Fatalf("Sync missed version %d", got.Version)
		}
	}
	for _, entry := range leader.State().TrailOf("s", nil) {
		if entry.Principal != "ada" || entry.Address != "192.0.2.1" {
			t.Errorf("audit entry: %+v", entry)
		}
	}
	_, err := follower.try(registering("s", `"int"`))
	if refusal := registry.AsError(err); refusal.Code != registry.CodeIncompatible || len(refusal.Findings) == 0 {
		t.Errorf("got %+v", refusal)
	}
	if peers := follower.Cluster(t.Context()); len(peers) != 2 || !peers[1].Answered || peers[1].Protection != storage.Fenced {
		t.Errorf("cluster: %+v", peers)
	}
}

func TestOneSchemaFromManyClientsGetsOneVersion(t *testing.T) {
	_, leader, follower := pair(t)
	inParallel(100, func(i int) {
		reply, err := []*running{leader, follower}[i%2].try(registering("s", schema(1)))
		if err != nil || reply.Schema.ID != 1 || reply.Schema.Version != 1 {
			t.Errorf("got %+v, %v", reply.Schema, err)
		}
	})
}

func TestAForwardWhoseAnswerIsLostTakesEffectOnce(t *testing.T) {
	_, leader, follower := pair(t)
	follower.register("s", 1)
	follower.register("s", 2)
	// The leader carries out the write, and is then as good as dead.
	leader.intercept.Store(new(func(w http.ResponseWriter, req *http.Request) {
		if len(leader.State().LiveVersions("s")) == 2 {
			if req.ContentLength < 50 { // a probe
				leader.Handler().ServeHTTP(w, req)
				return
			}
			leader.Handler().ServeHTTP(httptest.NewRecorder(), req)
		}
		w.WriteHeader(http.StatusBadGateway)
	}))
	time.Sleep(300 * time.Millisecond) // for a probe to reach it first
	reply := follower.write(deleting("s", registry.Latest, false))
	if live := follower.State().LiveVersions("s"); len(live) != 1 || reply.Versions[0] != 2 {
		t.Errorf("deleted %v and left %d versions", reply.Versions, len(live))
	}
	follower.leading()
	if got := leader.following().register("s", 3); got.ID != 3 {
		t.Errorf("a write on the evicted leader: %+v", got)
	}
}

func TestWritesGoOnThroughAHandOver(t *testing.T) {
	_, leader, follower := pair(t)
	var handedOver atomic.Bool
	var written atomic.Int32
	inParallel(5, func(i int) {
		if i == 0 {
			leader.Resign()
			for follower.Health().Protection == "" {
				time.Sleep(time.Millisecond)
			}
			handedOver.Store(true)
			return
		}
		for last := false; !last; time.Sleep(time.Millisecond) {
			last = handedOver.Load()
			n := int(written.Add(1))
			if _, err := []*running{leader, follower}[i%2].try(registering(fmt.Sprint("s", n), schema(n))); err != nil {
				t.Error(err)
			}
		}
	})
	if got := leader.synced().Counts(); got.IDs != int(written.Load()) || got.Skipped != 0 {
		t.Errorf("%d writes left %+v", written.Load(), got)
	}
}

func TestAWrongAddressIsNamedAndNotEvicted(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	leader := k.start(func(c *replica.Config) { c.Election.URL = other.URL }).leading()
	follower := k.start(impatient).await("naming the address", causeHolds("--advertise"))
	follower.expectUnavailable("--advertise")
	if leader.Health().Role != forward.Leader {
		t.Errorf("the leader: %+v", leader.Health())
	}
}

func TestWithoutKafka(t *testing.T) {
	k, leader, follower := pair(t, impatient)
	want := leader.register("s", 1)
	follower.synced()
	k.down.Store(true)
	starting := k.start()
	follower.await("unready", func(h replica.Health) bool { return !h.Ready && h.Cause != "" })
	if got := follower.register("s", 1); got.ID != want.ID {
		t.Errorf("a repeat gave %+v", got)
	}
	if _, err := follower.Sync(t.Context()); registry.CodeOf(err) != registry.CodeUnavailable {
		t.Errorf("Sync: %v", err)
	}
	follower.expectUnavailable("Cause")
	if starting.State() != nil || starting.Health().Ready {
		t.Errorf("a replica started without a broker: %+v", starting.Health())
	}
	k.down.Store(false)
	// Any of the three may lead now.
	if got := starting.await("ready", func(h replica.Health) bool { return h.Ready }).register("s", 2); got.ID != 2 {
		t.Errorf("after the outage: %+v", got)
	}
}

func TestSyncsShareLooksAtTheEnd(t *testing.T) {
	k, _, follower := pair(t)
	var looks atomic.Int32
	k.ControlKey(kmsg.ListOffsets.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		k.KeepControl()
		looks.Add(1)
		time.Sleep(5 * time.Millisecond)
		return nil, nil, false
	})
	inParallel(2000, func(int) { _, _ = follower.Sync(t.Context()) })
	if n := looks.Load(); n == 0 || n > 500 {
		t.Errorf("2,000 calls made %d looks", n)
	}
}

func TestADeletedTopicIsRememberedAndNotReplaced(t *testing.T) {
	k, leader, follower := pair(t)
	follower.register("s", 1)
	must(t, k.DeleteTopic(topic))
	restarted := k.start().await("refusing to create the topic", causeHolds("running members"))
	must(t, k.CreateTopic(topic, 1, map[string]string{"cleanup.policy": "compact"}))
	for _, r := range []*running{leader, follower} {
		r.await("reporting the loss", causeHolds("backup")).expectUnavailable("backup")
		if got := r.register("s", 1); got.ID != 1 || r.Health().Ready {
			t.Errorf("a repeat gave %+v, with health %+v", got, r.Health())
		}
	}
	restarted.await("seeing the conflict", causeHolds("not the group's")).expectUnavailable("not the group's")
	if restarted.State() != nil {
		t.Error("an empty registry is served")
	}
}

func TestCompactionFreesNoIDAndLeavesAGap(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	first := k.start().leading()
	first.register("s", 1)
	before := first.Changes(-1).Position
	first.register("s", 2)
	first.write(deleting("s", 2, false))
	first.write(deleting("s", 2, true))
	first.stop()
	k.produce(`{"keytype":"AUDIT"}`, "junk")
	k.Compact()

	second := k.start().leading()
	if got := second.register("s", 3); got.ID != 3 || second.Health().Skipped != 1 {
		t.Errorf("got %+v, with health %+v", got, second.Health())
	}
	if feed := second.Changes(before - 1); !feed.Gap {
		t.Errorf("no gap is reported: %+v", feed)
	}
}

// forgetful stands for a reader that was away while a tombstone came and went.
type forgetful struct {
	storage.Log
	away *atomic.Bool
}

func (f forgetful) Follow(ctx context.Context, from int64, deliver func([]storage.Record, int64) error) error {
	return f.Log.Follow(ctx, from, func(records []storage.Record, next int64) error {
		if !f.away.Load() {
			return deliver(records, next)
		}
		for _, r := range records {
			if rec := record.Decode(record.Raw(r)); rec.Kind == record.KindSchema && rec.Tombstone {
				f.away.Store(false)
				return storage.ErrStale
			}
		}
		return nil
	})
}

func TestAStaleReplicaReloads(t *testing.T) {
	var away atomic.Bool
	_, leader, follower := pair(t, wrapping(func(log storage.Log) storage.Log { return forgetful{log, &away} }))
	follower.register("s", 1)
	follower.register("s", 2)
	away.Store(true)
	leader.write(deleting("s", 2, false))
	leader.write(deleting("s", 2, true))
	if versions := follower.synced().Versions("s"); len(versions) != 1 {
		t.Errorf("%d versions after the reload", len(versions))
	}
}
