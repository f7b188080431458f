package plan

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

// ParseReference reads NAME=SUBJECT@VERSION, or NAME=SUBJECT for the latest version.
func ParseReference(text string) (record.Reference, error) {
	name, target, found := strings.Cut(text, "=")
	if name = strings.TrimSpace(name); !found || name == "" {
		return record.Reference{}, fmt.Errorf("write a reference as NAME=SUBJECT or NAME=SUBJECT@VERSION, not %q", text)
	}
	subject, version, err := ParseVersioned(strings.TrimSpace(target))
	if err != nil {
		return record.Reference{}, fmt.Errorf("%s: %w", name, err)
	}
	return record.Reference{Name: name, Subject: subject, Version: cmp.Or(version, registry.Latest)}, nil
}
