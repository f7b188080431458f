package front

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/schemalog/schemalog/registry/auth"
)

// Limits bound what one request, and all of them together, can cost.
type Limits struct {
	HeaderBytes int
	BodyBytes   int64
	// AllBodiesBytes bounds the large bodies held at one time.
	AllBodiesBytes int64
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
	HeaderBytes: 64 << 10, BodyBytes: 8 << 20, AllBodiesBytes: 48 << 20,
	HeaderTime: 10 * time.Second, ReadTime: 30 * time.Second, AnswerTime: 5 * time.Minute,
	IdleTime: 10 * time.Minute, StreamRecheck: 10 * time.Second,
}

func (l Limits) withDefaults() Limits {
	d := DefaultLimits
	l.HeaderBytes = cmp.Or(l.HeaderBytes, d.HeaderBytes)
	l.BodyBytes = cmp.Or(l.BodyBytes, d.BodyBytes)
	l.AllBodiesBytes = cmp.Or(l.AllBodiesBytes, max(d.AllBodiesBytes, 2*l.BodyBytes))
	l.ReadTime = cmp.Or(l.ReadTime, d.ReadTime)
	l.HeaderTime = cmp.Or(l.HeaderTime, min(d.HeaderTime, l.ReadTime))
	l.AnswerTime = cmp.Or(l.AnswerTime, max(d.AnswerTime, 2*l.ReadTime))
	l.IdleTime = cmp.Or(l.IdleTime, d.IdleTime)
	l.StreamRecheck = cmp.Or(l.StreamRecheck, d.StreamRecheck)
	return l
}

// smallBody is not counted against AllBodiesBytes, so that a crowd of large
// requests never shuts out the ordinary ones.
const smallBody = 128 << 10

var errTooManyBodies = errors.New("too many large requests are in progress; try again shortly")

// withBody reads a body that may be large before next runs, so that every
// interface refuses the same requests in the same words.
func (s *Server) withBody(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
	limit := s.config.Limits.BodyBytes
	if r.ContentLength >= 0 && r.ContentLength <= min(smallBody, limit) {
		next(w, r)
		return
	}
	var text []byte
	err := error(&http.MaxBytesError{Limit: limit})
	if r.ContentLength <= limit {
		body := s.meter(w, r)
		defer body.release()
		text, err = io.ReadAll(body)
	}
	if err != nil {
		s.refuse(w, r, auth.Caller{Address: hostOf(r.RemoteAddr)}, s.bodyRefusal(err))
		return
	}
	buffered := r.WithContext(r.Context())
	buffered.Body, buffered.ContentLength = io.NopCloser(bytes.NewReader(text)), int64(len(text))
	next(w, buffered)
}

func (s *Server) bodyRefusal(err error) *refusal {
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &refusal{tooLarge, fmt.Sprintf("the request body is over the size limit of %d bytes", over.Limit)}
	}
	switch {
	case errors.Is(err, errTooManyBodies):
		return &refusal{unavailable, err.Error()}
	case errors.Is(err, os.ErrDeadlineExceeded):
		return &refusal{tooSlow, fmt.Sprintf("the request did not arrive within the time limit of %v", s.config.Limits.ReadTime)}
	}
	return &refusal{brokenBody, "the request body broke off before its end"}
}

// meteredBody counts bytes as they arrive, so that a length which is only
// announced takes nothing from other callers.
type meteredBody struct {
	io.ReadCloser
	server *Server
	read   atomic.Int64
	failed atomic.Pointer[error]
}

func (s *Server) meter(w http.ResponseWriter, r *http.Request) *meteredBody {
	return &meteredBody{ReadCloser: http.MaxBytesReader(w, r.Body, s.config.Limits.BodyBytes), server: s}
}

func (b *meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if charge := min(int64(n), b.read.Add(int64(n))-smallBody); charge > 0 {
		if b.server.bodies.Add(charge) > b.server.config.Limits.AllBodiesBytes {
			n, err = 0, errTooManyBodies
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		failure := err
		b.failed.CompareAndSwap(nil, &failure)
	}
	return n, err
}

func (b *meteredBody) release() { b.server.bodies.Add(-max(0, b.read.Load()-smallBody)) }
