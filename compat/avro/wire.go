package avro

import (
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/linkedin/goavro/v2"

	"github.com/schemalog/schemalog/compat/jsontree"
)

// Goavro builds a goavro codec for the schema, with references inlined. It
// keeps only the defaults that goavro applies correctly, so a value to encode
// must hold every other field. goavro refuses a few valid schemas.
func (s *Schema) Goavro() (*goavro.Codec, error) {
	if n := confusesGoavro(s.root); n != nil {
		return nil, fmt.Errorf("goavro would take %s for another type of that name; use Codec or Standalone", n)
	}
	codec, err := goavro.NewCodec(s.print(forGoavro))
	if err != nil {
		return nil, fmt.Errorf("goavro cannot use this schema: %w", err)
	}
	return codec, nil
}

// confusesGoavro finds a type named like a keyword, or one without a namespace
// that is named like another: goavro moves it into the namespace around it.
func confusesGoavro(root *node) *node {
	all, namespaced := root.reachable(), map[string]bool{}
	for _, n := range all {
		if n.name.space != "" {
			namespaced[n.name.short] = true
		}
	}
	for _, n := range all {
		if n.kind.named() && (kindNamed(n.name.short) != undefinedKind || n.name.space == "" && namespaced[n.name.short]) {
			return n
		}
	}
	return nil
}

// goavroTakesDefault rules out what goavro refuses or corrupts: it reads
// numbers as doubles and bytes as UTF-8, and knows only a union's first branch.
func goavroTakesDefault(f *field) bool {
	switch typ := f.typ; {
	case typ.logical != nil:
		return false
	case typ.kind == unionKind:
		return f.def.Kind == jsontree.Null && typ.branches[0].kind == nullKind
	case typ.kind == longKind:
		return math.Abs(parseFloat(f.def.Text)) < 1<<53
	case typ.kind == floatKind || typ.kind == doubleKind:
		return f.def.IsFinite() && !math.IsInf(parseFloat(f.def.Text), 0)
	case typ.items != nil:
		return len(f.def.Items) == 0
	default:
		return typ.kind != bytesKind && typ.kind != fixedKind && typ.kind != recordKind
	}
}

// A datum is a value as goavro holds it without logical types: a
// record or a map is a map[string]any, and so is a union's value other than
// null, under the wire name of its branch.
type datum = any

// A wire converts between datums and payloads of one type.
type wire struct {
	root   *node
	goavro *goavro.Codec
}

func newWire(root *node) (wire, error) {
	codec, err := goavro.NewCodec(string(appendLayout(nil, root, map[*node]bool{})))
	return wire{root, codec}, err
}

func (w wire) encode(value datum) ([]byte, error) {
	return w.goavro.BinaryFromNative([]byte{}, value)
}

func (w wire) decode(payload []byte) (datum, error) {
	if err := checkPayload(w.root, payload); err != nil {
		return nil, err
	}
	value, rest, err := w.goavro.NativeFromBinary(payload)
	if err == nil && len(rest) > 0 {
		err = fmt.Errorf("the value ends at byte %d of %d", len(payload)-len(rest), len(payload))
	}
	return value, err
}

// appendLayout prints a schema that has the encoding of n and that goavro
// accepts, whatever names and oddities n has.
func appendLayout(dst []byte, n *node, defined map[*node]bool) []byte {
	if n.kind.primitive() || defined[n] {
		return strconv.AppendQuote(dst, n.wireName())
	}
	if n.items != nil {
		dst = fmt.Appendf(dst, `{"type":%q,%q:`, n.kind, n.kind.itemsKey())
		return append(appendLayout(dst, n.items, defined), '}')
	}
	if n.kind == unionKind {
		if len(n.branches) == 0 {
			return append(dst, `["null"]`...)
		}
		dst = append(dst, '[')
		for _, branch := range n.branches {
			dst = append(appendLayout(dst, branch, defined), ',')
		}
		return closeList(dst)
	}
	defined[n] = true
	dst = fmt.Appendf(dst, `{"type":%q,"name":%q,`, n.kind, n.wireName())
	switch n.kind {
	case recordKind:
		dst = append(dst, `"fields":[`...)
		for i := range n.fields {
			dst = fmt.Appendf(dst, `{"name":%q,"type":`, wireWord(n.fields[i].name))
			dst = append(appendLayout(dst, n.fields[i].typ, defined), "},"...)
		}
	case enumKind:
		dst = append(dst, `"symbols":[`...)
		for _, symbol := range n.symbols {
			dst = fmt.Appendf(dst, "%q,", wireWord(symbol))
		}
		if len(n.symbols) == 0 {
			dst = append(dst, `"_"`...)
		}
	default:
		// goavro takes a size of 0 only in quotes.
		return fmt.Appendf(dst, `"size":"%d"}`, n.size)
	}
	return append(closeList(dst), '}')
}

func closeList(dst []byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, ']')
}

// wireName gives every named type a namespace, and a name that is no keyword.
func (n *node) wireName() string {
	if !n.kind.named() {
		return n.name.short
	}
	parts := strings.Split(n.name.String(), ".")
	for i, part := range parts {
		parts[i] = wireWord(part)
	}
	return "_." + strings.Join(parts, ".") + "_"
}

// wireWord respells a name that only a stored schema may have.
func wireWord(word string) string {
	if isName(word, true) {
		return word
	}
	return "_x" + hex.EncodeToString([]byte(word))
}

// inUnion wraps the value of a branch.
func inUnion(branch *node, value datum) datum {
	if branch.kind == nullKind {
		return nil
	}
	return goavro.Union(branch.wireName(), value)
}
