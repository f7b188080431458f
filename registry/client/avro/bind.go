package avro

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/avro"
)

// bind returns the schema with each field renamed to what twmb/avro calls the
// struct field that holds it, and its own name kept as an alias. Binary data is
// the same under both.
func bind(schema *avro.Schema, goType reflect.Type) (binding, error) {
	root := schema.Root()
	b := binder{records: map[string]*avro.SchemaNode{}, seen: map[use]bool{}, names: map[*avro.SchemaField]string{}}
	err := b.walk(root, "", goType)
	result := binding{written: schema, bound: schema, goNames: map[string]string{}, flat: b.visits == 1}
	for field, name := range b.names {
		if name != field.Name {
			result.goNames[name] = field.Name
			field.Name, field.Aliases = name, append([]string{field.Name}, field.Aliases...)
		}
	}
	if err == nil && len(result.goNames) > 0 {
		result.bound, err = root.Schema(laxNames)
	}
	return result, err
}

// A binding is a schema as written, and as bound to a Go type. They are one if the names agree.
type binding struct {
	written, bound *avro.Schema
	// goNames maps the names that only the bound schema has to those that they replace.
	goNames map[string]string
	// flat means that there is one record, in one place.
	flat bool
}

// clashes reports whether a writer has a field that the bound schema would take for another.
func (b binding) clashes(writer *avro.SchemaNode) bool {
	for _, field := range writer.Fields {
		if b.goNames[field.Name] != "" || b.clashes(&field.Type) {
			return true
		}
	}
	return writer.Items != nil && b.clashes(writer.Items) || writer.Values != nil && b.clashes(writer.Values) ||
		slices.ContainsFunc(writer.Branches, func(branch avro.SchemaNode) bool { return b.clashes(&branch) })
}

// tagged returns a struct type that differs from a flat one only by tags that
// give the written names, or nil if Go has no such type.
func (b binding) tagged(goType reflect.Type) reflect.Type {
	if !b.flat || goType.Kind() != reflect.Struct {
		return nil
	}
	fields := slices.Collect(goType.Fields())
	for i, field := range fields {
		tag := field.Tag.Get("avro")
		if field.Anonymous || !field.IsExported() || tag == ",inline" {
			return nil
		}
		if name := b.goNames[field.Name]; name != "" && (tag == "" || tag[0] == ',') {
			fields[i].Tag = reflect.StructTag("avro:" + strconv.Quote(name+tag))
		}
	}
	if twin := reflect.StructOf(fields); reflect.PointerTo(goType).ConvertibleTo(reflect.PointerTo(twin)) {
		return twin
	}
	return nil
}

type binder struct {
	records map[string]*avro.SchemaNode
	seen    map[use]bool
	names   map[*avro.SchemaField]string
	visits  int
}

// A use is a record held in one Go type.
type use struct {
	record *avro.SchemaNode
	goType reflect.Type
}

var anyType = reflect.TypeFor[any]()

func (b *binder) walk(node *avro.SchemaNode, namespace string, goType reflect.Type) error {
	for goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	if !canHold(goType, node) {
		return fmt.Errorf("a Go %s cannot hold an Avro %s", goType, node.Type)
	}
	switch {
	case node.Type == "record" || node.Type == "error":
		b.records[fullName(node.Namespace, node.Name)] = node
		return b.walkRecord(node, goType)
	case node.Type == "array":
		return b.walk(node.Items, namespace, elementOf(goType))
	case node.Type == "map":
		return b.walk(node.Values, namespace, elementOf(goType))
	case len(node.Branches) > 0:
		return b.walkUnion(node.Branches, namespace, goType)
	}
	if record := cmp.Or(b.records[fullName(namespace, node.Type)], b.records[node.Type]); record != nil {
		return b.walkRecord(record, goType)
	}
	return nil
}

