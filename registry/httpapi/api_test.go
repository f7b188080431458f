package httpapi_test

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/registry/httpapi"
	"github.com/schemalog/schemalog/registry/node/nodetest"
)

type client struct {
	t      testing.TB
	api    *httpapi.API
	user   string
	header http.Header
}

func start(t testing.TB, policy string) client {
	return client{t: t, api: httpapi.New(nodetest.Start(t, nodetest.Options{Policy: policy}))}
}

func (c client) as(user string) client {
	c.user = user
	return c
}

func (c client) with(name, value string) client {
	c.header = http.Header{name: {value}}
	return c
}

func (c client) do(line, body string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(line, " ")
	r, w := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	if c.header != nil {
		r.Header = c.header
	}
	c.api.Serve(w, r, auth.Caller{Principal: c.user})
	return w
}

// expect checks the status, and that the answer holds each text, or lacks it if the text begins with "!".
func (c client) expect(line, body string, status int, texts ...string) {
	c.t.Helper()
	w := c.do(line, body)
	ok := w.Code == status
	for _, text := range texts {
		text, lacks := strings.CutPrefix(text, "!")
		ok = ok && strings.Contains(w.Body.String(), text) != lacks
	}
	if !ok {
		c.t.Errorf("%s: got %d %s, want %d with %q", line, w.Code, w.Body, status, texts)
	}
}

func user(idType string) string {
	return fmt.Sprintf(`{"schema":%q}`, `{"type":"record","name":"User","fields":[{"name":"id","type":"`+idType+`"}]}`)
}

func referrer(subject string) string {
	return `{"schema":"[\"null\",\"User\"]","references":[{"name":"User","subject":"` + subject + `","version":1}]}`
}

func TestASchemasLife(t *testing.T) {
	c := start(t, "")
	c.expect("POST /subjects/a%2Fb/versions", user("int"), 200, `"version":1,"id":1,`, `!"subject"`, `!"ts"`)
	c.expect("GET /schemas/ids/1?fetchMaxId=true", "", 200, `"subject":"a/b"`, `"deleted":false,"maxId":1}`, `!"id":`)
	c.expect("POST /subjects/a%2Fb/?normalize=False", user("int"), 200, `"subject":"a/b"`)
	c.expect("POST /subjects/a%2Fb/versions", user("string"), 409, `"error_code":40901`, "User.id", `!"findings"`)
	c.expect("POST /compatibility/subjects/a%2Fb/versions?verbose=true", user("long"), 200, `{"is_compatible":true,"messages":[]}`)
	c.expect("POST /subjects/team/versions", referrer("a/b"), 200, `"id":2`)
	c.expect("DELETE /subjects/a%2Fb", "", 422, "42206", `\"team\" version 1`)
	c.expect("DELETE /subjects/team/versions/latest", "", 200, "1")
	c.expect("GET /subjects/team/versions?deleted=true&deletedAsNegative=true", "", 200, "[-1]")
	c.expect("DELETE /subjects/team?permanent=true", "", 200, "[1]")
	c.expect("GET /schemas/ids/2/schema", "", 404, "40403")
}

func TestAPathsContextQualifiesItsNames(t *testing.T) {
	c := start(t, "")
	c.expect("POST /contexts/dev/subjects/a/versions", user("int"), 200)
	c.expect("PUT /contexts/:.dev:/config", `{"compatibility":"full"}`, 200, `{"compatibility":"FULL"}`)
	c.expect("GET /config/:.dev:a?defaultToGlobal=true", "", 200, `{"compatibilityLevel":"FULL"}`)
	c.expect("GET /contexts/.dev/schemas/ids/1", "", 200, `":.dev:a"`)
	c.expect("GET /schemas/ids/1", "", 404)
	c.expect("GET /subjects", "", 200, `[":.dev:a"]`)
	c.expect("DELETE /contexts/.dev", "", 422, "42211")
}

