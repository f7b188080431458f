package kafkalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/schemalog/schemalog/storage"
)

// routeLifetime bounds how long a deposed partition leader that still answers can mislead a reader.
const routeLifetime = 5 * time.Second

// A route says where the partition is.
type route struct {
	leader, epoch int32
	// witnesses are the other in-sync replicas.
	witnesses []int32
	// failed is set once a request on this route has failed.
	failed atomic.Bool
}

// A layout is what a broker's metadata says of the topic.
type layout struct {
	cluster                       string
	brokers, partitions, replicas int
	topicID                       [16]byte
	route                         *route
}

var errMalformed = errors.New("the broker's reply does not cover the topic")

// describe asks any broker about the topic. It never causes it to be created.
func (l *Log) describe(ctx context.Context) (layout, error) {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{{Topic: &l.config.Topic}}
	resp, err := req.RequestWith(ctx, l.client)
	if err != nil {
		return layout{}, err
	}
	if len(resp.Topics) != 1 || len(resp.Brokers) == 0 {
		return layout{}, errMalformed
	}
	topic := resp.Topics[0]
	found := layout{brokers: len(resp.Brokers), partitions: len(topic.Partitions), topicID: topic.TopicID}
	if resp.ClusterID != nil {
		found.cluster = *resp.ClusterID
	}
	if err := kerr.ErrorForCode(topic.ErrorCode); err != nil {
		return found, err
	}
	for _, p := range topic.Partitions {
		if p.Partition == 0 && p.Leader >= 0 {
			others := slices.DeleteFunc(p.ISR, func(id int32) bool { return id == p.Leader })
			found.route = &route{leader: p.Leader, epoch: p.LeaderEpoch, witnesses: others}
			found.replicas = len(p.Replicas)
			return found, nil
		}
	}
	return found, kerr.LeaderNotAvailable
}

// find describes the topic, riding out passing faults. Its absence is one of
// them only if it is expected, just after its creation.
func (l *Log) find(ctx context.Context, expected bool) (found layout, err error) {
	err = l.retry(ctx, l.config.timing.patience, func(ctx context.Context) (err error) {
		found, err = l.describe(ctx)
		if errors.Is(err, kerr.UnknownTopicOrPartition) && !expected {
			return storage.Unusable(fmt.Errorf("%s: %w: check its name and the brokers", l.config.Topic, ErrNoTopic))
		}
		return err
	})
	return found, err
}

// currentRoute returns the route, and looks it up again if it has failed.
func (l *Log) currentRoute(ctx context.Context) (*route, error) {
	if r := l.route.Load(); !r.failed.Load() {
		return r, nil
	}
	select {
	case l.routing <- struct{}{}:
		defer func() { <-l.routing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if r := l.route.Load(); !r.failed.Load() {
		return r, nil
	}
	return l.reroute(ctx)
}

// renewRoutes looks for a moved partition now and then, out of any request's way.
func (l *Log) renewRoutes(ctx context.Context) {
	ticker := time.NewTicker(routeLifetime)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		select {
		case l.routing <- struct{}{}:
			_, _ = l.reroute(ctx) // the old route stays; if it is bad, its own requests will say so
			<-l.routing
		default:
		}
	}
}

// reroute finds the partition's leader, and checks that the topic is still the one that was opened.
func (l *Log) reroute(ctx context.Context) (*route, error) {
	found, err := l.describe(ctx)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		// A broker that has just started may not have heard of the topic yet.
		if l.missingSince.IsZero() {
			l.missingSince = time.Now()
		} else if time.Since(l.missingSince) > l.config.timing.absence {
			return nil, l.lose("has been deleted")
		}
		return nil, err
	}
	l.missingSince = time.Time{}
	if none := [16]byte{}; found.topicID != l.topicID && found.topicID != none && l.topicID != none {
		return nil, l.lose("has been deleted and created again")
	}
	if err != nil {
		return nil, err
	}
	if known := l.route.Load(); found.route.epoch < known.epoch && l.topicID != [16]byte{} {
		return nil, fmt.Errorf("a broker still names leader epoch %d, after %d: %w", found.route.epoch, known.epoch, kerr.FencedLeaderEpoch)
	}
	l.route.Store(found.route)
	return found.route, nil
}

// viaLeader makes one try on the current route, and drops the route if that fails.
func (l *Log) viaLeader(ctx context.Context, try func(*route) error) error {
	r, err := l.currentRoute(ctx)
	if err != nil {
		return err
	}
	if err = try(r); err != nil && !errors.Is(err, context.Canceled) {
		r.failed.Store(true)
	}
	return err
}
