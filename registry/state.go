package registry

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/btree"

	"github.com/schemalog/schemalog/storage/record"
)

// A State is the registry at one point of its log. Nothing reachable from it may be changed.
type State struct {
	engine *Engine
	// next is the offset after the last record applied.
	next int64

	subjects *btree.Map[string, *subject]
	contexts *btree.Map[string, contextState]
	configs  *btree.Map[string, *record.Config]
	modes    *btree.Map[string, record.Mode]
	holds    *btree.Map[string, []record.Hold]
	// associations holds each one under three keys; see [Association.indexKeys].
	associations *btree.Map[string, *Association]
	index
	trail

	// spellings lists, for a key that is or was spelled in an older way, the
	// raw keys that still have a value in the log.
	spellings *btree.Map[string, []string]
	// shadowed holds, by raw key, the records skipped for reusing an ID.
	shadowed *btree.Map[string, record.Record]

	liveNames *nameList
	// astralNames means that Java's order of the subjects may not be the tree's.
	astralNames bool
	counts      Counts
	problems    []Problem
	restoring   bool
}

// Counts size up a state.
type Counts struct {
	// Subjects have a live version. IDs counts the soft-deleted too.
	Subjects        int `json:"subjects"`
	Versions        int `json:"versions"`
	DeletedVersions int `json:"deletedVersions"`
	IDs             int `json:"ids"`
	// Skipped counts the records that could not be used.
	Skipped int `json:"skipped"`
}

// A Version is one stored version of a subject.
type Version struct {
	Subject string
	Number  int32
	ID      int32
	*record.Content
	// Timestamp and Offset are those of the version's latest record.
	Timestamp, Offset int64
	Deleted           bool

	// deletedByMarker means that the version's own record still says that it is live.
	deletedByMarker bool
	textDigest      digest
}

type subject struct {
	// versions ascend, and are never empty.
	versions []*Version
	live     int
	// owner may change the subject in place; no published state holds it yet.
	owner *editToken
}

type contextState struct {
	// number keeps the contexts apart in the ID index.
	number uint32
	listed bool
	// highestID is the highest ever seen, and markedID that which a record of ours protects from compaction.
	highestID, markedID int32
}

// NewState returns the state of an empty log.
func (e *Engine) NewState() *State {
	s := &State{
		engine:       e,
		subjects:     btree.NewMap[string, *subject](treeDegree),
		contexts:     btree.NewMap[string, contextState](treeDegree),
		configs:      btree.NewMap[string, *record.Config](treeDegree),
		modes:        btree.NewMap[string, record.Mode](treeDegree),
		holds:        btree.NewMap[string, []record.Hold](treeDegree),
		associations: btree.NewMap[string, *Association](treeDegree),
		spellings:    btree.NewMap[string, []string](treeDegree),
		shadowed:     btree.NewMap[string, record.Record](treeDegree),
		index:        newIndex(),
		trail:        newTrail(),
		liveNames:    new(nameList),
	}
	s.contexts.Set(record.DefaultContext, contextState{listed: true})
	return s
}

// treeDegree trades the depth of a look-up against the size of the nodes that a write copies.
const treeDegree = 16

func (s *State) clone() *State {
	s.engine.copying.Lock()
	defer s.engine.copying.Unlock()
	c := *s
	c.subjects, c.contexts, c.associations = s.subjects.Copy(), s.contexts.Copy(), s.associations.Copy()
	c.configs, c.modes, c.holds = s.configs.Copy(), s.modes.Copy(), s.holds.Copy()
	c.spellings, c.shadowed = s.spellings.Copy(), s.shadowed.Copy()
	c.index, c.trail = s.index.clone(), s.trail.clone()
	return &c
}

// Engine returns the engine that the state belongs to.
func (s *State) Engine() *Engine { return s.engine }

// Next is the offset after the last record applied.
func (s *State) Next() int64 { return s.next }

// Restoring reports whether the log ends inside a restore, and so must not be served.
func (s *State) Restoring() bool { return s.restoring }

// Counts sizes up the state.
func (s *State) Counts() Counts {
	counts := s.counts
	counts.IDs = s.firstHolders.count
	return counts
}

