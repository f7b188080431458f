package replica_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/registry/forward"
	"github.com/schemalog/schemalog/registry/node/replica"
	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/boltlog"
	"github.com/schemalog/schemalog/storage/election"
	"github.com/schemalog/schemalog/storage/kafkalog"
)

const (
	topic = "_schemas"
	group = "registry"
	// patience is long because test machines are busy.
	patience = time.Minute
)

var quiet = slog.New(slog.DiscardHandler)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// running is a replica with what a test needs to disturb it.
type running struct {
	*replica.Replica
	t    testing.TB
	stop func()
	// intercept, if set, stands in front of the replica's handler.
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request)]
}

func (r *running) run(config replica.Config, edits ...func(*replica.Config)) *running {
	config.Engine, config.Logger, config.WritePatience = registry.NewEngine(registry.Settings{}), quiet, patience
	for _, edit := range edits {
		edit(&config)
	}
	var err error
	r.Replica, err = replica.New(config)
	must(r.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- r.Run(ctx) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			r.t.Errorf("Run: %v", err)
		}
	})
	r.t.Cleanup(r.stop)
	return r
}

func (r *running) await(what string, holds func(replica.Health) bool) *running {
	r.t.Helper()
	eventually(r.t, func() error {
		if h := r.Health(); !holds(h) {
			return fmt.Errorf("never %s: %+v", what, h)
		}
		return nil
	})
	return r
}

func (r *running) leading() *running {
	r.t.Helper()
	return r.await("leading", func(h replica.Health) bool { return h.Ready && h.Protection != "" })
}

func (r *running) following() *running {
	r.t.Helper()
	return r.await("following", func(h replica.Health) bool { return h.Ready && h.Role == forward.Follower && h.Leader != "" })
}

func schema(n int) string {
	return fmt.Sprintf(`{"type":"record","name":"R","fields":[{"name":"f%d","type":"int","default":0}]}`, n)
}

func registering(subject, text string) registry.Command {
	return registry.Command{Register: &registry.Register{Subject: subject, Request: registry.Request{Schema: text}}}
}

func deleting(subject string, version int32, permanent bool) registry.Command {
	return registry.Command{DeleteVersion: &registry.DeleteVersion{Subject: subject, Version: version, Permanent: permanent}}
}

func (r *running) try(command registry.Command) (registry.Reply, error) {
	return r.Write(r.t.Context(), command, auth.Caller{Principal: "ada", Address: "192.0.2.1", Authorization: "Basic YWRhOng="})
}

func (r *running) write(command registry.Command) registry.Reply {
	r.t.Helper()
	reply, err := r.try(command)
	must(r.t, err)
	return reply
}

func (r *running) register(subject string, n int) *registry.Schema {
	r.t.Helper()
	return r.write(registering(subject, schema(n))).Schema
}

func (r *running) synced() (state *registry.State) {
	r.t.Helper()
	eventually(r.t, func() (err error) { state, err = r.Sync(r.t.Context()); return err })
	return state
}

// wrapping puts a test's own log in front of the real one.
func wrapping(wrap func(storage.Log) storage.Log) func(*replica.Config) {
	return func(c *replica.Config) {
		open := c.Open
		c.Open = func(ctx context.Context, mayCreate func(context.Context) error) (storage.Log, error) {
			log, err := open(ctx, mayCreate)
			if err != nil {
				return nil, err
			}
			return wrap(log), nil
		}
	}
}

func embedded(t testing.TB, dir string, edits ...func(*replica.Config)) *running {
	open := func(context.Context, func(context.Context) error) (storage.Log, error) { return boltlog.Open(dir) }
	return (&running{t: t}).run(replica.Config{Open: open}, edits...)
}

type kafka struct {
	*kfake.Cluster
	t    testing.TB
	down atomic.Bool
}

func newKafka(t testing.TB) *kafka {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	must(t, err)
	t.Cleanup(cluster.Close)
	k := &kafka{Cluster: cluster, t: t}
	cluster.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return nil, errors.New("the broker is down"), k.down.Load()
	})
	return k
}

func (k *kafka) options() []kgo.Opt { return []kgo.Opt{kgo.SeedBrokers(k.ListenAddrs()...)} }

// start runs a replica whose session is too long for any test to wait out.
func (k *kafka) start(edits ...func(*replica.Config)) *running {
	r := &running{t: k.t}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if intercept := r.intercept.Load(); intercept != nil {
			(*intercept)(w, req)
			return
		}
		r.Handler().ServeHTTP(w, req)
	}))
	k.t.Cleanup(server.Close)
	defer server.Start()
	return r.run(replica.Config{
		Election: &election.Config{Client: k.options(), Group: group, URL: "http://" + server.Listener.Addr().String(), SessionTimeout: 2 * patience},
		Open: func(ctx context.Context, mayCreate func(context.Context) error) (storage.Log, error) {
			return kafkalog.Open(ctx, kafkalog.Config{Client: k.options(), Topic: topic, MayCreate: mayCreate, Logger: quiet})
		},
	}, edits...)
}

// produce writes a record as a foreign producer would.
func (k *kafka) produce(key, value string) {
	k.t.Helper()
	client, err := kgo.NewClient(k.options()...)
	must(k.t, err)
	defer client.Close()
	must(k.t, client.ProduceSync(context.Background(), &kgo.Record{Topic: topic, Key: []byte(key), Value: []byte(value)}).FirstErr())
}

func schemaRecord(subject string, version, id int, text string) (key, value string) {
	return fmt.Sprintf(`{"keytype":"SCHEMA","subject":%q,"version":%d,"magic":1}`, subject, version),
		fmt.Sprintf(`{"subject":%q,"version":%d,"id":%d,"schema":%q,"deleted":false}`, subject, version, id, text)
}

func inParallel(n int, do func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { do(i) })
	}
	all.Wait()
}
