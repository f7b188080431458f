package jsontree

import (
	"fmt"
	"strings"
)

// A Speller appends the printed form of a number, given as it was written.
type Speller func(dst []byte, number string) []byte

// String returns the compact JSON of n, with numbers as written.
func (n *Node) String() string { return string(n.Append(nil, nil)) }

// Append appends the compact JSON of n. With a nil spell, numbers stay as written.
func (n *Node) Append(dst []byte, spell Speller) []byte {
	switch {
	case n.Kind == Null:
		return append(dst, "null"...)
	case n.Kind == String:
		return AppendString(dst, n.Text)
	case n.Kind == Array:
		return append(n.appendItems(append(dst, '['), spell), ']')
	case n.Kind == Object:
		return append(n.appendItems(append(dst, '{'), spell), '}')
	case n.Kind == Number && spell != nil:
		return spell(dst, n.Text)
	default:
		return append(dst, n.Text...)
	}
}

func (n *Node) appendItems(dst []byte, spell Speller) []byte {
	for i := range n.Items {
		if i > 0 {
			dst = append(dst, ',')
		}
		if n.Kind == Object {
			dst = append(AppendString(dst, n.Items[i].Key), ':')
		}
		dst = n.Items[i].Append(dst, spell)
	}
	return dst
}

// AppendString appends s in quotes. Like Java's printer it escapes only the
// quote, the backslash and control characters. It also escapes an unpaired
// surrogate, which UTF-8 cannot carry.
func AppendString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for {
		run := plainPrefix(s)
		if dst, s = append(dst, s[:run]...), s[run:]; s == "" {
			return append(dst, '"')
		}
		c, size := s[0], 1
		if c == 0xED && len(s) > 2 && s[1] >= 0xA0 {
			dst, size = fmt.Appendf(dst, `\u%04X`, 0xD000|rune(s[1]&0x3F)<<6|rune(s[2]&0x3F)), 3
		} else if c > '\\' {
			dst = append(dst, c)
		} else if i := strings.IndexByte(escapedBytes, c); i >= 0 {
			dst = append(dst, '\\', escapeLetters[i])
		} else {
			dst = fmt.Appendf(dst, `\u%04X`, c)
		}
		s = s[size:]
	}
}
