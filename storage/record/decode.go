package record

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

var readOptions = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Decode reads a record. It never fails: a record that cannot be used comes
// back with its Problem. The result shares no memory with raw.
func Decode(raw Raw) Record {
	r := Record{Offset: raw.Offset, Timestamp: raw.Timestamp}
	// Karapace and Redpanda delete with an empty value.
	r.Tombstone = len(raw.Value) == 0 || string(bytes.TrimSpace(raw.Value)) == "null"
	if err := r.decodeKey(raw.Key); err != nil {
		r.Key, r.Problem = Key{}, fmt.Sprintf("the key %.120q cannot be used: %v", raw.Key, err)
	} else if err := r.decodeValue(raw.Value); err != nil {
		r.Problem = fmt.Sprintf("the value of %.120q cannot be used: %v", raw.Key, err)
	}
	return r
}

type keyFields struct {
	Type    string `json:"keytype"`
	Subject string `json:"subject"`
	Version *int32 `json:"version"`
	Magic   int    `json:"magic"`
	Context string `json:"context"`
	Resource
	Seq *int64 `json:"seq"`
}

// decodePlainKey reads the keys that fill most of a log, a schema's and an
// audit entry's, by cutting them up. It holds if spelling the result gives the same bytes.
func (r *Record) decodePlainKey(key []byte) bool {
	head, rest, _ := bytes.Cut(key, []byte(`","subject":"`))
	subject, rest, _ := bytes.Cut(rest, []byte(`"`))
	switch string(head) {
	case `{"keytype":"SCHEMA`:
		digits := bytes.TrimSuffix(bytes.TrimPrefix(rest, []byte(`,"version":`)), []byte(`,"magic":1}`))
		version, err := strconv.ParseInt(string(digits), 10, 32)
		if err != nil || version < 1 {
			return false
		}
		r.Key = Key{Kind: KindSchema, Subject: Canonical(string(subject)), Version: int32(version)}
	case `{"keytype":"NOOP`:
		r.Kind, r.Subject = privateKind(string(subject))
	default:
		return false
	}
	return r.isSpelled(key)
}

func (k Key) isSpelled(key []byte) bool {
	var buf [256]byte
	return bytes.Equal(key, k.appendTo(buf[:0]))
}

func (r *Record) decodeKey(key []byte) error {
	if r.decodePlainKey(key) {
		return nil
	}
	r.Key = Key{}
	var fields keyFields
	if err := json.Unmarshal(key, &fields, readOptions); err != nil {
		return err
	}
	index := slices.Index(keyTypes[:], fields.Type)
	if index <= int(KindUnknown) {
		return errors.New("its keytype is missing or unknown")
	}
	r.Kind, r.Subject = Kind(index), Canonical(fields.Subject)
	switch r.Kind {
	case KindSchema:
		if fields.Version == nil || *fields.Version < 1 || fields.Magic < 0 || fields.Magic > 1 {
			return errors.New("a SCHEMA key needs a version from 1 up and a magic of 0 or 1")
		}
		r.Version = *fields.Version
	case KindContext:
		if r.Subject = fields.Context; !strings.HasPrefix(r.Subject, DefaultContext) {
			return errors.New("a CONTEXT key needs a context that begins with a dot")
		}
	case KindAssociation:
		r.Resource = new(fields.Resource)
	case KindNoop:
		r.Kind, r.Subject = privateKind(fields.Subject)
	}
	if fields.Seq != nil {
		r.Sequenced, r.Outrun = true, !r.Tombstone && *fields.Seq != r.Offset
	}
	if !r.isSpelled(key) {
		r.Spelling = string(key)
	}
	return nil
}

func privateKind(subject string) (Kind, string) {
	for kind := KindAudit; int(kind) < len(privatePrefixes); kind++ {
		if name, ok := strings.CutPrefix(subject, privatePrefixes[kind]); ok {
			return kind, name
		}
	}
	return KindNoop, subject
}

