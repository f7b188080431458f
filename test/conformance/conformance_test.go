//go:build integration

// Package conformance_test holds schemalog to the answers and logs recorded from Confluent and Karapace.
package conformance_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestRecordedAnswers(t *testing.T) {
	const serve = "schemalog serve --listen 127.0.0.1:{port} --data-dir {dir}"
	for suite, start := range map[string]string{
		"rest":    serve,
		"schemas": serve + " --verdicts confluent",
		"replay":  "schemalog restore {log} --data-dir {dir} && " + serve,
	} {
		t.Run(suite, func(t *testing.T) {
			conform := harness.Shared(t, "conformance", "conform")
			start = strings.ReplaceAll(start, "schemalog", harness.Binary(t))
			output, err := exec.Command("python3", conform, "check", filepath.Join(filepath.Dir(conform), suite), "--start", start).CombinedOutput()
			if err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			t.Logf("%s", output)
		})
	}
}
