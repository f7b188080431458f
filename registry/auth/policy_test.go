package auth

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/registry/auth/authtest"
)

const examplePolicy = `
groups:
  orders: [olga]
grants:
  - users: [root]
    allow: admin
    subjects: "*"
    contexts: "*"
  - groups: [orders]
    allow: [write, Config]
    subjects: [orders-*, invoice]
  - users: [dev]
    allow: [delete]
    subjects: ["*"]
    contexts: [.dev*]
  - users: ["*"]
    allow: [read]
    subjects: [shared-*]
  - anonymous: true
    allow: [read]
    subjects: [public]
minimum-levels:
  - {subjects: [orders-*], level: full}
  - {subjects: "*", contexts: "*", level: BACKWARD_TRANSITIVE}
`

func parsed(t testing.TB, text string) *Policy {
	t.Helper()
	p, err := ParsePolicy([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestGrants(t *testing.T) {
	olga, viaToken := Caller{Principal: "olga"}, Caller{Principal: "x", Groups: []string{"other", "orders"}}
	root, dev, nobody := Caller{Principal: "root"}, Caller{Principal: "dev"}, Caller{}
	cases := []struct {
		caller        Caller
		p             Permission
		context, name string
		want          bool
	}{
		{root, Delete, ".any", "thing", true},
		{olga, Write, ".", "orders-value", true},
		{olga, Read, ".", "orders-value", true},
		{olga, Config, ".", "invoice", true},
		{olga, Read, ".", "shared-money", true},
		{olga, Read, ".", "public", true},
		{olga, Write, ".", "invoice2", false},
		{olga, Write, ".", "Orders-value", false},
		{olga, Delete, ".", "orders-value", false},
		{olga, Admin, ".", "orders-value", false},
		{olga, Read, ".dev", "orders-value", false},
		{olga, Write, ".", "shared-money", false},
		{viaToken, Write, ".", "orders-value", true},
		{Caller{Principal: "orders"}, Read, ".", "orders-value", false},
		{dev, Delete, ".dev2", "x", true},
		{dev, Write, ".dev", "x", false},
		{dev, Delete, ".", "x", false},
		{nobody, Read, ".", "public", true},
		{nobody, Read, ".", "shared-money", false},
		{Caller{Groups: []string{"orders"}}, Read, ".", "orders-value", false},
	}
	for name, text := range map[string]string{
		"clean": examplePolicy, "as Notepad saves it": "\ufeff" + strings.ReplaceAll(examplePolicy, "\n", "\r\n"),
	} {
		policy := parsed(t, text)
		for _, c := range cases {
			if got := policy.For(c.caller).Allows(c.p, c.context, c.name); got != c.want {
				t.Errorf("%s: %v may %v %s in %s: %v", name, c.caller, c.p, c.name, c.context, got)
			}
		}
	}
}

func TestWideGrants(t *testing.T) {
	policy := parsed(t, examplePolicy)
	root, dev, olga := policy.For(Caller{Principal: "root"}), policy.For(Caller{Principal: "dev"}), policy.For(Caller{Principal: "olga"})
	if !root.AllowsAll(Admin) || !dev.AllowsContext(Delete, ".dev") || !olga.AllowsSome(Write, ".") {
		t.Error("a wide grant does not hold")
	}
	if dev.AllowsAll(Read) || dev.AllowsContext(Read, ".") || olga.AllowsContext(Write, ".") || olga.AllowsSome(Read, ".dev") {
		t.Error("a narrow grant passes for a wide one")
	}
	if got := dev.MinimumLevels(".", "orders-value"); !slices.Equal(got, []string{"FULL", "BACKWARD_TRANSITIVE"}) {
		t.Errorf("minimum levels: %v", got)
	}
	var none *PolicyFile
	if !none.For(Caller{}).AllowsAll(Admin) || (Grants{}).Allows(Read, ".", "a") {
		t.Error("no policy must allow everything, and zero grants nothing")
	}
}

func TestChecksDoNotAllocate(t *testing.T) {
	policy, caller := Fixed(parsed(t, examplePolicy)), Caller{Principal: "x", Groups: []string{"other", "orders"}}
	if n := testing.AllocsPerRun(100, func() { policy.For(caller).Allows(Write, ".", "orders-value") }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestPolicyErrorsNameTheLine(t *testing.T) {
	const grant = "grants:\n  - users: [a]\n    allow: [read]\n"
	for text, want := range map[string]string{
		"# nothing":                       "empty",
		"groups: {}":                      `line 1: there is no "grants"`,
		"grant: []":                       `line 1: unknown key "grant"`,
		"grants: []\ngrants: []":          `line 2: "grants" is given twice`,
		"grants: []\n---\ngrants: []":     "line 2: a second YAML document",
		"grants:\n\t- users: a":           "line 2",
		grant:                             `line 2: "subjects" is missing`,
		grant + "    subjects: *":         "line 4",
		grant + "    subjects: [a*b]":     "line 4: \"a*b\": a star",
		grant + "    subjects: a, b":      "line 4: \"a, b\" would be one name",
		grant + "    subjects: [':.c:a']": "line 4: \":.c:a\" names a context",
		grant + "    subject: [a]":        `line 4: unknown key "subject"`,
		grant + "    subjects: [[a]]":     "line 4: expected a name",

		grant + "    subjects: a\n    contexts: dev":                 `line 5: "dev" is not a context`,
		grant + "    subjects: a\n    contexts: []":                  `line 5: "contexts" is empty`,
		"grants:\n  - {users: a, allow: own, subjects: a}":           `line 2: "own" is not a permission`,
		"grants:\n  - {users: a*, allow: read, subjects: a}":         "line 2: \"a*\": users and groups are named in full",
		"grants:\n  - {allow: read, subjects: a}":                    "line 2: this grant is to nobody",
		"grants: []\nminimum-levels:\n - {subjects: a, level: NONE}": `line 3: "NONE" cannot be a minimum`,
	} {
		if _, err := ParsePolicy([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestReloadKeepsTheLastGoodPolicy(t *testing.T) {
	only := func(user string) string { return "grants: [{users: " + user + ", allow: read, subjects: a}]" }
	path := authtest.File(t, only("ann"))
	file, err := OpenPolicy(path)
	if err != nil {
		t.Fatal(err)
	}
	var logged bytes.Buffer
	expect := func(polls int, reader string, stale bool) {
		t.Helper()
		for range polls {
			file.poll(slog.New(slog.NewTextHandler(&logged, nil)))
		}
		for _, user := range []string{"ann", "bob"} {
			if file.For(Caller{Principal: user}).Allows(Read, ".", "a") != (user == reader) || file.Stale() != stale {
				t.Fatalf("only %s should read, with stale %v\n%s", reader, stale, &logged)
			}
		}
	}
	authtest.Replace(t, path, only("bob"))
	expect(1, "ann", false) // it may be half written
	expect(1, "bob", false)
	authtest.Replace(t, path, "grants: [")
	expect(5, "bob", true)
	if n := strings.Count(logged.String(), "refused"); n != 1 {
		t.Errorf("the broken file was reported %d times", n)
	}
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	expect(2, "bob", true)
	authtest.Replace(t, path, only("ann"))
	expect(2, "ann", false)
}

func TestCallerNeverShowsItsCredentials(t *testing.T) {
	c := Caller{Principal: "ann", Authorization: "Basic c2VjcmV0"}
	var shown bytes.Buffer
	fmt.Fprintf(&shown, "%v %+v %#v %s", c, c, c, &c)
	slog.New(slog.NewJSONHandler(&shown, nil)).Info("", "caller", c)
	if err := json.NewEncoder(&shown).Encode(c); err != nil || strings.Contains(shown.String(), "c2VjcmV0") {
		t.Errorf("%v: %s", err, &shown)
	}
}
