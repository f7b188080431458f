package storage

import (
	"context"
	"sync"
)

// A Mark is an offset that others can wait for. The zero value is at offset 0.
type Mark struct {
	mu      sync.Mutex
	offset  int64
	changed chan struct{} // nil while nobody waits
}

// Get returns the offset.
func (m *Mark) Get() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.offset
}

// Set moves the mark and wakes those who wait.
func (m *Mark) Set(offset int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.offset = offset
	if m.changed != nil {
		close(m.changed)
		m.changed = nil
	}
}

// Wait returns nil once the mark is at or past offset, or the cause of ctx's end.
func (m *Mark) Wait(ctx context.Context, offset int64) error {
	for {
		changed := m.changeUnlessAt(offset)
		if changed == nil {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (m *Mark) changeUnlessAt(offset int64) <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.offset >= offset {
		return nil
	}
	if m.changed == nil {
		m.changed = make(chan struct{})
	}
	return m.changed
}

// While returns a context that also ends when life does, with life's cause.
func While(ctx, life context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(life, func() { cancel(context.Cause(life)) })
	return ctx, func() { stop(); cancel(nil) }
}
