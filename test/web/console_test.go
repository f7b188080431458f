//go:build integration

package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/schemalog/schemalog/test/harness"
)

const (
	address  = `{"type":"record","name":"Address","namespace":"shop","fields":[{"name":"city","type":"string"},{"name":"postcode","type":"string"}]}`
	id       = `{"name":"id","type":"int","doc":"Never reused."}`
	name     = `{"name":"name","type":"string","doc":"As the customer spells it."}`
	home     = `{"name":"home","type":"shop.Address"}`
	email    = `{"name":"email","type":["null","string"],"default":null}`
	tier     = `{"name":"tier","type":{"type":"enum","name":"Tier","symbols":["FREE","PLUS"]},"default":"FREE"}`
	shipment = `syntax = "proto3"; package shop; message Shipment { string carrier = 1; repeated int64 parcel_ids = 2; }`
	payment  = `{"title":"Payment","type":"object","properties":{"amount":{"type":"number","description":"In euros."}},"additionalProperties":false}`
)

func record(name string, fields ...string) string {
	return `{"type":"record","name":"` + name + `","namespace":"shop","fields":[` + strings.Join(fields, ",") + `]}`
}

func referring(schema, name, subject string) string {
	return fmt.Sprintf(`{"schema":%q,"references":[{"name":%q,"subject":%q,"version":1}]}`, schema, name, subject)
}

// fillShop registers users-value in three versions, with IDs 2 to 4, and what stands around it.
func fillShop(t *testing.T, r harness.REST) {
	r.Register(t, "address", address)
	for _, fields := range [][]string{{id, name, home}, {id, name, home, email}, {strings.Replace(id, "int", "long", 1), name, home, email, tier}} {
		r.OK(t, "POST", "/subjects/users-value/versions", referring(record("User", fields...), "shop.Address", "address"))
	}
	for _, subject := range []string{"orders", "reviews"} {
		r.OK(t, "POST", "/subjects/"+subject+"-value/versions", referring(record(subject, `{"name":"buyer","type":"User"}`), "shop.User", "users-value"))
	}
	r.OK(t, "POST", "/subjects/shipments-value/versions", harness.SchemaBody("PROTOBUF", shipment))
	r.OK(t, "POST", "/subjects/:.staging:payments-value/versions", harness.SchemaBody("JSON", payment))
	r.OK(t, "PUT", "/config/orders-value", `{"compatibility":"FULL"}`)
	harness.REST{URL: r.URL, Header: http.Header{"User-Agent": {"billing"}}}.Get(t, "/schemas/ids/3?subject=users-value")
}

