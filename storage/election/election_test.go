package election

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type cluster struct {
	*kfake.Cluster
	t *testing.T
}

func newCluster(t *testing.T) cluster {
	t.Parallel()
	c, err := kfake.NewCluster(kfake.NumBrokers(3), kfake.GroupMinSessionTimeout(time.Second))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return cluster{c, t}
}

func (c cluster) options() []kgo.Opt { return []kgo.Opt{kgo.SeedBrokers(c.ListenAddrs()...)} }

type process struct {
	*Group
	stop func()
}

// start runs a member whose session is too long for any test to wait out.
func (c cluster) start(port int, logID string, edits ...func(*Config)) process {
	cfg := Config{Client: c.options(), Group: "g", URL: fmt.Sprintf("http://127.0.0.1:%d", port), SessionTimeout: 2 * time.Minute}
	for _, edit := range edits {
		edit(&cfg)
	}
	g, err := New(cfg, logID, slog.New(slog.DiscardHandler))
	if err != nil {
		c.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { g.Run(ctx) })
	stop := func() { cancel(); running.Wait() }
	c.t.Cleanup(stop)
	return process{g, stop}
}

func (c cluster) await(p process, what string, holds func(*View) bool) *View {
	c.t.Helper()
	timeout := time.After(time.Minute)
	for {
		v := p.View()
		if holds(v) {
			return v
		}
		select {
		case <-v.Changed:
		case <-timeout:
			c.t.Fatalf("%s never saw %s: %+v", p.url, what, v)
		}
	}
}

// settled waits until all agree on the leader and on each other.
func (c cluster) settled(leader process, others ...process) {
	c.t.Helper()
	for _, p := range append(others, leader) {
		c.await(p, leader.url+" lead", func(v *View) bool {
			return v.Leader.Ours() && v.Leader.Key.Equal(leader.Key().PublicKey()) && len(v.Members) == len(others)+1
		})
	}
}

func TestLeaderStaysUntilItLeaves(t *testing.T) {
	c := newCluster(t)
	first := c.start(3, "log")
	c.settled(first)
	var interrupted atomic.Bool
	go func() {
		for v := first.View(); v.Leading(); v = first.View() {
			<-v.Changed
		}
		interrupted.Store(true)
	}()
	second, third := c.start(1, "log"), c.start(2, "log")
	c.settled(first, second, third)
	if interrupted.Load() || !first.Confirm(t.Context()) || second.Confirm(t.Context()) {
		t.Error("the leader did not lead alone and throughout")
	}
	first.stop()
	c.settled(second, third)
}

func TestEvictedLeaderComesBackAsFollower(t *testing.T) {
	c := newCluster(t)
	first := c.start(1, "log")
	c.settled(first)
	second := c.start(2, "log")
	c.settled(first, second)
	if err := second.Evict(t.Context(), second.View().Leader); err != nil {
		t.Fatal(err)
	}
	c.settled(second, first)
}

func TestResignHandsOverOnlyToAnEligibleMember(t *testing.T) {
	c := newCluster(t)
	reader := c.start(1, "log", func(cfg *Config) { cfg.Ineligible = true })
	c.await(reader, "nobody lead", func(v *View) bool { return errors.Is(v.Problem, errNobodyEligible) })
	first := c.start(2, "log")
	c.settled(first, reader)
	first.Resign()
	c.settled(first, reader)
	c.settled(c.start(3, "log"), first, reader)
}

func TestLeaderStepsDownOnItsOwnDeadline(t *testing.T) {
	c := newCluster(t)
	p := c.start(1, "log", func(cfg *Config) { cfg.SessionTimeout = 500 * time.Millisecond }) // below the broker's minimum
	c.settled(p)
	var down atomic.Bool
	down.Store(true)
	c.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		return nil, errors.New("down"), down.Load()
	})
	c.await(p, "the lead lapse", func(v *View) bool { return !v.Leading() && v.Problem != nil })
	down.Store(false)
	c.settled(p)
}

func TestFollowsTheCoordinator(t *testing.T) {
	c := newCluster(t)
	first := c.start(2, "log")
	c.settled(first)
	for was := c.CoordinatorFor("g"); c.CoordinatorFor("g") == was; {
		c.RehashCoordinators()
	}
	c.settled(first, c.start(1, "log"))
}

func TestAnotherLogStaysOutside(t *testing.T) {
	c := newCluster(t)
	first := c.start(2, "one")
	c.settled(first)
	stranger := c.start(1, "two")
	v := c.await(stranger, "the conflict", func(v *View) bool { return errors.Is(v.Problem, ErrConflict) })
	if v.Vetted || v.Self != "" || !strings.Contains(v.Problem.Error(), "--group") {
		t.Errorf("view of the stranger: %+v", v)
	}
	first.stop()
	c.settled(stranger)
}

