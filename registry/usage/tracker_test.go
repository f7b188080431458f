package usage

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry"
)

var (
	alice = Identify("alice", "10.0.0.1", "curl")
	bob   = Identify("", "10.0.0.2", "python")
)

// frozen returns a tracker whose clock moves only by pass, which also ticks it.
func frozen() (t *Tracker, pass func(time.Duration)) {
	t = NewTracker()
	start, elapsed := time.Now().Truncate(time.Second), time.Duration(0)
	t.now = func() time.Time { return start.Add(elapsed) }
	return t, func(d time.Duration) {
		elapsed += d
		t.tick(elapsed)
	}
}

// reportOn asks about a subject whose versions, from 1 up, have these IDs.
func reportOn(t *Tracker, subject string, ids ...int32) Report {
	var versions []*registry.Version
	for i, id := range ids {
		versions = append(versions, &registry.Version{Subject: subject, Number: int32(i + 1), ID: id})
	}
	return t.Report(subject, versions)
}

func listed(sightings []Sighting) string {
	var lines []string
	for _, s := range sightings {
		lines = append(lines, fmt.Sprint(s.Caller, " v", s.Version, s.Kinds, s.IDOnly))
	}
	return strings.Join(lines, "; ")
}

func byID(id int) Use {
	return Use{Kind: FetchedByID, Subject: "some-holder", Version: 1, ID: int32(id)}
}

func TestAReportHasEachUseOfTheSubjectAndNoOther(t *testing.T) {
	tracker, pass := frozen()
	tracker.Saw(alice, Use{Registered, "orders", 2, 8, true})
	pass(time.Second)
	tracker.Saw(alice, Use{LookedUp, "orders", 2, 8, true})
	tracker.Saw(bob, byID(7))
	tracker.Saw(bob, Use{FetchedByID, "orders", 2, 8, true})
	tracker.Saw(bob, Use{Registered, "other", 1, 7, true})
	tracker.Saw(alice, Use{FetchedByID, ":.dev:orders", 1, 7, false})
	tracker.Saw(bob, Use{Registered, "orders", 1, 3, true}) // before the subject was deleted and made anew

	report := reportOn(tracker, "orders", 7, 8)
	if got, want := listed(report.Producers), "alice v2 [looked-up registered] false"; got != want {
		t.Errorf("producers: %s", got)
	}
	if got, want := listed(report.Consumers), "10.0.0.2 (python) v2 [fetched-by-id] false; 10.0.0.2 (python) v1 [fetched-by-id] true"; got != want {
		t.Errorf("consumers: %s", got)
	}
	if got := listed(reportOn(tracker, ":.dev:orders", 7).Consumers); got != "alice v1 [fetched-by-id] true" {
		t.Errorf("in a context: %s", got)
	}
	if silent := reportOn(tracker, "unused", 99); !strings.Contains(silent.Notes()[0], "may still use") {
		t.Errorf("silence passes for proof: %q", silent.Notes())
	}
}

func TestLastSeenMovesAndExpires(t *testing.T) {
	tracker, pass := frozen()
	tracker.Saw(bob, byID(1))
	pass(resolution)
	tracker.Saw(bob, byID(1))
	if got := reportOn(tracker, "s", 1).Consumers[0].LastSeen; !got.Equal(tracker.now()) {
		t.Errorf("last seen %v at %v", got, tracker.now())
	}
	if pass(retention + time.Hour - resolution); tracker.Stats() != (Stats{}) {
		t.Errorf("left after the retention: %+v", tracker.Stats())
	}
}

func TestOrdinaryUseIsNeverDropped(t *testing.T) {
	tracker, _ := frozen()
	for id := range 10_000 {
		tracker.Saw(alice, byID(id+1))
	}
	for service := range 2000 {
		for id := range 20 {
			tracker.Saw(Identify("", "10.9.9.9", "service-"+strconv.Itoa(service)), byID(service+id+1))
		}
	}
	if got := tracker.Stats().Sightings; got != 50_000 || tracker.forgot {
		t.Errorf("%d of 50,000 sightings are kept", got)
	}
}

