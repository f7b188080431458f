package usage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A Writer is the schema that a key or value was written with, or why that cannot be said.
type Writer struct {
	Subject string `json:"subject,omitempty"`
	Version int32  `json:"version,omitempty"`
	ID      int32  `json:"id,omitempty"`
	Deleted bool   `json:"deleted,omitempty"`
	Flaw    Flaw   `json:"problem,omitempty"`
}

// A Flaw is why a key or value cannot be read with a schema.
type Flaw string

// The flaws. Only an Undecodable key or value has a known schema.
const (
	Null          Flaw = "null"
	Unframed      Flaw = "no-schema"
	UnknownSchema Flaw = "unknown-schema"
	Undecodable   Flaw = "undecodable"
)

// An Identifier says what wrote a record. An error ends the rollout.
type Identifier func(context.Context, *kgo.Record) (key, value Writer, err error)

// A RolloutQuery says what to look at. Since and Progress are optional.
type RolloutQuery struct {
	Client []kgo.Opt
	Topic  string
	// Sample bounds the offsets read for the traffic, and again those read for the groups.
	Sample int64
	// Since is where recent traffic begins. Without it, that is the latest Sample offsets.
	Since    time.Time
	Identify Identifier
	Progress func(done, total int64)
}

// A Count is the records of one writer in a sample.
type Count struct {
	Writer
	Records int64 `json:"records"`
	// Share is the writer's estimated part of the traffic, from 0 to 1. A group's counts have none.
	Share    float64   `json:"share,omitempty"`
	LastSeen time.Time `json:"lastSeen"`
}

// A Census is what a part of a topic was found to hold.
type Census struct {
	// Offsets is the size of the part, and Examined how much of that was read. Where they are
	// equal the counts are exact. Compaction and transactions leave offsets without a record.
	Offsets  int64   `json:"offsets"`
	Examined int64   `json:"examined"`
	Records  int64   `json:"records"`
	Values   []Count `json:"values"`
	Keys     []Count `json:"keys"`
	// From and To are the earliest and latest times of the records.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
}

// A Backlog is what a group has yet to read.
type Backlog struct {
	Group
	// Uncommitted counts the partitions with records in which the group has no offset. They count as wholly unread.
	Uncommitted int    `json:"uncommittedPartitions,omitempty"`
	Unread      Census `json:"unread"`
}

// A RolloutReport says which schemas a topic carries, and which its groups have yet to read.
type RolloutReport struct {
	Topic      string    `json:"topic"`
	Time       time.Time `json:"time"`
	Partitions int       `json:"partitions"`
	Traffic    Census    `json:"traffic"`
	Groups     []Backlog `json:"groups"`
	// Notes say what could not be looked at.
	Notes []string `json:"notes,omitempty"`
}

// Rollout samples a topic's committed records. It joins no group and commits nothing.
func Rollout(ctx context.Context, q RolloutQuery) (RolloutReport, error) {
	report := RolloutReport{Topic: q.Topic, Time: time.Now().UTC(), Groups: []Backlog{}}
	found, err := q.survey(ctx)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return report, fmt.Errorf("there is no topic %q on those brokers", q.Topic)
	} else if err != nil {
		return report, fmt.Errorf("ask Kafka about topic %q: %w", q.Topic, err)
	}
	if report.Partitions = len(found.whole); found.groupsErr != nil {
		report.Notes = append(report.Notes, fmt.Sprintf("Consumer groups may be missing: %v.", found.groupsErr))
	}
	traffic, runs := trafficRuns(found.recent, q.Sample), backlogRuns(found.whole, found.groups, q.Sample)
	for partition := range found.whole {
		runs[partition] = joined(slices.Concat(runs[partition], traffic[partition]))
	}
	s := &sampler{RolloutQuery: &q, tracks: map[int32]*track{}}
	if err := s.run(ctx, runs); errors.Is(err, errCutShort) {
		report.Notes = append(report.Notes, fmt.Sprintf("The newest records may be missing: %v.", err))
	} else if err != nil {
		return report, fmt.Errorf("read topic %q: %w", q.Topic, err)
	}
	report.Traffic = s.trafficCensus(found.recent, traffic)
	for _, group := range found.groups {
		report.Groups = append(report.Groups, s.backlogOf(group, found.whole))
	}
	return report, nil
}

