package record

import (
	"fmt"
	"slices"
)

// A Mode says which writes a scope takes.
type Mode string

// The modes.
const (
	ReadWrite        Mode = "READWRITE"
	ReadOnly         Mode = "READONLY"
	ReadOnlyOverride Mode = "READONLY_OVERRIDE"
	Import           Mode = "IMPORT"
	Forward          Mode = "FORWARD"
)

// UnmarshalText refuses an unknown mode.
func (m *Mode) UnmarshalText(text []byte) error {
	return oneOf(m, text, ReadWrite, ReadOnly, ReadOnlyOverride, Import, Forward)
}

// A Level is the name of a compatibility level.
type Level string

// UnmarshalText refuses an unknown level.
func (l *Level) UnmarshalText(text []byte) error {
	return oneOf(l, text, "NONE", "BACKWARD", "BACKWARD_TRANSITIVE", "FORWARD", "FORWARD_TRANSITIVE", "FULL", "FULL_TRANSITIVE")
}

// A Policy says how strictly JSON Schema's content models are compared.
type Policy string

// The policies.
const (
	Strict  Policy = "STRICT"
	Lenient Policy = "LENIENT"
)

// UnmarshalText refuses an unknown policy.
func (p *Policy) UnmarshalText(text []byte) error { return oneOf(p, text, Strict, Lenient) }

// A Lifecycle says whether an association owns its subject.
type Lifecycle string

// The lifecycles.
const (
	Strong Lifecycle = "STRONG"
	Weak   Lifecycle = "WEAK"
)

// UnmarshalText refuses an unknown lifecycle.
func (l *Lifecycle) UnmarshalText(text []byte) error { return oneOf(l, text, Strong, Weak) }

// A RuleKind says whether a rule changes data or tests it.
type RuleKind string

// The kinds of rule.
const (
	Transform RuleKind = "TRANSFORM"
	Condition RuleKind = "CONDITION"
)

// UnmarshalText refuses an unknown kind.
func (k *RuleKind) UnmarshalText(text []byte) error { return oneOf(k, text, Transform, Condition) }

// A RuleMode says when a rule runs.
type RuleMode string

// The modes of migration rules, then those of the others.
const (
	Upgrade   RuleMode = "UPGRADE"
	Downgrade RuleMode = "DOWNGRADE"
	UpDown    RuleMode = "UPDOWN"
	Write     RuleMode = "WRITE"
	Read      RuleMode = "READ"
	WriteRead RuleMode = "WRITEREAD"
)

// UnmarshalText refuses an unknown mode.
func (m *RuleMode) UnmarshalText(text []byte) error {
	return oneOf(m, text, Upgrade, Downgrade, UpDown, Write, Read, WriteRead)
}

// An Environment says where rules run.
type Environment string

// UnmarshalText refuses an unknown environment.
func (e *Environment) UnmarshalText(text []byte) error {
	return oneOf(e, text, "ALL", "CLIENT", "GATEWAY", "SERVER", "NONE")
}

func oneOf[T ~string](into *T, text []byte, known ...T) error {
	index := slices.Index(known, T(text))
	if index < 0 {
		return fmt.Errorf("%.40q is not one of %v", text, known)
	}
	*into = known[index]
	return nil
}
