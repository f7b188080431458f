package registry

import (
	"hash/maphash"
	"sync"
	"sync/atomic"
)

// A digest stands for a value within this process. Its seeds are secret, so
// unlike a GUID it cannot be made to collide.
type digest [2]uint64

var digestSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func digestOf[T comparable](value T) digest {
	return digest{maphash.Comparable(digestSeeds[0], value), maphash.Comparable(digestSeeds[1], value)}
}

// A cache is bounded in bytes. It keeps two generations and drops the older
// when the younger is full; an entry that is used moves to the younger.
type cache[V any] struct {
	mu                   sync.Mutex
	young, old           map[digest]cached[V]
	youngBytes, oldBytes int
	// generationBytes is multiplied by scale.
	generationBytes int
	scale           *atomic.Int64
}

type cached[V any] struct {
	value V
	bytes int
}

// entryOverhead is about what a map spends on an entry.
const entryOverhead = 128

// newCache returns a cache of limit bytes times a scale, which may change.
func newCache[V any](limit int, scale *atomic.Int64) *cache[V] {
	return &cache[V]{young: map[digest]cached[V]{}, generationBytes: limit / 2, scale: scale}
}

func (c *cache[V]) room() int { return c.generationBytes * max(1, int(c.scale.Load())) }

func (c *cache[V]) get(key digest) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, ok := c.young[key]
	if !ok {
		if entry, ok = c.old[key]; ok {
			c.add(key, entry)
		}
	}
	return entry.value, ok
}

// put reports false for a value that is too large to keep.
func (c *cache[V]) put(key digest, value V, bytes int) bool {
	if bytes += entryOverhead; bytes > c.room() {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.add(key, cached[V]{value, bytes})
	return true
}

func (c *cache[V]) add(key digest, entry cached[V]) {
	if c.youngBytes+entry.bytes > c.room() {
		c.old, c.oldBytes = c.young, c.youngBytes
		c.young, c.youngBytes = make(map[digest]cached[V], len(c.old)), 0
	}
	c.young[key] = entry
	c.youngBytes += entry.bytes
}

func (c *cache[V]) bytes() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.youngBytes + c.oldBytes
}
