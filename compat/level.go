package compat

import (
	"slices"
	"strings"
)

// A Level says which versions must be able to read each other.
type Level string

// The levels.
const (
	None               Level = "NONE"
	Backward           Level = "BACKWARD"
	BackwardTransitive Level = "BACKWARD_TRANSITIVE"
	Forward            Level = "FORWARD"
	ForwardTransitive  Level = "FORWARD_TRANSITIVE"
	Full               Level = "FULL"
	FullTransitive     Level = "FULL_TRANSITIVE"
)

// Levels lists every level, weakest first.
func Levels() []Level {
	return []Level{None, Backward, Forward, Full, BackwardTransitive, ForwardTransitive, FullTransitive}
}

// ParseLevel reads a level's name in any letter case.
func ParseLevel(name string) (Level, bool) {
	level := Level(strings.ToUpper(name))
	return level, slices.Contains(Levels(), level)
}

// Transitive reports whether the level covers every earlier version, not only the latest.
func (l Level) Transitive() bool { return strings.HasSuffix(string(l), "_TRANSITIVE") }

// Directions lists who must read whom.
func (l Level) Directions() []Direction {
	switch l {
	case Backward, BackwardTransitive:
		return []Direction{NewReadsOld}
	case Forward, ForwardTransitive:
		return []Direction{OldReadsNew}
	case Full, FullTransitive:
		return []Direction{OldReadsNew, NewReadsOld}
	default:
		return nil
	}
}

// Covers reports whether l promises everything that other does.
func (l Level) Covers(other Level) bool {
	for _, direction := range other.Directions() {
		if !slices.Contains(l.Directions(), direction) {
			return false
		}
	}
	return l.Transitive() || !other.Transitive()
}

// Check lists why next may not follow old, whose number is version, at a
// level. Choosing the old versions is left to the caller.
func Check(level Level, next, old Schema, version int32, opts Options) ([]Finding, error) {
	var findings []Finding
	for _, direction := range level.Directions() {
		if next.Type() != old.Type() {
			return []Finding{{
				Kind:    "SCHEMA_TYPE_CHANGED",
				Message: "the format changes from " + string(old.Type()) + " to " + string(next.Type()),
				Fix:     "use a new subject for the new format",
				Version: version,
			}}, nil
		}
		reader, writer := next, old
		if direction == OldReadsNew {
			reader, writer = old, next
		}
		opts.Direction = direction
		found, err := reader.Reads(writer, opts)
		if err != nil {
			return nil, err
		}
		for _, finding := range found {
			finding.Direction, finding.Version = direction, version
			findings = append(findings, finding)
		}
	}
	return findings, nil
}
