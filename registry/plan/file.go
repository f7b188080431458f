// Package plan reads schema files, and a folder of them as one ordered change.
//
// It finds each file's subject and references. What the change does to a
// registry is for the registry to say: the result is the steps of a batch.
package plan

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/jsontree"
	"github.com/schemalog/schemalog/registry"
)

// A File is a schema as read from disk.
type File struct {
	// Path is spelled as the user would, for messages.
	Path string
	Type compat.Type
	// Text is UTF-8 without a byte order mark, and its lines end in a line feed.
	Text string

	absolute string
	links    compat.Links
	// rootName is the full name of an Avro file's outermost type.
	rootName string
	// data marks a .json file that has none of a schema's keywords.
	data bool
}

var extensions = map[string]compat.Type{".avsc": compat.Avro, ".proto": compat.Protobuf, ".json": compat.JSON}

func typeByName(path string) compat.Type { return extensions[strings.ToLower(filepath.Ext(path))] }

// IsSchemaName reports whether a path ends as a schema file's does.
func IsSchemaName(path string) bool { return typeByName(path) != "" }

// ReadFile reads a schema. An empty format is taken from the file's name and content.
func ReadFile(path string, format compat.Type) (*File, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	return newFile(path, text, format)
}

// Read is [ReadFile] for a stream, which path names.
func Read(path string, r io.Reader, format compat.Type) (*File, error) {
	text, err := decode(path, r)
	if err != nil {
		return nil, err
	}
	return newFile(path, text, format)
}

func readText(path string) (string, error) {
	r, err := os.Open(path)
	if err != nil {
		return "", located(path, err)
	}
	defer r.Close()
	return decode(path, r)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func decode(path string, r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), registry.MaxSchemaBytes+1))
	if err != nil {
		return "", located(path, err)
	}
	if len(data) > registry.MaxSchemaBytes {
		return "", fmt.Errorf("%s: the file is larger than the limit of %d MiB; split it with references", path, registry.MaxSchemaBytes>>20)
	}
	text := lineEnds.Replace(string(data))
	for i, char := range text {
		if char == 0 || char == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			return "", located(path, compat.ErrorAt(text, i, "this is not UTF-8 text; save the file as UTF-8"))
		}
	}
	return text, nil
}

// located puts a file's name, and the line and column if they are known, before an error.
func located(path string, err error) error {
	if fault, ok := errors.AsType[*compat.ParseError](err); ok && fault.Line > 0 {
		return fmt.Errorf("%s:%d:%d: %s", path, fault.Line, fault.Column, fault.Message)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

func newFile(path, text string, chosen compat.Type) (*File, error) {
	// The registry takes an empty text to mean the latest version's.
	if strings.TrimSpace(text) == "" {
		return nil, fmt.Errorf("%s: the file is empty", path)
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, located(path, err)
	}
	file := &File{Path: path, Type: cmp.Or(chosen, typeByName(path)), Text: text, absolute: absolute}
	if file.Type != compat.Protobuf {
		// A fault in the JSON is for the format to report.
		tree, _ := jsontree.Parse(text, jsontree.Options{Comments: true})
		if chosen == "" && file.Type != compat.Avro {
			file.Type, file.data = recognize(text, tree, file.Type == compat.JSON)
		}
		if file.Type == compat.Avro {
			file.rootName = avroName(tree)
		}
	}
	format, err := registry.FormatOf(string(file.Type))
	if err == nil {
		file.links, err = format.Links(text)
	}
	if err != nil && !file.data {
		return nil, located(path, err)
	}
	return file, nil
}

var (
	avroOnlyTypes = []string{"record", "enum", "fixed", "error", "map", "int", "long", "float", "double", "bytes"}
	jsonTypes     = []string{"object", "array", "string", "number", "integer", "boolean", "null"}
)

// recognize tells a file's format by its content, since Avro is also kept in .json files.
func recognize(text string, tree *jsontree.Node, namedJSON bool) (format compat.Type, data bool) {
	switch typeName := stringAt(tree, "type"); {
	case tree == nil && !namedJSON && !strings.ContainsAny(strings.TrimSpace(text)[:1], `{["`):
		return compat.Protobuf, false
	case slices.Contains(avroOnlyTypes, typeName) && tree.Get("$schema") == nil:
		return compat.Avro, tree.Get("fields") == nil && tree.Get("symbols") == nil && tree.Get("size") == nil
	case tree.Is(jsontree.Array), tree.Is(jsontree.String):
		return compat.Avro, true
	default:
		return compat.JSON, tree != nil && !hasSchemaKeyword(tree)
	}
}

func hasSchemaKeyword(tree *jsontree.Node) bool {
	// Data names its own schema with this keyword too, but not a draft.
	if meta := stringAt(tree, "$schema"); meta != "" {
		return strings.Contains(meta, "//json-schema.org/")
	}
	if kind := tree.Get("type"); kind.Is(jsontree.Array) && len(kind.Items) > 0 {
		return slices.Contains(jsonTypes, kind.Items[0].Text)
	} else if kind != nil {
		return slices.Contains(jsonTypes, kind.Text)
	}
	return slices.ContainsFunc([]string{"$id", "$ref", "$defs", "definitions", "properties", "allOf", "anyOf", "oneOf", "enum", "const"},
		func(keyword string) bool { return tree.Get(keyword) != nil }) && tree.Get("swagger") == nil
}

func stringAt(object *jsontree.Node, key string) string {
	if member := object.Get(key); member.Is(jsontree.String) {
		return member.Text
	}
	return ""
}

func avroName(tree *jsontree.Node) string {
	name, namespace := stringAt(tree, "name"), stringAt(tree, "namespace")
	if name == "" || namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

// Uses lists the names that the file needs from other schemas.
func (f *File) Uses() []string { return f.links.Uses }

// stem is the file's name without its extension.
func (f *File) stem() string { return strings.TrimSuffix(filepath.Base(f.Path), filepath.Ext(f.Path)) }
