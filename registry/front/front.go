// Package front is the one layer before every interface of the server. It
// listens, guards against browsers, logs callers in, holds requests to the
// limits on size, time and rate, answers the probes, and stops without failing
// a request in flight.
//
// It says who is calling. What they may do is for package node to decide.
package front

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/schemalog/schemalog/registry/auth"
)

// Config says whom a [Server] lets in.
type Config struct {
	Login auth.Login
	// AllowAnonymous lets in callers who bring no credentials. Wrong ones are still refused.
	AllowAnonymous bool
	// RequireCertificate refuses callers without a verified client certificate.
	RequireCertificate bool
	// CheckHost refuses anonymous requests for any host name but localhost and
	// Hosts, which is how a web page that rebinds its own name gives itself away.
	CheckHost bool
	Hosts     []string
	CORS      CORS
	Rate      *auth.RateLimit
	// Limits' zero fields take the values of [DefaultLimits].
	Limits Limits
	// Health is asked at each readiness probe.
	Health func() Health
	Log    *slog.Logger
}

// Routes are the interfaces behind the layer. A nil handler is never reached.
type Routes struct {
	// REST gets whatever no other handler claims, with the caller as an argument.
	REST func(http.ResponseWriter, *http.Request, auth.Caller)
	// GRPC gets HTTP/2 requests of that content type, with the caller in the context.
	GRPC http.Handler
	// Mounts get the paths under a first segment, such as "ui", with the caller in the context.
	Mounts map[string]http.Handler
	// Internal gets /internal/, with no login and no limit on the body: it must
	// make a replica prove itself before it reads any.
	Internal http.Handler
}

// Server serves [Routes] on any number of listeners.
type Server struct {
	config   Config
	origins  *origins
	routes   atomic.Pointer[Routes]
	bodies   atomic.Int64        // bytes of large bodies now held
	parsing  *semaphore.Weighted // values of the large bodies now being served
	refused  [len(reasons)]atomic.Uint64
	logLimit *rate.Limiter

	draining   atomic.Bool
	streams    context.Context
	endStreams context.CancelFunc
}

// New returns a server that answers only its probes until [Server.SetRoutes].
func New(config Config) *Server {
	config.Limits = config.Limits.withDefaults()
	s := &Server{config: config, origins: newOrigins(config.CORS), logLimit: rate.NewLimiter(10, 100)}
	s.parsing = semaphore.NewWeighted(config.Limits.BodyValues)
	s.streams, s.endStreams = context.WithCancel(context.Background())
	return s
}

// SetRoutes opens the server for business.
func (s *Server) SetRoutes(routes Routes) { s.routes.Store(&routes) }

// ServeHTTP allocates nothing for a REST read by an anonymous caller or a known password.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.draining.Load() && r.ProtoMajor == 1 {
		w.Header().Set("Connection", "close")
	}
	routes := s.routes.Load()
	segment, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	caller := auth.Caller{Address: hostOf(r.RemoteAddr), Client: header(r, "User-Agent"), Authorization: header(r, "Authorization")}
	caller.Client = caller.Client[:min(len(caller.Client), maxClientBytes)]
	if !s.admitOrigin(w, r) {
		return
	}
	if segment == "internal" && routes != nil && routes.Internal != nil {
		routes.Internal.ServeHTTP(w, r)
		return
	}
	probe := rest == "" && (segment == "healthz" || segment == "readyz")
	if refusal := s.admit(r, &caller, probe || isGRPCProbe(r)); refusal != nil {
		s.refuse(w, r, caller, refusal)
		return
	}
	switch {
	case probe:
		s.serveProbe(w, segment == "readyz")
	case routes == nil:
		s.refuse(w, r, caller, &refusal{unavailable, "the registry is starting: " + s.config.Health().Cause})
	case isGRPC(r) && routes.GRPC != nil:
		s.serveGRPC(w, r, caller, routes.GRPC)
	default:
		s.serveHTTP(w, r, caller, routes, routes.Mounts[segment])
	}
}

func (s *Server) serveHTTP(w http.ResponseWriter, r *http.Request, caller auth.Caller, routes *Routes, mount http.Handler) {
	s.withBody(w, r, caller, func(w http.ResponseWriter, r *http.Request) {
		if mount == nil {
			routes.REST(w, r, caller)
			return
		}
		mount.ServeHTTP(w, withCaller(r.Context(), r, caller))
	})
}

func withCaller(ctx context.Context, r *http.Request, caller auth.Caller) *http.Request {
	return r.WithContext(auth.WithCaller(ctx, caller))
}

// maxClientBytes keeps a long User-Agent out of the audit log.
const maxClientBytes = 200

// header is Header.Get for a name that is canonical already.
func header(r *http.Request, name string) string {
	if values := r.Header[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// hostOf drops the port, and the brackets of an IPv6 address.
func hostOf(address string) string {
	if colon := strings.LastIndexByte(address, ':'); colon > strings.LastIndexByte(address, ']') {
		address = address[:colon]
	}
	return strings.TrimSuffix(strings.TrimPrefix(address, "["), "]")
}
