package jsonschema

import "slices"

func (w *walk) compareCombinations(writer, reader *shape) {
	report := func(r *rule) {
		d := difference{rule: r, reader: reader.node}
		if !w.inTrial {
			d.was, d.now = writer.describe(), reader.describe()
		}
		w.report(d)
	}
	if !mayBecome(writer, reader) {
		report(combinationChanged)
		return
	}
	w.spend(len(writer.members) + len(reader.members))
	m := matching{walk: w, writers: distinct(writer.members), readers: distinct(reader.members)}
	switch {
	case len(m.writers) < len(m.readers) && reader.criterion == kwAllOf:
		report(productExtended)
	case len(m.writers) > len(m.readers) && writer.criterion != kwAllOf:
		report(sumNarrowed)
	}
	if w.done() || m.coversSmallerSide() {
		return
	}
	// What keeps two members apart says more than that they are apart.
	before := len(w.found)
	if was, now := m.closestUnmatched(); was != nil && !w.inTrial {
		w.compare(was, now)
	}
	if len(w.found) == before {
		report(membersChanged)
	}
}

func mayBecome(writer, reader *shape) bool {
	fromOne, toOne := len(writer.members) == 1, len(reader.members) == 1
	return writer.criterion == reader.criterion || reader.criterion == kwAnyOf ||
		fromOne && (toOne || reader.criterion == kwOneOf) || toOne && writer.criterion == kwAllOf
}

func distinct(members []*shape) []*shape {
	seen := make(map[uint64]bool, len(members))
	return slices.DeleteFunc(slices.Clone(members), func(member *shape) bool {
		repeated := seen[member.id]
		seen[member.id] = true
		return repeated
	})
}

// A matching pairs as many writers as it can with readers of their own. It
// compares two members only when it must, so an ordinary change is linear.
type matching struct {
	*walk
	writers, readers []*shape
	// partner holds each reader's writer, or -1.
	partner []int
	matched []bool
	// edges holds the comparisons made, a row for each writer that needed a search.
	edges [][]edge
}

type edge uint8

const (
	untried edge = iota
	fits
	clashes
)

func (m *matching) coversSmallerSide() bool {
	m.partner = slices.Repeat([]int{-1}, len(m.readers))
	m.matched = make([]bool, len(m.writers))
	m.edges = make([][]edge, len(m.writers))
	missing := min(len(m.writers), len(m.readers))
	twins := make(map[uint64]int, len(m.readers))
	for j, reader := range m.readers {
		twins[reader.id] = j
	}
	for i, writer := range m.writers {
		j, ok := twins[writer.id]
		if !ok {
			j = i
		}
		if j < len(m.readers) && m.partner[j] < 0 && m.passes(writer, m.readers[j]) {
			m.partner[j], m.matched[i] = i, true
			missing--
		}
	}
	// Only the surplus of the writers may stay single.
	spare := max(len(m.writers)-len(m.readers), 0)
	for i := 0; i < len(m.writers) && missing > 0 && spare >= 0 && m.err == nil; i++ {
		if m.matched[i] {
			continue
		}
		if m.matched[i] = m.place(i, make([]bool, len(m.readers))); m.matched[i] {
			missing--
		} else {
			spare--
		}
	}
	return missing == 0
}

// place finds writer i a free reader, or one whose writer can move on.
func (m *matching) place(i int, visited []bool) bool {
	m.spend(len(m.readers) / 16)
	for _, free := range []bool{true, false} {
		for j := 0; j < len(m.readers) && m.err == nil; j++ {
			if visited[j] || (m.partner[j] < 0) != free || !m.fits(i, j) {
				continue
			}
			if visited[j] = true; free || m.place(m.partner[j], visited) {
				m.partner[j] = i
				return true
			}
		}
	}
	return false
}

func (m *matching) fits(i, j int) bool {
	if m.edges[i] == nil {
		m.edges[i] = make([]edge, len(m.readers))
	}
	if m.edges[i][j] == untried {
		m.edges[i][j] = clashes
		if m.passes(m.writers[i], m.readers[j]) {
			m.edges[i][j] = fits
		}
	}
	return m.edges[i][j] == fits
}

// closestUnmatched returns the first single writer, with the first single reader of its sort.
func (m *matching) closestUnmatched() (writer, reader *shape) {
	writer = m.writers[slices.Index(m.matched, false)]
	for j, reader := range m.readers {
		if m.partner[j] < 0 && reader.followed().sort == writer.followed().sort {
			return writer, reader
		}
	}
	return nil, nil
}
