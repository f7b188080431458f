package record

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
)

// Encode writes a record that has no Problem, under its Spelling if it has one.
func Encode(r Record) Raw {
	raw := Raw{Offset: r.Offset, Timestamp: r.Timestamp, Key: []byte(r.Spelling)}
	if r.Spelling == "" {
		raw.Key = r.Bytes()
	}
	if !r.Tombstone {
		raw.Value = r.encodeValue()
	}
	return raw
}

func (r *Record) encodeValue() []byte {
	switch r.Kind {
	case KindSchema:
		s := r.Schema
		v := schemaValue{
			Subject: r.Subject, Version: r.Version, ID: s.ID, Type: s.Type, References: s.References,
			Metadata: s.Metadata, RuleSet: s.RuleSet, Text: SchemaText(s.Text), Deleted: s.Deleted,
		}
		if s.Encrypted {
			v.MD5 = s.GUID[:]
		}
		return mustMarshal(&v)
	case KindConfig:
		return mustMarshal(&struct {
			Subject string `json:"subject,omitempty"`
			*Config
		}{r.Subject, r.Config})
	case KindAssociation:
		return mustMarshal(&struct {
			Tenant string `json:"tenant"`
			*Association
		}{tenant, r.Association})
	case KindMode, KindClearSubject:
		return mustMarshal(&scopedValue{Subject: r.Subject, Mode: r.Mode})
	case KindDeleteSubject:
		return mustMarshal(&scopedValue{Subject: r.Subject, Version: new(r.Watermark)})
	case KindContext:
		return mustMarshal(&scopedValue{Tenant: tenant, Context: r.Subject})
	case KindAudit:
		return r.Audit.Value
	case KindHighestID, KindHold, KindRestore, KindSetAside:
		return mustMarshal(&privateValue{FormatVersion, r.HighestID, r.Holds, r.Restore, r.SetAside})
	default:
		return nil
	}
}

var writeOptions = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// mustMarshal is for this package's own types, which hold nothing that JSON cannot spell.
func mustMarshal[T any](value *T) []byte {
	encoded, err := json.Marshal(value, writeOptions)
	if err != nil {
		panic(fmt.Sprintf("record: encoding %T: %v", value, err))
	}
	return encoded
}
