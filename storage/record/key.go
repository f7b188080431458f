package record

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
)

// Kind says what a record is about.
type Kind uint8

// Confluent's key types, then ours, which are all NOOP to a peer.
const (
	KindUnknown Kind = iota
	KindSchema
	KindConfig
	KindMode
	KindDeleteSubject
	KindClearSubject
	KindContext
	KindAssociation
	KindNoop

	KindAudit
	KindHighestID
	KindHold
	KindRestore
	KindSetAside
	KindBarrier
)

var keyTypes = [...]string{
	KindUnknown:       "UNKNOWN",
	KindSchema:        "SCHEMA",
	KindConfig:        "CONFIG",
	KindMode:          "MODE",
	KindDeleteSubject: "DELETE_SUBJECT",
	KindClearSubject:  "CLEAR_SUBJECT",
	KindContext:       "CONTEXT",
	KindAssociation:   "ASSOC",
	KindNoop:          "NOOP",
}

// privatePrefixes begin the subject in the NOOP key of each kind of ours.
var privatePrefixes = [...]string{
	KindAudit:     "schemalog.audit.",
	KindHighestID: "schemalog.highest-id.",
	KindHold:      "schemalog.hold.",
	KindRestore:   "schemalog.restore",
	KindSetAside:  "schemalog.set-aside.",
	KindBarrier:   "schemalog.barrier",
}

// String is the keytype that the log gives the kind.
func (k Kind) String() string { return keyTypes[min(k, KindNoop)] }

// A Key is a record's identity, whatever its spelling.
type Key struct {
	Kind Kind
	// Subject is a subject or scope in its shortest form, empty for the top
	// level. For KindContext and KindHighestID it is a context's name, and for
	// KindAudit and KindSetAside what makes the key unique.
	Subject string
	Version int32
	// Resource is set for KindAssociation.
	Resource *Resource
}

// A Resource is the part of an association's key that names the topic's key or value.
type Resource struct {
	Name            string `json:"resourceName"`
	Namespace       string `json:"resourceNamespace"`
	Type            string `json:"resourceType"`
	AssociationType string `json:"associationType"`
}

const tenant = "default"

// Bytes spells the key as Confluent 8 does.
func (k Key) Bytes() []byte { return k.appendTo(make([]byte, 0, 80+len(k.Subject))) }

func (k Key) appendTo(b []byte) []byte {
	b = append(b, `{"keytype":"`...)
	b = append(b, k.Kind.String()...)
	b = append(b, '"')
	switch {
	case k.Kind == KindSchema:
		b = appendField(b, "subject", k.Subject)
		b = strconv.AppendInt(append(b, `,"version":`...), int64(k.Version), 10)
		return append(b, `,"magic":1}`...)
	case k.Kind == KindContext:
		b = appendField(b, "tenant", tenant)
		b = appendField(b, "context", k.Subject)
	case k.Kind == KindAssociation:
		b = appendField(b, "tenant", tenant)
		b = appendField(b, "resourceName", k.Resource.Name)
		b = appendField(b, "resourceNamespace", k.Resource.Namespace)
		b = appendField(b, "resourceType", k.Resource.Type)
		b = appendField(b, "associationType", k.Resource.AssociationType)
		b = appendField(b, "subject", k.Subject)
	case k.Kind > KindNoop:
		b = appendField(b, "subject", privatePrefixes[k.Kind]+k.Subject)
	default:
		b = appendField(b, "subject", k.Subject)
	}
	return append(b, `,"magic":0}`...)
}

// appendField escapes as Jackson does, since compaction compares key bytes.
func appendField(b []byte, name, value string) []byte {
	if value == "" {
		return b
	}
	b = append(append(append(b, `,"`...), name...), `":"`...)
	for _, r := range value {
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', byte(r))
		case r >= ' ' && r < 0x80:
			b = append(b, byte(r))
		case strings.ContainsRune("\b\t\n\f\r", r):
			b = append(b, '\\', "btn?fr"[r-'\b'])
		case r < ' ':
			b = fmt.Appendf(b, `\u%04X`, r)
		case r > 0xFFFF:
			high, low := utf16.EncodeRune(r)
			b = fmt.Appendf(b, `\u%04X\u%04X`, high, low)
		default:
			b = append(b, string(r)...)
		}
	}
	return append(b, '"')
}
