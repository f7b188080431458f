package replica

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schemalog/schemalog/registry/forward"
	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/election"
)

// A tenure lasts for as long as this replica takes one member for the leader.
type tenure struct {
	// life ends with the tenure, and takes the writes sent to its leader along.
	life   context.Context
	leader election.Member
	own    bool
	// term is set while this replica holds the log.
	term atomic.Pointer[term]
	// fault says why writes do not get through to the leader, or from it to the log.
	fault trouble
}

// takePart plays the role that the group gives this replica, from when it has caught up.
func (r *Replica) takePart(ctx context.Context, l *links) {
	select {
	case <-r.follower.caughtUp:
	case <-ctx.Done():
	}
	if l.group == nil {
		r.serve(l, &tenure{life: ctx, own: true}, false)
		return
	}
	defer l.peers.Close()
	var member sync.WaitGroup
	defer member.Wait()
	member.Go(func() { l.group.Run(ctx) })

	oursMayLead := true
	for ctx.Err() == nil {
		view := r.awaitView(ctx, l, func(v *election.View) bool { return v.Leader.ID != "" })
		life, end := context.WithCancel(ctx)
		var serving sync.WaitGroup
		serving.Go(func() { r.serve(l, &tenure{life: life, leader: view.Leader, own: view.Leading()}, oursMayLead) })
		r.awaitView(ctx, l, func(v *election.View) bool { return v.Leader.ID != view.Leader.ID })
		end()
		serving.Wait()
		oursMayLead = view.Leader.Ours()
	}
}

func (r *Replica) awaitView(ctx context.Context, l *links, wanted func(*election.View) bool) *election.View {
	for {
		view := l.group.View()
		if view.Vetted {
			r.follower.trust()
		}
		if wanted(view) || ctx.Err() != nil {
			return view
		}
		select {
		case <-view.Changed:
		case <-ctx.Done():
		}
	}
}

// serve returns when the tenure is over. afterOurs says that a replica of ours may have led before.
func (r *Replica) serve(l *links, t *tenure, afterOurs bool) {
	if t.life.Err() != nil {
		return
	}
	if hook := r.config.Hooks.LeaderChanged; hook != nil {
		hook(t.own)
	}
	if !t.own && !t.leader.Ours() && afterOurs {
		r.shutOutOurs(l, t)
	}
	r.tenure.Store(t)
	defer r.tenure.Store(nil)
	switch {
	case t.own:
		r.lead(l, t)
	case t.leader.Ours():
		r.watch(l, t)
	}
	<-t.life.Done()
}

// shutOutOurs fences an earlier leader of ours, which a Confluent leader does not do.
func (r *Replica) shutOutOurs(l *links, t *tenure) {
	ctx, cancel := context.WithTimeout(t.life, claimPatience)
	defer cancel()
	writer, err := l.log.Claim(ctx)
	switch {
	case err == nil:
		writer.Close()
	case !errors.Is(err, storage.ErrFenced) && t.life.Err() == nil: // a rival's barrier serves as well
		r.logger.Warn("could not fence an earlier schemalog leader", "cause", err)
	}
}

const (
	probeInterval = 200 * time.Millisecond
	probePatience = 800 * time.Millisecond
	// Suspicion builds up over probes in a row, not over time, so that a pause of
	// this process counts once. An answer that says "gone" weighs more than silence.
	evictAt, silenceWeight, goneWeight = 6, 2, 3
)

var errCutOff = errors.New("it has lost touch with Kafka")

// watch probes a leader of ours, and evicts it once it is lost. That beats the
// group's session timeout, and the fence makes a false suspicion harmless. One
// that was never reached is left alone: more likely its address is wrong.
func (r *Replica) watch(l *links, t *tenure) {
	reached, suspicion := false, 0
	for t.life.Err() == nil {
		err := l.probe(t)
		switch {
		case err == nil || errors.Is(err, forward.ErrRejected):
			reached, suspicion = true, 0
		case errors.Is(err, forward.ErrNotThere) || errors.Is(err, errCutOff):
			suspicion += goneWeight
		default:
			suspicion += silenceWeight
		}
		if t.life.Err() != nil {
			return
		}
		r.noteProbe(t, err, suspicion >= evictAt)
		if reached && suspicion >= evictAt && l.group.Silence() < cutOffAfter {
			if l.group.Evict(t.life, t.leader) == nil {
				r.logger.Warn("removed the leader from the group", "leader", t.leader.URL, "cause", err)
				l.evictAbsent(t)
			}
			suspicion = 0
		}
		interval := probeInterval
		if err != nil {
			interval /= 2
		}
		pause(t.life, interval, nil)
	}
}

// evictAbsent removes followers that have died too: the election would wait out their sessions.
func (l *links) evictAbsent(t *tenure) {
	ctx, cancel := context.WithTimeout(t.life, probePatience)
	defer cancel()
	var asking sync.WaitGroup
	defer asking.Wait()
	view := l.group.View()
	for _, m := range view.Members {
		if m.Ours() && m.ID != view.Self && m.ID != t.leader.ID {
			asking.Go(func() {
				if _, err := l.peers.Status(ctx, m); errors.Is(err, forward.ErrNotThere) {
					_ = l.group.Evict(ctx, m) // if that fails, its session ends
				}
			})
		}
	}
}

func (l *links) probe(t *tenure) error {
	ctx, cancel := context.WithTimeout(t.life, probePatience)
	defer cancel()
	status, err := l.peers.Status(ctx, t.leader)
	if err == nil && status.CutOff {
		return errCutOff
	}
	return err
}

// noteProbe reports a leader that stays out of reach, once.
func (r *Replica) noteProbe(t *tenure, err error, persists bool) {
	switch {
	case err == nil:
		t.fault.set(nil)
	case persists && t.fault.get() == nil:
		t.fault.set(t.explain(err))
		r.logger.Warn("the leader does not answer", "cause", t.fault.get())
	}
}

// explain turns the failure of a call to the leader into a cause.
func (t *tenure) explain(err error) error {
	if errors.Is(err, forward.ErrNotLeader) || errors.Is(err, forward.ErrRejected) || errors.Is(err, errCutOff) {
		return fmt.Errorf("%s is named as leader, but %w", t.leader.URL, err)
	}
	return unreachable(t.leader, err)
}
