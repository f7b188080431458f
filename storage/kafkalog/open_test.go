package kafkalog

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/schemalog/schemalog/storage"
	st "github.com/schemalog/schemalog/storage/storagetest"
)

func TestContract(t *testing.T) {
	for name, opt := range map[string]kfake.Opt{
		"three brokers":    kfake.NumBrokers(3),
		"before topic IDs": kfake.MaxVersions(kversion.V2_4_0()),
	} {
		t.Run(name, func(t *testing.T) {
			st.Run(t, func(t *testing.T) storage.Log { return opened(t, newCluster(t, opt).config()) })
		})
	}
}

func TestCreatesSafeTopic(t *testing.T) {
	for brokers, want := range map[int]struct {
		replicas int
		inSync   string
	}{1: {1, "1"}, 2: {2, "1"}, 4: {3, "2"}} {
		config := newCluster(t, kfake.NumBrokers(brokers)).config()
		config.TopicConfig = map[string]string{"cleanup.policy": "delete", "max.message.bytes": "5000"}
		l := opened(t, config)
		s, err := l.Settings(st.Context(t))
		must(t, err)
		if s.Replicas != want.replicas || s.Config["min.insync.replicas"] != want.inSync || s.Config["cleanup.policy"] != "compact" ||
			len(s.Risks()) > 0 || l.MaxBatchBytes() != 5000-storage.BatchOverhead {
			t.Errorf("with %d brokers: %+v, risks %v, limit %d", brokers, s, s.Risks(), l.MaxBatchBytes())
		}
	}
}

func TestUnsafeTopicIsRefusedButReadable(t *testing.T) {
	for _, c := range []struct {
		partitions   int32
		policy, text string
	}{
		{3, "compact", "3 partitions"},
		{1, "delete", "--add-config cleanup.policy=compact"},
		{1, "compact,delete", "cleanup.policy=compact,delete"},
	} {
		cluster := newCluster(t)
		must(t, cluster.CreateTopic(topic, c.partitions, map[string]string{"cleanup.policy": c.policy}))
		config := cluster.config()
		_, err := Open(st.Context(t), config)
		st.ExpectError(t, err, storage.ErrUnusable, c.text)

		l, err := OpenReadOnly(st.Context(t), config)
		must(t, err)
		_, err = l.Claim(st.Context(t))
		st.ExpectError(t, err, storage.ErrUnusable, "reading only")
		must(t, l.Close())

		config.SkipChecks = true
		if l, err = Open(st.Context(t), config); (err == nil) != (c.partitions == 1) {
			t.Errorf("skipping the checks on %+v: %v", c, err)
		} else if err == nil {
			must(t, l.Close())
		}
	}
}

func TestTopicIsNotCreatedUnasked(t *testing.T) {
	c := newCluster(t, kfake.AllowAutoTopicCreation())
	config := c.config()
	_, err := OpenReadOnly(st.Context(t), config)
	st.ExpectError(t, err, ErrNoTopic, topic)

	veto := errors.New("others remember it")
	config.MayCreate = func(context.Context) error { return veto }
	_, err = Open(st.Context(t), config)
	if !errors.Is(err, veto) || errors.Is(err, storage.ErrUnusable) || c.TopicInfo(topic) != nil {
		t.Errorf("got %v, and topic %v", err, c.TopicInfo(topic))
	}
}

func TestSetupErrorsDifferFromOutages(t *testing.T) {
	c := newCluster(t, kfake.EnableSASL(), kfake.EnableACLs(), kfake.Superuser("PLAIN", "admin", "right"), kfake.User("PLAIN", "guest", "right"))
	as := func(user, password string) Config {
		config := c.config()
		config.Client = append(config.Client, kgo.SASL(plain.Auth{User: user, Pass: password}.AsMechanism()))
		return config
	}
	opened(t, as("admin", "right"))
	_, err := Open(st.Context(t), as("guest", "right"))
	st.ExpectError(t, err, storage.ErrUnusable, "denies access")

	config := as("admin", "right")
	config.Topic = "a b"
	_, err = Open(st.Context(t), config)
	st.ExpectError(t, err, storage.ErrUnusable, "not a topic name")

	config, addr := as("admin", "right"), c.ListenAddrs()[0]
	config.timing.patience = 100 * time.Millisecond
	c.Close()
	if _, err = Open(st.Context(t), config); err == nil || errors.Is(err, storage.ErrUnusable) || !strings.Contains(err.Error(), addr) {
		t.Errorf("with the broker down: %v", err)
	}
}
