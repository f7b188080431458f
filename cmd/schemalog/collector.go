package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/schemalog/schemalog/registry/node/replica"
)

// The garbage that may gather between two collections. Go's default lets the
// heap double, but a registry's heap is mostly schema text that never dies.
const (
	leastHeadroom = 16 << 20
	usualHeadroom = 96 << 20
	// leastPercent keeps the collector's share of the time level as a heap grows large.
	leastPercent = 15
)

// paceCollector sets the collector's target anew after each collection, unless GOGC is set.
func paceCollector(headroom func(liveBytes float64) float64) {
	if os.Getenv("GOGC") != "" {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := float64(max(sample[0].Value.Uint64(), 4<<20))
	debug.SetGCPercent(max(int(100*max(headroom(live), leastHeadroom)/live), leastPercent))
	// Nothing keeps this object, so the next collection runs its cleanup.
	runtime.AddCleanup(new([32]byte), paceCollector, headroom)
}

// bulkHeadroom is for work that makes garbage as fast as it can.
func bulkHeadroom(live float64) float64 { return max(live/2, usualHeadroom) }

// replicaHeadroom lets the memory that the rest of a replay will need hold garbage until then.
func replicaHeadroom(rep *replica.Replica) func(live float64) float64 {
	return func(live float64) float64 {
		if rep.State() != nil {
			return min(live+leastHeadroom, usualHeadroom)
		}
		health := rep.Health()
		toCome := live * float64(health.Lag) / float64(health.Position+1)
		return min(toCome*2/3, bulkHeadroom(live))
	}
}
