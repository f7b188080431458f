package protobuf

import (
	"iter"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/schemalog/schemalog/compat"
)

const (
	// trialSteps is what a trial costs beside the bytes of its payload.
	trialSteps = 100
	// An example is no larger and no deeper than this, the default limit of most Protobuf libraries.
	maxExampleDepth = 100
	maxExampleBytes = 64 << 10
)

// A prover writes small payloads by hand, for protobuf-go to read with both schemas.
type prover struct {
	*checker
	// minimal holds each message's required fields, nil where they have no end.
	minimal map[*message][]byte
}

// prove returns the first of a rule's trials that shows harm, or nil.
func (t *prover) prove(found *issue) *compat.Example {
	for _, trials := range found.rule.trials {
		for fields := range trials(t, found.pair) {
			if t.steps += trialSteps; t.exhausted() {
				return nil
			}
			if root, payload := t.enclose(found.pair, fields); payload != nil {
				t.steps += len(payload)
				if example := t.judge(root, payload, found.pair); example != nil {
					return example
				}
			}
		}
	}
	return nil
}

// enclose puts encoded fields inside the messages that lead to them, and adds what those require.
// The payload is nil if that cannot be done.
func (t *prover) enclose(p pair, fields []byte) (root *visit, payload []byte) {
	for range maxExampleDepth {
		rest := t.requiredFields(p.in.w, 0, p.w, p.other)
		if payload = slices.Concat(rest, fields); rest == nil || len(payload) > maxExampleBytes {
			break
		}
		if p.in.via.in == nil {
			return p.in, append([]byte{}, payload...)
		}
		p = p.in.via
		fields = appendContent(nil, p.w, payload)
	}
	return nil, nil
}

// requiredFields encodes what a message cannot go without, but for two fields. It returns nil if that has no end.
func (t *prover) requiredFields(m *message, depth int, except, alsoExcept *field) []byte {
	data := []byte{}
	t.steps += len(m.byNumber) / 16
	for _, f := range m.byNumber {
		if !f.isRequired && !m.isMapEntry || f == except || f == alsoExcept {
			continue
		}
		if f.message == nil {
			data = append(data, t.values(f, nil)[0]...)
			continue
		}
		content := t.minimalOf(f.message, depth+1)
		if data = appendContent(data, f, content); content == nil || len(data) > maxExampleBytes {
			return nil
		}
	}
	return data
}

func (t *prover) minimalOf(m *message, depth int) []byte {
	content, known := t.minimal[m]
	if !known && depth < maxExampleDepth {
		t.minimal[m] = nil
		content = t.requiredFields(m, depth, nil, nil)
		t.minimal[m] = content
		t.steps += len(content)
	}
	return content
}

func noValue(_ *prover, p pair) iter.Seq[[]byte] {
	if p.r == nil || !p.r.isRequired || p.w != nil && p.w.isRequired {
		return slices.Values([][]byte(nil))
	}
	return slices.Values([][]byte{nil})
}

func eachValue(t *prover, p pair) iter.Seq[[]byte] { return slices.Values(t.values(p.w, p.r)) }

// twoValues tries two different values first, then one twice, which a map cannot keep.
func twoValues(t *prover, p pair) iter.Seq[[]byte] {
	values := t.values(p.w, p.r)
	if !p.w.isRepeated() || len(values) == 0 {
		return slices.Values([][]byte(nil))
	}
	return slices.Values([][]byte{slices.Concat(values[0], values[min(1, len(values)-1)]), slices.Concat(values[0], values[0])})
}

func moreThanAnEntry(t *prover, p pair) iter.Seq[[]byte] {
	inner := t.beyondEntry(p.w)
	if inner == nil {
		return slices.Values([][]byte(nil))
	}
	minimal := t.minimalOf(p.w.message, 0)
	return slices.Values(convert(t.values(inner, nil), func(v []byte) []byte { return appendContent(nil, p.w, slices.Concat(minimal, v)) }))
}

func bothFields(t *prover, p pair) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		const tried = 3
		other := t.otherPair(p)
		firsts, seconds := t.values(other.w, other.r), t.values(p.w, p.r)
		for _, first := range firsts[:min(tried, len(firsts))] {
			for _, second := range seconds[:min(tried, len(seconds))] {
				if !yield(slices.Concat(first, second)) {
					return
				}
			}
		}
	}
}

func (t *prover) otherPair(p pair) pair {
	if p.other == nil {
		return pair{}
	}
	return pair{w: p.other, r: findNumber(t.reader.fieldsOf(p.in.r), p.other.number), in: p.in}
}

