//go:build integration

package security

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/registry/auth/authtest"
	"github.com/schemalog/schemalog/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	subject = "orders-ledger"
	// hiddenField is in the subject's schema, and in no request but a lookup of it.
	hiddenField = "hiddenField"
	schema      = `{"type":"record","name":"Order","fields":[{"name":"` + hiddenField + `","type":"int","default":0}]}`
	nextSchema  = `{"type":"record","name":"Order","fields":[{"name":"other","type":"int","default":0}]}`

	policy = `
grants:
  - {users: root, allow: admin, subjects: "*", contexts: "*"}
  - {users: reader, allow: read, subjects: orders-*, contexts: [., .orders]}
  - {users: outsider, allow: admin, subjects: billing-*}
minimum-levels:
  - {subjects: billing-strict-*, level: FULL}
`
)

// fixture is a cluster in which root has made the subject, with settings and a topic.
type fixture struct {
	*harness.Cluster
	leader, follower *harness.Replica
	policyFile, guid string
}

func (f fixture) fill(request string) string {
	return strings.NewReplacer("$subject", strconv.Quote(subject), "$guid", strconv.Quote(f.guid),
		"$schema", strconv.Quote(schema), "$next", strconv.Quote(nextSchema),
		"$resource", `"resourceName":"t1","resourceNamespace":"ns","resourceId":"r1"`).Replace(request)
}

func startFixture(t *testing.T) fixture {
	f := fixture{policyFile: authtest.File(t, policy)}
	users := authtest.File(t, authtest.Users("root", "reader", "outsider"))
	f.Cluster = harness.StartCluster(t, harness.ReplicaConfig{Args: []string{"--users-file", users, "--policy-file", f.policyFile}})
	f.leader, f.follower = f.Leader(t), f.Followers(t)[0]
	// Through the follower, which then shows these writes just as the leader does.
	root := restAs(f.follower, "root")
	registered := root.OK(t, "POST", "/subjects/"+subject+"/versions", f.fill(`{"schema":$schema,"metadata":{"properties":{"k":"v"}}}`))
	f.guid = harness.Decode[struct {
		GUID string `json:"guid"`
	}](t, registered).GUID
	root.Register(t, ":.orders:orders-elsewhere", schema)
	root.OK(t, "PUT", "/config/"+subject, `{"compatibility":"FULL"}`)
	root.OK(t, "PUT", "/mode/"+subject, `{"mode":"READWRITE"}`)
	root.OK(t, "POST", "/associations", f.fill(`{$resource,"associations":[{"subject":$subject}]}`))
	return f
}

// changes counts the log's records, but for barriers and the like.
func (f fixture) changes(t *testing.T) (n int) {
	for _, r := range f.Topic.Records(t) {
		if !bytes.Contains(r.Key, []byte("NOOP")) {
			n++
		}
	}
	return n
}

// leak returns what an answer gives away of the subject, beyond what was sent.
func (f fixture) leak(sent, text string) string {
	for _, secret := range []string{hiddenField, subject, "orders-elsewhere", ".orders", f.guid} {
		if strings.Contains(text, secret) && !strings.Contains(sent, secret) {
			return secret
		}
	}
	return ""
}

func TestEveryRouteAndMethodNeedsItsPermission(t *testing.T) {
	t.Parallel()
	f := startFixture(t)
	calls := slices.Concat(restCalls(t, f), serviceCalls(t, f), pageCalls(t))
	before := f.changes(t)
	for role, r := range map[string]*harness.Replica{"leader": f.leader, "follower": f.follower} {
		for _, c := range calls {
			if fault := f.try(c, r); fault != "" {
				t.Errorf("%s on the %s: %s", c.name, role, fault)
			}
		}
	}
	if after := f.changes(t); after != before {
		t.Errorf("refused calls added %d records to the log", after-before)
	}
	// What was refused above was refused for want of permission, not for its form.
	for _, c := range calls {
		if got := c.as(f.follower, "root"); got.denied() || got.status == http.StatusUnauthorized {
			t.Errorf("%s refuses an admin: %v", c.name, got)
		}
	}
}

