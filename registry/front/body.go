package front

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"

	"github.com/schemalog/schemalog/registry/auth"
)

// smallBody is neither counted nor queued, so that a crowd of large requests
// never shuts out the ordinary ones.
const smallBody = 32 << 10

var errBusy = errors.New("too many large requests are in progress; try again shortly")

// withBody reads a body that may be large before next runs, so that every
// interface refuses the same requests in the same words. Large bodies then take
// turns, so that together they never cost more to parse than one at the limit.
func (s *Server) withBody(w http.ResponseWriter, r *http.Request, caller auth.Caller, next http.HandlerFunc) {
	if r.ContentLength >= 0 && r.ContentLength <= min(smallBody, s.config.Limits.BodyBytes) {
		next(w, r)
		return
	}
	body := &meteredBody{server: s, from: http.MaxBytesReader(w, r.Body, s.config.Limits.BodyBytes)}
	defer body.release()
	text, refusal := s.readBody(body, r.ContentLength)
	if refusal == nil && len(text) > smallBody {
		var endTurn func()
		if endTurn, refusal = s.awaitTurn(r.Context(), text); refusal == nil {
			defer endTurn()
			w = &turnWriter{w, func() { endTurn(); body.release() }}
		}
	}
	if refusal != nil {
		s.refuse(w, r, caller, refusal)
		return
	}
	buffered := r.WithContext(r.Context())
	buffered.Body, buffered.ContentLength = io.NopCloser(bytes.NewReader(text)), int64(len(text))
	next(w, buffered)
}

func (s *Server) readBody(body io.Reader, announced int64) (text []byte, _ *refusal) {
	limits := s.config.Limits
	var err error
	if announced <= limits.BodyBytes {
		text, err = io.ReadAll(body)
	}
	switch _, over := errors.AsType[*http.MaxBytesError](err); {
	case over || announced > limits.BodyBytes:
		return nil, &refusal{tooLarge, fmt.Sprintf("the request body is over the size limit of %d bytes", limits.BodyBytes)}
	case err == nil:
		return text, nil
	case errors.Is(err, errBusy):
		return nil, &refusal{unavailable, err.Error()}
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, &refusal{tooSlow, fmt.Sprintf("the request did not arrive within the time limit of %v", limits.ReadTime)}
	}
	return nil, &refusal{brokenBody, "the request body broke off before its end"}
}

func (s *Server) awaitTurn(ctx context.Context, text []byte) (end func(), _ *refusal) {
	limits := s.config.Limits
	values := countValues(text)
	if values > limits.BodyValues {
		return nil, &refusal{tooLarge, fmt.Sprintf("the request holds more than the limit of %d values, those of its schemas included; send it in parts", limits.BodyValues)}
	}
	// Text with few marks, such as Protobuf's or base64, costs by its length.
	weight := min(limits.BodyValues, max(values, int64(len(text))))
	ctx, cancel := context.WithTimeout(ctx, limits.ReadTime/3)
	defer cancel()
	if s.parsing.Acquire(ctx, weight) != nil {
		return nil, &refusal{unavailable, errBusy.Error()}
	}
	return sync.OnceFunc(func() { s.parsing.Release(weight) }), nil
}

// countValues estimates without parsing: JSON needs a comma or a bracket for
// each value, and a tiny Protobuf message has its length in a control byte.
func countValues(text []byte) (n int64) {
	for _, b := range text {
		if b == ',' || b == '{' || b == '[' || b < '\t' {
			n++
		}
	}
	return n
}

// turnWriter ends a request's turn as its answer begins, so that a caller who
// reads slowly holds up nobody.
type turnWriter struct {
	http.ResponseWriter
	endTurn func()
}

func (w *turnWriter) Write(p []byte) (int, error) {
	w.endTurn()
	return w.ResponseWriter.Write(p)
}

// Flush is required by grpc-go.
func (w *turnWriter) Flush() { _ = http.NewResponseController(w.ResponseWriter).Flush() }

func (w *turnWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// meteredBody counts bytes as they arrive, so that a length which is only
// announced takes nothing from other callers.
type meteredBody struct {
	server *Server
	from   io.Reader
	read   int64
}

func (b *meteredBody) Read(p []byte) (int, error) {
	n, err := b.from.Read(p)
	b.read += int64(n)
	if charge := min(int64(n), b.read-smallBody); charge > 0 && b.server.bodies.Add(charge) > b.server.config.Limits.AllBodiesBytes {
		return 0, errBusy
	}
	return n, err
}

func (b *meteredBody) release() {
	b.server.bodies.Add(-max(0, b.read-smallBody))
	b.read = 0
}
