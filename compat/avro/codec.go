package avro

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/jsontree"
)

// Codec converts between payloads and JSON. The JSON is Avro's own with two
// differences: a union's value stands bare, and a decimal is a number. So bytes
// are strings of U+0000 to U+00FF, and dates and times are numbers. Encode fills
// in defaults, and takes the first branch of a union that holds the value exactly.
// It takes a decimal in quotes too, as the number that it spells.
func (s *Schema) Codec() (compat.Codec, error) {
	c, err := newCodec(s.root)
	if err != nil {
		return nil, fmt.Errorf("cannot build a codec for this schema: %w", err)
	}
	return c, nil
}

func newCodec(root *node) (*codec, error) {
	w, err := newWire(root)
	if err != nil {
		return nil, err
	}
	c := &codec{root: root, wire: w, byWireName: map[string]*node{}}
	for _, n := range root.reachable() {
		if n.kind.named() {
			c.byWireName[n.wireName()] = n
		}
	}
	return c, nil
}

type codec struct {
	root       *node
	wire       wire
	byWireName map[string]*node
}

func (c *codec) Decode(payload []byte, _ []int) ([]byte, error) {
	value, err := c.wire.decode(payload)
	if err != nil {
		return nil, fmt.Errorf("the payload does not match the schema: %w", err)
	}
	return c.appendJSON(nil, c.root, value)
}

func (c *codec) Encode(json []byte, _ []int) ([]byte, error) {
	tree, err := jsontree.Parse(string(json), jsontree.Options{})
	if err != nil {
		return nil, err
	}
	r := jsonReader{limit: maxValues(len(json))}
	value, misfit := r.read(c.root, tree, 0)
	if r.steps > r.limit {
		return nil, &compat.LimitError{What: "the steps that encoding JSON of this size takes", Limit: r.limit}
	}
	if misfit != nil {
		return nil, misfit.at(rootPath(c.root))
	}
	payload, err := c.wire.encode(value)
	if err != nil {
		return nil, err
	}
	// What Decode would refuse is not written.
	if err := checkPayload(c.root, payload); err != nil {
		return nil, err
	}
	return payload, nil
}

func (c *codec) appendJSON(dst []byte, n *node, value datum) (_ []byte, err error) {
	switch n.kind {
	case unionKind:
		branch, inner := c.branchOf(n, value)
		return c.appendJSON(dst, branch, inner)
	case arrayKind:
		dst = append(dst, '[')
		for _, item := range value.([]any) {
			if dst, err = c.appendJSON(dst, n.items, item); err != nil {
				return nil, err
			}
			dst = append(dst, ',')
		}
		return closeList(dst), nil
	case recordKind, mapKind:
		return c.appendObject(dst, n, value.(map[string]any))
	case enumKind:
		at := n.position(value.(string))
		if at < 0 {
			at = slices.IndexFunc(n.symbols, func(symbol string) bool { return wireWord(symbol) == value })
		}
		if at < 0 {
			return nil, errors.New("the payload holds a symbol of an enum that has none")
		}
		return jsontree.AppendString(dst, n.symbols[at]), nil
	}
	return appendScalar(dst, n, value)
}

func (c *codec) branchOf(union *node, value datum) (*node, datum) {
	wrapper, _ := value.(map[string]any)
	for wireName, inner := range wrapper {
		if named := c.byWireName[wireName]; named != nil {
			return named, inner
		}
		k := kindNamed(wireName)
		return union.branches[slices.IndexFunc(union.branches, func(n *node) bool { return n.kind == k })], inner
	}
	return primitives[nullKind], nil
}

func (c *codec) appendObject(dst []byte, n *node, members map[string]any) (_ []byte, err error) {
	dst = append(dst, '{')
	member := func(i int, key string, typ *node, value datum) {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = appendText(dst, key); err == nil {
			dst, err = c.appendJSON(append(dst, ':'), typ, value)
		}
	}
	for i := 0; i < len(n.fields) && err == nil; i++ {
		member(i, n.fields[i].name, n.fields[i].typ, members[wireWord(n.fields[i].name)])
	}
	if n.kind == mapKind {
		keys := slices.Sorted(maps.Keys(members))
		for i := 0; i < len(keys) && err == nil; i++ {
			member(i, keys[i], n.items, members[keys[i]])
		}
	}
	return append(dst, '}'), err
}

func appendScalar(dst []byte, n *node, value datum) ([]byte, error) {
	switch value := value.(type) {
	case bool:
		return strconv.AppendBool(dst, value), nil
	case int32:
		return strconv.AppendInt(dst, int64(value), 10), nil
	case int64:
		return strconv.AppendInt(dst, value, 10), nil
	case float32:
		return appendFloat(dst, float64(value), 32), nil
	case float64:
		return appendFloat(dst, value, 64), nil
	case string:
		return appendText(dst, value)
	case []byte:
		if text, ok := decimalText(value, n.logical); ok {
			return append(dst, text...), nil
		}
		if n.logical.is(amount) && numeral.Match(value) {
			return nil, errors.New("a decimal is too long to print as a number, and its bytes would pass for another one")
		}
		var text strings.Builder
		for _, b := range value {
			text.WriteRune(rune(b))
		}
		return jsontree.AppendString(dst, text.String()), nil
	}
	return append(dst, "null"...), nil
}

func appendText(dst []byte, text string) ([]byte, error) {
	if !utf8.ValidString(text) {
		return nil, fmt.Errorf("the string %.40q is not UTF-8", text)
	}
	return jsontree.AppendString(dst, text), nil
}