func (f fixture) try(c call, r *harness.Replica) (fault string) {
	anonymous, reader, outsider := c.as(r, ""), c.as(r, "reader"), c.as(r, "outsider")
	var sound bool
	switch c.access {
	case login:
		sound = reader.ok() && outsider.ok()
	case filtered:
		sound = reader.ok() && outsider.text != reader.text && (outsider.ok() || outsider.denied() || outsider.status == http.StatusNotFound)
	case read:
		sound = reader.ok() && outsider.denied()
	case change:
		sound = reader.denied() && outsider.denied()
	}
	if leaked := f.leak(c.sent, anonymous.text+outsider.text); leaked != "" {
		return fmt.Sprintf("it gives away %q: %.1000v", leaked, fmt.Sprint(outsider))
	}
	if !sound || anonymous.status != http.StatusUnauthorized {
		return fmt.Sprintf("\n\tanonymous: %.300v\n\treader: %.300v\n\toutsider: %.300v", fmt.Sprint(anonymous), fmt.Sprint(reader), fmt.Sprint(outsider))
	}
	return ""
}

func TestNothingIsReachedIndirectly(t *testing.T) {
	t.Parallel()
	f := startFixture(t)
	root, outsider := restAs(f.follower, "root"), restAs(f.follower, "outsider")
	referring := func(name, to string) string {
		text := `{"type":"record","name":"Wrapper","fields":[{"name":"inner","type":"` + name + `"}]}`
		return fmt.Sprintf(`{"schema":%q,"references":[{"name":%q,"subject":%q,"version":1}]}`, text, name, to)
	}
	root.OK(t, "PUT", "/config/billing-alias", f.fill(`{"alias":$subject}`))
	root.Register(t, ":.orders:billing-twin", schema)
	outsider.Register(t, "billing-base", `{"type":"record","name":"Base","fields":[]}`)
	root.OK(t, "POST", "/subjects/"+subject+"-user/versions", referring("Base", "billing-base"))
	root.OK(t, "POST", "/subjects/billing-wrapper/versions", referring("Order", subject))

	before := f.changes(t)
	for _, c := range []struct{ line, body string }{
		{"GET /subjects/billing-alias/versions/1", ""},
		{"POST /subjects/billing-alias/versions", `{"schema":$next}`},
		{"DELETE /subjects/billing-alias", ""},
		{"POST /compatibility/subjects/billing-alias/versions?verbose=true", `{"schema":"\"int\""}`},
		{"GET /schemas/ids/1?subject=billing-alias", ""},
		{"GET /schemas/ids/1?subject=billing-twin", ""},
		{"GET /subjects/billing-twin/versions/1", ""},
		{"GET /contexts/.orders/subjects/billing-twin/versions/1", ""},
		{"GET /subjects/:.:" + subject + "/versions/1", ""},
		{"PUT /config/billing-mine", `{"alias":$subject}`},
		{"PUT /config/:.:", `{"compatibility":"NONE"}`},
		{"PUT /config/:.__GLOBAL:", `{"compatibility":"NONE"}`},
		{"POST /subjects/billing-mine/versions", referring("Order", subject)},
		{"POST /compatibility/subjects/billing-base/versions?verbose=true", referring("Order", subject)},
		{"GET /subjects/billing-wrapper/versions/1?format=resolved", ""},
		{"DELETE /subjects/billing-base", ""},
		{"PUT /associations/resources/r1", `{$resource,"associations":[{"subject":"billing-base"}]}`},
	} {
		method, path, _ := strings.Cut(c.line, " ")
		reply := outsider.Do(t, method, path, f.fill(c.body))
		if leaked := f.leak(path+f.fill(c.body), reply.Body); reply.Status/100 != 4 || leaked != "" {
			t.Errorf("%s: %d %s", c.line, reply.Status, reply.Body)
		}
	}
	if after := f.changes(t); after != before {
		t.Errorf("refused calls added %d records to the log", after-before)
	}
	if got := outsider.Get(t, "/subjects/billing-base/versions/1/referencedby"); got != "[]" {
		t.Errorf("referrers that the caller cannot read: %s", got)
	}
	if got := outsider.Get(t, "/schemas?aliases=true&subjectPrefix=billing-alias"); got != "[]" {
		t.Errorf("an alias lists its target: %s", got)
	}
	if !strings.Contains(f.follower.Log(), "outsider") {
		t.Error("no denial is logged")
	}
	f.expectNeighboursHidden(t, outsider)
}

