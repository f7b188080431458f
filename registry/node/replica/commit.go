package replica

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/forward"
	"github.com/schemalog/schemalog/storage"
)

const (
	claimPatience  = 5 * time.Second
	appendPatience = 5 * time.Second
	// roomToDelete is left free by a large schema, since a soft delete writes it again with a longer audit entry.
	roomToDelete = 2 << 10
)

// A term lasts from one claim of the log until an append fails. One goroutine
// decides its commands in order and appends them in batches.
type term struct {
	*Replica
	log    storage.Log
	writer storage.Writer
	queue  chan *ticket
	// over is closed when no ticket will be touched any more.
	over chan struct{}
	// carried did not fit the last batch, and opens the next.
	carried *ticket
}

// A ticket is a write's place in the queue.
type ticket struct {
	*write
	abandoned <-chan struct{}
	// done is closed when the rest is set. again means that nothing was written.
	done   chan struct{}
	result forward.Result
	again  bool
}

// lead claims the log, again after each failure, for as long as the tenure lasts.
func (r *Replica) lead(l *links, t *tenure) {
	retry := backoff{longest: 500 * time.Millisecond}
	for retry.next = 10 * time.Millisecond; t.life.Err() == nil && r.follower.lost.get() == nil; retry.wait(t.life, nil) {
		term, err := r.claim(l, t)
		if err == nil {
			r.logger.Info("leading", "protection", term.writer.Protection(), "position", r.follower.read.Load())
			t.fault.set(nil)
			t.term.Store(term)
			err = term.run(t.life)
			t.term.Store(nil)
			term.writer.Close()
			close(term.over)
			retry.next = 10 * time.Millisecond
		}
		if t.life.Err() == nil && t.fault.set(fmt.Errorf("the leader cannot write to the log: %w", err)) {
			r.logger.Warn("claiming the log again", "cause", err)
		}
	}
}

// claim shuts out earlier leaders, reads what they wrote, and makes the highest IDs safe from compaction.
func (r *Replica) claim(l *links, t *tenure) (*term, error) {
	ctx, cancel := context.WithTimeout(t.life, claimPatience)
	defer cancel()
	if _, err := r.sync(ctx); err != nil {
		return nil, err
	}
	if l.group != nil && !l.group.Confirm(ctx) {
		return nil, errors.New("the group does not confirm that this replica leads")
	}
	writer, err := l.log.Claim(ctx)
	if err != nil {
		return nil, err
	}
	term := &term{Replica: r, log: l.log, writer: writer, queue: make(chan *ticket, roomBytes/writeBytes), over: make(chan struct{})}
	if err := term.takeOver(t.life); err != nil {
		writer.Close()
		return nil, err
	}
	return term, nil
}

func (t *term) takeOver(ctx context.Context) error {
	for {
		w := t.newWrite(forward.Write{Command: registry.Command{TakeOver: &registry.TakeOver{}}})
		b := t.gather(&ticket{write: w, done: make(chan struct{})})
		if err := t.commit(ctx, b); err != nil || len(b.records) == 0 {
			return err
		}
		if refusal := b.tickets[0].result.Refusal; refusal != nil {
			t.logger.Error("a reused ID could not be repaired; run `schemalog doctor`", "cause", refusal)
			return nil
		}
	}
}

