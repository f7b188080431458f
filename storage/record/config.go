package record

// Config is the value of a CONFIG record. A nil or empty field is not set.
type Config struct {
	Alias              string    `json:"alias,omitempty"`
	AliasForDeks       string    `json:"aliasForDeks,omitempty"`
	Normalize          *bool     `json:"normalize,omitzero"`
	ValidateFields     *bool     `json:"validateFields,omitzero"`
	ValidateNewSchemas *bool     `json:"validateNewSchemas,omitzero"`
	ValidateRules      *bool     `json:"validateRules,omitzero"`
	Level              Level     `json:"compatibilityLevel,omitempty"`
	Policy             Policy    `json:"compatibilityPolicy,omitempty"`
	Group              string    `json:"compatibilityGroup,omitempty"`
	DefaultMetadata    *Metadata `json:"defaultMetadata,omitzero"`
	OverrideMetadata   *Metadata `json:"overrideMetadata,omitzero"`
	DefaultRuleSet     *RuleSet  `json:"defaultRuleSet,omitzero"`
	OverrideRuleSet    *RuleSet  `json:"overrideRuleSet,omitzero"`
}

// Tidy returns a copy with tidy metadata and rule sets.
func (c Config) Tidy() *Config {
	c.DefaultMetadata, c.OverrideMetadata = c.DefaultMetadata.Tidy(), c.OverrideMetadata.Tidy()
	c.DefaultRuleSet, c.OverrideRuleSet = c.DefaultRuleSet.Tidy(), c.OverrideRuleSet.Tidy()
	return &c
}

// Association is the value of an ASSOC record: it ties a topic's key or value to a subject.
type Association struct {
	Subject string `json:"subject"`
	GUID    string `json:"guid"`
	Resource
	ResourceID string    `json:"resourceId"`
	Lifecycle  Lifecycle `json:"lifecycle"`
	Frozen     bool      `json:"frozen"`
}

// Key is the key that the association is stored under.
func (a *Association) Key() Key {
	return Key{Kind: KindAssociation, Subject: a.Subject, Resource: &a.Resource}
}
