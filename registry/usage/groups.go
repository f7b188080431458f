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
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

// A Group is a consumer group on one topic.
type Group struct {
	Name  string `json:"name"`
	Topic string `json:"-"`
	// State is Kafka's word: Stable for a group that runs, Empty for one without members.
	State string `json:"state"`
	// offsets has the next offset to read in each partition that has a commit.
	offsets map[int32]int64
}

// TopicsOf lists the topics that a subject is associated with, and the one that its name stands for.
func TopicsOf(v registry.View, subject string) (topics []string) {
	for _, a := range v.Associations(registry.AssociationQuery{Subject: subject}) {
		topics = append(topics, a.Name)
	}
	_, name := record.Split(subject)
	for _, suffix := range [...]string{"-value", "-key"} {
		if topic, ok := strings.CutSuffix(name, suffix); ok && topic != "" {
			topics = append(topics, topic)
		}
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

// listGroups finds each group that has committed an offset of a topic, or has been assigned
// one of its partitions, by name. With an error, it returns those that it could find.
func listGroups(ctx context.Context, admin *kadm.Client) (found []Group, err error) {
	listed, err := admin.ListGroups(ctx)
	var names []string
	for name, group := range listed {
		if group.ProtocolType == "consumer" || group.ProtocolType == "" {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil, err
	}
	// Groups of the newer protocol cannot be described this way, and show by their commits alone.
	described, _ := admin.DescribeGroups(ctx, names...)
	for name, reply := range admin.FetchManyOffsets(ctx, names...) {
		if reply.Err != nil && err == nil {
			err = fmt.Errorf("the offsets of a group cannot be read: %w", reply.Err)
		}
		for topic, offsets := range positions(described[name], reply.Fetched) {
			found = append(found, Group{name, topic, listed[name].State, offsets})
		}
	}
	slices.SortFunc(found, func(a, b Group) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Topic, b.Topic))
	})
	return found, err
}

func positions(group kadm.DescribedGroup, commits kadm.OffsetResponses) map[string]map[int32]int64 {
	topics := map[string]map[int32]int64{}
	for topic := range group.AssignedPartitions() {
		topics[topic] = map[int32]int64{}
	}
	commits.Each(func(commit kadm.OffsetResponse) {
		if commit.Err != nil || commit.At < 0 {
			return
		}
		if topics[commit.Topic] == nil {
			topics[commit.Topic] = map[int32]int64{}
		}
		topics[commit.Topic][commit.Partition] = commit.At
	})
	return topics
}

func groupsOn(all []Group, topics ...string) (found []Group) {
	for _, group := range all {
		if slices.Contains(topics, group.Topic) {
			found = append(found, group)
		}
	}
	return found
}

const (
	// groupsFreshFor keeps callers from turning their requests into load on Kafka.
	groupsFreshFor = 5 * time.Second
	groupsPatience = 3 * time.Second
)

// Groups tells a server which consumer groups read a topic. It connects only to answer.
type Groups struct {
	client []kgo.Opt
	// turn is a lock that a context can give up on.
	turn    chan struct{}
	all     []Group
	err     error
	expires time.Time
}

// NewGroups returns the groups that a Kafka client may describe.
func NewGroups(client []kgo.Opt) *Groups {
	return &Groups{client: client, turn: make(chan struct{}, 1)}
}

// On lists the groups on any of the topics. With an error, it returns those that it could find.
func (g *Groups) On(ctx context.Context, topics []string) ([]Group, error) {
	if g == nil {
		return nil, errors.New("this registry is not connected to Kafka; `schemalog rollout TOPIC --brokers …` lists them")
	}
	select {
	case g.turn <- struct{}{}:
		defer func() { <-g.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if time.Now().After(g.expires) {
		g.all, g.err = g.list(context.WithoutCancel(ctx))
		g.expires = time.Now().Add(groupsFreshFor)
	}
	return groupsOn(g.all, topics...), g.err
}

func (g *Groups) list(ctx context.Context) ([]Group, error) {
	client, err := kgo.NewClient(g.client...)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, groupsPatience)
	defer cancel()
	return listGroups(ctx, kadm.NewClient(client))
}
