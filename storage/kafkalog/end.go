package kafkalog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The timestamps by which ListOffsets names the two ends of a partition.
const (
	latest   = -1
	earliest = -2
)

// witnessPatience is how long End waits for one replica to confirm the leader.
const witnessPatience = 250 * time.Millisecond

// End returns the partition's high watermark.
//
// A partition leader that is cut off from the controller does not know that it
// has been replaced. So another in-sync replica is asked at the same moment: to
// commit anything, a new leader must have told it the new epoch.
func (l *Log) End(ctx context.Context) (end int64, err error) {
	known := l.knownEnd.Load()
	err = l.retry(ctx, l.config.timing.patience, func(ctx context.Context) error {
		return l.viaLeader(ctx, func(r *route) (err error) {
			end, err = l.confirmedEnd(ctx, r)
			if err == nil && end < known {
				return l.shrunk(end, known)
			}
			return err
		})
	})
	if err != nil {
		return 0, err
	}
	l.shrunkSince.Store(nil)
	l.raiseKnownEnd(end)
	return end, nil
}

// shrunk takes an end below a known one for a stale answer at first, and for the truth if it lasts.
func (l *Log) shrunk(end, known int64) error {
	l.shrunkSince.CompareAndSwap(nil, new(time.Now()))
	if since := l.shrunkSince.Load(); since != nil && time.Since(*since) > l.config.timing.absence {
		return l.lose("was cut back to offset %d after it had reached %d", end, known)
	}
	return fmt.Errorf("its leader says that it ends at offset %d, but it has reached %d: %w", end, known, kerr.OffsetNotAvailable)
}

func (l *Log) raiseKnownEnd(end int64) {
	for known := l.knownEnd.Load(); end > known && !l.knownEnd.CompareAndSwap(known, end); {
		known = l.knownEnd.Load()
	}
}

func (l *Log) confirmedEnd(ctx context.Context, r *route) (int64, error) {
	if len(r.witnesses) == 0 {
		return l.listOffset(ctx, r.leader, r.epoch, latest)
	}
	objection := make(chan error, 1)
	go func() { objection <- l.askWitness(ctx, r) }()
	end, err := l.listOffset(ctx, r.leader, r.epoch, latest)
	if err != nil {
		return 0, err
	}
	return end, <-objection
}

// askWitness returns an error if a replica knows a later leader epoch. One that
// does not answer is passed over, or a dead follower would stop every read.
func (l *Log) askWitness(ctx context.Context, r *route) error {
	for range r.witnesses {
		turn := l.witness.Load()
		limited, cancel := context.WithTimeout(ctx, witnessPatience)
		_, err := l.listOffset(limited, r.witnesses[int(uint32(turn))%len(r.witnesses)], r.epoch, latest)
		cancel()
		switch {
		case errors.Is(err, kerr.FencedLeaderEpoch):
			return err
		case err == nil, errors.Is(err, kerr.NotLeaderForPartition):
			return nil
		}
		l.witness.CompareAndSwap(turn, turn+1)
	}
	return ctx.Err()
}

// listOffset travels on the connection for short requests, which no fetch or produce blocks.
func (l *Log) listOffset(ctx context.Context, broker, epoch int32, which int64) (int64, error) {
	req := kmsg.NewPtrListOffsetsRequest()
	req.TimeoutMillis = 0 // only for remote storage, and it would be added to the read timeout
	req.Topics = []kmsg.ListOffsetsRequestTopic{{
		Topic:      l.config.Topic,
		Partitions: []kmsg.ListOffsetsRequestTopicPartition{{CurrentLeaderEpoch: epoch, Timestamp: which, MaxNumOffsets: 1}},
	}}
	resp, err := req.RequestWith(ctx, l.client.Broker(int(broker)))
	if err != nil {
		return 0, err
	}
	if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
		return 0, errMalformed
	}
	p := resp.Topics[0].Partitions[0]
	return p.Offset, kerr.ErrorForCode(p.ErrorCode)
}
