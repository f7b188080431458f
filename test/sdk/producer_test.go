//go:build integration

package sdk

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/client/avro"
	"github.com/schemalog/schemalog/test/harness"
)

// A sender sends numbered users under one name until it is told to stop, and keeps their receipts.
type sender struct {
	name      string
	confirmed atomic.Int64
	mu        sync.Mutex
	receipts  map[int]client.Receipt
	sent      int
}

func (s *sender) run(ctx context.Context, t *testing.T, send func(client.Message[User], func(client.Receipt, error))) {
	for ; ctx.Err() == nil; s.sent++ {
		id := s.sent
		send(client.Message[User]{Key: fmt.Append(nil, id%7), Value: User{ID: id, Name: s.name}}, func(receipt client.Receipt, err error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			if _, again := s.receipts[id]; again || err != nil {
				t.Errorf("%s %d: called back again: %v, error: %v", s.name, id, again, err)
			}
			s.receipts[id] = receipt
			s.confirmed.Add(1)
		})
		time.Sleep(time.Millisecond)
	}
}

func TestSendsAcrossABrokerRestart(t *testing.T) {
	t.Parallel()
	ctx, broker := t.Context(), harness.StartBroker(t, harness.BrokerConfig{})
	registry, topic := dial(t, harness.StartReplica(t, harness.ReplicaConfig{})), newTopic(t, broker.Addr, 3)
	producer := must(client.NewProducer(ctx, registry, topic.Name, avro.Binary[User](userV1), client.Brokers(broker.Addr)))(t)

	senders := map[string]*sender{}
	sending, stop := context.WithCancel(ctx)
	defer stop()
	var running sync.WaitGroup
	for name, send := range map[string]func(client.Message[User], func(client.Receipt, error)){
		"Send":      func(m client.Message[User], done func(client.Receipt, error)) { done(producer.Send(ctx, m)) },
		"SendAsync": func(m client.Message[User], done func(client.Receipt, error)) { producer.SendAsync(ctx, m, done) },
	} {
		s := &sender{name: name, receipts: map[int]client.Receipt{}}
		senders[name] = s
		running.Go(func() { s.run(sending, t, send) })
	}
	awaitProgress := func() {
		for _, s := range senders {
			goal := s.confirmed.Load() + 30
			harness.Eventually(t, func() error {
				if s.confirmed.Load() < goal {
					return fmt.Errorf("%s has %d records confirmed", s.name, s.confirmed.Load())
				}
				return nil
			})
		}
	}
	awaitProgress()
	broker.Kill()

	// With no broker to ask, this can only have failed at once.
	_, err := producer.Send(ctx, client.Message[User]{Value: User{Name: strings.Repeat("x", 2<<20)}})
	if !errors.Is(err, client.ErrTooLarge) || !errors.Is(err, client.ErrPermanent) || errors.Is(err, client.ErrRetriable) {
		t.Errorf("an oversized record: %v", err)
	}

	broker.Restart(t)
	awaitProgress()
	stop()
	running.Wait()
	harness.Must(t, producer.Close(ctx))
	checkDelivered(t, must(client.NewConsumer(ctx, registry, topic.Name, avro.Binary[User](userV2), client.Brokers(broker.Addr), client.UntilEnd()))(t), senders)
}

// checkDelivered wants each record once, where its receipt says, and in order within its partition.
func checkDelivered(t *testing.T, consumer *client.Consumer[User], senders map[string]*sender) {
	defer consumer.Close(t.Context())
	read, next := map[string]int{}, map[string]int{}
	for record, err := range consumer.All(t.Context()) {
		harness.Must(t, err)
		user, stream := record.Value, fmt.Sprint(record.Value.Name, record.Partition)
		if receipt := senders[user.Name].receipts[user.ID]; receipt != (client.Receipt{Partition: record.Partition, Offset: record.Offset}) || user.ID < next[stream] {
			t.Fatalf("%+v is at %d/%d, after ID %d; its receipt says %+v", user, record.Partition, record.Offset, next[stream]-1, receipt)
		}
		read[user.Name]++
		next[stream] = user.ID + 1
	}
	for name, s := range senders {
		if t.Logf("%s: %d records", name, s.sent); read[name] != s.sent || len(s.receipts) != s.sent {
			t.Errorf("%s: sent %d, confirmed %d, read %d", name, s.sent, len(s.receipts), read[name])
		}
	}
}

func TestAnIncompatibleProducerIsRefusedAtCreation(t *testing.T) {
	t.Parallel()
	ctx, replica, topic := t.Context(), harness.StartReplica(t, harness.ReplicaConfig{}), harness.NewTopic(t, harness.Brokers(t))
	replica.Register(t, topic.Name+"-value", userV1)
	type changed struct{ ID, Name string }
	_, err := client.NewProducer(ctx, dial(t, replica), topic.Name, avro.Binary[changed](userText), client.Brokers(topic.Brokers))
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok || !errors.Is(err, client.ErrIncompatible) || refusal.Findings[0].GetPath() != "User.id" {
		t.Fatalf("got %v", err)
	}
	if versions := replica.Get(t, "/subjects/"+topic.Name+"-value/versions"); versions != "[1]" || topic.Exists(t) {
		t.Errorf("the refusal left the versions %s, or a topic", versions)
	}
}
