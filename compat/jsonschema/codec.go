package jsonschema

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"strings"

	library "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/schemalog/schemalog/compat"
)

// maxExpansion bounds how many subschemas apply to one value, which a chain of
// $refs can double at every link.
const maxExpansion = 100_000

// Codec returns a codec that validates. A payload is JSON already, so it
// passes unchanged in both directions. Formats are not asserted.
func (s *Schema) Codec() (compat.Codec, error) {
	s.codecOnce.Do(func() {
		m := s.loaded().meaning
		if s.codecErr = m.fault; s.codecErr != nil {
			return
		}
		if s.codecErr = checkExpansion(m.root); s.codecErr == nil {
			s.codec, s.codecErr = compile(m.root, nil, maxCodecSubschemas)
		}
	})
	if s.codecErr != nil {
		return nil, s.codecErr
	}
	return s.codec, nil
}

func checkExpansion(root *node) error {
	applied := map[*node]int{}
	queue := []*node{root}
	var count func(n *node) int
	count = func(n *node) int {
		if total, ok := applied[n]; ok {
			return total
		}
		applied[n] = 1
		total := 1
		for at, child := range n.children() {
			if at.inPlace() {
				total = min(total+count(child), maxExpansion+1)
			} else {
				queue = append(queue, child)
			}
		}
		applied[n] = total
		return total
	}
	for i := 0; i < len(queue); i++ {
		if count(queue[i]) > maxExpansion {
			return &compat.LimitError{What: "subschemas that apply to one value", Limit: maxExpansion}
		}
	}
	return nil
}

// A validator is a schema compiled by the independent library.
type validator struct{ schema *library.Schema }

func compile(root *node, keep map[string]bool, maxSubschemas int) (*validator, error) {
	e := export{keep: keep, room: maxSubschemas * subschemaEffort}
	document := e.document(root)
	if e.room < 0 {
		return nil, &compat.LimitError{What: "subschemas in a validator", Limit: maxSubschemas}
	}
	const location = "schemalog:///export"
	compiler := library.NewCompiler()
	compiler.DefaultDraft(library.Draft2020)
	compiler.UseLoader(library.SchemeURLLoader{}) // It knows no scheme, so it opens nothing.
	patterns := e.patterns
	compiler.UseRegexpEngine(func(source string) (library.Regexp, error) {
		p := patterns[source]
		if p == nil { // One of a meta-schema.
			p = newPattern(source, maxLinearStates)
		}
		return libraryPattern{p}, p.err
	})
	if err := compiler.AddResource(location, document); err != nil {
		return nil, fmt.Errorf("compile the schema: %w", err)
	}
	// One call is quadratic in the subschemas that are new to it.
	for _, pointer := range e.leaves {
		if _, err := compiler.Compile(location + pointer); err != nil {
			return nil, fmt.Errorf("compile the schema: %w", err)
		}
	}
	schema, err := compiler.Compile(location)
	if err != nil {
		return nil, fmt.Errorf("compile the schema: %w", err)
	}
	return &validator{schema}, nil
}

type libraryPattern struct{ *pattern }

func (p libraryPattern) String() string { return p.source }

// MatchString panics on a timeout, for want of an error to return: under a
// "not", a plain false would let the value pass.
func (p libraryPattern) MatchString(s string) bool {
	matched, err := p.match(s)
	if err != nil {
		panic(slowMatch{})
	}
	return matched
}

type slowMatch struct{}

func (v *validator) validate(instance any) (err error) {
	defer func() {
		if cause := recover(); cause == (slowMatch{}) {
			err = errSlowPattern
		} else if cause != nil {
			panic(cause)
		}
	}()
	return v.schema.Validate(instance)
}

func (v *validator) Decode(payload []byte, _ []int) ([]byte, error) { return v.check(payload) }

func (v *validator) Encode(document []byte, _ []int) ([]byte, error) { return v.check(document) }

func (v *validator) check(document []byte) ([]byte, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(document), jsontext.AllowDuplicateNames(true))
	instance, err := readInstance(decoder)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, fmt.Errorf("read the value as JSON: %w", err)
	}
	if len(bytes.TrimLeft(document[decoder.InputOffset():], " \t\r\n")) > 0 {
		return nil, errors.New("read the value as JSON: more text follows it")
	}
	err = v.validate(instance)
	if mismatch, ok := errors.AsType[*library.ValidationError](err); ok {
		return nil, errors.New("the value does not fit the schema: " + briefList(causes(mismatch, nil)))
	}
	if err != nil {
		return nil, err
	}
	return document, nil
}

// causes lists the innermost complaints, which name places in the value.
func causes(err *library.ValidationError, list []string) []string {
	if len(err.Causes) == 0 {
		return append(list, brief(strings.ReplaceAll(err.Error(), "\n", " ")))
	}
	for _, cause := range err.Causes {
		list = causes(cause, list)
	}
	return list
}

// readInstance keeps numbers exact, and refuses those that the validator cannot expand.
func readInstance(decoder *jsontext.Decoder) (any, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '"':
		return token.String(), nil
	case 't', 'f':
		return token.Bool(), nil
	case '0':
		text := token.String()
		if len(text) > maxValueExponent || strings.ContainsAny(text, "eE") {
			number := parseDecimal(text)
			if text = number.spell(); !number.ordinary() {
				return nil, &compat.LimitError{What: "digits in a number", Limit: maxValueExponent}
			}
		}
		return json.Number(text), nil
	case '[':
		items := []any{}
		for decoder.PeekKind() != ']' {
			item, err := readInstance(decoder)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		_, err = decoder.ReadToken()
		return items, err
	case '{':
		members := map[string]any{}
		for {
			if token, err = decoder.ReadToken(); err != nil || token.Kind() == '}' {
				return members, err
			}
			name := token.String()
			if members[name], err = readInstance(decoder); err != nil {
				return nil, err
			}
		}
	}
	return nil, nil
}
