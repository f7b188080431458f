package protobuf

import (
	"cmp"

	"github.com/schemalog/schemalog/compat"
)

// findings tries the issues out, and words the refusals and the suspects that proved harmful.
func (c *checker) findings() []compat.Finding {
	type spot struct {
		in     *visit
		number int32
	}
	t := &prover{checker: c, minimal: map[*message][]byte{}}
	shown := map[spot]bool{}
	prove := func(found *issue) bool {
		if found.rule.trials == nil || shown[spot{found.in, found.field().number}] && found.rule.extra {
			return false
		}
		if found.example = t.prove(found); found.example != nil {
			shown[spot{found.in, found.field().number}] = true
		}
		return found.example != nil
	}
	issues := c.refusals
	if c.opts.SkipExamples && len(issues) > 0 {
		// The verdict is settled, and an extra refusal cannot go without its example.
		return c.word(issues)
	}
	each(issues, func(refusal *issue) { prove(refusal) })
	for _, suspect := range c.suspects {
		switch cause := suspect.in.cause; {
		case cause != nil && cause.example == nil && prove(suspect):
			cause.example = suspect.example
		case cause == nil && len(issues) < maxFindings && prove(suspect):
			issues = append(issues, suspect)
		}
	}
	return c.word(issues)
}

// field is the reader's field if it has one, else the writer's.
func (p pair) field() *field { return cmp.Or(p.r, p.w) }

func (c *checker) word(issues []*issue) []compat.Finding {
	if len(issues) == 0 {
		return nil
	}
	side := sides{writer: c.opts.Direction.Writer(), reader: c.opts.Direction.Reader()}
	// Paths are those of the newer schema, which is the one in the user's hands.
	newer := c.reader.outline()
	if c.opts.Direction == compat.OldReadsNew {
		newer = c.writer.outline()
	}
	return convert(issues, func(found *issue) compat.Finding {
		return compat.Finding{
			Kind: found.rule.kind, Path: newer.pathOf(found.pair), Message: found.rule.message(found.pair, side),
			Fix: found.rule.fix, Extra: found.rule.extra, Example: found.example,
		}
	})
}

func (o *outline) pathOf(p pair) string {
	m, f := cmp.Or(p.in.r, p.in.w), p.field()
	if _, isNewer := o.places[p.in.w]; isNewer {
		m, f = p.in.w, cmp.Or(p.w, p.r)
	}
	path := o.path(m)
	if via := p.in.via; via.in != nil && m.isMapEntry {
		path = o.pathOf(via)
	}
	if f == nil {
		return path
	}
	return path + "." + f.name
}
