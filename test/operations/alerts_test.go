//go:build integration

package operations

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(filepath.Join(harness.Root(), path))
	harness.Must(t, err)
	return string(text)
}

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "promtool", args...)
	cmd.Stdin = strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", args, err, out)
	}
}

func TestEveryAlertIsValidTestedAndExplained(t *testing.T) {
	promtool(t, "", "check", "rules", "--lint-fatal", "../../deploy/alerts.yml")
	promtool(t, "", "test", "rules", "testdata/alerts_test.yml")
	cases, manual := read(t, "test/operations/testdata/alerts_test.yml"), read(t, "docs/operations.md")
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, "deploy/alerts.yml"), -1) {
		if name := alert[1]; !strings.Contains(cases, "alertname: "+name+"\n") || !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("%s needs a test and a row in docs/operations.md", name)
		}
	}
}

// checkMetrics takes the page of a leader with a policy file, which has every metric.
func checkMetrics(t *testing.T, page string) {
	promtool(t, page, "check", "metrics")
	for _, name := range regexp.MustCompile(`schemalog_\w+`).FindAllString(read(t, "deploy/alerts.yml"), -1) {
		if !regexp.MustCompile(`(?m)^` + name + `[ {]`).MatchString(page) {
			t.Errorf("an alert uses %s, which is not served", name)
		}
	}
	manual := read(t, "docs/operations.md")
	for _, metric := range regexp.MustCompile(`# TYPE schemalog_(\w+)`).FindAllStringSubmatch(page, -1) {
		if !strings.Contains(manual, "`"+metric[1]+"`") {
			t.Errorf("docs/operations.md lacks the metric %s", metric[1])
		}
	}
}
