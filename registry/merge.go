package registry

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/schemalog/schemalog/storage/record"
)

// The metadata properties that the registry itself reads.
const (
	versionKey  = "confluent:version"
	reservedKey = "confluent:reserved"
)

// inherit puts the draft's metadata and rules, or else the previous version's,
// between the config's defaults and overrides. It reports whether there are any.
func (d *draft) inherit(config *record.Config, previous *Version) bool {
	if previous != nil {
		d.Metadata, d.RuleSet = cmp.Or(d.Metadata, previous.Metadata), cmp.Or(d.RuleSet, previous.RuleSet)
	}
	d.Metadata = mergeMetadata(mergeMetadata(config.DefaultMetadata, d.Metadata), config.OverrideMetadata)
	d.RuleSet = mergeRuleSets(mergeRuleSets(config.DefaultRuleSet, d.RuleSet), config.OverrideRuleSet)
	return d.Metadata != nil || d.RuleSet != nil
}

func mergeMetadata(under, over *record.Metadata) *record.Metadata {
	if under == nil || over == nil {
		return cmp.Or(under, over)
	}
	merged := record.Metadata{
		Tags:       overlay(under.Tags, over.Tags),
		Properties: overlay(under.Properties, over.Properties),
		Sensitive:  slices.Concat(under.Sensitive, over.Sensitive),
	}
	return merged.Tidy()
}

func overlay[V any](under, over map[string]V) map[string]V {
	merged := make(map[string]V, len(under)+len(over))
	maps.Copy(merged, under)
	maps.Copy(merged, over)
	return merged
}

func withVersion(m *record.Metadata, number int32) *record.Metadata {
	return mergeMetadata(m, &record.Metadata{Properties: map[string]string{versionKey: strconv.Itoa(int(number))}})
}

func withoutVersion(m *record.Metadata) *record.Metadata {
	bare := cmp.Or(m.Tidy(), &record.Metadata{})
	delete(bare.Properties, versionKey)
	return bare
}

// mergeRuleSets lets a later rule replace the one of its name and move to the end.
func mergeRuleSets(under, over *record.RuleSet) *record.RuleSet {
	if under == nil || over == nil {
		return cmp.Or(under, over)
	}
	merge := func(under, over []record.Rule) []record.Rule {
		replaced := make(map[string]bool, len(over))
		for _, rule := range over {
			replaced[rule.Name] = true
		}
		return append(rulesWithout(under, replaced), over...)
	}
	return &record.RuleSet{
		MigrationRules: merge(under.MigrationRules, over.MigrationRules),
		DomainRules:    merge(under.DomainRules, over.DomainRules),
		EncodingRules:  merge(under.EncodingRules, over.EncodingRules),
		EnableAt:       cmp.Or(over.EnableAt, under.EnableAt),
	}
}

func removeRules(rules *record.RuleSet, names []string) *record.RuleSet {
	if rules == nil {
		return nil
	}
	removed := make(map[string]bool, len(names))
	for _, name := range names {
		removed[name] = true
	}
	return &record.RuleSet{
		MigrationRules: rulesWithout(rules.MigrationRules, removed),
		DomainRules:    rulesWithout(rules.DomainRules, removed),
		EncodingRules:  rulesWithout(rules.EncodingRules, removed),
		EnableAt:       rules.EnableAt,
	}
}

func rulesWithout(rules []record.Rule, names map[string]bool) (kept []record.Rule) {
	for _, rule := range rules {
		if !names[rule.Name] {
			kept = append(kept, rule)
		}
	}
	return kept
}

const maxNameLength = 256

// isPlainName holds for the names of rules and of resources.
func isPlainName(name string) bool {
	return name != "" && len([]rune(name)) <= maxNameLength && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
	})
}

func checkRuleSet(rules *record.RuleSet) error {
	if rules == nil {
		return nil
	}
	seen := map[string]bool{}
	for i, rule := range rules.Tidy().All() {
		problem := ruleProblem(rule, i < len(rules.MigrationRules))
		if seen[rule.Name] {
			problem = "has the name of another rule"
		}
		if problem != "" {
			return Errorf(CodeInvalidRuleSet, "The rule %.80q %s.", rule.Name, problem)
		}
		seen[rule.Name] = true
	}
	return nil
}

func ruleProblem(rule record.Rule, inMigrations bool) string {
	migrates := rule.Mode == record.Upgrade || rule.Mode == record.Downgrade || rule.Mode == record.UpDown
	switch {
	case !isPlainName(rule.Name) || rule.Name[0] == '-' || unicode.IsDigit([]rune(rule.Name)[0]):
		return "needs a name of up to 256 letters, digits, _ and -, beginning with a letter or _"
	case rule.Type == "":
		return "needs a type, such as CEL"
	case inMigrations && !migrates:
		return "is a migration rule, so its mode must be UPGRADE, DOWNGRADE or UPDOWN"
	case !inMigrations && migrates:
		return "is not a migration rule, so its mode must be WRITE, READ or WRITEREAD"
	case rule.Mode != record.WriteRead && rule.Mode != record.UpDown && strings.Contains(rule.OnSuccess+rule.OnFailure, ","):
		return "names two actions, which only the modes WRITEREAD and UPDOWN can use"
	}
	return ""
}
