package protobuf

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/schemalog/schemalog/compat"
)

// judge has protobuf-go read a payload with both schemas. It returns an example
// if the writer's takes it and the reader's fails on it or gets the pair's field wrong.
func (t *prover) judge(root *visit, payload []byte, p pair) *compat.Example {
	written, payload := t.write(root.w, payload)
	readAs, err := root.r.descriptor()
	if written == nil || err != nil {
		return nil
	}
	example := &compat.Example{Payload: payload, Message: root.w.fullName()}
	read := dynamicpb.NewMessage(readAs)
	if (proto.UnmarshalOptions{AllowPartial: true, Resolver: t.reader.payloadTypes()}).Unmarshal(payload, read) != nil {
		example.Written, example.Read = show(written), "an error, as the payload does not parse"
		return example
	}
	innerWritten, innerRead := descend(p.in, written), descend(p.in, read)
	if innerWritten == nil || innerRead == nil {
		return nil
	}
	switch {
	case p.r != nil && p.r.isRequired && len(valuesAt(innerRead, p.r.number)) == 0:
		example.Read = "an error, as the required field " + p.r.name + " is missing"
	case t.isChanged(innerWritten, innerRead, p) || t.isChanged(innerWritten, innerRead, t.otherPair(p)):
		example.Read = show(read)
	default:
		return nil
	}
	example.Written = show(written)
	return example
}

// write returns the message that the writer makes of a payload, and the bytes that it would produce for it.
func (t *prover) write(m *message, payload []byte) (protoreflect.Message, []byte) {
	descriptor, err := m.descriptor()
	if err != nil {
		return nil, nil
	}
	written := dynamicpb.NewMessage(descriptor)
	if (proto.UnmarshalOptions{DiscardUnknown: true, Resolver: t.writer.payloadTypes()}).Unmarshal(payload, written) != nil {
		return nil, nil
	}
	if payload, err = (proto.MarshalOptions{Deterministic: true}).MarshalAppend([]byte{}, written); err != nil {
		return nil, nil
	}
	return written, payload
}

// descend follows the fields that lead to a visit. It returns nil if one is not there.
func descend(v *visit, root protoreflect.Message) protoreflect.Message {
	if v.via.in == nil {
		return root
	}
	outer := descend(v.via.in, root)
	if outer == nil {
		return nil
	}
	values := valuesAt(outer, v.via.w.number)
	if len(values) == 0 {
		return nil
	}
	return values[0].Message()
}

// isChanged reports whether a field that was written, and that the reader knows, lost or changed its value.
func (t *prover) isChanged(written, read protoreflect.Message, p pair) bool {
	if !p.both() {
		return false
	}
	f := p.w
	w, r := describedField(written, t.writer, f.number), describedField(read, t.reader, f.number)
	sent, got := valuesAt(written, f.number), valuesAt(read, f.number)
	if w == nil || r == nil || len(sent) == 0 {
		return false
	}
	isSingular := r.Cardinality() != protoreflect.Repeated
	if len(got) == 0 && isSingular && !r.HasPresence() {
		got = []protoreflect.Value{r.Default()}
	}
	switch {
	case isSingular && (len(sent) > 1 || w.IsPacked()):
		return true
	case !read.Has(r) && r.ContainingOneof() != nil && read.WhichOneof(r.ContainingOneof()) != nil:
		return true
	case len(sent) != len(got):
		// A closed enum sets aside a number that it lacks, as it is meant to.
		return !slices.ContainsFunc(sent, func(v protoreflect.Value) bool { return isSetAside(r, v) })
	}
	for i := range sent {
		if t.differs(p, w, r, sent[i], got[i]) {
			return true
		}
	}
	return false
}

func (t *prover) differs(p pair, w, r protoreflect.FieldDescriptor, sent, got protoreflect.Value) bool {
	if w.Message() != nil && r.IsMap() {
		// Unlike a message, an entry does not keep the fields that it does not know.
		return slices.ContainsFunc(populated(sent.Message()), func(fd protoreflect.FieldDescriptor) bool { return fd.Number() > lastEntryNumber })
	}
	if w.Message() != nil || r.Message() != nil {
		// The walk looks inside two messages, and bytes hold a message whole.
		return (w.Message() == nil || r.Message() == nil) && w.Kind() != protoreflect.BytesKind && r.Kind() != protoreflect.BytesKind
	}
	if meaning(sent) != meaning(got) {
		return true
	}
	return w.Enum() != nil && slices.Contains(t.compareEnums(p.w.enum, p.r.enum).renumbered, int32(sent.Enum()))
}

