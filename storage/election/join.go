package election

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// retryDelay spaces attempts to join after a fault.
const retryDelay = 250 * time.Millisecond

// keepJoined joins whenever the seat is missing or stale.
func (g *Group) keepJoined(ctx context.Context) {
	for ctx.Err() == nil {
		g.mu.Lock()
		settled := g.seat.id != "" && !g.stale
		g.mu.Unlock()
		if settled {
			select {
			case <-g.rejoin:
			case <-ctx.Done():
			}
			continue
		}
		if err := g.join(ctx); err != nil && ctx.Err() == nil {
			g.joinFailed(ctx, err)
		}
	}
}

func (g *Group) joinFailed(ctx context.Context, err error) {
	g.mu.Lock()
	g.stale = true
	switch {
	case errors.Is(err, kerr.UnknownMemberID):
		g.unseat()
	case errors.Is(err, kerr.InvalidSessionTimeout):
		g.session *= 2 // the broker's group.min.session.timeout.ms was raised
		fallthrough
	case !aboutMembership(err) && g.View().Leader.ID == "":
		g.publish(func(v *View) { v.Problem = err })
	}
	g.mu.Unlock()
	if !aboutMembership(err) {
		sleep(ctx, retryDelay)
	}
}

// join goes through one rebalance.
func (g *Group) join(ctx context.Context) error {
	var evictions sync.WaitGroup
	defer evictions.Wait()
	if g.currentSeat().id == "" {
		earlier, err := g.vet(ctx)
		if err != nil {
			return err
		}
		evictions.Go(func() { g.evictEarlierSelves(ctx, earlier) })
	}
	joined, err := g.sendJoin(ctx)
	if errors.Is(err, kerr.MemberIDRequired) {
		joined, err = g.sendJoin(ctx)
	}
	if err != nil {
		return err
	}
	var made []byte
	if len(joined.Members) > 0 {
		g.mu.Lock()
		previous := g.lastLeader
		g.mu.Unlock()
		if made, err = json.Marshal(assign(joined.Members, previous)); err != nil {
			return fmt.Errorf("encode the assignment: %w", err)
		}
	}
	assigned, err := g.coordinator.sync(ctx, joined, made)
	if err != nil {
		return err
	}
	g.adopt(ctx, seat{id: joined.MemberID, generation: joined.Generation}, assigned)
	return nil
}

// vet looks at the group from outside. It refuses one that holds another log,
// and the first time returns the members that have this process's address.
func (g *Group) vet(ctx context.Context) (earlier []Member, err error) {
	r, err := g.coordinator.describe(ctx)
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, m := range r.members {
		switch {
		case !m.Ours() || g.identity.LogLost && g.View().Vetted:
		case m.urlTag == tag(g.url) && m.logTag == g.logTag && !g.View().Vetted:
			earlier = append(earlier, m)
		case m.identity.LogLost:
			return nil, logLostAt(m.name())
		case m.logTag != g.logTag:
			return nil, otherLogAt(m.name())
		}
	}
	g.lastLeader = r.leader
	g.publish(func(v *View) { v.Vetted, v.Problem = true, nil })
	return earlier, nil
}

// evictEarlierSelves removes what a crashed predecessor left in the group,
// which would hold up the rebalance for a session. It lets our join arrive
// first, because a broker delays the first rebalance of an empty group.
func (g *Group) evictEarlierSelves(ctx context.Context, earlier []Member) {
	for _, m := range earlier {
		sleep(ctx, beatInterval)
		g.logger.Warn("removing an earlier member with this replica's address; if that replica is still running, give each its own --advertise",
			"address", g.url, "member", m.ID)
		if err := g.coordinator.remove(ctx, m.ID, "another process has its address"); err != nil {
			g.logger.Warn("the earlier member stays until its session ends", "cause", err)
		}
	}
}

func (g *Group) sendJoin(ctx context.Context) (*kmsg.JoinGroupResponse, error) {
	g.mu.Lock()
	id, said, session := g.seat.id, g.identity, g.session
	said.Reluctant = said.Reluctant || g.evicted
	said.Leading = id != "" && id == g.lastLeader && !said.Reluctant
	g.stale = false
	g.seat.joining = true
	g.mu.Unlock()

	metadata, err := json.Marshal(said)
	if err != nil {
		return nil, fmt.Errorf("encode this member's identity: %w", err)
	}
	joined, err := g.coordinator.join(ctx, id, metadata, session)
	if id == "" && (err == nil || errors.Is(err, kerr.MemberIDRequired)) {
		g.mu.Lock()
		g.seat.id, g.contact = joined.MemberID, time.Now()
		g.mu.Unlock()
	}
	return joined, err
}

// adopt publishes an assignment.
func (g *Group) adopt(ctx context.Context, s seat, assigned []byte) {
	leader, problem := parseAssignment(assigned)
	g.mu.Lock()
	if leader.Ours() && leader.logTag != g.logTag && !g.identity.LogLost {
		// Two logs entered the group at the same moment, and the other one won.
		g.mu.Unlock()
		g.leave(ctx, otherLogAt(leader.name()))
		return
	}
	if g.seat.id != s.id {
		g.mu.Unlock()
		return
	}
	g.seat, g.evicted, g.lastLeader, g.contact, g.listed = s, false, leader.ID, time.Now(), false
	g.publish(func(v *View) { v.Self, v.Leader, v.Problem = s.id, leader, problem })
	g.mu.Unlock()
	g.list(ctx, s)
}

// list adds the members to the view. After a failure the next beat tries again.
func (g *Group) list(ctx context.Context, s seat) {
	r, err := g.coordinator.describe(ctx)
	g.mu.Lock()
	defer g.mu.Unlock()
	if err != nil || g.seat != s || g.listed {
		return
	}
	g.listed = r.stable
	g.publish(func(v *View) {
		for i, m := range r.members {
			if known, ok := v.Member(m.ID); ok && !r.stable {
				r.members[i] = known
			}
		}
		v.Members = r.members
		if _, shared := sharingURL(r.members, Member{ID: s.id, URL: g.url}); shared && v.Problem == nil {
			v.Problem = fmt.Errorf("another running replica also advertises %s; give each its own address with --advertise", g.url)
		}
	})
}

// leave gives up the seat.
func (g *Group) leave(ctx context.Context, problem error) {
	g.mu.Lock()
	id := g.seat.id
	g.seat = seat{}
	g.publish(func(v *View) { v.Self, v.Leader, v.Members, v.Problem = "", Member{}, nil, problem })
	g.mu.Unlock()
	if id == "" {
		return
	}
	if err := g.coordinator.remove(ctx, id, "leaving"); err != nil {
		g.logger.Warn("this replica stays in the group until its session ends", "cause", err)
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
