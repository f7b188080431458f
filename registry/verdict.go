package registry

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/storage/record"
)

// A candidate is a draft that has been parsed and printed.
type candidate struct {
	source  source
	how     printing
	schema  compat.Schema
	content record.Content
}

// candidate prints a draft, with the checks for new schemas if it is one and the config wants them.
func (w *work) candidate(s *State, d *draft, config *record.Config, isNew bool) (*candidate, error) {
	if d.blank() {
		return nil, Errorf(CodeInvalidSchema, `The request has no schema; put its text in the field "schema".`)
	}
	strict := isNew && valueOr(config.ValidateNewSchemas, !s.engine.settings.SkipNewSchemaValidation)
	src, err := d.source(s, !strict)
	if err != nil {
		return nil, err
	}
	c := &candidate{source: src, how: s.printingFor(d, config), content: d.Content}
	p, err := w.print(&c.source, c.how)
	if err != nil {
		return nil, err
	}
	if strict && p.strictErr != nil {
		return nil, invalidSchema(d.Type, p.strictErr)
	}
	c.schema, c.content.Text, c.content.References = p.schema, p.schema.Text(), src.storedReferences(d.normalize)
	return c, nil
}

// Options are those that a check in a scope with this config runs with.
func (s *State) Options(config *record.Config) compat.Options {
	return compat.Options{ConfluentOnly: s.engine.settings.ConfluentVerdicts, Lenient: config.Policy == record.Lenient}
}

// verdict lists why a candidate may not follow the earlier versions, which ascend.
func (w *work) verdict(s *State, c *candidate, config *record.Config, floors []compat.Level, earlier []*Version, examples bool) ([]compat.Finding, error) {
	var findings []compat.Finding
	if c.how.validateFields {
		findings = reservedFindings(c, earlier)
	}
	opts, level := s.Options(config), compat.Level(config.Level)
	opts.SkipExamples = !examples
	found, err := w.checkLevel(s, c, level, InGroup(earlier, config.Group, c.content.Metadata), opts)
	// A floor is not the subject's owner's to waive, by a group or by a policy.
	for _, floor := range floors {
		if err == nil && len(found) == 0 && (!level.Covers(floor) || config.Group != "" || opts.Lenient) {
			found, err = w.checkLevel(s, c, floor, earlier, compat.Options{ConfluentOnly: opts.ConfluentOnly, SkipExamples: !examples})
		}
	}
	return append(findings, found...), err
}

// InGroup keeps the versions whose property named group has the value that metadata has.
func InGroup(versions []*Version, group string, metadata *record.Metadata) []*Version {
	if group == "" {
		return versions
	}
	wanted, wantedSet := metadata.Property(group)
	return slices.DeleteFunc(slices.Clone(versions), func(v *Version) bool {
		value, set := v.Metadata.Property(group)
		return value != wanted || set != wantedSet
	})
}

// checkLevel goes from the newest version back, and stops at the first that fails.
func (w *work) checkLevel(s *State, c *candidate, level compat.Level, earlier []*Version, opts compat.Options) ([]compat.Finding, error) {
	if level == compat.None {
		return nil, nil
	}
	for _, v := range slices.Backward(earlier) {
		if findings, err := w.checkPair(s, c, level, v, opts); err != nil || len(findings) > 0 || !level.Transitive() {
			return findings, err
		}
	}
	return nil, nil
}

func (w *work) checkPair(s *State, c *candidate, level compat.Level, v *Version, opts compat.Options) ([]compat.Finding, error) {
	src, err := s.sourceOf(v)
	if err != nil {
		return nil, unreadableVersion(v, err)
	}
	type pair struct {
		old       digest
		number    int32
		level     compat.Level
		opts      compat.Options
		normalize bool
	}
	result := w.once(digestOf(taskKey[pair]{taskCheck, c.source.key, pair{src.key, v.Number, level, opts, c.how.normalize}}), func() outcome {
		old, err := w.engine.parse(&src)
		if err != nil {
			return outcome{err: unreadableVersion(v, err)}
		}
		findings, err := compat.Check(level, c.schema, old.schema, v.Number, opts)
		if err != nil {
			return outcome{err: invalidSchema(c.content.Type, err)}
		}
		return outcome{findings: findings}
	})
	return result.findings, result.err
}

func unreadableVersion(v *Version, cause error) error {
	return Errorf(CodeInvalidSchema, "Version %d of %q cannot be compared with, so delete it or set the subject's level to NONE. %v", v.Number, v.Subject, cause)
}

func reservedNames(m *record.Metadata) (names []string) {
	list, _ := m.Property(reservedKey)
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func reservedFindings(c *candidate, earlier []*Version) (findings []compat.Finding) {
	reserved := reservedNames(c.content.Metadata)
	if len(earlier) > 0 {
		latest := earlier[len(earlier)-1]
		for _, name := range reservedNames(latest.Metadata) {
			if _, kept := slices.BinarySearch(reserved, name); !kept {
				findings = append(findings, compat.Finding{
					Kind: "RESERVED_FIELD_REMOVED", Path: name, Version: latest.Number,
					Message: "the name is no longer reserved", Fix: "keep it in the property " + reservedKey,
				})
			}
		}
	}
	for _, name := range reserved {
		if c.schema.HasTopLevelField(name) {
			findings = append(findings, compat.Finding{
				Kind: "RESERVED_FIELD_USED", Path: name,
				Message: "the property " + reservedKey + " reserves this name", Fix: "give the field another name",
			})
		}
	}
	return findings
}

// findingsInMessage bounds a refusal's text; its Findings has them all.
const findingsInMessage = 10

func incompatible(subject string, level record.Level, findings []compat.Finding) error {
	var b strings.Builder
	fmt.Fprintf(&b, "The schema is incompatible with subject %q (level %s).", subject, level)
	for _, finding := range findings[:min(len(findings), findingsInMessage)] {
		b.WriteString(" " + FindingText(finding))
	}
	if more := len(findings) - findingsInMessage; more > 0 {
		fmt.Fprintf(&b, " And %d more.", more)
	}
	return &Error{Code: CodeIncompatible, Message: b.String(), Findings: findings}
}

// FindingText puts a finding on one line with its kind and the version that it concerns.
func FindingText(f compat.Finding) string {
	if f.Version == 0 {
		return fmt.Sprintf("[%s] %s", f.Kind, f)
	}
	return fmt.Sprintf("[%s, against version %d] %s", f.Kind, f.Version, f)
}
