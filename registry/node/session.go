package node

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/storage/record"
)

// A Session is the node as one caller may use it, under the policy in force
// when it was made. Its errors are [*registry.Error].
type Session struct {
	node   *Node
	caller auth.Caller
	grants auth.Grants
}

// As starts a session. It is cheap enough to make for each request.
func (n *Node) As(caller auth.Caller) *Session {
	return &Session{node: n, caller: caller, grants: n.config.Policy.For(caller)}
}

// Caller is who the session is for.
func (s *Session) Caller() auth.Caller { return s.caller }

var permissions = [...]auth.Permission{
	registry.AccessRead:   auth.Read,
	registry.AccessWrite:  auth.Write,
	registry.AccessDelete: auth.Delete,
	registry.AccessConfig: auth.Config,
	registry.AccessAdmin:  auth.Admin,
}

// May reports whether the caller has an access to a canonical subject or scope.
func (s *Session) May(access registry.Access, scope string) bool {
	permission := permissions[access]
	switch context, name := record.Split(scope); {
	case name != "":
		return s.grants.Allows(permission, context, name)
	case context == record.GlobalContext || context == record.AnyContext:
		return s.grants.AllowsAll(permission)
	default:
		return s.grants.AllowsContext(permission, context)
	}
}

// MayRead reports whether the caller may read a canonical subject.
func (s *Session) MayRead(subject string) bool { return s.May(registry.AccessRead, subject) }

// Authorize refuses, logs and counts unless the caller has every need. Its
// message names a scope only if the caller named it: an alias's target or an
// indirect reference is not theirs to learn.
func (s *Session) Authorize(needs []registry.Need, named ...string) error {
	for _, need := range needs {
		if s.May(need.Access, need.Scope) {
			continue
		}
		permission := permissions[need.Access]
		s.noteDenial(permission, need.Scope)
		what := "a subject that this request reaches"
		if registry.IsContext(need.Scope) || slices.ContainsFunc(named, func(name string) bool { return record.Canonical(name) == need.Scope }) {
			what = registry.DescribeScope(need.Scope)
		}
		return registry.Errorf(registry.CodeDenied, "%q has no %s permission on %s; ask for it to be granted in the policy file.", s.caller.String(), permission, what)
	}
	return nil
}

func (s *Session) noteDenial(permission auth.Permission, scope string) {
	s.node.denials.Add(1)
	if s.node.denialLog.Allow() {
		s.node.config.Logger.Warn("denied", "caller", s.caller, "permission", permission.String(), "scope", fmt.Sprintf("%.200s", scope))
	}
}

// Floors lists the levels that the policy demands of a canonical subject.
func (s *Session) Floors(subject string) (floors []compat.Level) {
	for _, level := range s.grants.MinimumLevels(record.Split(subject)) {
		floors = append(floors, compat.Level(level))
	}
	return floors
}

// View shows the registry as this replica has it now.
func (s *Session) View() (registry.View, error) {
	if state := s.node.config.Replica.State(); state != nil {
		return s.viewOf(state), nil
	}
	// Without a state this fails at once, and names the cause.
	return s.FreshView(context.Background())
}

// FreshView shows the registry with every write that was acknowledged before the call.
func (s *Session) FreshView(ctx context.Context) (registry.View, error) {
	state, err := s.node.config.Replica.Sync(ctx)
	return s.viewOf(state), err
}

func (s *Session) viewOf(state *registry.State) registry.View {
	if s.grants.AllowsAll(auth.Read) {
		return registry.View{State: state}
	}
	return registry.View{State: state, Visible: s.MayRead}
}

// Subject follows a name's alias and checks that the caller may read the result.
func (s *Session) Subject(v registry.View, name string) (string, error) {
	subject := v.Resolve(name)
	if v.Visible == nil {
		return subject, nil
	}
	return subject, s.Authorize([]registry.Need{{Access: registry.AccessRead, Scope: subject}}, name)
}

// Read answers a query from memory, and a refusal only after catching up with
// the log. A result that doubt marks, such as a fallback on another context, is
// also tried again after catching up, but stands if the log cannot be reached.
func Read[T any](ctx context.Context, s *Session, query func(registry.View) (result T, doubt bool, err error)) (T, error) {
	var none T
	v, err := s.View()
	if err != nil {
		return none, err
	}
	result, doubt, err := query(v)
	if err == nil && !doubt || registry.CodeOf(err) == registry.CodeDenied {
		return result, err
	}
	fresh, syncErr := s.FreshView(ctx)
	switch {
	case syncErr != nil && err != nil:
		return none, syncErr
	case syncErr == nil && fresh.State != v.State:
		result, _, err = query(fresh)
	}
	return result, err
}

// Saw reports a use of a version to whoever keeps the sightings.
func (s *Session) Saw(kind UseKind, schema *registry.Schema, named bool) {
	if saw := s.node.config.Saw; saw != nil {
		saw(s.caller, Use{kind, schema.Subject, schema.Version, schema.ID, named})
	}
}
