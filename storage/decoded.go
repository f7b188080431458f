package storage

import (
	"iter"
	"runtime"
	"slices"
	"sync"
)

// decodeChunk is enough records to be worth a goroutine.
const decodeChunk = 128

// Decoded yields each record, in order, with what decode makes of it. That is valid
// until the next one. When there are many records, other cores decode ahead.
func Decoded[T any](records []Record, decode func(Record) T) iter.Seq2[Record, *T] {
	return func(yield func(Record, *T) bool) {
		chunks := slices.Collect(slices.Chunk(records, decodeChunk))
		slots := make([]decodeSlot[T], min(len(chunks), 4*runtime.GOMAXPROCS(0)))
		start := func(i int) {
			if slot := &slots[i%len(slots)]; len(chunks) == 1 {
				slot.fill(chunks[i], decode)
			} else {
				slot.Go(func() { slot.fill(chunks[i], decode) })
			}
		}
		for i := range slots {
			start(i)
			defer slots[i].Wait() // the records' bytes are ours only for now
		}
		for i, chunk := range chunks {
			slot := &slots[i%len(slots)]
			slot.Wait()
			for j, r := range chunk {
				if !yield(r, &slot.values[j]) {
					return
				}
			}
			if later := i + len(slots); later < len(chunks) {
				start(later)
			}
		}
	}
}

type decodeSlot[T any] struct {
	sync.WaitGroup
	values []T
}

func (s *decodeSlot[T]) fill(chunk []Record, decode func(Record) T) {
	s.values = slices.Grow(s.values[:0], len(chunk))
	for _, r := range chunk {
		s.values = append(s.values, decode(r))
	}
}
