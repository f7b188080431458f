package protobuf

import (
	"strings"

	"github.com/bufbuild/protocompile/ast"

	"github.com/schemalog/schemalog/compat"
)

func (r *reading) readOptions(node *ast.CompactOptionsNode) []option {
	if node == nil {
		return nil
	}
	options := make([]option, len(node.Options))
	for i, o := range node.Options {
		options[i] = r.readOption(o)
	}
	return options
}

func (r *reading) readOption(node *ast.OptionNode) option {
	parts := node.Name.Parts
	if len(parts) > compat.MaxDepth {
		r.err = errTooDeep()
	}
	o := option{name: r.word(parts[0].Name), isCustom: parts[0].IsExtension()}
	for _, part := range parts[1:] {
		o.path = append(o.path, r.readKey(part))
	}
	if node.Val == nil {
		r.fail(node.Start(), "option %s has no value; add one", o.name)
		return o
	}
	o.value = r.readValue(node.Val)
	return o
}

func (r *reading) readKey(node *ast.FieldReferenceNode) string {
	switch {
	case node.IsAnyTypeReference():
		return "[" + r.word(node.URLPrefix) + "/" + r.word(node.Name) + "]"
	case node.IsExtension():
		return "[" + r.word(node.Name) + "]"
	}
	return r.word(node.Name)
}

func (r *reading) readValue(node ast.ValueNode) value {
	switch node := node.(type) {
	case ast.StringValueNode:
		return stringOf(node.AsString())
	case ast.IdentValueNode:
		if word := r.word(node); r.unmask != nil && suffixedFloat.MatchString(word) {
			return value{kind: numberValue, text: word}
		}
		return value{kind: wordValue, text: r.word(node)}
	case *ast.ArrayLiteralNode:
		items := make([]value, len(node.Elements))
		for i, element := range node.Elements {
			items[i] = r.readValue(element)
		}
		return listOf(items)
	case *ast.MessageLiteralNode:
		entries := make([]entry, len(node.Elements))
		for i, element := range node.Elements {
			entries[i] = entry{key: r.readKey(element.Name), value: r.readValue(element.Val)}
		}
		if r.unmask != nil && len(entries) == 1 && entries[0].key == listMask {
			return entries[0].value
		}
		return aggregateOf(gather(entries)...)
	}
	// A sign may stand apart from its number.
	return value{kind: numberValue, text: strings.Join(strings.Fields(r.tree.NodeInfo(node).RawText()), "")}
}
