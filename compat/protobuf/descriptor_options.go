package protobuf

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const (
	messageMeta = "confluent.message_meta"
	fieldMeta   = "confluent.field_meta"
	metaNumber  = 1088
)

// carriedOptions lists, for each options message, what passes between text and
// descriptors: the standard options in the order that Confluent prints them,
// and the name of the confluent.Meta extension.
var carriedOptions = map[protoreflect.Name]struct{ standard, meta string }{
	"FileOptions": {
		`java_package java_outer_classname java_multiple_files java_generate_equals_and_hash java_string_check_utf8
		optimize_for go_package cc_generic_services java_generic_services py_generic_services deprecated cc_enable_arenas
		objc_class_prefix csharp_namespace swift_prefix php_class_prefix php_namespace php_metadata_namespace ruby_package features`,
		"confluent.file_meta",
	},
	"MessageOptions":        {"no_standard_descriptor_accessor deprecated map_entry features", messageMeta},
	"FieldOptions":          {"ctype packed jstype deprecated debug_redact retention targets edition_defaults features feature_support", fieldMeta},
	"OneofOptions":          {"features", ""},
	"ExtensionRangeOptions": {"declaration features verification", ""},
	"EnumOptions":           {"allow_alias deprecated features", "confluent.enum_meta"},
	"EnumValueOptions":      {"deprecated debug_redact features feature_support", "confluent.enum_value_meta"},
	"ServiceOptions":        {"deprecated features", ""},
	"MethodOptions":         {"deprecated idempotency_level features", ""},
}

func optionsFrom(options proto.Message) []option {
	m := options.ProtoReflect()
	if !m.IsValid() {
		return nil
	}
	carried := carriedOptions[m.Descriptor().Name()]
	var converted []option
	for name := range strings.FieldsSeq(carried.standard) {
		if fd := m.Descriptor().Fields().ByName(protoreflect.Name(name)); m.Has(fd) {
			for _, v := range fieldValue(m, fd).elements() {
				converted = append(converted, option{name: name, value: v})
			}
		}
	}
	meta := decodeMeta(slices.Concat(wireStrings(m.GetUnknown(), metaNumber)...), metaLayout)
	if carried.meta != "" && len(meta.entries) > 0 {
		converted = append(converted, option{name: carried.meta, isCustom: true, value: meta})
	}
	return converted
}

func fieldValue(m protoreflect.Message, fd protoreflect.FieldDescriptor) value {
	if !fd.IsList() {
		return singleValue(fd, m.Get(fd))
	}
	list := m.Get(fd).List()
	items := make([]value, list.Len())
	for i := range items {
		items[i] = singleValue(fd, list.Get(i))
	}
	return listOf(items)
}

func singleValue(fd protoreflect.FieldDescriptor, v protoreflect.Value) value {
	switch fd.Kind() {
	case protoreflect.StringKind:
		return stringOf(v.String())
	case protoreflect.MessageKind:
		var entries []entry
		for _, inner := range populated(v.Message()) {
			entries = append(entries, entry{key: inner.TextName(), value: fieldValue(v.Message(), inner)})
		}
		return aggregateOf(entries...)
	}
	return value{kind: wordValue, text: showScalar(fd, v)}
}

// optionsTo fills an options message with what it can carry. It returns nil for nothing.
func optionsTo[T any, P interface {
	*T
	proto.Message
}](options []option) P {
	if len(options) == 0 {
		return nil
	}
	result := P(new(T))
	m := result.ProtoReflect()
	carried := carriedOptions[m.Descriptor().Name()]
	standard := strings.Fields(carried.standard)
	for _, o := range options {
		if !o.isCustom && slices.Contains(standard, o.name) {
			setField(m, o.name, o.nested())
		}
	}
	if meta := encodeMeta(lookUpOption(options, carried.meta), metaLayout); len(meta) > 0 {
		m.SetUnknown(appendBytesField(nil, metaNumber, meta))
	}
	if proto.Size(result) == 0 {
		return nil
	}
	return result
}

