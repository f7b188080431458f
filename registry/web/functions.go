package web

import (
	"fmt"
	"html/template"
	"net/url"
	"strings"
	"time"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/ops"
	"github.com/schemalog/schemalog/storage/record"
)

var functions = template.FuncMap{
	"link":   link,
	"count":  count,
	"format": formatName,
	"levels": compat.Levels,
	"types":  func() []compat.Type { return []compat.Type{compat.Avro, compat.Protobuf, compat.JSON} },
	"when":   when,
	"millis": func(unix int64) template.HTML { return when(time.UnixMilli(unix)) },
	"scope":  registry.DescribeScope,
	"indent": func(depth int) string { return strings.Repeat("\u00a0\u00a0\u00a0", min(depth, 12)) },
	"change": ops.ChangeText,
	// A long list shows its beginning.
	"firstChanges": first[compat.Change],
	"firstEffects": first[record.Change],
	"minus":        func(a, b int) int { return a - b },
}

func first[T any](n int, all []T) []T { return all[:min(n, len(all))] }

// link returns a page's address. Its parameters come as names and values in turn; empty and zero values are left out.
func link(page string, parameters ...any) string {
	query := url.Values{}
	for i := 0; i+1 < len(parameters); i += 2 {
		_, isText := parameters[i+1].(string)
		if value := fmt.Sprint(parameters[i+1]); value != "" && (isText || value != "0") {
			query.Set(fmt.Sprint(parameters[i]), value)
		}
	}
	return strings.TrimSuffix(Path+page+"?"+query.Encode(), "?")
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

var formatNames = map[string]string{"AVRO": "Avro", "PROTOBUF": "Protobuf", "JSON": "JSON Schema"}

func formatName(schemaType string) string {
	if name, ok := formatNames[schemaType]; ok {
		return name
	}
	return schemaType
}

func when(t time.Time) template.HTML {
	return template.HTML(t.UTC().Format(`<time datetime="2006-01-02T15:04:05Z">2006-01-02 15:04:05 UTC</time>`))
}
