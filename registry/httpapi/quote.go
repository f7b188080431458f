package httpapi

import (
	"encoding/json/jsontext"
	"slices"
	"unicode/utf8"
)

// A spelling is how JSON writes one byte. Its width is 0 if two bytes do not do.
type spelling struct {
	bytes [2]byte
	width uint16
}

var spellings = func() (all [256]spelling) {
	for c := range byte(utf8.RuneSelf) {
		quoted, _ := jsontext.AppendQuote(nil, []byte{c})
		if inner := quoted[1 : len(quoted)-1]; len(inner) <= len(all[c].bytes) {
			all[c].width = uint16(copy(all[c].bytes[:], inner))
		}
	}
	return all
}()

// appendString writes what [jsontext.AppendQuote] writes. A schema has a quote
// every few bytes, so a loop that does not branch on them is much faster.
func appendString(b []byte, text string) []byte {
	b = slices.Grow(b, 2*len(text)+2)
	out, n := b[len(b):cap(b)], 1
	// A stored text is seldom in the CPU's cache, and one copy fetches it faster than the loop would.
	for _, c := range append(out[len(text)+2:][:0], text...) {
		s := spellings[c]
		if s.width == 0 {
			// The only error is for invalid UTF-8, which has been replaced by then.
			b, _ = jsontext.AppendQuote(b, text)
			return b
		}
		*(*[2]byte)(out[n:]) = s.bytes
		n += int(s.width)
	}
	out[0], out[n] = '"', '"'
	return b[:len(b)+n+1]
}