// expectNeighboursHidden has the outsider work on its own subjects: billing-wrapper,
// which refers to the subject, and billing-base, to which a hidden one refers.
// Whatever the answers are, they must not show the hidden side.
func (f fixture) expectNeighboursHidden(t *testing.T, outsider harness.REST) {
	inlined := strconv.Quote(`{"type":"record","name":"Wrapper","fields":[{"name":"inner","type":` +
		`{"type":"record","name":"Order","fields":[{"name":"x","type":"int"}]}}]}`)
	breaking := strconv.Quote(`{"type":"record","name":"Base","fields":[{"name":"x","type":"int"}]}`)
	expect := func(what, text string) {
		if strings.Contains(text, hiddenField) || strings.Contains(text, subject+"-user") {
			t.Errorf("%s: %s", what, text)
		}
	}
	for path, body := range map[string]string{
		"/subjects/billing-wrapper/versions":                            `{"schema":` + inlined + `}`,
		"/compatibility/subjects/billing-wrapper/versions?verbose=true": `{"schema":` + inlined + `}`,
		"/subjects/billing-wrapper/versions?format=resolved":            `{"metadata":{"properties":{"inherits":"the text"}}}`,
	} {
		expect(path, outsider.Do(t, "POST", path, body).Body)
	}
	wrapper := `{"subject":"billing-wrapper","schema":{"schema":` + inlined + `}}`
	for _, c := range [][2]string{
		{"Resolve", `{"subjects":["billing-wrapper"]}`},
		{"Watch", `{"send_state":true}`},
		{"DeclareReader", `{"subject":"billing-wrapper","schema":` + inlined + `}`},
		{"Diff", `{"old":{"subject":"billing-wrapper","version":1},"new":{"text":{"schema":` + inlined + `}}}`},
		{"Assess", wrapper},
		{"Plan", `{"steps":[` + wrapper + `]}`},
		{"Apply", `{"steps":[` + wrapper + `]}`},
		{"Impact", `{"subject":"billing-base","schema":{"schema":` + breaking + `}}`},
		{"ListDependents", `{"subject":"billing-base"}`},
		{"GetHistory", `{"subject":"billing-wrapper"}`},
		{"GetHistory", `{"subject":"billing-base"}`},
		{"ListViolations", `{"level":"FULL_TRANSITIVE"}`},
	} {
		expect(c[0], invoke(t, f.follower, "outsider", serviceMethods()[c[0]], c[1]).text)
	}
}

func TestMinimumLevelAndReload(t *testing.T) {
	t.Parallel()
	f := startFixture(t)
	outsider := restAs(f.follower, "outsider")
	const strict = "billing-strict-value"
	outsider.Register(t, strict, `"int"`)
	outsider.Do(t, "PUT", "/config/"+strict, `{"compatibility":"BACKWARD"}`) // as one client does unasked
	if reply := outsider.Do(t, "POST", "/subjects/"+strict+"/versions", harness.SchemaBody("AVRO", `"long"`)); reply.Status != http.StatusConflict {
		t.Errorf("a change below the minimum level: %d %s", reply.Status, reply.Body)
	}

	authtest.Replace(t, f.policyFile, policy+"grant: []\n")
	harness.Eventually(t, func() error { return logged(f.follower, `line 8: unknown key`) })
	outsider.Get(t, "/subjects/"+strict+"/versions")

	authtest.Replace(t, f.policyFile, strings.ReplaceAll(policy, "outsider", "successor"))
	harness.Eventually(t, func() error { return logged(f.follower, "reloaded") })
	if reply := outsider.Do(t, "GET", "/subjects/"+strict+"/versions", ""); reply.Status != http.StatusForbidden {
		t.Errorf("after the grant was withdrawn: %d %s", reply.Status, reply.Body)
	}
}

func logged(r *harness.Replica, text string) error {
	if !strings.Contains(r.Log(), text) {
		return fmt.Errorf("%s has not logged %q", r.Addr, text)
	}
	return nil
}
