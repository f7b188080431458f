//go:build integration

package faults

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/schemalog/schemalog/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A cluster is three replicas, each of which reaches the broker through its own proxy.
type cluster struct {
	*harness.Cluster
	proxies map[*harness.Replica]*proxy
}

func startCluster(t testing.TB, brokers string, tags ...string) *cluster {
	t.Helper()
	topic := harness.NewTopic(t, brokers)
	c := &cluster{Cluster: &harness.Cluster{Topic: topic, Group: topic.Name}, proxies: map[*harness.Replica]*proxy{}}
	for range 3 {
		p, proxied := startProxy(t, brokers), *topic
		proxied.Brokers = p.addr
		r := harness.NewReplica(t, harness.ReplicaConfig{Topic: &proxied, Tags: tags})
		r.Start(t)
		c.Replicas, c.proxies[r] = append(c.Replicas, r), p
	}
	c.settle(t)
	return c
}

var serial atomic.Int64

// newSchema returns a schema that no call has returned before. All of them are compatible.
func newSchema() string {
	return fmt.Sprintf(`{"type":"record","name":"R","fields":[{"name":"f%d","type":"int","default":0}]}`, serial.Add(1))
}

func register(r *harness.Replica, subject, schema string) (harness.Reply, error) {
	return r.Try(http.MethodPost, "/subjects/"+subject+"/versions", harness.SchemaBody("AVRO", schema))
}

// expectStatus turns any other outcome of a request into an error.
func expectStatus(status int, reply harness.Reply, err error) error {
	if err == nil && reply.Status != status {
		return fmt.Errorf("got %d %s, want %d", reply.Status, reply.Body, status)
	}
	return err
}

// awaitWrites waits until each replica has taken a write.
func awaitWrites(t testing.TB, replicas ...*harness.Replica) {
	t.Helper()
	for _, r := range replicas {
		harness.Eventually(t, func() error {
			reply, err := register(r, "settled", newSchema())
			return expectStatus(http.StatusOK, reply, err)
		})
	}
}

// probesOfALeader is long enough for every follower to have reached a new
// leader, which it must have done before it may evict that leader.
const probesOfALeader = 300 * time.Millisecond

// settle waits until all replicas are ready, in the group and taking writes.
func (c *cluster) settle(t testing.TB) {
	t.Helper()
	for _, r := range c.Replicas {
		r.WaitReady(t)
	}
	c.Leader(t)
	awaitWrites(t, c.Replicas...)
	time.Sleep(probesOfALeader)
}

func (c *cluster) others(r *harness.Replica) []*harness.Replica {
	return slices.DeleteFunc(slices.Clone(c.Replicas), func(other *harness.Replica) bool { return other == r })
}

// awaitUnready waits until the replica is not ready for a cause that holds the words.
func awaitUnready(t testing.TB, r *harness.Replica, words string) {
	t.Helper()
	harness.Eventually(t, func() error {
		reply, err := r.Try(http.MethodGet, "/readyz", "")
		if err == nil && !strings.Contains(reply.Body, words) {
			return fmt.Errorf("/readyz does not say %q: %s", words, reply.Body)
		}
		return expectStatus(http.StatusServiceUnavailable, reply, err)
	})
}

// expectRefusedWrite requires a 503 from each replica whose message holds the words.
func expectRefusedWrite(t testing.TB, words string, replicas ...*harness.Replica) {
	t.Helper()
	var all sync.WaitGroup
	for _, r := range replicas {
		all.Go(func() {
			reply, err := register(r, "refused", newSchema())
			if err := expectStatus(http.StatusServiceUnavailable, reply, err); err != nil || !strings.Contains(reply.Body, words) {
				t.Errorf("write to %s: %v; want %q in %s", r.Addr, err, words, reply.Body)
			}
		})
	}
	all.Wait()
}

// A load registers new schemas, one after another, on each of some replicas.
type load struct {
	stopping atomic.Bool
	writers  sync.WaitGroup

	mu       sync.Mutex
	failures []error
	longest  time.Duration
}

func startLoad(replicas ...*harness.Replica) *load {
	l := new(load)
	for _, r := range replicas {
		l.writers.Go(func() {
			for subject := harness.Unique("load"); !l.stopping.Load(); time.Sleep(5 * time.Millisecond) {
				began := time.Now()
				reply, err := register(r, subject, newSchema())
				l.note(time.Since(began), expectStatus(http.StatusOK, reply, err))
			}
		})
	}
	return l
}

func (l *load) note(took time.Duration, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.longest = max(l.longest, took)
	if err != nil {
		l.failures = append(l.failures, err)
	}
}

// finish stops the load, requires that no request failed, and returns the longest wait.
func (l *load) finish(t testing.TB) time.Duration {
	t.Helper()
	l.stopping.Store(true)
	l.writers.Wait()
	if len(l.failures) > 0 {
		t.Errorf("%d requests failed, first: %v", len(l.failures), l.failures[0])
	}
	return l.longest
}
