package jsontree

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/schemalog/schemalog/compat"
)

// MaxNumberLength bounds a number's spelling, as Java's reader does, since
// arithmetic on it is worse than linear.
const MaxNumberLength = 1000

// bare reads a value that has no quotes or brackets.
func (p *parser) bare() (Kind, string, error) {
	end := p.pos
	for end < len(p.text) && inWord(p.text[end]) {
		end++
	}
	word, kind := p.text[p.pos:end], Number
	switch {
	case word == "":
		return Null, "", p.expected("a JSON value")
	case word == "null":
		kind = Null
	case word == "true" || word == "false":
		kind = Bool
	case len(word) > MaxNumberLength:
		return Null, "", &compat.LimitError{What: "a number's length", Limit: MaxNumberLength}
	case isNumber(word):
	case p.opts.NonFinite && nonFinite[word] != "":
		word = nonFinite[word]
	default:
		return Null, "", p.fault(fmt.Sprintf("%.40s is not a JSON value; a string needs double quotes", word))
	}
	p.pos = end
	return kind, word, nil
}

var nonFinite = map[string]string{
	"NaN": "NaN", "Infinity": "Infinity", "+Infinity": "Infinity", "+INF": "Infinity",
	"-Infinity": "-Infinity", "-INF": "-Infinity",
}

func inWord(c byte) bool {
	return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '-' || c == '+' || c == '.' || c == '_'
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isNumber(word string) bool {
	word = strings.TrimPrefix(word, "-")
	rest, ok := cutDigits(word)
	if !ok || word[0] == '0' && len(word)-len(rest) > 1 {
		return false
	}
	if fraction, found := strings.CutPrefix(rest, "."); found {
		rest, ok = cutDigits(fraction)
	}
	if ok && len(rest) > 1 && rest[0]|0x20 == 'e' {
		if rest = rest[1:]; rest[0] == '+' || rest[0] == '-' {
			rest = rest[1:]
		}
		rest, ok = cutDigits(rest)
	}
	return ok && rest == ""
}

func cutDigits(s string) (rest string, found bool) {
	i := 0
	for i < len(s) && isDigit(s[i]) {
		i++
	}
	return s[i:], i > 0
}

// plain marks the bytes that stand for themselves in a string and need no closer look.
var plain = func() (table [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

func plainPrefix(s string) int {
	for i := range len(s) {
		if !plain[s[i]] {
			return i
		}
	}
	return len(s)
}

// quoted reads a string. Only one with escapes is copied.
func (p *parser) quoted() (string, error) {
	p.pos++
	var unescaped []byte
	for start := p.pos; ; {
		p.pos += plainPrefix(p.text[p.pos:])
		if p.pos == len(p.text) {
			return "", p.expected("the string's closing quote")
		}
		switch c := p.text[p.pos]; {
		case c == '"':
			run := p.text[start:p.pos]
			p.pos++
			if unescaped == nil {
				return run, nil
			}
			return string(append(unescaped, run...)), nil
		case c == '\\':
			run := p.text[start:p.pos]
			r, ok := p.escape()
			if !ok {
				return "", p.fault(`this is not a JSON escape; write a backslash as \\`)
			}
			unescaped, start = appendWTF8(append(unescaped, run...), r), p.pos
		case c < ' ':
			return "", p.fault(fmt.Sprintf("a string holds a raw %q; escape it or close the string", c))
		default:
			_, size := utf8.DecodeRuneInString(p.text[p.pos:])
			if size == 1 {
				return "", p.fault("the text is not UTF-8; save it in that encoding")
			}
			p.pos += size
		}
	}
}

// The letters that may follow a backslash, and what they stand for.
const (
	escapeLetters = `"\bfnrt/`
	escapedBytes  = "\"\\\b\f\n\r\t/"
)

func (p *parser) escape() (rune, bool) {
	rest := p.text[p.pos:]
	if len(rest) > 1 {
		if i := strings.IndexByte(escapeLetters, rest[1]); i >= 0 {
			p.pos += 2
			return rune(escapedBytes[i]), true
		}
	}
	unit, ok := codeUnit(rest)
	if !ok {
		return 0, false
	}
	p.pos += unitLength
	if low, ok := codeUnit(rest[unitLength:]); ok {
		if r := utf16.DecodeRune(unit, low); r != utf8.RuneError {
			p.pos += unitLength
			return r, true
		}
	}
	return unit, true
}

const unitLength = len(`\u0000`)

func codeUnit(s string) (rune, bool) {
	if len(s) < unitLength || !strings.HasPrefix(s, `\u`) {
		return 0, false
	}
	unit, err := strconv.ParseUint(s[2:unitLength], 16, 16)
	return rune(unit), err == nil
}

func appendWTF8(dst []byte, r rune) []byte {
	if utf16.IsSurrogate(r) {
		return append(dst, 0xED, 0x80|byte(r>>6)&0x3F, 0x80|byte(r)&0x3F)
	}
	return utf8.AppendRune(dst, r)
}
