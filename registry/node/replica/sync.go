package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage"
)

const (
	// lookPatience bounds finding the end, and then reading up to it.
	lookPatience = 2 * time.Second
	// looksPerSecond is all that a flood of misses and repeats can cost Kafka.
	looksPerSecond = 2000
	lookBurst      = 100
	// idleLook keeps health current, and failedLook ends an outage soon.
	idleLook   = time.Second
	failedLook = 100 * time.Millisecond
)

// Sync returns a state that holds every write acknowledged anywhere before the
// call. While the log is known to be out of reach it fails at once.
func (r *Replica) Sync(ctx context.Context) (*registry.State, error) {
	state, err := r.sync(ctx)
	if err != nil {
		return nil, registry.Errorf(registry.CodeUnavailable, "This replica cannot tell just now; try again. Cause: %v.", err)
	}
	return state, nil
}

func (r *Replica) sync(ctx context.Context) (*registry.State, error) {
	if r.config.Election != nil { // otherwise every write goes through this process
		if err := r.readFault(); err != nil {
			return nil, err
		}
		if err := r.lookout.await(ctx); err != nil {
			return nil, err
		}
	}
	if state := r.State(); state != nil {
		return state, nil
	}
	return nil, r.whyNoState()
}

// A lookout finds the end of the log, one look at a time, for all who wait.
type lookout struct {
	follower *follower
	wanted   chan struct{}
	// end is what the latest look found, and fault why it failed.
	end   atomic.Int64
	fault trouble

	mu sync.Mutex
	// next has not begun yet, so whoever waits for it arrived before it.
	next *look
}

type look struct {
	done chan struct{}
	err  error
}

func newLookout(f *follower) *lookout {
	return &lookout{follower: f, wanted: make(chan struct{}, 1)}
}

// await returns when a look that began after the call is over.
func (o *lookout) await(ctx context.Context) error {
	o.mu.Lock()
	if o.next == nil {
		o.next = &look{done: make(chan struct{})}
		select {
		case o.wanted <- struct{}{}:
		default:
		}
	}
	l := o.next
	o.mu.Unlock()
	select {
	case <-l.done:
		return l.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// take returns the look that callers wait for, if any do.
func (o *lookout) take() *look {
	o.mu.Lock()
	defer o.mu.Unlock()
	l := o.next
	o.next = nil
	select {
	case <-o.wanted:
	default:
	}
	return l
}

func (l *look) finish(err error) {
	if l != nil {
		l.err = err
		close(l.done)
	}
}

var errStopping = errors.New("it is stopping")

func (o *lookout) run(ctx context.Context, log storage.Reader) {
	pace := rate.NewLimiter(looksPerSecond, lookBurst)
	for o.follower.lost.get() == nil && pace.Wait(ctx) == nil {
		l := o.take()
		err := o.look(ctx, log)
		o.fault.set(err)
		l.finish(err)
		if err == nil {
			pause(ctx, idleLook, o.wanted)
			continue
		}
		o.take().finish(err)
		pause(ctx, failedLook, nil)
	}
	// From here on every look has failed already.
	over := &look{done: make(chan struct{})}
	over.finish(cmp.Or(o.follower.lost.get(), errStopping))
	o.mu.Lock()
	defer o.mu.Unlock()
	o.next.finish(over.err)
	o.next = over
}

func (o *lookout) look(ctx context.Context, log storage.Reader) error {
	limited, cancel := context.WithTimeout(ctx, lookPatience)
	defer cancel()
	end, err := log.End(limited)
	if err != nil {
		return fmt.Errorf("find the end of the log: %w", err)
	}
	o.end.Store(end)
	o.follower.sawEnd(end)
	return o.follower.reach(ctx, end)
}

// reach waits until the published state holds everything before an offset.
func (f *follower) reach(ctx context.Context, position int64) error {
	if f.shown.Get() >= position {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookPatience)
	defer cancel()
	if f.shown.Wait(ctx, position) != nil {
		return fmt.Errorf("it has read the log to offset %d of %d", f.read.Load(), position)
	}
	return nil
}
