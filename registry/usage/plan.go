package usage

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// A wide extent is sampled in up to runsPerExtent runs, each of at least shortestRun offsets, since each costs a fetch.
const (
	runsPerExtent = 20
	shortestRun   = 20
)

func (e extent) size() int64 { return max(0, e.end-e.start) }

func (e extent) has(offset int64) bool { return e.start <= offset && offset < e.end }

func sizeOf(extents map[int32]extent) (size int64) {
	for _, e := range extents {
		size += e.size()
	}
	return size
}

// spread picks about count offsets of an extent, in evenly spaced runs that take in its first and its last.
func (e extent) spread(count int64) []extent {
	count = max(count, 2)
	if e.empty() {
		return nil
	}
	if e.size() <= count {
		return []extent{e}
	}
	runs := make([]extent, min(runsPerExtent, max(2, count/shortestRun)))
	n := int64(len(runs))
	length := count / n
	for i := range runs {
		start := e.start + (e.size()-length)*int64(i)/(n-1)
		runs[i] = extent{start, start + length}
	}
	return runs
}

// joined sorts runs, and makes one of those that touch.
func joined(runs []extent) (result []extent) {
	slices.SortFunc(runs, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	for _, run := range runs {
		if last := len(result) - 1; last >= 0 && run.start <= result[last].end {
			result[last].end = max(result[last].end, run.end)
		} else {
			result = append(result, run)
		}
	}
	return result
}

// overlap counts the offsets of an extent that lie in runs, which must not overlap each other.
func overlap(runs []extent, e extent) (count int64) {
	for _, run := range runs {
		count += extent{max(run.start, e.start), min(run.end, e.end)}.size()
	}
	return count
}

// trafficRuns samples each partition's window in proportion to its size.
func trafficRuns(window map[int32]extent, budget int64) map[int32][]extent {
	fraction, runs := min(1, float64(budget)/float64(max(1, sizeOf(window)))), map[int32][]extent{}
	for partition, e := range window {
		runs[partition] = e.spread(int64(fraction * float64(e.size())))
	}
	return runs
}

// unread is what a group has yet to read of a partition. Without a commit, that is all of it.
func (g *Group) unread(partition int32, whole extent) extent {
	return extent{max(whole.start, g.offsets[partition]), whole.end}
}

// backlogRuns cuts the partitions where the groups stand, and shares the budget among the
// pieces so that short ones are read whole, however far behind another group may be.
func backlogRuns(whole map[int32]extent, groups []Group, budget int64) map[int32][]extent {
	type piece struct {
		extent
		partition int32
	}
	var pieces []piece
	for _, partition := range slices.Sorted(maps.Keys(whole)) {
		cuts := []int64{whole[partition].end}
		for _, group := range groups {
			cuts = append(cuts, min(group.unread(partition, whole[partition]).start, cuts[0]))
		}
		slices.Sort(cuts)
		cuts = slices.Compact(cuts)
		for i := range cuts[1:] {
			pieces = append(pieces, piece{extent{cuts[i], cuts[i+1]}, partition})
		}
	}
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(a.size(), b.size()) })
	runs := map[int32][]extent{}
	for i, p := range pieces {
		count := min(p.size(), budget/int64(len(pieces)-i))
		runs[p.partition], budget = append(runs[p.partition], p.spread(count)...), budget-count
	}
	return runs
}

// A timeline finds the part of a topic that was written after a time.
type timeline struct {
	admin *kadm.Client
	topic string
	whole map[int32]extent
}

func (t timeline) since(ctx context.Context, unixMilli int64) (map[int32]extent, error) {
	if unixMilli <= 0 {
		return t.whole, nil
	}
	firsts, err := t.admin.ListOffsetsAfterMilli(ctx, unixMilli, t.topic)
	window := map[int32]extent{}
	for partition, whole := range t.whole {
		window[partition] = extent{max(whole.start, firsts[t.topic][partition].Offset), whole.end}
	}
	return window, errors.Join(err, firsts.Error())
}

// latest finds the topic's latest count offsets, or a few more. It goes by time, as
// the same number from each partition would let an idle one pass for recent.
func (t timeline) latest(ctx context.Context, count int64) (map[int32]extent, error) {
	// Enough has been written since the time early, and too little since late.
	window, early, late := t.whole, int64(0), time.Now().UnixMilli()+1
	for step := int64(1000); sizeOf(window) > count+count/20 && late-early > 1; step = min(4*step, late) {
		// Stepping back from the present keeps the search out of old segments.
		at := max(late-step, (early+late)/2)
		tried, err := t.since(ctx, at)
		if err != nil {
			return nil, err
		}
		if sizeOf(tried) >= count {
			window, early = tried, at
		} else {
			late = at
		}
	}
	return window, nil
}