// values lists encodings of the writer's field w, the plainest first, among them
// those that the reader's field r, which may be nil, is likeliest to get wrong.
// Only a message's list can be empty.
func (t *prover) values(w, r *field) [][]byte {
	var contents [][]byte
	switch {
	case w.message != nil:
		contents = t.messageContents(w.message)
	case w.kind == protoreflect.BytesKind:
		contents = [][]byte{[]byte("text"), []byte("more"), {0xff}}
	case !isPackable(w.kind):
		contents = [][]byte{[]byte("text"), []byte("more")}
	default:
		return convert(t.numbers(w, r), func(number int64) []byte { return appendNumber(nil, w, number) })
	}
	return convert(contents, func(content []byte) []byte { return appendContent(nil, w, content) })
}

// messageContents gives the message with one scalar set, in two ways, or else with nothing but what it requires.
func (t *prover) messageContents(m *message) [][]byte {
	minimal := t.minimalOf(m, 0)
	if minimal == nil {
		return nil
	}
	i := slices.IndexFunc(m.byNumber, func(f *field) bool { return f.message == nil })
	if i < 0 {
		return [][]byte{minimal}
	}
	values := t.values(m.byNumber[i], nil)
	return convert(values[:min(2, len(values))], func(v []byte) []byte { return slices.Concat(minimal, v) })
}

// numbers lists values for a numeric field. The writer cuts each down to its own range.
func (t *prover) numbers(w, r *field) []int64 {
	var readable []int64
	if r != nil && r.enum != nil {
		readable = t.enumNumbers(r.enum)
	}
	switch {
	case w.kind == protoreflect.BoolKind:
		return []int64{1, 0}
	case w.enum != nil && r != nil && r.enum != nil:
		const tried = 4
		difference := t.compareEnums(w.enum, r.enum)
		telling := slices.Concat(difference.renumbered[:min(tried, len(difference.renumbered))], difference.lacking[:min(tried, len(difference.lacking))])
		shared := slices.DeleteFunc(t.enumNumbers(w.enum), func(number int64) bool { return slices.Contains(difference.lacking, int32(number)) })
		return slices.Concat(shared, convert(telling, func(number int32) int64 { return int64(number) }))
	case w.enum != nil:
		return t.enumNumbers(w.enum)
	}
	numbers := []int64{1, 2, -1, 3_000_000_000, 5_000_000_000, math.MinInt64, 0}
	// A closed enum drops a value that it lacks, so only its own can show a change.
	if r != nil && families[w.kind] != families[r.kind] {
		numbers = slices.Concat(readable, numbers)
	}
	for _, number := range readable {
		numbers = append(numbers, number, 1<<32+number)
	}
	return numbers
}

// enumNumbers picks the first values that are not zero, the extremes, and the default.
func (t *prover) enumNumbers(e *enum) []int64 {
	t.steps += len(e.values) / 16
	if len(e.values) == 0 {
		return []int64{0}
	}
	var numbers []int64
	least, most := e.values[0].number, e.values[0].number
	for _, v := range e.values {
		if v.number != 0 && len(numbers) < 2 {
			numbers = append(numbers, int64(v.number))
		}
		least, most = min(least, v.number), max(most, v.number)
	}
	numbers = append(numbers, int64(least), int64(most), int64(e.values[0].number))
	return distinct(numbers, func(number int64) int64 { return number })
}

func appendNumber(data []byte, f *field, number int64) []byte {
	data = protowire.AppendTag(data, protowire.Number(f.number), wireType(f.kind))
	switch families[f.kind] {
	case protoreflect.FloatKind:
		return protowire.AppendFixed32(data, math.Float32bits(float32(number)+0.5))
	case protoreflect.DoubleKind:
		return protowire.AppendFixed64(data, math.Float64bits(float64(number)+0.5))
	case protoreflect.Fixed32Kind:
		return protowire.AppendFixed32(data, uint32(number))
	case protoreflect.Fixed64Kind:
		return protowire.AppendFixed64(data, uint64(number))
	case protoreflect.Sint64Kind:
		return protowire.AppendVarint(data, protowire.EncodeZigZag(number))
	}
	return protowire.AppendVarint(data, uint64(number))
}

// appendContent encodes a string, bytes, message or group field.
func appendContent(data []byte, f *field, content []byte) []byte {
	number := protowire.Number(f.number)
	if f.kind == protoreflect.GroupKind {
		return protowire.AppendGroup(protowire.AppendTag(data, number, protowire.StartGroupType), number, content)
	}
	return appendBytesField(data, number, content)
}
