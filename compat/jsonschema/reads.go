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
	for _, side := range []*Schema{s, other} {
		if limit, ok := errors.AsType[*compat.LimitError](side.loaded().view.fault); ok {
			return nil, limit
		}
	}
	w := walk{lenient: opts.Lenient}
	w.compare(&other.view.root.shape, &s.view.root.shape)
	if w.err != nil {
		return nil, w.err
	}
	e := evidence{writer: other.meaning, reader: s.meaning, root: brief(s.Name()), opts: opts}
	var findings []compat.Finding
	differences := w.differences()
	for i := range differences {
		findings = append(findings, differences[i].finding(e.root, opts.Direction))
	}
	// Nothing can be shown of a stored schema that does not load.
	if e.writer.fault != nil || e.reader.fault != nil || opts.SkipExamples && findings != nil {
		return findings, nil
	}
	if findings != nil && e.illustrate(findings, differences) || opts.ConfluentOnly {
		return findings, nil
	}
	return append(findings, e.findBreak()...), nil
}
