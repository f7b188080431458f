package protobuf

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/schemalog/schemalog/compat"
)

const maxFieldNumber = int32(protowire.MaxValidNumber)

// What a tree takes, measured on files of plain fields.
const (
	bytesPerFile  = 512
	bytesPerToken = 30
)

// A reading turns one syntax tree into a file. It can place a fault in the
// text, and is dropped with the tree once the file is linked.
type reading struct {
	text string
	tree *ast.FileNode
	file *file
	// unmask maps the stand-ins of a masked text back to what they hide.
	unmask map[string]string
	err    error
}

// read parses .proto text or, failing that, a base64 descriptor.
func read(text string, strict bool) (*reading, error) {
	r, err := readText(asSaved(text), strict)
	if _, isFault := errors.AsType[*compat.ParseError](err); !isFault {
		return r, err
	}
	data, notBase64 := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
	if notBase64 != nil || strings.ContainsAny(text, "\r\n") {
		return nil, err
	}
	if err := prescanDescriptor(data, 0, new(int)); err != nil {
		return nil, err
	}
	descriptor, ok := decodeDescriptor(data)
	if !ok {
		return nil, &compat.ParseError{Message: "the schema is neither .proto text nor a whole FileDescriptorProto in base64"}
	}
	return readDescriptor(descriptor, strict)
}

// readDescriptor goes through text, which gives a descriptor every check that text gets.
func readDescriptor(descriptor *descriptorpb.FileDescriptorProto, strict bool) (*reading, error) {
	text, err := printFile(fileFromDescriptor(descriptor))
	if err != nil {
		return nil, err
	}
	r, err := readText(text, strict)
	if fault, ok := errors.AsType[*compat.ParseError](err); ok {
		return nil, &compat.ParseError{Message: "the base64 descriptor is not valid: " + fault.Message}
	}
	return r, err
}

func readText(text string, strict bool) (*reading, error) {
	source, err := prescan(text)
	if err != nil {
		return nil, err
	}
	r := &reading{text: text, file: &file{}}
	if r.tree, err = parseTree(text, source); err != nil && !r.parseMasked(string(source), strict) {
		return nil, err
	}
	r.readFile()
	r.file.size = bytesPerFile + bytesPerToken*int(r.tree.End()) + len(text)
	return r, r.err
}

func parseTree(text string, source []byte) (tree *ast.FileNode, err error) {
	defer func() {
		// protocompile's error recovery panics on some malformed text.
		if recover() != nil && err == nil {
			err = &compat.ParseError{Message: "the text is not valid Protobuf"}
		}
	}()
	report := func(fault reporter.ErrorWithPos) error {
		err = compat.ErrorAt(text, fault.GetPosition().Offset, strings.Replace(fault.Unwrap().Error(), "$end", "end of file", 1))
		return err
	}
	return parser.Parse("", bytes.NewReader(source), reporter.NewHandler(reporter.NewReporter(report, nil)))
}

func (r *reading) errorAt(token ast.Token, format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	if r.unmask != nil {
		return &compat.ParseError{Message: message}
	}
	return compat.ErrorAt(r.text, r.tree.TokenInfo(token).Start().Offset, message)
}

// fail keeps the first fault.
func (r *reading) fail(token ast.Token, format string, args ...any) {
	if r.err == nil {
		r.err = r.errorAt(token, format, args...)
	}
}

func (r *reading) word(node ast.IdentValueNode) string {
	word := string(node.AsIdentifier())
	if hidden, ok := r.unmask[word]; ok {
		return hidden
	}
	return word
}

func (r *reading) declare(name *ast.IdentNode) declared {
	return declared{name: r.word(name), at: name.Token()}
}

func (r *reading) typeRef(node ast.IdentValueNode) typeRef {
	return typeRef{typeName: r.word(node), typeAt: node.Start()}
}

func (r *reading) readFile() {
	f := r.file
	r.readSyntax()
	for _, node := range r.tree.Decls {
		switch node := node.(type) {
		case *ast.PackageNode:
			if f.pkg != "" {
				r.fail(node.Start(), "a file has one package; remove this line")
			}
			f.pkg = r.word(node.Name)
		case *ast.ImportNode:
			r.readImport(node)
		case *ast.OptionNode:
			f.options = append(f.options, r.readOption(node))
		case *ast.ServiceNode:
			f.services = append(f.services, r.readService(node))
		default:
			r.readDeclaration(&f.declarations, node)
		}
	}
	if strings.Count(f.pkg, ".") >= compat.MaxDepth {
		r.err = errTooDeep()
	}
	r.checkTypeNames(&f.declarations)
	r.checkServiceNames()
}

