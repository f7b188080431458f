package harness

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// ReplicaConfig says how to run `schemalog serve`. The zero value serves a new data folder.
type ReplicaConfig struct {
	// Topic and Group make it a member of a cluster. Group defaults to the topic's name.
	Topic *Topic
	Group string
	// DataDir is used if there is no Topic.
	DataDir string
	// Args and Env are added to the harness's own, and Tags are build tags.
	Args, Env, Tags []string
	// HTTPS reaches a replica whose Args turn TLS on.
	HTTPS *http.Client
}

// A Replica is a `schemalog serve` process and a client of it.
type Replica struct {
	*Process
	REST
	// Addr is the HOST:PORT that it listens on, in every run.
	Addr string
}

// NewReplica prepares a replica without starting it.
func NewReplica(t testing.TB, config ReplicaConfig) *Replica {
	t.Helper()
	addr := FreeAddr(t)
	args := []string{"serve", "--listen", addr}
	if topic := config.Topic; topic != nil {
		args = slices.Concat(args, topic.Flags(), []string{"--group", cmp.Or(config.Group, topic.Name)})
	} else {
		args = append(args, "--data-dir", cmp.Or(config.DataDir, t.TempDir()))
	}
	r := &Replica{Addr: addr, URL: "http://" + addr, Client: config.HTTPS}
	if config.HTTPS != nil {
		r.URL = "https://" + addr
	}
	r.Process = NewProcess(t, "replica "+addr, Binary(t, config.Tags...), append(args, config.Args...)...)
	r.Env = config.Env
	return r
}

// StartReplica starts a replica and waits until it is ready.
func StartReplica(t testing.TB, config ReplicaConfig) *Replica {
	t.Helper()
	r := NewReplica(t, config)
	r.Restart(t)
	return r
}

// Restart starts a stopped or killed replica and waits until it is ready.
func (r *Replica) Restart(t testing.TB) {
	t.Helper()
	r.Start(t)
	r.WaitReady(t)
}

// WaitReady waits until /readyz answers 200.
func (r *Replica) WaitReady(t testing.TB) {
	t.Helper()
	r.await(t, func() error {
		reply, err := r.Try(http.MethodGet, "/readyz", "")
		if err == nil && reply.Status != http.StatusOK {
			return fmt.Errorf("%s is not ready: %s", r.Addr, reply.Body)
		}
		return err
	})
}

// A Cluster is replicas that share a topic and a group.
type Cluster struct {
	Topic    *Topic
	Group    string
	Replicas []*Replica
}

// StartCluster starts three replicas and waits until all are ready and one leads.
// Without a Topic in config they get a new one on [Brokers].
func StartCluster(t testing.TB, config ReplicaConfig) *Cluster {
	t.Helper()
	if config.Topic == nil {
		config.Topic = NewTopic(t, Brokers(t))
	}
	c := &Cluster{Topic: config.Topic, Group: cmp.Or(config.Group, config.Topic.Name)}
	for range 3 {
		r := NewReplica(t, config)
		r.Start(t)
		c.Replicas = append(c.Replicas, r)
	}
	for _, r := range c.Replicas {
		r.WaitReady(t)
	}
	c.Leader(t)
	return c
}

// Leader waits until the group holds just the running replicas, and returns the one that
// it names as leader. It asks Kafka, not the replicas. For a paused member use [Cluster.Elected].
func (c *Cluster) Leader(t testing.TB) (leader *Replica) {
	t.Helper()
	Eventually(t, func() (err error) {
		var members int
		leader, members, err = c.Elected(t)
		if running := len(c.running()); err == nil && (members != running || !leader.Running()) {
			return fmt.Errorf("the group has %d members, and %d replicas are running", members, running)
		}
		return err
	})
	return leader
}

// Followers returns the running replicas other than the leader.
func (c *Cluster) Followers(t testing.TB) []*Replica {
	t.Helper()
	leader := c.Leader(t)
	return slices.DeleteFunc(c.running(), func(r *Replica) bool { return r == leader })
}

func (c *Cluster) running() []*Replica {
	return slices.DeleteFunc(slices.Clone(c.Replicas), func(r *Replica) bool { return !r.Running() })
}

// Elected returns whom the group names as leader just now, and how many members it has.
func (c *Cluster) Elected(t testing.TB) (leader *Replica, members int, err error) {
	req := kmsg.NewPtrDescribeGroupsRequest()
	req.Groups = []string{c.Group}
	resp, err := req.RequestWith(patient(t), c.Topic.Client)
	if err != nil {
		return nil, 0, err
	}
	group := resp.Groups[0]
	if group.State != "Stable" || len(group.Members) == 0 {
		return nil, 0, fmt.Errorf("the group is %q (error %d)", group.State, group.ErrorCode)
	}
	var assignment struct {
		Leader struct {
			Port int `json:"port"`
		} `json:"master_identity"`
	}
	if err := json.Unmarshal(group.Members[0].MemberAssignment, &assignment); err != nil {
		return nil, 0, err
	}
	for _, r := range c.Replicas {
		if _, port, _ := net.SplitHostPort(r.Addr); port == strconv.Itoa(assignment.Leader.Port) {
			return r, len(group.Members), nil
		}
	}
	return nil, 0, errors.New("the group names none of the replicas: " + string(group.Members[0].MemberAssignment))
}
