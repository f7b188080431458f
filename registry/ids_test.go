package registry

import (
	"maps"
	"math/rand/v2"
	"testing"
)

func TestEachCopyOfAnIDTableKeepsItsOwnIDs(t *testing.T) {
	const ids = 3 * idsPerPage
	random := rand.New(rand.NewPCG(1, 2))
	table, model := newIDTable(), map[idKey]*Version{}
	var tables []idTable
	var models []map[idKey]*Version
	for round := range 60 {
		editor := new(editToken)
		for range 40 {
			id := idKey(random.IntN(ids))
			// The later rounds only remove, which empties the pages.
			if delete(model, id); round < 30 && random.IntN(3) > 0 {
				model[id] = &Version{ID: int32(id)}
			}
			table.set(id, model[id], editor)
		}
		tables, models = append(tables, table.clone()), append(models, maps.Clone(model))
	}
	for round, table := range tables {
		for id := range idKey(ids) {
			if table.get(id) != models[round][id] || table.count != len(models[round]) {
				t.Fatalf("round %d has %v for ID %d, and counts %d of %d", round, table.get(id), id, table.count, len(models[round]))
			}
		}
	}
	if table.pages.Len() != 0 {
		t.Errorf("%d pages are left for %d IDs", table.pages.Len(), len(model))
	}
}
