package replica

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/registry/forward"
	"github.com/schemalog/schemalog/storage"
)

const (
	// roomBytes bounds the writes under way: each counts as writeBytes, plus its schemas.
	roomBytes  = 64 << 20
	writeBytes = 32 << 10
)

// A write is a command on its way through this replica.
type write struct {
	forward.Write
	proposal *registry.Proposal
}

func (r *Replica) newWrite(w forward.Write) *write {
	return &write{Write: w, proposal: r.config.Engine.Propose(w.Command)}
}

// Write carries out a command, on whichever replica leads, and returns once
// this one shows it. It waits out an election and takes effect at most once.
func (r *Replica) Write(ctx context.Context, command registry.Command, caller auth.Caller) (registry.Reply, error) {
	w := r.newWrite(forward.Write{Command: command, Caller: caller})
	if reply, ok := r.repeat(ctx, w); ok {
		return reply, nil
	}
	release, refusal := r.admit(&command)
	if refusal != nil {
		return registry.Reply{}, refusal
	}
	defer release()
	if isDryRun(&command) {
		return r.decideHere(ctx, w)
	}
	w.ID = rand.Text()[:commandIDLength]
	result, err := r.persist(ctx, w)
	switch {
	case err != nil && w.Retry:
		return registry.Reply{}, registry.Errorf(registry.CodeUnavailable, "The write may or may not have taken effect; try again. Cause: %v.", err)
	case err != nil:
		return registry.Reply{}, registry.Errorf(registry.CodeUnavailable, "This replica cannot take writes just now; try again. Cause: %v.", err)
	case result.Refusal != nil:
		return registry.Reply{}, result.Refusal
	}
	return result.Reply, nil
}

// commandIDLength gives 100 random bits.
const commandIDLength = 20

// repeat answers the registration of a schema that the subject has, from
// memory if the log is out of reach, so that producers can start in an outage.
func (r *Replica) repeat(ctx context.Context, w *write) (registry.Reply, bool) {
	state := r.State()
	if state == nil {
		return registry.Reply{}, false
	}
	reply, ok := w.proposal.Repeat(state)
	if !ok {
		return reply, false
	}
	if _, err := r.sync(ctx); err != nil && ctx.Err() != nil {
		return reply, false
	}
	if current := r.State(); current != state && current != nil {
		return w.proposal.Repeat(current)
	}
	return reply, true
}

func isDryRun(c *registry.Command) bool {
	return c.Batch != nil && c.Batch.DryRun || c.Associate != nil && c.Associate.DryRun ||
		c.Dissociate != nil && c.Dissociate.DryRun || c.Mutate != nil && c.Mutate.DryRun
}

// decideHere says what a command would do, and writes nothing.
func (r *Replica) decideHere(ctx context.Context, w *write) (registry.Reply, error) {
	state, err := r.Sync(ctx)
	if err != nil {
		return registry.Reply{}, err
	}
	decision, err := w.proposal.Decide(state)
	return decision.Reply, err
}

// admit finds room for a write.
func (r *Replica) admit(c *registry.Command) (release func(), refusal *registry.Error) {
	size := writeBytes
	if c.Register != nil {
		size += len(c.Register.Request.Schema)
	}
	if c.Batch != nil {
		for _, step := range c.Batch.Steps {
			if step.Register != nil {
				size += len(step.Register.Request.Schema)
			}
		}
	}
	weight := int64(min(size, roomBytes))
	switch {
	case r.stopping.Load():
		return nil, registry.Errorf(registry.CodeUnavailable, "This replica is stopping; try another.")
	case !r.room.TryAcquire(weight):
		return nil, registry.Errorf(registry.CodeBusy, "Too many writes are waiting on this replica; try again shortly.")
	}
	return func() { r.room.Release(weight) }, nil
}

// finalError marks a failure that another attempt cannot mend, or could make worse.
type finalError struct{ error }

// persist tries one leader after another until one answers or patience runs out.
func (r *Replica) persist(ctx context.Context, w *write) (forward.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, r.config.WritePatience)
	defer cancel()
	var cause error
	for retry := (backoff{next: 2 * time.Millisecond, longest: 50 * time.Millisecond}); ; retry.wait(ctx, nil) {
		result, err := r.attempt(ctx, w)
		if err == nil {
			return result, nil
		}
		if _, final := errors.AsType[finalError](err); final {
			return result, err
		}
		if ctx.Err() != nil {
			return result, cmp.Or(cause, fmt.Errorf("no answer came within %s: %w", r.config.WritePatience, err))
		}
		cause = err
	}
}

