package replica_test

import (
	"fmt"
	"sync/atomic"
	"testing"
)

// BenchmarkWrite includes the in-process broker's work.
func BenchmarkWrite(b *testing.B) {
	k := newKafka(b)
	leader := k.start().leading()
	follower := k.start().following()
	leader.register("known", 0)
	var serial atomic.Int64
	fresh := func() (string, int) { n := int(serial.Add(1)); return fmt.Sprint("s", n), n }
	for _, load := range []struct {
		name    string
		on      *running
		clients int
		next    func() (subject string, schema int)
	}{
		{"new/1", leader, 1, fresh},
		{"new/32", leader, 32, fresh},
		{"forwarded/32", follower, 32, fresh},
		{"repeat/32", follower, 32, func() (string, int) { return "known", 0 }},
	} {
		b.Run(load.name, func(b *testing.B) {
			b.ReportAllocs()
			var done atomic.Int64
			inParallel(load.clients, func(int) {
				for done.Add(1) <= int64(b.N) {
					subject, n := load.next()
					if _, err := load.on.try(registering(subject, schema(n))); err != nil {
						b.Error(err)
						return
					}
				}
			})
		})
	}
}
