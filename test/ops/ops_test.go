//go:build integration

// Package ops_test runs audit, state, doctor, backup and restore as commands, on real Kafka.
package ops_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/schemalog/schemalog/registry/ops"
	"github.com/schemalog/schemalog/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func newTopic(t testing.TB) *harness.Topic { return harness.NewTopic(t, harness.Brokers(t)) }

// run runs a command, given as one string, with further arguments.
func run(t testing.TB, command string, more ...string) harness.Result {
	t.Helper()
	return harness.Run(t, append(strings.Fields(command), more...)...)
}

func avro(field string) string {
	return `{"type":"record","name":"R","fields":[{"name":"` + field + `","type":"int","default":0}]}`
}

func setLevel(t *testing.T, c harness.REST, subject, level string) {
	t.Helper()
	c.OK(t, http.MethodPut, "/config/"+subject, `{"compatibility":"`+level+`"}`)
}

func purge(t *testing.T, c harness.REST, subject string) {
	t.Helper()
	c.OK(t, http.MethodDelete, "/subjects/"+subject, "")
	c.OK(t, http.MethodDelete, "/subjects/"+subject+"?permanent=true", "")
}

func expectIn(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// usersFile lets each name log in with itself as the password.
func usersFile(t *testing.T, names ...string) string {
	path, lines := filepath.Join(t.TempDir(), "users"), ""
	for _, name := range names {
		lines += harness.Command{Args: []string{"passwd", name}, Stdin: name + "\n"}.Run(t).Expect(t, 0).Stdout
	}
	harness.Must(t, os.WriteFile(path, []byte(lines), 0o600))
	return path
}

func TestAuditAfterCompaction(t *testing.T) {
	cluster := harness.StartCluster(t, harness.ReplicaConfig{Args: []string{"--users-file", usersFile(t, "ann", "bob")}})
	topic, follower := cluster.Topic, cluster.Followers(t)[0]
	ann, bob := follower.As("ann", "ann"), cluster.Leader(t).As("bob", "bob")
	ann.Register(t, "gone", avro("a"))
	setLevel(t, ann, "orders", "FULL")
	setLevel(t, bob, "orders", "NONE")
	setLevel(t, ann, "orders", "FORWARD")
	purge(t, bob, "gone")
	topic.CompactTombstones(t)
	if slices.ContainsFunc(topic.Records(t), func(r *kgo.Record) bool { return bytes.Contains(r.Key, []byte(`"SCHEMA"`)) }) {
		t.Fatal("compaction left the deleted schema")
	}

	rows, err := csv.NewReader(strings.NewReader(run(t, "audit --csv", topic.Flags()...).Expect(t, 0).Stdout)).ReadAll()
	harness.Must(t, err)
	var got []string
	for _, row := range rows[1:] {
		got = append(got, strings.Join([]string{row[4], row[7], row[9], row[11], row[12]}, "|"))
	}
	if want := []string{
		"ann|register|gone||ID 1", "ann|set-config|orders||FULL", "bob|set-config|orders|FULL|NONE", "ann|set-config|orders|NONE|FORWARD",
		"bob|delete-subject|gone||", "bob|delete-subject-permanently|gone|ID 1 (soft-deleted)|",
	}; !slices.Equal(got, want) {
		t.Errorf("the trail is %q, want %q", got, want)
	}
	for _, at := range []string{rows[3][0], rows[3][1]} { // the time and the offset of the change to NONE
		expectIn(t, run(t, "state --at "+at, topic.Flags()...).Expect(t, 0).Stdout, "gone", "NONE (compacted; from the audit trail)")
	}
	expectIn(t, run(t, "audit --verify", topic.Flags()...).Expect(t, 0).Stdout, "Head: 6:")

	entries := slices.DeleteFunc(topic.Records(t), func(r *kgo.Record) bool { return !bytes.Contains(r.Key, []byte("schemalog.audit.")) })
	topic.Produce(t, entries[3].Key, bytes.Replace(entries[3].Value, []byte("ann"), []byte("bob"), 1))
	expectFirstBreach(t, topic, ops.Altered, 4)
	topic.Produce(t, entries[2].Key, nil)
	topic.CompactTombstones(t)
	expectFirstBreach(t, topic, ops.Missing, 3)
}

func expectFirstBreach(t *testing.T, topic *harness.Topic, kind ops.BreachKind, seq int64) {
	t.Helper()
	v := harness.Decode[ops.Verification](t, run(t, "audit --verify --json", topic.Flags()...).Expect(t, 1).Stdout)
	if first := v.Breaches[0]; first.Kind != kind || first.Seq != seq {
		t.Errorf("the breaches are %+v, want entry %d %s first", v.Breaches, seq, kind)
	}
}

func TestAuditFollows(t *testing.T) {
	topic := newTopic(t)
	server := harness.StartReplica(t, harness.ReplicaConfig{Topic: topic})
	audit := harness.NewProcess(t, "audit", harness.Binary(t), append([]string{"audit", "--follow", "--json"}, topic.Flags()...)...)
	audit.Start(t)
	await := func(text string) {
		harness.Eventually(t, func() error {
			if !strings.Contains(audit.Log(), text) {
				return errors.New("no " + text)
			}
			return nil
		})
	}
	server.Register(t, "first", avro("a"))
	await(`"subject":"first"`)
	topic.Produce(t, []byte(`{"keytype":"CONFIG","magic":0}`), []byte(`{"compatibilityLevel":"NONE"}`))
	await(`"unattributed":true`)
	server.Register(t, "second", avro("b"))
	await(`"subject":"second"`)
	if status := audit.Stop(t); status != 0 || strings.Count(audit.Log(), "\n") != 3 {
		t.Errorf("exit status %d after:\n%s", status, audit.Log())
	}
}

func reads(t *testing.T, c harness.REST) (answers string) {
	for _, path := range []string{
		"/schemas?subjectPrefix=:*:&deleted=true", "/subjects?deleted=true", "/contexts", "/config", "/config/kept", "/mode/frozen",
		"/subjects/kept/versions/latest", "/subjects/soft/versions", "/schemas/ids/1", "/schemas/ids/4",
	} {
		reply := c.Do(t, http.MethodGet, path, "")
		answers += fmt.Sprintln(path, reply.Status, reply.Body)
	}
	return answers
}

func TestBackupDestroyRestore(t *testing.T) {
	topic, file, dir := newTopic(t), filepath.Join(t.TempDir(), "backup.jsonl"), filepath.Join(t.TempDir(), "data")
	server := harness.StartReplica(t, harness.ReplicaConfig{Topic: topic})
	server.Register(t, "kept", avro("a"))
	server.Register(t, "kept", avro("b"))
	server.Register(t, "soft", avro("c"))
	server.Register(t, ":.dev:kept", avro("d"))
	server.OK(t, http.MethodDelete, "/subjects/soft", "")
	server.OK(t, http.MethodPut, "/mode/frozen", `{"mode":"READONLY"}`)
	setLevel(t, server.REST, "kept", "FULL")
	highest := server.Register(t, "gone", avro("e"))
	purge(t, server.REST, "gone")
	key, value := []byte("not UTF-8: \xff"), []byte("\xc3\x28\x00")
	topic.Produce(t, key, value)
	topic.CompactTombstones(t)
	want := reads(t, server.REST)
	trail := func(place []string) string {
		var lines []string
		for line := range strings.Lines(run(t, "audit --json", place...).Expect(t, 0).Stdout) {
			_, afterOffset, _ := strings.Cut(line, `"seq"`)
			lines = append(lines, afterOffset)
		}
		return strings.Join(lines, "")
	}
	from := topic.Flags()
	wantTrail := trail(from)
	server.Stop(t)

	again := newTopic(t)
	for i, config := range []harness.ReplicaConfig{{Topic: topic}, {DataDir: dir}, {Topic: again}} {
		run(t, "backup "+file, from...).Expect(t, 0)
		if i == 0 {
			expectIn(t, run(t, "restore "+file, from...).Expect(t, 2).Stderr, "not empty")
			topic.Delete(t)
		}
		if from = []string{"--data-dir", dir}; config.Topic != nil {
			from = config.Topic.Flags()
		}
		run(t, "restore "+file, from...).Expect(t, 0)
		if got := trail(from); got != wantTrail {
			t.Errorf("restore %d has the trail\n%s\nwant\n%s", i, got, wantTrail)
		}
		server = harness.StartReplica(t, config)
		if got := reads(t, server.REST); got != want {
			t.Errorf("restore %d answers\n%s\nwant\n%s", i, got, want)
		}
		if config.Topic != again {
			server.Stop(t)
		}
	}
	if id := server.Register(t, "new", avro("f")); id <= highest {
		t.Errorf("the next ID is %d, and %d had been given", id, highest)
	}
	if !slices.ContainsFunc(again.Records(t), func(r *kgo.Record) bool { return bytes.Equal(r.Key, key) && bytes.Equal(r.Value, value) }) {
		t.Error("the record that is not UTF-8 is gone")
	}
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the backup is %v, %v", info, err)
	}
}

