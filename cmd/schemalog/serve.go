package main

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/alecthomas/kong"

	"github.com/schemalog/schemalog/storage/kafkalog"
)

// defaultListen is loopback but in the container image, whose build sets it.
var defaultListen = "127.0.0.1:8081"

type serveCommand struct {
	Listen []string `default:"${listen}" placeholder:"HOST:PORT" help:"Where to listen (default: ${listen}). In a list, http:// or https:// may mark each."`
	Log    logFlags `embed:""`
	Config string   `placeholder:"FILE" help:"Confluent's schema-registry.properties. Its SCHEMA_REGISTRY_* variables are read too, and flags win over both."`

	Cluster clusterFlags   `embed:"" group:"Replicas"`
	Rules   ruleFlags      `embed:"" group:"Rules"`
	Access  accessFlags    `embed:"" group:"Access"`
	TLS     serverTLSFlags `embed:"" group:"TLS" prefix:"tls-"`
	Limits  limitFlags     `embed:"" group:"Limits"`
	Process processFlags   `embed:"" group:"Process"`

	Advertise string                       `group:"Replicas" placeholder:"URL" help:"Where the other replicas reach this one (default: the listener, or this machine's name)."`
	hostName  string                       // Confluent's host.name, when the listener is not Confluent's
	topic     atomic.Pointer[kafkalog.Log] // once it is open
}

type clusterFlags struct {
	Group           string            `default:"schema-registry" help:"Consumer group in which the leader is elected."`
	LeaderEligible  bool              `default:"true" negatable:"" help:"Whether this replica may lead."`
	SessionTimeout  time.Duration     `default:"6s" help:"How long a silent leader keeps the lead."`
	TopicReplicas   uint8             `default:"3" help:"Replication factor of a new topic, if there are that many brokers."`
	TopicConfig     map[string]string `placeholder:"KEY=VALUE" help:"Further settings of a new topic."`
	SkipTopicChecks bool              `help:"Accept a topic whose cleanup policy is unsafe or cannot be read."`
}

type ruleFlags struct {
	DefaultLevel       string `default:"BACKWARD" help:"Compatibility level where none is set. Keep it the same on all replicas."`
	Verdicts           string `default:"strict" enum:"strict,confluent" help:"strict also refuses changes that Confluent lets through but that break data; confluent does not."`
	ModeChanges        bool   `default:"true" negatable:"" help:"Whether modes may be changed."`
	ValidateFields     bool   `help:"Check reserved fields where no config says."`
	ValidateNewSchemas bool   `default:"true" negatable:"" help:"Check new schemas strictly where no config says."`
	RejectEmptySubject bool   `help:"Refuse a subject that names only a context."`
}

type processFlags struct {
	LogLevel    slog.Level    `default:"info" placeholder:"LEVEL" help:"debug, info (the default), warn or error."`
	LogFormat   string        `default:"text" enum:"text,json" help:"text or json."`
	StopNotice  time.Duration `default:"0s" help:"How long to go on serving after SIGTERM while not ready, for load balancers to see."`
	StopTimeout time.Duration `default:"20s" help:"How long to wait for requests in flight when stopping."`
}

func (f processFlags) logger(c *console) *slog.Logger {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(c.err, options))
	}
	return slog.New(slog.NewTextHandler(c.err, options))
}

func (cmd *serveCommand) Run(ctx context.Context, parsed *kong.Context, c *console) error {
	for _, step := range parsed.Path {
		// A shell variable that was never set must not turn the policy off.
		if flag := step.Flag; flag != nil && strings.HasSuffix(flag.Name, "-file") && flag.Target.IsZero() {
			return fmt.Errorf("--%s is empty; name a file, or leave the flag out", flag.Name)
		}
	}
	ignored, err := cmd.applyConfluentSettings(parsed)
	if err != nil {
		return err
	}
	if err := cmd.Log.check(); err != nil {
		return err
	}
	log := cmd.Process.logger(c)
	if len(ignored) > 0 {
		log.Info("these Confluent settings have no effect here", "settings", ignored)
	}
	if _, err := memlimit.Set(); err != nil {
		log.Debug("no memory limit was found", "error", err)
	}
	access, err := cmd.openAccess(ctx, log)
	if err != nil {
		return err
	}
	endpoints, err := cmd.endpoints(access)
	if err != nil {
		return err
	}
	return cmd.serve(ctx, endpoints, access, log)
}