// Versions returns a subject's versions in ascending order, the soft-deleted too.
func (s *State) Versions(name string) []*Version {
	if sub, ok := s.subjects.Get(name); ok {
		return sub.versions
	}
	return nil
}

// LiveVersions is [State.Versions] without the soft-deleted.
func (s *State) LiveVersions(name string) []*Version {
	sub, ok := s.subjects.Get(name)
	if !ok {
		return nil
	}
	if sub.live == len(sub.versions) {
		return sub.versions
	}
	return slices.DeleteFunc(slices.Clone(sub.versions), func(v *Version) bool { return v.Deleted })
}

// Version finds a version, or returns nil. [Latest] is always a live one.
func (s *State) Version(name string, number int32, includeDeleted bool) *Version {
	sub, ok := s.subjects.Get(name)
	if !ok {
		return nil
	}
	if number == Latest {
		return sub.latest()
	}
	if i, ok := FindVersion(sub.versions, number); ok && (includeDeleted || !sub.versions[i].Deleted) {
		return sub.versions[i]
	}
	return nil
}

func (sub *subject) latest() *Version {
	return sub.newest(func(v *Version) bool { return !v.Deleted })
}

func (sub *subject) withID(id int32) *Version {
	return sub.newest(func(v *Version) bool { return v.ID == id })
}

func (sub *subject) newest(matches func(*Version) bool) *Version {
	for _, v := range slices.Backward(sub.versions) {
		if matches(v) {
			return v
		}
	}
	return nil
}

// FindVersion gives the place of a number among ascending versions, and whether it is there.
func FindVersion(versions []*Version, number int32) (int, bool) {
	return slices.BinarySearchFunc(versions, number, func(v *Version, n int32) int { return cmp.Compare(v.Number, n) })
}

// AllSubjects yields every subject of every context with its versions, by name.
func (s *State) AllSubjects() iter.Seq2[string, []*Version] {
	return func(yield func(string, []*Version) bool) {
		s.subjects.Scan(func(name string, sub *subject) bool { return yield(name, sub.versions) })
	}
}

// subjectsIn yields the subjects that a scope covers.
func (s *State) subjectsIn(scope string) iter.Seq2[string, *subject] {
	return func(yield func(string, *subject) bool) {
		if !IsContext(scope) {
			if sub, ok := s.subjects.Get(scope); ok {
				yield(scope, sub)
			}
			return
		}
		if scope == GlobalScope {
			scope = ""
		}
		withPrefix(s.subjects, scope)(yield)
	}
}

// hasVersions reports whether a subject, or any subject of a context, has a version.
func (s *State) hasVersions(scope string, includeDeleted bool) bool {
	for _, sub := range s.subjectsIn(scope) {
		if includeDeleted || sub.live > 0 {
			return true
		}
	}
	return false
}

// missing says whether it is the subject or the version that does not exist.
func (s *State) missing(subject string, number int32, includeDeleted bool) error {
	if subject == "" || !s.hasVersions(subject, includeDeleted) {
		return subjectNotFound(subject)
	}
	return versionNotFound(subject, number)
}

// HighestID is the highest ID ever given in a context.
func (s *State) HighestID(context string) int32 {
	c, _ := s.contexts.Get(context)
	return c.highestID
}

// Holds lists the schemas that rollbacks withdrew from a subject.
func (s *State) Holds(subject string) []record.Hold {
	holds, _ := s.holds.Get(subject)
	return holds
}

// candidates yields a subject and then, if it is unqualified, its namesakes in the other listed contexts.
func (s *State) candidates(subject string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !yield(subject) || record.ContextOf(subject) != record.DefaultContext {
			return
		}
		s.contexts.Scan(func(name string, c contextState) bool {
			return !c.listed || name == record.DefaultContext || yield(record.Join(name, subject))
		})
	}
}

func withPrefix[V any](tree *btree.Map[string, V], prefix string) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		tree.Ascend(prefix, func(key string, value V) bool { return strings.HasPrefix(key, prefix) && yield(key, value) })
	}
}
