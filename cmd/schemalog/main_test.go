package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/registry/auth/authtest"
)

// outcome is how a command line ended.
type outcome struct {
	status   int
	out, err string
}

// execute runs a command line in this process.
func execute(t *testing.T, stdin string, args ...string) outcome {
	var out, err bytes.Buffer
	status := run(t.Context(), args, newConsole(strings.NewReader(stdin), &out, &err))
	return outcome{status, out.String(), err.String()}
}

func TestExitStatuses(t *testing.T) {
	t.Setenv("SCHEMALOG_READ_TIMEOUT", "")
	for line, want := range map[string]outcome{
		"--help":                   {0, "Usage: schemalog <command>", ""},
		"help serve":               {0, "SCHEMALOG_KAFKA_PASSWORD_FILE", ""},
		"--version":                {0, "schemalog ", ""},
		"version --json":           {0, `"platform"`, ""},
		"":                         {2, "Usage:", ""},
		"serv":                     {2, "", `did you mean "serve"`},
		"serve --lisen x":          {2, "", "schemalog serve --help"},
		"serve --log-level loud":   {2, "", "--log-level"},
		"serve --listen 8081":      {2, "", "is not HOST:PORT"},
		"serve --rate-limit=-1":    {2, "", "must be positive"},
		"serve --oidc-audience a":  {2, "", "--oidc-issuer"},
		"serve --topic t":          {2, "", "needs --brokers"},
		"serve --policy-file=":     {2, "", "--policy-file is empty"},
		"serve --tls-key k":        {2, "", "--tls-cert"},
		"serve --users-file /none": {2, "", "users file"},

		"serve --listen https://127.0.0.1:0":     {2, "", "needs --tls-cert"},
		"serve --tls-client-auth required":       {2, "", "--tls-client-ca"},
		"serve --brokers b.invalid --data-dir d": {2, "", "not both"},
	} {
		got := execute(t, "", strings.Fields(line)...)
		if got.status != want.status || !strings.Contains(got.out, want.out) || !strings.Contains(got.err, want.err) {
			t.Errorf("%q: %+v", line, got)
		}
	}
}

func TestOpenAddressNeedsALoginOrConsent(t *testing.T) {
	for _, listen := range []string{"0.0.0.0:0", ":0", "[::]:0", "127.0.0.1:0,http://0.0.0.0:0"} {
		got := execute(t, "", "serve", "--listen", listen, "--data-dir", t.TempDir())
		if got.status != exitFailed || !strings.Contains(got.err, "--users-file") || !strings.Contains(got.err, "--allow-anonymous") {
			t.Errorf("%s: %+v", listen, got)
		}
	}
}

func TestSecretsAreNeverShown(t *testing.T) {
	t.Setenv("SCHEMALOG_KAFKA_PASSWORD", "hunter2")
	for _, line := range []string{
		"serve --help",
		"serve --tls-cert-password -hunter2 --tls-cert /none",
		"serve --tls-cert-password-file hunter2",
		"serve --tls-cert-password hunter2 --tls-cert-password-file f",
		"serve --kafka-pasword=hunter2",
	} {
		if got := execute(t, "", strings.Fields(line)...); got.out+got.err == "" || strings.Contains(got.out+got.err, "hunter2") {
			t.Errorf("%s: %+v", line, got)
		}
	}
	if shown := fmt.Sprintf("%v %+[1]v %#[1]v", loginFlags{Password: "hunter2"}); strings.Contains(shown, "hunter2") {
		t.Error(shown)
	}
}

func TestSecretFilesAsEditorsSaveThem(t *testing.T) {
	for _, text := range []string{"p w", "p w\n", "\ufeffp w\r\n\r\n", "\xff\xfep\x00 \x00w\x00\r\x00\n\x00"} {
		var s secrets
		if got := s.read("password", "", authtest.File(t, text)); got != "p w" || s.err != nil {
			t.Errorf("%q: %q, %v", text, got, s.err)
		}
	}
}

func TestPasswdMakesALineThatLogsIn(t *testing.T) {
	users, err := auth.OpenUsers(authtest.File(t, execute(t, "a: b\r\n", "passwd", "ann").out))
	if err != nil {
		t.Fatal(err)
	}
	if id, err := (auth.Login{Users: users}).Identify(t.Context(), authtest.Basic("ann", "a: b"), ""); id.Principal != "ann" {
		t.Error(err)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const text = "é世\x1b[2J\r\n\u009b\u202e\xff"
	var out bytes.Buffer
	c := newConsole(nil, &out, &out)
	c.printTable([]string{"NAME", "N"}, [][]string{{"世界", "1"}, {"a\tb", "2"}})
	if got, want := safe(text)+"\n"+out.String(), `é世\x1b[2J\r\n\u009b\u202e\xff`+"\nNAME  N\n世界  1\na\\tb  2\n"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	out.Reset()
	var back string
	if err := errors.Join(c.printJSONLine(text), json.Unmarshal(out.Bytes(), &back)); err != nil {
		t.Fatal(err)
	}
	if strings.ContainsAny(out.String(), "\x1b\u009b\u202e") || back != strings.ToValidUTF8(text, "\ufffd") {
		t.Errorf("%q", &out)
	}
}

func TestNothingInteractiveWithoutATerminal(t *testing.T) {
	var out bytes.Buffer
	c := newConsole(strings.NewReader("y\n"), &out, &out)
	bar := c.progress("reading", 10)
	err := errors.Join(bar.Set64(5), bar.Finish(), confirmFlags{Yes: true}.confirm(t.Context(), c, "Sure?"))
	if err != nil || out.Len() > 0 || c.paint(red, "a") != "a" {
		t.Errorf("%q, %v", &out, err)
	}
	if err := (confirmFlags{}).confirm(t.Context(), c, "Sure?"); err == nil || !strings.Contains(err.Error(), "--yes") {
		t.Error(err)
	}
}
