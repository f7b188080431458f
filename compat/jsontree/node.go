// Package jsontree reads and prints the JSON of schema texts.
//
// A schema's stored text is hashed, so it must come out as Java's libraries
// print it. The tree therefore keeps what general decoders drop: the order of
// keys, the spelling of numbers, unpaired surrogates, and where each value began.
package jsontree

import (
	"cmp"
	"slices"
	"strings"
	"unsafe"
)

// Kind is the JSON type of a [Node].
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

func (k Kind) String() string {
	return [...]string{"null", "boolean", "number", "string", "array", "object"}[k]
}

// A Node is a JSON value. Its strings share memory with the parsed text.
type Node struct {
	// Key is the node's name in the object that holds it.
	Key string
	// Text is a string's value, or a number, boolean or null as written. An
	// unpaired surrogate is held in the three bytes that WTF-8 gives it.
	Text string
	// Items are an array's elements, or an object's members in order, each key once.
	Items []Node
	// Offset is the byte at which the value begins, for [compat.ErrorAt].
	Offset int32
	Kind   Kind
}

// Is reports whether n is present and of the kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// Get returns an object's member, or nil if there is none or n is no object.
// It scans the members: range over Items to visit a wide object.
func (n *Node) Get(key string) *Node {
	if !n.Is(Object) {
		return nil
	}
	for i := range n.Items {
		if n.Items[i].Key == key {
			return &n.Items[i]
		}
	}
	return nil
}

// IsTrue reports whether n is the boolean true.
func (n *Node) IsTrue() bool { return n.Is(Bool) && n.Text == "true" }

// IsInteger reports whether n is a number written with no fraction and no exponent.
func (n *Node) IsInteger() bool { return n.Is(Number) && !strings.ContainsAny(n.Text, ".eENI") }

// IsFinite reports whether n is a number other than NaN and the infinities.
func (n *Node) IsFinite() bool { return n.Is(Number) && !strings.ContainsAny(n.Text, "NI") }

// Size estimates the bytes that the tree holds, beside the text that it was parsed from.
func (n *Node) Size() int {
	size := int(unsafe.Sizeof(*n))
	for i := range n.Items {
		size += n.Items[i].Size()
	}
	return size
}

// Clone returns a copy that can be changed without changing n.
func (n *Node) Clone() *Node {
	clone := *n
	clone.detach()
	return &clone
}

func (n *Node) detach() {
	n.Items = slices.Clone(n.Items)
	for i := range n.Items {
		n.Items[i].detach()
	}
}

// SortKeys sorts the members of every object in the tree, in place, by [CompareUTF16].
func (n *Node) SortKeys() {
	if n.Kind == Object {
		slices.SortFunc(n.Items, func(a, b Node) int { return CompareUTF16(a.Key, b.Key) })
	}
	for i := range n.Items {
		n.Items[i].SortKeys()
	}
}

// CompareUTF16 orders strings by UTF-16 code unit, as Java does.
func CompareUTF16(a, b string) int {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return cmp.Compare(utf16Rank(a[i]), utf16Rank(b[i]))
		}
	}
	return cmp.Compare(len(a), len(b))
}

// utf16Rank moves the lead bytes of U+E000 to U+FFFF above those of the
// characters that take two code units. That is all that sets the orders apart.
func utf16Rank(b byte) int {
	if b == 0xEE || b == 0xEF {
		return int(b) + 0x100
	}
	return int(b)
}