func TestBrowseAndChange(t *testing.T) {
	cluster := harness.StartCluster(t, harness.ReplicaConfig{})
	r := cluster.Followers(t)[0]
	b := openBrowser(t, r.URL)
	b.visit("/")
	b.expect("No schemas yet", "schemalog register")
	fillShop(t, r.REST)

	for query, want := range map[string][]string{
		"q=USERS":          {"users-value", "!orders-value"},
		"q=Parcel":         {"shipments-value", "has the field parcel_ids", "!users-value"},
		"q=3":              {"users-value version 2 has ID 3", "!address"},
		"level=FULL":       {"orders-value", "!users-value"},
		"format=PROTOBUF":  {"shipments-value", "!users-value"},
		"context=.staging": {"payments-value", "!users-value"},
	} {
		b.visit("/ui/?" + query)
		b.expect(want...)
	}
	b.visit("/ui/?context=.staging") // the form keeps its filters, and the map's order is random
	b.fill("q", "users")
	b.fill("context", "")
	b.press("Search")
	b.press("users-value")
	b.expect("Never reused.", "postcode", `"name": "tier"`)
	b.press("Compare")
	b.expect("Meets BACKWARD", "Upgrade consumers first", "User.tier", "Why version 2 cannot read", "Written")
	b.fill("from", "1")
	b.fill("to", "2")
	run(b, chromedp.Focus(chromedp.CSS("[name=to]")))
	b.navigate(chromedp.KeyEvent("\r"))
	b.expect("in any order", "User.email")
	b.press("Who reads whom")
	b.expect("1 · ✓ ✕ 2 ✓ · ✕ 3 ✓ ✓ ·")
	b.press("References")
	b.expect("shop.Address", "Used by 2 subjects", "reviews-value")
	harness.Eventually(t, func() error {
		if b.press("Usage"); !strings.Contains(b.text(), "billing") {
			return fmt.Errorf("no sighting in %s", b.text())
		}
		return nil
	})

	b.visit("/ui/try?name=users-value")
	b.fill("schema", record("User", strings.Replace(id, "int", "string", 1), name, home))
	b.press("Check it")
	b.expect("Refused", "User.id", "Written", "Instead", "orders-value", "billing", "!Register as")
	b.fill("schema", record("User", strings.Replace(id, "int", "long", 1), name, home, email))
	b.press("Check it")
	b.expect("Compatible", "User.tier")
	if versions := r.Get(t, "/subjects/users-value/versions"); versions != "[1,2,3]" {
		t.Fatalf("checking wrote a version: %s", versions)
	}
	b.press("Register as version 4")
	b.expect("The schema is registered", "4 versions")

	b.press("Versions")
	b.press("Roll back to this")
	b.expect("Roll back to version 3?", "1 later version", "fits")
	b.press("Roll back")
	b.expect("The rollback is done", "Version 4 soft-deleted")
	b.press("Settings")
	b.fill("level", "FULL")
	b.press("Review the change")
	b.expect("from BACKWARD to FULL", "does not meet FULL in 1 of 2 pairs")
	b.press("Set FULL")
	b.expect("The level is changed", "FULL, set for subject")
	b.press("Lift the hold")
	b.press("Lift the hold")
	b.expect("release", "set-config", "rollback", "register by anonymous 127.0.0.1")
	b.visit("/ui/delete?name=address")
	b.expect("Other schemas refer to", "users-value")
	b.visit("/ui/subject/settings?name=shipments-value")
	b.press("Delete")
	b.expect("1 version will be soft-deleted")
	b.press("Delete")
	b.press("Settings")
	b.press("Remove it for good")
	b.expect("cannot be undone")
	b.press("Remove for good")
	b.expect("delete-subject-permanently")
	if subjects := r.Get(t, "/subjects?deleted=true"); strings.Contains(subjects, "shipments") {
		t.Errorf("the subject is still there: %s", subjects)
	}

	offset := cluster.Topic.Produce(t, []byte("junk"), []byte("junk"))
	r.Do(t, "GET", "/schemas/ids/999", "") // a miss reads the log to its end
	b.press("Cluster")
	b.expect(cluster.Leader(t).URL+" leader ready", "follower", fmt.Sprint(offset, ` the key "junk"`), "delete-subject-permanently")
}

var subjectPages = []string{"subject", "subject/versions", "subject/diff", "subject/grid", "subject/references", "subject/usage", "subject/timeline", "subject/settings"}

func TestUsersTextStaysText(t *testing.T) {
	const markup = `"><img src=x onerror=alert(1)><script>alert(2)</script></textarea></title>`
	r := harness.StartReplica(t, harness.ReplicaConfig{})
	subject := "../" + markup + "&done=x#"
	client := harness.REST{URL: r.URL, Header: http.Header{"User-Agent": {markup}}}
	client.OK(t, "PUT", "/config", `{"compatibility":"NONE"}`)
	for _, kind := range []string{"string", "integer"} {
		schema := fmt.Sprintf(`{"title":%[1]q,"type":"object","properties":{%[1]q:{"type":%[2]q,"description":%[1]q}}}`, markup, kind)
		client.OK(t, "POST", "/subjects/"+url.PathEscape(subject)+"/versions", harness.SchemaBody("JSON", schema))
	}
	b := openBrowser(t, r.URL)
	check := func() {
		t.Helper()
		if n := run(b, chromedp.Evaluate[int](`document.querySelectorAll("script, main img, [onerror]").length`)); n > 0 {
			t.Errorf("%s has %d elements of the user's", run(b, chromedp.Location()), n)
		}
	}
	for _, page := range append([]string{"", "cluster", "delete", "rollback", "level", "release"}, subjectPages...) {
		b.visit("/ui/" + page + "?" + url.Values{"name": {subject}, "q": {markup}, "to": {"2"}, "level": {"NONE"}}.Encode())
		b.expect(subject)
		check()
	}
	b.press("Try a change")
	b.visit("/ui/try?version=1&name=" + url.QueryEscape(subject))
	b.fill("schema", fmt.Sprintf(`{"type":"object","properties":{%q:{"type":"boolean"}}}`, markup))
	b.press("Check it")
	b.expect("Compatible", markup)
	check()
	if policy := r.Do(t, "GET", "/ui/", "").Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "script") {
		t.Errorf("the content security policy is %q", policy)
	}
}

