package auth

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// RateLimit gives each principal, and each anonymous address, its own allowance
// of requests. A nil *RateLimit allows everything.
type RateLimit struct {
	perSecond float64
	burst     int

	mu      sync.Mutex
	buckets map[bucketKey]*rate.Limiter
	sweepAt int
}

type bucketKey struct{ principal, address string }

// NewRateLimit allows perSecond requests a second, and burst of them at once.
func NewRateLimit(perSecond float64, burst int) *RateLimit {
	return &RateLimit{perSecond: perSecond, burst: burst, buckets: map[bucketKey]*rate.Limiter{}}
}

// PerSecond is the sustained rate.
func (l *RateLimit) PerSecond() float64 { return l.perSecond }

// Allow counts one request and reports whether it is within the caller's allowance.
func (l *RateLimit) Allow(c Caller) bool {
	return l == nil || l.allowAt(c, time.Now())
}

func (l *RateLimit) allowAt(c Caller, now time.Time) bool {
	key := bucketKey{principal: c.Principal}
	if c.Anonymous() {
		key.address = c.Address
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	bucket := l.buckets[key]
	if bucket == nil {
		l.sweep(now)
		bucket = rate.NewLimiter(rate.Limit(l.perSecond), l.burst)
		l.buckets[key] = bucket
	}
	return bucket.AllowN(now, 1)
}

// sweep forgets full buckets, which new ones equal, whenever the table has doubled.
func (l *RateLimit) sweep(now time.Time) {
	if len(l.buckets) < l.sweepAt {
		return
	}
	maps.DeleteFunc(l.buckets, func(_ bucketKey, b *rate.Limiter) bool { return b.TokensAt(now) >= float64(l.burst) })
	l.sweepAt = max(1024, 2*len(l.buckets))
}
