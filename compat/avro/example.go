package avro

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/jsontree"
)

// maxExampleSize bounds the values and bytes that the examples of one check hold together.
const maxExampleSize = 1 << 20

// An exampleMaker builds payloads that a writer's schema allows.
type exampleMaker struct {
	root *node
	// simplest holds every type that has a finite value. For a union it gives
	// the branch that leads to one soonest.
	simplest map[*node]*node
	// size counts what was built: the smallest value of a schema can be vast.
	size  int
	codec *codec
}

func newExampleMaker(root *node) *exampleMaker {
	all := root.reachable()
	m := &exampleMaker{root: root, simplest: make(map[*node]*node, len(all))}
	holders, waiting := map[*node][]*node{}, map[*node]int{}
	ready := []*node{primitives[nullKind]}
	for _, n := range all {
		switch {
		case n.kind == unionKind || len(n.fields) > 0:
			waiting[n] = max(len(n.fields), 1)
			for part := range n.parts() {
				holders[part] = append(holders[part], n)
			}
		case n != ready[0] && (n.kind != enumKind || len(n.symbols) > 0):
			ready = append(ready, n)
		}
	}
	for _, n := range ready {
		m.simplest[n] = n
	}
	for i := 0; i < len(ready); i++ {
		for _, holder := range holders[ready[i]] {
			if waiting[holder]--; waiting[holder] == 0 {
				m.simplest[holder], ready = ready[i], append(ready, holder)
			}
		}
	}
	return m
}

func (m *exampleMaker) inhabited(n *node) bool { return m.simplest[n] != nil }

// example builds a payload that leads along route to the harm at a type. It is
// nil if the payload is too large or goavro does not read it back.
func (m *exampleMaker) example(route []step, at *node, h harm) *compat.Example {
	if m.codec == nil {
		var err error
		if m.codec, err = newCodec(m.root); err != nil {
			m.size = maxExampleSize
		}
	}
	if m.size >= maxExampleSize {
		return nil
	}
	leaf := h.value
	if leaf == nil {
		leaf = m.sample(at)
	}
	value := leaf
	for _, s := range slices.Backward(route) {
		value = m.wrap(s, value)
	}
	if m.size >= maxExampleSize {
		return nil
	}
	payload, err := m.codec.wire.encode(value)
	if err != nil {
		return nil
	}
	if _, err := m.codec.wire.decode(payload); err != nil {
		return nil
	}
	written := h.written
	if written == "" {
		json, err := m.codec.appendJSON(nil, at, leaf)
		if err != nil {
			return nil
		}
		written = clip(string(json))
	}
	example := &compat.Example{Payload: payload, Written: sketch(route, written), Read: h.failure}
	if h.failure == "" {
		example.Read = sketch(route, h.read)
	}
	return example
}

// wrap returns a value of the step's origin that holds inner.
func (m *exampleMaker) wrap(s step, inner datum) datum {
	switch s.from.kind {
	case unionKind:
		return inUnion(s.from.branches[s.part], inner)
	case arrayKind:
		return []any{inner}
	case mapKind:
		return map[string]any{sampleKey: inner}
	}
	fields := m.record(s.from, s.part)
	fields[wireWord(s.from.fields[s.part].name)] = inner
	return fields
}

// record fills in all fields but the one at skip.
func (m *exampleMaker) record(n *node, skip int) map[string]any {
	fields := map[string]any{}
	for i := 0; i < len(n.fields) && m.size < maxExampleSize; i++ {
		if i != skip {
			fields[wireWord(n.fields[i].name)] = m.sample(n.fields[i].typ)
		}
	}
	return fields
}

// sample returns a small value of an inhabited type.
func (m *exampleMaker) sample(n *node) datum {
	if m.size += 1 + min(n.size, maxExampleSize); m.size >= maxExampleSize {
		return nil
	}
	switch n.kind {
	case unionKind:
		return inUnion(m.simplest[n], m.sample(m.simplest[n]))
	case recordKind:
		m.size += 8 // A map is far larger than a scalar.
		return m.record(n, -1)
	case arrayKind:
		return []any{}
	case mapKind:
		return map[string]any{}
	case enumKind:
		return wireWord(n.symbols[0])
	}
	return sampleScalar(n)
}

const (
	sampleKey  = "key"
	sampleUUID = "123e4567-e89b-42d3-a456-426614174000"
	// These are 14 November 2023, and 22:13:20 on that day.
	sampleDay, sampleSecond = 19675, 80000
)

// sampleScalar returns a value that looks like real data, and is not zero in any unit.
func sampleScalar(n *node) datum {
	l := cmp.Or(n.logical, &logical{})
	switch {
	case l.measure == day:
		return int32(sampleDay)
	case l.measure == timeOfDay:
		return sampleSecond * int64(math.Pow10(l.scale))
	case l.measure == moment:
		return (sampleDay*24*60*60 + sampleSecond) * int64(math.Pow10(l.scale))
	case l.measure == amount:
		digits, _ := strconv.ParseInt("1234"[:min(l.precision, 4)], 10, 64)
		return twosComplement(big.NewInt(digits), n.size)
	case l.measure == bigAmount:
		return []byte{2 << 1, 1234 >> 8, 1234 & 0xFF, 2 << 1} // 12.34: length, digits, scale
	case l.measure == identifier && n.kind == stringKind:
		return sampleUUID
	case n.kind == fixedKind:
		return bytes.Repeat([]byte("x"), n.size)
	}
	return [...]datum{
		nullKind: nil, booleanKind: true, intKind: int32(7), longKind: int64(7), floatKind: float32(1.5),
		doubleKind: 1.5, bytesKind: []byte("x"), stringKind: "text",
	}[n.kind]
}

// sketch shows a value in its place, with an ellipsis for the fields beside it.
func sketch(route []step, inner string) string {
	const deepest = 12
	for _, s := range slices.Backward(route[max(len(route)-deepest, 0):]) {
		switch s.from.kind {
		case arrayKind:
			inner = "[" + inner + "]"
		case mapKind:
			inner = `{"` + sampleKey + `": ` + inner + "}"
		case recordKind:
			if len(s.from.fields) > 1 {
				inner += ", …"
			}
			inner = "{" + string(jsontree.AppendString(nil, clip(s.from.fields[s.part].name))) + ": " + inner + "}"
		}
	}
	if len(route) > deepest {
		return "…" + inner + "…"
	}
	return inner
}
