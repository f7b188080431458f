package avro

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A generator writes random schemas. Two with the same shape seed make the same
// choices except where noise steps in, so they write versions of one schema.
type generator struct {
	shape, noise *rand.Rand
	names        []string
}

func generate(seed, noise uint64) string {
	g := generator{shape: rand.New(rand.NewPCG(seed, 0))}
	if noise > 0 {
		g.noise = rand.New(rand.NewPCG(seed, noise))
	}
	return g.record(0)
}

func (g *generator) pick(options ...string) string {
	choice := options[g.shape.IntN(len(options))]
	if g.noise != nil && g.noise.IntN(14) == 0 {
		return options[g.noise.IntN(len(options))]
	}
	return choice
}

func (g *generator) name() string {
	g.names = append(g.names, fmt.Sprintf("%s.T%d", g.pick("a", "a", "b.c"), len(g.names)))
	return g.names[len(g.names)-1]
}

func (g *generator) record(depth int) string {
	name := g.name()
	var fields []string
	for i := range 1 + g.shape.IntN(3) {
		typ, def := g.typ(depth + 1)
		fields = append(fields, "{'name':'"+fmt.Sprint(g.pick("f", "f", "g"), i)+"','type':"+typ+g.pick("", def, def)+
			g.pick("", ",'doc':''", ",'z':1.50,'y':{'b':1,'a':2}", fmt.Sprintf(",'aliases':['old%d','f%d']", i, i))+"}")
	}
	return record(name, fields...)
}

// typ returns a type, and a default for it if it has a simple one.
func (g *generator) typ(depth int) (typ, def string) {
	switch choice := g.shape.IntN(11); {
	case choice == 0 && depth < 4:
		return g.record(depth), ""
	case choice == 1 && depth < 4:
		return "['null'," + g.record(depth) + g.pick("", ",'int'") + "]", ",'default':null"
	case choice == 2 && depth < 4:
		items, _ := g.typ(depth + 1)
		return "{'type':'array','items':" + items + "}", ",'default':[]"
	case choice == 3 && depth < 4:
		values, _ := g.typ(depth + 1)
		return "{'type':'map','values':" + values + "}", ",'default':{}"
	case choice == 4:
		return "['null','" + g.names[g.shape.IntN(len(g.names))] + "']", ",'default':null"
	case choice == 5:
		return "{'type':'enum','name':'" + g.name() + "','symbols':[" + g.pick("'A'", "'A','B'", "'B','A','C'") + "]" + g.pick("", ",'default':'A'") + "}", ",'default':'B'"
	case choice == 6:
		return "{'type':'fixed','name':'" + g.name() + "','size':" + g.pick("1", "2") + "}", ",'default':'ab'"
	case choice < 9:
		typ, def = g.pick("'int'", "'long'", "'float'", "'double'", logicalType("int", "date"), logicalType("int", "time-millis"),
			logicalType("long", "time-micros"), logicalType("long", "timestamp-millis"), logicalType("long", "timestamp-micros")), ",'default':1"
	default:
		typ, def = g.pick("'string'", "'bytes'", decimal(6, 2), decimal(9, 2), decimal(6, 0)), ",'default':'a'"
	}
	return fmt.Sprintf(g.pick("%s", "%s", "[%s,'null']", "[%s,'boolean']"), typ), def
}

// randomPayload encodes a random value by hand, apart from the code under test.
func randomPayload(dst []byte, n *node, random *rand.Rand, depth int) []byte {
	switch n.kind {
	case nullKind:
		return dst
	case booleanKind:
		return append(dst, 1)
	case intKind, longKind:
		return binary.AppendVarint(dst, 1+random.Int64N(1000))
	case floatKind, doubleKind:
		return append(dst, strings.Repeat("\x40", n.kind.bits()/8)...)
	case bytesKind, stringKind:
		return append(dst, 2, 'a'+byte(random.IntN(26)))
	case fixedKind:
		return append(dst, strings.Repeat("f", n.size)...)
	case enumKind:
		return binary.AppendVarint(dst, random.Int64N(int64(len(n.symbols))))
	case unionKind:
		branch := random.IntN(len(n.branches))
		if depth > 8 {
			branch = max(slices.Index(n.branches, primitives[nullKind]), 0)
		}
		return randomPayload(binary.AppendVarint(dst, int64(branch)), n.branches[branch], random, depth+1)
	case arrayKind:
		return append(randomPayload(append(dst, 2), n.items, random, depth+1), 0)
	case mapKind:
		return append(randomPayload(append(dst, 2, 2, 'k'), n.items, random, depth+1), 0)
	}
	for i := range n.fields {
		dst = randomPayload(dst, n.fields[i].typ, random, depth+1)
	}
	return dst
}

// tangle writes a type from so few names that uses come before definitions,
// names repeat and hide each other, and many results are not valid.
func (g *generator) tangle(depth int) string {
	someName := func() string { return "'" + g.pick("A", "A", "B", "n.A", "n.B", "m.A", ".A", "map") + "'" }
	head := "'name':" + someName() + g.pick("", "", ",'namespace':''", ",'namespace':'n'") + g.pick("", "", ",'aliases':["+someName()+"]")
	switch choice := g.shape.IntN(10); {
	case depth < 3 && (choice < 2 || depth == 0):
		var fields []string
		for i := range g.shape.IntN(4) {
			def := g.pick("null", "{}", "[]", "'X'", "1", "{'f0':1e40}", "[{}]")
			fields = append(fields, fmt.Sprintf("{'name':'f%d','type':%s%s}", i, g.tangle(depth+1), g.pick("", "", ",'default':"+def, ",'aliases':['f0']")))
		}
		return "{'type':'record'," + head + ",'fields':[" + strings.Join(fields, ",") + "]}"
	case depth < 3 && choice < 4:
		return "[" + g.tangle(depth+1) + "," + g.tangle(depth+1) + "]"
	case depth < 3 && choice == 4:
		return "{" + g.pick("'type':'array','items':", "'type':'map','values':") + g.tangle(depth+1) + "}"
	case choice == 5:
		return "{" + head + g.pick(",'type':'enum','symbols':['X']}", ",'type':'enum','symbols':[]}", ",'type':'fixed','size':0}", ",'type':'fixed','size':1}")
	case choice < 8:
		return someName()
	}
	return g.pick("'null'", "'int'", "'float'", "'string'", "[]", decimal(2, 1), logicalType("null", "odd"))
}
