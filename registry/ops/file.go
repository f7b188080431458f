package ops

import (
	"bufio"
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/schemalog/schemalog/storage"
)

const (
	maxLineBytes = 256 << 20
	// chunkBytes is about how much of a file is read at once, and delivered at once.
	chunkBytes = 1 << 20
)

// ErrDamaged means that a backup's records are not those that its trailer describes.
var ErrDamaged = errors.New("the backup has been cut short or changed")

// A File is a backup file as a [Source]. It may also be bare records, with no header and trailer.
type File struct {
	Path     string
	Progress Progress
}

// Scan delivers the records as it reads them. Only at the end can it return [ErrDamaged].
func (f File) Scan(ctx context.Context, deliver func([]storage.Record) error) error {
	info, err := os.Stat(f.Path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file: a backup may have to be read twice", f.Path)
	}
	file, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	r, chunks := newFileReader(file), make(chan []storage.Record)
	ctx, cancel := context.WithCancelCause(ctx)
	var reading sync.WaitGroup
	defer reading.Wait()
	defer cancel(nil)
	reading.Go(func() {
		defer close(chunks)
		err = r.readAll(ctx, chunks)
	})
	for records := range chunks {
		if err := deliver(records); err != nil {
			return err
		}
		position, _ := file.Seek(0, io.SeekCurrent) // only for show
		f.Progress.report(position, info.Size())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	return nil
}

// A line is any line of a backup file. Only a header and a trailer have a Mark.
type line struct {
	frame
	Offset      *int64         `json:"offset"`
	Timestamp   int64          `json:"timestamp"`
	Key         jsontext.Value `json:"key"`
	Value       jsontext.Value `json:"value"`
	KeyBase64   []byte         `json:"keyBase64"`
	ValueBase64 []byte         `json:"valueBase64"`
}

type fileReader struct {
	lines           *bufio.Scanner
	lineNumber      int
	line            line
	header, trailer *frame
	sum             checksum
	next            int64

	// chunk is being filled while spare is being delivered.
	chunk
	spare chunk
}

// A chunk is some records and the memory of their keys and values.
type chunk struct {
	records []storage.Record
	data    []byte
}

func newFileReader(file io.Reader) *fileReader {
	lines := bufio.NewScanner(transform.NewReader(bufio.NewReaderSize(file, chunkBytes), unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 64<<10), maxLineBytes)
	return &fileReader{lines: lines, sum: newChecksum()}
}

// readAll sends the records before a bad line too, so that as much as possible can be examined.
func (r *fileReader) readAll(ctx context.Context, chunks chan<- []storage.Record) error {
	for ctx.Err() == nil {
		more, err := r.readChunk()
		select {
		case chunks <- r.records:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", r.lineNumber, err)
		}
		if !more {
			return r.checkEnd()
		}
	}
	return context.Cause(ctx)
}

func (r *fileReader) readChunk() (more bool, err error) {
	r.chunk, r.spare = r.spare, r.chunk
	// Never nil, since an empty value is not a tombstone.
	r.records, r.data = r.records[:0], slices.Grow(r.data[:0], chunkBytes)
	for read := 0; read < chunkBytes; read += len(r.lines.Bytes()) + 1 {
		if r.lineNumber++; !r.lines.Scan() {
			return false, r.lines.Err()
		}
		for text := range bytes.SplitSeq(r.lines.Bytes(), []byte("\r")) {
			if err := r.readLine(bytes.TrimSpace(text)); err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

func (r *fileReader) readLine(text []byte) error {
	if len(text) == 0 {
		return nil
	}
	l := &r.line
	*l = line{Key: l.Key[:0], Value: l.Value[:0]}
	err := json.Unmarshal(text, l)
	switch {
	case err != nil && r.header != nil:
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	case err != nil:
		return fmt.Errorf("it is not a record in JSON, one to a line: %w", err)
	case r.trailer != nil:
		return errors.New("there is more after the backup's trailer: a file holds one backup")
	case l.Mark == "":
		return r.readRecord(l)
	case l.Mark == headerMark && l.Version != backupVersion:
		return fmt.Errorf("the backup has format version %d and this build reads %d: upgrade schemalog", l.Version, backupVersion)
	case l.Mark == headerMark && r.header == nil && r.sum.records == 0:
		r.header = new(l.frame)
	case l.Mark == trailerMark:
		r.trailer = new(l.frame)
	default:
		return fmt.Errorf("a line marked %.20q does not belong here: a file holds one backup", l.Mark)
	}
	return nil
}

func (r *fileReader) readRecord(l *line) (err error) {
	record := storage.Record{Offset: r.next, Timestamp: l.Timestamp}
	if l.Offset != nil {
		record.Offset = *l.Offset
	}
	if record.Offset < r.next {
		return fmt.Errorf("offset %d is below %d: the records must be those of one partition, in order", record.Offset, r.next)
	}
	if record.Key, err = r.bytesOf("key", l.Key, l.KeyBase64); err != nil {
		return err
	}
	if record.Value, err = r.bytesOf("value", l.Value, l.ValueBase64); err != nil {
		return err
	}
	r.records, r.next = append(r.records, record), record.Offset+1
	r.sum.add(record.Offset, record)
	return nil
}

// bytesOf does not take an absent value for null: in a file of another shape, every record would be a delete.
func (r *fileReader) bytesOf(name string, text jsontext.Value, decoded []byte) (_ []byte, err error) {
	switch {
	case decoded != nil && len(text) == 0:
		return decoded, nil
	case decoded == nil && text.Kind() == 'n':
		return nil, nil
	case decoded == nil && text.Kind() == '"':
		start := len(r.data)
		r.data, err = jsontext.AppendUnquote(r.data, text)
		return r.data[start:len(r.data):len(r.data)], err
	}
	return nil, fmt.Errorf("a record needs either %q, a string or null, or %q", name, name+"Base64")
}

func (r *fileReader) checkEnd() error {
	switch {
	case r.trailer != nil && r.trailer.Records != r.sum.records:
		return fmt.Errorf("%w: it has %d records, and its trailer counts %d", ErrDamaged, r.sum.records, r.trailer.Records)
	case r.trailer != nil && r.trailer.SHA256 != hex.EncodeToString(r.sum.hash.Sum(nil)):
		return fmt.Errorf("%w: its records do not match the checksum in its trailer", ErrDamaged)
	case r.trailer == nil && r.header != nil:
		return fmt.Errorf("%w: it ends after %d records, without its trailer", ErrDamaged, r.sum.records)
	case r.trailer == nil && r.sum.records == 0:
		return errors.New("the file is empty")
	}
	return nil
}
