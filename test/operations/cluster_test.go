//go:build integration

package operations

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/registry/usage"
	"github.com/schemalog/schemalog/test/harness"
)

const (
	userV1 = `{"type":"record","name":"User","fields":[{"name":"id","type":"int"},{"name":"name","type":"string"}]}`
	userV2 = `{"type":"record","name":"User","fields":[{"name":"id","type":"int"},{"name":"name","type":"string"},{"name":"email","type":["null","string"],"default":null}]}`
)

func lacks(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("no %q in:\n%s", part, text)
		}
	}
	return nil
}

// newLog returns a topic for a registry, and that of its sightings.
func newLog(t *testing.T) (log, sightings *harness.Topic) {
	log, sightings = harness.NewTopic(t, harness.Brokers(t)), harness.NewTopic(t, harness.Brokers(t))
	sightings.Name = usage.TopicFor(log.Name)
	return log, sightings
}

func TestAClusterShowsItsUseItsHistoryAndItsHealth(t *testing.T) {
	t.Parallel()
	log, sightings := newLog(t)
	cluster := harness.StartCluster(t, harness.ReplicaConfig{Topic: log})
	leader, followers := cluster.Leader(t), cluster.Followers(t)
	leader.Register(t, "users-value", userV1)
	id := leader.Register(t, "users-value", userV2)
	fetchAs := func(client string) {
		harness.REST{URL: followers[0].URL, Header: map[string][]string{"User-Agent": {client}}}.Get(t, fmt.Sprint("/schemas/ids/", id))
	}
	awaitSighting := func(t *testing.T, client string) {
		harness.Eventually(t, func() error {
			return lacks(harness.Run(t, "usage", "users-value", "--url", followers[1].URL).Stdout, "version 2  127.0.0.1 ("+client+")", "registered", "all schemalog replicas")
		})
	}

	t.Run("sightings cross replicas and survive a restart and the loss of their topic", func(t *testing.T) {
		fetchAs("billing")
		awaitSighting(t, "billing")
		followers[1].Stop(t)
		followers[1].Restart(t)
		awaitSighting(t, "billing")
		if policy := sightings.Config(t)["cleanup.policy"]; policy != "compact,delete" {
			t.Errorf("cleanup.policy=%s", policy)
		}
		for _, r := range log.Records(t) {
			if strings.Contains(string(r.Key)+string(r.Value), "billing") {
				t.Errorf("a sighting is in the log: %s", r.Key)
			}
		}
		_, err := sightings.Admin.DeleteTopic(t.Context(), sightings.Name)
		harness.Must(t, err)
		fetchAs("shipping")
		awaitSighting(t, "shipping")
	})

	t.Run("history is the same from a server and from the log", func(t *testing.T) {
		leader.OK(t, "PUT", "/config/users-value", `{"compatibility":"FULL"}`)
		log.Produce(t, []byte(`{"keytype":"SCHEMA","subject":"users-value","version":3,"magic":1}`),
			fmt.Appendf(nil, `{"subject":"users-value","version":3,"id":77,"schema":%q,"deleted":false}`, strings.Replace(userV2, "email", "phone", 1)))
		leader.Get(t, "/schemas/ids/77")
		fromLog := harness.Run(t, append([]string{"history", "users-value"}, log.Flags()...)...).Expect(t, 0).Stdout
		harness.Must(t, lacks(fromLog, "(anonymous) from 127.0.0.1", "Since version 1", "+ User.email", "none -> FULL", "(unattributed)", "+ User.phone"))
		if fromServer := harness.Run(t, "history", "users-value", "--url", leader.URL).Expect(t, 0).Stdout; fromServer != fromLog {
			t.Errorf("the server says:\n%s\nThe log says:\n%s", fromServer, fromLog)
		}
		harness.Run(t, "history", "user-value", "--url", leader.URL).Expect(t, 1)
		t.Log(fromLog)
	})

	t.Run("status lists the replicas and the skipped records", func(t *testing.T) {
		log.Produce(t, []byte("not JSON"), []byte("{}"))
		harness.Eventually(t, func() error {
			out := harness.Run(t, "status", "--url", followers[0].URL).Stdout
			return lacks(out, leader.URL+"  leader (fenced", followers[1].URL+"  follower", "Skipped 1 record", "are being served")
		})
	})

	t.Run("a replica can be backed up after its topic is lost", func(t *testing.T) {
		before := followers[0].Get(t, "/schemas")
		log.Delete(t)
		harness.Eventually(t, func() error { return lacks(harness.Run(t, "status", "--url", followers[0].URL).Stdout, "is not ready") })
		file, dir := filepath.Join(t.TempDir(), "backup.jsonl"), t.TempDir()
		saved := harness.Run(t, "backup", file, "--url", followers[0].URL).Expect(t, 0)
		harness.Must(t, lacks(saved.Stderr, "without the audit trail", "could not check"))
		harness.Run(t, "restore", file, "--data-dir", dir).Expect(t, 0)
		if after := harness.StartReplica(t, harness.ReplicaConfig{DataDir: dir}).Get(t, "/schemas"); after != before {
			t.Errorf("before: %s\nafter: %s", before, after)
		}
	})
}

func TestAnEmbeddedRegistryServesEveryMetric(t *testing.T) {
	t.Parallel()
	policy := filepath.Join(t.TempDir(), "policy.yaml")
	harness.Must(t, os.WriteFile(policy, []byte(`grants: [{anonymous: true, allow: [write], subjects: ["*"]}]`), 0o600))
	replica := harness.StartReplica(t, harness.ReplicaConfig{Args: []string{"--policy-file", policy, "--allow-anonymous"}})
	replica.Register(t, "payroll-value", userV1)
	harness.Must(t, lacks(harness.Run(t, "usage", "payroll-value", "--url", replica.URL).Expect(t, 0).Stdout, "when the registry started", "not connected to Kafka"))
	harness.Run(t, "status", "--url", replica.URL).Expect(t, 2)

	var page string
	harness.Eventually(t, func() error {
		page = replica.Get(t, "/metrics")
		return lacks(page, "schemalog_subjects 1", "schemalog_leader 1", "schemalog_denials_total 1",
			`route="POST /subjects/{subject}/versions",status="200"} 1`, `OperationsService/GetUsage",status="200"} 1`, `OperationsService/GetStatus",status="403"} 1`)
	})
	if checkMetrics(t, page); strings.Contains(page, "payroll") {
		t.Error("a subject is in the metrics")
	}
}
