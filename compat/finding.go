package compat

import (
	"encoding/json/jsontext"
	"strings"
)

// Direction says which of two versions reads the other's data.
type Direction string

// The directions.
const (
	// NewReadsOld is what BACKWARD promises.
	NewReadsOld Direction = "backward"
	// OldReadsNew is what FORWARD promises.
	OldReadsNew Direction = "forward"
)

// Reader is "new" or "old", for messages.
func (d Direction) Reader() string {
	if d == OldReadsNew {
		return "old"
	}
	return "new"
}

// Writer is "old" or "new", for messages.
func (d Direction) Writer() string {
	if d == OldReadsNew {
		return "new"
	}
	return "old"
}

// Options tune one check of a reader against a writer.
type Options struct {
	// Direction only words the findings.
	Direction Direction
	// ConfluentOnly turns off the refusals that Confluent does not make.
	ConfluentOnly bool
	// Lenient waives what compatibilityPolicy=LENIENT waives.
	Lenient bool
	// SkipExamples spares the search for examples that the verdict does not rest on.
	SkipExamples bool
}

// A Finding is one reason why a reader cannot read a writer's data.
type Finding struct {
	// Kind is a stable upper-case name; Confluent's, where it has one.
	Kind string `json:"kind"`
	// Path names the field, such as User.id.
	Path string `json:"path"`
	// Message and Fix are each one sentence without a final full stop.
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
	// Extra marks a refusal that Confluent does not make. It always has an example.
	Extra   bool     `json:"extra,omitzero"`
	Example *Example `json:"example,omitempty"`

	// Direction and Version, that of the older schema, are set by [Check].
	Direction Direction `json:"direction,omitempty"`
	Version   int32     `json:"version,omitzero"`
}

// An Example is a value that the writer allows and the reader fails on or
// takes for another. An independent library has confirmed it.
type Example struct {
	// JSON is the value, for JSON Schema.
	JSON jsontext.Value `json:"json,omitzero"`
	// Payload is the bare encoded value, for Avro and Protobuf. It may be empty but not nil.
	Payload []byte `json:"base64,omitzero"`
	// Message is the writer's full message name, for Protobuf.
	Message string `json:"message,omitempty"`
	// Written shows the value to a person, and Read what the reader makes of it.
	Written string `json:"written"`
	Read    string `json:"read"`
}

// String puts the finding on one line.
func (f Finding) String() string {
	var b strings.Builder
	if f.Path != "" {
		b.WriteString(f.Path + ": ")
	}
	b.WriteString(f.Message + ".")
	if f.Example != nil {
		b.WriteString(" Written: " + f.Example.Written + "; read: " + f.Example.Read + ".")
	}
	if f.Fix != "" {
		b.WriteString(" Fix: " + f.Fix + ".")
	}
	return b.String()
}

// ChangeKind says what happened to a part of a schema.
type ChangeKind string

// The kinds of change.
const (
	Added   ChangeKind = "added"
	Removed ChangeKind = "removed"
	Changed ChangeKind = "changed"
)

// A Change is one difference between two versions.
type Change struct {
	Kind ChangeKind `json:"kind"`
	Path string     `json:"path"`
	// What names the part: "field", "type", "default", "doc", "symbol", a keyword.
	What   string `json:"what"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}
