package jsonschema

import (
	"errors"

	"github.com/schemalog/schemalog/compat"
)

// Reads lists the reasons why s cannot read what writer wrote: Confluent's
// and, where those give no example, a value that s rejects all the same.
func (s *Schema) Reads(writer compat.Schema, opts compat.Options) ([]compat.Finding, error) {
	other, ok := writer.(*Schema)
	if !ok {
		return nil, errors.New("a JSON Schema can be compared only with another")
	}
	w := walk{lenient: opts.Lenient}
	w.compare(&other.loaded().view.root.shape, &s.loaded().view.root.shape)
	if w.err != nil {
		return nil, w.err
	}
	e := evidence{writer: other.meaning, reader: s.meaning, root: brief(s.Name()), opts: opts}
	var findings []compat.Finding
	for i := range w.found {
		findings = append(findings, w.found[i].finding(e.root, opts.Direction))
	}
	// Nothing can be shown of a stored schema that does not load.
	if e.writer.fault != nil || e.reader.fault != nil || opts.SkipExamples && findings != nil {
		return findings, nil
	}
	if findings != nil && e.illustrate(findings, w.found) || opts.ConfluentOnly {
		return findings, nil
	}
	return append(findings, e.findBreak()...), nil
}
