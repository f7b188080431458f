//go:build integration

package faults

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/schemalog/schemalog/test/harness"
)

// A run injects faults into a cluster, one at a time, under concurrent calls.
type run struct {
	*cluster
	t       *testing.T
	broker  *harness.Broker
	seed    uint64
	history *history
	// rounds is how many faults have been injected. Each has subjects of its
	// own, which keeps the calls with no answer few for any one subject.
	rounds int
	// written counts the writes that each replica has acknowledged.
	written map[*harness.Replica]*atomic.Int64
}

type fault struct {
	name string
	// inject returns once the fault is over.
	inject func(r *run)
}

// faults are dealt in shuffled decks, so twelve cover every kind.
var faults = []fault{
	{"leader killed", func(r *run) { r.kill(r.Leader(r.t)) }},
	{"follower killed", func(r *run) { r.kill(r.follower()) }},
	{"leader stopped", func(r *run) { r.stop(r.Leader(r.t)) }},
	{"leader paused", func(r *run) { r.pause(r.Leader(r.t)) }},
	{"follower paused", func(r *run) { r.pause(r.follower()) }},
	leaderCutOff,
	{"follower cut off", func(r *run) { r.cutOff(r.follower()) }},
	{"leader killed with its writes held", (*run).killWithWritesHeld},
	{"all killed", (*run).killAll},
	{"produce reply lost", (*run).loseReply},
	{"broker killed", func(r *run) { r.broker.Kill(); r.broker.Restart(r.t) }},
	{"compaction", func(r *run) { r.checkLog(); r.Topic.Compact(r.t) }},
}

var leaderCutOff = fault{"leader cut off", func(r *run) { r.cutOff(r.Leader(r.t)) }}

// A mix is what the clients draw their calls from during one fault. A leader has
// only one batch in flight, so narrow mixes make each kind likely to be in it.
type mix []verb

var (
	schemasMix  = mix{verbRegister, verbRegister, verbRegister, verbSoftDelete, verbSoftDelete, verbHardDelete, verbHardDelete, verbListVersions}
	settingsMix = mix{verbSetConfig, verbSetConfig, verbSetConfig, verbDeleteConfig, verbGetConfig, verbGetConfig, verbGetConfig}
	mixes       = []mix{schemasMix, {verbRegister}, settingsMix, slices.Concat(schemasMix, settingsMix)}
)

func setting(t *testing.T, variable, fallback string) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), fallback))
	harness.Must(t, err)
	return n
}

func TestSeededFaults(t *testing.T) {
	count, seed := setting(t, "SCHEMALOG_FAULTS", strconv.Itoa(len(faults))), uint64(setting(t, "SCHEMALOG_FAULT_SEED", "1"))
	broker := harness.StartBroker(t, harness.BrokerConfig{})
	r := newRun(t, startCluster(t, broker.Addr), seed)
	r.broker = broker
	dealer := rand.New(rand.NewPCG(seed, 0))
	for r.rounds < count {
		for _, i := range dealer.Perm(len(faults))[:min(len(faults), count-r.rounds)] {
			r.round(faults[i], mixes[dealer.IntN(len(mixes))])
		}
	}
	r.checkLog()
	r.Topic.Compact(t)
	r.killAll()
	r.settle(t)
	for round := range r.rounds {
		r.readBack(round, r.Replicas...)
	}

	h := r.history
	t.Logf("seed %d: %d faults, %d calls, %d of them with no answer, %d IDs", seed, r.rounds, len(h.operations), h.unknown, len(h.schemas))
	for _, violation := range h.violations {
		t.Error(violation)
	}
	if !h.linearizable(t) {
		t.Errorf("no single registry could have given these answers; see %s", h.draw(t))
	}
}

// The suite is worth something only if it notices when the fence is gone.
func TestSeededFaultsFindAViolationWithoutTheFence(t *testing.T) {
	r := newRun(t, startCluster(t, harness.Brokers(t), "nofence"), 1)
	for range 60 {
		r.round(leaderCutOff, settingsMix)
		if !r.history.linearizable(t) {
			t.Logf("porcupine found a violation after %d faults", r.rounds)
			return
		}
	}
	t.Errorf("porcupine found no violation in %d faults", r.rounds)
}

func newRun(t *testing.T, c *cluster, seed uint64) *run {
	r := &run{cluster: c, t: t, seed: seed, history: newHistory(), written: map[*harness.Replica]*atomic.Int64{}}
	for _, replica := range c.Replicas {
		r.written[replica] = new(atomic.Int64)
	}
	return r
}

const (
	clientsPerReplica = 2
	subjectsPerKind   = 2
)

// subjectName ends in a dot, so that no name is a prefix of another.
func subjectName(round int, kind string, n int) string {
	return fmt.Sprintf("r%d.%s%d.", round, kind, n)
}

