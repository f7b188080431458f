package replica

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// trouble holds an error that comes and goes.
type trouble struct{ current atomic.Pointer[error] }

func (t *trouble) get() error {
	if err := t.current.Load(); err != nil {
		return *err
	}
	return nil
}

// set reports whether that is news.
func (t *trouble) set(err error) bool {
	old := t.current.Swap(&err)
	return err != nil && (old == nil || *old == nil || (*old).Error() != err.Error())
}

// backoff is a pause that doubles.
type backoff struct{ next, longest time.Duration }

// wait also returns when ctx ends, or when sooner, which may be nil, is ready.
func (b *backoff) wait(ctx context.Context, sooner <-chan struct{}) {
	pause(ctx, b.next, sooner)
	b.next = min(2*b.next, b.longest)
}

func pause(ctx context.Context, d time.Duration, sooner <-chan struct{}) {
	select {
	case <-time.After(d):
	case <-sooner:
	case <-ctx.Done():
	}
}

// turns lines up the commands on a subject once they have got in each other's way.
type turns struct {
	mu    sync.Mutex
	lines map[string]*line
}

type line struct {
	turn    chan struct{}
	waiting int
}

// take waits for the key's turn, and returns what gives it up. Unless insist is
// set it returns nil if nobody is in line, so that such commands share batches.
func (t *turns) take(ctx context.Context, key string, insist bool) (release func()) {
	t.mu.Lock()
	l := t.lines[key]
	if l == nil && (!insist || key == "") {
		t.mu.Unlock()
		return nil
	}
	if l == nil {
		if t.lines == nil {
			t.lines = map[string]*line{}
		}
		l = &line{turn: make(chan struct{}, 1)}
		t.lines[key] = l
	}
	l.waiting++
	t.mu.Unlock()

	leave := func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if l.waiting--; l.waiting == 0 {
			delete(t.lines, key)
		}
	}
	select {
	case l.turn <- struct{}{}:
		return func() { <-l.turn; leave() }
	case <-ctx.Done():
		return leave
	}
}
