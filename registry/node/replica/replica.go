// Package replica runs one copy of a registry: it follows the log, takes part
// in the election, and commits or forwards writes.
//
// It keeps the promises of docs/guarantees.md, and leaves it to package node to
// authorize calls and answer queries. Every method is safe for concurrent use,
// and may be called before and after [Replica.Run]. Errors from
// [Replica.Sync] and [Replica.Write] are a [*registry.Error].
package replica

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/forward"
	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/election"
)

// Config describes a replica. Engine and Open are required.
type Config struct {
	Engine *registry.Engine
	// Open opens the log. It is tried until it succeeds or gives a
	// [storage.ErrUnusable]. It must ask mayCreate before creating a topic.
	Open func(ctx context.Context, mayCreate func(context.Context) error) (storage.Log, error)
	// Election is nil for a log that no other process can open.
	Election *election.Config
	// PeerTLS is used towards a Confluent leader. Nil trusts the system's roots.
	PeerTLS *tls.Config
	Logger  *slog.Logger
	Hooks   Hooks
	// WritePatience is how long a write waits for a leader and for Kafka. Zero means 8 s.
	WritePatience time.Duration
}

// Hooks feed metrics. Each is optional, and must return quickly.
type Hooks struct {
	// Committed reports a batch that the log has acknowledged.
	Committed func(took time.Duration, commands, records int)
	// LeaderChanged reports each new leader, and whether it is this replica.
	LeaderChanged func(leading bool)
}

const (
	defaultWritePatience = 8 * time.Second
	// drainPatience is how long a stopping replica waits for the writes under way.
	drainPatience = 5 * time.Second
)

// A Replica is one running copy of a registry.
type Replica struct {
	config Config
	logger *slog.Logger

	links    atomic.Pointer[links] // nil until the log is open
	follower *follower
	lookout  *lookout
	tenure   atomic.Pointer[tenure]
	turns    turns
	// room bounds the memory of the writes under way.
	room *semaphore.Weighted

	openFault trouble
	stopping  atomic.Bool
}

// links are a replica's connections. All but log are nil without an election.
type links struct {
	log    storage.Log
	group  *election.Group
	peers  *forward.Client
	server *forward.Server
}

// New checks the configuration and prepares a replica.
func New(config Config) (*Replica, error) {
	if config.Election != nil {
		if err := config.Election.Validate(); err != nil {
			return nil, err
		}
	}
	config.WritePatience = cmp.Or(config.WritePatience, defaultWritePatience)
	r := &Replica{config: config, logger: cmp.Or(config.Logger, slog.Default()), room: semaphore.NewWeighted(roomBytes)}
	r.follower = newFollower(config.Engine, r.logger, config.Election == nil)
	r.lookout = newLookout(r.follower)
	return r, nil
}

// Run works until ctx ends, and then finishes the writes under way, leaves the
// group and returns nil. It waits for a broker that is absent. An error means
// that a setting or the log needs mending. Call it once.
func (r *Replica) Run(ctx context.Context) error {
	defer r.stopping.Store(true)
	l, err := r.connect(ctx)
	if l == nil {
		return err
	}
	r.links.Store(l)

	life, end := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	failed := make(chan error, 1)
	running.Go(func() { r.lookout.run(life, l.log) })
	running.Go(func() { r.takePart(life, l) })
	running.Go(func() {
		if err := r.follow(life, l); err != nil {
			failed <- err
		}
	})
	select {
	case <-ctx.Done():
		r.drain(life)
	case err = <-failed:
	}
	end()
	running.Wait()
	return errors.Join(err, l.log.Close())
}

// connect returns nil and no error if ctx ends first.
func (r *Replica) connect(ctx context.Context) (*links, error) {
	log, err := r.open(ctx)
	if log == nil {
		return nil, err
	}
	l := &links{log: log}
	if r.config.Election != nil {
		if l.group, err = election.New(*r.config.Election, log.ID(), r.logger); err != nil {
			return nil, errors.Join(err, log.Close())
		}
		l.peers, l.server = forward.NewClient(l.group, r.config.PeerTLS), forward.NewServer(l.group, r)
	}
	return l, nil
}

func (r *Replica) open(ctx context.Context) (storage.Log, error) {
	for pause := (backoff{next: 100 * time.Millisecond, longest: time.Second}); ctx.Err() == nil; pause.wait(ctx, nil) {
		log, err := r.config.Open(ctx, r.mayCreate)
		switch {
		case err == nil:
			return log, nil
		case errors.Is(err, storage.ErrUnusable):
			return nil, err
		case ctx.Err() == nil && r.openFault.set(err):
			r.logger.Warn("waiting for the log", "cause", err)
		}
	}
	return nil, nil
}

// mayCreate refuses a new topic while others may remember the old one: it would give out ID 1 again.
func (r *Replica) mayCreate(ctx context.Context) error {
	e := r.config.Election
	if e == nil {
		return nil
	}
	members, err := election.Members(ctx, e.Client, e.Group)
	if err == nil && len(members) > 0 {
		return fmt.Errorf("the topic does not exist, yet group %q has running members such as %s; correct --topic or --group, "+
			"or if the topic was deleted, back a member up with `schemalog backup --url`, stop all replicas and restore",
			e.Group, cmp.Or(members[0].URL, members[0].ID))
	}
	return err
}

// follow reads the log for as long as there is one.
func (r *Replica) follow(ctx context.Context, l *links) error {
	for {
		err := l.log.Follow(ctx, 0, r.follower.ingest)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, storage.ErrStale):
			r.logger.Warn("reading the log again from its start", "cause", err)
			r.follower.restart()
		case errors.Is(err, storage.ErrLost) && r.State() != nil:
			r.follower.lost.set(fmt.Errorf("%w; this replica serves what it remembers and refuses writes: "+
				"back it up with `schemalog backup --url` before it stops, then restore into a new topic", err))
			r.logger.Error("the log is lost", "cause", r.follower.lost.get())
			if l.group != nil {
				l.group.ReportLogLost()
			}
			return nil
		default:
			return fmt.Errorf("follow the log: %w", err)
		}
	}
}

// drain refuses new writes and waits for the others.
func (r *Replica) drain(ctx context.Context) {
	r.stopping.Store(true)
	ctx, cancel := context.WithTimeout(ctx, drainPatience)
	defer cancel()
	if err := r.room.Acquire(ctx, roomBytes); err != nil {
		r.logger.Warn("stopping with writes unanswered")
	}
}

// Resign hands the lead to another replica, if any can take it, and returns at
// once. Call it first when stopping: writes then go on with no pause.
func (r *Replica) Resign() {
	if l := r.links.Load(); l != nil && l.group != nil {
		l.group.Resign()
	}
}

// State returns the newest state. It is nil until the replica has caught up,
// and while the log ends inside a restore.
func (r *Replica) State() *registry.State { return r.follower.published.Load().served }

// LogID names the log among all others. It is empty until the log is open.
func (r *Replica) LogID() string {
	if l := r.links.Load(); l != nil {
		return l.log.ID()
	}
	return ""
}

// MaxBatchBytes bounds the records of one write. It is 0 until the log is open.
func (r *Replica) MaxBatchBytes() int {
	if l := r.links.Load(); l != nil {
		return l.log.MaxBatchBytes()
	}
	return 0
}

// Handler answers other replicas under /internal/. It proves its callers itself.
func (r *Replica) Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if l := r.links.Load(); l != nil && l.server != nil {
			l.server.ServeHTTP(w, req)
			return
		}
		http.Error(w, "this replica is in no group", http.StatusMisdirectedRequest)
	})
}
