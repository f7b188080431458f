package avro

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/schemalog/schemalog/compat"
)

// maxValueDepth bounds the nesting of a value, in which unions count too.
const maxValueDepth = 2 * compat.MaxDepth

// maxValues bounds what input of some length may expand to. Nulls, empty
// records and defaults take no room in it.
func maxValues(length int) int { return 250_000 + 16*length }

var errMalformed = errors.New("it ends early or holds a number that is out of range")

// A gauge skims a payload before goavro is let near it. goavro allocates
// whatever count a payload claims, up to 32 GiB for five bytes, recurses
// without limit, and cuts an int that is too large.
type gauge struct {
	rest          []byte
	values, limit int
	err           error
}

func checkPayload(n *node, payload []byte) error {
	g := gauge{rest: payload, limit: maxValues(len(payload))}
	g.value(n, 0)
	return g.err
}

func (g *gauge) value(n *node, depth int) {
	if g.values++; g.values > g.limit {
		g.fail(&compat.LimitError{What: "the values in a payload of this size", Limit: g.limit})
	} else if depth > maxValueDepth {
		g.fail(&compat.LimitError{What: "a value's nesting depth", Limit: maxValueDepth})
	}
	if g.err != nil {
		return
	}
	switch n.kind {
	case booleanKind:
		g.skip(1)
	case intKind, enumKind:
		g.number(math.MinInt32, math.MaxInt32)
	case longKind:
		g.number(math.MinInt64, math.MaxInt64)
	case floatKind, doubleKind:
		g.skip(n.kind.bits() / 8)
	case bytesKind, stringKind:
		g.skip(g.number(0, math.MaxInt32))
	case fixedKind:
		g.skip(n.size)
	case unionKind:
		if branch := g.number(0, int64(len(n.branches)-1)); g.err == nil {
			g.value(n.branches[branch], depth+1)
		}
	case recordKind:
		for i := 0; i < len(n.fields) && g.err == nil; i++ {
			g.value(n.fields[i].typ, depth+1)
		}
	case arrayKind, mapKind:
		for g.block(n, depth) {
		}
	}
}

// block skims one block of an array or a map, and reports whether another follows.
func (g *gauge) block(n *node, depth int) bool {
	count := g.number(-math.MaxInt32, math.MaxInt32)
	if count < 0 {
		count = -count
		g.number(0, math.MaxInt32) // The block's size in bytes.
	}
	for i := 0; i < count && g.err == nil; i++ {
		if n.kind == mapKind {
			g.value(primitives[stringKind], depth+1)
		}
		g.value(n.items, depth+1)
	}
	return count > 0 && g.err == nil
}

func (g *gauge) number(least, most int64) int {
	number, size := binary.Varint(g.rest)
	if size <= 0 || number < least || number > most {
		g.fail(errMalformed)
		return 0
	}
	g.rest = g.rest[size:]
	return int(number)
}

func (g *gauge) skip(size int) {
	if size > len(g.rest) {
		g.fail(errMalformed)
		return
	}
	g.rest = g.rest[size:]
}

func (g *gauge) fail(err error) {
	if g.err == nil {
		g.err = err
	}
}
