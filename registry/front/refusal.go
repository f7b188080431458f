package front

import (
	"encoding/json"
	"net/http"
	"strings"

	"google.golang.org/grpc/codes"

	"github.com/schemalog/schemalog/registry/auth"
)

type reason int

const (
	noLogin reason = iota
	wrongLogin
	foreignOrigin
	foreignHost
	overRate
	tooLarge
	tooSlow
	brokenBody
	unavailable
)

var reasons = [...]struct {
	name      string
	status    int
	errorCode int
	grpc      codes.Code
}{
	noLogin:       {"no-login", http.StatusUnauthorized, 401, codes.Unauthenticated},
	wrongLogin:    {"wrong-login", http.StatusUnauthorized, 401, codes.Unauthenticated},
	foreignOrigin: {"foreign-origin", http.StatusForbidden, 403, codes.PermissionDenied},
	foreignHost:   {"foreign-host", http.StatusForbidden, 403, codes.PermissionDenied},
	overRate:      {"over-rate", http.StatusTooManyRequests, 429, codes.ResourceExhausted},
	tooLarge:      {"too-large", http.StatusRequestEntityTooLarge, 413, codes.ResourceExhausted},
	tooSlow:       {"too-slow", http.StatusRequestTimeout, 408, codes.DeadlineExceeded},
	brokenBody:    {"broken-body", http.StatusBadRequest, 400, codes.InvalidArgument},
	unavailable:   {"unavailable", http.StatusServiceUnavailable, 503, codes.Unavailable},
}

type refusal struct {
	reason  reason
	message string
}

// Refusals counts the requests that this layer turned away, by reason.
func (s *Server) Refusals() map[string]uint64 {
	counts := make(map[string]uint64, len(reasons))
	for i, r := range reasons {
		counts[r.name] = s.refused[i].Load()
	}
	return counts
}

// note counts every refusal, and logs as many as cannot flood the log.
func (s *Server) note(r *http.Request, caller auth.Caller, refusal *refusal) {
	s.refused[refusal.reason].Add(1)
	if refusal.reason != unavailable && s.logLimit.Allow() {
		s.config.Log.Warn("request refused", "reason", reasons[refusal.reason].name, "detail", refusal.message,
			"caller", caller, "method", clip(r.Method), "path", clip(r.URL.Path))
	}
}

func clip(text string) string { return text[:min(len(text), 200)] }

// refuse answers in the form that the request's own interface uses.
func (s *Server) refuse(w http.ResponseWriter, r *http.Request, caller auth.Caller, refusal *refusal) {
	s.note(r, caller, refusal)
	how, h := reasons[refusal.reason], w.Header()
	if isGRPC(r) {
		h.Set("Content-Type", "application/grpc")
		setGRPCStatus(h, "", refusal)
		w.WriteHeader(http.StatusOK)
		return
	}
	switch how.status {
	case http.StatusUnauthorized:
		s.challenge(h)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		h.Set("Retry-After", "1")
	}
	if r.ProtoMajor == 1 && r.ContentLength != 0 {
		h.Set("Connection", "close") // or net/http would wait for the body before it answers
	}
	body := struct {
		ErrorCode int        `json:"error_code,omitempty"`
		Code      codes.Code `json:"code,omitempty"`
		Message   string     `json:"message"`
	}{ErrorCode: how.errorCode, Message: refusal.message}
	h.Set("Content-Type", "application/vnd.schemaregistry.v1+json")
	if strings.HasPrefix(r.URL.Path, "/api/") {
		body.ErrorCode, body.Code = 0, how.grpc
		h.Set("Content-Type", "application/json")
	}
	h.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(how.status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the caller has gone
}
