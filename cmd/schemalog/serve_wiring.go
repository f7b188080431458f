package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/forward"
	"github.com/schemalog/schemalog/registry/front"
	"github.com/schemalog/schemalog/registry/grpcapi"
	"github.com/schemalog/schemalog/registry/httpapi"
	"github.com/schemalog/schemalog/registry/metrics"
	"github.com/schemalog/schemalog/registry/node"
	"github.com/schemalog/schemalog/registry/node/replica"
	"github.com/schemalog/schemalog/registry/web"
	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/boltlog"
	"github.com/schemalog/schemalog/storage/election"
	"github.com/schemalog/schemalog/storage/kafkalog"
)

// serve joins the parts, and runs them until ctx ends or one of them fails.
func (cmd *serveCommand) serve(ctx context.Context, endpoints []endpoint, access *access, log *slog.Logger) error {
	// Listen first: the other replicas may call as soon as this one has joined.
	listeners, err := listen(endpoints, access)
	if err != nil {
		return err
	}
	defer closeAll(listeners)
	self, err := cmd.advertised(endpoints[0])
	if err != nil {
		return err
	}
	config, err := cmd.replicaConfig(self, access, log)
	if err != nil {
		return err
	}
	build := currentVersion()
	m := metrics.New(build.Version, build.Commit)
	config.Hooks = m.Hooks()
	rep, err := replica.New(config)
	if err != nil {
		return err
	}
	paceCollector(replicaHeadroom(rep))
	access.front.Hosts = append(access.front.Hosts, self.Hostname())
	access.front.Health = func() front.Health { return publicHealth(rep.Health()) }
	server := front.New(access.front)

	operations, stopTracking := cmd.trackUsage(ctx, config, rep, log)
	defer stopTracking()
	n := node.New(node.Config{Replica: rep, Policy: access.policy, Logger: log, Operations: operations})
	m.Watch(metrics.Sources{
		Replica: rep, Engine: config.Engine, Sightings: operations.Sightings, Denials: n.Denials, Refusals: server.Refusals, Stale: access.staleFiles,
	})
	server.SetRoutes(measured(cmd.routes(n, rep, m, log), m))

	cmd.announce(endpoints, log)
	return runTogether(ctx, rep, log, func(ctx context.Context) error {
		return server.Serve(ctx, listeners, front.Stopping{Notice: cmd.Process.StopNotice, Patience: cmd.Process.StopTimeout})
	})
}

func (cmd *serveCommand) routes(n *node.Node, rep *replica.Replica, m *metrics.Metrics, log *slog.Logger) front.Routes {
	build := currentVersion()
	rest := httpapi.New(n)
	rest.Version, rest.Commit, rest.Group = build.Version, build.Commit, cmd.Cluster.Group
	rest.Observe, rest.Console = m.REST(), web.Path
	rest.ClusterID = func() string {
		if topic := cmd.topic.Load(); topic != nil {
			return topic.ClusterID()
		}
		return rep.LogID()
	}
	api := grpcapi.New(grpcapi.Config{
		Node: n, Ready: func() bool { return rep.Health().Ready }, Logger: log,
		Version: rest.Version, Commit: rest.Commit, Group: rest.Group, ClusterID: rest.ClusterID,
	})
	return front.Routes{REST: rest.Serve, GRPC: api.GRPC(), Internal: rep.Handler(), Mounts: map[string]http.Handler{"api": api.JSON(), "ui": web.New(n, log)}}
}

// runTogether stops in the order that fails no request: hand over the lead,
// answer what is in flight, and only then leave the group and close the log.
func runTogether(ctx context.Context, rep *replica.Replica, log *slog.Logger, serve func(context.Context) error) error {
	serving, stopServing := context.WithCancel(ctx)
	defer stopServing()
	context.AfterFunc(serving, func() {
		log.Info("stopping")
		rep.Resign()
	})
	running, stopRunning := context.WithCancel(context.WithoutCancel(ctx))
	ran := make(chan error, 1)
	go func() {
		defer stopServing()
		ran <- rep.Run(running)
	}()
	err := serve(serving)
	stopRunning()
	return errors.Join(err, <-ran)
}

func (cmd *serveCommand) replicaConfig(self *url.URL, access *access, log *slog.Logger) (replica.Config, error) {
	settings, err := cmd.Rules.settings()
	if err != nil {
		return replica.Config{}, err
	}
	config := replica.Config{Engine: registry.NewEngine(settings), Logger: log, PeerTLS: access.peerTLS}
	if !cmd.Log.onKafka() {
		config.Open = func(context.Context, func(context.Context) error) (storage.Log, error) {
			return asLog(boltlog.Open(cmd.Log.dir()))
		}
		return config, nil
	}
	client, err := cmd.Log.Kafka.options()
	if err != nil {
		return replica.Config{}, err
	}
	c := cmd.Cluster
	config.Election = &election.Config{Client: client, Group: c.Group, URL: self.String(), Ineligible: !c.LeaderEligible, SessionTimeout: c.SessionTimeout}
	config.Open = func(ctx context.Context, mayCreate func(context.Context) error) (storage.Log, error) {
		topic, err := kafkalog.Open(ctx, kafkalog.Config{
			Client: client, Topic: cmd.Log.Topic, Node: self.String(), MayCreate: mayCreate, Logger: log,
			ReplicationFactor: int(c.TopicReplicas), TopicConfig: c.TopicConfig, SkipChecks: c.SkipTopicChecks,
		})
		cmd.topic.Store(topic)
		return asLog(topic, err)
	}
	return config, nil
}

// asLog keeps a nil pointer from becoming a log that is not nil.
func asLog[L storage.Log](log L, err error) (storage.Log, error) {
	if err != nil {
		return nil, err
	}
	return log, nil
}

func (f ruleFlags) settings() (registry.Settings, error) {
	level, ok := compat.ParseLevel(f.DefaultLevel)
	if !ok {
		return registry.Settings{}, fmt.Errorf("--default-level (schema.compatibility.level): %q is not one of %v", f.DefaultLevel, compat.Levels())
	}
	return registry.Settings{
		Level: level, ConfluentVerdicts: f.Verdicts == "confluent", FixedModes: !f.ModeChanges,
		ValidateFields: f.ValidateFields, SkipNewSchemaValidation: !f.ValidateNewSchemas, RejectEmptySubject: f.RejectEmptySubject,
	}, nil
}

func publicHealth(h replica.Health) front.Health {
	return front.Health{Ready: h.Ready, Cause: h.Cause, Leader: h.Role == forward.Leader, Protection: string(h.Protection)}
}

func (cmd *serveCommand) announce(endpoints []endpoint, log *slog.Logger) {
	where := slog.String("data-dir", cmd.Log.dir())
	if cmd.Log.onKafka() {
		where = slog.String("topic", cmd.Log.Topic)
	}
	for _, e := range endpoints {
		log.Info("listening", "url", e.url(e.host), where, "version", currentVersion().Version)
	}
}
