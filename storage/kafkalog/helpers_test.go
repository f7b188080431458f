package kafkalog

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	st "github.com/schemalog/schemalog/storage/storagetest"
)

const topic = "_schemas"

type cluster struct{ *kfake.Cluster }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newCluster(t testing.TB, opts ...kfake.Opt) cluster {
	t.Helper()
	c, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1)}, opts...)...)
	must(t, err)
	t.Cleanup(c.Close)
	return cluster{c}
}

func (c cluster) config() Config {
	return Config{
		Client: []kgo.Opt{kgo.SeedBrokers(c.ListenAddrs()...)},
		Topic:  topic,
		timing: timing{patience: 30 * time.Second, silence: 100 * time.Millisecond, absence: 50 * time.Millisecond},
	}
}

func opened(t testing.TB, config Config) *Log {
	t.Helper()
	l, err := Open(st.Context(t), config)
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	return l
}

// node opens the log and follows it.
func (c cluster) node(t *testing.T) (*Log, *st.Follower) {
	t.Helper()
	l := opened(t, c.config())
	return l, st.Follow(t, l, 0)
}

func (c cluster) client(t *testing.T, opts ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(c.ListenAddrs()...), kgo.DefaultProduceTopic(topic))...)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// onProduce lets answer see each batch before the broker does. It returns the
// error to reply with, or errAccept to claim success, or nil to let the broker go on.
func (c cluster) onProduce(answer func(kmsg.RecordBatch) *kerr.Error) {
	c.ControlKey(int16(kmsg.Produce), func(r kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		req := r.(*kmsg.ProduceRequest)
		var batch kmsg.RecordBatch
		if err := batch.ReadFrom(req.Topics[0].Partitions[0].Records); err != nil {
			return nil, err, true
		}
		refusal := answer(batch)
		if refusal == nil {
			return nil, nil, false
		}
		resp := req.ResponseKind().(*kmsg.ProduceResponse)
		resp.Topics = []kmsg.ProduceResponseTopic{{Topic: topic, TopicID: req.Topics[0].TopicID,
			Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: refusal.Code}}}}
		return resp, nil, true
	})
}

var errAccept = &kerr.Error{}

// failFetches answers every fetch with the error for as long as failing says so.
func (c cluster) failFetches(refusal *kerr.Error, failing func() bool) {
	c.ControlKey(int16(kmsg.Fetch), func(r kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		resp := r.ResponseKind().(*kmsg.FetchResponse)
		resp.Topics = []kmsg.FetchResponseTopic{{Topic: topic, Partitions: []kmsg.FetchResponseTopicPartition{{ErrorCode: refusal.Code}}}}
		return resp, nil, failing()
	})
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for ctx := st.Context(t); !done(); time.Sleep(2 * time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatalf("never saw %s", what)
		}
	}
}