func TestMalformedRequestsNameTheFault(t *testing.T) {
	c := start(t, "")
	const register = "POST /subjects/a/versions"
	c.expect(register, "{\n  \"schema\": 'x'}", 400, "line 2, column 13")
	c.expect(register, `{"schema":{"type":"int"}}`, 400, "must be a string")
	c.expect(register, `{"schema":"\"int\"","references":[{"version":"one"}]}`, 400, "/references/0/version")
	c.expect(register, `{"schema":"\"int\"","ruleSet":{"enableAt":"NOON"}}`, 400, "NOON")
	c.expect(register, `{"schema":"{\n\"type\":\"nope\"}"}`, 422, "line 2", "nope")
	c.expect(register, `{"schema":"\"int\"","schemaType":"avro"}`, 422, "AVRO, PROTOBUF or JSON")
	c.expect(register, ``, 422, "body")
	c.with("Content-Type", "application/x-www-form-urlencoded").expect(register, user("int"), 415, "application/json")
	c.expect("PATCH /config", "", 405, "GET or PUT or DELETE")
	c.expect("GET /subjects?limit=many", "", 404, "limit")
	c.expect("GET /subjects?deleted=true", "", 200, "[]")
	c.expect(register, "\ufeff"+user("int")+"\r\n", 200)
}

func TestOnlyABrowserIsSentToTheConsole(t *testing.T) {
	c := start(t, "")
	c.api.Console = "/ui/"
	c.with("Accept", "text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2").expect("GET /", "", 200, "{}")
	w := c.with("Accept", "text/html,application/xhtml+xml,*/*;q=0.8").do("GET /", "")
	if w.Code != http.StatusFound || w.Header().Get("Location") != "/ui/" {
		t.Errorf("a browser got %d %v", w.Code, w.Header())
	}
	if got := c.with("X-Request-Id", "trace-1").do("GET /", "").Header().Get("X-Request-Id"); got != "trace-1" {
		t.Errorf("the request ID came back as %q", got)
	}
}

func TestALongListFollowsItsSubjects(t *testing.T) {
	n, batch := nodetest.Start(t, nodetest.Options{}), &registry.Batch{}
	for i := range 600 {
		batch.Steps = append(batch.Steps, registry.BatchStep{Register: &registry.Register{Subject: fmt.Sprint("s", i), Request: registry.Request{Schema: `"int"`}}})
	}
	if _, err := n.As(auth.Caller{}).Write(t.Context(), registry.Command{Batch: batch}); err != nil {
		t.Fatal(err)
	}
	c := client{t: t, api: httpapi.New(n)}
	c.expect("GET /subjects", "", 200, `"s7"`)
	c.expect("DELETE /subjects/s7", "", 200)
	c.expect("POST /subjects/t/versions", user("int"), 200)
	c.expect("GET /subjects", "", 200, `!"s7"`, `"t"`)
	var names []string
	if err := json.Unmarshal(c.do("GET /subjects?limit=550", "").Body.Bytes(), &names); err != nil || len(names) != 550 {
		t.Errorf("a page of 550 has %d names, %v", len(names), err)
	}
}

