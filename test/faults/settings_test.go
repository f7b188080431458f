//go:build integration

package faults

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/test/harness"
)

func TestAWrongAdvertisedAddress(t *testing.T) {
	t.Parallel()
	bystander := harness.StartReplica(t, harness.ReplicaConfig{})
	topic := harness.NewTopic(t, harness.Brokers(t))
	leader := harness.StartReplica(t, harness.ReplicaConfig{Topic: topic, Args: []string{"--advertise", bystander.URL}})
	awaitWrites(t, leader)
	follower := harness.StartReplica(t, harness.ReplicaConfig{Topic: topic})
	expectRefusedWrite(t, "--advertise", follower)
	if got := bystander.Get(t, "/subjects"); got != "[]" {
		t.Errorf("the registry at the advertised address has %s", got)
	}
}

func TestTwoReplicasWithOneAddress(t *testing.T) {
	t.Parallel()
	elsewhere := httptest.NewServer(http.NotFoundHandler())
	defer elsewhere.Close()
	config := harness.ReplicaConfig{Topic: harness.NewTopic(t, harness.Brokers(t)), Args: []string{"--advertise", elsewhere.URL}}
	first := harness.StartReplica(t, config)
	awaitWrites(t, first)
	for _, r := range []*harness.Replica{harness.StartReplica(t, config), first} {
		awaitLog(t, r, "also advertises "+elsewhere.URL)
	}
}

func awaitLog(t *testing.T, r *harness.Replica, words string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if !strings.Contains(r.Log(), words) {
			return fmt.Errorf("%s has not logged %q", r.Addr, words)
		}
		return nil
	})
}

func TestTwoTopicsInOneGroup(t *testing.T) {
	t.Parallel()
	ours, theirs := harness.NewTopic(t, harness.Brokers(t)), harness.NewTopic(t, harness.Brokers(t))
	theirs.Create(t, 1, map[string]string{"cleanup.policy": "compact"})
	member := harness.StartReplica(t, harness.ReplicaConfig{Topic: ours})
	awaitWrites(t, member)
	stranger := harness.NewReplica(t, harness.ReplicaConfig{Topic: theirs, Group: ours.Name})
	stranger.Start(t)
	awaitUnready(t, stranger, "its own --group")
	expectRefusedWrite(t, "try again", stranger)
	member.Register(t, "settled", newSchema())
	if got := member.Get(t, "/subjects"); got != `["settled"]` || len(theirs.Records(t)) != 0 {
		t.Errorf("a write went astray: the group has %s, and the other topic %d records", got, len(theirs.Records(t)))
	}
}

func TestAReplicaMeetsItsEarlierMembership(t *testing.T) {
	t.Parallel()
	r := harness.StartReplica(t, harness.ReplicaConfig{Topic: harness.NewTopic(t, harness.Brokers(t))})
	id := r.Register(t, "s", newSchema())
	r.Kill()
	r.Restart(t)
	if next := r.Register(t, "s", newSchema()); next != id+1 {
		t.Errorf("ID %d follows %d", next, id)
	}
	awaitLog(t, r, "removing an earlier member")
}
