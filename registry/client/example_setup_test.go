package client_test

import (
	"log"
	"os"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/schemalog/schemalog/registry/grpcapi/grpctest"
	"github.com/schemalog/schemalog/registry/node/nodetest"
)

// The examples run against a registry and a broker in this process.
var registryURL, broker string

func TestMain(m *testing.M) {
	var t process
	defer t.cleanUp()
	registryURL = "http://" + grpctest.Start(&t, nodetest.Start(&t, nodetest.Options{})).Addr
	cluster := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "users", "events")))(&t)
	defer cluster.Close()
	broker = cluster.ListenAddrs()[0]
	m.Run()
}

// process stands in for a test, for what outlives all of them.
type process struct {
	testing.TB
	cleanups []func()
}

func (*process) Helper()            {}
func (*process) Error(args ...any)  { log.Fatal(args...) }
func (*process) Fatal(args ...any)  { log.Fatal(args...) }
func (p *process) Cleanup(f func()) { p.cleanups = append(p.cleanups, f) }

func (p *process) TempDir() string {
	dir := must(os.MkdirTemp("", "schemalog-example"))(p)
	p.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func (p *process) cleanUp() {
	for _, f := range slices.Backward(p.cleanups) {
		f()
	}
}