func TestNothingIsReachedIndirectlyWithoutPermission(t *testing.T) {
	root := start(t, `
grants:
  - {users: root, allow: admin, subjects: "*", contexts: "*"}
  - {users: ann, allow: [write, delete, config], subjects: "ann-*"}
minimum-levels:
  - {subjects: "ann-strict*", level: FULL}
`).as("root")
	ann := root.as("ann")
	root.expect("POST /subjects/secret/versions", user("long"), 200, `"id":1`)
	root.expect("PUT /config/ann-nick", `{"alias":"secret"}`, 200)
	root.expect("POST /subjects/:.x:ann-far/versions", user("float"), 200)
	ann.expect("POST /subjects/ann-own/versions", user("int"), 200, `"id":2`)
	root.expect("POST /subjects/secret-team/versions", referrer("ann-own"), 200)
	root.expect("POST /subjects/ann-team/versions", referrer("secret"), 200)

	ann.expect("GET /subjects", "", 200, `["ann-own","ann-team"]`)
	ann.expect("GET /schemas?aliases=true", "", 200, `!"long"`, `!"subject":"secret","version":1,"id"`)
	ann.expect("GET /contexts", "", 200, `["."]`)
	ann.expect("GET /schemas/ids/1", "", 403, "!secret")
	ann.expect("GET /subjects/ann-nick/versions/1", "", 403, "!secret")
	ann.expect("DELETE /subjects/ann-nick", "", 403, "!secret")
	ann.expect("GET /subjects/ann-far/versions/1", "", 404)
	ann.expect("GET /subjects/ann-team/versions/1?format=resolved", "", 403)
	ann.expect("POST /subjects/ann-spy/versions", referrer("secret"), 403)
	ann.expect("POST /compatibility/subjects/ann-spy/versions", referrer("secret"), 403)
	ann.expect("PUT /config/ann-trap", `{"alias":"secret"}`, 403)
	ann.expect("GET /subjects/ann-own/versions/1/referencedby", "", 200, "[]")
	ann.expect("DELETE /subjects/ann-own", "", 422, "42206", "!secret")
	ann.expect("PUT /config", `{"compatibility":"NONE"}`, 403)
	ann.expect("PUT /mode/ann-own?force=true", `{"mode":"IMPORT"}`, 403)

	ann.expect("POST /subjects/ann-strict/versions", user("int"), 200)
	ann.expect("PUT /config/ann-strict", `{"compatibility":"BACKWARD"}`, 403, "FULL")
	ann.expect("POST /subjects/ann-strict/versions", user("long"), 409)
	ann.expect("PUT /config/ann-strict", `{"alias":"ann-fresh"}`, 403, "minimum level")
	ann.expect("GET /subjects/ann-team/versions/1?findTags=*", "", 403)

	const topic = `"resourceName":"pay","resourceNamespace":"prod",`
	root.expect("POST /subjects/:.prod:pay-value/versions", user("int"), 200)
	ann.expect("POST /associations", `{`+topic+`"resourceId":"r1","associations":[{"subject":"ann-own"}]}`, 200)
	const recreate = `{"opType":"UPSERT","lifecycle":"STRONG"},{"opType":"DELETE","cascadeLifecycle":true}]}]}`
	ann.expect("POST /associations:batchMutate", `{"requests":[{`+topic+`"resourceId":"r1","associations":[{"opType":"DELETE"},`+recreate, 403)
	ann.expect("POST /associations:batchMutate", `{"requests":[{`+topic+`"resourceId":"r1","associations":[{"opType":"DELETE"}]},{`+
		topic+`"resourceId":"r1","associations":[{"opType":"UPSERT","lifecycle":"STRONG"}]}]}`, 207, "40301")
	root.expect("GET /associations/subjects/:.prod:pay-value", "", 200, "[]")
	root.expect("POST /associations", `{`+topic+`"resourceId":"r1","associations":[{"subject":"secret"}]}`, 200)
	ann.expect("POST /associations", `{`+topic+`"resourceId":"fake","associations":[{"subject":"ann-own"}]}`, 403)
}

func TestTheDescriptionHasExactlyTheRoutes(t *testing.T) {
	var description struct {
		Paths map[string]map[string]yaml.Node
	}
	if err := yaml.Unmarshal(start(t, "").do("GET /openapi.yaml", "").Body.Bytes(), &description); err != nil {
		t.Fatal(err)
	}
	for _, route := range httpapi.Routes() {
		method := strings.ToLower(route.Method)
		if _, ok := description.Paths[route.Path][method]; !ok {
			t.Errorf("%s %s is not described", route.Method, route.Path)
		}
		delete(description.Paths[route.Path], method)
	}
	for path, methods := range description.Paths {
		if len(methods) > 0 {
			t.Errorf("%s is described with a method that it lacks", path)
		}
	}
}
