package registry

import (
	"strings"

	"github.com/schemalog/schemalog/compat"
)

// work does what is slow: parsing, printing and comparing schemas.
type work struct {
	engine *Engine
	// memo holds each result by a digest of its inputs. It is nil for a read.
	memo map[digest]*outcome
	// frozen forbids new work, and unprepared records that some was needed.
	frozen, unprepared bool
}

// An outcome is the result of one piece of work, whichever fields that has.
type outcome struct {
	parsed
	summary  summary
	findings []compat.Finding
	err      error
}

// A task keeps the digests of different kinds of work apart.
type task uint8

const (
	taskPrint task = iota
	taskSummarize
	taskCheck
	taskTag
)

type taskKey[T comparable] struct {
	task   task
	source digest
	detail T
}

var unpreparedOutcome = &outcome{err: ErrUnprepared}

func (w *work) once(key digest, do func() outcome) *outcome {
	if result, ok := w.memo[key]; ok {
		return result
	}
	if w.frozen {
		w.unprepared = true
		return unpreparedOutcome
	}
	result := do()
	if w.memo != nil {
		w.memo[key] = &result
	}
	return &result
}

// parsed is a schema that passes the lenient checks, with what the strict ones say.
type parsed struct {
	schema    compat.Schema
	strictErr error
}

// parse tries the strict checks first. Nearly every schema passes them, and
// that one parse then serves for lookups and for the stored version too.
func (e *Engine) parse(src *source) (parsed, error) {
	if p, ok := e.parsed.get(src.key); ok {
		return p, nil
	}
	if p, ok := e.submitted.get(src.key); ok {
		return p, nil
	}
	format, err := FormatOf(src.schemaType)
	if err != nil {
		return parsed{}, err
	}
	sharing, known := e.sharing.get(src.referencesKey)
	if known {
		format = sharing
	}
	var p parsed
	input := compat.Source{Text: src.text, References: src.closure, Strict: true}
	if p.schema, p.strictErr = format.Parse(input); p.strictErr != nil {
		input.Strict = false
		if p.schema, err = format.Parse(input); err != nil {
			return parsed{}, invalidSchema(src.schemaType, err)
		}
	}
	size := p.schema.Size()
	if !src.submitted || !e.submitted.put(src.key, p, size) {
		e.parsed.put(src.key, p, size)
	}
	if sharer, ok := p.schema.(compat.ReferenceSharer); ok && !known && len(src.references) > 0 {
		if sharing = sharer.ForSameReferences(); sharing != nil {
			e.sharing.put(src.referencesKey, sharing, size)
		}
	}
	return p, nil
}

// printing says how a submitted text becomes a stored one.
type printing struct{ validate, validateFields, normalize bool }

// print parses, validates and normalizes.
func (w *work) print(src *source, how printing) (parsed, error) {
	result := w.once(digestOf(taskKey[printing]{taskPrint, src.key, how}), func() outcome {
		p, err := w.engine.parse(src)
		if err == nil && how.validate {
			err = p.schema.Validate(how.validateFields)
		}
		if err == nil && how.normalize {
			p.schema, err = p.schema.Normalize()
		}
		if err != nil {
			return outcome{err: invalidSchema(src.schemaType, err)}
		}
		return outcome{parsed: p}
	})
	return result.parsed, result.err
}

// A summary is enough to match a text with a version, and far smaller than its parsed form.
type summary struct {
	text        digest
	fingerprint [16]byte
}

func (w *work) summarize(src *source, how printing) (summary, error) {
	key := digestOf(taskKey[printing]{taskSummarize, src.key, how})
	if known, ok := w.engine.summaries.get(key); ok {
		return known, nil
	}
	result := w.once(key, func() outcome {
		p, err := w.print(src, how)
		if err != nil {
			return outcome{err: err}
		}
		made := summary{digestOf(p.schema.Text()), p.schema.Fingerprint()}
		w.engine.summaries.put(key, made, 0)
		return outcome{summary: made}
	})
	return result.summary, result.err
}

// withTags returns the text of a schema with inline tags added and removed.
func (w *work) withTags(src *source, add, remove []compat.EntityTags) (string, error) {
	result := w.once(digestOf(taskKey[[2]string]{taskTag, src.key, [2]string{spellTags(add), spellTags(remove)}}), func() outcome {
		p, err := w.engine.parse(src)
		if err == nil {
			p.schema, err = p.schema.WithTags(add, remove)
		}
		if err != nil {
			return outcome{err: invalidSchema(src.schemaType, err)}
		}
		return outcome{parsed: p}
	})
	if result.err != nil {
		return "", result.err
	}
	return result.schema.Text(), nil
}

func spellTags(all []compat.EntityTags) string {
	var b strings.Builder
	for _, tags := range all {
		b.WriteString(string(tags.Entity.Type) + "\x00" + tags.Entity.Path + "\x00" + strings.Join(tags.Tags, "\x00") + "\x01")
	}
	return b.String()
}
