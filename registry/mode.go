package registry

import (
	"cmp"
	"strings"

	"github.com/schemalog/schemalog/storage/record"
)

func importing(mode record.Mode) bool { return mode == record.Import || mode == record.Forward }

// ModeInScope is the mode that governs a scope.
func (s *State) ModeInScope(scope string) record.Mode {
	mode, _, _ := nearest(s.modes, scope)
	return cmp.Or(mode, record.ReadWrite)
}

// Mode is a scope's own mode or, with inherited, the one that governs it.
func (s *State) Mode(scope string, inherited bool) (record.Mode, error) {
	if inherited {
		return s.ModeInScope(scope), nil
	}
	mode, ok := s.modes.Get(scope)
	if !ok && !hasDefault(scope) {
		return "", Errorf(CodeModeNotSet, "No mode is set for %s; ask with defaultToGlobal=true for the one that applies.", DescribeScope(scope))
	}
	return cmp.Or(mode, record.ReadWrite), nil
}

func (s *State) checkWritable(scope string) error {
	if mode, from, _ := nearest(s.modes, scope); mode == record.ReadOnly || mode == record.ReadOnlyOverride {
		return Errorf(CodeNotPermitted, "The mode of %s is %s, so %s takes no change; set the mode to READWRITE first.", DescribeScope(from), mode, DescribeScope(scope))
	}
	return nil
}

func (s *State) checkModesMutable() error {
	if s.engine.settings.FixedModes {
		return Errorf(CodeNotPermitted, "This registry is set up with fixed modes, so none can be changed.")
	}
	return nil
}

// SetMode sets or clears a scope's mode. Its reply may be Unfinished.
type SetMode struct {
	Scope string `json:"scope"`
	// Mode is a mode's name in any letter case; clearing it removes the record.
	Mode Patch[string] `json:"mode,omitzero"`
	// Force enters IMPORT although the scope has subjects, and keeps its soft-deleted versions.
	Force bool `json:"force,omitzero"`
}

func (*SetMode) action() string { return "set-mode" }

// needs asks for admin, since an import may replace versions and skips every check.
func (c *SetMode) needs(*State) []Need {
	if c.Scope == "" && strings.EqualFold(valueOr(c.Mode.Value, ""), string(record.Import)) && !c.Force {
		return []Need{{AccessAdmin, GlobalScope}}
	}
	return []Need{{AccessAdmin, c.Scope}}
}

func (c *SetMode) decide(t *txn) (Reply, error) {
	mode, err := c.parse()
	if err = cmp.Or(checkScopeName(c.Scope), err, t.checkModesMutable()); err != nil {
		return Reply{}, err
	}
	if mode == "" {
		t.remove(record.Key{Kind: record.KindMode, Subject: c.Scope})
		return Reply{}, nil
	}
	if mode == record.Import && !c.Force && t.ModeInScope(c.Scope) != record.Import {
		if finished, err := t.clearForImport(c.Scope); !finished {
			return Reply{Unfinished: true}, err
		}
	}
	t.emit(modeRecord(c.Scope, mode))
	return Reply{Mode: mode}, nil
}

func (c *SetMode) parse() (mode record.Mode, err error) {
	if c.Mode.Set && c.Mode.Value == nil {
		return "", nil
	}
	if err := mode.UnmarshalText([]byte(strings.ToUpper(valueOr(c.Mode.Value, "")))); err != nil {
		return "", Errorf(CodeInvalidMode, "The mode %v.", err)
	}
	if mode == record.Forward && c.Scope != GlobalScope {
		return "", Errorf(CodeInvalidMode, "Only %s can be in FORWARD mode.", GlobalScope)
	}
	return mode, nil
}

// clearForImport removes a scope's soft-deleted versions, and refuses if it has others.
func (t *txn) clearForImport(scope string) (finished bool, err error) {
	if t.hasVersions(scope, false) {
		return false, Errorf(CodeNotPermitted, "An import needs an empty scope, and %s has live versions; delete them, or give force=true.", DescribeScope(scope))
	}
	var deleted []*Version
	for _, sub := range t.subjectsIn(scope) {
		deleted = append(deleted, sub.versions...)
	}
	for _, v := range deleted {
		if err := t.checkUnreferenced(v, anyReferrer); err != nil {
			return false, err
		}
	}
	if t.purge(deleted) < len(deleted) {
		return false, nil
	}
	t.emit(record.Record{Kind: record.KindClearSubject, Subject: scope})
	return true, nil
}

func modeRecord(scope string, mode record.Mode) record.Record {
	return record.Record{Kind: record.KindMode, Subject: scope, Mode: mode}
}

// DeleteMode removes a scope's mode. Its reply has the Mode that was shown before.
type DeleteMode struct {
	Scope string `json:"scope"`
	// Recursive also removes the modes of a context's subjects.
	Recursive bool `json:"recursive,omitzero"`
}

func (*DeleteMode) action() string        { return "delete-mode" }
func (c *DeleteMode) needs(*State) []Need { return []Need{{AccessAdmin, c.Scope}} }

func (c *DeleteMode) decide(t *txn) (Reply, error) {
	mode, err := t.Mode(c.Scope, false)
	if err != nil && !c.Recursive {
		return Reply{}, Errorf(CodeSubjectNotFound, "No mode is set for %s.", DescribeScope(c.Scope))
	}
	if err := t.checkModesMutable(); err != nil {
		return Reply{}, err
	}
	t.remove(record.Key{Kind: record.KindMode, Subject: c.Scope})
	if c.Recursive && IsContext(c.Scope) {
		for scope := range withPrefix(t.modes, c.Scope) {
			if scope != c.Scope && record.ContextOf(scope) == record.ContextOf(c.Scope) {
				t.remove(record.Key{Kind: record.KindMode, Subject: scope})
			}
		}
	}
	return Reply{Mode: mode}, nil
}