func TestNobodyLeadsWhileAMemberRemembersLostRecords(t *testing.T) {
	c := newCluster(t)
	first := c.start(1, "log")
	c.settled(first)
	witness := c.start(2, "log")
	c.settled(first, witness)
	witness.ReportLogLost()
	for _, p := range []process{first, c.start(3, "log")} {
		c.await(p, "the loss", func(v *View) bool { return v.Leader.ID == "" && errors.Is(v.Problem, ErrConflict) })
	}
}

// bare is a member that sends only what a test tells it to.
type bare struct {
	*coordinator
	t        *testing.T
	id       string
	metadata string
}

func (c cluster) bare(clientID, metadata string) *bare {
	co, err := dial(c.options(), "g", clientID)
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(co.client.Close)
	return &bare{coordinator: co, t: c.t, metadata: metadata}
}

// rebalance joins once the group has that many members. As assignor it names the last to enter.
func (b *bare) rebalance(members int) string {
	b.t.Helper()
	ctx := b.t.Context()
	for r, _ := b.describe(ctx); b.id != "" && len(r.members) < members; r, _ = b.describe(ctx) {
		time.Sleep(10 * time.Millisecond)
	}
	joined, err := b.join(ctx, b.id, []byte(b.metadata), 2*time.Minute)
	if errors.Is(err, kerr.MemberIDRequired) {
		joined, err = b.join(ctx, joined.MemberID, []byte(b.metadata), 2*time.Minute)
	}
	if err != nil {
		b.t.Fatal(err)
	}
	b.id = joined.MemberID
	winner := parseMember(b.id, []byte(b.metadata))
	for _, m := range joined.Members {
		if m.MemberID != b.id {
			winner = parseMember(m.MemberID, m.ProtocolMetadata)
		}
	}
	made := fmt.Sprintf(`{"error":0,"master":%q,"master_identity":%s,"version":1}`, winner.ID, confluentMetadata(winner.identity.Port, true, false))
	assigned, err := b.sync(ctx, joined, []byte(made))
	if err != nil {
		b.t.Fatal(err)
	}
	return string(assigned)
}

func TestRestartRemovesItsEarlierMembership(t *testing.T) {
	c := newCluster(t)
	key := parseMember(ourID(t), nil).Key
	c.bare(clientID("log", "http://127.0.0.1:1", key), confluentMetadata(1, true, true)).rebalance(1)
	c.settled(c.start(1, "log"))
}

func TestTwoLiveMembersWithOneAddressAreReported(t *testing.T) {
	c := newCluster(t)
	first := c.start(1, "log")
	c.settled(first)
	for _, p := range []process{c.start(1, "log"), first} {
		c.await(p, "the shared address", func(v *View) bool {
			return v.Problem != nil && strings.Contains(v.Problem.Error(), "--advertise")
		})
	}
}

func TestConfluentAssignorNamesUs(t *testing.T) {
	c := newCluster(t)
	confluent := c.bare("sr-1", confluentMetadata(2, true, false))
	confluent.rebalance(1)
	ours := c.start(1, "log")
	confluent.rebalance(2)
	v := c.await(ours, "itself lead", func(v *View) bool { return v.Leading() && len(v.Members) == 2 })
	if !v.Leader.Key.Equal(ours.Key().PublicKey()) {
		t.Error("the key did not survive the assignor")
	}
}

func TestWeAssignAConfluentLeaderAndNeverEvictIt(t *testing.T) {
	c := newCluster(t)
	ours := c.start(1, "log", func(cfg *Config) { cfg.Ineligible = true })
	c.await(ours, "itself join", func(v *View) bool { return len(v.Members) == 1 })
	confluent := c.bare("sr-1", confluentMetadata(2, true, false))
	got := confluent.rebalance(2)
	if want := fmt.Sprintf(`{"error":0,"master":%q,"master_identity":%s,"version":1}`, confluent.id, confluent.metadata); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	v := c.await(ours, "Confluent lead", func(v *View) bool { return v.Leader.ID == confluent.id })
	if err := ours.Evict(t.Context(), v.Leader); err == nil {
		t.Error("a Confluent leader was evicted")
	}
	if members, err := Members(t.Context(), c.options(), "g"); err != nil || len(members) != 2 {
		t.Errorf("members: %v, %v", members, err)
	}
}
