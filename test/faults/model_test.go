//go:build integration

package faults

import (
	"fmt"
	"maps"
	"slices"

	"github.com/anishathalye/porcupine"
)

type verb string

const (
	verbRegister     verb = "register"
	verbSoftDelete   verb = "soft-delete"
	verbHardDelete   verb = "hard-delete"
	verbListVersions verb = "list-versions"
	verbSetConfig    verb = "set-config"
	verbDeleteConfig verb = "delete-config"
	verbGetConfig    verb = "get-config"
)

// A call is one request about one subject.
type call struct {
	verb    verb
	subject string
	// text is a schema or a setting. No two calls carry the same.
	text    string
	version int
}

// An answer is what a call got.
type answer struct {
	// unknown marks a write that may take effect at any later time, or never.
	unknown bool
	// code is the error_code, or 0 for a success.
	code     int
	version  int
	versions []version
	setting  string
}

type version struct {
	Version int    `json:"version"`
	Schema  string `json:"schema"`
	Deleted bool   `json:"deleted"`
}

// subjectState is the model of one subject. Its slice is never changed in place.
type subjectState struct {
	versions []version
	setting  string
}

const (
	codeNoSubject      = 40401
	codeNoVersion      = 40402
	codeAlreadyDeleted = 40406
	codeNotYetDeleted  = 40407
	codeNoConfig       = 40408
)

// step returns the state after a call, and the answer that a single registry would give.
func (s subjectState) step(c call) (subjectState, answer) {
	switch c.verb {
	case verbRegister:
		next := 1
		if len(s.versions) > 0 {
			next = s.versions[len(s.versions)-1].Version + 1
		}
		s.versions = append(slices.Clip(s.versions), version{Version: next, Schema: c.text})
		return s, answer{version: next}
	case verbSoftDelete, verbHardDelete:
		return s.delete(c)
	case verbListVersions:
		return s, answer{versions: s.versions}
	case verbSetConfig:
		s.setting = c.text
		return s, answer{setting: c.text}
	default:
		was := s.setting
		if c.verb == verbDeleteConfig {
			s.setting = ""
		}
		if was == "" {
			return s, answer{code: codeNoSubject}
		}
		return s, answer{setting: was}
	}
}

func (s subjectState) delete(c call) (subjectState, answer) {
	i := slices.IndexFunc(s.versions, func(v version) bool { return v.Version == c.version })
	switch {
	case i < 0:
		return s, answer{code: codeNoSubject}
	case c.verb == verbSoftDelete && s.versions[i].Deleted:
		return s, answer{code: codeAlreadyDeleted}
	case c.verb == verbHardDelete && !s.versions[i].Deleted:
		return s, answer{code: codeNotYetDeleted}
	}
	s.versions = slices.Clone(s.versions)
	if s.versions[i].Deleted = true; c.verb == verbHardDelete {
		s.versions = slices.Delete(s.versions, i, i+1)
	}
	return s, answer{version: c.version}
}

func (a answer) matches(want answer) bool {
	if a.code == codeNoVersion || a.code == codeNoConfig {
		a.code = codeNoSubject // the model knows one kind of absence
	}
	return a.unknown || a.code == want.code && a.version == want.version && a.setting == want.setting && slices.Equal(a.versions, want.versions)
}

var registryModel = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		bySubject := map[string][]porcupine.Operation{}
		for _, op := range history {
			subject := op.Input.(call).subject
			bySubject[subject] = append(bySubject[subject], op)
		}
		return slices.Collect(maps.Values(bySubject))
	},
	Init: func() any { return subjectState{} },
	Step: func(state, input, output any) (bool, any) {
		next, want := state.(subjectState).step(input.(call))
		return output.(answer).matches(want), next
	},
	Equal: func(a, b any) bool {
		x, y := a.(subjectState), b.(subjectState)
		return x.setting == y.setting && slices.Equal(x.versions, y.versions)
	},
	DescribeOperation: func(input, output any) string { return fmt.Sprintf("%+v: %+v", input, output) },
}
