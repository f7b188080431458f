package auth

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"
	"time"
)

const reloadInterval = 500 * time.Millisecond

// Reloaded is a value made from files, and made again when their contents change.
//
// It polls contents, since neither notifications nor modification times are
// reliable for mounted secrets and network file systems.
type Reloaded[T any] struct {
	paths   []string
	load    func() (*T, error)
	current atomic.Pointer[T]
	stale   atomic.Bool

	// Only the watching goroutine touches these.
	loaded, previous [][]byte
}

// NewReloaded calls load, which must depend only on the files at paths.
func NewReloaded[T any](load func() (*T, error), paths ...string) (*Reloaded[T], error) {
	r := &Reloaded[T]{paths: paths, load: load}
	r.loaded = r.contents()
	value, err := load()
	if err != nil {
		return nil, err
	}
	r.current.Store(value)
	return r, nil
}

// Current returns the last value that loaded.
func (r *Reloaded[T]) Current() *T { return r.current.Load() }

// Stale reports whether the files as they stand were refused.
func (r *Reloaded[T]) Stale() bool { return r.stale.Load() }

// Watch follows the files until ctx ends. Call it once. Files that do not load
// are logged and leave the current value in force.
func (r *Reloaded[T]) Watch(ctx context.Context, log *slog.Logger) {
	ticker := time.NewTicker(reloadInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			r.poll(log)
		}
	}
}

func (r *Reloaded[T]) poll(log *slog.Logger) {
	now := r.contents()
	// Half of a file can be valid, so wait until two looks agree.
	settled := slices.EqualFunc(now, r.previous, bytes.Equal)
	r.previous = now
	if !settled || slices.EqualFunc(now, r.loaded, bytes.Equal) {
		return
	}
	value, err := r.load()
	if !slices.EqualFunc(now, r.contents(), bytes.Equal) {
		return
	}
	r.loaded = now
	r.stale.Store(err != nil)
	if err != nil {
		log.Error("a changed file was refused; its last good contents stay in force", "files", r.paths, "error", err)
		return
	}
	r.current.Store(value)
	log.Info("reloaded", "files", r.paths)
}

func (r *Reloaded[T]) contents() [][]byte {
	all := make([][]byte, len(r.paths))
	for i, path := range r.paths {
		all[i], _ = os.ReadFile(path) // load reports a file that cannot be read
	}
	return all
}
