package usage

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

const (
	// recordsPerFlush bounds the work that one replica makes for itself and the others.
	recordsPerFlush = 1000
	kafkaPatience   = 15 * time.Second
	// lastFlushPatience is how long sharing may delay a stop.
	lastFlushPatience = 500 * time.Millisecond
	longestPause      = time.Minute
)

// TopicFor names the topic of the sightings of the registry whose log is in another.
func TopicFor(logTopic string) string { return logTopic + "_usage" }

// Sharing says where replicas exchange their sightings.
type Sharing struct {
	Client []kgo.Opt
	Topic  string
	// ReplicationFactor is for a new topic. Zero means up to 3.
	ReplicationFactor int
	// Ready holds sharing back until the replica serves, so that it never slows a start.
	Ready func() bool
	// Interval is the time between writes. Zero means a second.
	Interval time.Duration
	Logger   *slog.Logger
}

// Share exchanges sightings with the other replicas until ctx ends. While the
// topic cannot be had it keeps trying, and reports say why.
func (t *Tracker) Share(ctx context.Context, s Sharing) {
	if s.Interval == 0 {
		s.Interval = time.Second
	}
	t.close("topic " + s.Topic + " has not been read yet")
	for waiting := true; waiting; {
		waiting = sleep(ctx, s.Interval/4) && !s.Ready()
	}
	var reported string
	for pause := s.Interval; ctx.Err() == nil; pause = min(2*pause, longestPause) {
		err := t.exchange(ctx, s)
		if ctx.Err() != nil {
			return
		}
		if t.Stats().Shared {
			pause, reported = s.Interval, ""
		}
		problem := fmt.Sprintf("topic %s cannot be used (%v)", s.Topic, err)
		if t.close(problem); problem != reported {
			s.Logger.Warn("sightings are not shared with other replicas", "topic", s.Topic, "cause", err)
			reported = problem
		}
		sleep(ctx, pause)
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// exchange reads the topic from its start, and then writes to it too, until either fails.
func (t *Tracker) exchange(ctx context.Context, s Sharing) error {
	client, err := kgo.NewClient(slices.Concat(s.Client, []kgo.Opt{
		kgo.DefaultProduceTopic(s.Topic), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		// A repeated record is harmless.
		kgo.DisableIdempotentWrite(), kgo.RecordDeliveryTimeout(kafkaPatience), kgo.FetchMaxBytes(1 << 20),
	})...)
	if err != nil {
		return err
	}
	closeClient := sync.OnceFunc(client.Close)
	defer closeClient()
	last, err := s.prepare(ctx, kadm.NewClient(client))
	if err != nil {
		return err
	}
	client.AddConsumePartitions(map[string]map[int32]kgo.Offset{s.Topic: {0: kgo.NewOffset().AtStart()}})
	if last < 0 {
		t.open()
	}
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return t.read(ctx, client, last) })
	both.Go(func() error { return t.write(ctx, client, s.Interval) })
	// Only closing the client ends the wait for a record in flight.
	context.AfterFunc(ctx, func() { time.AfterFunc(lastFlushPatience, closeClient) })
	return both.Wait()
}

// prepare creates the topic if need be, and returns the offset of its last record, or -1.
func (s Sharing) prepare(ctx context.Context, admin *kadm.Client) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, kafkaPatience)
	defer cancel()
	extents, err := extentsOf(ctx, admin, s.Topic)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return -1, s.create(ctx, admin)
	}
	if err != nil || extents[0].empty() {
		return -1, err
	}
	return extents[0].end - 1, nil
}

func (s Sharing) create(ctx context.Context, admin *kadm.Client) error {
	replicas := s.ReplicationFactor
	brokers, err := admin.ListBrokers(ctx)
	if err != nil {
		return err
	}
	if replicas <= 0 {
		replicas = 3
	}
	_, err = admin.CreateTopic(ctx, 1, int16(min(replicas, len(brokers))), map[string]*string{
		"cleanup.policy":      new("compact,delete"),
		"retention.ms":        new(strconv.FormatInt(retention.Milliseconds(), 10)),
		"retention.bytes":     new(strconv.Itoa(256 << 20)),
		"segment.bytes":       new(strconv.Itoa(4 << 20)),
		"delete.retention.ms": new(strconv.FormatInt((10 * time.Minute).Milliseconds(), 10)),
	}, s.Topic)
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return fmt.Errorf("create it: %w", err)
	}
	return nil
}

func (t *Tracker) read(ctx context.Context, client *kgo.Client, last int64) error {
	for {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("read it: %w", err)
		}
		for r := range fetches.RecordsAll() {
			if t.hear(r); last >= 0 && r.Offset >= last {
				t.open()
				last = -1
			}
		}
	}
}

// write flushes once more after ctx ends.
func (t *Tracker) write(ctx context.Context, client *kgo.Client, interval time.Duration) error {
	for running := true; running; {
		running = sleep(ctx, interval)
		for _, result := range client.ProduceSync(context.WithoutCancel(ctx), t.take(recordsPerFlush)...) {
			if result.Err != nil && !errors.Is(result.Err, kerr.MessageTooLarge) {
				return fmt.Errorf("write to it: %w", result.Err)
			}
		}
	}
	return ctx.Err()
}

// An extent is the offsets of a partition from start up to, but without, end.
type extent struct{ start, end int64 }

func (e extent) empty() bool { return e.end <= e.start }

// extentsOf leaves out what lies beyond an open transaction.
func extentsOf(ctx context.Context, admin *kadm.Client, topic string) (map[int32]extent, error) {
	starts, err := admin.ListStartOffsets(ctx, topic)
	if err = errors.Join(err, starts.Error()); err != nil {
		return nil, err
	}
	ends, err := admin.ListCommittedOffsets(ctx, topic)
	if err = errors.Join(err, ends.Error()); err != nil {
		return nil, err
	}
	extents := map[int32]extent{}
	for partition, end := range ends[topic] {
		extents[partition] = extent{starts[topic][partition].Offset, end.Offset}
	}
	if len(extents) == 0 {
		return nil, kerr.UnknownTopicOrPartition
	}
	return extents, nil
}
