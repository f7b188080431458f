package web

import (
	"bytes"
	"encoding/json/jsontext"
	"html"
	"html/template"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/storage/record"
)

// readable lays a stored text out for people. JSON is stored on one line.
func readable(content *record.Content) string {
	value := jsontext.Value(content.Text)
	if content.Type == string(compat.Protobuf) || value.Compact() != nil {
		return strings.TrimRight(content.Text, "\n")
	}
	return string(layOut(nil, value, 0))
}

const (
	lineBytes = 84
	// deepestIndent also bounds how often a nested value is read.
	deepestIndent = 16
)

// layOut keeps a short value on one line, so that a field reads, and differs, as one line.
func layOut(out []byte, value jsontext.Value, depth int) []byte {
	kind := value.Kind()
	if depth == deepestIndent || kind != '{' && kind != '[' || depth > 0 && len(value) <= lineBytes {
		// The value has been compacted, so it is valid.
		out, _ = jsontext.AppendFormat(out, value, jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true), jsontext.PreserveRawStrings(true))
		return out
	}
	members := jsontext.NewDecoder(bytes.NewBuffer(value))
	_, _ = members.ReadToken()
	out = append(out, byte(kind))
	for n := 0; members.PeekKind() != '}' && members.PeekKind() != ']'; n++ {
		if n > 0 {
			out = append(out, ',')
		}
		out = append(append(out, '\n'), strings.Repeat("  ", depth+1)...)
		if kind == '{' {
			name, _ := members.ReadValue()
			out = append(append(out, name...), ": "...)
		}
		member, _ := members.ReadValue()
		out = layOut(out, member, depth+1)
	}
	return append(append(append(out, '\n'), strings.Repeat("  ", depth)...), value[len(value)-1])
}

var keywords = func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq("true false null syntax edition package import public option message enum service rpc returns " +
		"stream oneof map repeated optional required reserved extend extensions group to max") {
		set[word] = true
	}
	return set
}()

// highlight escapes a text and marks its names, strings, numbers and keywords. One scan serves JSON and Protobuf.
func highlight(text string) template.HTML {
	var b strings.Builder
	for text != "" {
		end, class := token(text)
		if escaped := html.EscapeString(text[:end]); class == "" {
			b.WriteString(escaped)
		} else {
			b.WriteString(`<i class="` + class + `">` + escaped + `</i>`)
		}
		text = text[end:]
	}
	return template.HTML(b.String())
}

func token(text string) (end int, class string) {
	if text[0] == '"' {
		for end = 1; end < len(text) && text[end] != '"' && text[end] != '\n'; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		if end = min(end+1, len(text)); strings.HasPrefix(text[end:], ":") {
			return end, "name"
		}
		return end, "string"
	}
	inWord := func(c byte) bool { return c == '_' || c == '.' || c-'0' < 10 || (c|0x20)-'a' < 26 }
	for end = 1; end < len(text) && text[end] != '"' && inWord(text[end]) == inWord(text[0]); {
		end++
	}
	switch {
	case text[0]-'0' < 10:
		return end, "number"
	case keywords[text[:end]]:
		return end, "keyword"
	default:
		return end, ""
	}
}

// A row is one line of each side, or else a run of equal lines that is left out.
type row struct {
	Old, New line
	Changed  bool
	Skipped  int
}

// A line with the number 0 is the blank across from an added or removed one.
type line struct {
	Number int
	HTML   template.HTML
}

const (
	contextLines = 8
	mostRows     = 1500
)

// sideBySide pairs the lines of two texts. A comma that a line gains by no longer being the last is no change.
func sideBySide(oldText, newText string) (rows []row, cut bool) {
	before, after := strings.Split(oldText, "\n"), strings.Split(newText, "\n")
	lineOf := func(lines []string, i, end int) line {
		if i >= end {
			return line{}
		}
		return line{i + 1, highlight(lines[i])}
	}
	edits := append(lcs.DiffLines(withoutCommas(before), withoutCommas(after)), lcs.Diff{Start: len(before), End: len(before), ReplStart: len(after), ReplEnd: len(after)})
	o, n := 0, 0
	for _, edit := range edits {
		for from := o; o < edit.Start && len(rows) < mostRows; o, n = o+1, n+1 {
			if skip := edit.Start - o - contextLines; o == from+contextLines && skip > contextLines {
				rows, o, n = append(rows, row{Skipped: skip}), o+skip, n+skip
			}
			rows = append(rows, row{Old: lineOf(before, o, edit.Start), New: lineOf(after, n, edit.ReplStart)})
		}
		for ; (o < edit.End || n < edit.ReplEnd) && len(rows) < mostRows; o, n = min(o+1, edit.End), min(n+1, edit.ReplEnd) {
			rows = append(rows, row{Old: lineOf(before, o, edit.End), New: lineOf(after, n, edit.ReplEnd), Changed: true})
		}
	}
	return rows, o < len(before) || n < len(after)
}

func withoutCommas(lines []string) []string {
	bare := make([]string, len(lines))
	for i, text := range lines {
		bare[i] = strings.TrimSuffix(text, ",")
	}
	return bare
}
