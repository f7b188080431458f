package node

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry"
)

// outdatedRetries bounds how often a command is resolved again while aliases keep changing under it.
const outdatedRetries = 3

// Write authorizes a command, whose subjects are spelled as the caller gave them, and carries it out.
func (s *Session) Write(ctx context.Context, command registry.Command) (registry.Reply, error) {
	var removed []int32
	v, err := s.View()
	for retries := 0; err == nil; {
		var reply registry.Reply
		reply, err = s.writeOnce(ctx, v, command)
		switch {
		case registry.CodeOf(err) == registry.CodeOutdated && retries < outdatedRetries:
			retries++
			v, err = s.FreshView(ctx)
		case err == nil && reply.Unfinished:
			removed = slices.Concat(reply.Versions, removed)
		case err == nil:
			reply.Versions = append(reply.Versions, removed...)
			if command.Register != nil {
				s.Saw(Registered, reply.Schema, true)
			}
			return reply, nil
		}
	}
	return registry.Reply{}, s.nameReferrers(err)
}

func (s *Session) writeOnce(ctx context.Context, v registry.View, asked registry.Command) (registry.Reply, error) {
	command, err := s.authorized(v, asked)
	if err != nil {
		return registry.Reply{}, err
	}
	reply, err := s.node.config.Replica.Write(ctx, command, s.caller)
	if v.Visible == nil {
		return reply, err
	}
	// The leader may have checked against a version that the first view lacked.
	if current, err := s.View(); err == nil {
		v = current
	}
	return shownTo(v, &command, reply, err)
}

// shownTo withholds from an answer the findings that could quote what a view hides.
func shownTo(v registry.View, command *registry.Command, reply registry.Reply, err error) (registry.Reply, error) {
	if err != nil {
		return reply, v.ShownRefusal(registry.AsError(err), command.Allowed)
	}
	for i := range reply.Steps {
		reply.Steps[i].Error = v.ShownRefusal(reply.Steps[i].Error, command.Allowed)
	}
	for i := range reply.Resources {
		if result := &reply.Resources[i]; result.Error != nil {
			// These go out as they are, and Confluent's have no findings.
			shown := v.ShownRefusal(result.Error, command.Allowed)
			result.Error = &registry.Error{Code: shown.Code, Message: shown.Message}
		}
	}
	return reply, nil
}

// Preview gives the answer that [Session.Write] would, and writes nothing.
func (s *Session) Preview(ctx context.Context, asked registry.Command) (registry.Reply, error) {
	v, err := s.FreshView(ctx)
	if err != nil {
		return registry.Reply{}, err
	}
	command, err := s.authorized(v, asked)
	if err != nil {
		return registry.Reply{}, err
	}
	decision, err := v.Engine().Propose(command).Decide(v.State)
	reply, err := shownTo(v, &command, decision.Reply, err)
	if err != nil {
		return registry.Reply{}, s.nameReferrers(err)
	}
	return reply, nil
}

// authorized resolves a command, checks the caller's permissions, and adds what the policy demands.
func (s *Session) authorized(v registry.View, asked registry.Command) (registry.Command, error) {
	command := asked.Resolved(v.State)
	// On its way to the leader such a name would turn into another.
	for _, name := range asked.Names() {
		if !utf8.ValidString(name) {
			return command, registry.Errorf(registry.CodeInvalidSubject, "The subject %.200q is not UTF-8 text.", name)
		}
	}
	command.Floors, command.Allowed = nil, nil
	if s.node.config.Policy != nil {
		// Never nil, which would leave the leader free to touch anything.
		command.Allowed = append([]registry.Need{}, command.Needs(v.State)...)
		if err := s.Authorize(command.Allowed, asked.Names()...); err != nil {
			return command, err
		}
		command.Floors = map[string][]compat.Level{}
		for _, need := range command.Allowed {
			if floors := s.Floors(need.Scope); len(floors) > 0 && need.Access != registry.AccessRead {
				command.Floors[need.Scope] = floors
			}
		}
	}
	return command, nil
}

// nameReferrers adds to a refusal the referrers that the caller may see, and drops the rest.
func (s *Session) nameReferrers(err error) error {
	refusal := *registry.AsError(err)
	if len(refusal.Referrers) == 0 {
		return err
	}
	refusal.Referrers = slices.DeleteFunc(slices.Clone(refusal.Referrers), func(r registry.SubjectVersion) bool { return !s.MayRead(r.Subject) })
	var names []string
	for _, referrer := range refusal.Referrers {
		names = append(names, fmt.Sprintf("%q version %d", referrer.Subject, referrer.Version))
	}
	if len(names) > 0 {
		refusal.Message += " Among them: " + strings.Join(names, ", ") + "."
	}
	return &refusal
}
