//go:build integration

package evolution

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A shell is a user in a folder of their own, with a registry.
type shell struct {
	t   *testing.T
	dir string
	env []string
	*harness.Replica
}

func newShell(t *testing.T, config harness.ReplicaConfig) *shell {
	t.Parallel()
	replica := harness.StartReplica(t, config)
	return &shell{t: t, dir: t.TempDir(), env: []string{"SCHEMALOG_URL=" + replica.URL}, Replica: replica}
}

// write takes pairs of a path and its content.
func (s *shell) write(files ...string) {
	s.t.Helper()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(s.dir, files[i])
		harness.Must(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
		harness.Must(s.t, os.WriteFile(path, []byte(files[i+1]), 0o600))
	}
}

// run requires an exit status, and each piece of text in the output; one that starts with "!" must be absent.
func (s *shell) run(status int, line string, want ...string) harness.Result {
	s.t.Helper()
	result := harness.Command{Args: strings.Fields(line), Env: s.env, Dir: s.dir}.Run(s.t)
	output := result.Stdout + result.Stderr
	s.t.Logf("$ schemalog %s\n%.3000s", line, output)
	if result.Status != status {
		s.t.Fatalf("%s: exit status %d, want %d", line, result.Status, status)
	}
	for _, text := range want {
		if text, absent := strings.CutPrefix(text, "!"); strings.Contains(output, text) == absent {
			s.t.Fatalf("%s: the output's having %q should be %v", line, text, !absent)
		}
	}
	return result
}

// record is an Avro record. A field is "name:type", with "=default" if it has one.
func record(name string, fields ...string) string {
	for i, field := range fields {
		field, fallback, optional := strings.Cut(field, "=")
		fieldName, fieldType, _ := strings.Cut(field, ":")
		if optional {
			fallback = `,"default":` + fallback
		}
		fields[i] = fmt.Sprintf(`{"name":%q,"type":%q%s}`, fieldName, fieldType, fallback)
	}
	return fmt.Sprintf("{\"type\":\"record\",\"name\":%q,\"namespace\":\"acme\",\"fields\":[\n%s]}\n", name, strings.Join(fields, ",\n"))
}
