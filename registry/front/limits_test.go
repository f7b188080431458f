package front

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/registry/auth/authtest"
)

func TestBodyLimits(t *testing.T) {
	const limit = 4 * smallBody
	s := newServer(Config{AllowAnonymous: true, Limits: Limits{BodyBytes: limit, AllBodiesBytes: limit}}, Routes{})
	expect := func(size int, announced bool, status int) {
		t.Helper()
		r := httptest.NewRequest(http.MethodPost, "/subjects/a", strings.NewReader(strings.Repeat("x", size)))
		if !announced {
			r.ContentLength = -1
		}
		w := httptest.NewRecorder()
		s.ServeHTTP(w, r)
		if w.Code != status || status == 200 && w.Body.Len() != len("anonymous")+size {
			t.Errorf("%d bytes: %d %.100s", size, w.Code, w.Body)
		}
	}
	for _, announced := range []bool{true, false} {
		expect(limit, announced, 200)
		expect(limit+1, announced, 413)
		s.bodies.Add(limit) // others' bodies
		expect(smallBody, announced, 200)
		expect(smallBody+1, announced, 503)
		if left := s.bodies.Add(-limit); left != 0 {
			t.Fatalf("%d bytes are still counted", left)
		}
	}
}

func TestDenseBodiesTakeTurns(t *testing.T) {
	const values = smallBody
	s := newServer(Config{AllowAnonymous: true, Limits: Limits{BodyValues: values, ReadTime: 50 * time.Millisecond}}, Routes{})
	expect := func(body string, status int) {
		t.Helper()
		w := httptest.NewRecorder()
		if s.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/subjects/a", strings.NewReader(body))); w.Code != status {
			t.Errorf("%.10s: %d %.100s", body, w.Code, w.Body)
		}
	}
	expect(strings.Repeat("0,", values), 200)
	expect(strings.Repeat("0,", values+1), 413)
	expect(strings.Repeat("\n\x00", values+1), 413) // empty Protobuf messages
	if !s.parsing.TryAcquire(values) {
		t.Fatal("a turn was not given back")
	}
	expect(strings.Repeat("0,", values), 503)
	expect(strings.Repeat("0,", 100), 200)
}

func TestUnfinishedRequestsAreCutOff(t *testing.T) {
	address, _ := serve(t, newServer(Config{AllowAnonymous: true, Limits: Limits{ReadTime: 300 * time.Millisecond}}, Routes{}), nil)
	const post = "POST /subjects/a HTTP/1.1\r\nHost: localhost\r\n"
	var conns []net.Conn
	for _, sent := range []string{"", post, post + "Content-Length: 10\r\n\r\n{", post + "Transfer-Encoding: chunked\r\n\r\n"} {
		conn, err := net.Dial("tcp", address)
		check(t, err)
		defer conn.Close()
		_, err = io.WriteString(conn, sent)
		check(t, err)
		check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		conns = append(conns, conn)
	}
	for i, conn := range conns {
		if answer, err := io.ReadAll(conn); err != nil || strings.Contains(string(answer), " 200 ") {
			t.Errorf("connection %d: %q, %v", i, answer, err)
		}
	}
}

// healthOver serves gRPC's health service, which has a unary and a streaming method.
func healthOver(t *testing.T, config Config) (client healthpb.HealthClient, service *health.Server, stop func()) {
	service, server := health.NewServer(), grpc.NewServer(grpc.MaxRecvMsgSize(1<<30))
	healthpb.RegisterHealthServer(server, service)
	address, stop := serve(t, newServer(config, Routes{GRPC: server}), nil)
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return healthpb.NewHealthClient(conn), service, stop
}

func expectStatus(t *testing.T, err error, code codes.Code, text string) {
	t.Helper()
	if s := status.Convert(err); s.Code() != code || !strings.Contains(s.Message(), text) || err != nil && len(s.Details()) != 1 {
		t.Errorf("got %v, want %v with %q", err, code, text)
	}
}

func TestGRPCRefusals(t *testing.T) {
	login, _ := usersLogin(t, "ann")
	client, _, _ := healthOver(t, Config{Login: login, Limits: Limits{BodyBytes: 1000}})
	_, err := client.Check(t.Context(), &healthpb.HealthCheckRequest{})
	expectStatus(t, err, codes.OK, "")
	_, err = client.List(t.Context(), &healthpb.HealthListRequest{})
	expectStatus(t, err, codes.Unauthenticated, "needs a login")
	_, err = client.Check(t.Context(), &healthpb.HealthCheckRequest{Service: strings.Repeat("x", 5<<20)})
	expectStatus(t, err, codes.ResourceExhausted, "limit of 1000 bytes")
}

func TestStreamsOutliveTimeLimitsButNotTheServer(t *testing.T) {
	const limit = 500 * time.Millisecond
	client, service, stop := healthOver(t, Config{AllowAnonymous: true, Limits: Limits{ReadTime: limit, HeaderTime: time.Minute, AnswerTime: limit}})
	stream, err := client.Watch(t.Context(), &healthpb.HealthCheckRequest{})
	check(t, err)
	_, err = stream.Recv()
	check(t, err)
	time.Sleep(2 * limit)
	service.Shutdown()
	_, err = stream.Recv()
	check(t, err)
	stop()
	_, err = stream.Recv()
	expectStatus(t, err, codes.Unavailable, "stopping")
}

func TestStreamEndsWithItsLogin(t *testing.T) {
	login, path := usersLogin(t, "ann")
	go login.Users.Watch(t.Context(), slog.New(slog.DiscardHandler))
	client, _, _ := healthOver(t, Config{Login: login, Limits: Limits{StreamRecheck: 10 * time.Millisecond}})
	ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", authtest.Basic("ann", authtest.Password("ann")))
	stream, err := client.Watch(ctx, &healthpb.HealthCheckRequest{})
	check(t, err)
	_, err = stream.Recv()
	check(t, err)
	authtest.Replace(t, path, authtest.Users("bob"))
	_, err = stream.Recv()
	expectStatus(t, err, codes.Unauthenticated, "wrong")
}

func TestStopFinishesRequestsInFlight(t *testing.T) {
	entered, release := make(chan struct{}), make(chan struct{})
	s := newServer(Config{AllowAnonymous: true}, Routes{REST: func(w http.ResponseWriter, r *http.Request, caller auth.Caller) {
		close(entered)
		<-release
		if r.Context().Err() == nil {
			echo(w, r, caller)
		}
	}})
	address, stop := serve(t, s, nil)
	go func() {
		<-entered
		go stop()
		<-s.streams.Done() // the listener has closed
		if w := ask(s, "GET /readyz"); w.Code != 503 || w.Header().Get("Connection") != "close" {
			t.Errorf("while stopping: %d %v", w.Code, w.Header())
		}
		time.Sleep(2 * lastCall)
		close(release)
	}()
	if got, err := fetch(http.DefaultClient, "http://"+address); got != "200 anonymous" {
		t.Errorf("%q, %v", got, err)
	}
}
