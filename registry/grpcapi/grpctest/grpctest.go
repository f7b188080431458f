// Package grpctest serves a node's gRPC and JSON API inside a test.
package grpctest

import (
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/registry/grpcapi"
	"github.com/schemalog/schemalog/registry/node"
)

// A Server listens on a loopback port. It takes a caller's Basic user name on trust.
type Server struct {
	Addr string
	// Unready is what the health service goes by.
	Unready atomic.Bool
	// Intercept, if it holds a function, sees each request first, and answers it by returning true.
	Intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]

	api  *grpcapi.Server
	http *http.Server
}

// Start serves a node until the test ends. Several servers of one node act as replicas that never lag.
func Start(t testing.TB, n *node.Node) *Server {
	t.Helper()
	s := &Server{}
	s.api = grpcapi.New(grpcapi.Config{Node: n, Ready: func() bool { return !s.Unready.Load() }, Version: "test"})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s.Addr, s.http = listener.Addr().String(), &http.Server{Handler: s, Protocols: new(http.Protocols)}
	s.http.Protocols.SetHTTP1(true)
	s.http.Protocols.SetUnencryptedHTTP2(true)
	go s.http.Serve(listener) //nolint:errcheck // it ends with Stop
	t.Cleanup(s.Stop)
	return s
}

// Stop closes the port and every connection at once.
func (s *Server) Stop() { _ = s.http.Close() }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if intercept := s.Intercept.Load(); intercept != nil && (*intercept)(w, r) {
		return
	}
	user, _, _ := r.BasicAuth()
	r = r.WithContext(auth.WithCaller(r.Context(), auth.Caller{Principal: user}))
	if strings.HasPrefix(r.URL.Path, "/api/") {
		s.api.JSON().ServeHTTP(w, r)
	} else {
		s.api.GRPC().ServeHTTP(w, r)
	}
}
