// Package compat says what a schema format offers, and turns a format's
// reader-against-writer check into a verdict for a compatibility level.
//
// The formats themselves live in the subpackages. Nothing here or there does
// I/O, and every [Schema] is immutable and safe for concurrent use.
package compat

// Type names a format, spelled as in the REST API and the log.
type Type string

// The formats.
const (
	Avro     Type = "AVRO"
	Protobuf Type = "PROTOBUF"
	JSON     Type = "JSON"
)

// A Format reads the schemas of one [Type].
type Format interface {
	// Parse reads a schema. A fault in the text is a [*ParseError], and input
	// past a limit a [*LimitError].
	Parse(src Source) (Schema, error)
	// Links lists what a text offers to other schemas and needs from them,
	// without resolving anything.
	Links(text string) (Links, error)
}

// A ReferenceSharer is a [Schema] whose parsed references can serve other schemas.
type ReferenceSharer interface {
	// ForSameReferences returns the schema's format, made quicker for
	// sources with the same references. It is nil if there is nothing to share.
	ForSameReferences() Format
}

// A Source is a schema's text with everything that it refers to.
type Source struct {
	Text string
	// References holds direct and indirect references, dependencies before
	// their dependents, each name once.
	References []Reference
	// Strict applies the checks for new schemas. Stored schemas and lookups
	// are read without it.
	Strict bool
}

// A Reference is a resolved reference.
type Reference struct {
	Name    string
	Subject string
	Version int32
	Text    string
	// Direct is false for a reference reached only through another.
	Direct bool
}

// Links are the names that tie schemas together: Avro's full type names,
// Protobuf's import paths, and JSON Schema's $id and $ref URIs without fragment.
type Links struct {
	// Defines is empty for Protobuf, where a file is known by its path.
	Defines []string
	// Uses leaves out what the text defines itself and what is built in.
	Uses []string
}

// A Schema is a parsed schema.
type Schema interface {
	Type() Type
	// Text is the form that is stored, hashed and served.
	Text() string
	// Name is what the record name strategies use: the full name of the root
	// type or first message, or the title. It may be empty.
	Name() string
	// Fingerprint is equal for two schemas of one format exactly when they are
	// equivalent, so that one subject holds them as one version.
	Fingerprint() [16]byte
	// Size estimates the bytes that the value keeps alive, for bounded caches.
	Size() int

	// Validate applies the checks that an import skips. With fields it adds
	// those of the validateFields setting.
	Validate(fields bool) error
	// Normalize returns the schema that normalize=true stores.
	Normalize() (Schema, error)
	// Render returns the text for a lower-case format= value; one that the
	// format does not know gives Text.
	Render(format string) (string, error)

	// Reads lists the reasons why this schema cannot read what writer, of the
	// same format, wrote. The only error is a [*LimitError].
	Reads(writer Schema, opts Options) ([]Finding, error)
	// Changes lists every difference from old, of the same format, harmless or not.
	Changes(old Schema) []Change
	// Fields lists the fields depth first, in declaration order. A named type
	// is expanded once.
	Fields() []Field
	// HasTopLevelField reports whether a name in confluent:reserved is in use.
	HasTopLevelField(name string) bool

	// Tags lists the records and fields that carry inline confluent:tags.
	Tags() []EntityTags
	// WithTags adds, then removes, inline tags. A path that names nothing is an error.
	WithTags(add, remove []EntityTags) (Schema, error)

	// Codec converts between this schema's payloads and plain JSON.
	Codec() (Codec, error)
}

// A Codec converts between a bare payload and ordinary JSON, without union
// wrappers, and checks both against the schema. Message is the index path of
// a Protobuf message in its file, nil for the first; other formats ignore it.
type Codec interface {
	Decode(payload []byte, message []int) (json []byte, err error)
	Encode(json []byte, message []int) (payload []byte, err error)
}

// A Field is one row in a schema's outline.
type Field struct {
	// Path is the dotted name that findings and changes use, such as User.address.city.
	Path  string `json:"path"`
	Name  string `json:"name"`
	Depth int    `json:"depth"`
	// Type is short and for people, such as "null | string" or "repeated int32".
	Type     string `json:"type"`
	Required bool   `json:"required"`
	// Default is the default as the schema spells it, empty if there is none.
	Default string `json:"default,omitempty"`
	Doc     string `json:"doc,omitempty"`
}

// EntityType says whether a tagged entity is a record or a field.
type EntityType string

// The entities that can carry inline tags.
const (
	RecordEntity EntityType = "sr_record"
	FieldEntity  EntityType = "sr_field"
)

// An Entity names a record or a field by Confluent's entity path.
type Entity struct {
	Path string     `json:"entityPath"`
	Type EntityType `json:"entityType"`
}

// EntityTags are the inline tags of one entity.
type EntityTags struct {
	Entity Entity   `json:"schemaEntity"`
	Tags   []string `json:"tags,omitempty"`
}
