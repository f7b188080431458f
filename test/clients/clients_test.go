//go:build integration

// Package clients_test points other people's clients, unchanged, at a cluster of three.
package clients_test

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/schemalog/schemalog/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func run(t *testing.T, program string, args ...string) {
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", args[0], err, output)
	}
}

// Each client writes through one follower and reads through the other.
func TestRealClients(t *testing.T) {
	cluster := harness.StartCluster(t, harness.ReplicaConfig{})
	followers := cluster.Followers(t)
	writing, reading := followers[0].URL, followers[1].URL
	t.Run("confluent-kafka", func(t *testing.T) {
		python := os.Getenv("SCHEMALOG_TEST_PYTHON")
		if python == "" {
			t.Fatal("SCHEMALOG_TEST_PYTHON must name a Python that has confluent-kafka; .ci/tools installs one")
		}
		run(t, python, "testdata/confluent_kafka_client.py", cluster.Topic.Brokers, writing, reading, harness.Unique("py"))
	})
	t.Run("kafkajs", func(t *testing.T) { run(t, "node", "testdata/kafkajs_client.cjs", writing, reading) })
	t.Run("franz-go", func(t *testing.T) { useFranz(t, writing, reading) })
}

func useFranz(t *testing.T, writingURL, readingURL string) {
	ctx := t.Context()
	writing, err := sr.NewClient(sr.URLs(writingURL))
	harness.Must(t, err)
	reading, err := sr.NewClient(sr.URLs(readingURL))
	harness.Must(t, err)

	user := sr.Schema{Schema: `{"type":"record","name":"Gopher","fields":[{"name":"id","type":"int"}]}`}
	for _, subject := range []string{"go/user", ":.staging:go/user"} {
		created, err := writing.CreateSchema(ctx, subject, user)
		harness.Must(t, err)
		if found, err := reading.LookupSchema(ctx, subject, user); err != nil || found.ID != created.ID || found.Subject != subject {
			t.Errorf("created %+v, found %+v, %v", created, found, err)
		}
	}
	team, err := writing.CreateSchema(ctx, "go-team", sr.Schema{
		Schema:     `{"type":"array","items":"Gopher"}`,
		References: []sr.SchemaReference{{Name: "Gopher", Subject: "go/user", Version: 1}},
	})
	harness.Must(t, err)
	if byID, err := reading.SchemaByID(ctx, team.ID); err != nil || !slices.Equal(byID.References, team.References) {
		t.Errorf("by ID: %+v, %v", byID, err)
	}
	if referrers, err := reading.SchemaReferences(ctx, "go/user", 1); err != nil || len(referrers) != 1 || referrers[0].Subject != "go-team" {
		t.Errorf("referrers: %+v, %v", referrers, err)
	}

	retyped := sr.Schema{Schema: `{"type":"record","name":"Gopher","fields":[{"name":"id","type":"string"}]}`}
	if verdict, err := reading.CheckCompatibility(sr.WithParams(ctx, sr.Verbose), "go/user", -1, retyped); err != nil || verdict.Is || len(verdict.Messages) == 0 {
		t.Errorf("verdict: %+v, %v", verdict, err)
	}
	_, err = writing.CreateSchema(ctx, "go/user", retyped)
	if refusal, ok := errors.AsType[*sr.ResponseError](err); !ok || refusal.StatusCode != http.StatusConflict {
		t.Errorf("the retyped schema got %v", err)
	}

	harness.Must(t, writing.SetCompatibility(ctx, sr.SetCompatibility{Level: sr.CompatFull}, "go-team")[0].Err)
	if got := reading.Compatibility(ctx, "go-team")[0]; got.Err != nil || got.Level != sr.CompatFull {
		t.Errorf("level: %+v", got)
	}
	if got := reading.Mode(ctx)[0]; got.Err != nil || got.Mode != sr.ModeReadWrite {
		t.Errorf("mode: %+v", got)
	}
	for _, how := range []sr.DeleteHow{sr.SoftDelete, sr.HardDelete} {
		if versions, err := writing.DeleteSubject(ctx, "go-team", how); err != nil || !slices.Equal(versions, []int{1}) {
			t.Errorf("deleted %v, %v", versions, err)
		}
	}
}
