// Package nodetest runs a real node inside a test, on an embedded log.
package nodetest

import (
	"context"
	"testing"
	"time"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/registry/node"
	"github.com/schemalog/schemalog/registry/node/replica"
	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/boltlog"
)

// Options say how a node differs from the default.
type Options struct {
	Settings registry.Settings
	// Policy is the text of a policy file. Empty allows everything.
	Policy string
	// DataDir is a new folder if empty.
	DataDir string
	// Configure, unless nil, may change the node's configuration.
	Configure func(*node.Config)
}

// Start returns a node that is ready, and stops it when the test ends.
func Start(t testing.TB, options Options) *node.Node {
	t.Helper()
	if options.DataDir == "" {
		options.DataDir = t.TempDir()
	}
	r, err := replica.New(replica.Config{
		Engine: registry.NewEngine(options.Settings),
		Open: func(context.Context, func(context.Context) error) (storage.Log, error) {
			return boltlog.Open(options.DataDir)
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() { stopped <- r.Run(ctx) }()
	t.Cleanup(func() {
		stop()
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	for ; r.State() == nil; time.Sleep(time.Millisecond) {
		if len(stopped) > 0 {
			t.Fatal("the replica stopped before it was ready")
		}
	}
	config := node.Config{Replica: r}
	if options.Policy != "" {
		policy, err := auth.ParsePolicy([]byte(options.Policy))
		if err != nil {
			t.Fatal(err)
		}
		config.Policy = auth.Fixed(policy)
	}
	if options.Configure != nil {
		options.Configure(&config)
	}
	return node.New(config)
}
