//go:build integration

package faults

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/schemalog/schemalog/test/harness"
)

func schemaRoute(id int) string { return fmt.Sprintf("/schemas/ids/%d/schema", id) }

func deleteForGood(t *testing.T, r *harness.Replica, subject string) {
	r.OK(t, http.MethodDelete, "/subjects/"+subject, "")
	r.OK(t, http.MethodDelete, "/subjects/"+subject+"?permanent=true", "")
}

func TestCompactionFreesNoID(t *testing.T) {
	topic := harness.NewTopic(t, harness.Brokers(t))
	r := harness.StartReplica(t, harness.ReplicaConfig{Topic: topic})
	r.Register(t, "kept", newSchema())
	highest := map[string]int{"gone": 0, ":.dev:gone": 0}
	for subject := range highest {
		highest[subject] = r.Register(t, subject, newSchema())
		deleteForGood(t, r, subject)
	}
	r.Stop(t)
	topic.CompactTombstones(t)
	topic.Set(t, "delete.retention.ms", "")
	r.Restart(t)
	for subject, was := range highest {
		if id := r.Register(t, subject, newSchema()); id <= was {
			t.Errorf("%s got ID %d after ID %d was deleted", subject, id, was)
		}
	}
}

func TestJunkIsSkippedAndReported(t *testing.T) {
	topic := harness.NewTopic(t, harness.Brokers(t))
	r := harness.StartReplica(t, harness.ReplicaConfig{Topic: topic})
	awaitWrites(t, r)
	offsets := []int64{
		topic.Produce(t, []byte(`{"keytype":"AUDIT","subject":"x","magic":0}`), []byte("{}")),
		topic.Produce(t, []byte("hello"), []byte("{}")),
		topic.Produce(t, []byte(`{"keytype":"SCHEMA","subject":"s","version":1,"magic":1}`), []byte("hello")),
	}
	topic.Set(t, "retention.ms", "-1")
	topic.Set(t, "cleanup.policy", "delete")
	offsets = append(offsets, topic.Produce(t, nil, []byte("{}")))
	topic.Set(t, "cleanup.policy", "compact")

	for run := 1; run <= 2; run++ {
		r.Register(t, "s", newSchema())
		for _, offset := range offsets {
			if got := strings.Count(r.Log(), fmt.Sprintf("offset=%d ", offset)); got != run {
				t.Errorf("offset %d was reported %d times in %d runs", offset, got, run)
			}
		}
		r.Stop(t)
		r.Restart(t)
	}
}

func TestALostTopicIsRememberedAndNotReplaced(t *testing.T) {
	for name, destroy := range map[string]func(*testing.T, *cluster){
		"deleted": func(t *testing.T, c *cluster) { c.Topic.Delete(t) },
		"recreated": func(t *testing.T, c *cluster) {
			c.Topic.Delete(t)
			c.Topic.Create(t, 1, map[string]string{"cleanup.policy": "compact"})
		},
		"truncated": func(t *testing.T, c *cluster) {
			c.Topic.Set(t, "cleanup.policy", "delete")
			var toEnd kadm.Offsets
			toEnd.AddOffset(c.Topic.Name, 0, -1, -1)
			harness.Eventually(t, func() error {
				deleted, err := c.Topic.Admin.DeleteRecords(t.Context(), toEnd)
				harness.Must(t, err)
				return deleted.Error()
			})
			c.Topic.Set(t, "cleanup.policy", "compact")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startCluster(t, harness.Brokers(t))
			restarted, witnesses, schema := c.Replicas[0], c.Replicas[1:], newSchema()
			id := restarted.Register(t, "s", schema)
			awaitWrites(t, witnesses...)
			destroy(t, c)
			for _, r := range witnesses {
				awaitUnready(t, r, "backup")
				if r.Get(t, schemaRoute(id)) != schema || r.Register(t, "s", schema) != id {
					t.Errorf("%s has forgotten ID %d", r.Addr, id)
				}
			}
			expectRefusedWrite(t, "backup", witnesses...)

			restarted.Kill()
			restarted.Start(t)
			awaitUnready(t, restarted, "backup")
			expectRefusedWrite(t, "try again", restarted)
			if reply := restarted.Do(t, http.MethodGet, "/subjects", ""); reply.Status != http.StatusServiceUnavailable {
				t.Errorf("the restarted replica serves %d %s", reply.Status, reply.Body)
			}
			if name == "deleted" && c.Topic.Exists(t) {
				t.Error("the topic was created again")
			}
			expectRescue(t, witnesses[0], id, schema)
		})
	}
}

// expectRescue backs a replica up from its memory, and finds the schema in the restored registry.
func expectRescue(t *testing.T, from *harness.Replica, id int, schema string) {
	file, dir := filepath.Join(t.TempDir(), "backup.jsonl"), t.TempDir()
	harness.Run(t, "backup", "--url", from.URL, file).Expect(t, 0)
	harness.Run(t, "restore", "--data-dir", dir, file).Expect(t, 0)
	if got := harness.StartReplica(t, harness.ReplicaConfig{DataDir: dir}).Get(t, schemaRoute(id)); got != schema {
		t.Errorf("restored ID %d is %s", id, got)
	}
}

func TestAReplicaThatMissedTombstonesReloads(t *testing.T) {
	c := startCluster(t, harness.Brokers(t))
	leader, absent := c.Leader(t), c.Followers(t)[0]
	c.Topic.Set(t, "delete.retention.ms", "1")
	id := absent.Register(t, "doomed", newSchema())
	absent.Signal(t, syscall.SIGSTOP)
	// The fetch that it left waiting must not be the one that brings the tombstone.
	awaitWrites(t, leader)
	time.Sleep(time.Second)
	deleteForGood(t, leader, "doomed")
	c.Topic.CompactTombstones(t)
	absent.Signal(t, syscall.SIGCONT)
	harness.Eventually(t, func() error {
		reply, err := absent.Try(http.MethodGet, schemaRoute(id), "")
		return expectStatus(http.StatusNotFound, reply, err)
	})
}
