package record

import (
	"crypto/md5"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Schema is the value of a SCHEMA record.
type Schema struct {
	ID      int32
	Deleted bool
	*Content
}

// Content is what an ID stands for. It never changes once stored.
type Content struct {
	GUID GUID `json:"guid"`
	// Type is AVRO, PROTOBUF or JSON, unless a peer's plug-in wrote the record.
	Type       string      `json:"schemaType"`
	References []Reference `json:"references,omitempty"`
	Metadata   *Metadata   `json:"metadata,omitzero"`
	RuleSet    *RuleSet    `json:"ruleSet,omitzero"`
	Text       string      `json:"schema,omitempty"`
	// Encrypted means that a peer encrypted sensitive properties and recorded
	// the GUID of the plain form, which cannot be computed again.
	Encrypted bool `json:"-"`
}

// A Reference names a version that a schema uses. An unqualified subject is in
// the referrer's context.
type Reference struct {
	Name    string `json:"name,omitempty"`
	Subject string `json:"subject,omitempty"`
	Version int32  `json:"version"`
}

// Equal reports whether two contents are one schema. Equal GUIDs do not show
// that: they leave out the type, and join their parts without separators.
func (c *Content) Equal(other *Content) bool {
	return c.GUID == other.GUID && c.Type == other.Type && c.Text == other.Text &&
		slices.Equal(c.References, other.References) &&
		c.Metadata.Equal(other.Metadata) && c.RuleSet.Equal(other.RuleSet)
}

// A GUID is Confluent's hash of a [Content].
type GUID [md5.Size]byte

// ParseGUID reads a GUID with or without its hyphens.
func ParseGUID(text string) (guid GUID, ok bool) {
	digits := strings.ReplaceAll(text, "-", "")
	if len(digits) != hex.EncodedLen(len(guid)) {
		return guid, false
	}
	_, err := hex.Decode(guid[:], []byte(digits))
	return guid, err == nil
}

// AppendText appends the GUID in UUID notation.
func (g GUID) AppendText(b []byte) ([]byte, error) {
	b = append(hex.AppendEncode(b, g[:4]), '-')
	b = append(hex.AppendEncode(b, g[4:6]), '-')
	b = append(hex.AppendEncode(b, g[6:8]), '-')
	b = append(hex.AppendEncode(b, g[8:10]), '-')
	return hex.AppendEncode(b, g[10:]), nil
}

func (g GUID) String() string {
	var buf [36]byte
	text, _ := g.AppendText(buf[:0])
	return string(text)
}

// MarshalText implements [encoding.TextMarshaler].
func (g GUID) MarshalText() ([]byte, error) { return g.AppendText(nil) }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (g *GUID) UnmarshalText(text []byte) error {
	guid, ok := ParseGUID(string(text))
	if !ok {
		return fmt.Errorf("%q is not a GUID", text)
	}
	*g = guid
	return nil
}

// ComputeGUID hashes the content as Confluent does. Its metadata and rule set must be tidy.
func (c *Content) ComputeGUID() GUID {
	buf := scratch.Get().(*[]byte)
	defer scratch.Put(buf)
	b := appendAll((*buf)[:0], c.Text)
	for _, ref := range c.References {
		b = binary.BigEndian.AppendUint32(appendAll(b, ref.Name, ref.Subject), uint32(ref.Version))
	}
	if m := c.Metadata; m != nil {
		b = append(b, 1)
		for _, path := range slices.SortedFunc(maps.Keys(m.Tags), CompareText) {
			b = appendAll(append(b, path...), m.Tags[path]...)
		}
		b = appendAll(appendPairs(b, m.Properties), m.Sensitive...)
	}
	if c.RuleSet != nil {
		b = append(b, 1)
		for _, rule := range c.RuleSet.All() {
			b = appendAll(b, rule.Name, rule.Doc, string(rule.Kind), string(rule.Mode), rule.Type)
			b = appendAll(appendPairs(appendAll(b, rule.Tags...), rule.Params), rule.Expr, rule.OnSuccess, rule.OnFailure)
			if rule.Disabled {
				b = append(b, 1)
			}
		}
		b = append(b, c.RuleSet.EnableAt...)
	}
	*buf = b
	return md5.Sum(b)
}

func appendAll(b []byte, parts ...string) []byte {
	for _, part := range parts {
		b = append(b, part...)
	}
	return b
}

func appendPairs(b []byte, pairs map[string]string) []byte {
	for _, name := range slices.SortedFunc(maps.Keys(pairs), CompareText) {
		b = appendAll(b, name, pairs[name])
	}
	return b
}
