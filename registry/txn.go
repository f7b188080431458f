package registry

import (
	"github.com/schemalog/schemalog/storage/record"
)

// A txn gathers the records of one decision. Its state does not show them
// until settle, which only decisions of several steps need.
type txn struct {
	*State
	*Proposal

	records []record.Record
	scratch *Builder
	settled int
}

func (t *txn) emit(r record.Record) { t.records = append(t.records, r) }

func (t *txn) settle() {
	for ; t.settled < len(t.records); t.settled++ {
		if t.scratch == nil {
			t.scratch = t.Edit()
			t.State = t.scratch.State
		}
		r := t.records[t.settled]
		r.Offset = t.next
		t.scratch.Apply(r)
	}
}

// attempt runs a step on top of the ones before it, and keeps its records only if it succeeds.
func (t *txn) attempt(step func(*txn) error) error {
	t.settle()
	inner := t.begin(t.State)
	err := step(inner)
	if err == nil {
		t.records = append(t.records, inner.records...)
	}
	return err
}
