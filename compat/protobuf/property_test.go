package protobuf_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/schemalog/schemalog/compat"
)

// A sketch is a random schema of three messages and an enum, valid for protoc.
type sketch struct {
	proto3   bool
	messages [3][]fieldSketch
}

type fieldSketch struct {
	number                 int
	label, typeName, oneof string
	isGroup                bool
}

func pick[T any](random *rand.Rand, items ...T) T { return items[random.IntN(len(items))] }

var typeNames = strings.Fields("int32 int64 uint32 uint64 sint32 sint64 bool fixed32 sfixed32 fixed64 sfixed64 float double string bytes E M0 M1 M2")

func randomField(random *rand.Rand, number int) fieldSketch {
	return fieldSketch{
		number: number, typeName: pick(random, typeNames...), oneof: pick(random, "", "", "", "x", "y"),
		label: pick(random, "", "", "optional", "repeated", "required", "map"), isGroup: random.IntN(10) == 0,
	}
}

func randomSketch(random *rand.Rand) sketch {
	s := sketch{proto3: random.IntN(2) == 0}
	for i := range s.messages {
		for _, number := range random.Perm(6)[:1+random.IntN(4)] {
			s.messages[i] = append(s.messages[i], randomField(random, number+1))
		}
	}
	return s
}

func (s sketch) mutated(random *rand.Rand) sketch {
	i := random.IntN(len(s.messages))
	s.messages[i] = slices.Clone(s.messages[i])
	f := &s.messages[i][random.IntN(len(s.messages[i]))]
	switch other := randomField(random, 9); random.IntN(7) {
	case 0:
		f.typeName = other.typeName
	case 1:
		f.label = other.label
	case 2:
		f.oneof = other.oneof
	case 3:
		f.typeName, f.oneof = other.typeName, "z"
	case 4:
		s.proto3 = !s.proto3
	case 5:
		*f = other
	default:
		f.typeName = pick(random, "int32", "int64", "uint32", "bool", "bytes")
	}
	return s
}

func (s sketch) String() string {
	text := map[bool]string{true: p3, false: p2}[s.proto3] + "package p; enum E { ZERO = 0; FIVE = 5; ONE = 1; }"
	for i, fields := range s.messages {
		bodies := map[string]string{}
		for _, f := range fields {
			bodies[f.oneof] += f.text(s.proto3)
		}
		text += fmt.Sprintf("message M%d { %s", i, bodies[""])
		for _, name := range []string{"z", "x", "y"} {
			if bodies[name] != "" {
				text += "oneof " + name + " {" + bodies[name] + "}"
			}
		}
		text += "}\n"
	}
	return text
}

func (f fieldSketch) text(proto3 bool) string {
	label := f.label
	switch isMessage := f.typeName[0] == 'M'; {
	case f.oneof != "":
		label = ""
	case label == "map":
		return fmt.Sprintf("map<int32, %s> f%d = %[2]d;", f.typeName, f.number)
	case label == "required" && (proto3 || isMessage), label == "" && !proto3:
		label = "optional"
	}
	if f.isGroup && !proto3 {
		return fmt.Sprintf("%s group F%d = %[2]d { optional %s v = 1; }", label, f.number, f.typeName)
	}
	return fmt.Sprintf("%s %s f%d = %[3]d;", label, f.typeName, f.number)
}

func forSeeds(t *testing.T, count uint64, check func(t *testing.T, random *rand.Rand)) {
	t.Helper()
	for seed := range count {
		if check(t, rand.New(rand.NewPCG(seed, 1))); t.Failed() {
			t.Fatalf("seed %d fails", seed)
		}
	}
}

func TestPrintingIsStable(t *testing.T) {
	forSeeds(t, 200, func(t *testing.T, random *rand.Rand) {
		s := parse(t, randomSketch(random).String())
		equal(t, parse(t, s.Text()).Text(), s.Text())
		equal(t, len(parse(t, s.Text()).Changes(s)), 0)
		normalized := normalize(t, s)
		equal(t, normalize(t, parse(t, normalized.Text())).Text(), normalized.Text())
	})
}

