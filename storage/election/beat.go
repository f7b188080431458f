package election

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// keepBeating runs beside the joins, so that a leader keeps its confirmation,
// and goes on writing, through a rebalance that waits for a slow member.
func (g *Group) keepBeating(ctx context.Context) {
	for ctx.Err() == nil {
		g.beat(ctx)
		sleep(ctx, beatInterval)
	}
}

func (g *Group) currentSeat() seat {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.seat
}

// beat sends one heartbeat, and reports whether the seat is still ours.
func (g *Group) beat(ctx context.Context) bool {
	s := g.currentSeat()
	if s.generation == 0 {
		return false // no assignment yet
	}
	sent := time.Now()
	err := g.coordinator.heartbeat(ctx, s.id, s.generation)
	if ctx.Err() != nil {
		return false
	}
	seated, unlisted := g.heard(s, sent, err)
	if unlisted {
		g.list(ctx, s)
	}
	return seated
}

// heard acts on the answer to a heartbeat that was sent for a seat.
func (g *Group) heard(s seat, sent time.Time, err error) (seated, unlisted bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.seat.id != s.id:
		return false, false
	case errors.Is(err, kerr.UnknownMemberID):
		g.unseat()
		return false, false
	case err != nil && !aboutMembership(err):
		if time.Since(g.contact) > g.session && g.View().Leader.ID != "" {
			// By now the group may have gone on without us.
			problem := fmt.Errorf("no heartbeat was answered for %s: %w", g.session, err)
			g.publish(func(v *View) { v.Leader, v.Problem = Member{}, problem })
			g.askRejoin()
		}
		return false, false
	}
	if sent.After(g.contact) {
		g.contact = sent
	}
	settled := g.seat == s && !s.joining
	if err != nil && settled {
		g.askRejoin()
	}
	return true, err == nil && settled && !g.listed
}

// unseat records that the group has dropped this member. It needs g.mu.
func (g *Group) unseat() {
	if g.seat.id == "" {
		return
	}
	g.logger.Warn("the group dropped this replica, which was paused or cut off; joining again")
	g.seat, g.evicted = seat{}, true
	g.publish(func(v *View) { v.Self, v.Leader, v.Members, v.Problem = "", Member{}, nil, nil })
	g.askRejoin()
}
