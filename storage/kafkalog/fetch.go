package kafkalog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/schemalog/schemalog/storage"
)

const (
	// Two fetches are in memory at a time. The small size is for compressed
	// data, which swells, and for a link that may be too slow for the large.
	largeFetch = 2 << 20
	smallFetch = 512 << 10

	// longPoll is the broker's wait for new records, and shortPoll for those that it should already have.
	longPoll  = 500 * time.Millisecond
	shortPoll = 20 * time.Millisecond
	// echoPause spaces out the fetches of a process that is writing. They bring
	// back what it has already, and would double the broker's work for each write.
	echoPause = 5 * time.Millisecond

	// emptyTailProofs is how many fetches in a row must find nothing below
	// the high watermark to show that compaction has left nothing there.
	emptyTailProofs = 3
	// briefAbsence is too short to miss a tombstone in, whatever the topic says.
	briefAbsence = 2 * longPoll
	maxAnchors   = 64
)

// A fetcher reads the partition from one offset on.
type fetcher struct {
	log  *Log
	next int64
	// lastEpoch is the leader epoch of the record before next, or -1. With it the
	// broker can tell that the log was cut back and has since grown past next again.
	lastEpoch    int32
	watermark    int64
	size         int32
	emptyFetches int
	// failed says that the last fetch did, so the next should show a recovery soon.
	failed bool
	// away is the longest absence since the reader was last caught up.
	away time.Duration
	// anchors has the offsets of a few early records that are the latest for
	// their keys. Compaction keeps those, so if they go, the log was truncated.
	anchors      map[string]int64
	decompressor kgo.Decompressor
}

func newFetcher(l *Log, from int64) *fetcher {
	return &fetcher{log: l, next: from, lastEpoch: -1, size: largeFetch, anchors: map[string]int64{}, decompressor: kgo.DefaultDecompressor()}
}

