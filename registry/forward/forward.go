// Package forward carries a write to the leader.
//
// Between schemalog replicas it uses one HTTP route, [Path]. Each message is
// sealed under a key that its two ends derive from the public keys in their
// member IDs, so trust comes from being in the Kafka group: there is no secret
// to set up, and the route needs neither a login nor a trusted certificate.
// A Confluent or Karapace leader is called through its REST API instead.
package forward

import (
	"crypto/ecdh"
	"errors"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/election"
)

// Path is the route on which replicas call each other.
const Path = "/internal/v1/peer"

// Group is the membership against which messages are checked.
type Group interface {
	View() *election.View
	Key() *ecdh.PrivateKey
}

// A Write is one attempt to have the leader carry out a command.
type Write struct {
	// ID is the same in every attempt, and is kept in the audit entry.
	ID      string           `json:"id"`
	Command registry.Command `json:"command"`
	Caller  auth.Caller      `json:"caller"`
	// Retry says that an earlier attempt may have been delivered, or may yet be.
	Retry bool `json:"retry,omitzero"`
}

// A Result is the leader's final answer to a write.
type Result struct {
	Reply   registry.Reply  `json:"reply,omitzero"`
	Refusal *registry.Error `json:"refusal,omitzero"`
	// Position is how far a replica must have read the log to show the answer.
	Position int64 `json:"position"`
}

// Role is the part that a member plays.
type Role string

// The roles.
const (
	Starting Role = "starting"
	Follower Role = "follower"
	Leader   Role = "leader"
)

// Status is what a replica says of itself.
type Status struct {
	// URL and MemberID are empty for a replica on the embedded store.
	URL      string `json:"url,omitempty"`
	MemberID string `json:"memberId,omitempty"`
	Role     Role   `json:"role"`
	Eligible bool   `json:"eligible"`
	// Ready means caught up with the log and following it.
	Ready bool `json:"ready"`
	// Cause says why the replica is not ready or, if it is, why writes may fail.
	Cause string `json:"cause,omitempty"`
	// Leader is the leader's URL.
	Leader string `json:"leader,omitempty"`
	// Protection is set on a leader that has claimed the log.
	Protection storage.Protection `json:"protection,omitempty"`
	// Position is the next offset to read, and Lag how far the last known end lies beyond it.
	Position int64 `json:"position"`
	Lag      int64 `json:"lag"`
	// Skipped counts the records of the log that could not be used.
	Skipped int `json:"skipped"`
	// CutOff says that the group's coordinator has stopped answering this replica.
	CutOff bool `json:"cutOff,omitzero"`
}

// Errors after which a write may be tried again.
var (
	// ErrNotLeader means that the member cannot take writes, or no longer can.
	ErrNotLeader = errors.New("it does not lead")
	// ErrNotThere means that the member's address is refused, or held by something else.
	ErrNotThere = errors.New("that replica is not at its advertised address")
	// ErrRejected means that the member is there but does not accept this one's messages.
	ErrRejected = errors.New("it rejects this replica's messages")
)

// A request with no write asks for the status.
type request struct {
	Write *Write `json:"write,omitzero"`
}

// A response with neither part says that the member does not lead.
type response struct {
	Result *Result `json:"result,omitzero"`
	Status *Status `json:"status,omitzero"`
}
