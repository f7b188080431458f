package auth

import "strings"

// Permission is something that a caller may do to a subject.
type Permission uint8

// Write, Delete and Config each bring Read with them, because their answers
// show what the subject holds. Admin brings all the others.
const (
	Read Permission = 1 << iota
	Write
	Delete
	Config
	Admin
)

var permissionNames = [...]string{"read", "write", "delete", "config", "admin"}

// String is the permission's name in a policy file.
func (p Permission) String() string {
	var names []string
	for bit, name := range permissionNames {
		if p&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, "+")
}

func (p Permission) withImplied() Permission {
	if p&Admin != 0 {
		return Read | Write | Delete | Config | Admin
	}
	return p | Read
}

// Policy is a parsed policy file. It never changes.
type Policy struct {
	byUser    map[string][]grant // includes loggedIn, and the file's own groups
	byGroup   map[string][]grant
	loggedIn  []grant
	anonymous []grant
	minimums  []minimum
}

type grant struct {
	scope
	allow Permission
}

type minimum struct {
	scope
	level string
}

type scope struct{ contexts, subjects patterns }

// patterns is a set of exact names and prefixes.
type patterns struct {
	all      bool
	names    map[string]bool
	prefixes []string
}

func (p *patterns) match(name string) bool {
	if p.all || p.names[name] {
		return true
	}
	for _, prefix := range p.prefixes {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

func (s *scope) covers(context, name string) bool {
	return s.contexts.match(context) && s.subjects.match(name)
}

// For returns what the caller may do. A nil policy allows everything.
func (p *Policy) For(c Caller) Grants {
	if p == nil {
		return Grants{unrestricted: true}
	}
	if c.Anonymous() {
		return Grants{policy: p, own: p.anonymous}
	}
	own, named := p.byUser[c.Principal]
	if !named {
		own = p.loggedIn
	}
	return Grants{policy: p, own: own, groups: c.Groups}
}

// Grants is what one caller may do under one version of the policy. Its checks
// do not allocate, and its zero value allows nothing.
//
// A context is "." or ".name", and a name is a subject without its context.
type Grants struct {
	unrestricted bool
	policy       *Policy
	own          []grant
	groups       []string
}

// Allows reports whether the caller holds p on one subject.
func (g Grants) Allows(p Permission, context, name string) bool {
	return g.unrestricted || g.holds(p, func(s *scope) bool { return s.covers(context, name) })
}

// AllowsContext reports whether the caller holds p on every subject of a context.
func (g Grants) AllowsContext(p Permission, context string) bool {
	return g.unrestricted || g.holds(p, func(s *scope) bool { return s.subjects.all && s.contexts.match(context) })
}

// AllowsAll reports whether the caller holds p on every subject of every context.
func (g Grants) AllowsAll(p Permission) bool {
	return g.unrestricted || g.holds(p, func(s *scope) bool { return s.subjects.all && s.contexts.all })
}

// AllowsSome reports whether the caller holds p on anything in a context.
func (g Grants) AllowsSome(p Permission, context string) bool {
	return g.unrestricted || g.holds(p, func(s *scope) bool { return s.contexts.match(context) })
}

func (g Grants) holds(p Permission, within func(*scope) bool) bool {
	if anyGives(g.own, p, within) {
		return true
	}
	for _, group := range g.groups {
		if anyGives(g.policy.byGroup[group], p, within) {
			return true
		}
	}
	return false
}

func anyGives(grants []grant, p Permission, within func(*scope) bool) bool {
	for i := range grants {
		if grants[i].allow&p == p && within(&grants[i].scope) {
			return true
		}
	}
	return false
}

// MinimumLevels returns the compatibility levels, such as "FULL_TRANSITIVE",
// that the policy demands of a subject. All of them apply, to every caller.
func (g Grants) MinimumLevels(context, name string) []string {
	if g.policy == nil {
		return nil
	}
	var levels []string
	for i := range g.policy.minimums {
		if m := &g.policy.minimums[i]; m.covers(context, name) {
			levels = append(levels, m.level)
		}
	}
	return levels
}