func TestASchemaReadsItself(t *testing.T) {
	forSeeds(t, 200, func(t *testing.T, random *rand.Rand) {
		text := randomSketch(random).String()
		equal(t, summary(reads(t, parse(t, text), parse(t, text), compat.Options{})), "")
	})
}

func TestNormalizingKeepsTheData(t *testing.T) {
	forSeeds(t, 100, func(t *testing.T, random *rand.Rand) {
		text := randomSketch(random).String()
		s := parse(t, text)
		normalized := normalize(t, s)
		equal(t, summary(reads(t, s, normalized, compat.Options{}))+summary(reads(t, normalized, s, compat.Options{})), "")
		ours, err := normalized.FileDescriptor()
		equal(t, err, nil)
		original := compileWithProtocompile(t, text)
		for _, other := range []protoreflect.FileDescriptor{ours, compileWithProtocompile(t, normalized.Text())} {
			equal(t, harmOnRandomData(random, original, other)+harmOnRandomData(random, other, original), "")
		}
	})
}

func TestVerdictsHoldOnData(t *testing.T) {
	accepted, proven := 0, 0
	forSeeds(t, 500, func(t *testing.T, random *rand.Rand) {
		was := randomSketch(random)
		now := was.mutated(random)
		findings := reads(t, parse(t, now.String()), parse(t, was.String()), compat.Options{})
		writer, reader := compileWithProtocompile(t, was.String()), compileWithProtocompile(t, now.String())
		if len(findings) == 0 {
			accepted++
			if harm := harmOnRandomData(random, writer, reader); harm != "" {
				t.Errorf("accepted, yet %s:\n%s\n%s", harm, was, now)
			}
		}
		for _, f := range findings {
			if f.Example == nil {
				equal(t, f.Extra, false)
				continue
			}
			proven++
			name := protoreflect.FullName(f.Example.Message).Name()
			written := dynamicpb.NewMessage(writer.Messages().ByName(name))
			equal(t, proto.Unmarshal(f.Example.Payload, written), nil)
			if harmOf(written, reader.Messages().ByName(name)) == "" {
				t.Errorf("false example in %v:\n%s\n%s", f, was, now)
			}
		}
	})
	if accepted < 100 || proven < 100 {
		t.Errorf("the generator is lopsided: %d accepted, %d examples", accepted, proven)
	}
}

func harmOnRandomData(random *rand.Rand, writer, reader protoreflect.FileDescriptor) string {
	for i := range 24 {
		descriptor := writer.Messages().Get(i % writer.Messages().Len())
		written := dynamicpb.NewMessage(descriptor)
		fill(random, written, 2)
		if harm := harmOf(written, reader.Messages().ByName(descriptor.Name())); harm != "" {
			return harm
		}
	}
	return ""
}

func fill(random *rand.Rand, m protoreflect.Message, depth int) {
	for i := range m.Descriptor().Fields().Len() {
		fd := m.Descriptor().Fields().Get(i)
		switch {
		case fd.Cardinality() != protoreflect.Required && (random.IntN(3) == 0 || depth <= 0):
		case fd.IsMap():
			entries := m.Mutable(fd).Map()
			entries.Set(randomValue(random, fd.MapKey(), nil, 0).MapKey(), randomValue(random, fd.MapValue(), entries.NewValue, depth))
		case fd.IsList():
			for list := m.Mutable(fd).List(); list.Len() < 2; {
				list.Append(randomValue(random, fd, list.NewElement, depth))
			}
		default:
			m.Set(fd, randomValue(random, fd, func() protoreflect.Value { return m.NewField(fd) }, depth))
		}
	}
}

