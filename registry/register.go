package registry

import (
	"math"
	"slices"
	"strings"

	"github.com/schemalog/schemalog/storage/record"
)

// Register adds a schema to a subject, or finds that it is there. Its reply has Schema.
type Register struct {
	Subject   string  `json:"subject"`
	Request   Request `json:"request"`
	Normalize bool    `json:"normalize,omitzero"`
}

func (*Register) action() string { return "register" }

func (c *Register) needs(s *State) []Need {
	needs := s.ReferenceNeeds(c.Subject, c.Request.References)
	if latest := s.Version(c.Subject, Latest, false); latest != nil && strings.TrimSpace(c.Request.Schema) == "" {
		needs = append(needs, s.ReferenceNeeds(c.Subject, latest.References)...)
	}
	return append(needs, Need{AccessWrite, c.Subject})
}

func (c *Register) decide(t *txn) (Reply, error) {
	if schema, err := c.repeat(t); schema != nil || err != nil {
		return Reply{Schema: schema}, err
	}
	config := t.ConfigInScope(c.Subject)
	d, err := c.draft(&config)
	if err != nil {
		return Reply{}, err
	}
	if c.editsTags() {
		if err := t.retag(&d, c.Request.TagsToAdd, c.Request.TagsToRemove); err != nil {
			return Reply{}, err
		}
		d.version = valueOr(c.Request.Version, Latest)
	}
	schema, err := t.register(d, c.Request.PropagateTags)
	return Reply{Schema: schema}, err
}

func (c *Register) draft(config *record.Config) (draft, error) {
	return newDraft(c.Subject, &c.Request, c.Normalize || valueOr(config.Normalize, false))
}

func (c *Register) editsTags() bool { return len(c.Request.TagsToAdd)+len(c.Request.TagsToRemove) > 0 }

// repeat finds the version that the request already is. It comes before the
// mode is checked, so a producer can restart against a read-only registry.
func (c *Register) repeat(t *txn) (*Schema, error) {
	if err := checkRuleSet(c.Request.RuleSet); err != nil {
		return nil, err
	}
	if err := t.checkSubjectName(c.Subject); err != nil {
		return nil, err
	}
	config := t.ConfigInScope(c.Subject)
	if c.editsTags() || c.Request.PropagateTags || config.DefaultMetadata != nil || config.OverrideMetadata != nil ||
		config.DefaultRuleSet != nil || config.OverrideRuleSet != nil {
		return nil, nil
	}
	d, err := c.draft(&config)
	if err != nil {
		return nil, err
	}
	v, exact, err := t.work.match(t.State, &d, &config, search{latestOnly: d.version == Latest})
	switch {
	case v == nil:
		return nil, err
	case d.version == 0 || d.version == Latest:
		if d.id < 0 || d.id == v.ID {
			return new(v.answer(!exact)), nil
		}
	case d.id == v.ID:
		if named := t.Version(d.subject, d.version, false); named != nil && named.ID == v.ID {
			return new(named.answer(!exact || named != v)), nil
		}
	}
	return nil, nil
}

// register takes a draft through Confluent's steps in Confluent's order, which decides among several errors.
func (t *txn) register(d draft, propagateTags bool) (*Schema, error) {
	mode, config := t.ModeInScope(d.subject), t.ConfigInScope(d.subject)
	if err := t.checkRegisterMode(&d, mode); err != nil {
		return nil, err
	}
	next, live := t.nextVersion(d.subject), t.LiveVersions(d.subject)
	if !importing(mode) {
		if err := t.complete(&d, &config, next, propagateTags); err != nil {
			return nil, err
		}
	}
	candidate, err := t.work.candidate(t.State, &d, &config, d.id < 0)
	if err != nil {
		return nil, err
	}
	content := &candidate.content
	content.GUID = content.ComputeGUID()
	context := record.ContextOf(d.subject)
	if known, ok := t.idOf(context, content); ok && d.id < 0 {
		d.id = known
	}
	if d.version == 0 {
		within := search{}
		if d.id >= 0 {
			within.id = &d.id
		}
		if v, _, err := t.work.match(t.State, &d, &config, within); err != nil {
			return nil, err
		} else if v != nil {
			return new(v.answer(false)), nil
		}
	}
	if err := t.checkHolds(&d, candidate); err != nil {
		return nil, err
	}
	if !importing(mode) {
		findings, err := t.work.verdict(t.State, candidate, &config, t.command.Floors[d.subject], live, true)
		if err != nil {
			return nil, err
		}
		if len(findings) > 0 {
			return nil, incompatible(d.subject, config.Level, findings)
		}
	}
	if err := t.number(&d, content, next, importing(mode)); err != nil {
		return nil, err
	}
	t.store(&d, content)
	return &Schema{Subject: d.subject, Version: d.version, ID: d.id, Content: content}, nil
}

