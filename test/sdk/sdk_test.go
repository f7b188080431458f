//go:build integration

// Package sdk tests the Go SDK, the gRPC API and the commands built on them,
// against real Kafka and other people's clients.
package sdk

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	userV1   = `{"type":"record","name":"User","fields":[{"name":"id","type":"int"},{"name":"name","type":"string"}]}`
	userV2   = `{"type":"record","name":"User","fields":[{"name":"id","type":"int"},{"name":"name","type":"string"},{"name":"email","type":["null","string"],"default":null}]}`
	userText = `{"type":"record","name":"User","fields":[{"name":"id","type":"string"},{"name":"name","type":"string"}]}`
	userJSON = `{"title":"User","type":"object","properties":{"id":{"type":"integer"},"name":{"type":"string"},"email":{"type":["string","null"]}},"required":["id"]}`
)

type User struct {
	ID    int     `json:"id"`
	Name  string  `json:"name"`
	Email *string `json:"email"`
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		harness.Must(t, err)
		return value
	}
}

func dial(t testing.TB, replicas ...*harness.Replica) *client.Client {
	var urls []string
	for _, replica := range replicas {
		urls = append(urls, replica.URL)
	}
	c := must(client.New(urls, client.WithRetryFor(harness.Patience)))(t)
	t.Cleanup(func() { c.Close() })
	return c
}

func newTopic(t testing.TB, brokers string, partitions int32) *harness.Topic {
	topic := harness.NewTopic(t, brokers)
	topic.Create(t, partitions, nil)
	return topic
}

// tool runs a program that must succeed, and returns what it printed.
func tool(t testing.TB, stdin string, env []string, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Stdin, command.Stderr, command.Env = strings.NewReader(stdin), &stderr, append(os.Environ(), env...)
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s%s", program, strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

func wantWords(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}