func (r *Replica) attempt(ctx context.Context, w *write) (forward.Result, error) {
	if r.State() == nil && r.links.Load() == nil {
		return forward.Result{}, finalError{r.whyNoState()}
	}
	if err := cmp.Or(r.follower.lost.get(), r.conflict()); err != nil {
		return forward.Result{}, finalError{err}
	}
	// A replica that cannot read could not show the write.
	if err := cmp.Or(ctx.Err(), r.readFault()); err != nil {
		return forward.Result{}, err
	}
	l, t := r.links.Load(), r.tenure.Load()
	switch {
	case t == nil && l.group != nil && l.group.View().Problem != nil:
		return forward.Result{}, l.group.View().Problem
	case t == nil:
		return forward.Result{}, errors.New("no leader has been elected yet")
	case t.own:
		return t.commit(ctx, w)
	case t.leader.Ours():
		return r.forward(ctx, l, t, w)
	default:
		return r.forwardREST(ctx, l, t, w)
	}
}

// commit has this replica's term carry out a write.
func (t *tenure) commit(ctx context.Context, w *write) (forward.Result, error) {
	term := t.term.Load()
	if term == nil {
		return forward.Result{}, cmp.Or(t.fault.get(), errors.New("the leader is claiming the log"))
	}
	result, err := term.submit(ctx, w)
	w.Retry = true
	return result, err
}

func (r *Replica) forward(ctx context.Context, l *links, t *tenure, w *write) (forward.Result, error) {
	call, cancel := storage.While(ctx, t.life)
	defer cancel()
	result, err := l.peers.Write(call, t.leader, w.Write)
	w.Retry = w.Retry || !errors.Is(err, forward.ErrNotThere)
	if err != nil {
		return result, t.explain(err)
	}
	if r.follower.shown.Wait(ctx, result.Position) != nil {
		return result, finalError{cmp.Or(r.readFault(), errors.New("the leader has answered, but this replica has not read that far"))}
	}
	return result, nil
}

// forwardREST goes to a leader that knows nothing of retries, minimum levels or permissions.
func (r *Replica) forwardREST(ctx context.Context, l *links, t *tenure, w *write) (forward.Result, error) {
	state, err := r.sync(ctx)
	if err != nil {
		return forward.Result{}, err
	}
	if reply, done := state.Outcome(w.ID); done {
		return forward.Result{Reply: reply}, nil
	}
	if _, err := w.proposal.Decide(state); err != nil && (len(w.Command.Floors) > 0 || registry.CodeOf(err) == registry.CodeOutdated) {
		return resultOf(registry.Reply{}, err), nil
	}
	result, err := l.peers.WriteREST(ctx, t.leader, w.Write)
	if err == nil {
		state, err = r.sync(ctx)
	}
	switch {
	case errors.Is(err, forward.ErrNotThere) || errors.Is(err, forward.ErrNotLeader):
		return result, fmt.Errorf("the leader %s: %w", t.leader.URL, err)
	case err != nil:
		w.Retry = true
		return result, finalError{fmt.Errorf("the leader %s: %w", t.leader.URL, err)}
	case result.Reply.Schema != nil && !complete(result.Reply.Schema, state):
		w.Retry = true
		return result, finalError{fmt.Errorf("the leader %s gave ID %d, which this replica's log does not show; check that both have the same --topic",
			t.leader.URL, result.Reply.Schema.ID)}
	}
	return result, nil
}

// complete fills in a registration from the state, since some leaders answer with the ID alone.
func complete(schema *registry.Schema, state *registry.State) bool {
	for _, v := range slices.Backward(state.Versions(schema.Subject)) {
		if v.ID == schema.ID && (schema.Version == 0 || schema.Version == v.Number) {
			schema.Version, schema.Content = v.Number, v.Content
			return true
		}
	}
	return false
}

// Lead carries out a write that another replica has forwarded. It is for package forward.
func (r *Replica) Lead(ctx context.Context, w forward.Write) (forward.Result, error) {
	t := r.tenure.Load()
	if t == nil || !t.own || r.follower.lost.get() != nil {
		return forward.Result{}, forward.ErrNotLeader
	}
	release, refusal := r.admit(&w.Command)
	switch {
	case refusal == nil:
		defer release()
		return t.commit(ctx, r.newWrite(w))
	case refusal.Code == registry.CodeBusy && !w.Retry:
		return forward.Result{Refusal: refusal}, nil
	default:
		return forward.Result{}, refusal
	}
}
