package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/schemalog/schemalog/registry/forward"
	"github.com/schemalog/schemalog/storage/election"
)

// Health is what a replica says of itself.
type Health = forward.Status

// cutOffAfter is the silence from the coordinator after which a member tells its peers.
const cutOffAfter = 2 * time.Second

// Health describes this replica, without any request.
func (r *Replica) Health() Health {
	h := Health{Role: forward.Starting, Eligible: true, Position: r.follower.read.Load()}
	h.Lag = max(0, r.lookout.end.Load()-h.Position)
	if state := r.State(); state != nil {
		h.Role, h.Skipped = forward.Follower, state.Counts().Skipped
	}
	cause := cmp.Or(r.readFault(), r.conflict())
	h.Ready = cause == nil
	if e := r.config.Election; e != nil {
		h.URL, h.Eligible = e.URL, !e.Ineligible
	}
	if l := r.links.Load(); l != nil && l.group != nil {
		view := l.group.View()
		h.MemberID, h.Leader, h.CutOff = view.Self, view.Leader.URL, view.Self != "" && l.group.Silence() > cutOffAfter
		cause = cmp.Or(cause, view.Problem)
	}
	if t := r.tenure.Load(); t != nil {
		cause = cmp.Or(cause, t.fault.get())
		if t.own {
			h.Role = forward.Leader
		}
		if term := t.term.Load(); term != nil {
			h.Protection = term.writer.Protection()
		}
	}
	if cause != nil {
		h.Cause = cause.Error()
	}
	return h
}

// readFault says why the replica is not caught up and following, if it is not.
func (r *Replica) readFault() error {
	if r.State() == nil {
		return r.whyNoState()
	}
	return cmp.Or(r.follower.lost.get(), r.links.Load().log.Fault(), r.lookout.fault.get())
}

func (r *Replica) whyNoState() error {
	l := r.links.Load()
	if l == nil {
		return cmp.Or(r.openFault.get(), errors.New("it is opening the log"))
	}
	switch state := r.follower.published.Load().state; {
	case state == nil:
		return cmp.Or(l.log.Fault(), r.lookout.fault.get(), errors.New("it is reading the log"))
	case state.Restoring():
		return errors.New("the log ends inside a restore; let that finish, or restore again into an empty log")
	case l.group != nil && l.group.View().Problem != nil:
		return l.group.View().Problem
	default:
		return errors.New("the log is empty, and it is checking that no other replica knows better")
	}
}

// conflict is set while the group's members hold another log than this replica.
func (r *Replica) conflict() error {
	if l := r.links.Load(); l != nil && l.group != nil {
		if problem := l.group.View().Problem; errors.Is(problem, election.ErrConflict) {
			return problem
		}
	}
	return nil
}

// A Peer is one member of the group.
type Peer struct {
	// Health holds only what the group says, unless Answered.
	Health
	// Answered is false for a replica that could not be reached, and for a Foreign one.
	Answered bool `json:"answered"`
	// Foreign marks a Confluent or Karapace node.
	Foreign bool `json:"foreign,omitzero"`
	// Self marks the replica that was asked.
	Self bool `json:"self,omitzero"`
}

// Cluster asks every member of the group for its health. This replica comes first.
func (r *Replica) Cluster(ctx context.Context) []Peer {
	peers := []Peer{{Health: r.Health(), Answered: true, Self: true}}
	l := r.links.Load()
	if l == nil || l.group == nil {
		return peers
	}
	view := l.group.View()
	var others []election.Member
	for _, m := range view.Members {
		if m.ID != view.Self {
			others = append(others, m)
		}
	}
	peers = append(peers, make([]Peer, len(others))...)
	ctx, cancel := context.WithTimeout(ctx, lookPatience)
	defer cancel()
	var asking sync.WaitGroup
	for i, m := range others {
		asking.Go(func() { peers[i+1] = l.ask(ctx, view, m) })
	}
	asking.Wait()
	return peers
}

func (l *links) ask(ctx context.Context, view *election.View, m election.Member) Peer {
	p := Peer{URL: m.URL, MemberID: m.ID, Eligible: m.Eligible, Role: forward.Follower, Foreign: !m.Ours()}
	if m.ID == view.Leader.ID {
		p.Role = forward.Leader
	}
	if p.Foreign {
		return p
	}
	health, err := l.peers.Status(ctx, m)
	if err != nil {
		p.Cause = unreachable(m, err).Error()
		return p
	}
	return Peer{Health: health, Answered: true}
}

func unreachable(m election.Member, err error) error {
	return fmt.Errorf("the replica that advertises %s cannot be reached; if it is running, correct its --advertise: %w", m.URL, err)
}