func (r *run) round(f fault, m mix) {
	began := time.Now()
	var clients sync.WaitGroup
	var over atomic.Bool
	stopClients := func() { over.Store(true); clients.Wait() }
	defer stopClients()
	for client := range clientsPerReplica * len(r.Replicas) {
		clients.Go(func() { r.keepCalling(client, m, &over) })
	}
	r.awaitProgress(r.Replicas...)
	f.inject(r)
	r.settle(r.t)
	r.awaitProgress(r.Replicas...)
	stopClients()
	r.readBack(r.rounds, r.Replicas...)
	r.rounds++
	r.t.Logf("fault %d: %s (%.1f s)", r.rounds, f.name, time.Since(began).Seconds())
}

func (r *run) keepCalling(client int, m mix, over *atomic.Bool) {
	random := rand.New(rand.NewPCG(r.seed, uint64(r.rounds<<8+client+1)))
	replica := r.Replicas[client%len(r.Replicas)]
	newest := map[string]int{}
	for !over.Load() {
		c := r.draw(random, m, newest)
		a, err := r.history.perform(client, replica, c)
		switch {
		case err != nil:
			time.Sleep(500 * time.Millisecond)
		case c.verb == verbRegister:
			newest[c.subject] = a.version
			r.written[replica].Add(1)
		case c.verb == verbSetConfig:
			r.written[replica].Add(1)
		}
		time.Sleep(time.Duration(random.IntN(30)) * time.Millisecond)
	}
}

// draw makes up a call. Deletes aim at the newest versions, whose IDs are the highest.
func (r *run) draw(random *rand.Rand, m mix, newest map[string]int) call {
	n := random.IntN(subjectsPerKind)
	c := call{verb: m[random.IntN(len(m))], subject: subjectName(r.rounds, "schemas", n)}
	switch c.verb {
	case verbRegister:
		c.text = newSchema()
	case verbSoftDelete, verbHardDelete:
		c.version = max(1, newest[c.subject]-random.IntN(2))
	case verbSetConfig, verbDeleteConfig, verbGetConfig:
		c.subject, c.text = subjectName(r.rounds, "config", n), fmt.Sprint("setting", serial.Add(1))
	case verbListVersions:
	}
	return c
}

// readBack reads a round's subjects on each replica.
func (r *run) readBack(round int, replicas ...*harness.Replica) {
	for client, replica := range replicas {
		for n := range subjectsPerKind {
			for _, c := range []call{
				{verb: verbListVersions, subject: subjectName(round, "schemas", n)},
				{verb: verbGetConfig, subject: subjectName(round, "config", n)},
			} {
				harness.Eventually(r.t, func() error { _, err := r.history.perform(client, replica, c); return err })
			}
		}
	}
}

// checkLog holds the topic's records to the history too: another reader would not skip them as ours does.
func (r *run) checkLog() {
	for _, record := range r.Topic.Records(r.t) {
		if bytes.HasPrefix(record.Key, []byte(`{"keytype":"SCHEMA"`)) && record.Value != nil {
			value := harness.Decode[body](r.t, string(record.Value))
			r.history.sawID(value.ID, value.Schema)
		}
	}
}

// awaitProgress waits until each replica has acknowledged several more writes.
func (r *run) awaitProgress(replicas ...*harness.Replica) {
	goals := map[*harness.Replica]int64{}
	for _, replica := range replicas {
		goals[replica] = r.written[replica].Load() + 2*clientsPerReplica
	}
	harness.Eventually(r.t, func() error {
		for replica, goal := range goals {
			if r.written[replica].Load() < goal {
				return fmt.Errorf("%s takes no writes", replica.Addr)
			}
		}
		return nil
	})
}

func (r *run) follower() *harness.Replica { return r.Followers(r.t)[r.rounds%2] }

func (r *run) kill(victim *harness.Replica) {
	victim.Kill()
	r.awaitProgress(r.others(victim)...)
	victim.Start(r.t)
}

func (r *run) killAll() {
	for _, victim := range r.Replicas {
		victim.Kill()
	}
	for _, victim := range r.Replicas {
		victim.Start(r.t)
	}
}

func (r *run) stop(victim *harness.Replica) {
	if status := victim.Stop(r.t); status != 0 {
		r.t.Errorf("%s stopped with status %d", victim.Addr, status)
	}
	r.awaitProgress(r.others(victim)...)
	victim.Start(r.t)
}

func (r *run) pause(victim *harness.Replica) {
	victim.Signal(r.t, syscall.SIGSTOP)
	defer victim.Signal(r.t, syscall.SIGCONT)
	r.awaitProgress(r.others(victim)...)
}

// cutOff holds a replica's Kafka traffic until the others have taken writes, then delivers it.
func (r *run) cutOff(victim *harness.Replica) {
	r.proxies[victim].hold()
	r.awaitProgress(r.others(victim)...)
	r.proxies[victim].release()
	r.readBack(r.rounds, r.others(victim)...) // before later writes hide a late one
}

// killWithWritesHeld delivers a dead leader's last batch after its successor's.
func (r *run) killWithWritesHeld() {
	victim := r.Leader(r.t)
	r.proxies[victim].hold()
	defer r.proxies[victim].release()
	time.Sleep(200 * time.Millisecond)
	r.kill(victim)
}

func (r *run) loseReply() {
	r.proxies[r.Leader(r.t)].loseReply.Store(true)
	r.awaitProgress(r.Replicas...)
}
