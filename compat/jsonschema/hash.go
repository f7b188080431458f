package jsonschema

import (
	"hash/maphash"
	"math/bits"

	"github.com/schemalog/schemalog/compat/jsontree"
)

// The seed is secret so that nobody can craft two subschemas that pass for
// equal. Hashes therefore decide only equality, never an order.
var (
	hashSeed = maphash.MakeSeed()
	hashKeys = [2]uint64{hashString("left"), hashString("right")}
)

func hashString(s string) uint64 { return maphash.String(hashSeed, s) }

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^hashKeys[0], b^hashKeys[1])
	return high ^ low
}

// hashJSON ignores the order of keys, and tells 1 from 1.0 as Confluent does.
func hashJSON(n *jsontree.Node) uint64 {
	hash := mix(uint64(n.Kind), hashString(n.Text))
	for i := range n.Items {
		if item := &n.Items[i]; n.Kind == jsontree.Object {
			hash += mix(hashString(item.Key), hashJSON(item))
		} else {
			hash = mix(hash, hashJSON(item))
		}
	}
	return hash
}
