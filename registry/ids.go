package registry

import "github.com/tidwall/btree"

// An idTable maps IDs to versions. IDs are mostly dense, so it keeps them in pages,
// under a tree that is small enough to stay in the CPU's cache.
type idTable struct {
	pages *btree.Map[idKey, *idPage]
	count int
}

const idsPerPage = 32

type idPage struct {
	versions [idsPerPage]*Version
	// owner may change the page in place, as with a subject.
	owner *editToken
}

func newIDTable() idTable { return idTable{pages: btree.NewMap[idKey, *idPage](treeDegree)} }

func (t idTable) clone() idTable { return idTable{t.pages.Copy(), t.count} }

// get returns nil for an ID that is not held.
func (t idTable) get(id idKey) *Version {
	if page, ok := t.pages.Get(id / idsPerPage); ok {
		return page.versions[id%idsPerPage]
	}
	return nil
}

func (t idTable) all(yield func(idKey, *Version) bool) {
	t.pages.Scan(func(number idKey, page *idPage) bool {
		for i, v := range page.versions {
			if v != nil && !yield(number*idsPerPage+idKey(i), v) {
				return false
			}
		}
		return true
	})
}

// set stores a version or, given nil, removes one.
func (t *idTable) set(id idKey, v *Version, editor *editToken) {
	page, ok := t.pages.Get(id / idsPerPage)
	if !ok || page.owner != editor {
		page = new(valueOr(page, idPage{}))
		page.owner = editor
		t.pages.Set(id/idsPerPage, page)
	}
	slot := &page.versions[id%idsPerPage]
	if *slot != nil {
		t.count--
	}
	if *slot = v; v != nil {
		t.count++
	} else if page.versions == [idsPerPage]*Version{} {
		t.pages.Delete(id / idsPerPage)
	}
}
