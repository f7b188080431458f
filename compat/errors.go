package compat

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// The limits that every format shares.
const (
	// MaxDepth bounds the nesting of a schema's text.
	MaxDepth = 1000
	// MaxCheckSteps bounds one check of a reader against a writer. It counts
	// steps, not time, so that every replica gives the same verdict.
	MaxCheckSteps = 5_000_000
)

// A ParseError is a fault in a schema's text.
type ParseError struct {
	// Reference names the reference whose text is at fault, if it is not the schema's own.
	Reference string
	// Line and Column count from 1, and are 0 where the fault has no one place.
	Line, Column int
	Message      string
}

// ErrorAt returns a [*ParseError] for a byte offset in text.
func ErrorAt(text string, offset int, message string) *ParseError {
	before := text[:min(max(offset, 0), len(text))]
	lineStart := strings.LastIndexByte(before, '\n') + 1
	return &ParseError{
		Line:    strings.Count(before, "\n") + 1,
		Column:  utf8.RuneCountInString(before[lineStart:]) + 1,
		Message: message,
	}
}

func (e *ParseError) Error() string {
	message := e.Message
	if e.Line > 0 {
		message = fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, message)
	}
	if e.Reference != "" {
		message = fmt.Sprintf("in reference %q: %s", e.Reference, message)
	}
	return message
}

// A LimitError reports input past a stated limit.
type LimitError struct {
	// What names the limit, such as "nesting depth".
	What  string
	Limit int
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("the limit on %s, %d, is exceeded; simplify the schema or split it", e.What, e.Limit)
}
