package kafkalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/schemalog/schemalog/storage"
)

const (
	safeReplicas           = 3
	defaultDeleteRetention = 24 * time.Hour
	createPatience         = 15 * time.Second
)

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]+$`)

const maxTopicName = 249

// Settings are what matters about the topic.
type Settings struct {
	Topic                         string
	Brokers, Partitions, Replicas int
	// Config holds the topic's effective configuration, by Kafka's names.
	Config map[string]string
}

// A Risk is a setting that can lose schemas.
type Risk struct {
	Problem, Fix string
	// Fatal says that [Open] refuses the topic.
	Fatal bool
}

// Risks lists what is unsafe about the settings.
func (s Settings) Risks() []Risk {
	var risks []Risk
	alter := func(setting string) string {
		return fmt.Sprintf("run kafka-configs --alter --topic %s --add-config %s", s.Topic, setting)
	}
	if s.Partitions != 1 {
		risks = append(risks, Risk{Fatal: true,
			Problem: fmt.Sprintf("topic %s has %d partitions, and only a single one keeps writes in order", s.Topic, s.Partitions),
			Fix:     "name another topic or, if this one is empty, delete it and let schemalog create it"})
	}
	if policy, known := s.Config["cleanup.policy"]; known && strings.Contains(policy, "delete") {
		risks = append(risks, Risk{Fatal: true,
			Problem: fmt.Sprintf("topic %s has cleanup.policy=%s, so Kafka deletes schemas as they age", s.Topic, policy),
			Fix:     alter("cleanup.policy=compact")})
	}
	if s.Config["unclean.leader.election.enable"] == "true" && s.Replicas > 1 {
		risks = append(risks, Risk{
			Problem: fmt.Sprintf("topic %s allows unclean elections, which drop acknowledged writes", s.Topic),
			Fix:     alter("unclean.leader.election.enable=false")})
	}
	if wanted := min(safeReplicas, s.Brokers); s.Replicas < wanted {
		risks = append(risks, Risk{
			Problem: fmt.Sprintf("topic %s is kept on %d of %d brokers", s.Topic, s.Replicas, s.Brokers),
			Fix:     fmt.Sprintf("raise it to %d replicas with kafka-reassign-partitions", wanted)})
	}
	if s.Replicas >= safeReplicas && s.number("min.insync.replicas", 2) < 2 {
		risks = append(risks, Risk{
			Problem: fmt.Sprintf("topic %s acknowledges a write that only one broker holds", s.Topic),
			Fix:     alter("min.insync.replicas=2")})
	}
	return risks
}

func (s Settings) number(name string, otherwise int64) int64 {
	if n, err := strconv.ParseInt(s.Config[name], 10, 64); err == nil {
		return n
	}
	return otherwise
}

// Settings reads the topic's settings, which takes the DescribeConfigs permission.
func (l *Log) Settings(ctx context.Context) (Settings, error) {
	found, err := l.find(ctx, true)
	if err != nil {
		return Settings{}, err
	}
	return l.settingsOf(ctx, found)
}

// settingsOf fills in all but Config even if it fails.
func (l *Log) settingsOf(ctx context.Context, found layout) (Settings, error) {
	s := Settings{Topic: l.config.Topic, Brokers: found.brokers, Partitions: found.partitions, Replicas: found.replicas}
	err := l.retry(ctx, l.config.timing.patience, func(ctx context.Context) (err error) {
		s.Config, err = l.describeConfig(ctx)
		return err
	})
	if limit := s.number("max.message.bytes", 0); limit > 0 {
		l.maxBatch.Store(min(limit, batchCeiling) - storage.BatchOverhead)
	}
	return s, err
}

func (l *Log) describeConfig(ctx context.Context) (map[string]string, error) {
	req := kmsg.NewPtrDescribeConfigsRequest()
	req.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: l.config.Topic}}
	resp, err := req.RequestWith(ctx, l.client)
	if err != nil {
		return nil, err
	}
	if len(resp.Resources) != 1 {
		return nil, errMalformed
	}
	if err := kerr.ErrorForCode(resp.Resources[0].ErrorCode); err != nil {
		return nil, err
	}
	config := map[string]string{}
	for _, entry := range resp.Resources[0].Configs {
		if entry.Value != nil {
			config[entry.Name] = *entry.Value
		}
	}
	return config, nil
}

// deleteRetention returns how long tombstones last, or Kafka's default if that cannot be read.
func (l *Log) deleteRetention(ctx context.Context) time.Duration {
	s, _ := l.settingsOf(ctx, layout{})
	const century = 100 * 365 * 24 * time.Hour // "for ever" would overflow
	return time.Duration(min(s.number("delete.retention.ms", defaultDeleteRetention.Milliseconds()), century.Milliseconds())) * time.Millisecond
}

func (l *Log) checkSettings(ctx context.Context, found layout) error {
	settings, err := l.settingsOf(ctx, found)
	if err != nil && (!l.config.SkipChecks || passing(err)) {
		return fmt.Errorf("read the topic's settings: %w", err)
	}
	var refusals []error
	for _, risk := range settings.Risks() {
		if risk.Fatal && (!l.config.SkipChecks || settings.Partitions != 1) {
			refusals = append(refusals, fmt.Errorf("%s: %s", risk.Problem, risk.Fix))
		} else {
			l.config.Logger.Warn("a topic setting is unsafe", "problem", risk.Problem, "fix", risk.Fix)
		}
	}
	if refusals != nil {
		return storage.Unusable(errors.Join(refusals...))
	}
	return nil
}

// create makes the topic. Losing the race to another replica is no failure.
func (l *Log) create(ctx context.Context, brokers int) error {
	if l.config.MayCreate != nil {
		if err := l.config.MayCreate(ctx); err != nil {
			return err
		}
	}
	topic := l.newTopic(brokers)
	return l.retry(ctx, createPatience, func(ctx context.Context) error {
		req := kmsg.NewPtrCreateTopicsRequest()
		req.Topics, req.TimeoutMillis = []kmsg.CreateTopicsRequestTopic{topic}, int32(createPatience.Milliseconds())
		resp, err := req.RequestWith(ctx, l.client)
		if err != nil {
			return err
		}
		if len(resp.Topics) != 1 {
			return errMalformed
		}
		return l.creationOutcome(resp.Topics[0], topic.ReplicationFactor)
	})
}

func (l *Log) creationOutcome(outcome kmsg.CreateTopicsResponseTopic, replicas int16) error {
	err := kerr.ErrorForCode(outcome.ErrorCode)
	switch {
	case err == nil:
		l.config.Logger.Info("created the topic", "replicas", replicas)
		return nil
	case errors.Is(err, kerr.TopicAlreadyExists):
		return nil
	case passing(err), advice(err) != "":
		return err
	case errors.Is(err, kerr.InvalidReplicationFactor):
		return err // a broker has just gone: the next Open counts again
	}
	reason := err.Error()
	if outcome.ErrorMessage != nil {
		reason = cmp.Or(*outcome.ErrorMessage, reason)
	}
	return storage.Unusable(fmt.Errorf("topic %s cannot be created (%s): create it yourself, with one partition and cleanup.policy=compact",
		l.config.Topic, reason))
}

func (l *Log) newTopic(brokers int) kmsg.CreateTopicsRequestTopic {
	replicas := min(cmp.Or(l.config.ReplicationFactor, safeReplicas), brokers)
	config := map[string]string{
		"min.insync.replicas":            "1",
		"unclean.leader.election.enable": "false",
		"message.timestamp.type":         "CreateTime", // a restore keeps timestamps
	}
	if replicas >= safeReplicas {
		config["min.insync.replicas"] = "2"
	}
	maps.Copy(config, l.config.TopicConfig)
	config["cleanup.policy"] = "compact"
	topic := kmsg.CreateTopicsRequestTopic{Topic: l.config.Topic, NumPartitions: 1, ReplicationFactor: int16(replicas)}
	for name, value := range config {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	return topic
}
