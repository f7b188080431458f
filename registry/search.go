package registry

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/storage/record"
)

// A Search selects live subjects. Its empty fields select all.
type Search struct {
	// Text is an ID, or part of the name of a subject or of a field in its latest version, in any letter case.
	Text    string
	Type    compat.Type
	Level   compat.Level
	Context string
	// After is the last name of the page before.
	After string
	Limit int
}

// A Hit is a subject that a search found.
type Hit struct {
	Latest   *Version
	Versions int
	Level    compat.Level
	// WithID is the version that has the ID, and Field the field that has the name, where that is why it was found.
	WithID *Version
	Field  string
}

// Search returns one page of hits by name, and whether another follows.
func (v View) Search(q Search) (hits []Hit, more bool) {
	wanted := strings.ToLower(strings.TrimSpace(q.Text))
	id, notID := strconv.ParseInt(wanted, 10, 32)
	subjects := func(yield func(string, *subject) bool) { v.subjects.Ascend(q.After, yield) }
	if notID == nil {
		// Digits in a name would bury the one subject that was meant.
		subjects = v.holdersOrNamed(int32(id), wanted)
	}
	// Thousands of subjects may share one large text.
	fields := map[digest]string{}
	for name, sub := range subjects {
		if name <= q.After || sub.live == 0 || q.Context != "" && q.Context != record.ContextOf(name) || !v.sees(name) {
			continue
		}
		hit := Hit{Latest: sub.latest(), Versions: sub.live}
		if q.Type != "" && string(q.Type) != hit.Latest.Type || q.Level != "" && string(q.Level) != string(v.ConfigInScope(name).Level) {
			continue
		}
		if notID == nil {
			hit.WithID = sub.withID(int32(id))
		} else if !containsFold(name, wanted) {
			var searched bool
			if hit.Field, searched = fields[hit.Latest.textDigest]; !searched {
				if hit.Field = v.fieldNamed(hit.Latest, wanted); len(hit.Latest.Text) > worthRemembering {
					fields[hit.Latest.textDigest] = hit.Field
				}
			}
			if hit.Field == "" {
				continue
			}
		}
		if len(hits) == q.Limit {
			return hits, true
		}
		hit.Level = compat.Level(v.ConfigInScope(name).Level)
		hits = append(hits, hit)
	}
	return hits, false
}

// worthRemembering is the length of a text that costs more to search again than to note.
const worthRemembering = 4 << 10

// holdersOrNamed yields, by name, the subjects that have an ID in any context and the one with a name.
func (s *State) holdersOrNamed(id int32, name string) iter.Seq2[string, *subject] {
	names := []string{name}
	for _, c := range withPrefix(s.contexts, "") {
		for holder := range s.holders(c.key(id)) {
			names = append(names, holder.Subject)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return func(yield func(string, *subject) bool) {
		for _, name := range names {
			if sub, ok := s.subjects.Get(name); ok && !yield(name, sub) {
				return
			}
		}
	}
}

// fieldNamed finds a field that a version's own text declares. Only a text that mentions the name is parsed.
func (v View) fieldNamed(version *Version, wanted string) string {
	if !containsFold(version.Text, wanted) {
		return ""
	}
	names, ok := v.engine.fieldNames.get(version.textDigest)
	if !ok {
		parsed, err := v.Parse(version.Subject, version.Content)
		if err != nil {
			return ""
		}
		var own []string
		for _, field := range parsed.Fields() {
			if len(version.References) == 0 || strings.Contains(version.Text, field.Name) {
				own = append(own, field.Name)
			}
		}
		names = strings.Join(own, "\x00")
		v.engine.fieldNames.put(version.textDigest, names, len(names))
	}
	if !containsFold(names, wanted) {
		return ""
	}
	for name := range strings.SplitSeq(names, "\x00") {
		if containsFold(name, wanted) {
			return name
		}
	}
	return ""
}

// commonBytes are those that fill most of a schema, the commonest last.
const commonBytes = `zqjxkwvhbg_cmdfpyosriaulnte ,:"`

// containsFold looks for lower-case text in any case. It jumps between the
// places of the rarest ASCII byte, since a search reads every latest version.
func containsFold(text, lower string) bool {
	at, rank := -1, len(commonBytes)
	for i := range len(lower) {
		if r := strings.IndexByte(commonBytes, lower[i]); lower[i] < 0x80 && r < rank {
			at, rank = i, r
		}
	}
	if at < 0 {
		return strings.Contains(strings.ToLower(text), lower)
	}
	for _, anchor := range slices.Compact([]string{lower[at : at+1], strings.ToUpper(lower[at : at+1])}) {
		for start := 0; start+len(lower) <= len(text); start++ {
			skip := strings.Index(text[start+at:], anchor)
			if start += skip; skip < 0 || start+len(lower) > len(text) {
				break
			}
			if strings.EqualFold(text[start:start+len(lower)], lower) {
				return true
			}
		}
	}
	return false
}

// Outline lists a version's fields, unless some come from a subject that the caller may not read.
func (v View) Outline(version *Version) ([]compat.Field, error) {
	if !v.seesAllOf(version) {
		return nil, Errorf(CodeDenied, "Some fields come from a subject that you may not read.")
	}
	parsed, err := v.Parse(version.Subject, version.Content)
	if err != nil {
		return nil, err
	}
	return parsed.Fields(), nil
}
