package registry

import (
	"slices"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/storage/record"
)

// A Command is one write. Exactly one of its operations is set, and it is
// proposed only once [Command.Resolved].
type Command struct {
	Register      *Register      `json:"register,omitzero"`
	Tag           *Tag           `json:"tag,omitzero"`
	DeleteVersion *DeleteVersion `json:"deleteVersion,omitzero"`
	DeleteSubject *DeleteSubject `json:"deleteSubject,omitzero"`
	DeleteContext *DeleteContext `json:"deleteContext,omitzero"`
	SetConfig     *SetConfig     `json:"setConfig,omitzero"`
	DeleteConfig  *DeleteConfig  `json:"deleteConfig,omitzero"`
	SetMode       *SetMode       `json:"setMode,omitzero"`
	DeleteMode    *DeleteMode    `json:"deleteMode,omitzero"`
	Associate     *Associate     `json:"associate,omitzero"`
	Dissociate    *Dissociate    `json:"dissociate,omitzero"`
	Mutate        *Mutate        `json:"mutate,omitzero"`
	Rollback      *Rollback      `json:"rollback,omitzero"`
	Release       *Release       `json:"release,omitzero"`
	Batch         *Batch         `json:"batch,omitzero"`
	TakeOver      *TakeOver      `json:"-"`

	// Floors holds, by subject, levels that apply whatever its config says.
	Floors map[string][]compat.Level `json:"floors,omitempty"`
	// Asked lists the names that the caller gave, and Allowed, unless nil, all
	// that it was authorized for. Both come from a state that may have been
	// behind, so the leader answers CodeOutdated if they no longer hold.
	Asked   []AskedName `json:"asked,omitempty"`
	Allowed []Need      `json:"allowed,omitzero"`
}

// An AskedName is a name in a request, with the subject that it was taken to mean.
type AskedName struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
}

// Resolved returns a copy of the command in which each name is the subject or scope that it means in a state.
func (c Command) Resolved(s *State) Command {
	var asked []AskedName
	c.editNames(func(subject *string) {
		asked = append(asked, AskedName{*subject, s.Resolve(*subject)})
		*subject = asked[len(asked)-1].Subject
	}, func(scope *string) { *scope = record.Canonical(*scope) })
	c.Asked = asked
	return c
}

// Names lists the subjects and scopes that the command names.
func (c Command) Names() (names []string) {
	collect := func(name *string) { names = append(names, *name) }
	c.editNames(collect, collect)
	return names
}

// editNames replaces the operation with a copy whose subjects and scopes the functions have seen.
func (c *Command) editNames(subject, scope func(*string)) {
	register := func(op *Register) { subject(&op.Subject) }
	setConfig := func(op *SetConfig) { scope(&op.Scope) }
	editCopy(&c.Register, register)
	editCopy(&c.Tag, func(op *Tag) { subject(&op.Subject) })
	editCopy(&c.DeleteVersion, func(op *DeleteVersion) { subject(&op.Subject) })
	editCopy(&c.DeleteSubject, func(op *DeleteSubject) { subject(&op.Subject) })
	editCopy(&c.Rollback, func(op *Rollback) { subject(&op.Subject) })
	editCopy(&c.Release, func(op *Release) { subject(&op.Subject) })
	editCopy(&c.SetConfig, setConfig)
	editCopy(&c.DeleteConfig, func(op *DeleteConfig) { scope(&op.Scope) })
	editCopy(&c.SetMode, func(op *SetMode) { scope(&op.Scope) })
	editCopy(&c.DeleteMode, func(op *DeleteMode) { scope(&op.Scope) })
	editCopy(&c.Batch, func(op *Batch) {
		op.Steps = slices.Clone(op.Steps)
		for i := range op.Steps {
			editCopy(&op.Steps[i].Register, register)
			editCopy(&op.Steps[i].SetConfig, setConfig)
		}
	})
}

// allows reports whether the caller was authorized for all that a command, or a step of it, touches in a state.
func (c *Command) allows(step *Command, s *State) bool {
	if c.Allowed == nil {
		return true
	}
	allowed := make(map[Need]bool, len(c.Allowed))
	for _, need := range c.Allowed {
		allowed[need] = true
	}
	return !slices.ContainsFunc(step.Needs(s), func(need Need) bool { return !allowed[need] })
}

// editCopy points a pointer that is not nil at an edited copy of its value.
func editCopy[T any](pointer **T, edit func(*T)) {
	if *pointer != nil {
		*pointer = new(**pointer)
		edit(*pointer)
	}
}

func (c *Command) checkCurrent(s *State) error {
	if slices.ContainsFunc(c.Asked, func(asked AskedName) bool { return s.Resolve(asked.Name) != asked.Subject }) || !c.allows(c, s) {
		return Errorf(CodeOutdated, "An alias, reference or association changed while the request was on its way; send it again.")
	}
	return nil
}

// An operation is one kind of write.
type operation interface {
	// action names the write in the audit trail.
	action() string
	// needs lists what the write touches, for the caller to authorize.
	needs(s *State) []Need
	decide(t *txn) (Reply, error)
}

func (c *Command) operation() operation {
	switch {
	case c.Register != nil:
		return c.Register
	case c.Tag != nil:
		return c.Tag
	case c.DeleteVersion != nil:
		return c.DeleteVersion
	case c.DeleteSubject != nil:
		return c.DeleteSubject
	case c.DeleteContext != nil:
		return c.DeleteContext
	case c.SetConfig != nil:
		return c.SetConfig
	case c.DeleteConfig != nil:
		return c.DeleteConfig
	case c.SetMode != nil:
		return c.SetMode
	case c.DeleteMode != nil:
		return c.DeleteMode
	case c.Associate != nil:
		return c.Associate
	case c.Dissociate != nil:
		return c.Dissociate
	case c.Mutate != nil:
		return c.Mutate
	case c.Rollback != nil:
		return c.Rollback
	case c.Release != nil:
		return c.Release
	case c.Batch != nil:
		return c.Batch
	case c.TakeOver != nil:
		return c.TakeOver
	default:
		return unknownOperation{}
	}
}

// Action names the write as the audit trail does.
func (c *Command) Action() string { return c.operation().action() }

// Needs lists what the command touches in a state.
func (c *Command) Needs(s *State) []Need { return c.operation().needs(s) }

// Key names the subject that the command adds a version to, or is empty.
// Commands with one key undo each other's preparation, so they should take turns.
func (c *Command) Key() string {
	switch {
	case c.Register != nil:
		return c.Register.Subject
	case c.Tag != nil:
		return c.Tag.Subject
	default:
		return ""
	}
}

// unknownOperation is what a newer replica's command decodes to.
type unknownOperation struct{}

func (unknownOperation) action() string      { return "unknown" }
func (unknownOperation) needs(*State) []Need { return nil }
func (unknownOperation) decide(*txn) (Reply, error) {
	return Reply{}, Errorf(CodeBadRequest, "The leader does not know this kind of write; upgrade every replica.")
}

// Access is a way to touch a subject.
type Access uint8

// The kinds of access.
const (
	AccessRead Access = iota
	AccessWrite
	AccessDelete
	AccessConfig
	AccessAdmin
)

// A Need is one access that a request needs.
type Need struct {
	Access Access `json:"access"`
	// Scope is a subject, a whole context, or [GlobalScope] for everything.
	// The empty scope is the default context.
	Scope string `json:"scope"`
}
