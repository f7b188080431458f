package jsonschema

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// plainRunes are the characters that examples are made of, the plainest first.
// Regular expression engines agree on which classes they belong to.
const plainRunes = "abcdefghijklmnopqrstuvwxyz1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ-_.@:/+ !#$%&()*,;<=>?[]^{|}~'`\"\\§"

func (s *search) buildString(f frame) *value {
	least, most := f.sizeRange()
	if least > most {
		return nil
	}
	var matched []*pattern
	for _, n := range f.holds {
		if n.pattern != nil {
			matched = append(matched, n.pattern)
		}
	}
	fits := func(v *value) bool {
		s.unsure = false
		return !f.excludes(v) && all(matched, func(p *pattern) bool { return s.matches(p, v.text) }) &&
			all(f.unmatched, func(p *pattern) bool { return !s.matches(p, v.text) }) && !s.unsure
	}
	for i := 0; i <= f.countExcluded() && s.spend(1+least/64); i++ {
		word := strconv.FormatInt(int64(10+i), 36)
		if v := scalarValue(stringType, strings.Repeat("a", max(least-len(word), 0))+word); len(v.text) <= most && fits(v) {
			return v
		}
	}
	// An empty string shows little, so it comes last.
	if p := s.newProduct(matched, f.unmatched); p != nil && most > 0 {
		if v := p.shortest(f, max(least, 1), most); v != nil {
			return v
		}
	}
	if empty := scalarValue(stringType, ""); least == 0 && fits(empty) {
		return empty
	}
	return nil
}

// A product runs the automata of several patterns side by side.
type product struct {
	*search
	matched, unmatched []*pattern
	// programs has one for each term of the patterns, in order.
	programs []*syntax.Prog
}

// A position is where the automata stand after some characters.
type position struct {
	previous *position
	last     rune
	length   int
	// threads holds each program's live instructions, and found whether it has matched.
	threads [][]uint32
	found   []bool
}

// newProduct returns nil if a pattern needs backtracking.
func (s *search) newProduct(matched, unmatched []*pattern) *product {
	p := &product{search: s, matched: matched, unmatched: unmatched}
	for _, pattern := range slices.Concat(matched, unmatched) {
		if pattern.terms == nil || !s.spend(10+pattern.states) {
			return nil
		}
		for _, t := range pattern.terms {
			tree, err := syntax.Parse(t.source, syntax.Perl)
			if err != nil {
				return nil
			}
			program, err := syntax.Compile(tree.Simplify())
			if err != nil {
				return nil
			}
			p.programs = append(p.programs, program)
		}
	}
	return p
}

// shortest searches breadth first. It comes by each position once, and once
// more for each excluded string.
func (p *product) shortest(f frame, least, most int) *value {
	repeats := 1 + f.countExcluded()
	alphabet := p.alphabet(repeats)
	visits := map[string]int{}
	queue := []*position{{last: -1, threads: make([][]uint32, len(p.programs)), found: make([]bool, len(p.programs))}}
	for ; len(queue) > 0 && p.budget > 0; queue = queue[1:] {
		at := queue[0]
		if at.length >= least && p.accepts(p.advance(at, -1)) {
			if v := scalarValue(stringType, at.text()); p.spend(at.length/16) && !f.excludes(v) {
				return v
			}
		}
		for i := 0; i < len(alphabet) && at.length < most && p.budget > 0; i++ {
			next := p.advance(at, alphabet[i])
			if key := next.key(least); visits[key] < repeats && !p.isDead(next) {
				visits[key]++
				queue = append(queue, next)
			}
		}
	}
	return nil
}

