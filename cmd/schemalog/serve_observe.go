package main

import (
	"context"
	"log/slog"
	"sync"

	"github.com/schemalog/schemalog/registry/front"
	"github.com/schemalog/schemalog/registry/metrics"
	"github.com/schemalog/schemalog/registry/node"
	"github.com/schemalog/schemalog/registry/node/replica"
	"github.com/schemalog/schemalog/registry/usage"
)

// trackUsage starts the sightings. Stop passes the last of them on to the other replicas.
func (cmd *serveCommand) trackUsage(ctx context.Context, config replica.Config, rep *replica.Replica, log *slog.Logger) (_ node.Operations, stop func()) {
	o := node.Operations{Sightings: usage.NewTracker()}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { o.Sightings.Run(ctx) })
	if config.Election != nil {
		o.Groups = usage.NewGroups(config.Election.Client)
		running.Go(func() {
			o.Sightings.Share(ctx, usage.Sharing{
				Client: config.Election.Client, Topic: usage.TopicFor(cmd.Log.Topic), ReplicationFactor: int(cmd.Cluster.TopicReplicas),
				Ready: func() bool { return rep.Health().Ready }, Logger: log,
			})
		})
	}
	return o, func() {
		cancel()
		running.Wait()
	}
}

// measured counts the requests of every interface but REST, which reports its own, and adds /metrics.
func measured(routes front.Routes, m *metrics.Metrics) front.Routes {
	routes.GRPC = m.GRPC(routes.GRPC)
	for segment, handler := range routes.Mounts {
		routes.Mounts[segment] = m.Mount(segment, handler)
	}
	routes.Mounts["metrics"] = m.Handler()
	return routes
}

func (a *access) staleFiles() map[string]bool {
	stale := map[string]bool{}
	if a.policy != nil {
		stale["policy"] = a.policy.Stale()
	}
	if users := a.front.Login.Users; users != nil {
		stale["users"] = users.Stale()
	}
	if a.certificates != nil {
		stale["certificates"] = a.certificates.Stale()
	}
	return stale
}