func (r *reading) readSyntax() {
	if node := r.tree.Syntax; node != nil {
		if r.file.syntax = node.Syntax.AsString(); r.file.syntax != proto2 && r.file.syntax != proto3 {
			r.fail(node.Syntax.Start(), "syntax %q is unknown; use %q or %q", r.file.syntax, proto2, proto3)
		}
	}
	if node := r.tree.Edition; node != nil {
		r.file.syntax, r.file.edition = editions, node.Edition.AsString()
		if edition := r.file.edition; edition != supportedEdition {
			r.fail(node.Edition.Start(), "edition %q is not supported; use edition %q", edition, supportedEdition)
		}
	}
}

func (r *reading) readImport(node *ast.ImportNode) {
	list := &r.file.imports
	if node.Public != nil {
		list = &r.file.publicImports
	} else if node.Weak != nil {
		list = &r.file.weakImports
	}
	*list = append(*list, node.Name.AsString())
}

func (r *reading) readDeclaration(into *declarations, node ast.Node) {
	switch node := node.(type) {
	case *ast.MessageNode:
		into.messages = append(into.messages, r.readMessage(node.Name, node.Decls))
	case *ast.EnumNode:
		into.enums = append(into.enums, r.readEnum(node))
	case *ast.ExtendNode:
		e := &extend{typeRef: r.typeRef(node.Extendee)}
		for _, member := range node.Decls {
			e.fields = r.appendField(e.fields, member, false)
		}
		into.extends = append(into.extends, e)
	}
}

func (r *reading) readMessage(name *ast.IdentNode, body []ast.MessageElement) *message {
	m := &message{declared: r.declare(name)}
	for _, node := range body {
		switch node := node.(type) {
		case *ast.FieldNode, *ast.MapFieldNode, *ast.GroupNode:
			m.fields = r.appendField(m.fields, node, false)
		case *ast.OneofNode:
			m.oneofs = append(m.oneofs, r.readOneof(node))
		case *ast.OptionNode:
			m.options = append(m.options, r.readOption(node))
		case *ast.ReservedNode:
			m.reserved = append(m.reserved, r.readReserved(node))
		case *ast.ExtensionRangeNode:
			m.extensionRanges = append(m.extensionRanges, statement{spans: r.readSpans(node.Ranges), options: r.readOptions(node.Options)})
		default:
			r.readDeclaration(&m.declarations, node)
		}
	}
	m.fields = groupsLast(m.fields)
	m.claimsEntry = lookUpOption(m.options, "map_entry").text == "true"
	return m
}

func (r *reading) readOneof(node *ast.OneofNode) *oneof {
	o := &oneof{name: r.word(node.Name)}
	for _, member := range node.Decls {
		if opt, ok := member.(*ast.OptionNode); ok {
			o.options = append(o.options, r.readOption(opt))
		} else {
			o.fields = r.appendField(o.fields, member, true)
		}
	}
	o.fields = groupsLast(o.fields)
	return o
}

func (r *reading) appendField(fields []*field, node ast.Node, inOneof bool) []*field {
	f := &field{}
	switch node := node.(type) {
	case *ast.FieldNode:
		f.declared, f.typeRef, f.label = r.declare(node.Name), r.typeRef(node.FldType), labelOf(node.Label)
		r.finishField(f, node.Tag, node.Options)
		r.unmaskMap(f)
	case *ast.MapFieldNode:
		f.declared = r.declare(node.Name)
		r.makeMap(f, r.typeRef(node.MapType.KeyType), r.typeRef(node.MapType.ValueType))
		r.finishField(f, node.Tag, node.Options)
	case *ast.GroupNode:
		f.declared, f.form, f.label = r.declare(node.Name), groupForm, labelOf(node.Label)
		f.name, f.message = strings.ToLower(f.name), r.readMessage(node.Name, node.Decls)
		r.finishField(f, node.Tag, node.Options)
	default:
		return fields
	}
	r.checkLabel(f, inOneof)
	return append(fields, f)
}

