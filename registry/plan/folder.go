package plan

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/protobuf"
	"github.com/schemalog/schemalog/registry"
)

// A folder is the files among which names are looked for.
type folder struct {
	// dir is spelled as the user would, and root is its absolute form.
	dir, root string
	manifest  manifest
	// files are in order of path. byPath has them by absolute path, and
	// byName by each name that they define and by their own base name.
	files  []*File
	byPath map[string]*File
	byName map[string][]*File
	// closed keeps a path from leading to a file that has not been read.
	closed bool

	skipped []Skipped
	faults  []error
}

// Skipped is a file or folder that may have been meant, and was left out.
type Skipped struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

func newFolder(dir string) (*folder, error) {
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, located(dir, err)
	}
	f := &folder{dir: dir, root: root, byPath: map[string]*File{}, byName: map[string][]*File{}}
	switch found, err := manifestsIn(dir); {
	case err != nil:
		return nil, located(dir, err)
	case len(found) > 1:
		return nil, fmt.Errorf("%s has both %s; keep one", dir, strings.Join(found, " and "))
	case len(found) == 1:
		f.manifest, err = readManifest(filepath.Join(dir, found[0]))
		return f, err
	}
	return f, nil
}

func manifestsIn(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if isManifestName(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// upwards yields a folder and those around it, as far as the top of a git checkout.
func upwards(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for ; yield(dir); dir = filepath.Join(dir, "..") {
			absolute, err := filepath.Abs(dir)
			if _, noGit := os.Stat(filepath.Join(dir, ".git")); err != nil || noGit == nil || absolute == filepath.Dir(absolute) {
				return
			}
		}
	}
}

// manifestDir finds the nearest folder with a manifest, from dir up.
func manifestDir(dir string) (string, bool) {
	for dir := range upwards(dir) {
		if found, _ := manifestsIn(dir); len(found) > 0 {
			return dir, true
		}
	}
	return "", false
}

// scan reads the folder's schema files and, if deep, those of the folders in it.
func (f *folder) scan(deep bool) {
	tree := os.DirFS(f.dir)
	// The function returns no error but SkipDir.
	_ = fs.WalkDir(tree, ".", func(relative string, entry fs.DirEntry, err error) error {
		shown := f.pathOf(relative)
		switch name := path.Base(relative); {
		case err != nil:
			f.faults = append(f.faults, located(shown, err))
		case relative == ".":
		case strings.HasPrefix(name, ".") || name == "node_modules" || name == "__MACOSX" || f.manifest.ignores(relative) || entry.IsDir() && !deep:
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir():
		case isManifestName(name) && name != relative:
			f.faults = append(f.faults, fmt.Errorf("%s would have no effect here; plan its folder by itself, and list that under ignore in %s", shown, f.pathOf("schemalog.yaml")))
		case typeByName(name) == compat.Protobuf && protobuf.IsBuiltIn(relative):
			f.skipped = append(f.skipped, Skipped{shown, "it is built in"})
		case IsSchemaName(name):
			if _, err := f.load(shown); err != nil {
				f.faults = append(f.faults, err)
			}
		case entry.Type() == fs.ModeSymlink:
			if info, err := fs.Stat(tree, relative); err == nil && info.IsDir() {
				f.skipped = append(f.skipped, Skipped{shown, "links to folders are not followed"})
			}
		}
		if len(f.files)+len(f.faults) > registry.MaxBatchSteps {
			f.faults = []error{fmt.Errorf("%s has more than %d schema files, which is the limit on one change; plan its folders one by one", f.dir, registry.MaxBatchSteps)}
			return fs.SkipAll
		}
		return nil
	})
}

func (f *folder) pathOf(relative string) string {
	return filepath.Join(f.dir, filepath.FromSlash(relative))
}

// load reads a regular file, once.
func (f *folder) load(path string) (*File, error) {
	if file := f.loaded(path); file != nil {
		return file, nil
	}
	if info, err := os.Stat(path); err != nil {
		return nil, located(path, err)
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: not a regular file", path)
	}
	file, err := ReadFile(path, "")
	if err != nil {
		if typeByName(path) == compat.JSON && f.closed {
			err = fmt.Errorf("%w (if it is no schema, list it under ignore in schemalog.yaml)", err)
		}
		return nil, err
	}
	f.add(file)
	return file, nil
}

func (f *folder) loaded(path string) *File {
	absolute, _ := filepath.Abs(path) // it fails for no path, or else for the folder's too
	return f.byPath[absolute]
}

func (f *folder) add(file *File) {
	f.files, f.byPath[file.absolute] = append(f.files, file), file
	names := file.links.Defines
	if file.Type != compat.Avro {
		names = slices.Concat(names, []string{"/" + filepath.Base(file.Path)})
	}
	for _, name := range names {
		f.byName[name] = append(f.byName[name], file)
	}
}

// A link ties a name that a file uses to the file that supplies it.
type link struct {
	name   string
	target *File
}

// errAmbiguous marks a name that several files could supply.
var errAmbiguous = errors.New("name the one to use under references in schemalog.yaml, or with --reference")

// resolve finds the other file that supplies a name. The target is nil if there is none.
func (f *folder) resolve(from *File, name string) (link, error) {
	var found []*File
	var err error
	switch from.Type {
	case compat.Avro:
		found = f.avroDefiners(from, name)
	case compat.Protobuf:
		found, err = f.atPath(from, name, append([]string{f.dir}, slices.Collect(upwards(filepath.Dir(from.Path)))...))
	case compat.JSON:
		if found, err = f.atPath(from, name, []string{filepath.Dir(from.Path)}); found == nil {
			found = f.others(from, name)
		}
	}
	if found == nil && from.Type != compat.Avro && f.closed {
		found = f.endingIn(from, name)
	}
	switch {
	case err != nil || len(found) == 0:
		return link{name: name}, err
	case len(found) > 1:
		return link{name: name}, fmt.Errorf("%s: %q could be in %s or in %s; %w", from.Path, name, found[0].Path, found[1].Path, errAmbiguous)
	}
	// Clients know an Avro reference by the name of its outermost type.
	return link{cmp.Or(found[0].rootName, name), found[0]}, nil
}

func (f *folder) others(from *File, name string) (found []*File) {
	for _, file := range f.byName[name] {
		if file.absolute != from.absolute && file.Type == from.Type {
			found = append(found, file)
		}
	}
	return found
}

// spellings lists what a used name may mean: an Avro name that nothing defines may be one without a namespace.
func spellings(format compat.Type, name string) []string {
	if dot := strings.LastIndexByte(name, '.'); format == compat.Avro && dot >= 0 {
		return []string{name, name[dot+1:]}
	}
	return []string{name}
}

// avroDefiners prefers the files that are the type to those that hold a copy of it.
func (f *folder) avroDefiners(from *File, used string) []*File {
	for _, name := range spellings(compat.Avro, used) {
		// A file with the same outermost type is another version of this one.
		all := slices.DeleteFunc(f.others(from, name), func(file *File) bool { return file.rootName != "" && file.rootName == from.rootName })
		if roots := slices.DeleteFunc(slices.Clone(all), func(file *File) bool { return file.rootName != name }); len(roots) > 0 {
			return roots
		}
		if len(all) > 0 {
			return all
		}
	}
	return nil
}

// atPath finds a relative path in the first of some folders that has it.
func (f *folder) atPath(from *File, name string, dirs []string) ([]*File, error) {
	if path.IsAbs(name) || strings.Contains(name, ":") || typeByName(name) != from.Type {
		return nil, nil
	}
	for _, dir := range dirs {
		candidate := filepath.Join(dir, filepath.FromSlash(name))
		file := f.loaded(candidate)
		if file == nil && !f.closed {
			var err error
			if file, err = f.load(candidate); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
		if file != nil && file.absolute != from.absolute && file.Type == from.Type {
			return []*File{file}, nil
		}
	}
	return nil, nil
}

// endingIn finds the files whose path ends in a name. A JSON Schema is known by its $id, so its path may be a URL's end.
func (f *folder) endingIn(from *File, name string) []*File {
	return slices.DeleteFunc(f.others(from, "/"+path.Base(name)), func(file *File) bool {
		ends := func(whole string) bool {
			return strings.HasSuffix(whole, "/"+strings.TrimPrefix(path.Clean(name), "/"))
		}
		return !ends(filepath.ToSlash(file.absolute)) && !slices.ContainsFunc(file.links.Defines, ends)
	})
}
