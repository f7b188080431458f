//go:build integration

package evolution

import (
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/schemalog/schemalog/test/harness"
)

func TestDiffRefusesAndProvesEveryKnownBreak(t *testing.T) {
	t.Parallel()
	python := os.Getenv("SCHEMALOG_TEST_PYTHON")
	if python == "" {
		t.Fatal("SCHEMALOG_TEST_PYTHON must name a Python that has fastavro, jsonschema and grpcio-tools; .ci/tools installs one")
	}
	command := strconv.Quote(harness.Binary(t)) + " diff {writer} {reader} --level BACKWARD --json"
	for _, format := range []string{"avro", "protobuf", "json"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			output, err := exec.CommandContext(t.Context(), python, harness.Shared(t, "conformance", "breaks", "verify"),
				"--command", command, harness.Shared(t, "conformance", "breaks", format+".jsonl")).CombinedOutput()
			if t.Logf("%s", output); err != nil {
				t.Error(err)
			}
		})
	}
}
