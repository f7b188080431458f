package auth

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// PolicyFile holds the policy in force. A nil *PolicyFile allows everything.
type PolicyFile struct{ *Reloaded[Policy] }

// OpenPolicy reads a policy file. Run Watch to follow its changes.
func OpenPolicy(path string) (*PolicyFile, error) {
	file, err := NewReloaded(func() (*Policy, error) { return parseFile("policy file", path, ParsePolicy) }, path)
	if err != nil {
		return nil, err
	}
	return &PolicyFile{file}, nil
}

// Fixed returns a holder of a policy that has no file.
func Fixed(p *Policy) *PolicyFile {
	f := &PolicyFile{new(Reloaded[Policy])}
	f.current.Store(p)
	return f
}

// For returns what the caller may do now.
func (f *PolicyFile) For(c Caller) Grants {
	if f == nil {
		return Grants{unrestricted: true}
	}
	return f.Current().For(c)
}

func parseFile[T any](kind, path string, parse func([]byte) (*T, error)) (*T, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", kind, err)
	}
	value, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", kind, path, err)
	}
	return value, nil
}

// ParsePolicy reads a policy from YAML. It refuses whatever it does not
// understand, and its errors name the line.
func ParsePolicy(text []byte) (*Policy, error) {
	root, err := onlyDocument(text)
	if err != nil {
		return nil, err
	}
	r := policyReader{
		policy:  &Policy{byUser: map[string][]grant{}, byGroup: map[string][]grant{}},
		members: map[string][]string{},
	}
	top := r.mapping(root, "groups", "grants", "minimum-levels")
	for group, users := range r.mapping(top["groups"]) {
		for _, user := range r.words(users) {
			r.members[group] = append(r.members[group], r.exact(user))
		}
	}
	for _, entry := range r.list(top["grants"]) {
		r.addGrant(entry)
	}
	for _, entry := range r.list(top["minimum-levels"]) {
		r.addMinimum(entry)
	}
	if top["grants"] == nil {
		r.fail(root, `there is no "grants" list, so nobody could do anything`)
	}
	if r.err != nil {
		return nil, r.err
	}
	for user, own := range r.policy.byUser {
		r.policy.byUser[user] = append(own, r.policy.loggedIn...)
	}
	return r.policy, nil
}

func onlyDocument(text []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var first, second yaml.Node
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return nil, errors.New(`it is empty; give it a "grants" list`)
	} else if err != nil {
		return nil, fmt.Errorf(`%w (indent with spaces, and write a lone star as "*")`, err)
	}
	if err := decoder.Decode(&second); errors.Is(err, io.EOF) {
		return first.Content[0], nil
	} else if err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("line %d: a second YAML document begins; keep the policy in one", second.Line)
}

// policyReader keeps the first error, so that its methods need return none.
type policyReader struct {
	policy  *Policy
	members map[string][]string
	err     error
}

func (r *policyReader) fail(at *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("line %d: %s", at.Line, fmt.Sprintf(format, args...))
	}
}

func (r *policyReader) addGrant(entry *yaml.Node) {
	fields := r.mapping(entry, "users", "groups", "anonymous", "allow", "subjects", "contexts")
	g := grant{allow: r.permissions(entry, fields["allow"]), scope: r.scope(entry, fields)}
	p := r.policy
	users, groups := r.words(fields["users"]), r.words(fields["groups"])
	for _, user := range users {
		if user.Value == "*" {
			p.loggedIn = append(p.loggedIn, g)
		} else {
			name := r.exact(user)
			p.byUser[name] = append(p.byUser[name], g)
		}
	}
	for _, group := range groups {
		name := r.exact(group)
		p.byGroup[name] = append(p.byGroup[name], g)
		for _, user := range r.members[group.Value] {
			p.byUser[user] = append(p.byUser[user], g)
		}
	}
	var anonymous bool
	if n := fields["anonymous"]; n != nil && n.Decode(&anonymous) != nil {
		r.fail(n, `"anonymous" is true or false`)
	}
	if anonymous {
		// Logging in must never take a permission away.
		p.anonymous, p.loggedIn = append(p.anonymous, g), append(p.loggedIn, g)
	} else if len(users)+len(groups) == 0 {
		r.fail(entry, `this grant is to nobody; give it "users", "groups" or "anonymous: true"`)
	}
}

func (r *policyReader) permissions(entry, allow *yaml.Node) Permission {
	var all Permission
	for _, word := range r.words(allow) {
		bit := slices.Index(permissionNames[:], strings.ToLower(word.Value))
		if bit < 0 {
			r.fail(word, "%q is not a permission; use %s", word.Value, strings.Join(permissionNames[:], ", "))
			continue
		}
		all |= 1 << bit
	}
	if all == 0 {
		r.fail(entry, `this grant allows nothing; give it "allow: [read]" or more`)
	}
	return all.withImplied()
}

