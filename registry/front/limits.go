package front

import (
	"cmp"
	"time"
)

// Limits bound what one request, and all of them together, can cost.
type Limits struct {
	HeaderBytes int
	BodyBytes   int64
	// AllBodiesBytes bounds the large bodies held at one time.
	AllBodiesBytes int64
	// BodyValues bounds the values in one body, those of its schemas included.
	// Each takes far more memory when parsed than it takes to send.
	BodyValues int64
	// HeaderTime and ReadTime are how long the header, and the whole request, may take to arrive.
	HeaderTime, ReadTime time.Duration
	// AnswerTime is how long an answer may take to be made and read. Streams are exempt.
	AnswerTime time.Duration
	IdleTime   time.Duration
	// StreamRecheck is how often the login of an open stream is checked again.
	StreamRecheck time.Duration
}

// DefaultLimits are set above what real clients bring.
var DefaultLimits = Limits{
	HeaderBytes: 64 << 10, BodyBytes: 8 << 20, AllBodiesBytes: 32 << 20, BodyValues: 1_000_000,
	HeaderTime: 10 * time.Second, ReadTime: 30 * time.Second, AnswerTime: 5 * time.Minute,
	IdleTime: 10 * time.Minute, StreamRecheck: 10 * time.Second,
}

func (l Limits) withDefaults() Limits {
	d := DefaultLimits
	l.HeaderBytes = cmp.Or(l.HeaderBytes, d.HeaderBytes)
	l.BodyBytes = cmp.Or(l.BodyBytes, d.BodyBytes)
	l.AllBodiesBytes = cmp.Or(l.AllBodiesBytes, max(d.AllBodiesBytes, 2*l.BodyBytes))
	l.BodyValues = cmp.Or(l.BodyValues, max(d.BodyValues, d.BodyValues*l.BodyBytes/d.BodyBytes))
	l.ReadTime = cmp.Or(l.ReadTime, d.ReadTime)
	l.HeaderTime = cmp.Or(l.HeaderTime, min(d.HeaderTime, l.ReadTime))
	l.AnswerTime = cmp.Or(l.AnswerTime, max(d.AnswerTime, 2*l.ReadTime))
	l.IdleTime = cmp.Or(l.IdleTime, d.IdleTime)
	l.StreamRecheck = cmp.Or(l.StreamRecheck, d.StreamRecheck)
	return l
}
