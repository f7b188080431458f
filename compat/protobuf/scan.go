package protobuf

import (
	"strings"

	"github.com/schemalog/schemalog/compat"
)

func errTooDeep() error { return &compat.LimitError{What: "nesting depth", Limit: compat.MaxDepth} }

// prescan refuses deep nesting before anything recurses, and blanks comments,
// for each of which protocompile would rescan the line. Offsets stay as they are.
func prescan(text string) ([]byte, error) {
	blanked := []byte(text)
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '{', '[', '<':
			if depth++; depth > compat.MaxDepth {
				return nil, errTooDeep()
			}
		case '}', ']', '>':
			depth = max(depth-1, 0)
		case '"', '\'':
			i += stringLength(text[i:]) - 1
		case '/':
			length := commentLength(text, i)
			if length < 0 {
				return nil, compat.ErrorAt(text, i, "this comment is never closed; add */")
			}
			for j := range length {
				blanked[i+j] = ' '
			}
			i += max(length-1, 0)
		}
	}
	return blanked, nil
}

// stringLength measures the string literal that opens text, up to the line's end if it is not closed.
func stringLength(text string) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case text[0], '\n':
			return i + 1
		}
	}
	return len(text)
}

// commentLength measures the comment at an offset: 0 if there is none, -1 if it is not closed.
func commentLength(text string, offset int) int {
	rest := text[offset:]
	switch {
	case strings.HasPrefix(rest, "//"):
		line, _, _ := strings.Cut(rest, "\n")
		return len(line)
	case strings.HasPrefix(rest, "/*"):
		body, _, closed := strings.Cut(rest[2:], "*/")
		if !closed {
			return -1
		}
		return len(body) + len("/**/")
	}
	return 0
}

// asSaved undoes what editors add: a byte order mark, and lines that all end in a bare CR.
func asSaved(text string) string {
	text = strings.TrimPrefix(text, "\uFEFF")
	if !strings.Contains(text, "\n") {
		return strings.ReplaceAll(text, "\r", "\n")
	}
	return text
}