// canHold finds plain mismatches before a schema is registered. The rest show with the first value.
func canHold(goType reflect.Type, node *avro.SchemaNode) bool {
	kind := goType.Kind()
	if kind == reflect.Interface || node.LogicalType != "" || reflect.PointerTo(goType).NumMethod() > 0 {
		return true
	}
	switch node.Type {
	case "record":
		return kind == reflect.Struct || kind == reflect.Map
	case "array":
		return kind == reflect.Slice || kind == reflect.Array
	case "map":
		return kind == reflect.Map
	case "boolean", "int", "long", "float", "double", "string", "bytes":
		_, err := avro.MustParse(strconv.Quote(node.Type)).Encode(reflect.New(goType).Interface())
		return err == nil
	default:
		return true
	}
}

func (b *binder) walkUnion(branches []avro.SchemaNode, namespace string, goType reflect.Type) error {
	optional := len(branches) == 2 && (branches[0].Type == "null" || branches[1].Type == "null")
	if !optional && len(branches) > 1 {
		goType = anyType // only a value tells which branch it is
	}
	for i := range branches {
		if err := b.walk(&branches[i], namespace, goType); err != nil {
			return err
		}
	}
	return nil
}

func (b *binder) walkRecord(record *avro.SchemaNode, goType reflect.Type) error {
	if b.visits++; b.seen[use{record, goType}] {
		return nil
	}
	b.seen[use{record, goType}] = true
	var members []member
	if goType.Kind() == reflect.Struct {
		members = membersOf(goType)
	}
	taken := map[string]bool{}
	for i := range record.Fields {
		field := &record.Fields[i]
		held := member{name: field.Name, goType: elementOf(goType)}
		if goType.Kind() == reflect.Struct {
			var ok bool
			if held, ok = find(members, field.Name); !ok || taken[held.name] {
				return fmt.Errorf("%s has no field of its own for %s.%s; add one, tagged `avro:%q`", goType, record.Name, field.Name, field.Name)
			}
			taken[held.name] = true
		}
		if other, ok := b.names[field]; ok && other != held.name {
			return fmt.Errorf("%s.%s is held as both %s and %s; tag those fields `avro:%q`", record.Name, field.Name, other, held.name, field.Name)
		}
		b.names[field] = held.name
		if err := b.walk(&field.Type, record.Namespace, held.goType); err != nil {
			return fmt.Errorf("%s.%s: %w", record.Name, field.Name, err)
		}
	}
	return nil
}

func fullName(namespace, name string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func elementOf(goType reflect.Type) reflect.Type {
	if kind := goType.Kind(); kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map {
		return goType.Elem()
	}
	return anyType
}

// A member is a struct field that can hold an Avro field.
type member struct {
	// name is what twmb/avro calls it: its avro tag if it is tagged, else its Go name.
	name     string
	tagged   bool
	jsonName string
	goType   reflect.Type
}

// membersOf lists a struct's fields, with embedded and inlined ones after its own.
func membersOf(goType reflect.Type) []member {
	var members []member
	structs := []reflect.Type{goType}
	for i := 0; i < len(structs); i++ {
		for field := range structs[i].Fields() {
			tag, options, _ := strings.Cut(field.Tag.Get("avro"), ",")
			inner := field.Type
			if inner.Kind() == reflect.Pointer {
				inner = inner.Elem()
			}
			switch {
			case tag == "" && (field.Anonymous || options == "inline") && inner.Kind() == reflect.Struct:
				if !slices.Contains(structs, inner) {
					structs = append(structs, inner)
				}
			case tag != "-" && field.IsExported():
				jsonName, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				members = append(members, member{cmp.Or(tag, field.Name), tag != "", jsonName, field.Type})
			}
		}
	}
	return members
}

func find(members []member, name string) (member, bool) {
	bare := func(name string) string { return strings.ReplaceAll(name, "_", "") }
	for _, fits := range []func(member) bool{
		func(m member) bool { return m.tagged && m.name == name },
		func(m member) bool { return !m.tagged && m.jsonName == name },
		func(m member) bool { return m.name == name },
		func(m member) bool {
			return !m.tagged && m.jsonName != "-" && strings.EqualFold(bare(m.name), bare(name))
		},
	} {
		if i := slices.IndexFunc(members, fits); i >= 0 {
			return members[i], true
		}
	}
	return member{}, false
}