// alphabet returns a few characters from each set that the programs treat alike.
func (p *product) alphabet(each int) []rune {
	candidates := []rune(plainRunes)
	var tests []*syntax.Inst
	for _, program := range p.programs {
		for i := range program.Inst {
			inst := &program.Inst[i]
			if len(inst.Rune) == 0 || len(tests) > 0 && slices.Equal(tests[len(tests)-1].Rune, inst.Rune) && tests[len(tests)-1].Arg == inst.Arg {
				continue
			}
			tests = append(tests, inst)
			for j := 0; j < min(len(inst.Rune), 8); j += 2 {
				if r := inst.Rune[j]; r >= utf8.RuneSelf && unicode.IsGraphic(r) || len(inst.Rune) == 1 && utf8.ValidRune(r) {
					candidates = append(candidates, r)
				}
			}
		}
	}
	var alphabet []rune
	chosen := map[string]int{}
	for _, r := range candidates {
		if !p.spend(1 + len(tests)/8) {
			break
		}
		class := strconv.AppendBool(nil, syntax.IsWordChar(r))
		for i, test := range tests {
			if test.MatchRune(r) {
				class = binary.AppendUvarint(class, uint64(i))
			}
		}
		if chosen[string(class)] < each && !slices.Contains(alphabet, r) {
			chosen[string(class)]++
			alphabet = append(alphabet, r)
		}
	}
	return alphabet
}

// advance reads a character, or -1 for the end of the string.
func (p *product) advance(at *position, r rune) *position {
	next := &position{previous: at, last: r, length: at.length + 1, threads: make([][]uint32, len(p.programs)), found: slices.Clone(at.found)}
	context := syntax.EmptyOpContext(at.last, r)
	p.spend(2)
	for i, program := range p.programs {
		if !at.found[i] {
			next.threads[i], next.found[i] = p.run(program, at.threads[i], context, r)
		}
	}
	return next
}

// run moves the threads, and a new one since a match may start anywhere, over r.
func (p *product) run(program *syntax.Prog, threads []uint32, context syntax.EmptyOp, r rune) (next []uint32, found bool) {
	stack := append(slices.Clip(threads), uint32(program.Start))
	seen := make([]bool, len(program.Inst))
	work := len(seen) / 64
	for ; len(stack) > 0 && !found; work++ {
		pc := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; seen[pc] {
			continue
		}
		seen[pc] = true
		switch inst := &program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			next, found = nil, true
		case syntax.InstAlt, syntax.InstAltMatch:
			stack = append(stack, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			stack = append(stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				stack = append(stack, inst.Out)
			}
		case syntax.InstFail:
		default:
			if r >= 0 && inst.MatchRune(r) {
				next = append(next, inst.Out)
			}
		}
	}
	p.spend(1 + work/8)
	slices.Sort(next)
	return slices.Compact(next), found
}

func (p *product) accepts(end *position) bool {
	found := end.found
	matches := func(pattern *pattern) bool {
		matched := true
		for _, t := range pattern.terms {
			matched, found = matched && found[0] != t.negated, found[1:]
		}
		return matched
	}
	return all(p.matched, matches) && !slices.ContainsFunc(p.unmatched, matches)
}

// isDead reports whether a pattern that must match no longer can.
func (p *product) isDead(at *position) bool {
	i := 0
	for _, pattern := range p.matched {
		for _, t := range pattern.terms {
			anchored := p.programs[i].StartCond()&syntax.EmptyBeginText != 0
			if at.found[i] && t.negated || !at.found[i] && !t.negated && anchored && len(at.threads[i]) == 0 {
				return true
			}
			i++
		}
	}
	return false
}

// key is equal for positions with the same future. Length matters only until it is enough.
func (at *position) key(enough int) string {
	key := binary.AppendUvarint(nil, uint64(min(at.length, enough)))
	key = strconv.AppendBool(key, syntax.IsWordChar(at.last))
	for i, threads := range at.threads {
		key = binary.AppendUvarint(strconv.AppendBool(key, at.found[i]), uint64(len(threads)))
		for _, pc := range threads {
			key = binary.AppendUvarint(key, uint64(pc))
		}
	}
	return string(key)
}

func (at *position) text() string {
	runes := make([]rune, at.length)
	for ; at.previous != nil; at = at.previous {
		runes[at.length-1] = at.last
	}
	return string(runes)
}