func TestAFloodEvictsOnlyItsSource(t *testing.T) {
	for name, flooder := range map[string]func(int) Caller{
		"one caller at the same address": func(int) Caller { return Identify("", bob.Address, "scanner") },
		"a new name for every request":   func(i int) Caller { return Identify("", "10.6.6.6", strconv.Itoa(i)) },
		"twenty addresses":               func(i int) Caller { return Identify("", "10.6.6."+strconv.Itoa(i%20), "scanner") },
	} {
		t.Run(name, func(t *testing.T) {
			before := heapInUse()
			tracker, pass := frozen()
			tracker.open()
			tracker.Saw(bob, Use{Registered, "orders", 1, 1, true})
			for i := range 100_000 {
				if tracker.Saw(flooder(i), byID(i+2)); i%10_000 == 0 {
					pass(time.Second)
				}
			}
			tracker.Saw(alice, Use{LookedUp, "orders", 1, 1, true})
			report := reportOn(tracker, "orders", 1)
			if len(report.Producers) != 2 || !report.Forgot {
				t.Errorf("producers: %s; notes: %q", listed(report.Producers), report.Notes())
			}
			if used := heapInUse() - before; used > 15<<20 || tracker.Stats().Bytes > tableBytes {
				t.Errorf("%d bytes on the heap for %+v", used, tracker.Stats())
			}
			runtime.KeepAlive(tracker)
		})
	}
}

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestACallerPastItsRoomIsNamedAndHeardAgain(t *testing.T) {
	tracker, pass := frozen()
	for id := range 20_000 {
		tracker.Saw(alice, byID(id+2))
	}
	pass(time.Second)
	tracker.Saw(alice, Use{Registered, "orders", 1, 1, true})
	report := reportOn(tracker, "orders", 1)
	if len(report.Producers) != 1 || !slices.Equal(report.Overflowing, []Caller{alice}) {
		t.Errorf("%+v", report)
	}
}

func TestEverySchemaOfAReaderIsKept(t *testing.T) {
	tracker, pass := frozen()
	for _, text := range []string{`"int"`, `"int"`, `"long"`, strings.Repeat(" ", maxDeclarationBytes)} {
		tracker.Declared(alice, "orders", Declaration{Application: "billing", Type: compat.Avro, Source: compat.Source{Text: text}})
		pass(time.Second)
	}
	var got []string
	for _, r := range reportOn(tracker, "orders").Readers {
		got = append(got, fmt.Sprint(r.Source.Text, r.Superseded))
	}
	if !slices.Equal(got, []string{"false", `"long"true`, `"int"true`}) {
		t.Error(got)
	}
}

func TestADeclaredReaderThatAsksBySubjectIsAConsumer(t *testing.T) {
	tracker := NewTracker()
	tracker.Saw(alice, Use{FetchedVersion, "orders", 1, 1, true})
	tracker.Saw(bob, Use{FetchedVersion, "orders", 1, 1, true})
	tracker.Declared(alice, "orders", Declaration{Application: "billing"})
	if r := reportOn(tracker, "orders", 1); listed(r.Consumers) != "alice v1 [fetched-version] false" || len(r.Producers) != 1 {
		t.Errorf("%+v", r)
	}
}

func TestARepeatedUseDoesNotAllocate(t *testing.T) {
	tracker := NewTracker()
	tracker.Saw(bob, byID(1))
	if n := testing.AllocsPerRun(100, func() { tracker.Saw(bob, byID(1)) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkSaw(b *testing.B) {
	caller := Identify("", "10.20.30.40", "python-httpx2/2.18.4")
	for _, ids := range []int{100, 10_000, 100_000} {
		b.Run(strconv.Itoa(ids), func(b *testing.B) {
			tracker := NewTracker()
			go tracker.Run(b.Context())
			b.ReportAllocs()
			for b.Loop() {
				tracker.Saw(caller, byID(1+rand.IntN(ids)))
			}
		})
	}
}
