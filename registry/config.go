package registry

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"

	"github.com/tidwall/btree"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/storage/record"
)

// nearest finds the first record for a scope: its own, its context's, then the global one.
func nearest[V any](tree *btree.Map[string, V], scope string) (value V, from string, found bool) {
	if tree.Len() == 0 {
		return value, "", false
	}
	for _, from = range [...]string{scope, record.Join(record.ContextOf(scope), ""), GlobalScope} {
		if value, found = tree.Get(from); found {
			return value, from, true
		}
	}
	return value, "", false
}

// hasDefault reports whether a scope without a record shows the server's default rather than "not set".
func hasDefault(scope string) bool {
	return scope == "" || record.ContextOf(scope) == record.GlobalContext
}

// ConfigInScope is the config that governs a scope. The nearest record applies
// whole, as in Confluent: if it names no level, the server's default does.
func (s *State) ConfigInScope(scope string) record.Config {
	stored, _, _ := nearest(s.configs, scope)
	return s.withDefaultLevel(stored)
}

// ConfigSource names the scope whose record governs a scope; found is false for the server's default.
func (s *State) ConfigSource(scope string) (from string, found bool) {
	_, from, found = nearest(s.configs, scope)
	return from, found
}

// NamesLevel reports whether the record that governs a scope has a level of its own.
func (s *State) NamesLevel(scope string) bool {
	stored, _, found := nearest(s.configs, scope)
	return found && stored.Level != ""
}

func (s *State) withDefaultLevel(stored *record.Config) record.Config {
	config := valueOr(stored, record.Config{})
	config.Level = cmp.Or(config.Level, record.Level(s.engine.settings.Level))
	return config
}

// Config is a scope's own config or, with inherited, the one that governs it.
func (s *State) Config(scope string, inherited bool) (record.Config, error) {
	if inherited {
		return s.ConfigInScope(scope), nil
	}
	stored, ok := s.configs.Get(scope)
	if !ok && !hasDefault(scope) {
		return record.Config{}, Errorf(CodeConfigNotSet, "No config is set for %s; ask with defaultToGlobal=true for the one that applies.", DescribeScope(scope))
	}
	return s.withDefaultLevel(stored), nil
}

// A Patch is one field of an update. The zero value keeps the stored value,
// and Set with a nil Value clears it, as absence and null do in JSON.
type Patch[T any] struct {
	Set   bool
	Value *T
}

// SetTo returns a patch that stores a value.
func SetTo[T any](value T) Patch[T] { return Patch[T]{true, &value} }

