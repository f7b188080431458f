package replica

import (
	"runtime"
	"strings"
	"testing"
	"weak"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

func TestRecentChangesLetGoOfDeletedSchemas(t *testing.T) {
	const textBytes = 64 << 10
	var r recent
	r.keep(make([]registry.Change, recentBytes/changeBytes))
	text := strings.Repeat("x", textBytes)
	var deleted []weak.Pointer[registry.Version]
	for range 1000 {
		old := &registry.Version{Content: &record.Content{Text: text}}
		deleted = append(deleted, weak.Make(old))
		r.keep([]registry.Change{{Old: old}})
	}
	runtime.GC()
	held := 0
	for _, version := range deleted {
		if version.Value() != nil {
			held += textBytes
		}
	}
	if len(r.changes) == 0 || held > 2*recentBytes+textBytes {
		t.Errorf("%d changes hold %d bytes of deleted schemas", len(r.changes), held)
	}
}
