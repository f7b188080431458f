package record

import (
	"maps"
	"slices"
)

// Metadata describes a schema. Empty metadata differs from none.
type Metadata struct {
	Tags       map[string][]string `json:"tags,omitempty"`
	Properties map[string]string   `json:"properties,omitempty"`
	Sensitive  []string            `json:"sensitive,omitempty"`
}

// Tidy returns a copy whose sets are sorted and free of repeats.
func (m *Metadata) Tidy() *Metadata {
	if m == nil {
		return nil
	}
	tidy := &Metadata{Sensitive: sortedSet(m.Sensitive)}
	if len(m.Properties) > 0 {
		tidy.Properties = maps.Clone(m.Properties)
	}
	if len(m.Tags) > 0 {
		tidy.Tags = make(map[string][]string, len(m.Tags))
		for path, tags := range m.Tags {
			tidy.Tags[path] = sortedSet(tags)
		}
	}
	return tidy
}

// Equal compares tidy metadata.
func (m *Metadata) Equal(other *Metadata) bool {
	if m == nil || other == nil {
		return m == other
	}
	return maps.EqualFunc(m.Tags, other.Tags, slices.Equal) &&
		maps.Equal(m.Properties, other.Properties) && slices.Equal(m.Sensitive, other.Sensitive)
}

// Property returns a property of metadata that may be nil.
func (m *Metadata) Property(name string) (value string, ok bool) {
	if m != nil {
		value, ok = m.Properties[name]
	}
	return value, ok
}

func sortedSet(items []string) []string {
	return slices.Compact(slices.SortedFunc(slices.Values(items), CompareText))
}

// A RuleSet holds the rules that clients run on a schema's data.
type RuleSet struct {
	MigrationRules []Rule      `json:"migrationRules,omitempty"`
	DomainRules    []Rule      `json:"domainRules,omitempty"`
	EncodingRules  []Rule      `json:"encodingRules,omitempty"`
	EnableAt       Environment `json:"enableAt,omitempty"`
}

// A Rule is one condition or transformation.
type Rule struct {
	Name      string            `json:"name,omitempty"`
	Doc       string            `json:"doc,omitempty"`
	Kind      RuleKind          `json:"kind,omitempty"`
	Mode      RuleMode          `json:"mode,omitempty"`
	Type      string            `json:"type,omitempty"`
	Tags      []string          `json:"tags,omitempty"`
	Params    map[string]string `json:"params,omitempty"`
	Expr      string            `json:"expr,omitempty"`
	OnSuccess string            `json:"onSuccess,omitempty"`
	OnFailure string            `json:"onFailure,omitempty"`
	Disabled  bool              `json:"disabled"`
}

// All lists the migration, domain and encoding rules, in that order.
func (r *RuleSet) All() []Rule {
	if r == nil {
		return nil
	}
	return slices.Concat(r.MigrationRules, r.DomainRules, r.EncodingRules)
}

// Tidy returns a copy with sorted tags and with each rule's kind and mode spelled out.
func (r *RuleSet) Tidy() *RuleSet {
	if r == nil {
		return nil
	}
	return &RuleSet{tidyRules(r.MigrationRules), tidyRules(r.DomainRules), tidyRules(r.EncodingRules), r.EnableAt}
}

func tidyRules(rules []Rule) (tidy []Rule) {
	for _, rule := range rules {
		if rule.Kind == "" {
			rule.Kind = Transform
		}
		if rule.Mode == "" {
			rule.Mode = WriteRead
		}
		if len(rule.Params) == 0 {
			rule.Params = nil
		}
		rule.Tags = sortedSet(rule.Tags)
		tidy = append(tidy, rule)
	}
	return tidy
}

// Equal compares tidy rule sets.
func (r *RuleSet) Equal(other *RuleSet) bool {
	if r == nil || other == nil {
		return r == other
	}
	return r.EnableAt == other.EnableAt &&
		slices.EqualFunc(r.MigrationRules, other.MigrationRules, Rule.equal) &&
		slices.EqualFunc(r.DomainRules, other.DomainRules, Rule.equal) &&
		slices.EqualFunc(r.EncodingRules, other.EncodingRules, Rule.equal)
}

func (r Rule) equal(o Rule) bool {
	return r.Name == o.Name && r.Doc == o.Doc && r.Kind == o.Kind && r.Mode == o.Mode && r.Type == o.Type &&
		r.Expr == o.Expr && r.OnSuccess == o.OnSuccess && r.OnFailure == o.OnFailure && r.Disabled == o.Disabled &&
		slices.Equal(r.Tags, o.Tags) && maps.Equal(r.Params, o.Params)
}