var levelNames = []string{"BACKWARD", "BACKWARD_TRANSITIVE", "FORWARD", "FORWARD_TRANSITIVE", "FULL", "FULL_TRANSITIVE"}

func (r *policyReader) addMinimum(entry *yaml.Node) {
	fields := r.mapping(entry, "level", "subjects", "contexts")
	level := fields["level"]
	if level == nil {
		r.fail(entry, `this minimum has no "level"`)
		return
	}
	name := strings.ToUpper(level.Value)
	if !slices.Contains(levelNames, name) {
		r.fail(level, "%q cannot be a minimum level; use one of %s", level.Value, strings.Join(levelNames, ", "))
	}
	r.policy.minimums = append(r.policy.minimums, minimum{r.scope(entry, fields), name})
}

func (r *policyReader) scope(entry *yaml.Node, fields map[string]*yaml.Node) scope {
	s := scope{patterns{names: map[string]bool{}}, patterns{names: map[string]bool{}}}
	subjects, contexts := r.words(fields["subjects"]), r.words(fields["contexts"])
	if len(subjects) == 0 {
		r.fail(entry, `"subjects" is missing; list names, prefixes such as "orders-*", or "*" for all`)
	}
	for _, subject := range subjects {
		if strings.HasPrefix(subject.Value, ":.") || strings.HasPrefix(subject.Value, ":*:") {
			r.fail(subject, `%q names a context; put that part under "contexts"`, subject.Value)
		}
		r.addPattern(&s.subjects, subject)
	}
	if n := fields["contexts"]; n == nil {
		s.contexts.names["."] = true
	} else if len(contexts) == 0 {
		r.fail(n, `"contexts" is empty; leave it out to mean the default context`)
	}
	for _, context := range contexts {
		if v := context.Value; v != "*" && (!strings.HasPrefix(v, ".") || strings.Contains(v, ":")) {
			r.fail(context, `%q is not a context; write ".name", "." for the default one, or "*" for all`, v)
		}
		r.addPattern(&s.contexts, context)
	}
	return s
}

func (r *policyReader) addPattern(to *patterns, word *yaml.Node) {
	switch prefix, open := strings.CutSuffix(word.Value, "*"); {
	case strings.Contains(prefix, "*"):
		r.fail(word, "%q: a star can stand only at the end", word.Value)
	case prefix == "":
		to.all = true
	case open:
		to.prefixes = append(to.prefixes, prefix)
	default:
		to.names[prefix] = true
	}
}

func (r *policyReader) exact(word *yaml.Node) string {
	if strings.Contains(word.Value, "*") {
		r.fail(word, `%q: users and groups are named in full; only a grant's users can be "*", all who log in`, word.Value)
	}
	return word.Value
}

// mapping returns the entries of n, whose keys must be among known, if any are given.
func (r *policyReader) mapping(n *yaml.Node, known ...string) map[string]*yaml.Node {
	if n == nil {
		return nil
	}
	if n.Kind != yaml.MappingNode {
		r.fail(n, `expected "key: value" entries here`)
		return nil
	}
	entries := map[string]*yaml.Node{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0]
		if len(known) > 0 && !slices.Contains(known, key.Value) {
			r.fail(key, "unknown key %q; the keys here are %s", key.Value, strings.Join(known, ", "))
		}
		if entries[key.Value] != nil {
			r.fail(key, "%q is given twice", key.Value)
		}
		entries[key.Value] = resolved(pair[1])
	}
	return entries
}

func (r *policyReader) list(n *yaml.Node) []*yaml.Node {
	if n == nil {
		return nil
	}
	if n.Kind != yaml.SequenceNode {
		r.fail(n, `expected a list here, each entry after "- "`)
		return nil
	}
	items := make([]*yaml.Node, len(n.Content))
	for i, item := range n.Content {
		items[i] = resolved(item)
	}
	return items
}

// words reads one word or a list of them.
func (r *policyReader) words(n *yaml.Node) []*yaml.Node {
	words := []*yaml.Node{n}
	if n == nil || n.Kind != yaml.ScalarNode {
		words = r.list(n)
	} else if strings.Contains(n.Value, ",") {
		r.fail(n, "%q would be one name; write a list as [a, b]", n.Value)
	}
	for _, word := range words {
		if word.Kind != yaml.ScalarNode || word.Value == "" {
			r.fail(word, "expected a name here")
		}
	}
	return words
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}