// setField sets or appends a value, and skips one that does not fit.
func setField(m protoreflect.Message, name string, v value) {
	fd := m.Descriptor().Fields().ByName(protoreflect.Name(name))
	if fd == nil {
		return
	}
	for _, item := range v.elements() {
		switch scalar := scalarFor(fd, item.text); {
		case fd.Message() != nil && fd.IsList():
			setFields(m.Mutable(fd).List().AppendMutable().Message(), item)
		case fd.Message() != nil:
			setFields(m.Mutable(fd).Message(), item)
		case !scalar.IsValid():
		case fd.IsList():
			m.Mutable(fd).List().Append(scalar)
		default:
			m.Set(fd, scalar)
		}
	}
}

func setFields(m protoreflect.Message, aggregate value) {
	for _, e := range aggregate.entries {
		setField(m, e.key, e.value)
	}
}

// scalarFor covers the kinds that standard options have.
func scalarFor(fd protoreflect.FieldDescriptor, text string) protoreflect.Value {
	switch fd.Kind() {
	case protoreflect.StringKind:
		return protoreflect.ValueOfString(text)
	case protoreflect.BoolKind:
		return protoreflect.ValueOfBool(strings.EqualFold(text, "true"))
	case protoreflect.EnumKind:
		if v := fd.Enum().Values().ByName(protoreflect.Name(text)); v != nil {
			return protoreflect.ValueOfEnum(v.Number())
		}
	case protoreflect.Int32Kind:
		if number, err := strconv.ParseInt(text, 0, 32); err == nil {
			return protoreflect.ValueOfInt32(int32(number))
		}
	}
	return protoreflect.Value{}
}

// A metaField is a field of confluent.Meta or of a message inside it; they are
// numbered from 1. The bytes are handled here because protobuf-go would lose
// the order of params, on which the stored text depends.
type metaField struct {
	name       string
	isRepeated bool
	// fields is nil for a string.
	fields []metaField
}

var metaLayout = []metaField{
	{name: "doc"},
	{name: "params", isRepeated: true, fields: []metaField{{name: "key"}, {name: "value"}}},
	{name: "tags", isRepeated: true},
	{name: "rules", isRepeated: true, fields: []metaField{{name: "name"}, {name: "doc"}, {name: "expr"}, {name: "sql"}}},
}

func encodeMeta(v value, layout []metaField) []byte {
	var data []byte
	for i, f := range layout {
		for _, item := range v.get(f.name) {
			content := []byte(item.text)
			if f.fields != nil {
				content = encodeMeta(item, f.fields)
			}
			data = appendBytesField(data, protowire.Number(i+1), content)
		}
	}
	return data
}

func decodeMeta(data []byte, layout []metaField) value {
	var entries []entry
	for i, f := range layout {
		items := convert(wireStrings(data, protowire.Number(i+1)), func(content []byte) value {
			if f.fields != nil {
				return decodeMeta(content, f.fields)
			}
			return stringOf(string(content))
		})
		if len(items) > 0 && f.isRepeated {
			entries = append(entries, entry{key: f.name, value: listOf(items)})
		} else if len(items) > 0 {
			entries = append(entries, entry{key: f.name, value: items[len(items)-1]})
		}
	}
	// Confluent prints these two params value first.
	if len(entries) == 2 && entries[0].key == "key" && (entries[0].value.text == "precision" || entries[0].value.text == "scale") {
		slices.Reverse(entries)
	}
	return aggregateOf(entries...)
}

// delimitedFields yields the number and content of each length-delimited field, up to the first fault.
func delimitedFields(data []byte) iter.Seq2[protowire.Number, []byte] {
	return func(yield func(protowire.Number, []byte) bool) {
		for rest := data; len(rest) > 0; {
			number, wireType, size := protowire.ConsumeField(rest)
			if size < 0 {
				return
			}
			if wireType == protowire.BytesType {
				_, _, tagSize := protowire.ConsumeTag(rest)
				if content, _ := protowire.ConsumeBytes(rest[tagSize:]); !yield(number, content) {
					return
				}
			}
			rest = rest[size:]
		}
	}
}

func wireStrings(data []byte, wanted protowire.Number) [][]byte {
	var found [][]byte
	for number, content := range delimitedFields(data) {
		if number == wanted {
			found = append(found, content)
		}
	}
	return found
}

func appendBytesField(data []byte, number protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(data, number, protowire.BytesType), content)
}
