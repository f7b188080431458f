package record

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Audit is the account of one write. It stands first in the write's batch.
type Audit struct {
	V int `json:"v"`
	// Seq counts the entries from 1, and Prev is the hash of the one before.
	Seq  int64  `json:"seq"`
	Prev string `json:"prev,omitempty"`
	// Time is in Unix milliseconds.
	Time      int64  `json:"time"`
	Command   string `json:"command,omitempty"`
	Principal string `json:"principal,omitempty"`
	Address   string `json:"address,omitempty"`
	Client    string `json:"client,omitempty"`
	Action    string `json:"action"`
	// Changes say what the write did, and Records holds the [Raw.Digest] of
	// each record that did it, in the order in which they follow this entry.
	Changes []Change `json:"changes,omitempty"`
	Records []string `json:"records,omitempty"`
	// Reply lets a later leader answer a retry of the command.
	Reply jsontext.Value `json:"reply,omitzero"`
}

// Target says what a change was made to.
type Target string

// The targets.
const (
	TargetVersion Target = "version"
	// TargetSubject is a soft delete of all of a subject's live versions.
	TargetSubject     Target = "subject"
	TargetConfig      Target = "config"
	TargetMode        Target = "mode"
	TargetContext     Target = "context"
	TargetAssociation Target = "association"
	TargetHold        Target = "hold"
)

// A Change is one thing before and after a write. A nil side did not exist.
type Change struct {
	Target Target `json:"target"`
	// Subject is a subject or scope, empty for the top level; a context is ":.name:".
	Subject string `json:"subject,omitempty"`
	Version int32  `json:"version,omitzero"`
	// Versions are those that a TargetSubject change deleted.
	Versions []int32 `json:"versions,omitempty"`
	Before   *Side   `json:"before,omitzero"`
	After    *Side   `json:"after,omitzero"`
}

// A Side is one side of a [Change]. That of a listed context is empty.
type Side struct {
	ID          int32        `json:"id,omitzero"`
	GUID        GUID         `json:"guid,omitzero"`
	Deleted     bool         `json:"deleted,omitzero"`
	Config      *Config      `json:"config,omitzero"`
	Mode        Mode         `json:"mode,omitempty"`
	Association *Association `json:"association,omitzero"`
	Holds       []Hold       `json:"holds,omitempty"`
}

// A SealedAudit is an entry as stored. Its key carries its number, its command
// and the start of its hash, so that replay need not open it and an altered
// value shows by itself.
type SealedAudit struct {
	Seq     int64
	Command string
	Value   []byte
}

const keyHashDigits = 16

// Seal encodes the entry as a record.
func (a *Audit) Seal() Record {
	a.V = FormatVersion
	sealed := &SealedAudit{Seq: a.Seq, Command: a.Command, Value: mustMarshal(a)}
	return sealed.Record()
}

// Record is the record that holds the entry.
func (s *SealedAudit) Record() Record {
	name := strconv.FormatInt(s.Seq, 10) + "." + s.Hash()[:keyHashDigits] + "." + s.Command
	return Record{Kind: KindAudit, Subject: name, Audit: s}
}

// Hash is the SHA-256 of the entry's value, which the next entry names.
func (s *SealedAudit) Hash() string {
	sum := sha256.Sum256(s.Value)
	return hex.EncodeToString(sum[:])
}

// Open decodes the entry.
func (s *SealedAudit) Open() (*Audit, error) {
	var entry Audit
	if err := json.Unmarshal(s.Value, &entry, readOptions); err != nil {
		return nil, fmt.Errorf("audit entry %d: %w", s.Seq, err)
	}
	if err := checkFormatVersion(entry.V); err != nil {
		return nil, fmt.Errorf("audit entry %d: %w", s.Seq, err)
	}
	return &entry, nil
}

// decodeAudit sets the record's Audit even when it also reports an altered value.
func (r *Record) decodeAudit(value []byte) error {
	number, rest, _ := strings.Cut(r.Subject, ".")
	hash, command, _ := strings.Cut(rest, ".")
	seq, err := strconv.ParseInt(number, 10, 64)
	if err != nil || seq < 1 {
		return errors.New("the key of an audit entry has no number")
	}
	r.Audit = &SealedAudit{Seq: seq, Command: command}
	if r.Tombstone {
		return nil
	}
	r.Audit.Value = append([]byte(nil), value...)
	if r.Audit.Hash()[:keyHashDigits] != hash {
		return fmt.Errorf("audit entry %d does not match the hash in its key", seq)
	}
	return nil
}
