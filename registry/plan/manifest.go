package plan

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v4"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

func isManifestName(name string) bool {
	return strings.EqualFold(name, "schemalog.yaml") || strings.EqualFold(name, "schemalog.yml")
}

// A manifest is a folder's schemalog.yaml. The zero value stands for none.
type manifest struct {
	level     compat.Level
	normalize bool
	ignore    []string
	// subjects are in order of name.
	subjects []mapping
}

// A mapping is what a manifest says of one subject.
type mapping struct {
	subject string
	// file is relative to the folder, with slashes. If it is empty, the subject is a file's name.
	file       string
	level      compat.Level
	references []record.Reference
	// place is "file:line:column".
	place string
}

func (m *manifest) ignores(relative string) bool {
	return slices.ContainsFunc(m.ignore, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, relative) })
}

// A manifestReader gathers every fault, so that one run shows them all.
type manifestReader struct {
	path   string
	faults []error
}

func readManifest(path string) (manifest, error) {
	text, err := readText(path)
	if err != nil {
		return manifest{}, err
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err = decoder.Decode(&document); err == nil {
		err = decoder.Decode(&second)
	}
	r := manifestReader{path: path}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return manifest{}, fmt.Errorf("%s: not valid YAML: %s (look for tabs, non-breaking spaces, and values that need quotes)", path, strings.TrimPrefix(err.Error(), "yaml: "))
	case len(document.Content) == 0:
		return manifest{}, nil
	case len(second.Content) > 0 && !isAbsent(second.Content[0]):
		r.refuse(&second, "a second document begins; remove the ---")
	}
	m := r.manifest(document.Content[0])
	return m, errors.Join(r.faults...)
}

func (r *manifestReader) place(at *yaml.Node) string {
	return fmt.Sprintf("%s:%d:%d", r.path, at.Line, at.Column)
}

func (r *manifestReader) refuse(at *yaml.Node, format string, args ...any) {
	r.faults = append(r.faults, fmt.Errorf("%s: %s", r.place(at), fmt.Sprintf(format, args...)))
}

func isAbsent(node *yaml.Node) bool { return node == nil || node.ShortTag() == "!!null" }

func unaliased(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

// members reads a mapping. Known, unless empty, lists its keys, which match in any letter case.
func (r *manifestReader) members(node *yaml.Node, known ...string) map[string]*yaml.Node {
	members := map[string]*yaml.Node{}
	if isAbsent(node) {
		return members
	}
	if node.Kind != yaml.MappingNode {
		r.refuse(node, "expected lines of the form KEY: VALUE")
		return members
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key := r.text(pair[0])
		if len(known) > 0 {
			key = strings.ToLower(key)
		}
		switch {
		case len(known) > 0 && !slices.Contains(known, key):
			r.refuse(pair[0], "unknown key %q; the keys here are %s", pair[0].Value, strings.Join(known, ", "))
		case members[key] != nil:
			r.refuse(pair[0], "%q is given twice", key)
		default:
			members[key] = unaliased(pair[1])
		}
	}
	return members
}

func (r *manifestReader) text(node *yaml.Node) string {
	if isAbsent(node) {
		return ""
	}
	if node = unaliased(node); node.Kind != yaml.ScalarNode {
		r.refuse(node, "expected a single value")
	}
	return strings.TrimSpace(node.Value)
}

func (r *manifestReader) filePath(node *yaml.Node) string {
	if text := r.text(node); text != "" {
		return path.Clean(strings.ReplaceAll(text, `\`, "/"))
	}
	return ""
}

func (r *manifestReader) level(node *yaml.Node) compat.Level {
	level, ok := compat.ParseLevel(r.text(node))
	if !ok && level != "" {
		r.refuse(node, "%q is not a level; use one of %v", node.Value, compat.Levels())
	}
	return level
}

func (r *manifestReader) manifest(root *yaml.Node) manifest {
	top := r.members(root, "level", "normalize", "ignore", "subjects")
	m := manifest{level: r.level(top["level"]), ignore: r.patterns(top["ignore"])}
	if node := top["normalize"]; node != nil && node.Decode(&m.normalize) != nil {
		r.refuse(node, "normalize is true or false")
	}
	subjects := r.members(top["subjects"])
	for _, subject := range slices.Sorted(maps.Keys(subjects)) {
		m.subjects = append(m.subjects, r.mapping(subject, subjects[subject]))
	}
	return m
}

func (r *manifestReader) patterns(node *yaml.Node) (patterns []string) {
	if isAbsent(node) {
		return nil
	}
	items := node.Content
	if node.Kind != yaml.SequenceNode {
		items = []*yaml.Node{node}
	}
	for _, item := range items {
		pattern := r.filePath(item)
		if !doublestar.ValidatePattern(pattern) {
			r.refuse(item, "%q is not a valid pattern", pattern)
		}
		// As in .gitignore, a pattern without a slash matches at any depth.
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		patterns = append(patterns, strings.TrimPrefix(pattern, "/"))
	}
	return patterns
}

func (r *manifestReader) mapping(subject string, node *yaml.Node) mapping {
	m := mapping{subject: record.Canonical(subject), place: r.place(node)}
	if registry.IsContext(m.subject) {
		r.refuse(node, "%q is not the name of a subject", subject)
	}
	if node.Kind == yaml.ScalarNode {
		m.file = r.filePath(node)
		return m
	}
	fields := r.members(node, "file", "level", "references")
	m.file, m.level = r.filePath(fields["file"]), r.level(fields["level"])
	references := r.members(fields["references"])
	for _, name := range slices.Sorted(maps.Keys(references)) {
		subject, version, err := ParseVersioned(r.text(references[name]))
		if err != nil {
			r.refuse(references[name], "%v", err)
		}
		m.references = append(m.references, record.Reference{Name: name, Subject: subject, Version: cmp.Or(version, registry.Latest)})
	}
	return m
}

// ParseVersioned reads SUBJECT@NUMBER, SUBJECT@latest, or SUBJECT with version 0.
// A subject whose own name ends like a version is written with a last @.
func ParseVersioned(text string) (subject string, version int32, err error) {
	subject = text
	if at := strings.LastIndexByte(text, '@'); at >= 0 {
		if suffix := text[at+1:]; suffix == "" {
			subject = text[:at]
		} else if strings.EqualFold(suffix, "latest") || strings.Trim(suffix, "+-0123456789") == "" {
			subject = text[:at]
			version, err = registry.ParseVersion(suffix)
		}
	}
	if subject == "" {
		return "", 0, fmt.Errorf("%q names no subject; write SUBJECT or SUBJECT@VERSION", text)
	}
	return subject, version, err
}
