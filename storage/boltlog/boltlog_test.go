package boltlog

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/schemalog/schemalog/storage"
	st "github.com/schemalog/schemalog/storage/storagetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func opened(t *testing.T, open func(string) (*Log, error), dir string) *Log {
	t.Helper()
	l, err := open(dir)
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	return l
}

// filled returns a closed data folder that holds the batches (a, b) and (c), and its log's ID.
func filled(t *testing.T) (dir, id string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "data")
	l := opened(t, Open, dir)
	w := st.Claim(t, l)
	st.Append(t, w, st.Batch("a", "b"))
	st.Append(t, w, st.Batch("c"))
	must(t, l.Close())
	return dir, l.ID()
}

func TestContract(t *testing.T) {
	st.Run(t, func(t *testing.T) storage.Log { return opened(t, Open, t.TempDir()) })
}

func TestReopenKeepsRecordsAndID(t *testing.T) {
	dir, id := filled(t)
	l := opened(t, OpenReadOnly, dir)
	if other := opened(t, Open, t.TempDir()); l.ID() != id || other.ID() == id {
		t.Errorf("IDs: first %q, reopened %q, another log %q", id, l.ID(), other.ID())
	}
	st.Follow(t, l, 1).Expect(t, "b", "c")
	st.Follow(t, l, 4).ExpectEnd(t, storage.ErrLost, "ends at offset 3")
}

func TestFolderIsPrivate(t *testing.T) {
	dir, _ := filled(t)
	for _, path := range []string{dir, filepath.Join(dir, FileName)} {
		info, err := os.Stat(path)
		must(t, err)
		if info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
}

func TestSecondOpenIsRefused(t *testing.T) {
	dir := t.TempDir()
	opened(t, Open, dir)
	_, err := OpenReadOnly(dir)
	st.ExpectError(t, err, ErrInUse, dir)
}

func TestReadOnlyCreatesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "absent")
	_, err := OpenReadOnly(dir)
	st.ExpectError(t, err, storage.ErrUnusable, "not a schemalog data folder")
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder exists: %v", err)
	}
}

func TestLaterFormatIsRefused(t *testing.T) {
	dir, _ := filled(t)
	l := opened(t, Open, dir)
	must(t, l.db.Update(func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Put(versionKey, []byte("2")) }))
	must(t, l.Close())
	_, err := Open(dir)
	st.ExpectError(t, err, storage.ErrUnusable, `format "2"`)
}

func TestDamageIsReported(t *testing.T) {
	dir, _ := filled(t)
	path := filepath.Join(dir, FileName)
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, bytes.ReplaceAll(data, []byte("value of c"), []byte("value of d")), 0o600))
	st.Follow(t, opened(t, Open, dir), 0).ExpectEnd(t, errDamaged, "offset 2")
}
