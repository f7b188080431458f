package httpapi

import (
	"encoding/binary"
	"encoding/json/jsontext"
	"slices"
	"unicode/utf8"
)

// A spelling is how JSON writes one byte: up to two bytes, a byte of flags, and the width.
type spelling uint32

const (
	notASCII spelling = 1 << (16 + iota)
	overTwoBytes
	widthShift = 24
)

var spellings = func() (all [256]spelling) {
	for c := range all {
		switch quoted, _ := jsontext.AppendQuote(nil, []byte{byte(c)}); {
		case c >= utf8.RuneSelf:
			all[c] = spelling(c) | notASCII | 1<<widthShift
		case len(quoted) <= len(`"\n"`):
			all[c] = spelling(binary.LittleEndian.Uint16(quoted[1:])) | spelling(len(quoted)-2)<<widthShift
		default:
			all[c] = overTwoBytes
		}
	}
	return all
}()

const cacheLine, fetchedAhead = 64, 4 << 10

// A window has room at any offset that a byte can name, which spares the bounds checks.
type window [256 + 1]byte

func (w *window) put(at uint8, s spelling) uint8 {
	binary.LittleEndian.PutUint16(w[int(at):int(at)+2], uint16(s))
	return at + uint8(s>>widthShift)
}

// appendString writes what [jsontext.AppendQuote] writes. A schema has a quote
// every few bytes, so a loop that does not branch on them is several times as fast.
func appendString(b []byte, text string) []byte {
	b = slices.Grow(b, 2*len(text)+1+len(window{}))
	out, n, rest := b[len(b):cap(b)], 1, text
	var seen spelling
	// A stored text is seldom in the CPU's cache. This asks for all its lines at once.
	for i := 0; i < min(len(text), fetchedAhead); i += cacheLine {
		seen |= spellings[text[i]]
	}
	for ; len(rest) >= 8; rest = rest[8:] {
		// The loads come first: under a hypervisor, one that follows a store often waits for it.
		s0, s1, s2, s3 := spellings[rest[0]], spellings[rest[1]], spellings[rest[2]], spellings[rest[3]]
		s4, s5, s6, s7 := spellings[rest[4]], spellings[rest[5]], spellings[rest[6]], spellings[rest[7]]
		seen |= s0 | s1 | s2 | s3 | s4 | s5 | s6 | s7
		w := (*window)(out[n:])
		half := w.put(w.put(w.put(w.put(0, s0), s1), s2), s3)
		n += int(w.put(w.put(w.put(w.put(half, s4), s5), s6), s7))
	}
	for _, c := range []byte(rest) {
		seen |= spellings[c]
		n += int((*window)(out[n:]).put(0, spellings[c]))
	}
	if seen&overTwoBytes != 0 || seen&notASCII != 0 && !utf8.ValidString(text) {
		// The only error is for invalid UTF-8, which has been replaced by then.
		b, _ = jsontext.AppendQuote(b, text)
		return b
	}
	out[0], out[n] = '"', '"'
	return b[:len(b)+n+1]
}
