package forward

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

const sealedType = "application/octet-stream"

// Service is the replica that answers its peers.
type Service interface {
	Health() Status
	// Lead carries out a write if this replica leads. It never passes one on.
	Lead(ctx context.Context, w Write) (Result, error)
}

// A Server answers calls on [Path].
type Server struct {
	lines   lines
	service Service

	mu       sync.Mutex
	attempts map[string]*attempts // by command ID
}

// NewServer returns the handler of [Path].
func NewServer(group Group, service Service) *Server {
	return &Server{lines: lines{group: group, open: map[lineID]*line{}}, service: service, attempts: map[string]*attempts{}}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != Path || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	self := s.lines.group.View().Self
	if self == "" || r.Header.Get(toHeader) != self {
		http.Error(w, "the call is for another member", http.StatusMisdirectedRequest)
		return
	}
	w.Header().Set(fromHeader, self)
	answer, err := s.answer(r, lineID{from: r.Header.Get(fromHeader), to: self})
	if err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	w.Header().Set("Content-Type", sealedType)
	_, _ = w.Write(answer) // a caller that has gone tries again
}

func (s *Server) answer(r *http.Request, id lineID) ([]byte, error) {
	sender, ok := s.lines.group.View().Member(id.from)
	if !ok {
		return nil, errors.New("the caller is not in the group")
	}
	l, err := s.lines.get(id, sender)
	if err != nil {
		return nil, err
	}
	call, stamp, err := l.admit(r.Header.Get(stampHeader))
	if err != nil {
		return nil, err
	}
	body := make([]byte, stamp.BodyBytes)
	if _, err := io.ReadFull(r.Body, body); err != nil {
		return nil, fmt.Errorf("read the call: %w", err)
	}
	req, err := unseal[request](l, call, requestPart, body)
	if err != nil {
		return nil, fmt.Errorf("open the call: %w", err)
	}
	if req.Write == nil {
		return seal(l, call, responsePart, response{Status: new(s.service.Health())})
	}
	return seal(l, call, responsePart, response{Result: s.lead(r.Context(), *req.Write)})
}

// attempts are the deliveries of one command. The log recognises a command that
// took effect, but not one that was refused: without this, a retry could be
// refused and the delayed first attempt succeed afterwards.
type attempts struct {
	sync.Mutex
	result *Result

	holders int // guarded by the server's lock
}

// lead runs a command's attempts one at a time, until one has a result.
func (s *Server) lead(ctx context.Context, w Write) *Result {
	a := s.hold(w.ID)
	defer s.release(w.ID)
	a.Lock()
	defer a.Unlock()
	if a.result != nil {
		return a.result
	}
	result, err := s.service.Lead(ctx, w)
	if err != nil {
		return nil
	}
	a.result = &result
	if w.Retry {
		s.hold(w.ID)
		time.AfterFunc(2*maxAge, func() { s.release(w.ID) })
	}
	return a.result
}

func (s *Server) hold(command string) *attempts {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.attempts[command]
	if a == nil {
		a = new(attempts)
		s.attempts[command] = a
	}
	a.holders++
	return a
}

func (s *Server) release(command string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.attempts[command]
	if a.holders--; a.holders == 0 {
		delete(s.attempts, command)
	}
}
