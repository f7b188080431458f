package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	schemalogv1 "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry/auth/authtest"
)

// startServe runs serve in this process, on a free port, and returns once it is
// ready. probe holds flags for the ready command. stop returns the exit status.
func startServe(t *testing.T, probe []string, args ...string) (url string, stop func() int) {
	t.Helper()
	logs, logWriter := io.Pipe()
	ctx, cancel := context.WithCancel(context.Background())
	status := make(chan int, 1)
	go func() {
		defer logWriter.Close()
		status <- run(ctx, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...), newConsole(nil, io.Discard, logWriter))
	}()
	stop = sync.OnceValue(func() int { cancel(); return <-status })
	t.Cleanup(func() { stop() })
	first, _ := bufio.NewReader(logs).ReadString('\n')
	go func() { _, _ = io.Copy(io.Discard, logs) }()
	if url = regexp.MustCompile(`https?://\S+`).FindString(first); url == "" {
		t.Fatalf("serve said %q", first)
	}
	for end := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		got := execute(t, "", append([]string{"ready", "--url", url}, probe...)...)
		if got.status == exitFine {
			return url, stop
		}
		if time.Now().After(end) {
			t.Fatalf("%+v", got)
		}
	}
}

func TestCommandsLogIn(t *testing.T) {
	authority, issuer := authtest.NewAuthority(), authtest.NewIssuer(t)
	ca, own, ann := authtest.File(t, authority.CertPEM), authority.Issue("registry"), authority.Issue("ann")
	url, _ := startServe(t, []string{"--ca", ca}, "--data-dir", t.TempDir(),
		"--tls-cert", authtest.File(t, own.CertPEM+own.KeyPEM), "--tls-client-ca", ca, "--tls-client-auth", "optional",
		"--users-file", authtest.File(t, authtest.Users("ann")), "--oidc-issuer", issuer.URL, "--oidc-audience", authtest.Audience,
		"--policy-file", authtest.File(t, "grants: [{users: ann, allow: write, subjects: a}]"))
	for name, c := range map[string]struct {
		login   loginFlags
		refusal string
	}{
		"password":       {login: loginFlags{User: "ann", PasswordFile: authtest.File(t, authtest.Password("ann")+"\n")}},
		"token":          {login: loginFlags{Token: secret(issuer.Token(authtest.Claims{"sub": "ann"}))}},
		"certificate":    {login: loginFlags{Identity: identityFlags{Cert: authtest.File(t, ann.CertPEM), Key: authtest.File(t, ann.KeyPEM)}}},
		"none":           {refusal: "needs a login"},
		"wrong password": {loginFlags{User: "ann", Password: "no"}, "password is wrong"},
		"someone else":   {loginFlags{Token: secret(issuer.Token(authtest.Claims{"sub": "bob"}))}, "no write permission"},
	} {
		c.login.Trust.CA, c.login.RetryFor = ca, time.Minute
		registry, err := (&serverFlags{URL: []string{url}, Login: c.login}).dial()
		if err != nil {
			t.Fatal(err)
		}
		_, err = registry.API().Register(t.Context(), &schemalogv1.RegisterRequest{Subject: "a", Schema: `"int"`})
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: %v", name, err)
		}
		_ = registry.Close()
	}
}

func statusOf(method, url, body string) (int, error) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return response.StatusCode, err
}

func TestStopKeepsEveryAnsweredWrite(t *testing.T) {
	dir := t.TempDir()
	url, stop := startServe(t, nil, "--data-dir", dir)
	var writers, underWay sync.WaitGroup
	written := make([]int, 4)
	for w := range written {
		underWay.Add(1)
		writers.Go(func() {
			started := sync.OnceFunc(underWay.Done)
			defer started()
			for {
				status, err := statusOf(http.MethodPost, fmt.Sprintf("%s/subjects/s%d-%d/versions", url, w, written[w]), `{"schema":"\"int\""}`)
				if status != http.StatusOK {
					if err == nil {
						t.Errorf("a write got %d while the server stopped", status)
					}
					return
				}
				written[w]++
				started()
			}
		})
	}
	underWay.Wait()
	if status := stop(); status != exitFine {
		t.Errorf("exit status %d", status)
	}
	writers.Wait()
	if got := execute(t, "", "ready", "--url", url); got.status != exitNo {
		t.Errorf("ready, after the stop: %+v", got)
	}

	url, _ = startServe(t, nil, "--data-dir", dir)
	for w, n := range written {
		// The last answered write is there, and the one that got no answer never began.
		for i, want := range map[int]int{n - 1: http.StatusOK, n: http.StatusNotFound} {
			if status, err := statusOf(http.MethodGet, fmt.Sprintf("%s/subjects/s%d-%d/versions", url, w, i), ""); status != want {
				t.Errorf("write %d of %d answered: %d, %v", i+1, n, status, err)
			}
		}
	}
}

func TestServeFailsClearly(t *testing.T) {
	dir := t.TempDir()
	url, _ := startServe(t, nil, "--data-dir", dir)
	for want, args := range map[string][]string{
		"--listen":        {"--listen", url, "--data-dir", t.TempDir()},
		dir:               {"--listen", "127.0.0.1:0", "--data-dir", dir},
		"FULL_TRANSITIVE": {"--listen", "127.0.0.1:0", "--data-dir", t.TempDir(), "--default-level", "most"},
	} {
		got := execute(t, "", append([]string{"serve", "--log-level", "error"}, args...)...)
		if got.status != exitFailed || !strings.Contains(got.err, want) {
			t.Errorf("%v: %+v", args, got)
		}
	}
}
