//go:build integration

package faults

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/schemalog/schemalog/test/harness"
)

func inParallel(n int, do func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { do(i) })
	}
	all.Wait()
}

func TestUnderLoad(t *testing.T) {
	c := startCluster(t, harness.Brokers(t))

	t.Run("a follower never misses a write", func(t *testing.T) {
		for i := range 500 {
			writer, reader, schema := c.Replicas[i%3], c.Replicas[i/3%3], newSchema()
			id := writer.Register(t, fmt.Sprint("fresh", i), schema)
			if got := reader.Get(t, schemaRoute(id)); got != schema {
				t.Fatalf("ID %d is %s, want %s", id, got, schema)
			}
		}
	})

	t.Run("200 clients register one schema", func(t *testing.T) {
		schema, ids := newSchema(), make([]int, 200)
		inParallel(len(ids), func(i int) {
			reply, err := register(c.Replicas[i%3], "crowded", schema)
			if err := expectStatus(http.StatusOK, reply, err); err != nil {
				t.Error(err)
				return
			}
			ids[i] = harness.Decode[body](t, reply.Body).ID
		})
		for _, id := range ids {
			if id != ids[0] {
				t.Fatalf("IDs %d and %d", ids[0], id)
			}
		}
		if got := c.Leader(t).Get(t, "/subjects/crowded/versions"); got != "[1]" {
			t.Errorf("versions: %s", got)
		}
	})

	t.Run("unknown IDs share requests to Kafka", func(t *testing.T) {
		const clients, each = 200, 25
		r := c.Followers(t)[0]
		looks := &c.proxies[r].requests[kmsg.ListOffsets]
		began, before := time.Now(), looks.Load()
		inParallel(clients, func(i int) {
			for j := range each {
				reply, err := r.Try(http.MethodGet, schemaRoute(1_000_000+i*each+j), "")
				if err := expectStatus(http.StatusNotFound, reply, err); err != nil {
					t.Error(err)
					return
				}
			}
		})
		const burst, perSecond = 110, 2000
		if n := looks.Load() - before; n >= clients*each || float64(n) > burst+perSecond*time.Since(began).Seconds() {
			t.Errorf("%d misses made %d requests in %s", clients*each, n, time.Since(began))
		}
	})

	t.Run("a leader that cannot write refuses a crowd and serves reads", func(t *testing.T) {
		const writes = 2300
		r, schema := c.Leader(t), newSchema()
		id := r.Register(t, "known", schema)
		c.proxies[r].hold()
		defer c.proxies[r].release()
		var refused atomic.Int32
		inParallel(writes, func(i int) {
			reply, err := register(r, fmt.Sprint("queued", i), schema)
			if reply.Status == http.StatusTooManyRequests {
				refused.Add(1)
			} else if err := expectStatus(http.StatusServiceUnavailable, reply, err); err != nil {
				t.Error(err)
			}
			if i%100 == 0 {
				reply, err = r.Try(http.MethodGet, schemaRoute(id), "")
				if err := expectStatus(http.StatusOK, reply, err); err != nil {
					t.Error(err)
				}
			}
		})
		t.Logf("%d of %d writes got 429, and the rest 503", refused.Load(), writes)
	})
}
