// Package record converts the keys and values of the _schemas log to and from
// Go values.
//
// It writes Confluent's current format, with keys equal byte for byte, and
// reads every older spelling as well as Karapace's and Redpanda's. What
// schemalog adds travels in NOOP records, which every peer ignores.
package record

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
)

// Raw is a record as the log holds it.
type Raw struct {
	Offset int64
	// Timestamp is in Unix milliseconds.
	Timestamp int64
	Key       []byte
	// Value is nil for a tombstone.
	Value []byte
}

// Digest identifies the record's key and value, wherever they stand in a log.
func (r Raw) Digest() string {
	h := sha256.New()
	head := binary.BigEndian.AppendUint32(make([]byte, 0, sha256.Size), uint32(len(r.Key)))
	h.Write(head)
	h.Write(r.Key)
	h.Write(r.Value)
	return base64.RawURLEncoding.EncodeToString(h.Sum(head[:0])[:digestBytes])
}

const digestBytes = 16

// A Record is a decoded record. Unless it is a tombstone or has a Problem, the
// value field that belongs to its kind is set.
type Record struct {
	Offset    int64
	Timestamp int64
	Key
	// Spelling holds the raw key where that is not what [Key.Bytes] gives.
	// Compaction tells such keys apart, so a delete must remove each.
	Spelling  string
	Tombstone bool

	// Problem says why the record cannot be used.
	Problem string
	// Sequenced marks Redpanda's keys, which name their own offset and so do
	// not survive a copy. Outrun marks one that lost its race and never counted.
	Sequenced, Outrun bool

	Schema *Schema
	Config *Config
	Mode   Mode
	// Watermark is the highest version that a DELETE_SUBJECT deletes.
	Watermark   int32
	Association *Association
	Audit       *SealedAudit
	HighestID   int32
	Holds       []Hold
	Restore     *Restore
	SetAside    *SetAside
}
