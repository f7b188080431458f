//go:build integration

package faults

import (
	"cmp"
	"fmt"
	"net/http"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/schemalog/schemalog/test/harness"
)

// The cases share their brokers, which are slow to start.
func TestBrokerFaults(t *testing.T) {
	properties := []string{
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"allow.everyone.if.no.acl.found=true",
	}
	first := harness.StartBroker(t, harness.BrokerConfig{Properties: properties})
	c := &cluster{Cluster: harness.StartCluster(t, harness.ReplicaConfig{Topic: harness.NewTopic(t, first.Addr)})}
	schema := newSchema()
	id := c.Replicas[0].Register(t, "known", schema)
	expectKnown := func(t *testing.T, r *harness.Replica) {
		t.Helper()
		if r.Get(t, schemaRoute(id)) != schema || r.Register(t, "known", schema) != id {
			t.Errorf("%s has forgotten ID %d", r.Addr, id)
		}
	}
	c.settle(t)

	t.Run("down", func(t *testing.T) {
		first.Kill()
		starting, others := c.Replicas[0], c.Replicas[1:]
		starting.Kill()
		starting.Start(t)
		for _, r := range c.Replicas {
			awaitUnready(t, r, first.Addr)
		}
		for _, r := range others {
			expectKnown(t, r)
		}
		for r, route := range map[*harness.Replica]string{starting: "/subjects", others[0]: schemaRoute(999)} {
			if reply := r.Do(t, http.MethodGet, route, ""); reply.Status != http.StatusServiceUnavailable {
				t.Errorf("%s%s: %d %s", r.Addr, route, reply.Status, reply.Body)
			}
		}
		expectRefusedWrite(t, first.Addr, c.Replicas...)
		first.Restart(t)
		c.settle(t)
		expectKnown(t, starting)
	})

	t.Run("fetches denied and allowed again", func(t *testing.T) {
		denial := kadm.NewACLs().Topics(c.Topic.Name).ResourcePatternType(kadm.ACLPatternLiteral).
			Deny("User:ANONYMOUS").DenyHosts("*").Operations(kadm.OpRead)
		created, err := c.Topic.Admin.CreateACLs(t.Context(), denial)
		harness.Must(t, err)
		harness.Must(t, created[0].Err)
		for _, r := range c.Replicas {
			awaitUnready(t, r, "AUTHORIZATION")
			expectKnown(t, r)
		}
		_, err = c.Topic.Admin.DeleteACLs(t.Context(), denial)
		harness.Must(t, err)
		c.settle(t)
	})

	second := first.AddBroker(t, harness.BrokerConfig{Properties: properties})
	t.Run("partition leader moved", func(t *testing.T) {
		writes := startLoad(c.Replicas...)
		c.move(t, c.Topic.Name, second.ID)
		c.settle(t)
		writes.finish(t)
	})
	t.Run("coordinator moved", func(t *testing.T) {
		writes := startLoad(c.Replicas...)
		c.move(t, "__consumer_offsets", second.ID)
		c.settle(t)
		writes.finish(t)
		c.suffer(t, outages[1]) // the new coordinator can hold an election
	})
}

// move puts a topic's only partition on another broker.
func (c *cluster) move(t *testing.T, topic string, broker int32) {
	var assignment kadm.AlterPartitionAssignmentsReq
	assignment.Assign(topic, 0, []int32{broker})
	result, err := c.Topic.Admin.AlterPartitionAssignments(t.Context(), assignment)
	harness.Must(t, cmp.Or(err, result.Error()))
	harness.Eventually(t, func() error {
		metadata, err := c.Topic.Admin.Metadata(t.Context(), topic)
		if leader := metadata.Topics[topic].Partitions[0].Leader; err == nil && leader != broker {
			return fmt.Errorf("broker %d still leads %s", leader, topic)
		}
		return err
	})
}
