// Package election keeps a process in the Kafka group that schema registries
// use to choose a leader, and says who leads.
//
// It speaks Confluent's group protocol, so Confluent and Karapace nodes can
// share the group. Being named leader is only advice: a paused process goes on
// believing it. What keeps two leaders from writing is the log's fence.
package election

import (
	"cmp"
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// defaultSession is the shortest that a broker allows by default.
	defaultSession = 6 * time.Second
	// beatInterval is also how long a member can take to notice a rebalance.
	beatInterval = 100 * time.Millisecond
)

// Config describes this process's place in a group.
type Config struct {
	// Client holds the broker addresses, TLS and SASL.
	Client []kgo.Opt
	Group  string
	// URL is where the other members reach this one.
	URL string
	// Ineligible members never lead.
	Ineligible bool
	// SessionTimeout is how long the group, and this member's belief that it
	// leads, outlast its last heartbeat. Zero means 6 s.
	SessionTimeout time.Duration
}

// Validate reports a setting that can never work.
func (c Config) Validate() error {
	if c.Group == "" {
		return errors.New("the election group needs a name; set --group")
	}
	_, err := parseAdvertised(c.URL)
	return err
}

// A View is what a member knows of the group at one moment. It never changes.
type View struct {
	// Self is this process's member ID, empty while it is outside the group.
	Self string
	// Leader has no ID while nobody is known to lead.
	Leader  Member
	Members []Member
	// Problem says why nobody leads, or what is wrong although somebody does.
	Problem error
	// Vetted says that the group was once seen to hold no other log than ours.
	Vetted bool
	// Changed is closed when a newer view exists.
	Changed <-chan struct{}
}

// Leading reports whether the group names this process.
func (v *View) Leading() bool { return v.Self != "" && v.Leader.ID == v.Self }

// Member finds a member by its ID.
func (v *View) Member(id string) (Member, bool) {
	if id != "" && id == v.Leader.ID {
		return v.Leader, true
	}
	i := slices.IndexFunc(v.Members, func(m Member) bool { return m.ID == id })
	if i < 0 {
		return Member{}, false
	}
	return v.Members[i], true
}

// A Group is this process's membership. Its methods are safe for concurrent use.
type Group struct {
	coordinator *coordinator
	logger      *slog.Logger
	key         *ecdh.PrivateKey
	logTag      string
	url         string
	session     time.Duration
	view        atomic.Pointer[View]
	// rejoin wakes the joining goroutine to look at stale.
	rejoin chan struct{}

	mu       sync.Mutex
	changed  chan struct{}
	identity identity
	seat     seat
	// stale says that the seat's generation is over, or that our identity has changed.
	stale bool
	// evicted lasts from losing a seat until the next assignment.
	evicted bool
	// lastLeader outlives the view's leader, to keep the choice sticky.
	lastLeader string
	// contact is when the last request that confirmed our seat was sent.
	contact time.Time
	// listed says that the view's members are those of the seat's generation.
	listed bool
}

// A seat is a member ID and the generation of its last assignment.
type seat struct {
	id         string
	generation int32
	// joining says that a rebalance is under way, and that we take part.
	joining bool
}

// New prepares a membership for a process that follows the log named logID.
// Nothing is sent until [Group.Run].
func New(cfg Config, logID string, logger *slog.Logger) (*Group, error) {
	self, err := parseAdvertised(cfg.URL)
	if err != nil {
		return nil, err
	}
	self.Eligible = !cfg.Ineligible
	key, err := ecdh.X25519().GenerateKey(rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("make this replica's key: %w", err)
	}
	c, err := dial(cfg.Client, cfg.Group, clientID(logID, self.url(), key.PublicKey()))
	if err != nil {
		return nil, err
	}
	g := &Group{
		coordinator: c, logger: logger, key: key, logTag: tag(logID), url: self.url(),
		session: cmp.Or(cfg.SessionTimeout, defaultSession), identity: self,
		rejoin: make(chan struct{}, 1), changed: make(chan struct{}),
	}
	g.view.Store(&View{Changed: g.changed})
	return g, nil
}

// Run joins the group and stays in it, through any fault, until ctx ends. Then
// it leaves and releases the Kafka client. Call it once, when fit to lead.
func (g *Group) Run(ctx context.Context) {
	defer g.coordinator.client.Close()
	var beats sync.WaitGroup
	beats.Go(func() { g.keepBeating(ctx) })
	g.keepJoined(ctx)
	beats.Wait()
	g.leave(context.WithoutCancel(ctx), nil)
}

// View returns the newest view, with one atomic load.
func (g *Group) View() *View { return g.view.Load() }

// Key returns the private half of the key in this process's member IDs.
func (g *Group) Key() *ecdh.PrivateKey { return g.key }

// Silence returns how long ago the coordinator last confirmed this member.
func (g *Group) Silence() time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	return time.Since(g.contact)
}

// Confirm asks the coordinator whether this process still leads.
func (g *Group) Confirm(ctx context.Context) bool {
	return g.beat(ctx) && g.View().Leading()
}

// Evict removes a schemalog member that seems dead, without waiting for its
// session to end. If it is alive, it joins again and does not take the lead.
func (g *Group) Evict(ctx context.Context, m Member) error {
	if !m.Ours() {
		return fmt.Errorf("%s is not a schemalog replica: nothing would stop it from writing once evicted", m.name())
	}
	err := g.coordinator.remove(ctx, m.ID, "it stopped answering "+g.url)
	if err == nil {
		g.beat(ctx) // learn of the rebalance now
	}
	return err
}

// Resign hands the lead to any other eligible member, for good. This process
// stays in the group, and leads until another does.
func (g *Group) Resign() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.identity.Reluctant = true
	if g.View().Leading() {
		g.askRejoin()
	}
}

// ReportLogLost tells the group that the log has lost records which this
// process remembers. Nobody leads for as long as it stays a member.
func (g *Group) ReportLogLost() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.identity.LogLost, g.identity.Eligible = true, false
	g.askRejoin()
}

// askRejoin needs g.mu.
func (g *Group) askRejoin() {
	g.stale = true
	select {
	case g.rejoin <- struct{}{}:
	default:
	}
}

// publish replaces the view by an edited copy. It needs g.mu.
func (g *Group) publish(edit func(*View)) {
	old := g.View()
	next := *old
	edit(&next)
	if next.Problem != nil && (old.Problem == nil || old.Problem.Error() != next.Problem.Error()) {
		g.logger.Warn("election problem", "cause", next.Problem)
	}
	if next.Leader.ID != old.Leader.ID && next.Leader.ID != "" {
		g.logger.Info("leader elected", "leader", next.Leader.URL, "self", next.Leading())
	}
	done := g.changed
	g.changed = make(chan struct{})
	next.Changed = g.changed
	g.view.Store(&next)
	close(done)
}
