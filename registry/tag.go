package registry

import (
	"cmp"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/storage/record"
)

// Tag registers a copy of a version with other inline tags, metadata or rules. Its reply has Schema.
type Tag struct {
	Subject string     `json:"subject"`
	Version int32      `json:"version"`
	Request TagRequest `json:"request"`
}

// A TagRequest is the body of the REST call.
type TagRequest struct {
	// NewVersion, if positive, must be the next number.
	NewVersion    *int32              `json:"newVersion,omitzero"`
	TagsToAdd     []compat.EntityTags `json:"tagsToAdd,omitempty"`
	TagsToRemove  []compat.EntityTags `json:"tagsToRemove,omitempty"`
	Metadata      *record.Metadata    `json:"metadata,omitzero"`
	RuleSet       *record.RuleSet     `json:"ruleSet,omitzero"`
	RulesToMerge  *record.RuleSet     `json:"rulesToMerge,omitzero"`
	RulesToRemove []string            `json:"rulesToRemove,omitzero"`
}

func (*Tag) action() string { return "tag" }

func (c *Tag) needs(s *State) []Need {
	needs := []Need{{AccessWrite, c.Subject}}
	if v := (View{State: s}).find(c.Subject, c.Version, false); v != nil {
		needs = append(append(needs, Need{AccessRead, v.Subject}), s.ReferenceNeeds(c.Subject, v.References)...)
	}
	return needs
}

func (c *Tag) decide(t *txn) (Reply, error) {
	if err := cmp.Or(t.checkSubjectName(c.Subject), checkVersion(c.Version)); err != nil {
		return Reply{}, err
	}
	v := View{State: t.State}.find(c.Subject, c.Version, false)
	if v == nil {
		return Reply{}, t.missing(c.Subject, c.Version, false)
	}
	rules, err := c.rules(t.State)
	if err != nil {
		return Reply{}, err
	}
	d := draft{subject: v.Subject, version: valueOr(c.Request.NewVersion, 0), id: -1,
		Type: v.Type, Text: v.Text, References: v.References, RuleSet: rules,
		Metadata: withVersion(cmp.Or(c.Request.Metadata.Tidy(), v.Metadata), 0)}
	if err := t.retag(&d, c.Request.TagsToAdd, c.Request.TagsToRemove); err != nil {
		return Reply{}, err
	}
	d.subject = c.Subject
	schema, err := t.register(d, false)
	return Reply{Schema: schema}, err
}

// rules gives the new version's rule set: the request's, or the previous version's with the request's edits.
func (c *Tag) rules(s *State) (*record.RuleSet, error) {
	r := &c.Request
	if r.RulesToMerge == nil && r.RulesToRemove == nil {
		return r.RuleSet.Tidy(), checkRuleSet(r.RuleSet)
	}
	if r.RuleSet != nil {
		return nil, Errorf(CodeInvalidRuleSet, "Give either ruleSet, which replaces the rules, or rulesToMerge and rulesToRemove, which edit them.")
	}
	number := Latest
	if r.NewVersion != nil {
		number = *r.NewVersion - 1
	}
	var previous *record.RuleSet
	if v := s.Version(c.Subject, number, false); v != nil {
		previous = v.RuleSet
	}
	return removeRules(mergeRuleSets(previous, r.RulesToMerge.Tidy()), r.RulesToRemove), checkRuleSet(r.RulesToMerge)
}

func (t *txn) retag(d *draft, add, remove []compat.EntityTags) error {
	src, err := d.source(t.State, true)
	if err == nil {
		d.Text, err = t.work.withTags(&src, add, remove)
	}
	return err
}

func (t *txn) propagateTags(d *draft, from *Version) error {
	src, err := t.sourceOf(from)
	if err != nil {
		return unreadableVersion(from, err)
	}
	previous, err := t.work.print(&src, printing{})
	if err != nil {
		return unreadableVersion(from, err)
	}
	if tags := previous.schema.Tags(); len(tags) > 0 {
		return t.retag(d, tags, nil)
	}
	return nil
}
