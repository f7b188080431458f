package storage

import (
	"context"
	"errors"
	"testing"
)

func TestDecodedKeepsOrder(t *testing.T) {
	for _, count := range []int{0, 1, decodeChunk, decodeChunk + 1, 100*decodeChunk + 7} {
		records := make([]Record, count)
		for i := range records {
			records[i].Offset = int64(i)
		}
		next := int64(0)
		for r, doubled := range Decoded(records, func(r Record) int64 { return 2 * r.Offset }) {
			if r.Offset != next || *doubled != 2*next {
				t.Fatalf("got %d with %d at %d", r.Offset, *doubled, next)
			}
			next++
		}
		if next != int64(count) {
			t.Errorf("got %d of %d", next, count)
		}
	}
}

func TestMarkWaitEndsWithTheCause(t *testing.T) {
	var m Mark
	go m.Set(2)
	if err := m.Wait(t.Context(), 2); err != nil {
		t.Fatal(err)
	}
	life, stop := context.WithCancelCause(context.Background())
	ctx, cancel := While(t.Context(), life)
	defer cancel()
	stop(ErrLost)
	if err := m.Wait(ctx, 3); !errors.Is(err, ErrLost) {
		t.Errorf("got %v", err)
	}
}
