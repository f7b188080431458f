package web

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/registry/node/nodetest"
	"github.com/schemalog/schemalog/storage/record"
)

// needs says, for every route, whom it serves.
var needs = map[string]string{
	"GET /ui/": "anyone", "GET /ui/cluster": "admin",
	"GET /ui/subject": "reader", "GET /ui/subject/versions": "reader", "GET /ui/subject/diff": "reader", "GET /ui/subject/grid": "reader",
	"GET /ui/subject/references": "reader", "GET /ui/subject/usage": "reader", "GET /ui/subject/timeline": "reader", "GET /ui/subject/settings": "reader",
	"GET /ui/try": "reader", "POST /ui/try": "reader",
	"GET /ui/level": "reader", "GET /ui/rollback": "reader", "GET /ui/release": "reader", "GET /ui/delete": "reader",
	"POST /ui/register": "admin", "POST /ui/level": "admin", "POST /ui/rollback": "admin", "POST /ui/release": "admin", "POST /ui/delete": "admin",
}

func withField(name string) string {
	return `{"type":"record","name":"Order","fields":[{"name":"` + name + `","type":"int","default":0}]}`
}

func TestEveryPageKeepsToThePolicy(t *testing.T) {
	n := nodetest.Start(t, nodetest.Options{Policy: `
grants:
  - {users: admin, allow: admin, subjects: "*", contexts: "*"}
  - {users: reader, allow: read, subjects: "orders*"}
  - {users: outsider, allow: admin, subjects: "billing*"}
`})
	for _, field := range []string{"secret_one", "secret_two"} {
		register := &registry.Register{Subject: "orders", Request: registry.Request{Schema: withField(field)}}
		if _, err := n.As(auth.Caller{Principal: "admin"}).Write(t.Context(), registry.Command{Register: register}); err != nil {
			t.Fatal(err)
		}
	}
	console := New(n, slog.New(slog.DiscardHandler))
	query := url.Values{"name": {"orders"}, "to": {"2"}, "level": {"BACKWARD"}, "schema": {withField("third")}}.Encode()
	for _, route := range Routes() {
		need, known := needs[route.Method+" "+route.Path]
		if !known {
			t.Errorf("%s %s has no entry in the table", route.Method, route.Path)
		}
		for _, user := range []string{"", "outsider", "reader", "admin"} {
			r, w := httptest.NewRequest(route.Method, route.Path+"?"+query, nil), httptest.NewRecorder()
			console.ServeHTTP(w, r.WithContext(auth.WithCaller(r.Context(), auth.Caller{Principal: user})))
			allowed := need == "anyone" || user == need || user == "admin"
			if served := w.Code < http.StatusBadRequest; served != allowed || !allowed && w.Code != http.StatusForbidden {
				t.Errorf("%s %s as %q: %d\n%s", route.Method, route.Path, user, w.Code, w.Body)
			}
			if body := w.Body.String(); (user == "" || user == "outsider") && (strings.Contains(body, "secret_") || strings.Contains(body, "name=orders")) {
				t.Errorf("%s %s shows %q the subject", route.Method, route.Path, user)
			}
		}
	}
}

func TestTextIsLaidOutAFieldToALine(t *testing.T) {
	long := strings.Repeat("x", lineBytes)
	got := readable(&record.Content{Type: "AVRO", Text: `{"fields":[{"name":"a","default":1.50},{"doc":"` + long + `","b":[]}]}`})
	want := "{\n  \"fields\": [\n    {\"name\": \"a\", \"default\": 1.50},\n    {\n      \"doc\": \"" + long + "\",\n      \"b\": []\n    }\n  ]\n}"
	if got != want {
		t.Errorf("got\n%s", got)
	}
	if got := readable(&record.Content{Type: "AVRO", Text: "{not a schema"}); got != "{not a schema" {
		t.Errorf("a text that does not parse became %q", got)
	}
}

func TestHighlightingEscapes(t *testing.T) {
	got := highlight(`repeated <b> = 12; {"<k>": "a\"</i>", "open\`)
	want := `<i class="keyword">repeated</i> &lt;b&gt; = <i class="number">12</i>; {<i class="name">&#34;&lt;k&gt;&#34;</i>: ` +
		`<i class="string">&#34;a\&#34;&lt;/i&gt;&#34;</i>, <i class="string">&#34;open\</i>`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestSideBySidePairsLinesAndSkipsLongEqualRuns(t *testing.T) {
	same := strings.Repeat("same\n", 40)
	rows, cut := sideBySide("old\n"+same+"last", "new\nmore\n"+same+"last,\nadded")
	var got []string
	for _, r := range rows {
		if r.Changed || r.Skipped > 0 {
			got = append(got, fmt.Sprint(r.Old.Number, "|", r.New.Number, "|", r.Skipped))
		}
	}
	if want := "1|1|0 0|2|0 0|0|25 0|44|0"; cut || strings.Join(got, " ") != want {
		t.Errorf("got %v, cut %v; want %s", got, cut, want)
	}
}
