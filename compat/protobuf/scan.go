package protobuf

import (
	"strings"

	"github.com/schemalog/schemalog/compat"
)

func errTooDeep() error { return &compat.LimitError{What: "nesting depth", Limit: compat.MaxDepth} }

// These bound the memory of a parse. A schema that fits in a 1 MiB Kafka record stays well below them.
const (
	maxTokens          = 600_000
	maxDescriptorParts = 300_000
)

// prescan refuses deep nesting and too many tokens before any tree is built, and blanks
// comments, for each of which protocompile would rescan the line. Offsets stay as they are.
func prescan(text string) ([]byte, error) {
	blanked := []byte(text)
	depth, tokens := 0, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; c {
		case ' ', '\t', '\r', '\n':
			continue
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
		default:
			for isWordByte(c) && i+1 < len(text) && isWordByte(text[i+1]) {
				i++
			}
		}
		if tokens++; tokens > maxTokens {
			return nil, &compat.LimitError{What: "tokens in a .proto file", Limit: maxTokens}
		}
	}
	return blanked, nil
}

func isWordByte(c byte) bool {
	return isDigit(c) || c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// prescanDescriptor does the same for wire data, taking each length-delimited field for a message.
func prescanDescriptor(data []byte, depth int, parts *int) error {
	// A field's options lie a few levels below its message.
	const slack = 10
	if depth > compat.MaxDepth+slack {
		return errTooDeep()
	}
	for _, content := range delimitedFields(data) {
		if *parts++; *parts > maxDescriptorParts {
			return &compat.LimitError{What: "parts of a descriptor", Limit: maxDescriptorParts}
		}
		if err := prescanDescriptor(content, depth+1, parts); err != nil {
			return err
		}
	}
	return nil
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