func (t *term) run(ctx context.Context) error {
	for {
		first := t.carried
		if t.carried = nil; first == nil {
			select {
			case first = <-t.queue:
			case <-t.writer.Lapsed():
				return errors.New("the claim on the log could not be kept alive")
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if err := t.commit(ctx, t.gather(first)); err != nil {
			return err
		}
	}
}

// A batch is commands that were decided in a row, on top of one snapshot.
type batch struct {
	on *snapshot
	// scratch is on's state with the records applied, or nil if it holds more than those.
	scratch *registry.Builder
	tickets []*ticket
	records []storage.Record
	bytes   int
}

// gather decides first and whatever else is waiting, until the batch is full.
func (t *term) gather(first *ticket) *batch {
	on, limit, now := t.follower.pin(), t.log.MaxBatchBytes(), time.Now().UnixMilli()
	b := &batch{on: on, scratch: on.state.Edit()}
	for next := first; ; next = <-t.queue {
		if !b.add(next, now, limit) {
			t.carried, b.scratch = next, nil
			return b
		}
		if len(t.queue) == 0 || b.bytes >= limit || len(b.tickets) == cap(t.queue) {
			return b
		}
	}
}

// add reports false, and leaves scratch useless, if the command must wait for the next batch.
func (b *batch) add(tk *ticket, now int64, limit int) bool {
	select {
	case <-tk.abandoned:
		return true
	default:
	}
	raws, reply, err := tk.proposal.Stage(b.scratch, registry.Origin{
		Command: tk.ID, Principal: tk.Caller.Principal, Address: tk.Caller.Address, Client: tk.Caller.Client, Time: now,
	})
	records, bytes := b.records, b.bytes
	for _, raw := range raws {
		records = append(records, storage.Record(raw))
		bytes += storage.Record(raw).Size()
	}
	if bytes-b.bytes > limit/2 && tk.Command.Key() != "" {
		bytes += roomToDelete
	}
	if bytes > limit && len(b.tickets) > 0 {
		return false
	}
	tk.result, tk.again = resultOf(reply, err), errors.Is(err, registry.ErrUnprepared)
	b.tickets, b.records, b.bytes = append(b.tickets, tk), records, bytes
	return true
}

func resultOf(reply registry.Reply, err error) forward.Result {
	if err != nil {
		return forward.Result{Refusal: registry.AsError(err)}
	}
	return forward.Result{Reply: reply}
}

var (
	// errOvertaken means that a batch was decided on a state that no longer held.
	errOvertaken = errors.New("another writer has changed the log")
	errRestoring = errors.New("a restore is writing to the log")
)

// commit answers a batch's commands once all that they rest on is in the log.
// After an error the term is over, and commands with no answer are tried again.
func (t *term) commit(ctx context.Context, b *batch) error {
	if b.on.state.Restoring() {
		return errRestoring
	}
	if len(b.records) == 0 {
		return t.confirm(ctx, b)
	}
	err := t.append(ctx, b)
	switch {
	case err == nil:
		t.answer(b, func(*ticket) {})
	case errors.Is(err, storage.ErrTooLarge):
		refusal := registry.Errorf(registry.CodeTooLarge,
			"This write takes %d bytes, and the log accepts %d at once. Split the schema with references, or raise the topic's max.message.bytes.",
			b.bytes, t.log.MaxBatchBytes())
		t.answer(b, func(tk *ticket) { tk.result, tk.again = forward.Result{Refusal: refusal}, len(b.tickets) > 1 })
		return nil
	case errors.Is(err, errOvertaken):
		t.logger.Error("a writer that the fence does not stop has changed the log; find it, and run `schemalog doctor`", "after", b.on.position)
		refusal := registry.Errorf(registry.CodeUnavailable, "Another writer changed the log at the same moment, so this write may or may not stand; check, then try again.")
		t.answer(b, func(tk *ticket) { tk.result = forward.Result{Refusal: refusal} })
	}
	return err
}

// confirm answers a batch that appends nothing, if the log has not changed under it.
func (t *term) confirm(ctx context.Context, b *batch) error {
	if _, err := t.sync(ctx); err != nil {
		return err
	}
	if t.follower.changedBefore(never) {
		return errOvertaken
	}
	t.answer(b, func(*ticket) {})
	return nil
}

// append returns nil once the records are in the log, right where they were decided for, and published.
func (t *term) append(ctx context.Context, b *batch) error {
	if b.bytes > t.log.MaxBatchBytes() {
		return storage.ErrTooLarge
	}
	limited, cancel := context.WithTimeout(ctx, appendPatience)
	defer cancel()
	began := time.Now()
	base, err := t.writer.Append(limited, b.records)
	if err != nil {
		return err
	}
	if hook := t.config.Hooks.Committed; hook != nil {
		hook(time.Since(began), len(b.tickets), len(b.records))
	}
	if base < b.on.position {
		return fmt.Errorf("%w: it took a write at offset %d, after reaching %d", storage.ErrLost, base, b.on.position)
	}
	t.follower.ingestOwn(b, base)
	if err := t.follower.shown.Wait(limited, base+int64(len(b.records))); err != nil {
		return fmt.Errorf("read a write back: %w", err)
	}
	if base > b.on.position && t.follower.changedBefore(base) {
		return errOvertaken
	}
	return nil
}

func (t *term) answer(b *batch, edit func(*ticket)) {
	position := t.follower.shown.Get()
	for _, tk := range b.tickets {
		edit(tk)
		tk.result.Position = position
		close(tk.done)
	}
}

var errTermOver = errors.New("the leader lost hold of the log")

// submit has the term commit a write. After an error the outcome is unknown.
func (t *term) submit(ctx context.Context, w *write) (forward.Result, error) {
	var release func()
	for round := 0; ; round++ {
		if release == nil {
			if release = t.turns.take(ctx, w.Command.Key(), round > 0); release != nil {
				defer release()
			}
		}
		if ctx.Err() != nil {
			return forward.Result{}, ctx.Err()
		}
		// Only the slow work matters here: the queue decides again, in order.
		_, _ = w.proposal.Decide(t.follower.published.Load().state)
		tk := &ticket{write: w, abandoned: ctx.Done(), done: make(chan struct{})}
		if err := t.enqueue(ctx, tk); err != nil {
			return forward.Result{}, err
		}
		if !tk.again {
			return tk.result, nil
		}
	}
}

// enqueue returns nil when the ticket has its answer.
func (t *term) enqueue(ctx context.Context, tk *ticket) error {
	queue := t.queue
	for {
		select {
		case queue <- tk:
			queue = nil
		case <-tk.done:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-t.over:
			select {
			case <-tk.done:
				return nil
			default:
				return errTermOver
			}
		}
	}
}