func TestUnfinishedRestoreIsNotServed(t *testing.T) {
	topic := newTopic(t)
	topic.Create(t, 1, map[string]string{"cleanup.policy": "compact"})
	topic.Produce(t, []byte(`{"keytype":"NOOP","subject":"schemalog.restore","magic":0}`), []byte(`{"v":1,"restore":{"done":false}}`))
	server := harness.NewReplica(t, harness.ReplicaConfig{Topic: topic})
	server.Start(t)
	harness.Eventually(t, func() error {
		reply, err := server.Try(http.MethodGet, "/readyz", "")
		if reply.Status == http.StatusOK || !server.Running() {
			t.Fatal("the replica is ready, or has exited")
		}
		if !strings.Contains(reply.Body, "restore") {
			return errors.Join(fmt.Errorf("/readyz says %q", reply.Body), err)
		}
		return nil
	})
	if reply := server.Do(t, http.MethodGet, "/subjects", ""); reply.Status != http.StatusServiceUnavailable {
		t.Errorf("got %+v", reply)
	}
}

func TestDoctorOnATopic(t *testing.T) {
	topic := newTopic(t)
	expectIn(t, run(t, "doctor", topic.Flags()...).Expect(t, 2).Stderr, "does not exist")
	topic.Create(t, 1, map[string]string{"cleanup.policy": "delete"})
	topic.Produce(t, nil, []byte("no key"))
	for version, field := range []string{"int32 a = 1;", "sint32 a = 1;"} {
		topic.Produce(t, fmt.Appendf(nil, `{"keytype":"SCHEMA","subject":"p","version":%d,"magic":1}`, version+1),
			fmt.Appendf(nil, `{"id":%d,"schemaType":"PROTOBUF","schema":"syntax = \"proto3\"; message M { %s }"}`, version+1, field))
	}
	var got []string
	for _, f := range harness.Decode[ops.Diagnosis](t, run(t, "doctor --json", topic.Flags()...).Expect(t, 1).Stdout).Findings {
		got = append(got, fmt.Sprint(f.Kind, " ", f.Offset))
	}
	if want := []string{"unsafe-topic -1", "unusable-record 0", "breaking-history 2"}; !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
	if n := len(topic.Records(t)); n != 3 {
		t.Errorf("the topic now has %d records", n)
	}
}

func TestDoctorRaisesNoFalseAlarm(t *testing.T) {
	logs, err := filepath.Glob(filepath.Join(harness.Shared(t, "conformance", "replay"), "*.log"))
	if err != nil || len(logs) == 0 {
		t.Fatal("no recorded logs", err)
	}
	for _, log := range logs {
		if result := run(t, "doctor --file", log); result.Status != 0 || !strings.Contains(result.Stdout, "nothing wrong") {
			t.Errorf("%s:\n%s%s", filepath.Base(log), result.Stdout, result.Stderr)
		}
	}
}
