package replica

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/record"
)

func TestAReaderThatTheCleanerOvertookReplaysBeforeBelievingInAReusedID(t *testing.T) {
	at := func(offset int64, subject string, id int32, text string) storage.Record {
		return storage.Record(record.Encode(record.Record{
			Offset: offset, Kind: record.KindSchema, Subject: subject, Version: 1,
			Schema: &record.Schema{ID: id, Content: &record.Content{Type: "AVRO", Text: text}},
		}))
	}
	// Offset 1 held the tombstone that freed ID 1, until offset 3 superseded it.
	first, compacted := at(0, "a", 1, `"int"`), []storage.Record{at(2, "b", 1, `"long"`), at(3, "a", 9, `"float"`), at(4, "c", 9, `"bytes"`)}
	f := newFollower(registry.NewEngine(registry.Settings{}), slog.New(slog.DiscardHandler), true)
	f.sawEnd(1)
	if err := f.ingest([]storage.Record{first}, 1); err != nil {
		t.Fatal(err)
	}
	if err := f.ingest(compacted, 5); !errors.Is(err, storage.ErrStale) {
		t.Fatalf("reading on gave %v", err)
	}
	f.restart()
	f.sawEnd(5)
	if err := f.ingest(compacted, 5); err != nil {
		t.Fatalf("the replay gave %v", err)
	}
	if state := f.published.Load().state; state.Version("b", 1, false) == nil || state.Counts().Skipped != 1 {
		t.Errorf("b has %v, and %d records were skipped", state.Versions("b"), state.Counts().Skipped)
	}
}
