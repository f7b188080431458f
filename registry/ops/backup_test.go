package ops

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/text/encoding/unicode"

	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/boltlog"
	"github.com/schemalog/schemalog/storage/kafkalog"
)

func newFolder(t *testing.T) storage.Log {
	log, err := boltlog.Open(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, log.Close()) })
	return log
}

func newTopic(t *testing.T) storage.Log {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	must(t, err)
	t.Cleanup(cluster.Close)
	log, err := kafkalog.Open(t.Context(), kafkalog.Config{Client: []kgo.Opt{kgo.SeedBrokers(cluster.ListenAddrs()...)}, Topic: "t"})
	must(t, err)
	t.Cleanup(func() { must(t, log.Close()) })
	return log
}

func restore(t *testing.T, source Source, target storage.Log) error {
	plan, err := PlanRestore(t.Context(), source)
	if err != nil {
		return err
	}
	return Restore(t.Context(), plan, target)
}

func TestFileKeepsEveryByte(t *testing.T) {
	log := newHistory(t).foreign("\xff\xfe", "\xc3(", null, "", "", null, "\u2028\x00\"\\", "😀\r\n", `\"`, `"\\`).log.without(1)
	clean := backupOf(t, log)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	must(t, err)
	for name, content := range map[string]string{
		"as written":         clean,
		"saved on Windows":   "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n\r\n"),
		"through PowerShell": utf16,
		"with bare CRs":      strings.ReplaceAll(clean, "\n", "\r"),
		"no final line end":  strings.TrimSpace(clean),
	} {
		if got, err := readAll(t, fileWith(t, content)); err != nil || !reflect.DeepEqual(got, log) {
			t.Errorf("%s: %v\n got %+v\nwant %+v", name, err, got, log)
		}
	}
}

func TestBadFileIsRefused(t *testing.T) {
	whole := backupOf(t, mixedHistory(t).log)
	lines := strings.SplitAfter(whole, "\n")
	for text, content := range map[string]string{
		"without its trailer":      strings.Join(lines[:4], ""),
		"line 3: the backup has":   whole[:len(lines[0])+len(lines[1])+20],
		"its trailer counts":       strings.Replace(whole, lines[2], "", 1),
		"do not match the":         strings.Replace(whole, "FULL", "NONE", 1),
		"more after the":           whole + whole,
		"format version 2":         strings.Replace(whole, `"v":1`, `"v":2`, 1),
		"the file is empty":        "\n",
		"line 1: it is not":        "hello",
		`needs either "value"`:     `{"key":"k","payload":"v"}`,
		`needs either "key"`:       `{"key":{"keytype":"NOOP"},"value":null}`,
		"offset 1 is below 2":      `{"offset":1,"key":"k","value":"v"}` + "\n" + `{"offset":1,"key":"k","value":"v"}`,
		"restore that did not fin": fmt.Sprintf(`{"key":%q,"value":%q}`, restoreKey, `{"v":1,"restore":{"done":false}}`),
	} {
		_, err := PlanRestore(t.Context(), fileWith(t, content))
		expectText(t, err, text)
	}
}

func TestRoundTripThroughBothStores(t *testing.T) {
	h := randomHistory(t, 3)
	head := verify(t, h.log, Head{}).Head
	var source Source = h.log.compacted(false)
	want := dump(stateOf(t, source))
	for _, target := range []storage.Log{newTopic(t), newFolder(t), newTopic(t)} {
		must(t, restore(t, fileWith(t, backupOf(t, source)), target))
		source = Log{Reader: target}
		if state := stateOf(t, source); dump(state) != want || state.Restoring() {
			t.Fatalf("got\n%s\nwant\n%s", dump(state), want)
		}
		if v := verify(t, source, head); !v.Intact || v.Head != head || v.Restored.IsZero() {
			t.Errorf("after a restore: %+v", v)
		}
	}
}

func TestBackupOfState(t *testing.T) {
	state := randomHistory(t, 4).state.Snapshot()
	var out strings.Builder
	report, err := BackupState(state, &out)
	must(t, err)
	target := newFolder(t)
	must(t, restore(t, fileWith(t, out.String()), target))
	if got := dump(stateOf(t, Log{Reader: target})); got != dump(state) || report.Contents != StateOnly {
		t.Errorf("%+v: got\n%s\nwant\n%s", report, got, dump(state))
	}
}

func TestRestoredLogKeepsItsHighestID(t *testing.T) {
	target := newFolder(t)
	must(t, restore(t, newHistory(t).foreignSchema("a", 1, 7, avro("x")).foreign(schemaKey("a", 1), null).log, target))
	restored, err := readAll(t, Log{Reader: target})
	must(t, err)
	if highest := stateOf(t, restored.compacted(false)).HighestID("."); highest != 7 {
		t.Errorf("after compaction the highest ID is %d", highest)
	}
}

