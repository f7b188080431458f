// Package node is a running replica as its interfaces see it. Every call goes
// through a [Session], which authorizes it, follows aliases, and makes sure
// that "not found" is only said by a replica that has read the log to its end.
package node

import (
	"context"
	"log/slog"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/registry/node/replica"
)

// Replica is what a node needs of the replica under it.
type Replica interface {
	// State is nil until the replica has caught up.
	State() *registry.State
	Cluster(ctx context.Context) []replica.Peer
	// Sync returns a state that has everything committed before the call.
	Sync(ctx context.Context) (*registry.State, error)
	Write(ctx context.Context, command registry.Command, caller auth.Caller) (registry.Reply, error)
	// Changes returns what has changed after an offset, and LogID names the log that it is of.
	Changes(after int64) replica.Feed
	LogID() string
	// MaxBatchBytes bounds the records of one write. It is 0 until the log is open.
	MaxBatchBytes() int
}

// Config is what a node is made of.
type Config struct {
	Replica Replica
	// Policy says who may do what. Nil allows everything.
	Policy *auth.PolicyFile
	Logger *slog.Logger
	// Saw, unless nil, is told of each use of a version. It runs on the request's path.
	Saw func(auth.Caller, Use)
	// Declared, unless nil, is told of each reader that declares itself.
	Declared func(auth.Caller, Reader)
	// Operations' Sightings, if any, take the place of Saw and Declared.
	Operations
}

// A Node serves one registry to any number of callers.
type Node struct {
	config  Config
	denials atomic.Uint64
	// denialLog keeps one caller from flooding the log.
	denialLog *rate.Limiter
}

// New returns a node.
func New(config Config) *Node {
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	if config.Sightings != nil {
		config.feed(config.Sightings)
	}
	return &Node{config: config, denialLog: rate.NewLimiter(10, 100)}
}

// Denials counts the calls that the policy has refused.
func (n *Node) Denials() uint64 { return n.denials.Load() }

// A Use is one caller's use of a version.
type Use struct {
	Kind UseKind
	// Subject and Version are those of some holder of the ID, unless Named.
	Subject     string
	Version, ID int32
	// Named means that the caller asked for this subject, not only for an ID or GUID.
	Named bool
}

// UseKind says what a caller did with a version.
type UseKind uint8

// The kinds of use. The first three suggest a producer, the last a consumer.
const (
	Registered UseKind = iota
	LookedUp
	FetchedVersion
	FetchedByID
)
