package jsontree

import (
	"fmt"
	"math"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/schemalog/schemalog/compat"
)

// Options widen the JSON that [Parse] accepts.
type Options struct {
	// Comments allows // and /* */ before and inside the value.
	Comments bool
	// NonFinite allows NaN, Infinity, and a signed Infinity or INF. They become
	// numbers spelled NaN, Infinity and -Infinity.
	NonFinite bool
	// IgnoreTrailing stops reading after the first value.
	IgnoreTrailing bool
}

// Parse reads one JSON value. A repeated key keeps its first position and its
// last value. The error is a [*compat.ParseError] or a [*compat.LimitError].
func Parse(text string, opts Options) (*Node, error) {
	if len(text) > math.MaxInt32 {
		return nil, &compat.LimitError{What: "a schema's length in bytes", Limit: math.MaxInt32}
	}
	stack := stacks.Get().(*[]Node)
	p := parser{text: text, opts: opts, stack: *stack}
	root, err := p.document()
	if clear(p.stack); cap(p.stack) <= maxPooledStack {
		*stack = p.stack[:0]
		stacks.Put(stack)
	}
	return root, err
}

const (
	maxPooledStack = 4096
	// Objects up to this wide find a repeated key faster by scanning than by hashing.
	narrowObject = 16
	// Schemas hold about one value in this many bytes.
	bytesPerNode = 16
	maxBlock     = 512
)

var stacks = sync.Pool{New: func() any { return new([]Node) }}

type parser struct {
	text string
	pos  int
	opts Options
	// stack holds the items of the containers that are still open.
	stack []Node
	// block is spare room for the items of closed containers.
	block []Node
}

func (p *parser) document() (*Node, error) {
	if err := p.value("", 0); err != nil {
		return nil, err
	}
	if rest := strings.TrimLeft(p.text[p.pos:], " \t\r\n"); rest != "" && !p.opts.IgnoreTrailing {
		p.pos = len(p.text) - len(rest)
		return nil, p.expected("nothing after the schema")
	}
	return &p.pop(0)[0], nil
}

// value reads a value and pushes it on the stack.
func (p *parser) value(key string, depth int) (err error) {
	c := p.peek()
	node := Node{Key: key, Offset: int32(p.pos)}
	switch c {
	case '"':
		node.Kind = String
		node.Text, err = p.quoted()
	case '{':
		node.Kind = Object
		node.Items, err = p.container('}', depth+1)
	case '[':
		node.Kind = Array
		node.Items, err = p.container(']', depth+1)
	default:
		node.Kind, node.Text, err = p.bare()
	}
	p.stack = append(p.stack, node)
	return err
}

func (p *parser) container(closer byte, depth int) ([]Node, error) {
	if depth > compat.MaxDepth {
		return nil, &compat.LimitError{What: "nesting depth", Limit: compat.MaxDepth}
	}
	p.pos++
	if p.take(closer) {
		return nil, nil
	}
	base := len(p.stack)
	for more := true; more; more = p.take(',') {
		var err error
		if closer == '}' {
			err = p.member(depth)
		} else {
			err = p.value("", depth)
		}
		if err != nil {
			return nil, err
		}
	}
	if !p.take(closer) {
		return nil, p.expected(fmt.Sprintf("',' or '%c'", closer))
	}
	if closer == '}' {
		return mergeRepeats(p.pop(base)), nil
	}
	return p.pop(base), nil
}

func (p *parser) member(depth int) error {
	if p.peek() != '"' {
		return p.expected("a key in double quotes")
	}
	key, err := p.quoted()
	if err != nil {
		return err
	}
	if !p.take(':') {
		return p.expected("':' after the key")
	}
	return p.value(key, depth)
}

// pop moves the nodes from base upward off the stack.
func (p *parser) pop(base int) []Node {
	open := p.stack[base:]
	if len(open) > len(p.block) {
		ahead := min((len(p.text)-p.pos)/bytesPerNode, maxBlock)
		p.block = make([]Node, len(open)+min(base, maxBlock)+ahead)
	}
	items := p.block[:len(open):len(open)]
	p.block = p.block[len(open):]
	copy(items, open)
	clear(open)
	p.stack = p.stack[:base]
	return items
}

func mergeRepeats(members []Node) []Node {
	var index map[string]int
	if len(members) > narrowObject {
		index = make(map[string]int, len(members))
	}
	kept := 0
	for i := range members {
		key, at := members[i].Key, 0
		if index == nil {
			for at < kept && members[at].Key != key {
				at++
			}
		} else if first, seen := index[key]; seen {
			at = first
		} else {
			at, index[key] = kept, kept
		}
		if at != i {
			members[at] = members[i]
		}
		kept = max(kept, at+1)
	}
	return members[:kept:kept]
}

// peek skips blanks and comments and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	for p.pos < len(p.text) {
		switch c := p.text[p.pos]; {
		case c > '/' || c == '"' || c == ',':
			return c
		case c == ' ' || c == '\n' || c == '\t' || c == '\r':
			p.pos++
		case c != '/' || !p.opts.Comments || !p.skipComment():
			return c
		}
	}
	return 0
}

func (p *parser) take(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.pos++
	return true
}

func (p *parser) skipComment() bool {
	rest := p.text[p.pos:]
	if strings.HasPrefix(rest, "//") {
		end := strings.IndexAny(rest, "\r\n")
		if end < 0 {
			end = len(rest)
		}
		p.pos += end
		return true
	}
	if body, ok := strings.CutPrefix(rest, "/*"); ok {
		if _, after, closed := strings.Cut(body, "*/"); closed {
			p.pos = len(p.text) - len(after)
			return true
		}
	}
	return false
}

func (p *parser) expected(what string) error {
	rest := p.text[p.pos:]
	r, _ := utf8.DecodeRuneInString(rest)
	found := fmt.Sprintf("%q", r)
	switch {
	case rest == "":
		found = "the end of the text"
	case r == '\uFEFF':
		found = "a byte order mark; save the text without one"
	case strings.HasPrefix(rest, "/*") && !strings.Contains(rest[2:], "*/"):
		found = "a comment that is never closed"
	case strings.HasPrefix(rest, "/*") || strings.HasPrefix(rest, "//"):
		found = "a comment"
	}
	return p.fault("expected " + what + " but found " + found)
}

func (p *parser) fault(message string) error { return compat.ErrorAt(p.text, p.pos, message) }