// MarshalJSONTo implements [json.MarshalerTo].
func (p Patch[T]) MarshalJSONTo(enc *jsontext.Encoder) error { return json.MarshalEncode(enc, p.Value) }

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (p *Patch[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	*p = Patch[T]{Set: true}
	return json.UnmarshalDecode(dec, &p.Value)
}

func (p Patch[T]) over(stored *T) *T {
	if p.Set {
		return p.Value
	}
	return stored
}

// A ConfigPatch is the body of PUT /config.
type ConfigPatch struct {
	Alias              Patch[string]          `json:"alias,omitzero"`
	AliasForDeks       Patch[string]          `json:"aliasForDeks,omitzero"`
	Normalize          Patch[bool]            `json:"normalize,omitzero"`
	ValidateFields     Patch[bool]            `json:"validateFields,omitzero"`
	ValidateNewSchemas Patch[bool]            `json:"validateNewSchemas,omitzero"`
	ValidateRules      Patch[bool]            `json:"validateRules,omitzero"`
	Level              Patch[string]          `json:"compatibility,omitzero"`
	Policy             Patch[string]          `json:"compatibilityPolicy,omitzero"`
	Group              Patch[string]          `json:"compatibilityGroup,omitzero"`
	DefaultMetadata    Patch[record.Metadata] `json:"defaultMetadata,omitzero"`
	OverrideMetadata   Patch[record.Metadata] `json:"overrideMetadata,omitzero"`
	DefaultRuleSet     Patch[record.RuleSet]  `json:"defaultRuleSet,omitzero"`
	OverrideRuleSet    Patch[record.RuleSet]  `json:"overrideRuleSet,omitzero"`
}

func (p *ConfigPatch) over(c record.Config) *record.Config {
	text := func(patch Patch[string], stored string) string { return valueOr(patch.over(&stored), "") }
	c.Alias, c.AliasForDeks, c.Group = text(p.Alias, c.Alias), text(p.AliasForDeks, c.AliasForDeks), text(p.Group, c.Group)
	c.Normalize, c.ValidateFields = p.Normalize.over(c.Normalize), p.ValidateFields.over(c.ValidateFields)
	c.ValidateNewSchemas, c.ValidateRules = p.ValidateNewSchemas.over(c.ValidateNewSchemas), p.ValidateRules.over(c.ValidateRules)
	c.DefaultMetadata, c.OverrideMetadata = p.DefaultMetadata.over(c.DefaultMetadata), p.OverrideMetadata.over(c.OverrideMetadata)
	c.DefaultRuleSet, c.OverrideRuleSet = p.DefaultRuleSet.over(c.DefaultRuleSet), p.OverrideRuleSet.over(c.OverrideRuleSet)
	c.Level = record.Level(strings.ToUpper(text(p.Level, string(c.Level))))
	// Confluent takes an unknown policy for none, which is the strict one.
	if c.Policy = record.Policy(strings.ToUpper(text(p.Policy, string(c.Policy)))); c.Policy != record.Strict && c.Policy != record.Lenient {
		c.Policy = ""
	}
	return c.Tidy()
}

// SetConfig patches a scope's config. Its reply has the stored Config, without defaults.
type SetConfig struct {
	Scope string      `json:"scope"`
	Patch ConfigPatch `json:"patch"`
}

func (*SetConfig) action() string { return "set-config" }

func (c *SetConfig) needs(*State) []Need {
	needs := []Need{{AccessConfig, c.Scope}}
	// An alias redirects other people's writes, so it takes the right to write where it points.
	if alias := valueOr(c.Patch.Alias.Value, ""); alias != "" {
		needs = append(needs, Need{AccessWrite, ReferencedSubject(c.Scope, alias)})
	}
	return needs
}

func (c *SetConfig) decide(t *txn) (Reply, error) {
	if err := cmp.Or(c.checkLevel(t.command.Floors[c.Scope]), checkRuleSet(c.Patch.DefaultRuleSet.Value), checkRuleSet(c.Patch.OverrideRuleSet.Value),
		checkScopeName(c.Scope), t.checkWritable(c.Scope)); err != nil {
		return Reply{}, err
	}
	stored, _ := t.configs.Get(c.Scope)
	config := c.Patch.over(valueOr(stored, record.Config{}))
	if err := t.checkAlias(c.Scope, config.Alias); err != nil {
		return Reply{}, err
	}
	t.emit(configRecord(c.Scope, config))
	return Reply{Config: config}, nil
}

// checkAlias keeps a subject with a minimum level from being pointed at another history.
func (t *txn) checkAlias(scope, alias string) error {
	if stored, _ := t.configs.Get(scope); len(t.command.Floors[scope]) > 0 && valueOr(stored, record.Config{}).Alias != alias {
		return Errorf(CodeDenied, "The policy sets a minimum level for %s, so its alias cannot change; that would skip the check.", DescribeScope(scope))
	}
	return nil
}

func (c *SetConfig) checkLevel(floors []compat.Level) error {
	if c.Patch.Level.Value == nil {
		return nil
	}
	level, err := levelNamed(compat.Level(*c.Patch.Level.Value))
	if err != nil {
		return err
	}
	for _, floor := range floors {
		if !level.Covers(floor) {
			return Errorf(CodeDenied, "The policy sets a minimum level of %s for %s, and %s is weaker; ask for at least that.", floor, DescribeScope(c.Scope), level)
		}
	}
	return nil
}

func configRecord(scope string, config *record.Config) record.Record {
	return record.Record{Kind: record.KindConfig, Subject: scope, Config: config}
}

// DeleteConfig removes a scope's config. Its reply has the Config that was shown before.
type DeleteConfig struct {
	Scope string `json:"scope"`
}

func (*DeleteConfig) action() string        { return "delete-config" }
func (c *DeleteConfig) needs(*State) []Need { return []Need{{AccessConfig, c.Scope}} }

func (c *DeleteConfig) decide(t *txn) (Reply, error) {
	config, err := t.Config(c.Scope, false)
	if err != nil {
		return Reply{}, Errorf(CodeSubjectNotFound, "No config is set for %s.", DescribeScope(c.Scope))
	}
	if err := cmp.Or(t.checkWritable(c.Scope), t.checkAlias(c.Scope, "")); err != nil {
		return Reply{}, err
	}
	t.remove(record.Key{Kind: record.KindConfig, Subject: c.Scope})
	return Reply{Config: &config}, nil
}