func (r *Record) decodeValue(value []byte) error {
	if r.Kind == KindAudit {
		return r.decodeAudit(value)
	}
	if r.Tombstone || r.Outrun {
		return nil
	}
	switch r.Kind {
	case KindSchema:
		return r.decodeSchema(value)
	case KindConfig:
		var config Config
		err := json.Unmarshal(value, &config, readOptions)
		r.Config = config.Tidy()
		return err
	case KindAssociation:
		return r.decodeAssociation(value)
	case KindMode, KindDeleteSubject, KindClearSubject, KindContext:
		return r.decodeScoped(value)
	case KindHighestID, KindHold, KindRestore, KindSetAside:
		return r.decodePrivate(value)
	default:
		return nil
	}
}

// schemaValue is a SCHEMA value. Its subject and version repeat the key's.
type schemaValue struct {
	Subject    string      `json:"subject,omitempty"`
	Version    int32       `json:"version"`
	ID         int32       `json:"id"`
	MD5        []byte      `json:"md5,omitempty"`
	Type       string      `json:"schemaType"`
	References []Reference `json:"references,omitempty"`
	Metadata   *Metadata   `json:"metadata,omitzero"`
	RuleSet    *RuleSet    `json:"ruleSet,omitzero"`
	Text       SchemaText  `json:"schema,omitempty"`
	Deleted    bool        `json:"deleted"`
}

func (r *Record) decodeSchema(value []byte) error {
	v := schemaValue{ID: -1}
	if err := json.Unmarshal(value, &v, readOptions); err != nil {
		return err
	}
	if v.ID < 0 || v.Text == "" {
		return errors.New("a SCHEMA value needs an id and a schema")
	}
	content := &Content{Type: v.Type, Text: string(v.Text), Metadata: v.Metadata.Tidy(), RuleSet: v.RuleSet.Tidy()}
	if content.Type == "" {
		content.Type = "AVRO"
	}
	if len(v.References) > 0 {
		content.References = v.References
	}
	if content.Encrypted = len(v.MD5) == len(content.GUID); content.Encrypted {
		content.GUID = GUID(v.MD5)
	} else {
		content.GUID = content.ComputeGUID()
	}
	r.Schema = &Schema{ID: v.ID, Deleted: v.Deleted, Content: content}
	return nil
}

func (r *Record) decodeAssociation(value []byte) error {
	r.Association = new(Association)
	if err := json.Unmarshal(value, r.Association, readOptions); err != nil {
		return err
	}
	if r.Association.Lifecycle == "" {
		return errors.New("an ASSOC value needs a lifecycle")
	}
	r.Association.Subject, r.Association.Resource = r.Subject, *r.Resource
	return nil
}

// scopedValue is the value of the kinds that say little beyond their key.
type scopedValue struct {
	Tenant  string `json:"tenant,omitempty"`
	Context string `json:"context,omitempty"`
	Subject string `json:"subject,omitempty"`
	Version *int32 `json:"version,omitzero"`
	Mode    Mode   `json:"mode,omitempty"`
}

func (r *Record) decodeScoped(value []byte) error {
	var v scopedValue
	if err := json.Unmarshal(value, &v, readOptions); err != nil {
		return err
	}
	switch r.Kind {
	case KindMode:
		if r.Mode = v.Mode; r.Mode == "" {
			return errors.New("a MODE value needs a mode")
		}
	case KindDeleteSubject:
		if v.Subject != "" {
			r.Subject = Canonical(v.Subject)
		}
		// Redpanda always means every version.
		if r.Watermark = math.MaxInt32; v.Version != nil && !r.Sequenced {
			r.Watermark = *v.Version
		}
	}
	return nil
}

func (r *Record) decodePrivate(value []byte) error {
	var v privateValue
	if err := json.Unmarshal(value, &v, readOptions); err != nil {
		return err
	}
	if err := checkFormatVersion(v.V); err != nil {
		return err
	}
	if r.Kind == KindRestore && v.Restore == nil || r.Kind == KindSetAside && v.SetAside == nil {
		return errors.New("it lacks the part that its key names")
	}
	r.HighestID, r.Holds, r.Restore, r.SetAside = v.HighestID, v.Holds, v.Restore, v.SetAside
	return nil
}

func checkFormatVersion(v int) error {
	if v != FormatVersion {
		return fmt.Errorf("it has format version %d and this build reads %d; upgrade schemalog", v, FormatVersion)
	}
	return nil
}