// run sends chunks until ctx ends or the reader is stale.
func (f *fetcher) run(ctx context.Context, chunks chan<- chunk) error {
	for sent, appends := f.next, f.log.appends.Load(); ; {
		records, err := f.fetchUntilAnswered(ctx)
		if err != nil {
			return err
		}
		if f.next == sent {
			continue
		}
		select {
		case chunks <- chunk{records, f.next}:
			sent = f.next
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if before := appends; f.next >= f.watermark {
			if appends = f.log.appends.Load(); appends != before {
				time.Sleep(echoPause)
			}
		}
	}
}

func (f *fetcher) fetchUntilAnswered(ctx context.Context) ([]*kgo.Record, error) {
	l, from := f.log, f.next
	for failures := 1; ; failures++ {
		var records []*kgo.Record
		err := l.viaLeader(ctx, func(r *route) (err error) {
			records, err = f.fetch(ctx, r)
			return err
		})
		if f.failed = err != nil; !f.failed {
			away, recovered := l.health.succeed()
			if recovered {
				l.config.Logger.Info("following the topic again", "offset", from)
			}
			return records, f.checkAbsence(ctx, away, from, len(records))
		}
		if failures > 1 && ctx.Err() == nil && l.life.Err() == nil && l.health.fail(l.explain(err)) {
			l.config.Logger.Warn("cannot follow the topic", "offset", from, "error", l.explain(err))
		}
		f.size, f.emptyFetches = smallFetch, 0
		if err := backOff(ctx, failures); err != nil {
			return nil, err
		}
	}
}

// checkAbsence returns [storage.ErrStale] if offsets are missing from what
// was written while the reader was away for longer than tombstones last.
func (f *fetcher) checkAbsence(ctx context.Context, away time.Duration, from int64, count int) error {
	f.away = max(f.away, away)
	if f.away > briefAbsence && from > 0 && f.next-from > int64(count) {
		if retention := f.log.deleteRetention(ctx); f.away > retention {
			return fmt.Errorf("%w: topic %s was not read for %v, and its delete.retention.ms is %v",
				storage.ErrStale, f.log.config.Topic, f.away.Round(time.Second), retention)
		}
		f.away = 0
	}
	// The answer that ends an absence may date from before it, so only a prompt one shows the end.
	if f.next >= f.watermark && away <= briefAbsence {
		f.away = 0
	}
	return nil
}

// fetch makes one request and advances past what it brings.
func (f *fetcher) fetch(ctx context.Context, r *route) ([]*kgo.Record, error) {
	p, throttled, err := f.request(ctx, r)
	switch {
	case err != nil, p == nil:
		return nil, err
	case p.ErrorCode == kerr.OffsetOutOfRange.Code:
		return nil, f.outOfRange(ctx, r)
	case p.ErrorCode != 0:
		return nil, kerr.ErrorForCode(p.ErrorCode)
	case p.DivergingEpoch.EndOffset >= 0 && p.DivergingEpoch.EndOffset < f.next:
		return nil, f.log.lose("was cut back to offset %d after %d had been read", p.DivergingEpoch.EndOffset, f.next)
	case p.DivergingEpoch.EndOffset >= 0:
		f.lastEpoch = -1
		return nil, nil
	}
	records, err := f.decode(p)
	if err != nil {
		return nil, err
	}
	if len(p.RecordBatches) > 0 || throttled || p.PreferredReadReplica >= 0 || p.HighWatermark != f.watermark {
		f.emptyFetches = 0
	} else if f.next < f.watermark {
		if f.emptyFetches++; f.emptyFetches >= emptyTailProofs {
			f.next, f.lastEpoch = f.watermark, -1
		}
	}
	f.watermark = p.HighWatermark
	f.log.raiseKnownEnd(f.next)
	return records, f.checkAnchors(records, p.LogStartOffset)
}

// request returns no partition if the broker sent none, as it does to throttle.
func (f *fetcher) request(ctx context.Context, r *route) (p *kmsg.FetchResponseTopicPartition, throttled bool, err error) {
	l, wait := f.log, longPoll
	if f.next < f.watermark || f.failed {
		wait = shortPoll
	}
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.CurrentLeaderEpoch, partition.LastFetchedEpoch = r.epoch, f.lastEpoch
	partition.FetchOffset, partition.PartitionMaxBytes = f.next, f.size
	req := kmsg.NewPtrFetchRequest()
	req.MaxWaitMillis, req.MinBytes, req.MaxBytes = int32(wait.Milliseconds()), 1, f.size
	req.Topics = []kmsg.FetchRequestTopic{{Topic: l.config.Topic, TopicID: l.topicID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}

	l.health.expectAnswerBy(time.Now().Add(wait))
	resp, err := req.RequestWith(ctx, l.client.Broker(int(r.leader)))
	if err != nil {
		return nil, false, err
	}
	if len(resp.Topics) == 1 && len(resp.Topics[0].Partitions) == 1 {
		p = &resp.Topics[0].Partitions[0]
	} else if resp.ThrottleMillis == 0 && resp.ErrorCode == 0 {
		return nil, false, errMalformed
	}
	return p, resp.ThrottleMillis > 0, kerr.ErrorForCode(resp.ErrorCode)
}

func (f *fetcher) decode(p *kmsg.FetchResponseTopicPartition) ([]*kgo.Record, error) {
	swelling := 0
	options := kgo.ProcessFetchPartitionOpts{Offset: f.next}
	decoded, next := kgo.ProcessFetchPartition(options, p, f.decompressor, func(m kgo.FetchBatchMetrics) {
		swelling += m.UncompressedBytes - m.CompressedBytes
	})
	if decoded.Err != nil {
		return nil, fmt.Errorf("the records from offset %d on cannot be decoded (%w): %w", f.next, decoded.Err, kerr.CorruptMessage)
	}
	f.size = largeFetch
	if swelling > len(p.RecordBatches) {
		f.size = smallFetch
	}
	if next > f.next {
		f.next, f.lastEpoch = next, -1
		if n := len(decoded.Records); n > 0 && decoded.Records[n-1].Offset+1 == next {
			f.lastEpoch = decoded.Records[n-1].LeaderEpoch
		}
	}
	return decoded.Records, nil
}

// outOfRange finds out at which end the offset has left the log.
func (f *fetcher) outOfRange(ctx context.Context, r *route) error {
	l := f.log
	start, startErr := l.listOffset(ctx, r.leader, r.epoch, earliest)
	end, endErr := l.confirmedEnd(ctx, r)
	switch {
	case startErr != nil || endErr != nil:
		return errors.Join(startErr, endErr)
	case f.next == 0 && start > 0:
		f.next = start
		return nil
	case f.next < start:
		return l.lose("was truncated: it starts at offset %d, and reading had reached only %d", start, f.next)
	case f.next > end:
		return l.lose("was cut back to offset %d after %d had been read", end, f.next)
	}
	f.lastEpoch = -1 // the broker cannot place that epoch
	return kerr.OffsetNotAvailable
}

// checkAnchors notices records deleted behind the reader. The start offset alone
// does not show that: some brokers also move it when they compact.
func (f *fetcher) checkAnchors(records []*kgo.Record, start int64) error {
	for _, r := range records {
		if _, held := f.anchors[string(r.Key)]; held && r.Value == nil {
			delete(f.anchors, string(r.Key))
		} else if held || len(f.anchors) < maxAnchors && len(r.Value) > 0 && r.Key != nil {
			f.anchors[string(r.Key)] = r.Offset
		}
	}
	if start <= 0 || f.next < f.watermark {
		return nil
	}
	for _, offset := range f.anchors {
		if offset < start {
			return f.log.lose("was truncated: its records before offset %d have been deleted", start)
		}
	}
	return nil
}
