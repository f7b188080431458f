package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/client/avro"
)

type message = client.Message[User]

func (f *fixture) producer(schema string, opts ...client.TopicOption) *client.Producer[User] {
	f.t.Helper()
	p := must(client.NewProducer(f.t.Context(), f.Client, "users", avro.Binary[User](schema), opts...))(f.t)
	f.t.Cleanup(func() { p.Close(f.t.Context()) })
	return p
}

func (f *fixture) consumer(opts ...client.TopicOption) *client.Consumer[User] {
	f.t.Helper()
	c := must(client.NewConsumer(f.t.Context(), f.Client, "users", avro.Binary[User](userV2), opts...))(f.t)
	f.t.Cleanup(func() { c.Close(f.t.Context()) })
	return c
}

func rawClient(t testing.TB, cluster *kfake.Cluster, opts ...kgo.Opt) *kgo.Client {
	raw := must(kgo.NewClient(append(opts, kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("users"))...))(t)
	t.Cleanup(raw.Close)
	return raw
}

// onProduce lets answer see each produce request, and answer it by returning true.
func onProduce(cluster *kfake.Cluster, answer func(*kmsg.ProduceRequest) (kmsg.Response, error, bool)) {
	cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return answer(request.(*kmsg.ProduceRequest))
	})
}

func refusal(request *kmsg.ProduceRequest, code *kerr.Error) kmsg.Response {
	response := request.ResponseKind().(*kmsg.ProduceResponse)
	partition := kmsg.NewProduceResponseTopicPartition()
	partition.ErrorCode = code.Code
	response.Topics = []kmsg.ProduceResponseTopic{{Topic: request.Topics[0].Topic, TopicID: request.Topics[0].TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{partition}}}
	return response
}

func TestRetriesKeepOrderAndCallBackOnce(t *testing.T) {
	t.Parallel()
	const records = 2000
	f := start(t)
	cluster, brokers := startKafka(t)
	var requests atomic.Int32
	onProduce(cluster, func(request *kmsg.ProduceRequest) (kmsg.Response, error, bool) {
		switch requests.Add(1) {
		case 1:
			return nil, errors.New("the connection is lost"), true
		case 2:
			return refusal(request, kerr.NotLeaderForPartition), nil, true
		}
		return nil, nil, false
	})
	p := f.producer(userV1, brokers)
	var offsets []int64
	key := []byte{0}
	for i := range records {
		// Neither a context that ends nor a buffer that is reused affects a record that was accepted.
		ctx, cancel := context.WithCancel(t.Context())
		key[0] = byte(i)
		p.SendAsync(ctx, message{Key: key, Value: User{ID: i}}, func(receipt client.Receipt, err error) {
			if offsets = append(offsets, receipt.Offset); err != nil {
				t.Error(err)
			}
		})
		cancel()
	}
	check(t, p.Close(t.Context()))
	wantError(t, errorOf(p.Send(t.Context(), message{})), client.ErrClosed)
	if len(offsets) != records || requests.Load() > records/2 {
		t.Fatalf("%d callbacks after %d requests", len(offsets), requests.Load())
	}
	next := 0
	for record, err := range f.consumer(brokers, client.UntilEnd()).All(t.Context()) {
		if check(t, err); record.Value.ID != next || record.Offset != offsets[next] || record.Key[0] != byte(next) {
			t.Fatalf("record %d is %+v", next, record)
		}
		next++
	}
	if next != records {
		t.Errorf("read %d records", next)
	}
}

func TestPermanentErrorsComeAtOnceAndSpareTheRest(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	cluster, brokers := startKafka(t)
	must(kadm.NewClient(rawClient(t, cluster)).AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("2000")}}, "users"))(t)
	p := f.producer(userV1, brokers, client.Kafka(kgo.ProducerBatchCompression(kgo.NoCompression())))
	for range 10 {
		p.SendAsync(ctx, message{Value: User{Name: strings.Repeat("x", 900)}}, func(_ client.Receipt, err error) {
			if err != nil {
				t.Error(err)
			}
		})
	}
	wantError(t, errorOf(p.Send(ctx, message{Value: User{Name: strings.Repeat("x", 1990)}})), client.ErrTooLarge)
	check(t, p.Flush(ctx))
	onProduce(cluster, func(request *kmsg.ProduceRequest) (kmsg.Response, error, bool) {
		return refusal(request, kerr.TopicAuthorizationFailed), nil, true
	})
	wantError(t, errorOf(p.Send(ctx, message{})), client.ErrDenied)

	cluster.Close()
	wantError(t, errorOf(p.Send(ctx, message{Value: User{Name: strings.Repeat("x", 3000)}})), client.ErrTooLarge, "max.message.bytes")
	wantError(t, errorOf(p.Send(ctx, message{Value: User{ID: 1 << 40}})), client.ErrInvalid)
}