func (r *reading) makeMap(f *field, key, val typeRef) {
	if !isMapKey(key.typeName) {
		r.fail(key.typeAt, "%s cannot be the key of a map; use an integer type, bool or string", key.typeName)
	}
	f.form, f.typeRef = mapForm, typeRef{message: newMapEntry(f.name, key, val)}
}

func labelOf(node ast.FieldLabel) label {
	switch {
	case !node.IsPresent():
		return noLabel
	case node.Repeated:
		return repeated
	case node.Required:
		return required
	}
	return optional
}

func (r *reading) finishField(f *field, tag *ast.UintLiteralNode, options *ast.CompactOptionsNode) {
	if tag == nil {
		r.fail(f.at, "field %s has no number; add one, as in %[1]s = 1", f.name)
		return
	}
	f.number = r.readNumber(tag)
	for _, o := range r.readOptions(options) {
		isPlain := !o.isCustom && o.path == nil
		switch {
		case isPlain && o.name == "default":
			if o.value.kind == stringValue && f.typeName == "bytes" {
				o.value.kind = bytesValue
			}
			f.defaultValue = new(o.value)
		case isPlain && o.name == "json_name":
			f.jsonName = new(o.value)
		default:
			f.options = append(f.options, o)
		}
	}
}

func (r *reading) readNumber(node ast.IntValueNode) int32 {
	number, ok := node.AsInt64()
	if !ok || number < math.MinInt32 || number > math.MaxInt32 {
		r.fail(node.Start(), "this number does not fit in 32 bits; use a smaller one")
	}
	return int32(number)
}

func (r *reading) readSpans(nodes []*ast.RangeNode) []span {
	var spans []span
	for _, node := range nodes {
		s := span{first: r.readNumber(node.StartVal), isRange: node.To != nil}
		switch {
		case node.Max != nil:
			s.last = maxFieldNumber
		case node.EndVal != nil:
			s.last = r.readNumber(node.EndVal)
		default:
			s.last = s.first
		}
		spans = append(spans, s)
	}
	return spans
}

func (r *reading) readReserved(node *ast.ReservedNode) statement {
	s := statement{spans: r.readSpans(node.Ranges)}
	for _, name := range node.Names {
		s.names = append(s.names, name.AsString())
	}
	for _, name := range node.Identifiers {
		s.names = append(s.names, name.Val)
	}
	if isEdition := r.file.syntax == editions; isEdition && len(node.Names) > 0 || !isEdition && len(node.Identifiers) > 0 {
		r.fail(node.Start(), "reserved names take quotes in proto2 and proto3, and none in an edition")
	}
	return s
}

func (r *reading) readEnum(node *ast.EnumNode) *enum {
	e := &enum{declared: r.declare(node.Name)}
	for _, member := range node.Decls {
		switch member := member.(type) {
		case *ast.EnumValueNode:
			e.values = append(e.values, enumValue{r.word(member.Name), r.readNumber(member.Number), r.readOptions(member.Options)})
		case *ast.OptionNode:
			e.options = append(e.options, r.readOption(member))
		case *ast.ReservedNode:
			e.reserved = append(e.reserved, r.readReserved(member))
		}
	}
	return e
}

func (r *reading) readService(node *ast.ServiceNode) *service {
	s := &service{name: r.word(node.Name), at: node.Name.Token()}
	for _, member := range node.Decls {
		switch member := member.(type) {
		case *ast.OptionNode:
			s.options = append(s.options, r.readOption(member))
		case *ast.RPCNode:
			s.methods = append(s.methods, r.readMethod(member))
		}
	}
	return s
}

func (r *reading) readMethod(node *ast.RPCNode) *method {
	m := &method{
		name:  r.word(node.Name),
		input: r.typeRef(node.Input.MessageType), streamsInput: node.Input.Stream != nil,
		output: r.typeRef(node.Output.MessageType), streamsBack: node.Output.Stream != nil,
	}
	for _, member := range node.Decls {
		if opt, ok := member.(*ast.OptionNode); ok {
			m.options = append(m.options, r.readOption(opt))
		}
	}
	return m
}
