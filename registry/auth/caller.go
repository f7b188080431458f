// Package auth says who is calling and what they may do.
//
// A [Login] turns a password, a token or a certificate into an [Identity], and
// a [PolicyFile] turns a [Caller] into [Grants]. Nothing here refuses a request:
// the server's front layer acts on the first, and package node on the second.
// Every type is safe for concurrent use.
package auth

import (
	"context"
	"log/slog"
)

// Caller is who made a request, and from where.
type Caller struct {
	// Principal is the name that the login proved; empty when there was none.
	Principal string `json:"principal,omitempty"`
	// Groups are those that the login vouched for. The policy may add others.
	Groups []string `json:"groups,omitempty"`
	// Address is the peer's IP address, without a port.
	Address string `json:"address,omitempty"`
	// Client is the User-Agent: the caller's own claim, never a basis for trust.
	Client string `json:"client,omitempty"`
	// Authorization is the request's header of that name. It is kept for a
	// Confluent leader alone, and stays out of JSON, logs and fmt's output.
	Authorization string `json:"-"`
}

// Anonymous reports whether the caller did not log in.
func (c Caller) Anonymous() bool { return c.Principal == "" }

// String is the principal, or "anonymous".
func (c Caller) String() string {
	if c.Anonymous() {
		return "anonymous"
	}
	return c.Principal
}

// GoString keeps the credentials out of %#v.
func (c Caller) GoString() string { return "auth.Caller(" + c.String() + ")" }

// LogValue keeps the credentials out of logs.
func (c Caller) LogValue() slog.Value {
	return slog.GroupValue(slog.String("principal", c.String()), slog.String("address", c.Address))
}

type callerKey struct{}

// WithCaller returns a context that carries the caller.
func WithCaller(ctx context.Context, c Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// CallerFrom returns the context's caller, or an anonymous one.
func CallerFrom(ctx context.Context) Caller {
	c, _ := ctx.Value(callerKey{}).(Caller)
	return c
}
