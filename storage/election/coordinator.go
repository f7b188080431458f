package election

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	protocolType = "sr"
	protocolName = "v0"
	// requestTimeout bounds every request that the coordinator answers at once.
	requestTimeout = 2 * time.Second
)

// A coordinator sends requests to the broker that runs a group. It makes one
// attempt at each: kgo's own retries would outlast our deadlines.
type coordinator struct {
	group  string
	client *kgo.Client
	broker atomic.Pointer[kgo.Broker]
}

func dial(options []kgo.Opt, group, clientID string) (*coordinator, error) {
	client, err := kgo.NewClient(slices.Concat(options, []kgo.Opt{kgo.ClientID(clientID), kgo.DisableClientMetrics()})...)
	if err != nil {
		return nil, fmt.Errorf("set up the Kafka client of group %q: %w", group, err)
	}
	return &coordinator{group: group, client: client}, nil
}

// Request implements [kmsg.Requestor].
func (c *coordinator) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	broker := c.broker.Load()
	if broker == nil {
		find := kmsg.NewPtrFindCoordinatorRequest()
		find.CoordinatorKey = c.group
		findCtx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		found, err := find.RequestWith(findCtx, c.client)
		if err == nil {
			err = kerr.ErrorForCode(found.ErrorCode)
		}
		if err != nil {
			return nil, err
		}
		broker = c.client.Broker(int(found.NodeID))
		c.broker.Store(broker)
	}
	return broker.Request(ctx, req)
}

// explain turns the outcome of a request into an error that names the way out.
// Unless the coordinator itself answered, the next request looks for it again.
func (c *coordinator) explain(err error) error {
	if err == nil || aboutMembership(err) {
		return err
	}
	c.broker.Store(nil)
	switch {
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		return fmt.Errorf("this replica may not use group %q; grant its Kafka user Read on that group, or correct --group: %w", c.group, err)
	case errors.Is(err, kerr.InconsistentGroupProtocol):
		return fmt.Errorf("group %q is in use by something other than a schema registry; choose another --group: %w", c.group, err)
	}
	return fmt.Errorf("reach the coordinator of group %q: %w", c.group, err)
}

// aboutMembership reports the answers that call for joining again.
func aboutMembership(err error) bool {
	return errors.Is(err, kerr.RebalanceInProgress) || errors.Is(err, kerr.IllegalGeneration) ||
		errors.Is(err, kerr.UnknownMemberID) || errors.Is(err, kerr.MemberIDRequired)
}

func (c *coordinator) join(ctx context.Context, memberID string, metadata []byte, session time.Duration) (*kmsg.JoinGroupResponse, error) {
	req := kmsg.NewPtrJoinGroupRequest()
	req.Group, req.MemberID, req.ProtocolType = c.group, memberID, protocolType
	req.SessionTimeoutMillis = int32(session.Milliseconds())
	// Longer than a session, so that a dead member expires before we give up.
	req.RebalanceTimeoutMillis = 2 * req.SessionTimeoutMillis
	req.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: protocolName, Metadata: metadata}}
	resp, err := req.RequestWith(ctx, c)
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	return resp, c.explain(err)
}

// sync fetches the assignment. The assignor passes the one that it made.
func (c *coordinator) sync(ctx context.Context, joined *kmsg.JoinGroupResponse, made []byte) ([]byte, error) {
	req := kmsg.NewPtrSyncGroupRequest()
	req.Group, req.MemberID, req.Generation = c.group, joined.MemberID, joined.Generation
	req.ProtocolType, req.Protocol = new(protocolType), new(protocolName)
	for _, m := range joined.Members {
		req.GroupAssignment = append(req.GroupAssignment, kmsg.SyncGroupRequestGroupAssignment{MemberID: m.MemberID, MemberAssignment: made})
	}
	resp, err := req.RequestWith(ctx, c)
	if err != nil {
		return nil, c.explain(err)
	}
	return resp.MemberAssignment, c.explain(kerr.ErrorForCode(resp.ErrorCode))
}

func (c *coordinator) heartbeat(ctx context.Context, memberID string, generation int32) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	req := kmsg.NewPtrHeartbeatRequest()
	req.Group, req.MemberID, req.Generation = c.group, memberID, generation
	resp, err := req.RequestWith(ctx, c)
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	return c.explain(err)
}

// remove takes a member, this one or another, out of the group.
func (c *coordinator) remove(ctx context.Context, memberID, reason string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	req := kmsg.NewPtrLeaveGroupRequest()
	req.Group, req.MemberID = c.group, memberID
	req.Members = []kmsg.LeaveGroupRequestMember{{MemberID: memberID, Reason: &reason}}
	resp, err := req.RequestWith(ctx, c)
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if errors.Is(err, kerr.UnknownMemberID) {
		return nil
	}
	return c.explain(err)
}

// A roster is the group as the coordinator describes it.
type roster struct {
	members []Member
	// stable says that no rebalance hid the members' addresses and the leader.
	stable bool
	leader string
}

func (c *coordinator) describe(ctx context.Context) (roster, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	req := kmsg.NewPtrDescribeGroupsRequest()
	req.Groups = []string{c.group}
	resp, err := req.RequestWith(ctx, c)
	if err != nil {
		return roster{}, c.explain(err)
	}
	var r roster
	for _, group := range resp.Groups {
		if err := kerr.ErrorForCode(group.ErrorCode); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
			return roster{}, c.explain(err)
		}
		if len(group.Members) > 0 && group.ProtocolType != protocolType {
			return roster{}, c.explain(kerr.InconsistentGroupProtocol)
		}
		r.stable = group.State == "Stable"
		for _, m := range group.Members {
			r.members = append(r.members, parseMember(m.MemberID, m.ProtocolMetadata))
			if leader, err := parseAssignment(m.MemberAssignment); err == nil {
				r.leader = leader.ID
			}
		}
	}
	slices.SortFunc(r.members, func(x, y Member) int { return strings.Compare(x.name(), y.name()) })
	return r, nil
}

// Members lists a group's members without joining it.
func Members(ctx context.Context, client []kgo.Opt, group string) ([]Member, error) {
	c, err := dial(client, group, clientPrefix)
	if err != nil {
		return nil, err
	}
	defer c.client.Close()
	r, err := c.describe(ctx)
	return r.members, err
}
