package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A Topic is a topic's name and the means to inspect it and tamper with it.
type Topic struct {
	Brokers, Name string
	Client        *kgo.Client
	Admin         *kadm.Client
}

// NewTopic picks a unique name on the brokers. It does not create the topic,
// but deletes it when the test ends if the broker outlives the suite.
func NewTopic(t testing.TB, brokers string) *Topic {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers), kgo.MetadataMinAge(10*time.Millisecond), kgo.ProducerLinger(0))
	Must(t, err)
	topic := &Topic{Brokers: brokers, Name: Unique("schemas"), Client: client, Admin: kadm.NewClient(client)}
	t.Cleanup(func() {
		defer client.Close()
		if brokers == lastingBrokers() {
			ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
			defer cancel()
			_, _ = topic.Admin.DeleteTopic(ctx, topic.Name) // it may not exist
		}
	})
	return topic
}

// Flags returns the flags by which schemalog finds the topic.
func (p *Topic) Flags() []string { return []string{"--brokers", p.Brokers, "--topic", p.Name} }

func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Create makes the topic with one replica and exactly these settings.
func (p *Topic) Create(t testing.TB, partitions int32, config map[string]string) {
	t.Helper()
	values := map[string]*string{}
	for name, value := range config {
		values[name] = &value
	}
	_, err := p.Admin.CreateTopic(patient(t), partitions, 1, values, p.Name)
	Must(t, err)
	Eventually(t, func() error { _, err := p.end(t); return err })
}

// Delete removes the topic and waits until the broker denies it.
func (p *Topic) Delete(t testing.TB) {
	t.Helper()
	_, err := p.Admin.DeleteTopic(patient(t), p.Name)
	Must(t, err)
	p.Client.PurgeTopicsFromClient(p.Name)
	Eventually(t, func() error {
		if p.Exists(t) {
			return errors.New("the topic still exists")
		}
		return nil
	})
}

// Exists reports whether the broker lists the topic.
func (p *Topic) Exists(t testing.TB) bool {
	t.Helper()
	time.Sleep(20 * time.Millisecond) // outlasts the client's cache of metadata
	topics, err := p.Admin.ListTopics(patient(t))
	Must(t, err)
	return topics.Has(p.Name)
}

// Set changes a setting and waits until the broker shows it. An empty value restores the default.
func (p *Topic) Set(t testing.TB, name, value string) {
	t.Helper()
	change := kadm.AlterConfig{Op: kadm.SetConfig, Name: name, Value: &value}
	if value == "" {
		change = kadm.AlterConfig{Op: kadm.DeleteConfig, Name: name}
	}
	results, err := p.Admin.AlterTopicConfigs(patient(t), []kadm.AlterConfig{change}, p.Name)
	Must(t, err)
	Must(t, results[0].Err)
	Eventually(t, func() error {
		if got := p.Config(t)[name]; value != "" && got != value {
			return fmt.Errorf("%s is still %q", name, got)
		}
		return nil
	})
}

// Config returns the topic's effective settings.
func (p *Topic) Config(t testing.TB) map[string]string {
	t.Helper()
	resources, err := p.Admin.DescribeTopicConfigs(patient(t), p.Name)
	Must(t, err)
	Must(t, resources[0].Err)
	config := map[string]string{}
	for _, entry := range resources[0].Configs {
		config[entry.Key] = entry.MaybeValue()
	}
	return config
}

// Produce writes one record as a foreign producer would, and returns its offset.
func (p *Topic) Produce(t testing.TB, key, value []byte) int64 {
	t.Helper()
	record, err := p.Client.ProduceSync(patient(t), &kgo.Record{Topic: p.Name, Key: key, Value: value}).First()
	Must(t, err)
	return record.Offset
}

func (p *Topic) end(t testing.TB) (int64, error) {
	offsets, err := p.Admin.ListEndOffsets(patient(t), p.Name)
	end, found := offsets.Lookup(p.Name, 0)
	if !found {
		return 0, errors.Join(err, errors.New("the topic has no partition"))
	}
	return end.Offset, errors.Join(err, end.Err)
}

// Records returns what the topic holds, without control records.
func (p *Topic) Records(t testing.TB) []*kgo.Record {
	t.Helper()
	end, err := p.end(t)
	Must(t, err)
	consumer, err := kgo.NewClient(kgo.SeedBrokers(p.Brokers), kgo.ConsumeTopics(p.Name), kgo.KeepControlRecords(),
		kgo.FetchMaxWait(50*time.Millisecond), kgo.DisableFetchSessions())
	Must(t, err)
	defer consumer.Close()
	var records []*kgo.Record
	for ctx := patient(t); end > 0 && (len(records) == 0 || records[len(records)-1].Offset+1 < end); {
		fetches := consumer.PollFetches(ctx)
		Must(t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return slices.DeleteFunc(records, func(r *kgo.Record) bool { return r.Attrs.IsControl() })
}

// Compact returns once the broker has compacted all that the topic held. Tombstones stay.
// To see that, and to close the active segment, it appends NOOP records of its own.
func (p *Topic) Compact(t testing.TB) {
	t.Helper()
	p.Set(t, "min.cleanable.dirty.ratio", "0.0")
	p.Set(t, "segment.ms", "100")
	key := []byte(`{"keytype":"NOOP","subject":"harness.compaction","magic":0}`)
	doomed := p.Produce(t, key, []byte("{}"))
	Eventually(t, func() error {
		p.Produce(t, key, []byte("{}"))
		time.Sleep(150 * time.Millisecond)
		if slices.ContainsFunc(p.Records(t), func(r *kgo.Record) bool { return r.Offset == doomed }) {
			return errors.New("the topic has not been compacted")
		}
		return nil
	})
	p.Set(t, "segment.ms", "")
	p.Set(t, "min.cleanable.dirty.ratio", "")
}

// CompactTombstones is [Topic.Compact], but tombstones go too. It leaves
// delete.retention.ms at 1. One pass stamps them and the next removes them.
func (p *Topic) CompactTombstones(t testing.TB) {
	t.Helper()
	p.Set(t, "delete.retention.ms", "1")
	p.Compact(t)
	p.Compact(t)
}
