package harness

import (
	"cmp"
	"encoding/json/v2"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

var defaultClient = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 256}}

// REST calls a registry's HTTP routes.
type REST struct {
	URL string
	// Client and Header are optional.
	Client *http.Client
	Header http.Header
}

// A Reply is a response, read whole.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// As returns a client that logs in with Basic authentication.
func (c REST) As(user, password string) REST {
	login := http.Request{Header: http.Header{}}
	maps.Copy(login.Header, c.Header)
	login.SetBasicAuth(user, password)
	c.Header = login.Header
	return c
}

// Try sends one request. An error means that no response came.
func (c REST) Try(method, path, body string) (Reply, error) {
	req, err := http.NewRequest(method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return Reply{}, err
	}
	if body != "" {
		req.Header.Set("Content-Type", "application/vnd.schemaregistry.v1+json")
	}
	maps.Copy(req.Header, c.Header)
	resp, err := cmp.Or(c.Client, defaultClient).Do(req)
	if err != nil {
		return Reply{}, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return Reply{Status: resp.StatusCode, Header: resp.Header, Body: string(text)}, err
}

// Do sends one request, which must get a response.
func (c REST) Do(t testing.TB, method, path, body string) Reply {
	t.Helper()
	reply, err := c.Try(method, path, body)
	Must(t, err)
	return reply
}

// OK sends one request, which must get 200, and returns the response's body.
func (c REST) OK(t testing.TB, method, path, body string) string {
	t.Helper()
	reply := c.Do(t, method, path, body)
	if reply.Status != http.StatusOK {
		t.Fatalf("%s %s: %d %s", method, path, reply.Status, reply.Body)
	}
	return reply.Body
}

// Get returns the body of a GET, which must get 200.
func (c REST) Get(t testing.TB, path string) string {
	t.Helper()
	return c.OK(t, http.MethodGet, path, "")
}

// Register adds an Avro schema to a subject and returns its ID.
func (c REST) Register(t testing.TB, subject, schema string) int {
	t.Helper()
	body := c.OK(t, http.MethodPost, "/subjects/"+url.PathEscape(subject)+"/versions", SchemaBody("AVRO", schema))
	return Decode[struct {
		ID int `json:"id"`
	}](t, body).ID
}

// SchemaBody returns the request body that carries a schema.
func SchemaBody(schemaType, schema string) string {
	body, _ := json.Marshal(map[string]string{"schemaType": schemaType, "schema": schema}) // fails only on invalid UTF-8
	return string(body)
}

// Decode parses JSON, which must fit T.
func Decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}
