package record

import (
	"cmp"
	"strings"
	"unicode/utf8"
)

// The names of contexts with a meaning of their own.
const (
	DefaultContext = "."
	// GlobalContext holds the config and mode that every context falls back on.
	GlobalContext = ".__GLOBAL"
	// AnyContext stands for every context in a subject prefix.
	AnyContext = "*"
)

// Split takes a subject such as ":.dev:orders" apart. An empty name means the
// context itself.
func Split(subject string) (context, name string) {
	if !strings.HasPrefix(subject, ":.") && !strings.HasPrefix(subject, ":*:") {
		return DefaultContext, subject
	}
	context, name, _ = strings.Cut(subject[1:], ":")
	return context, name
}

// Join is the inverse of [Split].
func Join(context, name string) string {
	if context == DefaultContext {
		return name
	}
	return ":" + context + ":" + name
}

// ContextOf names the context of a subject.
func ContextOf(subject string) string {
	context, _ := Split(subject)
	return context
}

// Canonical gives the one spelling under which a subject or scope is stored.
func Canonical(subject string) string {
	for strings.HasPrefix(subject, ":.:") {
		subject = subject[len(":.:"):]
	}
	context, name := Split(subject)
	if name == "" {
		return Join(context, name)
	}
	return subject
}

// CompareText orders strings as Java does, by UTF-16 code unit.
func CompareText(a, b string) int {
	for a != "" && b != "" {
		x, xSize := utf8.DecodeRuneInString(a)
		y, ySize := utf8.DecodeRuneInString(b)
		if x != y {
			return cmp.Compare(codeUnitRank(x), codeUnitRank(y))
		}
		a, b = a[xSize:], b[ySize:]
	}
	return cmp.Compare(len(a), len(b))
}

// codeUnitRank moves the characters above the surrogates behind those that are spelled with surrogates.
func codeUnitRank(r rune) rune {
	if r >= 0xE000 && r <= 0xFFFF {
		return r + utf8.MaxRune
	}
	return r
}