func TestGivingUpIsReported(t *testing.T) {
	t.Parallel()
	f := start(t)
	cluster, brokers := startKafka(t)
	ctx, giveUp := context.WithCancel(t.Context())
	onProduce(cluster, func(*kmsg.ProduceRequest) (kmsg.Response, error, bool) {
		giveUp()
		return nil, errors.New("the connection is lost"), true
	})
	p := f.producer(userV1, brokers)
	var outcomes []error
	p.SendAsync(t.Context(), message{}, func(_ client.Receipt, err error) { outcomes = append(outcomes, err) })
	if _, err := p.Send(ctx, message{}); !errors.Is(err, client.ErrRetriable) || !errors.Is(err, context.Canceled) {
		t.Errorf("Send: %v", err)
	}
	wantError(t, p.Close(ctx), client.ErrUnconfirmed)
	if len(outcomes) != 1 || !errors.Is(outcomes[0], client.ErrUnconfirmed) {
		t.Errorf("callbacks: %v", outcomes)
	}
}

func TestBadRecordsAreReportedAndPassed(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	cluster, brokers := startKafka(t)
	p, raw := f.producer(userV1, brokers), rawClient(t, cluster, kgo.TransactionalID("junk"))
	must(p.Send(ctx, message{Value: User{ID: 1}}))(t)
	must(p.Send(ctx, message{Key: []byte("k"), Tombstone: true}))(t)
	check(t, raw.BeginTransaction())
	check(t, raw.ProduceSync(ctx, kgo.StringRecord("junk"), kgo.StringRecord("\x00\x00\x00\x00\x09"), kgo.SliceRecord([]byte{}), kgo.StringRecord("\x00\x00\x00\x00\x01\x04\x00")).FirstErr())
	check(t, raw.EndTransaction(ctx, kgo.TryCommit))

	c := f.consumer(brokers, client.UntilEnd())
	must(p.Send(ctx, message{Value: User{ID: 3}}))(t) // past the end
	var got []string
	for record, err := range c.All(ctx) {
		if bad, ok := errors.AsType[*client.DecodeError](err); ok && errors.Is(err, client.ErrPermanent) {
			got = append(got, fmt.Sprint("bad ", bad.Record.Offset))
		} else {
			got = append(got, fmt.Sprint(record.Value.ID, record.Tombstone, err))
		}
	}
	if want := "[1 false <nil> 0 true <nil> bad 2 bad 3 bad 4 2 false <nil>]"; fmt.Sprint(got) != want {
		t.Errorf("got %v\nwant %v", got, want)
	}
	if _, err := c.Next(ctx); !errors.Is(err, io.EOF) {
		t.Errorf("after the end: %v", err)
	}
}

func TestARecordWaitsForTheRegistry(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	_, brokers := startKafka(t)
	impatient := *f
	impatient.Client = dial(t, []string{f.server.Addr}, client.WithRetryFor(0))
	c := impatient.consumer(brokers)
	must(f.producer(userV1, brokers).Send(ctx, message{Value: User{ID: 1}}))(t)

	intercept(f.server, "Resolve", unavailable)
	wantError(t, errorOf(c.Next(ctx)), client.ErrUnavailable, "offset 0")
	f.server.Intercept.Store(nil)
	if record := must(c.Next(ctx))(t); record.Value.ID != 1 || record.Schema.Version != 1 {
		t.Errorf("got %+v", record)
	}
}

func TestOnlyHandledRecordsAreCommitted(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	_, brokers := startKafka(t)
	p := f.producer(userV1, brokers)
	for i := range 4 {
		must(p.Send(ctx, message{Value: User{ID: i}}))(t)
	}
	var seen []int
	read := func(records int, commit bool) {
		c := f.consumer(brokers, client.Group("g"), client.Kafka(kgo.FetchMaxWait(50*time.Millisecond)))
		for range records {
			seen = append(seen, must(c.Next(ctx))(t).Value.ID)
		}
		if commit {
			check(t, c.Commit(ctx))
		}
		check(t, c.Close(ctx))
		wantError(t, errorOf(c.Next(ctx)), client.ErrClosed)
	}
	read(2, false)
	read(2, true)
	read(1, false)
	if fmt.Sprint(seen) != "[0 1 1 2 3]" {
		t.Errorf("saw %v", seen)
	}
	_, err := client.NewConsumer(ctx, f.Client, "users", avro.Binary[User](userV1), brokers, client.Kafka(kgo.ConsumerGroup("g")))
	wantError(t, err, client.ErrInvalid, "Group")
}