func (t *txn) checkRegisterMode(d *draft, mode record.Mode) error {
	switch err := t.checkWritable(d.subject); {
	case err != nil:
		return err
	case d.id >= 0 && !importing(mode):
		return Errorf(CodeNotPermitted, "Only an import may choose an ID; leave it out, or put subject %q in IMPORT mode.", d.subject)
	case d.id < 0 && importing(mode):
		return Errorf(CodeNotPermitted, "Subject %q is in %s mode, where a schema needs its ID; give one, or set the mode to READWRITE.", d.subject, mode)
	}
	return nil
}

// nextVersion is 0 once the numbers have run out.
func (s *State) nextVersion(subject string) int32 {
	versions := s.Versions(subject)
	if len(versions) == 0 {
		return 1
	}
	return max(0, versions[len(versions)-1].Number+1)
}

// complete fills a draft in from the latest version and the config.
func (t *txn) complete(d *draft, config *record.Config, next int32, propagateTags bool) error {
	latest := t.Version(d.subject, Latest, false)
	if latest != nil && d.blank() {
		d.Text, d.Type, d.References = latest.Text, latest.Type, latest.References
	}
	if latest != nil && propagateTags {
		if err := t.propagateTags(d, latest); err != nil {
			return err
		}
	}
	d.inherit(config, latest)
	if _, numbered := d.Metadata.Property(versionKey); numbered || d.version != 0 {
		d.Metadata = withVersion(d.Metadata, next)
	}
	return nil
}

// number settles the draft's version and ID.
func (t *txn) number(d *draft, content *record.Content, next int32, importing bool) error {
	switch {
	case d.version <= 0 && next == 0:
		return Errorf(CodeNotPermitted, "Subject %q has used its last version number; use a new subject.", d.subject)
	case d.version <= 0:
		d.version = next
	case d.version != next && !importing:
		return Errorf(CodeInvalidSchema, "The request asks for version %d, but the next version of %q is %d.", d.version, d.subject, next)
	}
	context := record.ContextOf(d.subject)
	if d.id < 0 {
		if t.HighestID(context) == math.MaxInt32 {
			return Errorf(CodeNotPermitted, "Context %q has used its last ID; use another context.", context)
		}
		d.id = t.HighestID(context) + 1
	}
	for first := range t.Holders(context, d.id) {
		if first.Equal(content) {
			break
		}
		return Errorf(CodeNotPermitted, "ID %d already means another schema in context %q; import this one under a free ID or into another context.", d.id, context)
	}
	return nil
}

func (t *txn) store(d *draft, content *record.Content) {
	context := record.ContextOf(d.subject)
	if key := (record.Key{Kind: record.KindContext, Subject: context}); !t.exists(key) {
		t.emit(record.Record{Key: key})
	}
	// The new version supersedes a soft-deleted one of the same schema.
	for _, v := range slices.Backward(t.Versions(d.subject)) {
		if v.Deleted && v.ID == d.id && v.Number < d.version && t.checkUnreferenced(v, anyReferrer) == nil {
			t.remove(v.key())
		}
	}
	t.emit((&Version{Subject: d.subject, Number: d.version, ID: d.id, Content: content}).record(false))
}
