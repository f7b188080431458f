//go:build integration

package faults

import (
	"fmt"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/schemalog/schemalog/test/harness"
)

// An outage takes the leader away, and returns what brings it back.
type outage struct {
	name  string
	begin func(t testing.TB, c *cluster, leader *harness.Replica) (end func())
}

var outages = []outage{
	{"stopped", func(t testing.TB, _ *cluster, leader *harness.Replica) func() {
		if status := leader.Stop(t); status != 0 {
			t.Errorf("exit status %d", status)
		}
		return func() { leader.Start(t) }
	}},
	{"killed", func(t testing.TB, _ *cluster, leader *harness.Replica) func() {
		leader.Kill()
		return func() { leader.Start(t) }
	}},
	{"hung", func(t testing.TB, _ *cluster, leader *harness.Replica) func() {
		leader.Signal(t, syscall.SIGSTOP)
		return func() { leader.Signal(t, syscall.SIGCONT) }
	}},
	{"cut-off", func(_ testing.TB, c *cluster, leader *harness.Replica) func() {
		c.proxies[leader].hold()
		return c.proxies[leader].release
	}},
}

// suffer puts the cluster through an outage while both followers take writes, none
// of which may fail, and returns the longest that one waited.
func (c *cluster) suffer(t testing.TB, o outage) time.Duration {
	old := c.Leader(t)
	writes := startLoad(c.others(old)...)
	time.Sleep(100 * time.Millisecond)
	end := o.begin(t, c, old)
	awaitWrites(t, c.others(old)...)
	end()
	c.settle(t)
	if c.Leader(t) == old {
		t.Errorf("the leader that was %s took the lead back", o.name)
	}
	return writes.finish(t)
}

func TestWritesWaitOutAnElection(t *testing.T) {
	c := startCluster(t, harness.Brokers(t))
	for _, o := range outages {
		t.Logf("leader %s: the longest wait was %s", o.name, c.suffer(t, o))
	}
}

// BenchmarkFailover reports the longest wait for a write, over all outages of a kind.
func BenchmarkFailover(b *testing.B) {
	for _, o := range outages {
		b.Run(o.name, func(b *testing.B) {
			c := startCluster(b, harness.Brokers(b))
			var longest, sum time.Duration
			for b.Loop() {
				wait := c.suffer(b, o)
				longest, sum = max(longest, wait), sum+wait
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(longest.Seconds(), "worst-s")
			b.ReportMetric(sum.Seconds()/float64(b.N), "mean-s")
		})
	}
}

func TestRollingRestartFailsNoRequest(t *testing.T) {
	c := startCluster(t, harness.Brokers(t))
	for _, r := range append(c.Followers(t), c.Leader(t)) {
		before := c.Leader(t)
		writes := startLoad(c.others(r)...)
		r.Stop(t)
		successor := c.Leader(t)
		r.Restart(t)
		awaitWrites(t, r)
		if after := c.Leader(t); after != successor || r != before && after != before {
			t.Errorf("restarting %s moved the lead from %s over %s to %s", r.Addr, before.Addr, successor.Addr, after.Addr)
		}
		writes.finish(t)
	}
}

// fill makes changes of every common kind, and returns the routes that show them.
func fill(t *testing.T, r *harness.Replica) (routes []string) {
	for i := range 20 {
		id := r.Register(t, fmt.Sprint("subject", i%4), newSchema())
		routes = append(routes, fmt.Sprintf("/schemas/ids/%d/schema", id))
	}
	r.OK(t, http.MethodDelete, "/subjects/subject0/versions/2", "")
	r.OK(t, http.MethodDelete, "/subjects/subject1", "")
	r.OK(t, http.MethodPut, "/config", `{"compatibility":"FULL"}`)
	r.OK(t, http.MethodPut, "/config/subject2", `{"compatibility":"NONE"}`)
	r.OK(t, http.MethodPut, "/mode/subject3", `{"mode":"READONLY"}`)
	return append(routes, "/schemas?deleted=true&subjectPrefix=subject", "/config", "/config/subject2", "/mode/subject3")
}

// expectSame restarts the replicas after kill -9 and requires the same answers as before.
func expectSame(t *testing.T, routes []string, before *harness.Replica, replicas ...*harness.Replica) {
	want := map[string]string{}
	for _, route := range routes {
		want[route] = before.Get(t, route)
	}
	for _, r := range replicas {
		r.Kill()
	}
	for _, r := range replicas {
		r.Restart(t)
		for _, route := range routes {
			if got := r.Get(t, route); got != want[route] {
				t.Errorf("%s%s:\n got %s\nwant %s", r.Addr, route, got, want[route])
			}
		}
	}
	awaitWrites(t, replicas...)
}

func TestEverythingSurvivesKillingAllReplicas(t *testing.T) {
	c := startCluster(t, harness.Brokers(t))
	leader := c.Leader(t)
	expectSame(t, fill(t, leader), leader, c.Replicas...)
}

func TestEmbeddedStoreSurvivesKills(t *testing.T) {
	r := harness.StartReplica(t, harness.ReplicaConfig{})
	expectSame(t, fill(t, r), r, r)

	acknowledged := map[int]string{}
	for round := range 5 {
		goal := len(acknowledged) + 20
		for {
			schema := newSchema()
			reply, err := register(r, fmt.Sprint("killed", round), schema)
			if expectStatus(http.StatusOK, reply, err) != nil {
				break
			}
			acknowledged[harness.Decode[body](t, reply.Body).ID] = schema
			if len(acknowledged) == goal {
				go r.Kill() // during one of the next writes
			}
		}
		r.Wait(t)
		r.Restart(t)
	}
	for id, schema := range acknowledged {
		if got := r.Get(t, fmt.Sprintf("/schemas/ids/%d/schema", id)); got != schema {
			t.Errorf("ID %d is %s, want %s", id, got, schema)
		}
	}
}