func TestRestoreRewritesRedpanda(t *testing.T) {
	sequenced := func(key string, seq int) string {
		return fmt.Sprintf(`%s,"seq":%d,"node":0}`, strings.TrimSuffix(key, "}"), seq)
	}
	log := newHistory(t).foreign(
		sequenced(schemaKey("a", 1), 0), schemaValue("a", 1, 1, avro("x")),
		sequenced(schemaKey("lost", 1), 0), schemaValue("lost", 1, 1, avro("y")),
		sequenced(schemaKey("a", 2), 2), schemaValue("a", 2, 2, avro("y")),
		sequenced(`{"keytype":"DELETE_SUBJECT","subject":"a","magic":0}`, 3), `{"subject":"a"}`,
		sequenced(schemaKey("b", 1), 4), schemaValue("b", 1, 3, avro("z")),
		sequenced(schemaKey("b", 1), 4), null,
		null, "no key",
	).log
	target := newTopic(t)
	must(t, restore(t, log, target))
	if got, want := dump(stateOf(t, Log{Reader: target})), dump(stateOf(t, log)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if text := backupOf(t, Log{Reader: target}); strings.Contains(text, `seq\"`) || !strings.Contains(text, `{\"subject\":\"a\",\"version\":2}`) {
		t.Errorf("a peer could not read this:\n%s", text)
	}
}

// secondPass is a source that reads differently, or fails, once it has been planned.
type secondPass struct {
	first, second records
	err           error
	passes        int
}

func (s *secondPass) Scan(ctx context.Context, deliver func([]storage.Record) error) error {
	if s.passes++; s.passes == 1 {
		return s.first.Scan(ctx, deliver)
	}
	return errors.Join(s.second.Scan(ctx, deliver), s.err)
}

func TestFailedRestoreIsNeverWhole(t *testing.T) {
	log := mixedHistory(t).log
	for text, source := range map[string]Source{
		"unexpected EOF": &secondPass{first: log, second: log, err: io.ErrUnexpectedEOF},
		"differ from":    &secondPass{first: log, second: log[1:]},
	} {
		target := newFolder(t)
		expectText(t, restore(t, source, target), text)
		if !stateOf(t, Log{Reader: target}).Restoring() {
			t.Errorf("%s: the target would be served", text)
		}
		_, err := Backup(t.Context(), Log{Reader: target}, io.Discard)
		expectText(t, err, "did not finish")
	}
}

func TestRestoreLeavesAUsedTargetAlone(t *testing.T) {
	log, target := mixedHistory(t).log, newTopic(t)
	expectText(t, restore(t, newHistory(t).foreign("k", strings.Repeat("x", 2<<20)).log, target), "max.message.bytes")
	must(t, restore(t, log, target))
	before, _ := target.End(t.Context())
	err := restore(t, log, target)
	if after, _ := target.End(t.Context()); !errors.Is(err, ErrNotEmpty) || after != before {
		t.Errorf("got %v, and the end moved from %d to %d", err, before, after)
	}
}

// racingLog has lost offset 1 to compaction, in favour of a record past the end that it first reports.
type racingLog struct {
	storage.Reader
	ends []int64
}

func (l *racingLog) End(context.Context) (end int64, _ error) {
	end, l.ends = l.ends[0], l.ends[1:]
	return end, nil
}

func (l *racingLog) Fault() error { return nil }

func (l *racingLog) Follow(_ context.Context, _ int64, deliver func([]storage.Record, int64) error) error {
	if err := deliver([]storage.Record{{Offset: 0}, {Offset: 2}}, 3); err != nil {
		return err
	}
	return deliver([]storage.Record{{Offset: 3}}, 4)
}

func TestScanOutrunsCompaction(t *testing.T) {
	if got, err := readAll(t, Log{Reader: &racingLog{ends: []int64{3, 4}}}); err != nil || len(got) != 3 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestBackupFileIsReplacedWholeOrNotAtAll(t *testing.T) {
	dir := t.TempDir()
	path, first := filepath.Join(dir, "backup"), backupOf(t, mixedHistory(t).log)
	write := func(text string, failure error) error {
		return WriteBackupFile(path, func(out io.Writer) error {
			_, err := io.WriteString(out, text)
			return errors.Join(err, failure)
		})
	}
	empty := backupOf(t, newHistory(t).foreign(string(barrierKey), null, `{"keytype":"NOOP","magic":0}`, null).log)
	must(t, write(empty, nil))
	must(t, write(first, nil))
	expectText(t, write(empty, nil), "is empty, so the earlier backup")
	expectText(t, write(backupOf(t, records{}), nil), "is empty, so the earlier backup")
	expectText(t, write("half", io.ErrShortWrite), "short write")
	kept, err := os.ReadFile(path)
	must(t, err)
	if entries, _ := os.ReadDir(dir); string(kept) != first || len(entries) != 1 {
		t.Errorf("the folder has %v, and the backup %q", entries, kept)
	}
	must(t, os.WriteFile(path, []byte("notes"), 0o600))
	expectText(t, write(first, nil), "is not a schemalog backup")
}
