package forward

import (
	"bytes"
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"
	"time"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/storage/election"
)

type member struct {
	view *election.View
	key  *ecdh.PrivateKey
}

func (m member) View() *election.View  { return m.view }
func (m member) Key() *ecdh.PrivateKey { return m.key }

func newMember(t *testing.T, id string) member {
	key, err := ecdh.X25519().GenerateKey(rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	return member{&election.View{Self: id}, key}
}

// leaderEnd is a served member that notes each write, and answers with their count.
type leaderEnd struct {
	election.Member
	server *Server
	writes []Write
	// tamper, if set, sees each request first. It reports whether to deliver it.
	tamper func(r *http.Request, body []byte) bool
}

func (l *leaderEnd) Health() Status { return Status{Role: Leader} }

func (l *leaderEnd) Lead(_ context.Context, w Write) (Result, error) {
	l.writes = append(l.writes, w)
	return Result{Position: int64(len(l.writes))}, nil
}

func (l *leaderEnd) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if l.tamper == nil || l.tamper(r, body) {
		r.Body = io.NopCloser(bytes.NewReader(body))
		l.server.ServeHTTP(w, r)
	}
}

// keep notes the next request, and returns what delivers it later and gives the status.
func (l *leaderEnd) keep(deliverNow bool) (later func() int) {
	var kept *http.Request
	l.tamper = func(r *http.Request, body []byte) bool {
		kept = httptest.NewRequest(r.Method, Path, bytes.NewReader(bytes.Clone(body)))
		kept.Header, l.tamper = r.Header.Clone(), nil
		return deliverNow
	}
	return func() int {
		answer := httptest.NewRecorder()
		l.server.ServeHTTP(answer, kept)
		return answer.Code
	}
}

// connected serves over TLS with a certificate that nobody trusts.
func connected(t *testing.T) (*Client, *leaderEnd) {
	follower, leader := newMember(t, "follower"), newMember(t, "leader")
	end := &leaderEnd{}
	end.server = NewServer(leader, end)
	server := httptest.NewTLSServer(end)
	t.Cleanup(server.Close)
	end.Member = election.Member{ID: "leader", URL: server.URL, Key: leader.key.PublicKey()}
	leader.view.Members = []election.Member{end.Member, {ID: "follower", Key: follower.key.PublicKey()}, {ID: "confluent"}}
	follower.view.Members = leader.view.Members
	return NewClient(follower, nil), end
}

func deletion(id string) Write {
	return Write{ID: id, Command: registry.Command{DeleteSubject: &registry.DeleteSubject{Subject: "payroll"}}}
}

func TestAWriteKeepsItsCallerButNotItsCredentials(t *testing.T) {
	client, leader := connected(t)
	leader.tamper = func(_ *http.Request, body []byte) bool { return !bytes.Contains(body, []byte("payroll")) }
	want := deletion("1")
	want.Caller = auth.Caller{Principal: "ada", Groups: []string{"ops"}, Address: "192.0.2.1", Client: "curl"}
	sent := want
	sent.Caller.Authorization = "Basic YWRhOng="
	if result, err := client.Write(t.Context(), leader.Member, sent); err != nil || result.Position != 1 {
		t.Fatalf("got %+v, %v", result, err)
	}
	if !reflect.DeepEqual(leader.writes, []Write{want}) {
		t.Errorf("the leader got %+v", leader.writes)
	}
}

func TestOnlyMembersAreHeard(t *testing.T) {
	_, leader := connected(t)
	for _, claimed := range []string{"outsider", "follower", "confluent", ""} {
		if _, err := NewClient(newMember(t, claimed), nil).Write(t.Context(), leader.Member, deletion("1")); !errors.Is(err, ErrRejected) {
			t.Errorf("another key under the ID %q: %v", claimed, err)
		}
	}
	if len(leader.writes) != 0 {
		t.Errorf("the leader got %+v", leader.writes)
	}
}

func TestADamagedOrRepeatedCallIsRefused(t *testing.T) {
	client, leader := connected(t)
	leader.tamper = func(_ *http.Request, body []byte) bool { body[3] ^= 1; return true }
	if _, err := client.Write(t.Context(), leader.Member, deletion("1")); !errors.Is(err, ErrRejected) {
		t.Errorf("a damaged call: %v", err)
	}
	again := leader.keep(true)
	if _, err := client.Write(t.Context(), leader.Member, deletion("2")); err != nil {
		t.Fatal(err)
	}
	if status := again(); status != http.StatusForbidden || len(leader.writes) != 1 {
		t.Errorf("a repeated call got %d, and the leader %d writes", status, len(leader.writes))
	}
}

func TestAnOldCallIsRefused(t *testing.T) {
	client, leader := connected(t)
	l, err := client.lines.get(lineID{"follower", "leader"}, leader.Member)
	if err != nil {
		t.Fatal(err)
	}
	for call, age := range []time.Duration{-2 * maxAge, 2 * maxAge, time.Minute} {
		header, _ := l.stamp(uint64(call+1), stamp{UnixMilli: time.Now().Add(-age).UnixMilli()})
		if _, _, err := l.admit(header); (err == nil) != (age == time.Minute) {
			t.Errorf("at age %s: %v", age, err)
		}
	}
}

func TestADelayedAttemptCannotFollowItsRetry(t *testing.T) {
	client, leader := connected(t)
	late := leader.keep(false)
	w := deletion("1")
	if _, err := client.Write(t.Context(), leader.Member, w); err == nil {
		t.Fatal("a call that was never delivered succeeded")
	}
	w.Retry = true
	if _, err := client.Write(t.Context(), leader.Member, w); err != nil {
		t.Fatal(err)
	}
	if late(); len(leader.writes) != 1 {
		t.Errorf("the leader decided the command %d times", len(leader.writes))
	}
}

func TestAProbeNamesTheMember(t *testing.T) {
	client, leader := connected(t)
	if status, err := client.Status(t.Context(), leader.Member); err != nil || status.Role != Leader {
		t.Errorf("got %+v, %v", status, err)
	}
	predecessor := leader.Member
	predecessor.ID = "earlier"
	if _, err := client.Status(t.Context(), predecessor); !errors.Is(err, ErrNotThere) {
		t.Errorf("a probe of the predecessor: %v", err)
	}
}
