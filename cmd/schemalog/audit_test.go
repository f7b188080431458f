package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestTimesAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"2026-03-01":                "2026-03-01T00:00:00.000Z 2026-03-01T23:59:59.999Z",
		"  2026-03-01 14:30  ":      "2026-03-01T14:30:00.000Z 2026-03-01T14:30:59.999Z",
		"2026-03-01t14:30:05z":      "2026-03-01T14:30:05.000Z 2026-03-01T14:30:05.999Z",
		"2026-03-01T14:30:05.250Z":  "2026-03-01T14:30:05.250Z 2026-03-01T14:30:05.250Z",
		"2026-03-01T14:30:05+02:00": "2026-03-01T12:30:05.000Z 2026-03-01T12:30:05.999Z",
	} {
		var span timeSpan
		err := span.UnmarshalText([]byte(typed))
		if got := span.first.UTC().Format(timeLayout) + " " + span.last.UTC().Format(timeLayout); err != nil || got != want {
			t.Errorf("%q is %s, %v", typed, got, err)
		}
	}
	for typed, ago := range map[string]time.Duration{"90m": 90 * time.Minute, "7D": 7 * day} {
		var span timeSpan
		if err := span.UnmarshalText([]byte(typed)); err != nil || time.Since(span.first).Round(10*time.Minute) != ago {
			t.Errorf("%q is %v, %v", typed, span.first, err)
		}
	}
	for _, typed := range []string{"", "01/03/2026", "2026-13-01", "yesterday", "1700000000", "d"} {
		if err := new(timeSpan).UnmarshalText([]byte(typed)); err == nil {
			t.Errorf("%q is taken for a time", typed)
		}
	}
}

func auditOutput(t *testing.T, subject string, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "log.jsonl")
	line := fmt.Sprintf(`{"key":%q,"value":"{}"}`, `{"keytype":"CONFIG","subject":"`+subject+`","magic":0}`)
	if err := os.WriteFile(path, []byte(line), 0o600); err != nil {
		t.Fatal(err)
	}
	var out, errs bytes.Buffer
	if status := run(t.Context(), append([]string{"audit", "--file", path}, flags...), newConsole(nil, &out, &errs)); status != exitFine {
		t.Fatalf("exit status %d: %s", status, &errs)
	}
	return out.String()
}

func TestAuditKeepsSubjectsText(t *testing.T) {
	for subject, want := range map[string]string{
		"orders-value": "orders-value",
		"=1+1":         "'=1+1",
		"  @SUM(A1)":   "'  @SUM(A1)",
		"a;-2":         "a;'-2",
		`\t=1,\n`:      `\t=1,\n`,
	} {
		rows, err := csv.NewReader(strings.NewReader(auditOutput(t, subject, "--csv"))).ReadAll()
		if err != nil || len(rows) != 2 || rows[1][9] != want {
			t.Errorf("%q gives %q, %v", subject, rows, err)
		}
	}
	for _, flags := range [][]string{nil, {"--json"}, {"--csv"}} {
		if out := auditOutput(t, `\u001b[2J\u202e`, flags...); strings.ContainsAny(out, "\x1b\u202e") {
			t.Errorf("with %v the terminal gets %q", flags, out)
		}
	}
}
