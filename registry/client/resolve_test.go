package client_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/grpcapi/grpctest"
	"github.com/schemalog/schemalog/registry/node/nodetest"
)

func TestPreloadTakesOneCallAndOutlivesTheRegistry(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	user := f.register("user", userV1)
	f.register("order", order, &pb.Reference{Name: "User", Subject: "user"})
	f.register("orders", `{"type":"array","items":"Order"}`, &pb.Reference{Name: "Order", Subject: "order"})
	c := dial(t, []string{f.server.Addr}, client.WithRetryFor(0))
	calls := intercept(f.server, "Resolve", nil)

	err := c.Preload(ctx, client.Preload{IDs: []int32{3, 99}, GUIDs: []string{user.GetGuid()}, Subjects: []string{"order", "nobody"}})
	wantError(t, err, client.ErrNotFound, "99", "nobody")
	if calls.Load() != 1 {
		t.Errorf("%d calls, want 1", calls.Load())
	}
	f.server.Stop()
	if refs := must(c.ByID(ctx, 3))(t).References; len(refs) != 2 || refs[0].Text != userV1 || refs[0].Direct || !refs[1].Direct {
		t.Errorf("references: %+v", refs)
	}
	if must(c.Latest(ctx, "order"))(t).ID != 2 || must(c.ByID(ctx, 2))(t).Text != order || must(c.ByGUID(ctx, user.GetGuid()))(t).Text != userV1 {
		t.Error("a preloaded schema is wrong")
	}
	wantError(t, errorOf(c.ByID(ctx, 99)), client.ErrUnavailable)
}

func TestConcurrentMissesAreMerged(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.register("a", `"int"`)
	f.register("b", `"long"`)
	f.register(":.dev:a", `"string"`)
	release := make(chan struct{})
	calls := intercept(f.server, "Resolve", func(http.ResponseWriter, *http.Request) bool { <-release; return false })

	// Callers that give up leave their requests behind, in flight or waiting.
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	asks := []struct {
		subject string
		id      int32
		text    string
	}{{"", 1, `"int"`}, {"", 2, `"long"`}, {":.dev:x", 1, `"string"`}}
	var group sync.WaitGroup
	for _, ask := range asks {
		if _, err := f.ByIDIn(gone, ask.subject, ask.id); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		for range 30 {
			group.Go(func() {
				if schema, err := f.ByIDIn(t.Context(), ask.subject, ask.id); err != nil || schema.Text != ask.text {
					t.Errorf("%v: got %v, %v", ask, schema, err)
				}
			})
		}
	}
	close(release)
	group.Wait()
	if calls.Load() > 3 {
		t.Errorf("%d calls for three schemas", calls.Load())
	}
}

func TestAFullReplyIsContinuedAndTheCacheIsBounded(t *testing.T) {
	t.Parallel()
	f := start(t)
	large := fmt.Sprintf(`{"type":"fixed","name":"F","size":1,"doc":%q}`, strings.Repeat("x", 900<<10))
	var subjects []string
	for i := range 20 {
		subjects = append(subjects, f.register(fmt.Sprint("s", i), large).GetSubject())
	}
	other := f.register("other", strings.Replace(large, "F", "G", 1))
	c := dial(t, []string{f.server.Addr}, client.WithCacheBytes(1<<20))
	calls := intercept(f.server, "Resolve", nil)
	check(t, c.Preload(t.Context(), client.Preload{Subjects: subjects}))
	if must(c.Latest(t.Context(), "s19"))(t).Text == "" || calls.Load() != 2 {
		t.Errorf("%d calls, want 2", calls.Load())
	}
	must(c.ByID(t.Context(), other.GetId()))(t)
	must(c.ByID(t.Context(), 1))(t)
	if calls.Load() != 4 {
		t.Errorf("%d calls, want 4: only one such schema fits", calls.Load())
	}
}

func TestFailover(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	f.register("user", userV1)
	dead, unready := grpctest.Start(t, f.node), grpctest.Start(t, f.node)
	dead.Stop()
	refused := intercept(unready, "Resolve", unavailable)
	c := dial(t, []string{dead.Addr, "http://" + unready.Addr, f.server.Addr + "/"})
	must(c.ByID(ctx, 1))(t)
	must(c.Version(ctx, "user", 1))(t)
	if refused.Load() != 1 {
		t.Errorf("the unready replica was tried %d times, want once", refused.Load())
	}

	// A delete moves on from a replica that it never reached, but is not repeated once it may have been seen.
	deletes := intercept(unready, "DeleteVersion", unavailable)
	c = dial(t, []string{dead.Addr, unready.Addr, f.server.Addr})
	_, err := c.API().DeleteVersion(ctx, &pb.DeleteVersionRequest{Subject: "user", Version: -1})
	wantError(t, client.AsError(err), client.ErrUnavailable)
	if versions := must(f.API().ListVersions(ctx, &pb.ListVersionsRequest{Subject: "user"}))(t); deletes.Load() != 1 || len(versions.GetVersions()) != 1 {
		t.Errorf("%d deletes left %v", deletes.Load(), versions)
	}

	// A read waits for a replica to recover.
	failures := 0
	intercept(unready, "GetMode", func(w http.ResponseWriter, r *http.Request) bool {
		failures++
		return failures < 3 && unavailable(w, r)
	})
	must(dial(t, []string{unready.Addr}).API().GetMode(ctx, &pb.GetModeRequest{}))(t)
}

