package front

import (
	"encoding/json"
	"net/http"
	"strings"

	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/anypb"

	schemalogv1 "github.com/schemalog/schemalog/proto/schemalog/v1"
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
	name   string
	status int
	grpc   codes.Code
}{
	noLogin:       {"no-login", http.StatusUnauthorized, codes.Unauthenticated},
	wrongLogin:    {"wrong-login", http.StatusUnauthorized, codes.Unauthenticated},
	foreignOrigin: {"foreign-origin", http.StatusForbidden, codes.PermissionDenied},
	foreignHost:   {"foreign-host", http.StatusForbidden, codes.PermissionDenied},
	overRate:      {"over-rate", http.StatusTooManyRequests, codes.ResourceExhausted},
	tooLarge:      {"too-large", http.StatusRequestEntityTooLarge, codes.ResourceExhausted},
	tooSlow:       {"too-slow", http.StatusRequestTimeout, codes.DeadlineExceeded},
	brokenBody:    {"broken-body", http.StatusBadRequest, codes.InvalidArgument},
	unavailable:   {"unavailable", http.StatusServiceUnavailable, codes.Unavailable},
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
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Content-Type", "application/vnd.schemaregistry.v1+json")
	// Neither encoder can fail on these values.
	body, _ := json.Marshal(struct {
		ErrorCode int    `json:"error_code"`
		Message   string `json:"message"`
	}{how.status, refusal.message})
	if strings.HasPrefix(r.URL.Path, "/api/") {
		h.Set("Content-Type", "application/json")
		body, _ = protojson.MarshalOptions{UseProtoNames: true}.Marshal(refusal.status())
	}
	w.WriteHeader(how.status)
	_, _ = w.Write(body)
}

// status is the refusal as the gRPC and JSON interfaces give their own.
func (r *refusal) status() *statuspb.Status {
	how := reasons[r.reason]
	message := strings.ToValidUTF8(r.message, "?")
	detail, _ := anypb.New(&schemalogv1.Error{ErrorCode: int32(how.status), Message: message})
	return &statuspb.Status{Code: int32(how.grpc), Message: message, Details: []*anypb.Any{detail}}
}
