package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

type files map[string]string

// enter makes a checkout with the files the working folder.
func (f files) enter(t *testing.T) {
	t.Chdir(t.TempDir())
	f[".git/HEAD"] = ""
	for path, text := range f {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func avro(name string, types ...string) string {
	for i, fieldType := range types {
		if !strings.HasPrefix(fieldType, "{") {
			fieldType = `"` + fieldType + `"`
		}
		types[i] = fmt.Sprintf(`{"name":"f%d","type":%s}`, i, fieldType)
	}
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(types, ","))
}

func proto(imports ...string) string {
	text := "syntax = \"proto3\";\n"
	for _, path := range imports {
		text += fmt.Sprintf("import %q;\n", path)
	}
	return text
}

func ref(uri string) string { return fmt.Sprintf(`{"properties":{"a":{"$ref":%q}}}`, uri) }

// registered has the type x.Known once and x.Twice twice.
func registered(wanted []registry.Wanted) (found [][]record.Reference, _ error) {
	for _, w := range wanted {
		found = append(found, map[string][]record.Reference{
			"x.Known": {{Name: w.Name, Subject: "known", Version: 3}}, "x.Twice": {{Subject: "one"}, {Subject: "two"}},
		}[w.Name])
	}
	return found, nil
}

func describe(p *Plan) string {
	var parts []string
	for _, e := range p.Entries {
		part := e.Subject
		if e.Level != "" {
			part += "/" + string(e.Level)
		}
		for _, r := range e.References {
			part += fmt.Sprintf(" %s=%s@%d", r.Name, r.Subject, r.Version)
		}
		for _, name := range e.Unresolved {
			part += " ?" + name
		}
		parts = append(parts, part)
	}
	for _, s := range p.Skipped {
		parts = append(parts, "-"+filepath.ToSlash(s.Path))
	}
	return strings.Join(parts, "; ")
}

func TestFoldersBecomeOrderedEntries(t *testing.T) {
	for want, folder := range map[string]files{
		"z; a x.Z=z@0":       {"a.avsc": avro("x.A", "Z"), "deep/er/z.AVSC": avro("x.Z"), ".hidden/b.avsc": "", "._a.avsc": "", "README.md": ""},
		"z; a Z=z@0":         {"a.avsc": avro("x.A", "Z"), "z.json": avro("Z")},
		"z; a x.Z=z@0; copy": {"a.avsc": avro("x.A", "Z", "Inner"), "z.avsc": avro("x.Z", avro("Inner")), "copy.avsc": avro("x.C", avro("Z"))},
		":.dev:z; :.dev:a Z=z@0; b Z=:.dev:z@0": {
			"a.avsc": avro("A", "Z"), "b.avsc": avro("B", "Z"), "z.avsc": avro("Z"), "schemalog.yaml": `subjects: {":.dev:a": a.avsc, ":.dev:z": z.avsc}`,
		},
		"a x.Known=known@3 ?x.Gone": {"a.avsc": avro("x.A", "Known", "Gone")},
		"c; b c.proto=c@0; a p/b.proto=b@0; -google/protobuf/any.proto": {
			"p/a.proto": proto("p/b.proto", "google/protobuf/any.proto"), "p/b.proto": proto("c.proto"), "q/c.proto": proto(), "google/protobuf/any.proto": proto(),
		},
		"z; a https://x.example/z=z@0; any; b ../any.json=any@0; -data.json; -package.json; -tsconfig.json": {
			"a.json": ref("https://x.example/z#/x"), "z.json": `{"$id":"https://x.example/z"}`, "d/b.json": ref("../any.json"), "any.json": "{}",
			"data.json": `[{"id":1}]`, "package.json": `{"type":"module"}`, "tsconfig.json": "{ // comment\n}",
		},
		"b/FULL x.K=k@2; one/NONE; two/FULL": {
			"a.avsc": avro("x.A"), "d/b.avsc": avro("x.B", "K"), "d/old/b.avsc": "",
			"schemalog.yml": "Level: full\nignore: [old]\nsubjects:\n  one: {file: a.avsc, level: NONE}\n  two: .\\a.avsc\n  b:\n    references: {x.K: k@2}\n",
		},
	} {
		t.Run("", func(t *testing.T) {
			folder.enter(t)
			if p, err := Build(".", registered); err != nil {
				t.Errorf("want %s: %v", want, err)
			} else if describe(p) != want {
				t.Errorf("got  %s\nwant %s", describe(p), want)
			}
		})
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for want, folder := range map[string]files{
		"has no schema file":                         {"a.txt": ""},
		"a.avsc:2:3: ":                               {"a.avsc": "{\r\n  oops"},
		"a.proto:2:4: this is not UTF-8":             {"a.proto": "\n// \xe9"},
		"list it under ignore":                       {"a.json": "{"},
		`a.avsc and a.proto would both be subject`:   {"a.avsc": avro("A"), "a.proto": proto()},
		"a.avsc -> b.avsc -> a.avsc":                 {"a.avsc": avro("A", "B"), "b.avsc": avro("B", "A")},
		`"B" could be in b1.avsc or in b2.avsc`:      {"a.avsc": avro("A", "B"), "b1.avsc": avro("B"), "b2.avsc": avro("B")},
		`"x.Twice" could be in subject "one"`:        {"a.avsc": avro("x.A", "Twice")},
		`schemalog.yaml:1:1: unknown key "lvl"`:      {"schemalog.yaml": "lvl: FULL"},
		`schemalog.yaml:1:8: "FUL" is not a level`:   {"schemalog.yaml": "level: FUL"},
		`schemalog.yaml:3:3: "a" is given twice`:     {"schemalog.yaml": "subjects:\n  a: a.avsc\n  a: b.avsc"},
		"schemalog.yaml:2:6: b.avsc: no such file":   {"schemalog.yaml": "subjects:\n  a: b.avsc"},
		`no file is named after subject "typo"`:      {"schemalog.yaml": "subjects:\n  typo: {level: FULL}", "a.avsc": avro("A")},
		"a second document":                          {"schemalog.yaml": "level: FULL\n---\nlevel: NONE"},
		"schemalog.yaml would have no effect":        {"d/schemalog.yaml": "", "d/a.avsc": avro("A")},
		`under the name "c.json", and a name can me`: {"a.json": `{"allOf":[{"$ref":"c.json"},{"$ref":"d/b.json"}]}`, "c.json": "{}", "d/b.json": ref("c.json"), "d/c.json": "{}", "schemalog.yaml": "subjects: {c2: d/c.json}"},
	} {
		t.Run("", func(t *testing.T) {
			folder.enter(t)
			if _, err := Build(".", registered); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		})
	}
}

func TestFilesAreReadAsTheyAreSaved(t *testing.T) {
	for format, text := range map[compat.Type]string{
		compat.Avro: "{\n\"doc\":\"é\"," + avro("A")[1:], compat.Protobuf: "// é\n" + proto(), compat.JSON: "{\n\"title\":\"é\"}",
	} {
		utf16 := func(order unicode.Endianness) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		}
		for _, saved := range []string{text, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), utf16(unicode.LittleEndian), utf16(unicode.BigEndian)} {
			if file, err := Read("schema.txt", strings.NewReader(saved), ""); err != nil || file.Text != text || file.Type != format {
				t.Errorf("%q: %+v, %v", saved, file, err)
			}
		}
	}
}

func TestOneFileTakesItsImportsFromTheFilesAround(t *testing.T) {
	files{"p/shop/a.proto": proto("common/b.proto", "gone.proto"), "p/common/b.proto": proto("common/c.proto"), "p/common/c.proto": proto(), "p/shop/broken.proto": "{"}.enter(t)
	file, err := ReadFile("p/shop/a.proto", "")
	if err != nil {
		t.Fatal(err)
	}
	entry, imports, err := Single{File: file}.WithImports()
	if err != nil || len(imports) != 2 || imports[0].Name != "common/c.proto" || imports[0].Direct || !imports[1].Direct || fmt.Sprint(entry.Unresolved) != "[gone.proto]" {
		t.Errorf("%+v, %+v, %v", entry, imports, err)
	}
}

func TestParseVersioned(t *testing.T) {
	for text, want := range map[string]string{"a": "a 0", "a@2": "a 2", "a@LATEST": "a -1", "a@b": "a@b 0", "a@2@": "a@2 0", "a@0": "error", "@1": "error"} {
		subject, version, err := ParseVersioned(text)
		if got := fmt.Sprint(subject, " ", version); err != nil && want != "error" || err == nil && got != want {
			t.Errorf("%s: %s, %v", text, got, err)
		}
	}
}
