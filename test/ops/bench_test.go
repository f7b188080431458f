//go:build integration

package ops_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/ops"
	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/record"
	"github.com/schemalog/schemalog/test/harness"
)

// A madeUpLog registers Avro schemas of 1 KB, five to a subject. If audited, every other record is an audit entry.
type madeUpLog struct {
	records int
	audited bool
}

func (l madeUpLog) Scan(_ context.Context, deliver func([]storage.Record) error) error {
	var previous string
	for id, offset := int32(1), 0; offset < l.records; id++ {
		family, version := (id-1)/5, (id-1)%5+1
		fields := make([]string, 13+version)
		for i := range fields {
			fields[i] = fmt.Sprintf(`{"name":"field_%d","type":["null","string"],"default":null}`, i)
		}
		content := &record.Content{Type: "AVRO", Text: fmt.Sprintf(`{"type":"record","name":"E%d","fields":[%s]}`, family, strings.Join(fields, ","))}
		content.GUID = content.ComputeGUID()
		v := &registry.Version{Subject: fmt.Sprintf("topic-%d-value", family), Number: version, ID: id, Content: content}
		write := []record.Raw{record.Encode(record.Record{
			Kind: record.KindSchema, Subject: v.Subject, Version: version, Schema: &record.Schema{ID: id, Content: content},
		})}
		now := 1_700_000_000_000 + int64(id)
		if l.audited {
			change := registry.Change{Target: record.TargetVersion, Subject: v.Subject, New: v}.Describe()
			entry := (&record.Audit{
				Seq: int64(id), Prev: previous, Time: now, Command: fmt.Sprintf("%026d", id), Principal: "ci", Address: "192.0.2.1", Action: "register",
				Changes: []record.Change{change}, Records: []string{write[0].Digest()},
			}).Seal()
			previous, write = entry.Audit.Hash(), []record.Raw{record.Encode(entry), write[0]}
		}
		for _, raw := range write {
			raw.Offset, raw.Timestamp = int64(offset), now
			if err := deliver([]storage.Record{storage.Record(raw)}); err != nil {
				return err
			}
			offset++
		}
	}
	return nil
}

// BenchmarkCommands times whole commands. Run it with -benchtime 1x.
func BenchmarkCommands(b *testing.B) {
	for _, log := range []madeUpLog{{100_000, true}, {1_000_000, true}, {100_000, false}, {1_000_000, false}} {
		b.Run(fmt.Sprintf("records=%d/audited=%t", log.records, log.audited), func(b *testing.B) {
			dir := b.TempDir()
			file := filepath.Join(dir, "made-up.jsonl")
			harness.Must(b, ops.WriteBackupFile(file, func(out io.Writer) error {
				_, err := ops.Backup(b.Context(), log, out)
				return err
			}))
			var topic *harness.Topic
			restore := func() []string {
				topic = newTopic(b)
				return append([]string{"restore", file}, topic.Flags()...)
			}
			onTopic := func(args ...string) func() []string {
				return func() []string {
					if topic == nil {
						harness.Run(b, restore()...).Expect(b, 0)
					}
					return append(args, topic.Flags()...)
				}
			}
			measure(b, log.records, "restore", restore)
			measure(b, log.records, "audit", onTopic("audit", "--json"))
			measure(b, log.records, "audit-file", func() []string { return []string{"audit", "--json", "--file", file} })
			measure(b, log.records, "verify", onTopic("audit", "--verify"))
			measure(b, log.records, "backup", onTopic("backup", filepath.Join(dir, "backup.jsonl")))
			measure(b, log.records, "doctor", onTopic("doctor"))
		})
	}
}

func measure(b *testing.B, records int, name string, args func() []string) {
	b.Run(name, func(b *testing.B) {
		binary := harness.Binary(b)
		var state *os.ProcessState
		for b.Loop() {
			b.StopTimer()
			var stderr strings.Builder
			cmd := exec.Command(binary, args()...)
			cmd.Stderr = &stderr
			b.StartTimer()
			if err := cmd.Run(); err != nil {
				b.Fatal(err, stderr.String())
			}
			state = cmd.ProcessState
		}
		b.ReportMetric(float64(records*b.N)/b.Elapsed().Seconds(), "records/s")
		b.ReportMetric((state.UserTime() + state.SystemTime()).Seconds(), "cpu-s")
		b.ReportMetric(float64(state.SysUsage().(*syscall.Rusage).Maxrss)/1024, "peak-MB") // Linux counts in KiB
	})
}
