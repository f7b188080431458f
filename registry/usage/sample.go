package usage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// maxSampleBytes bounds the keys and values that one rollout examines.
const maxSampleBytes = 1 << 30

// A specimen is what was found at one offset.
type specimen struct {
	offset     int64
	time       time.Time
	key, value Writer
}

// A track is the sampling of one partition.
type track struct {
	// ahead are the runs yet to read, and done those that have been.
	ahead, done []extent
	specimens   []specimen
}

// advance notes that nothing is left to read before an offset, and returns how many wanted offsets that settles.
func (t *track) advance(next int64) (settled int64) {
	for len(t.ahead) > 0 && t.ahead[0].start < next {
		run := &t.ahead[0]
		part := extent{run.start, min(run.end, next)}
		if last := len(t.done) - 1; last >= 0 && t.done[last].end == part.start {
			t.done[last].end = part.end
		} else {
			t.done = append(t.done, part)
		}
		if settled, run.start = settled+part.size(), part.end; run.empty() {
			t.ahead = t.ahead[1:]
		}
	}
	return settled
}

// A sampler reads runs of a topic. It is in no group, so it cannot move an offset.
type sampler struct {
	*RolloutQuery
	tracks             map[int32]*track
	wanted, read, size int64
}

var errCutShort = errors.New("the sample was cut short")

func (s *sampler) run(ctx context.Context, runs map[int32][]extent) error {
	starts := map[int32]kgo.Offset{}
	for partition, ahead := range runs {
		if s.tracks[partition] = (&track{ahead: ahead}); len(ahead) > 0 {
			starts[partition] = kgo.NewOffset().At(ahead[0].start)
		}
		for _, run := range ahead {
			s.wanted += run.size()
		}
	}
	if s.wanted == 0 {
		return nil
	}
	client, err := kgo.NewClient(slices.Concat(s.Client, []kgo.Opt{
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{s.Topic: starts}), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		// A transaction's marker shows that its aborted records have been passed.
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
		kgo.FetchMaxPartitionBytes(256 << 10), kgo.FetchMaxBytes(8 << 20), kgo.FetchMaxWait(100 * time.Millisecond),
	})...)
	if err != nil {
		return err
	}
	defer client.Close()
	for s.read < s.wanted && err == nil {
		if s.size > maxSampleBytes {
			return fmt.Errorf("%w at %d MiB", errCutShort, maxSampleBytes>>20)
		}
		if err = s.poll(ctx, client); s.Progress != nil {
			s.Progress(s.read, s.wanted)
		}
	}
	return err
}

func (s *sampler) poll(ctx context.Context, client *kgo.Client) error {
	waiting, cancel := context.WithTimeout(ctx, kafkaPatience)
	defer cancel()
	fetches := client.PollFetches(waiting)
	switch err := fetches.Err(); {
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil && s.read > 0:
		return fmt.Errorf("%w, as Kafka sent nothing more for %s", errCutShort, kafkaPatience)
	case err != nil:
		return err
	}
	reached := map[int32]int64{}
	for r := range fetches.RecordsAll() {
		if err := s.examine(ctx, r); err != nil {
			return err
		}
		reached[r.Partition] = r.Offset + 1
	}
	seeks := map[int32]kgo.EpochOffset{}
	for partition, next := range reached {
		if ahead := s.tracks[partition].ahead; len(ahead) == 0 {
			client.PauseFetchPartitions(map[string][]int32{s.Topic: {partition}})
		} else if ahead[0].start > next {
			seeks[partition] = kgo.EpochOffset{Epoch: -1, Offset: ahead[0].start}
		}
	}
	if len(seeks) > 0 {
		client.SetOffsets(map[string]map[int32]kgo.EpochOffset{s.Topic: seeks})
	}
	return nil
}

func (s *sampler) examine(ctx context.Context, r *kgo.Record) error {
	t := s.tracks[r.Partition]
	s.read += t.advance(r.Offset)
	if len(t.ahead) == 0 || !t.ahead[0].has(r.Offset) {
		return nil
	}
	if s.read += t.advance(r.Offset + 1); r.Attrs.IsControl() {
		return nil
	}
	key, value, err := s.Identify(ctx, r)
	s.size += int64(len(r.Key) + len(r.Value))
	t.specimens = append(t.specimens, specimen{r.Offset, r.Timestamp, key, value})
	return err
}
