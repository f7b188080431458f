package node

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

// mixedHistory writes to one subject, some of the time as a peer that leaves no audit entry.
func mixedHistory(random *rand.Rand) registry.View {
	engine := registry.NewEngine(registry.Settings{Level: "NONE"})
	log := engine.NewState().Edit()
	for i := range 40 {
		var command registry.Command
		switch n := random.IntN(10); {
		case n < 6:
			text := fmt.Sprintf(`{"type":"fixed","name":"F","size":%d}`, 1+random.IntN(30))
			command.Register = &registry.Register{Subject: "s", Request: registry.Request{Schema: text}}
		case n < 9:
			command.DeleteVersion = &registry.DeleteVersion{Subject: "s", Version: 1 + random.Int32N(12), Permanent: n == 8}
		default:
			command.DeleteSubject = &registry.DeleteSubject{Subject: "s", Permanent: random.IntN(3) == 0}
		}
		state, proposal := log.Snapshot(), engine.Propose(command)
		if _, err := proposal.Decide(state); err != nil {
			continue
		}
		raws, _, _ := proposal.Stage(state.Edit(), registry.Origin{Command: fmt.Sprint(i), Time: 1})
		if len(raws) > 0 && random.IntN(4) == 0 {
			raws = raws[1:]
		}
		for _, raw := range raws {
			log.Apply(record.Decode(raw))
		}
	}
	return registry.View{State: log.Snapshot()}
}

func TestPagesOfATimelineAddUpToTheWhole(t *testing.T) {
	for seed := range uint64(200) {
		v := mixedHistory(rand.New(rand.NewPCG(seed, 0)))
		read := func(limit int) (moments []Moment) {
			for page := (Page{Limit: limit}); ; {
				timeline, err := TimelineOf(t.Context(), v, "s", eventsFor(v, "s", page), page)
				if err != nil {
					t.Fatal(err)
				}
				if moments, page.Before = append(moments, timeline.Moments...), timeline.Next; page.Before == 0 {
					return moments
				}
			}
		}
		whole := read(1000)
		for _, limit := range []int{1, 2, 7} {
			if paged := read(limit); len(whole) == 0 || !reflect.DeepEqual(paged, whole) {
				t.Fatalf("seed %d, pages of %d:\n%+v\nwant\n%+v", seed, limit, paged, whole)
			}
		}
	}
}
