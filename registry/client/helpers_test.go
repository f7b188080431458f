package client_test

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/grpcapi/grpctest"
	"github.com/schemalog/schemalog/registry/node"
	"github.com/schemalog/schemalog/registry/node/nodetest"
)

const (
	userV1   = `{"type":"record","name":"User","fields":[{"name":"id","type":"int"},{"name":"name","type":"string"}]}`
	userV2   = `{"type":"record","name":"User","fields":[{"name":"id","type":"int"},{"name":"name","type":"string"},{"name":"email","type":["null","string"],"default":null}]}`
	userText = `{"type":"record","name":"User","fields":[{"name":"id","type":"string"},{"name":"name","type":"string"}]}`
	order    = `{"type":"record","name":"Order","fields":[{"name":"by","type":"User"}]}`
)

type User struct {
	ID    int
	Name  string
	Email *string
}

// A fixture is a real registry, and a client of it.
type fixture struct {
	*client.Client
	t      testing.TB
	node   *node.Node
	server *grpctest.Server
}

func start(t testing.TB) *fixture {
	f := &fixture{t: t, node: nodetest.Start(t, nodetest.Options{})}
	f.server = grpctest.Start(t, f.node)
	f.Client = dial(t, []string{f.server.Addr})
	return f
}

func dial(t testing.TB, addresses []string, opts ...client.Option) *client.Client {
	c := must(client.New(addresses, opts...))(t)
	t.Cleanup(func() { c.Close() })
	return c
}

func (f *fixture) register(subject, schema string, references ...*pb.Reference) *pb.Schema {
	f.t.Helper()
	return must(f.API().Register(f.t.Context(), &pb.RegisterRequest{Subject: subject, Schema: schema, References: references}))(f.t).GetSchema()
}

func (f *fixture) configure(subject string, config *pb.Config) {
	f.t.Helper()
	must(f.API().UpdateConfig(f.t.Context(), &pb.UpdateConfigRequest{Subject: subject, Config: config}))(f.t)
}

func startKafka(t testing.TB, opts ...kfake.Opt) (*kfake.Cluster, client.TopicOption) {
	cluster := must(kfake.NewCluster(append(opts, kfake.NumBrokers(1), kfake.SeedTopics(1, "users"))...))(t)
	t.Cleanup(cluster.Close)
	return cluster, client.Brokers(cluster.ListenAddrs()...)
}

// intercept counts the calls of a method, and lets handle answer them by returning true.
func intercept(server *grpctest.Server, method string, handle func(http.ResponseWriter, *http.Request) bool) *atomic.Int32 {
	calls := new(atomic.Int32)
	server.Intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, "/"+method) {
			return false
		}
		calls.Add(1)
		return handle != nil && handle(w, r)
	}))
	return calls
}

func unavailable(w http.ResponseWriter, _ *http.Request) bool {
	w.WriteHeader(http.StatusServiceUnavailable)
	return true
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

// wantError also checks that the error is of exactly one class.
func wantError(t testing.TB, err, kind error, words ...string) {
	t.Helper()
	if !errors.Is(err, kind) || errors.Is(err, client.ErrPermanent) == errors.Is(err, client.ErrRetriable) {
		t.Fatalf("got the error %v, want %v", err, kind)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q does not say %q", err, word)
		}
	}
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}
