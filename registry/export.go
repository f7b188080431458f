package registry

import (
	"cmp"
	"iter"
	"slices"

	"github.com/schemalog/schemalog/storage/record"
)

// Records yields a log that replays to this state, without the audit trail.
// Records of a kind whose time the state does not keep have the timestamp 0.
func (s *State) Records() iter.Seq[record.Record] {
	return func(yield func(record.Record) bool) {
		more := true
		emit := func(r record.Record) bool {
			more = more && yield(r)
			return more
		}
		s.exportSettings(emit)
		for _, v := range s.versionsInLogOrder() {
			r := v.record(v.Deleted)
			if r.Timestamp = v.Timestamp; !emit(r) {
				return
			}
		}
		for _, a := range withPrefix(s.associations, byName) {
			for _, timestamp := range slices.Compact([]int64{a.Created, a.Updated}) {
				emit(record.Record{Timestamp: timestamp, Key: a.Key(), Association: &a.Association})
			}
		}
	}
}

func (s *State) exportSettings(emit func(record.Record) bool) {
	s.contexts.Scan(func(name string, c contextState) bool {
		if c.listed && name != record.DefaultContext {
			emit(record.Record{Kind: record.KindContext, Subject: name})
		}
		return c.highestID == 0 || emit(highestIDRecord(name, c))
	})
	s.configs.Scan(func(scope string, config *record.Config) bool { return emit(configRecord(scope, config)) })
	s.modes.Scan(func(scope string, mode record.Mode) bool { return emit(modeRecord(scope, mode)) })
	s.holds.Scan(func(subject string, holds []record.Hold) bool { return emit(holdRecord(subject, holds)) })
}

func (s *State) versionsInLogOrder() []*Version {
	all := make([]*Version, 0, s.counts.Versions+s.counts.DeletedVersions)
	for _, versions := range s.AllSubjects() {
		all = append(all, versions...)
	}
	slices.SortFunc(all, func(a, b *Version) int { return cmp.Compare(a.Offset, b.Offset) })
	return all
}

// AllConfigs yields every scope that has a config record, by name.
func (s *State) AllConfigs() iter.Seq2[string, *record.Config] { return s.configs.Scan }

// AllModes yields every scope that has a mode record, by name.
func (s *State) AllModes() iter.Seq2[string, record.Mode] { return s.modes.Scan }