func TestAFormOnAnotherSiteCannotWrite(t *testing.T) {
	other := httptest.NewUnstartedServer(nil)
	otherURL := "http://" + strings.Replace(other.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
	for name, args := range map[string][]string{"by default": nil, "though it may call the API": {"--cors-origins", otherURL}} {
		t.Run(name, func(t *testing.T) {
			r := harness.StartReplica(t, harness.ReplicaConfig{Args: args})
			r.Register(t, "address", address)
			if other.URL == "" {
				other.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
					fmt.Fprintf(w, `<html><main><form method="post" action="http://127.0.0.1:%s/ui/delete"><input name="name" value="address"><button>Win</button></form>`,
						url.QueryEscape(request.FormValue("port")))
				})
				other.Start()
			}
			b := openBrowser(t, otherURL)
			b.visit("/?port=" + r.Addr[strings.LastIndexByte(r.Addr, ':')+1:])
			if status := b.press("Win"); status != http.StatusForbidden || r.Get(t, "/subjects") != `["address"]` {
				t.Errorf("the form got %d, and left %s", status, r.Get(t, "/subjects"))
			}
			b.visit("/") // so that the refusal has been reported
			b.takeFaults()
		})
	}
	other.Close()
}

// If SCHEMALOG_TEST_SCREENSHOTS names a folder, each page is saved there too.
func TestEveryPageFitsItsWindow(t *testing.T) {
	for scheme, options := range map[string][]chromedp.ExecAllocatorOption{"light": nil, "dark": {chromedp.Flag("force-dark-mode", true)}} {
		r := harness.StartReplica(t, harness.ReplicaConfig{})
		b := openBrowser(t, r.URL, options...)
		look := func(name string) {
			for device, width := range map[string]int64{"desktop": 1280, "phone": 375} {
				run(b, chromedp.EmulateViewport(width, 500))
				if !run(b, chromedp.Evaluate[bool](`document.documentElement.scrollWidth <= innerWidth`)) {
					t.Errorf("%s is wider than a %s", name, device)
				}
				if folder := os.Getenv("SCHEMALOG_TEST_SCREENSHOTS"); folder != "" {
					file := fmt.Sprintf("%s-%s-%s.png", scheme, device, filepath.Base(name))
					harness.Must(t, os.WriteFile(filepath.Join(folder, file), run(b, chromedp.FullScreenshot(100)), 0o600))
				}
			}
		}
		b.visit("/ui/")
		look("empty")
		if dark := run(b, chromedp.Evaluate[bool](`getComputedStyle(document.body).backgroundColor == "rgb(17, 20, 27)"`)); dark != (scheme == "dark") {
			t.Errorf("the %s scheme is not in use", scheme)
		}
		fillShop(t, r.REST)
		b.visit("/ui/")
		look("find")
		for _, page := range append([]string{"cluster", "level", "delete", "rollback"}, subjectPages...) {
			b.visit("/ui/" + page + "?name=users-value&level=FULL" + map[string]string{"rollback": "&to=1", "delete": "&version=2"}[page])
			look(page)
		}
		for name, idType := range map[string]string{"try-refused": "string", "try-compatible": "double"} {
			b.visit("/ui/try?name=users-value")
			b.fill("schema", strings.Replace(run(b, chromedp.Value(chromedp.CSS("textarea[name=schema]"))), "long", idType, 1))
			b.press("Check it")
			look(name)
		}
	}
}