// meaning spells a scalar so that equal numbers, and equal strings and bytes, come out the same.
func meaning(v protoreflect.Value) string {
	switch held := v.Interface().(type) {
	case bool:
		if held {
			return "1"
		}
		return "0"
	case string:
		return strconv.Quote(held)
	case []byte:
		return strconv.Quote(string(held))
	case float32, float64:
		return strconv.FormatFloat(v.Float(), 'f', -1, 64)
	}
	return v.String()
}

// isSetAside reports whether a field's enum is closed and lacks a number.
// protobuf-go keeps such a number, where the specification makes it an unknown field.
func isSetAside(fd protoreflect.FieldDescriptor, v protoreflect.Value) bool {
	if fd.Enum() == nil || !fd.Enum().IsClosed() {
		return false
	}
	number, err := strconv.ParseFloat(meaning(v), 64)
	if err != nil || number != math.Trunc(number) {
		return false
	}
	return math.Abs(number) > math.MaxInt32+1 || fd.Enum().Values().ByNumber(protoreflect.EnumNumber(int64(number))) == nil
}

func describedField(m protoreflect.Message, s *Schema, number int32) protoreflect.FieldDescriptor {
	if fd := m.Descriptor().Fields().ByNumber(protoreflect.FieldNumber(number)); fd != nil {
		return fd
	}
	extension, err := s.payloadTypes().FindExtensionByNumber(m.Descriptor().FullName(), protoreflect.FieldNumber(number))
	if err != nil {
		return nil
	}
	return extension.TypeDescriptor()
}

// populated lists the fields that are set, by number.
func populated(m protoreflect.Message) []protoreflect.FieldDescriptor {
	var fields []protoreflect.FieldDescriptor
	m.Range(func(fd protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
		fields = append(fields, fd)
		return true
	})
	slices.SortFunc(fields, func(a, b protoreflect.FieldDescriptor) int { return cmp.Compare(a.Number(), b.Number()) })
	return fields
}

func valuesAt(m protoreflect.Message, number int32) []protoreflect.Value {
	for _, fd := range populated(m) {
		if int32(fd.Number()) == number {
			return valuesOf(m, fd)
		}
	}
	return nil
}

// valuesOf lists what a populated field holds, a map as its entries.
func valuesOf(m protoreflect.Message, fd protoreflect.FieldDescriptor) []protoreflect.Value {
	var values []protoreflect.Value
	switch held := m.Get(fd); {
	case fd.IsMap():
		held.Map().Range(func(key protoreflect.MapKey, v protoreflect.Value) bool {
			entry := dynamicpb.NewMessage(fd.Message())
			entry.Set(fd.MapKey(), key.Value())
			entry.Set(fd.MapValue(), v)
			values = append(values, protoreflect.ValueOfMessage(entry))
			return true
		})
		slices.SortFunc(values, func(a, b protoreflect.Value) int {
			return cmp.Compare(a.Message().Get(fd.MapKey()).String(), b.Message().Get(fd.MapKey()).String())
		})
	case fd.IsList():
		for i := range held.List().Len() {
			values = append(values, held.List().Get(i))
		}
	default:
		values = append(values, held)
	}
	return slices.DeleteFunc(values, func(v protoreflect.Value) bool { return isSetAside(fd, v) })
}

// show spells a message for people, on one line and the same in every build.
func show(m protoreflect.Message) string {
	return string(m.Descriptor().Name()) + showFields(m)
}

func showFields(m protoreflect.Message) string {
	var parts []string
	for _, fd := range populated(m) {
		items := convert(valuesOf(m, fd), func(v protoreflect.Value) string {
			if fd.Message() != nil {
				return showFields(v.Message())
			}
			return showScalar(fd, v)
		})
		text := strings.Join(items, ", ")
		if fd.Cardinality() == protoreflect.Repeated {
			text = "[" + text + "]"
		}
		if len(items) > 0 {
			parts = append(parts, string(fd.Name())+": "+text)
		}
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

func showScalar(fd protoreflect.FieldDescriptor, v protoreflect.Value) string {
	switch fd.Kind() {
	case protoreflect.StringKind, protoreflect.BytesKind:
		return meaning(v)
	case protoreflect.EnumKind:
		if named := fd.Enum().Values().ByNumber(v.Enum()); named != nil {
			return string(named.Name())
		}
	}
	return v.String()
}
