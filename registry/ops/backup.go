package ops

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"hash"
	"io"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/record"
)

const (
	backupVersion = 1
	headerMark    = "backup"
	trailerMark   = "end"
)

// Contents says what a backup was made from.
type Contents string

// The kinds of backup.
const (
	// WholeLog is every record, byte for byte.
	WholeLog Contents = "log"
	// StateOnly is a replica's state, encoded again, without the audit trail.
	StateOnly Contents = "state"
)

// A frame is a backup's header or its trailer.
type frame struct {
	Mark     string    `json:"schemalog"`
	Version  int       `json:"v,omitzero"`
	Time     time.Time `json:"time,omitzero"`
	Contents Contents  `json:"contents,omitempty"`
	Records  int64     `json:"records,omitzero"`
	SHA256   string    `json:"sha256,omitempty"`
}

// A BackupReport describes a finished backup.
type BackupReport struct {
	Contents Contents `json:"contents"`
	Records  int64    `json:"records"`
	// SHA256 is the trailer's checksum, which covers the records and not the file's bytes.
	SHA256 string `json:"sha256"`
}

// errHalfRestored stops a backup from passing for whole when its log is not.
var errHalfRestored = errors.New("the log ends inside a restore that did not finish, so it holds only part of a registry")

// Backup writes the source's records as a backup. After an error the output has no trailer.
func Backup(ctx context.Context, source Source, out io.Writer) (BackupReport, error) {
	w, restoring := newBackupWriter(out, WholeLog), false
	err := each(ctx, source, func(r storage.Record) error {
		if bytes.Equal(r.Key, restoreKey) {
			restore := decode(r).Restore
			restoring = restore != nil && !restore.Done
		}
		return w.write(r)
	})
	if err == nil && restoring {
		err = errHalfRestored
	}
	if err != nil {
		return BackupReport{}, err
	}
	return w.finish()
}

// BackupState writes a backup that replays to the state, without the audit trail.
func BackupState(state *registry.State, out io.Writer) (BackupReport, error) {
	if state.Restoring() {
		return BackupReport{}, errHalfRestored
	}
	w, now := newBackupWriter(out, StateOnly), time.Now().UnixMilli()
	mark := gapMark // the state is what is left of a log after the fullest compaction
	mark.Timestamp = now
	if err := w.write(mark); err != nil {
		return BackupReport{}, err
	}
	// What has no time of its own gets the backup's and goes last, so that time runs forward in the file.
	for _, timed := range []bool{true, false} {
		for r := range state.Records() {
			if (r.Timestamp != 0) != timed {
				continue
			}
			r.Offset, r.Timestamp = w.sum.records, cmp.Or(r.Timestamp, now)
			if err := w.write(storage.Record(record.Encode(r))); err != nil {
				return BackupReport{}, err
			}
		}
	}
	return w.finish()
}

type backupWriter struct {
	out      *bufio.Writer // keeps its first error
	contents Contents
	sum      checksum
	line     []byte
}

func newBackupWriter(out io.Writer, contents Contents) *backupWriter {
	w := &backupWriter{out: bufio.NewWriterSize(out, chunkBytes/4), contents: contents, sum: newChecksum()}
	w.writeFrame(frame{Mark: headerMark, Version: backupVersion, Time: time.Now().UTC().Truncate(time.Second), Contents: contents})
	return w
}

func (w *backupWriter) writeFrame(f frame) {
	text, _ := json.Marshal(f) // it holds nothing that can fail
	_, _ = w.out.Write(append(text, '\n'))
}

func (w *backupWriter) write(r storage.Record) error {
	w.sum.add(r.Offset, r)
	b := strconv.AppendInt(append(w.line[:0], `{"offset":`...), r.Offset, 10)
	b = strconv.AppendInt(append(b, `,"timestamp":`...), r.Timestamp, 10)
	b = appendBytesField(appendBytesField(b, "key", r.Key), "value", r.Value)
	b = append(b, "}\n"...)
	w.line = b
	_, err := w.out.Write(w.line)
	return err
}

func appendBytesField(b []byte, name string, data []byte) []byte {
	b = append(append(b, `,"`...), name...)
	if data == nil {
		return append(b, `":null`...)
	}
	if !utf8.Valid(data) {
		return append(base64.StdEncoding.AppendEncode(append(b, `Base64":"`...), data), '"')
	}
	return appendQuoted(append(b, `":`...), data)
}

var escapes = [256]uint8{'"': 1, '\\': 1}

// appendQuoted quotes valid UTF-8. A stored schema is a third quotes and backslashes, which
// the library takes one at a time; without this loop that is most of a backup's work.
func appendQuoted(b, text []byte) []byte {
	out, n := slices.Grow(b, 2*len(text)+2), len(b)
	out = out[:cap(out)]
	out[n] = '"'
	for _, c := range text {
		if c < ' ' {
			b, _ = jsontext.AppendQuote(b, text) // it fails only on invalid UTF-8
			return b
		}
		out[n+1] = '\\'
		n += 1 + int(escapes[c])
		out[n] = c
	}
	return append(out[:n+1], '"')
}

func (w *backupWriter) finish() (BackupReport, error) {
	report := BackupReport{Contents: w.contents, Records: w.sum.records, SHA256: hex.EncodeToString(w.sum.hash.Sum(nil))}
	w.writeFrame(frame{Mark: trailerMark, Records: report.Records, SHA256: report.SHA256})
	return report, w.out.Flush()
}

// A checksum covers a series of records, however a file spells them.
type checksum struct {
	hash    hash.Hash
	records int64
	head    []byte
}

func newChecksum() checksum { return checksum{hash: sha256.New()} }

func (c *checksum) add(offset int64, r storage.Record) {
	c.head = c.head[:0]
	for _, n := range [...]int64{offset, r.Timestamp, lengthOf(r.Key), lengthOf(r.Value)} {
		c.head = binary.BigEndian.AppendUint64(c.head, uint64(n))
	}
	c.hash.Write(c.head)
	c.hash.Write(r.Key)
	c.hash.Write(r.Value)
	c.records++
}

func (c *checksum) equal(other *checksum) bool {
	return bytes.Equal(c.hash.Sum(nil), other.hash.Sum(nil))
}

func lengthOf(data []byte) int64 {
	if data == nil {
		return -1
	}
	return int64(len(data))
}
