package ops

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/record"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// records is a log in memory.
type records []storage.Record

func (rs records) Scan(_ context.Context, deliver func([]storage.Record) error) error {
	for chunk := range slices.Chunk(rs, 3) {
		if err := deliver(chunk); err != nil {
			return err
		}
	}
	return nil
}

// compacted does what Kafka does to the whole log, in the end.
func (rs records) compacted(keepTombstones bool) records {
	last := map[string]int64{}
	for _, r := range rs {
		last[string(r.Key)] = r.Offset
	}
	return slices.DeleteFunc(slices.Clone(rs), func(r storage.Record) bool {
		return last[string(r.Key)] != r.Offset || r.Value == nil && !keepTombstones
	})
}

func (rs records) without(offsets ...int64) records {
	return slices.DeleteFunc(slices.Clone(rs), func(r storage.Record) bool { return slices.Contains(offsets, r.Offset) })
}

// entry returns the record of the audit entry with that number.
func (rs records) entry(seq int) storage.Record {
	return rs[slices.IndexFunc(rs, func(r storage.Record) bool { return bytes.Contains(r.Key, fmt.Appendf(nil, "audit.%d.", seq)) })]
}

// A history writes a log as a leader does, or as another writer would, a second apart.
type history struct {
	t     testing.TB
	log   records
	state *registry.Builder
	now   int64
}

func newHistory(t testing.TB) *history {
	return &history{t: t, state: newBuilder(registry.Settings{}), now: 1_700_000_000_000}
}

func (h *history) try(principal string, command registry.Command) error {
	h.now += 1000
	proposal := h.state.Engine().Propose(command)
	if _, err := proposal.Decide(h.state.State); err != nil {
		return err
	}
	raws, _, err := proposal.Stage(h.state, registry.Origin{Principal: principal, Address: "192.0.2.1", Time: h.now})
	for _, raw := range raws {
		raw.Offset = int64(len(h.log))
		h.log = append(h.log, storage.Record(raw))
	}
	return err
}

func (h *history) do(principal string, commands ...registry.Command) *history {
	h.t.Helper()
	for _, command := range commands {
		must(h.t, h.try(principal, command))
	}
	return h
}

const null = "<null>"

// foreign appends keys and values in turn.
func (h *history) foreign(keysAndValues ...string) *history {
	bytesOf := func(text string) []byte {
		if text == null {
			return nil
		}
		return append([]byte{}, text...)
	}
	for pair := range slices.Chunk(keysAndValues, 2) {
		h.now += 1000
		r := storage.Record{Offset: int64(len(h.log)), Timestamp: h.now, Key: bytesOf(pair[0]), Value: bytesOf(pair[1])}
		h.log = append(h.log, r)
		h.state.Apply(decode(r))
	}
	return h
}

func schemaKey(subject string, version int) string {
	return fmt.Sprintf(`{"keytype":"SCHEMA","subject":%q,"version":%d,"magic":1}`, subject, version)
}

func schemaValue(subject string, version, id int, text string, more ...string) string {
	return fmt.Sprintf(`{"subject":%q,"version":%d,"id":%d,"schema":%q%s}`, subject, version, id, text, strings.Join(more, ""))
}

func (h *history) foreignSchema(subject string, version, id int, text string, more ...string) *history {
	return h.foreign(schemaKey(subject, version), schemaValue(subject, version, id, text, more...))
}

func (h *history) foreignConfig(subject, value string) *history {
	return h.foreign(string(record.Key{Kind: record.KindConfig, Subject: subject}.Bytes()), value)
}

func avro(field string) string {
	return `{"type":"record","name":"R","fields":[{"name":"` + field + `","type":"int","default":0}]}`
}

func register(subject, field string) registry.Command {
	return registry.Command{Register: &registry.Register{Subject: subject, Request: registry.Request{Schema: avro(field)}}}
}

func setLevel(scope, level string) registry.Command {
	return registry.Command{SetConfig: &registry.SetConfig{Scope: scope, Patch: registry.ConfigPatch{Level: registry.SetTo(level)}}}
}

func deleteSubject(subject string, permanent bool) registry.Command {
	return registry.Command{DeleteSubject: &registry.DeleteSubject{Subject: subject, Permanent: permanent}}
}

// randomHistory tries a hundred writes, of which the registry refuses some.
func randomHistory(t testing.TB, seed uint64) *history {
	h, random := newHistory(t), rand.New(rand.NewPCG(seed, 0))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 100 {
		subject, version := pick("a", "b", ":.dev:a"), random.Int32N(3)+1
		commands := []registry.Command{
			register(subject, pick("u", "v", "w")), register(subject, pick("x", "y", "z")), register(subject, pick("p", "q")),
			setLevel(pick(subject, "", ":.dev:"), pick("NONE", "FULL")),
			deleteSubject(subject, random.IntN(2) == 0),
			{DeleteVersion: &registry.DeleteVersion{Subject: subject, Version: version, Permanent: random.IntN(2) == 0}},
			{DeleteConfig: &registry.DeleteConfig{Scope: subject}},
			{SetMode: &registry.SetMode{Scope: subject, Mode: registry.SetTo(pick("READWRITE", "READWRITE", "IMPORT"))}},
			{DeleteMode: &registry.DeleteMode{Scope: subject}},
			{Rollback: &registry.Rollback{Subject: subject, To: version}},
			{Release: &registry.Release{Subject: subject}},
		}
		_ = h.try(pick("ann", "bob", ""), commands[random.IntN(len(commands))])
	}
	return h
}

func fileWith(t *testing.T, content string) File {
	path := filepath.Join(t.TempDir(), "backup.jsonl")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return File{Path: path}
}

func backupOf(t *testing.T, source Source) string {
	t.Helper()
	var out strings.Builder
	_, err := Backup(t.Context(), source, &out)
	must(t, err)
	return out.String()
}

func readAll(t *testing.T, source Source) (all records, err error) {
	err = each(t.Context(), source, func(r storage.Record) error {
		all = append(all, cloneRecord(r))
		return nil
	})
	return all, err
}

func stateOf(t *testing.T, source Source) *registry.State {
	t.Helper()
	state := newBuilder(registry.Settings{})
	must(t, each(t.Context(), source, func(r storage.Record) error {
		state.Apply(decode(r))
		return nil
	}))
	return state.Snapshot()
}

// dump spells out all that a state holds, but for its offsets and audit trail.
func dump(s *registry.State) string {
	var out strings.Builder
	for r := range s.Records() {
		raw := record.Encode(r)
		fmt.Fprintf(&out, "%d %s %s\n", raw.Timestamp, raw.Key, raw.Value)
	}
	return out.String()
}

func expectText(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}
