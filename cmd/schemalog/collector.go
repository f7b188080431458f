package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The garbage that may gather between two collections. Go's default lets the
// heap double, but a registry's heap is mostly schema text that never dies.
const (
	replayHeadroom  = 24 << 20
	servingHeadroom = 96 << 20
	// leastPercent keeps the collector's share of the time level as a heap grows large.
	leastPercent = 15
)

// paceCollector sets the collector's target anew after each collection, unless GOGC is set.
func paceCollector(serving func() bool) {
	if os.Getenv("GOGC") != "" {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live, headroom := max(sample[0].Value.Uint64(), 4<<20), uint64(replayHeadroom)
	if serving() {
		headroom = min(max(live, replayHeadroom), servingHeadroom)
	}
	debug.SetGCPercent(max(int(100*headroom/live), leastPercent))
	// Nothing keeps this object, so the next collection runs its cleanup.
	runtime.AddCleanup(new([32]byte), paceCollector, serving)
}
