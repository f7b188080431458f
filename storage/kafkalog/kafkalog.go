// Package kafkalog keeps a registry's log in a compacted Kafka topic of one
// partition, in a form that Confluent's registry and Karapace can share.
//
// Writers are fenced by the broker: all of them use one producer ID, and each
// claim raises its epoch. franz-go supplies connections, TLS, SASL and batch
// decoding. Fetches and produces are sent by hand, because its consumer hides a
// truncated or recreated topic and its producer answers a fence by carrying on.
package kafkalog

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/schemalog/schemalog/storage"
)

// Config says which topic holds the log.
type Config struct {
	// Client has the brokers, TLS and SASL: see package kafkaconf.
	Client []kgo.Opt
	Topic  string
	// Node names this process in the barriers that it writes.
	Node string

	// MayCreate is asked before an absent topic is created. Its error is Open's.
	MayCreate func(context.Context) error
	// ReplicationFactor is for a new topic: 3 if zero, and never more than there are brokers.
	ReplicationFactor int
	// TopicConfig holds further settings for a new topic.
	TopicConfig map[string]string
	// SkipChecks accepts a topic whatever its cleanup policy, even if its settings may not be read.
	SkipChecks bool

	// KeepAlive is how often an idle writer writes, so that the broker does not
	// forget the fence: 10 minutes if zero. Keep it well under producer.id.expiration.ms.
	KeepAlive time.Duration
	// Logger, if set, hears of faults and unsafe settings.
	Logger *slog.Logger

	timing timing // tests shorten it
}

// timing holds the waits that tests cannot sit out.
type timing struct {
	// patience is how long Open and End ride out passing faults.
	patience time.Duration
	// silence is how overdue a fetch may be before that counts as a fault.
	silence time.Duration
	// absence is how long brokers must deny the topic, or its end, before that is believed.
	absence time.Duration
}

var defaultTiming = timing{patience: 5 * time.Second, silence: 2 * time.Second, absence: 3 * time.Second}

const (
	defaultKeepAlive = 10 * time.Minute
	// replyTimeout is how long past a request's own timeout a connection may stay silent.
	replyTimeout = 5 * time.Second
	// idleTimeout is under the brokers' ten minutes and the four of common load balancers.
	idleTimeout = 3 * time.Minute
	// batchCeiling keeps a batch well under the 100 MB that a broker takes in one request.
	batchCeiling = 64 << 20
)

// ErrNoTopic means that the topic does not exist.
var ErrNoTopic = errors.New("the topic does not exist")

// A Log is a [storage.Log] in a topic. Follow must not run twice at once.
type Log struct {
	config   Config
	client   *kgo.Client
	readOnly bool
	// topicID and id are fixed by Open. Brokers before Kafka 2.8 have no topic ID.
	topicID     [16]byte
	id, cluster string

	// life ends when the log is closed or lost, with that as its cause.
	life context.Context
	stop context.CancelCauseFunc

	route        atomic.Pointer[route]
	routing      chan struct{} // held while the route is looked up
	missingSince time.Time     // guarded by routing
	witness      atomic.Int32
	knownEnd     atomic.Int64
	shrunkSince  atomic.Pointer[time.Time]
	maxBatch     atomic.Int64
	// appends counts the batches that this process has begun to append.
	appends atomic.Int64

	health    health
	delivered storage.Mark
	sightings sightings

	claiming sync.Mutex
	tried    term        // guarded by claiming
	probed   probeResult // guarded by claiming
}

var _ storage.Log = (*Log)(nil)

// Open connects to the topic, creates it if it is absent, and refuses it if
// its settings would lose schemas. It gives up within seconds. Unless the error
// is a [storage.ErrUnusable], a later call may succeed.
func Open(ctx context.Context, config Config) (*Log, error) { return open(ctx, config, false) }

// OpenReadOnly connects to an existing topic whatever its settings. It never
// creates or writes anything, and needs only the permission to read.
func OpenReadOnly(ctx context.Context, config Config) (*Log, error) { return open(ctx, config, true) }

func open(ctx context.Context, config Config, readOnly bool) (*Log, error) {
	config.KeepAlive = cmp.Or(config.KeepAlive, defaultKeepAlive)
	config.timing = cmp.Or(config.timing, defaultTiming)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler)).With("topic", config.Topic)
	if len(config.Topic) > maxTopicName || !topicName.MatchString(config.Topic) {
		return nil, storage.Unusable(fmt.Errorf("%q is not a topic name: use 1 to 249 letters, digits, dots, dashes and underscores", config.Topic))
	}
	client, err := kgo.NewClient(slices.Concat([]kgo.Opt{kgo.ClientID("schemalog")}, config.Client, []kgo.Opt{
		kgo.RequestRetries(0), // see retry
		kgo.DialTimeout(replyTimeout),
		kgo.RequestTimeoutOverhead(replyTimeout),
		kgo.ConnIdleTimeout(idleTimeout),
	})...)
	if err != nil {
		return nil, storage.Unusable(fmt.Errorf("set up the Kafka client: %w", err))
	}
	l := &Log{config: config, client: client, readOnly: readOnly, routing: make(chan struct{}, 1)}
	l.life, l.stop = context.WithCancelCause(context.Background())
	l.maxBatch.Store(storage.DefaultMaxBatchBytes)
	if err := l.attach(ctx); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// attach finds the topic, or creates it, and pins it.
func (l *Log) attach(ctx context.Context) error {
	found, err := l.find(ctx, false)
	if errors.Is(err, ErrNoTopic) && !l.readOnly {
		if err := l.create(ctx, found.brokers); err != nil {
			return err
		}
		found, err = l.find(ctx, true)
	}
	if err != nil {
		return err
	}
	l.topicID, l.id = found.topicID, base64.RawURLEncoding.EncodeToString(found.topicID[:])
	if found.topicID == [16]byte{} {
		l.id = found.cluster + "/" + l.config.Topic
	}
	l.cluster = found.cluster
	l.route.Store(found.route)
	if l.readOnly {
		return nil
	}
	return l.checkSettings(ctx, found)
}

// ID returns the topic's ID, as Kafka's tools print it.
func (l *Log) ID() string { return l.id }

// ClusterID returns the Kafka cluster's ID.
func (l *Log) ClusterID() string { return l.cluster }

// MaxBatchBytes follows the topic's max.message.bytes.
func (l *Log) MaxBatchBytes() int { return int(l.maxBatch.Load()) }

// Close ends Follow and every writer.
func (l *Log) Close() error {
	l.stop(storage.ErrClosed)
	l.client.Close()
	return nil
}

// lose ends the log for good, and returns why it ended.
func (l *Log) lose(format string, args ...any) error {
	l.stop(fmt.Errorf("%w: topic %s %s", storage.ErrLost, l.config.Topic, fmt.Sprintf(format, args...)))
	return context.Cause(l.life)
}
