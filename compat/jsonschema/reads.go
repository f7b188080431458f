package jsonschema

import (
	"errors"

	"github.com/schemalog/schemalog/compat"
)

// Reads lists the reasons why s cannot read what writer wrote.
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
	var findings []compat.Finding
	for i := range w.found {
		findings = append(findings, w.found[i].finding(brief(s.Name()), opts.Direction))
	}
	return findings, nil
}
