//go:build integration

package security

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/schemalog/schemalog/test/harness"
)

const memoryCapKB = 512 << 10

func nested(open, core, end string, depth int) string {
	return strings.Repeat(open, depth) + core + strings.Repeat(end, depth)
}

// doubling is a JSON Schema of 2^depth paths, whose leaves have a type.
func doubling(depth int, leaf string) string {
	var definitions strings.Builder
	for i := range depth {
		fmt.Fprintf(&definitions, `"d%d":{"type":"object","properties":{"a":{"$ref":"#/definitions/d%d"},"b":{"$ref":"#/definitions/d%[2]d"}}},`, i, i+1)
	}
	return fmt.Sprintf(`{"$ref":"#/definitions/d0","definitions":{%s"d%d":{"type":%q}}}`, &definitions, depth, leaf)
}

func TestLimitsLeaveTheServerAnswering(t *testing.T) {
	t.Parallel()
	// What a 512 MB container sets. The peak is checked below.
	r := harness.StartReplica(t, harness.ReplicaConfig{Args: []string{"--read-timeout", "20s"}, Env: []string{"GOMEMLIMIT=460MiB"}})
	id := r.Register(t, "ordinary", `"int"`)
	post := func(subject, kind, text string) harness.Reply {
		defer r.Get(t, fmt.Sprint("/schemas/ids/", id))
		return r.Do(t, "POST", "/subjects/"+subject+"/versions", harness.SchemaBody(kind, text))
	}
	expect := func(what string, reply harness.Reply, status int, says string) {
		t.Helper()
		if reply.Status != status || !regexp.MustCompile(says).MatchString(reply.Body) {
			t.Errorf("%s: %d %.300s", what, reply.Status, reply.Body)
		}
	}
	stalled := stall(t, r, 100)

	for kind, text := range map[string]string{
		"AVRO":     nested(`{"type":"array","items":`, `"int"`, `}`, 10_000),
		"JSON":     nested(`{"items":`, `{}`, `}`, 10_000),
		"PROTOBUF": `syntax = "proto3";` + nested(`message M {`, ``, `}`, 10_000),
	} {
		expect(kind+" nested 10,000 deep", post("deep", kind, text), 422, "deep|depth|nest")
	}
	expect("a 2 MB schema", post("long", "AVRO", `{"type":"record","name":"R","fields":[],"doc":"`+strings.Repeat("x", 2<<20)+`"}`), 422, "42209")

	expect("a doubling chain", post("doubling", "JSON", doubling(60, "integer")), 200, "")
	expect("a doubling chain, widened", post("doubling", "JSON", doubling(60, "number")), 200, "")
	expect("a doubling chain, broken", post("doubling", "JSON", doubling(60, "string")), 409, "")
	expect("a $ref cycle", post("cycle", "JSON", `{"$ref":"#/definitions/a","definitions":{"a":{"$ref":"#/definitions/a"}}}`), 200, "")
	expect("a $ref cycle, changed", post("cycle", "JSON", `{"$ref":"#/definitions/b","definitions":{"b":{"type":"string","allOf":[{"$ref":"#/definitions/b"}]}}}`), 409, "")

	expect("an enum", post("pattern", "JSON", `{"type":"string","enum":["`+strings.Repeat("a", 64)+`!"]}`), 200, "")
	expect("a slow pattern", post("pattern", "JSON", `{"type":"string","pattern":"^(?=a)(a+)+$"}`), 409, "")

	referring := func(id int, name, to string) string {
		return fmt.Sprintf(`{"id":%d,"version":1,"schemaType":"JSON","schema":"{\"title\":\"%s\",\"$ref\":\"%s\"}","references":[{"name":%[3]q,"subject":%[3]q,"version":1}]}`, id, name, to)
	}
	r.OK(t, "PUT", "/mode/ring", `{"mode":"IMPORT"}`)
	r.OK(t, "POST", "/subjects/ring/versions", `{"id":900,"version":1,"schemaType":"JSON","schema":"{}"}`)
	r.Do(t, "POST", "/subjects/ring/versions", referring(901, "ring", "ring")) // an import may overwrite what it refers to
	if reply := r.Do(t, "POST", "/compatibility/subjects/ring/versions", referring(0, "user", "ring")); reply.Status >= 500 {
		t.Errorf("a reference cycle: %d %s", reply.Status, reply.Body)
	}

	sendLargeBodies(t, r)
	for _, conn := range stalled {
		if _, err := io.ReadAll(conn); err != nil {
			t.Fatalf("a request that never ends was not cut off: %v", err)
		}
	}
	r.Register(t, "ordinary", `"long"`)
	if peak := peakKB(t, r); peak > memoryCapKB {
		t.Errorf("the server held %d MB", peak>>10)
	}
}

// stall opens requests that never finish their header or their body.
func stall(t *testing.T, r *harness.Replica, n int) (conns []net.Conn) {
	const head = "POST /subjects/a/versions HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
	for i := range n {
		conn, err := net.Dial("tcp", r.Addr)
		harness.Must(t, err)
		t.Cleanup(func() { conn.Close() })
		_, err = io.WriteString(conn, head+[]string{"", "Content-Length: 9\r\n\r\n{", "Content-Length: 8000000\r\n\r\n{"}[i%3])
		harness.Must(t, err)
		harness.Must(t, conn.SetDeadline(time.Now().Add(harness.Patience)))
		conns = append(conns, conn)
	}
	return conns
}

// sendLargeBodies sends 50 MB, and then many bodies just within the limit at once.
func sendLargeBodies(t *testing.T, r *harness.Replica) {
	patient := harness.REST{URL: r.URL, Header: http.Header{"Expect": {"100-continue"}},
		Client: &http.Client{Transport: &http.Transport{ExpectContinueTimeout: harness.Patience}}}
	if reply := patient.Do(t, "POST", "/subjects/a/versions", strings.Repeat(" ", 50<<20)); reply.Status != 413 || !strings.Contains(reply.Body, "limit") {
		t.Errorf("a 50 MB body: %d %s", reply.Status, reply.Body)
	}
	var fields strings.Builder
	for i := 20_000; fields.Len() < 7<<20; i++ {
		fmt.Fprintf(&fields, "bool f%d=%[1]d;", i)
	}
	for _, body := range []string{
		harness.SchemaBody("AVRO", strings.Repeat("x", 7<<20)),
		`{"schema":"\"int\"","references":[` + strings.Repeat("{},", 2<<20) + `{}]}`,
		`{"schema":"\"int\"","references":[` + strings.Repeat("{},", 480<<10) + `{}]}`,
		harness.SchemaBody("JSON", `{"enum":[`+strings.Repeat("0,", 960<<10)+`0],"type":1}`),
		harness.SchemaBody("PROTOBUF", `syntax = "proto3"; message M {`+fields.String()+`}`),
	} {
		var senders sync.WaitGroup
		for i := range 12 {
			senders.Go(func() {
				// A refusal may close the connection while this is still sending.
				reply, err := r.Try("POST", []string{"", "/api/v1"}[i%2]+"/subjects/a/versions", body)
				if err == nil && reply.Status/100 != 4 && reply.Status != 503 {
					t.Errorf("a large body: %d %.200s", reply.Status, reply.Body)
				}
			})
		}
		r.Get(t, "/subjects")
		senders.Wait()
		t.Logf("peak after bodies like %.60s: %d MB", body, peakKB(t, r)>>10)
	}
}

func peakKB(t *testing.T, r *harness.Replica) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.PID()))
	harness.Must(t, err)
	peak, err := strconv.Atoi(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(string(status))[1])
	harness.Must(t, err)
	return peak
}