func TestLatestStaysCurrent(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	f.register("user", userV1)
	f.register("other", `"int"`)
	f.configure("nick", &pb.Config{Alias: new("user")})
	first := grpctest.Start(t, f.node)
	c := dial(t, []string{first.Addr, f.server.Addr})
	becomes := func(subject, text string) {
		t.Helper()
		eventually(t, subject+" to be "+text, func() bool {
			schema, err := c.Latest(ctx, subject)
			return text == "" && errors.Is(err, client.ErrNotFound) || err == nil && schema.Text == text
		})
	}
	becomes("user", userV1)
	becomes("nick", userV1)
	first.Stop()
	f.register("user", userV2)
	becomes("user", userV2)
	becomes("nick", userV2)
	must(f.API().DeleteVersion(ctx, &pb.DeleteVersionRequest{Subject: "user", Version: 2}))(t)
	becomes("user", userV1)
	f.configure("nick", &pb.Config{Alias: new("other")})
	becomes("nick", `"int"`)
	must(f.API().DeleteSubject(ctx, &pb.DeleteSubjectRequest{Subject: "user"}))(t)
	becomes("user", "")
}

func TestAnotherLogIsNotMistakenForTheOld(t *testing.T) {
	t.Parallel()
	old, recreated := start(t), start(t)
	old.register("user", userV1)
	recreated.register("user", userText)
	c := dial(t, []string{old.server.Addr, recreated.server.Addr})
	must(c.Latest(t.Context(), "user"))(t)
	old.server.Stop()
	eventually(t, "the new log's schema", func() bool { return must(c.Latest(t.Context(), "user"))(t).Text == userText })
	if must(c.ByID(t.Context(), 1))(t).Text != userText {
		t.Error("ID 1 is still the old log's")
	}
}

func TestWatchResumesOnAnotherReplicaWithoutAGap(t *testing.T) {
	t.Parallel()
	f := start(t)
	first := grpctest.Start(t, f.node)
	var seen []string
	for response, err := range dial(t, []string{first.Addr, f.server.Addr}).Watch(t.Context(), nil) {
		check(t, err)
		for _, event := range response.GetEvents() {
			seen = append(seen, event.GetSubject())
		}
		if len(seen) > 1 {
			break
		}
		if len(seen) == 0 {
			f.register("before", userV1)
		} else {
			first.Stop()
			f.register("meanwhile", userV1)
		}
	}
	if fmt.Sprint(seen) != "[before meanwhile]" {
		t.Errorf("saw %v", seen)
	}
}

func TestLogins(t *testing.T) {
	t.Parallel()
	server := grpctest.Start(t, nodetest.Start(t, nodetest.Options{Policy: `grants: [{users: [ann], allow: read, subjects: "*"}]`}))
	wantError(t, errorOf(dial(t, []string{"http://ann:secret@" + server.Addr}).Latest(t.Context(), "u")), client.ErrNotFound)
	wantError(t, errorOf(dial(t, []string{server.Addr}, client.WithBasicAuth("bob", "x")).Latest(t.Context(), "u")), client.ErrDenied)
	intercept(server, "Resolve", func(w http.ResponseWriter, r *http.Request) bool {
		if got := r.Header.Get("Authorization"); got != "Bearer t0ken" {
			t.Errorf("Authorization: %q", got)
		}
		w.WriteHeader(http.StatusUnauthorized)
		return true
	})
	wantError(t, errorOf(dial(t, []string{server.Addr}, client.WithBearerToken("t0ken")).ByID(t.Context(), 1)), client.ErrUnauthenticated)
}

func TestBadAddresses(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{
		"":                                "HOST:PORT",
		"ftp://localhost":                 "HOST:PORT",
		"https://ann:secret@localhost:x":  "HOST:PORT",
		"https://localhost/contexts/.dev": "path",
		"http://ann:secret@localhost":     "https://",
	} {
		_, err := client.New([]string{address}, client.WithTLS(&tls.Config{}))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", address, err)
		}
	}
}

func TestImportsNothingOfTheServer(t *testing.T) {
	t.Parallel()
	const module = "github.com/schemalog/schemalog/"
	for dependency := range strings.FieldsSeq(string(must(exec.Command("go", "list", "-deps", "./...").Output())(t))) {
		path, ours := strings.CutPrefix(dependency, module)
		if ours && !strings.HasPrefix(path, "registry/client") && !strings.HasPrefix(path, "proto") && !strings.HasPrefix(path, "compat") {
			t.Errorf("the SDK imports %s", path)
		}
	}
}
