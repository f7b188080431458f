package front

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/registry/auth/authtest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// echo answers with the caller's name and the request's body.
func echo(w http.ResponseWriter, r *http.Request, caller auth.Caller) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
	}
	_, _ = io.WriteString(w, caller.String()+string(body))
}

func newServer(config Config, routes Routes) *Server {
	config.Log = slog.New(slog.DiscardHandler)
	if config.Health == nil {
		config.Health = func() Health { return Health{Ready: true} }
	}
	if routes.REST == nil {
		routes.REST = echo
	}
	mounted := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { echo(w, r, auth.CallerFrom(r.Context())) })
	routes.Mounts = map[string]http.Handler{"api": mounted}
	routes.Internal = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "internal") })
	s := New(config)
	s.SetRoutes(routes)
	return s
}

// serve listens on loopback. stop returns when the server has.
func serve(t *testing.T, s *Server, certificates func() *Certificates) (address string, stop func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	if certificates != nil {
		listener = Secure(listener, 0, certificates)
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := s.Serve(ctx, []net.Listener{listener}, Stopping{Patience: time.Minute}); err != nil {
			t.Error(err)
		}
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return listener.Addr().String(), stop
}

// ask sends "METHOD PATH" with headers written as "Name: value".
func ask(s *Server, line string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(line, " ")
	r := httptest.NewRequest(method, "http://127.0.0.1:8081"+path, nil)
	for _, h := range headers {
		name, value, _ := strings.Cut(h, ": ")
		r.Header.Set(name, value)
	}
	r.Host = cmp.Or(r.Header.Get("Host"), r.Host)
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	return w
}

func usersLogin(t testing.TB, names ...string) (auth.Login, string) {
	path := authtest.File(t, authtest.Users(names...))
	users, err := auth.OpenUsers(path)
	check(t, err)
	return auth.Login{Users: users}, path
}

var asAnn = "Authorization: " + authtest.Basic("ann", authtest.Password("ann"))

func TestLogin(t *testing.T) {
	login, _ := usersLogin(t, "ann")
	closed, open := newServer(Config{Login: login}, Routes{}), newServer(Config{Login: login, AllowAnonymous: true}, Routes{})
	wrong := "Authorization: " + authtest.Basic("ann", "no")
	for _, c := range []struct {
		server       *Server
		line, header string
		status       int
		body         string
	}{
		{closed, "GET /subjects", asAnn, 200, "ann"},
		{closed, "GET /api/v1/x", asAnn, 200, "ann"},
		{closed, "GET /subjects", "A: b", 401, `{"error_code":401,`},
		{closed, "GET /api/v1/x", wrong, 401, `{"code":16,`},
		{closed, "GET /readyz", "A: b", 200, `{"ready":true`},
		{closed, "GET /healthz", wrong, 200, `{"alive":true`},
		{closed, "GET /healthz/../subjects", "A: b", 401, ""},
		{closed, "POST /grpc.health.v1.Health/Check", "Content-Type: application/grpc", 401, ""},
		{closed, "POST /internal/../subjects", "A: b", 200, "internal"},
		{open, "GET /subjects", "A: b", 200, "anonymous"},
		{open, "GET /subjects", wrong, 401, ""},
	} {
		w := ask(c.server, c.line, c.header)
		if w.Code != c.status || !strings.HasPrefix(w.Body.String(), c.body) || (w.Code == 401) != (w.Header().Get("WWW-Authenticate") != "") {
			t.Errorf("%s with %s: %d %s", c.line, c.header, w.Code, w.Body)
		}
	}
	if got := closed.Refusals(); got["no-login"] != 3 || got["wrong-login"] != 1 {
		t.Errorf("counted %v", got)
	}
}

func TestBrowserGuards(t *testing.T) {
	s := newServer(Config{AllowAnonymous: true, CheckHost: true, Hosts: []string{"Registry"}, CORS: CORS{Origins: []string{"https://ui.test"}}}, Routes{})
	for _, c := range []struct {
		status int
		line   string
		header string
	}{
		{200, "GET /subjects", "Host: localhost:8081"},
		{200, "GET /subjects", "Host: [::1]:8081"},
		{200, "GET /subjects", "Host: registry"},
		{403, "GET /subjects", "Host: page.test:8081"},
		{403, "GET /readyz", "Host: localhost.page.test"},
		{403, "POST /api/v1/x", "Host: 127.0.0.1.page.test|Origin: http://127.0.0.1.page.test"},
		{200, "POST /subjects/a", "Origin: http://127.0.0.1:8081"},
		{200, "POST /subjects/a", "Origin: null|Sec-Fetch-Site: same-origin"},
		{200, "GET /subjects", "Sec-Fetch-Mode: cors"}, // Node's fetch
		{403, "POST /subjects/a", "Origin: http://127.0.0.1:9999"},
		{403, "POST /api/v1/x", "Origin: null"},
		{403, "POST /a.Service/Method", "Origin: https://page.test|Content-Type: application/grpc-web"},
		{403, "OPTIONS /subjects", "Origin: https://page.test|Access-Control-Request-Method: GET"},
		{403, "GET /subjects", "Sec-Fetch-Site: cross-site|Sec-Fetch-Dest: script"},
		{403, "GET /subjects", "Sec-Fetch-Site: same-site|Sec-Fetch-Dest: iframe"},
		{403, "POST /subjects/a", "Sec-Fetch-Site: cross-site|Sec-Fetch-Dest: document"},
		{200, "GET /subjects", "Sec-Fetch-Site: cross-site|Sec-Fetch-Dest: document"},
		{200, "POST /subjects/a", "Origin: https://ui.test|Sec-Fetch-Site: cross-site"},
		{204, "OPTIONS /subjects", "Origin: https://ui.test|Access-Control-Request-Method: POST"},
		{403, "DELETE /subjects/a", "Origin: https://ui.test"},
	} {
		w := ask(s, c.line, strings.Split(c.header, "|")...)
		shared := w.Header().Get("Access-Control-Allow-Origin") != ""
		if w.Code != c.status || shared != (c.status != 403 && strings.Contains(c.header, "ui.test")) {
			t.Errorf("%s with %s: %d %v", c.line, c.header, w.Code, w.Header())
		}
	}
}

func TestRateSparesProbes(t *testing.T) {
	s := newServer(Config{AllowAnonymous: true, Rate: auth.NewRateLimit(1e-6, 1)}, Routes{})
	first, second, probe := ask(s, "GET /"), ask(s, "GET /"), ask(s, "GET /readyz")
	if first.Code != 200 || second.Code != 429 || !strings.Contains(second.Body.String(), "rate limit") || probe.Code != 200 {
		t.Error(first.Code, second.Code, second.Body, probe.Code)
	}
}

func TestNotReadyNamesTheCause(t *testing.T) {
	s := New(Config{AllowAnonymous: true, Health: func() Health { return Health{Cause: "no broker"} }})
	for _, line := range []string{"GET /readyz", "GET /subjects"} {
		if w := ask(s, line); w.Code != 503 || !strings.Contains(w.Body.String(), "no broker") {
			t.Errorf("%s: %d %s", line, w.Code, w.Body)
		}
	}
}

func fetch(client *http.Client, url string) (string, error) {
	response, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return response.Status[:4] + string(body), err
}

func TestClientCertificates(t *testing.T) {
	ours, other := authtest.NewAuthority(), authtest.NewAuthority()
	var current atomic.Pointer[Certificates]
	current.Store(&Certificates{Own: ours.Issue("server").Certificate, ClientCAs: ours.Pool()})
	address, _ := serve(t, newServer(Config{RequireCertificate: true}, Routes{}), current.Load)
	expect := func(client *http.Client, path, want string) {
		t.Helper()
		defer client.CloseIdleConnections()
		if got, err := fetch(client, "https://"+address+path); !strings.HasPrefix(got, want) || (err != nil) != (want == "") {
			t.Errorf("%s: %q, %v; want %q", path, got, err, want)
		}
	}
	expect(ours.Client(ours.Issue("ann")), "/subjects", "200 ann")
	expect(ours.Client(other.Issue("ann")), "/subjects", "")
	expect(ours.Client(nil), "/subjects", "401")
	expect(ours.Client(nil), "/readyz", "200")
	expect(ours.Client(nil), "/internal/x", "200 internal")

	current.Store(&Certificates{Own: other.Issue("server").Certificate, ClientCAs: other.Pool()})
	expect(other.Client(other.Issue("bob")), "/subjects", "200 bob")
	expect(other.Client(ours.Issue("ann")), "/subjects", "")
}

func hotPaths(t testing.TB) map[string]func() {
	login, _ := usersLogin(t, "ann")
	rest := Routes{REST: func(http.ResponseWriter, *http.Request, auth.Caller) {}}
	paths := map[string]func(){}
	for name, config := range map[string]Config{"anonymous": {AllowAnonymous: true, CheckHost: true}, "password": {Login: login}} {
		s, w := newServer(config, rest), httptest.NewRecorder()
		r := httptest.NewRequest(http.MethodGet, "http://127.0.0.1:8081/schemas/ids/1", nil)
		r.SetBasicAuth("ann", authtest.Password("ann"))
		paths[name] = func() {
			if s.ServeHTTP(w, r); w.Code != http.StatusOK {
				t.Fatal(w.Body)
			}
		}
	}
	return paths
}

func TestReadsDoNotAllocate(t *testing.T) {
	for name, request := range hotPaths(t) {
		if n := testing.AllocsPerRun(100, request); n != 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	for name, request := range hotPaths(b) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				request()
			}
		})
	}
}