type survey struct {
	whole, recent map[int32]extent
	groups        []Group
	groupsErr     error
}

func (q *RolloutQuery) survey(ctx context.Context) (found survey, err error) {
	client, err := kgo.NewClient(q.Client...)
	if err != nil {
		return found, err
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	ctx, cancel := context.WithTimeout(ctx, 2*kafkaPatience)
	defer cancel()
	if found.whole, err = extentsOf(ctx, admin, q.Topic); err != nil {
		return found, err
	}
	if t := (timeline{admin, q.Topic, found.whole}); q.Since.IsZero() {
		found.recent, err = t.latest(ctx, q.Sample)
	} else {
		found.recent, err = t.since(ctx, q.Since.UnixMilli())
	}
	if err == nil {
		found.groups, found.groupsErr = listGroups(ctx, admin)
		found.groups = groupsOn(found.groups, q.Topic)
	}
	return found, err
}

// trafficCensus leaves out what was read only for the groups, which would tilt the shares towards where they stand.
func (s *sampler) trafficCensus(window map[int32]extent, runs map[int32][]extent) Census {
	var c counter
	for partition, e := range window {
		t, examined := s.tracks[partition], int64(0)
		for _, run := range runs[partition] {
			examined += overlap(t.done, run)
		}
		c.Offsets, c.Examined = c.Offsets+e.size(), c.Examined+examined
		for _, found := range t.specimens {
			if slices.ContainsFunc(runs[partition], func(run extent) bool { return run.has(found.offset) }) {
				c.add(found, float64(e.size())/float64(examined))
			}
		}
	}
	return c.census()
}

func (s *sampler) backlogOf(group Group, whole map[int32]extent) Backlog {
	backlog, c := Backlog{Group: group}, counter{}
	for partition, e := range whole {
		if _, committed := group.offsets[partition]; !committed && !e.empty() {
			backlog.Uncommitted++
		}
		t, unread := s.tracks[partition], group.unread(partition, e)
		c.Offsets, c.Examined = c.Offsets+unread.size(), c.Examined+overlap(t.done, unread)
		for _, found := range t.specimens {
			if unread.has(found.offset) {
				c.add(found, 0)
			}
		}
	}
	backlog.Unread = c.census()
	return backlog
}

type counter struct {
	Census
	weight       float64
	keys, values map[Writer]*Count
}

func (c *counter) add(found specimen, weight float64) {
	at := found.time.UTC()
	if c.Records == 0 {
		c.keys, c.values, c.From, c.To = map[Writer]*Count{}, map[Writer]*Count{}, at, at
	}
	if c.Records, c.weight = c.Records+1, c.weight+weight; at.Before(c.From) {
		c.From = at
	} else if at.After(c.To) {
		c.To = at
	}
	tally := func(counts map[Writer]*Count, w Writer) {
		if counts[w] == nil {
			counts[w] = &Count{Writer: w}
		}
		count := counts[w]
		if count.Records, count.Share = count.Records+1, count.Share+weight; at.After(count.LastSeen) {
			count.LastSeen = at
		}
	}
	tally(c.keys, found.key)
	tally(c.values, found.value)
}

func (c *counter) census() Census {
	list := func(counts map[Writer]*Count) []Count {
		all := []Count{}
		for _, count := range counts {
			count.Share /= max(c.weight, 1)
			all = append(all, *count)
		}
		slices.SortFunc(all, func(a, b Count) int {
			return cmp.Or(cmp.Compare(a.Flaw, b.Flaw), strings.Compare(a.Subject, b.Subject), cmp.Compare(a.Version, b.Version), cmp.Compare(a.ID, b.ID))
		})
		return all
	}
	c.Keys, c.Values = list(c.keys), list(c.values)
	return c.Census
}
