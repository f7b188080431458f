package jsonschema

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf16"

	"github.com/dlclark/regexp2/v2"
)

const (
	// A pattern past either size is not turned into an automaton.
	maxLinearSource = 4096
	maxLinearStates = 5000
	// maxSchemaStates bounds the automata of one schema together.
	maxSchemaStates = 250_000
	// backtrackTimeout stops a match that only backtracking can do. It ends in
	// an error, never in another answer.
	backtrackTimeout = 250 * time.Millisecond
	// backtrackSlots is far above the library's default, which a lookahead at each character uses up on 20 KB.
	backtrackSlots = 8 << 20
)

var errSlowPattern = errors.New("a pattern that needs backtracking takes too long; rewrite it without lookarounds and backreferences")

// A pattern is a regular expression. It runs in linear time if it has terms.
type pattern struct {
	source string
	// A string matches if it satisfies every term.
	terms  []*term
	states int
	// backtracker serves a pattern without terms.
	backtracker *regexp2.Regexp
	err         error
}

// A term is an expression that a string must match or, if negated, must not.
type term struct {
	source   string
	negated  bool
	compiled func() *regexp.Regexp
}

func newPattern(source string, maxStates int) *pattern {
	p := &pattern{source: source}
	translated := translatePattern(source)
	if len(translated) <= maxLinearSource && p.setTerms(splitLookaheads(translated), maxStates) {
		return p
	}
	if p.backtracker, p.err = regexp2.Compile(translated, regexp2.RE2, regexp2.OptionMaxBacktrackingStackSize(backtrackSlots)); p.err == nil {
		p.backtracker.MatchTimeout = backtrackTimeout
	}
	return p
}

func (p *pattern) setTerms(terms []*term, maxStates int) bool {
	states := 0
	for _, t := range terms {
		tree, err := syntax.Parse(t.source, syntax.Perl)
		if err != nil {
			return false
		}
		if states += countStates(tree); states > maxStates {
			return false
		}
		t.compiled = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(t.source) })
	}
	p.terms, p.states = terms, states
	return true
}

// countStates estimates the size of an expression's automaton.
func countStates(tree *syntax.Regexp) int {
	states := 1 + len(tree.Rune)
	if tree.Op == syntax.OpCharClass {
		states = 1 + len(tree.Rune)/64
	}
	for _, sub := range tree.Sub {
		states += countStates(sub)
	}
	if tree.Op == syntax.OpRepeat {
		return states * max(tree.Min, tree.Max, 1)
	}
	return states
}

func (p *pattern) match(s string) (bool, error) {
	if p.err != nil {
		return false, nil
	}
	if p.terms == nil {
		matched, err := p.backtracker.MatchString(s)
		if err != nil {
			return false, errSlowPattern
		}
		return matched, nil
	}
	for _, t := range p.terms {
		if t.compiled().MatchString(s) == t.negated {
			return false, nil
		}
	}
	return true, nil
}

// cost is the number of steps charged for matching s.
func (p *pattern) cost(s string) int { return 1 + (len(s)+1)*p.states/256 }

// foreignSyntax finds what ECMAScript or Java spell otherwise than Go. It also
// takes every other escape, so as not to start in the middle of one.
var foreignSyntax = regexp.MustCompile(`(?s)\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|\\u[[:xdigit:]]{4}|\\u\{[[:xdigit:]]+\}|\\[pP]\{[\w=]+\}|\\.|\[\^\]|[\[\]]`)

var posixClasses = map[string]bool{
	"Alnum": true, "Alpha": true, "Blank": true, "Cntrl": true, "Digit": true, "Graph": true,
	"Lower": true, "Print": true, "Punct": true, "Space": true, "Upper": true, "XDigit": true,
}

func translatePattern(source string) string {
	if !strings.Contains(source, `\u`) && !strings.Contains(source, `[^]`) && !strings.Contains(strings.ToLower(source), `\p`) {
		return source
	}
	inClass := false
	return foreignSyntax.ReplaceAllStringFunc(source, func(token string) string {
		switch {
		case token == "[" || token == "]":
			inClass = token == "["
		case token == "[^]":
			if inClass {
				inClass = false
				return token
			}
			return `[\s\S]`
		case strings.HasPrefix(token, `\u{`):
			return `\x` + token[2:]
		case token[1] == 'u' && len(token) == len(`\uD83D\uDCDA`):
			high, _ := strconv.ParseUint(token[2:6], 16, 16)
			low, _ := strconv.ParseUint(token[8:], 16, 16)
			return fmt.Sprintf(`\x{%X}`, utf16.DecodeRune(rune(high), rune(low)))
		case token[1] == 'u' && len(token) > 2:
			return `\x{` + token[2:] + `}`
		case strings.HasSuffix(token, "}") && len(token) > 2:
			return translateClass(token[1], token[3:len(token)-1], inClass)
		}
		return token
	})
}

// translateClass respells \p{name}, or \P{name}.
func translateClass(letter byte, name string, inClass bool) string {
	if !posixClasses[name] {
		name = strings.TrimPrefix(name[strings.IndexByte(name, '=')+1:], "Is")
		return `\` + string(letter) + "{" + name + "}"
	}
	if letter == 'P' {
		name = "^" + name
	}
	class := "[:" + strings.ToLower(name) + ":]"
	if inClass {
		return class
	}
	return "[" + class + "]"
}

// splitLookaheads turns ^(?=a)(?!b)c, the usual use of lookaheads, into terms
// that need no backtracking. Any other pattern is one term.
func splitLookaheads(source string) []*term {
	var terms []*term
	rest, anchored := strings.CutPrefix(source, "^")
	for anchored && (strings.HasPrefix(rest, "(?=") || strings.HasPrefix(rest, "(?!")) {
		end := indexOutsideGroups(rest[3:], ')')
		if end < 0 {
			break
		}
		terms = append(terms, &term{source: "^(?:" + rest[3:3+end] + ")", negated: rest[2] == '!'})
		rest = rest[4+end:]
	}
	if terms == nil || indexOutsideGroups(rest, '|') >= 0 || strings.IndexAny(rest, "*+?{") == 0 {
		return []*term{{source: source}}
	}
	return append(terms, &term{source: "^" + rest})
}

// indexOutsideGroups finds a byte that is not escaped, in a class or in a group.
func indexOutsideGroups(source string, wanted byte) int {
	depth, inClass := 0, false
	for i := 0; i < len(source); i++ {
		switch c := source[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == wanted && depth == 0:
			return i
		case c == '(':
			depth++
		case c == ')':
			depth--
		}
	}
	return -1
}