func randomValue(random *rand.Rand, fd protoreflect.FieldDescriptor, empty func() protoreflect.Value, depth int) protoreflect.Value {
	if fd.Message() != nil {
		v := empty()
		fill(random, v.Message(), depth-1)
		return v
	}
	number := pick[int64](random, 1, 5, -1, 1<<32+1, math.MinInt64)
	switch fd.Kind() {
	case protoreflect.EnumKind:
		return protoreflect.ValueOfEnum(fd.Enum().Values().Get(random.IntN(fd.Enum().Values().Len())).Number())
	case protoreflect.BytesKind:
		return protoreflect.ValueOfBytes([]byte(pick(random, "abc", "\xfe")))
	case protoreflect.StringKind:
		return protoreflect.ValueOfString("abc")
	case protoreflect.BoolKind:
		return protoreflect.ValueOfBool(number > 0)
	case protoreflect.FloatKind:
		return protoreflect.ValueOfFloat32(0.25)
	case protoreflect.DoubleKind:
		return protoreflect.ValueOfFloat64(0.25)
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return protoreflect.ValueOfInt32(int32(number))
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return protoreflect.ValueOfUint32(uint32(number))
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return protoreflect.ValueOfUint64(uint64(number))
	}
	return protoreflect.ValueOfInt64(number)
}

// harmOf says what goes wrong when a message is read as another, or "".
func harmOf(written protoreflect.Message, as protoreflect.MessageDescriptor) string {
	payload, err := proto.MarshalOptions{Deterministic: true}.Marshal(written.Interface())
	read := dynamicpb.NewMessage(as)
	if err == nil {
		err = proto.Unmarshal(payload, read)
	}
	if err != nil {
		return err.Error()
	}
	return differenceOf(written, read)
}

func differenceOf(written, read protoreflect.Message) (harm string) {
	written.Range(func(w protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
		r := read.Descriptor().Fields().ByNumber(w.Number())
		// A reader may lack a field, or hold a message as bytes.
		if r == nil || w.Kind() == protoreflect.MessageKind && r.Kind() == protoreflect.BytesKind && w.Cardinality() != protoreflect.Repeated && read.Has(r) {
			return true
		}
		sent, got := elementsOf(written, w), elementsOf(read, r)
		if len(sent) != len(got) {
			harm = fmt.Sprintf("%s has %d values of %d", w.FullName(), len(got), len(sent))
		}
		for i := 0; i < len(sent) && harm == ""; i++ {
			switch {
			case w.Message() != nil && r.IsMap() && holdsMoreThanAnEntry(sent[i].Message()):
				harm = fmt.Sprintf("%s does not fit in a map", w.FullName())
			case w.Message() != nil && r.Message() != nil:
				harm = differenceOf(sent[i].Message(), got[i].Message())
			case plain(sent[i]) != plain(got[i]) && (w.Message() == nil || r.Kind() != protoreflect.BytesKind):
				harm = fmt.Sprintf("%s changes from %v to %v", w.FullName(), sent[i], got[i])
			}
		}
		return harm == ""
	})
	return harm
}

func holdsMoreThanAnEntry(m protoreflect.Message) (more bool) {
	m.Range(func(fd protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
		more = fd.Number() > 2
		return !more
	})
	return more
}

func elementsOf(m protoreflect.Message, fd protoreflect.FieldDescriptor) (elements []protoreflect.Value) {
	switch held := m.Get(fd); {
	case fd.IsMap():
		held.Map().Range(func(key protoreflect.MapKey, v protoreflect.Value) bool {
			entry := dynamicpb.NewMessage(fd.Message())
			entry.Set(fd.MapKey(), key.Value())
			entry.Set(fd.MapValue(), v)
			elements = append(elements, protoreflect.ValueOfMessage(entry))
			return true
		})
	case fd.IsList():
		for i := range held.List().Len() {
			elements = append(elements, held.List().Get(i))
		}
	case m.Has(fd) || !fd.HasPresence():
		elements = append(elements, held)
	}
	return elements
}

func plain(v protoreflect.Value) string {
	if data, ok := v.Interface().([]byte); ok {
		return string(data)
	}
	return strings.NewReplacer("true", "1", "false", "0").Replace(v.String())
}
