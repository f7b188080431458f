package forward

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/storage/election"
)

// viaREST sends a command, given as JSON, to a leader with one answer, and returns the request that it got.
func viaREST(t *testing.T, command string, status int, answer string) (got string, result Result, err error) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got = strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Method, r.RequestURI, body))
		if r.Header.Get("Authorization") != "Bearer token" {
			t.Errorf("headers: %v", r.Header)
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, answer)
	}))
	defer server.Close()
	w := Write{Caller: auth.Caller{Authorization: "Bearer token"}}
	if err := json.Unmarshal([]byte(command), &w.Command, json.RejectUnknownMembers(true)); err != nil {
		t.Fatal(err)
	}
	result, err = NewClient(nil, nil).WriteREST(t.Context(), election.Member{URL: server.URL}, w)
	return got, result, err
}

func TestCommandsAsREST(t *testing.T) {
	const registered = `{"schema":{"subject":"a/b","version":3,"id":7,"guid":"00000000-0000-0000-0000-000000000000","schemaType":""}}`
	for _, test := range []struct{ command, request, answer, reply string }{
		{`{"register":{"subject":"a/b","request":{"schema":"\"int\""}}}`, `POST /subjects/a%2Fb/versions?normalize=false {"schema":"\"int\""}`, `{"id":7,"version":3}`, registered},
		{`{"tag":{"subject":"a/b","version":2,"request":{"newVersion":3}}}`, `POST /subjects/a%2Fb/versions/2/tags {"newVersion":3}`, `{"id":7,"version":3}`, registered},
		{`{"deleteVersion":{"subject":"s","version":-1}}`, `DELETE /subjects/s/versions/latest?permanent=false`, `4`, `{"versions":[4]}`},
		{`{"deleteSubject":{"subject":"s;x","permanent":true}}`, `DELETE /subjects/s%3Bx?permanent=true`, `[1,2]`, `{"versions":[1,2]}`},
		{`{"deleteContext":{"context":".dev"}}`, `DELETE /contexts/.dev`, ``, `{}`},
		{`{"setConfig":{"scope":"","patch":{"alias":null,"compatibility":"FULL"}}}`, `PUT /config {"alias":null,"compatibility":"FULL"}`, `{"compatibility":"FULL"}`, `{"config":{"compatibilityLevel":"FULL"}}`},
		{`{"deleteConfig":{"scope":"s"}}`, `DELETE /config/s`, `{"compatibilityLevel":"NONE"}`, `{"config":{"compatibilityLevel":"NONE"}}`},
		{`{"setMode":{"scope":":.dev:","mode":"import","force":true}}`, `PUT /mode/:.dev:?force=true {"mode":"import"}`, `{"mode":"import"}`, `{"mode":"IMPORT"}`},
		{`{"deleteMode":{"scope":"s"}}`, `DELETE /mode/s?recursive=false`, `{"mode":"READONLY"}`, `{"mode":"READONLY"}`},
		{`{"associate":{"request":{"resourceId":"r"},"upsert":true}}`, `PUT /associations/resources/r?dryRun=false {"resourceId":"r"}`, `{"resourceId":"r"}`, `{"resources":[{"result":{"resourceId":"r"}}]}`},
		{`{"dissociate":{"resourceId":"r","types":["key"]}}`, `DELETE /associations/resources/r?associationType=key&cascadeLifecycle=false&dryRun=false`, ``, `{}`},
		{`{"mutate":{"requests":[{"resourceId":"r"}],"context":":.c:"}}`, `POST /associations:batchMutate?context=%3A.c%3A&dryRun=false {"requests":[{"resourceId":"r"}]}`, `{"results":[{"result":{"resourceId":"r"}}]}`, `{"resources":[{"result":{"resourceId":"r"}}]}`},
	} {
		request, result, err := viaREST(t, test.command, http.StatusOK, test.answer)
		reply, _ := json.Marshal(result.Reply)
		if err != nil || request != test.request || string(reply) != test.reply {
			t.Errorf("%s\n sent %s\n want %s\n  got %s, %v\n want %s", test.command, request, test.request, reply, err, test.reply)
		}
	}
}

func TestWhatConfluentCannotDoIsNotSent(t *testing.T) {
	for _, command := range []string{
		`{"batch":{"steps":[]}}`,
		`{"rollback":{"subject":"s"}}`,
		`{"register":{"subject":"s","request":{"ruleSet":{"domainRules":[{"name":"r"}]}}}}`,
		`{"setConfig":{"scope":"s","patch":{"defaultRuleSet":{}}}}`,
		`{"mutate":{"requests":[{"associations":[{"schema":{"ruleSet":{}}}]}]}}`,
	} {
		request, result, err := viaREST(t, command, http.StatusOK, `{}`)
		if request != "" || err != nil || result.Refusal == nil || result.Refusal.Code != registry.CodeNotPermitted {
			t.Errorf("%s: sent %q, got %+v, %v", command, request, result, err)
		}
	}
}

func TestErrorsOfARESTLeader(t *testing.T) {
	for _, test := range []struct {
		status    int
		answer    string
		refusal   registry.Code
		retryable bool
	}{
		{404, `{"error_code":40401,"message":"m"}`, registry.CodeSubjectNotFound, false},
		{409, `{"error_code":409,"message":"m"}`, registry.CodeIncompatible, false},
		{401, `<html>`, 401, false},
		{500, `{"error_code":50004,"message":"m"}`, 0, true},
		{500, `{"error_code":50002,"message":"m"}`, 0, false},
		{302, ``, 0, false},
		{200, `<html>`, 0, false},
	} {
		_, result, err := viaREST(t, `{"deleteSubject":{"subject":"s"}}`, test.status, test.answer)
		var refusal registry.Code
		if result.Refusal != nil {
			refusal = result.Refusal.Code
		}
		if refusal != test.refusal || (err == nil) != (refusal != 0) || errors.Is(err, ErrNotLeader) != test.retryable {
			t.Errorf("%d %s: got code %d, %v", test.status, test.answer, refusal, err)
		}
	}
}
