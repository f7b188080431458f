// Package boltlog keeps a registry's log in one bbolt file, for a registry
// that runs without Kafka.
//
// Every append is synced before it returns. The file's lock keeps other
// processes out, and nothing is ever compacted.
package boltlog

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/schemalog/schemalog/storage"
)

// FileName is the log's name inside the data folder.
const FileName = "schemalog.db"

const (
	formatVersion = "1"
	// lockPatience lets a process that is just exiting release the file.
	lockPatience = time.Second
)

var (
	metaBucket = []byte("meta")
	// batchBucket maps the offset that follows a batch to its records.
	batchBucket = []byte("batches")
	versionKey  = []byte("version")
	idKey       = []byte("id")
)

// ErrInUse means that another process has the log open.
var ErrInUse = errors.New("another process has it open")

// A Log is a [storage.Log] in a file.
type Log struct {
	db        *bolt.DB
	id        string
	end       storage.Mark
	delivered storage.Mark
	life      context.Context
	stop      context.CancelCauseFunc

	appending sync.Mutex
	writer    *writer // the one that may append
}

var _ storage.Log = (*Log)(nil)

// Open opens the log in dir, and creates both if need be, private to their owner.
// All its errors are a [storage.ErrUnusable].
func Open(dir string) (*Log, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, storage.Unusable(fmt.Errorf("create the data folder: %w", err))
	}
	return open(dir, false)
}

// OpenReadOnly opens an existing log and changes nothing on disk.
func OpenReadOnly(dir string) (*Log, error) {
	if _, err := os.Stat(filepath.Join(dir, FileName)); errors.Is(err, fs.ErrNotExist) {
		return nil, storage.Unusable(fmt.Errorf("%s is not a schemalog data folder: %w", dir, err))
	}
	return open(dir, true)
}

func open(dir string, readOnly bool) (*Log, error) {
	path := filepath.Join(dir, FileName)
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: lockPatience, ReadOnly: readOnly})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, storage.Unusable(fmt.Errorf("data folder %s: %w: stop the schemalog that is using it, or choose another folder", dir, ErrInUse))
	}
	if err != nil {
		return nil, storage.Unusable(fmt.Errorf("open %s: %w", path, err))
	}
	l := &Log{db: db}
	l.life, l.stop = context.WithCancelCause(context.Background())
	if !readOnly {
		err = errors.Join(db.Update(initialize), syncFolders(dir, filepath.Dir(dir)))
	}
	if err == nil {
		err = db.View(l.load)
	}
	if err != nil {
		return nil, storage.Unusable(errors.Join(fmt.Errorf("open %s: %w", path, err), l.Close()))
	}
	return l, nil
}

// initialize lays out a file that has no bucket yet.
func initialize(tx *bolt.Tx) error {
	if first, _ := tx.Cursor().First(); first != nil {
		return nil
	}
	meta, err := tx.CreateBucket(metaBucket)
	if err != nil {
		return err
	}
	_, err = tx.CreateBucket(batchBucket)
	return errors.Join(err, meta.Put(versionKey, []byte(formatVersion)), meta.Put(idKey, []byte(rand.Text())))
}

// syncFolders makes a new file's name as durable as its content.
func syncFolders(dirs ...string) error {
	if runtime.GOOS == "windows" {
		return nil // folders cannot be synced there
	}
	for _, dir := range dirs {
		folder, err := os.Open(dir)
		if err != nil {
			continue // a folder that we may not read is not one that we just made
		}
		if err := errors.Join(folder.Sync(), folder.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) load(tx *bolt.Tx) error {
	meta, batches := tx.Bucket(metaBucket), tx.Bucket(batchBucket)
	if meta == nil {
		return errors.New("it is not a schemalog log")
	}
	if version := string(meta.Get(versionKey)); version != formatVersion || batches == nil {
		return fmt.Errorf("it has format %q and this schemalog reads format %s: use the release that wrote it", version, formatVersion)
	}
	l.id = string(meta.Get(idKey))
	if last, _ := batches.Cursor().Last(); last != nil {
		l.end.Set(int64(binary.BigEndian.Uint64(last)))
	}
	return nil
}

// ID returns the random name that the log got when it was created.
func (l *Log) ID() string { return l.id }

// End returns the offset after the last record.
func (l *Log) End(context.Context) (int64, error) { return l.end.Get(), nil }

// Fault returns nil: a file has no passing faults.
func (l *Log) Fault() error { return nil }

// MaxBatchBytes is Kafka's default limit, so that any log can move to a topic.
func (l *Log) MaxBatchBytes() int { return storage.DefaultMaxBatchBytes }

// Close ends Follow and releases the file.
func (l *Log) Close() error {
	l.stop(storage.ErrClosed)
	return l.db.Close()
}

// Follow implements [storage.Reader].
func (l *Log) Follow(ctx context.Context, from int64, deliver func([]storage.Record, int64) error) error {
	ctx, cancel := storage.While(ctx, l.life)
	defer cancel()
	if end := l.end.Get(); from > end {
		return fmt.Errorf("%w: it ends at offset %d, before %d", storage.ErrLost, end, from)
	}
	chunk := chunk{next: from}
	for ctx.Err() == nil {
		l.delivered.Set(chunk.next)
		if err := l.end.Wait(ctx, chunk.next+1); err != nil {
			return err
		}
		if err := l.db.View(chunk.advance); err != nil {
			return fmt.Errorf("read %s: %w", l.db.Path(), err)
		}
		if err := deliver(chunk.records, chunk.next); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// Claim implements [storage.Log].
func (l *Log) Claim(ctx context.Context) (storage.Writer, error) {
	w := &writer{l}
	l.appending.Lock()
	l.writer = w
	l.appending.Unlock()
	ctx, cancel := storage.While(ctx, l.life)
	defer cancel()
	if err := l.delivered.Wait(ctx, l.end.Get()); err != nil {
		return nil, err
	}
	return w, nil
}

type writer struct{ log *Log }

func (w *writer) Append(ctx context.Context, records []storage.Record) (int64, error) {
	l := w.log
	if err := errors.Join(ctx.Err(), storage.CheckBatch(records, l.MaxBatchBytes())); err != nil {
		return 0, err
	}
	l.appending.Lock()
	defer l.appending.Unlock()
	if l.writer != w {
		return 0, storage.ErrFenced
	}
	var base int64
	err := l.db.Update(func(tx *bolt.Tx) error {
		// The file is asked, not the mark: a commit that reported an error may have landed.
		batches := tx.Bucket(batchBucket)
		if last, _ := batches.Cursor().Last(); last != nil {
			base = int64(binary.BigEndian.Uint64(last))
		}
		if len(records) == 0 {
			return nil
		}
		batches.FillPercent = 1 // keys only rise
		return batches.Put(offsetKey(base+int64(len(records))), encodeBatch(records))
	})
	if err != nil {
		return 0, fmt.Errorf("write %s: %w", l.db.Path(), err)
	}
	l.end.Set(base + int64(len(records)))
	return base, nil
}

func (w *writer) Protection() storage.Protection { return storage.FileLock }

func (w *writer) Close() {
	w.log.appending.Lock()
	defer w.log.appending.Unlock()
	if w.log.writer == w {
		w.log.writer = nil
	}
}

// Lapsed implements [storage.Writer]. A file lock needs no renewing.
func (w *writer) Lapsed() <-chan struct{} { return nil }
