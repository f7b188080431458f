package ops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/record"
)

// WriteBackupFile gives write a new file, private to its owner, and moves that to
// path once it is whole and on disk. It replaces an earlier backup, and no other file,
// and only with a backup that holds a write.
func WriteBackupFile(path string, write func(io.Writer) error) (err error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := checkReplaceable(path); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".part-")
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", path, failure.Err)
	} else if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := write(file); err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := checkSuccessor(path, file.Name()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	// Not every system can sync a folder, and either name leads to a whole backup.
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_, _ = folder.Sync(), folder.Close()
	}
	return nil
}

func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file: name a file, or - for standard output", path)
	case info.Size() == 0:
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, 64))
	if err == nil && !bytes.Contains(start, []byte(`"schemalog":"`+headerMark+`"`)) {
		return fmt.Errorf("%s exists and is not a schemalog backup: choose another name, or remove it first", path)
	}
	return err
}

var errFoundWrite = errors.New("the backup holds a write")

// checkSuccessor keeps a backup of the wrong log, or of a wiped one, from taking the place of the one at path.
func checkSuccessor(path, successor string) error {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil
	}
	err := each(context.Background(), File{Path: successor}, func(raw storage.Record) error {
		if r := decode(raw); r.Problem == "" && (isWrite(&r) || r.Kind == record.KindAudit || r.Kind == record.KindHighestID) {
			return errFoundWrite
		}
		return nil
	})
	switch {
	case errors.Is(err, errFoundWrite):
		return nil
	case err != nil:
		return err
	}
	return fmt.Errorf("the registry that was read is empty, so the earlier backup %s is kept: check that the topic, folder or URL is the right one; "+
		"to back up an empty registry, choose another name or remove that file first", path)
}
