//go:build integration

package conformance_test

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/test/harness"
)

type step struct {
	Method  string            `json:"method"`
	Path    string            `json:"path"`
	Body    jsontext.Value    `json:"body"`
	Raw     string            `json:"raw"`
	Headers map[string]string `json:"headers"`
	Differs string            `json:"differs"`
	Want    struct {
		Status int `json:"status"`
	} `json:"want"`

	// wrote are the records that the step made us write.
	wrote []string
}

func readLines[T any](t *testing.T, path string) (all []T) {
	text, err := os.ReadFile(path)
	harness.Must(t, err)
	for line := range bytes.Lines(text) {
		all = append(all, harness.Decode[T](t, string(line)))
	}
	return all
}

var randomGUID = regexp.MustCompile(`"guid":"[^"]*"`)

// forComparison keeps a key's bytes, and of its value all but the order of fields and an association's random GUID.
func forComparison(t *testing.T, key string, value jsontext.Value) string {
	if len(value) > 0 {
		harness.Must(t, value.Canonicalize())
	}
	return key + " " + randomGUID.ReplaceAllString(string(value), `"guid":"*"`)
}

func isNoop(key string) bool { return strings.HasPrefix(key, `{"keytype":"NOOP"`) }

func TestWeWriteWhatConfluentWrote(t *testing.T) {
	logs, err := filepath.Glob(filepath.Join(harness.Shared(t, "conformance", "replay"), "*.log"))
	if err != nil || len(logs) == 0 {
		t.Fatalf("no recorded log: %v", err)
	}
	for _, log := range logs {
		name := strings.TrimSuffix(filepath.Base(log), ".log")
		if strings.HasPrefix(name, "karapace") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			var theirs []string
			for _, r := range readLines[struct {
				Key   string `json:"key"`
				Value string `json:"value"`
			}](t, log) {
				if !isNoop(r.Key) {
					theirs = append(theirs, forComparison(t, r.Key, jsontext.Value(r.Value)))
				}
			}
			steps := readLines[step](t, harness.Shared(t, "conformance", "rest", name+".jsonl"))
			runSteps(t, steps)
			if err := align(steps, theirs); err != nil {
				t.Error(err)
			}
		})
	}
}

func runSteps(t *testing.T, steps []step) {
	topic := harness.NewTopic(t, harness.Brokers(t))
	replica := harness.StartReplica(t, harness.ReplicaConfig{Topic: topic})
	ends := make([]int64, len(steps))
	for i, s := range steps {
		client := harness.REST{URL: replica.URL, Header: http.Header{}}
		for name, value := range s.Headers {
			client.Header.Set(name, value)
		}
		if s.Method != http.MethodGet {
			client.Do(t, s.Method, escapeBareCharacters(s.Path), s.Raw+string(s.Body))
		}
		offsets, err := topic.Admin.ListEndOffsets(t.Context(), topic.Name)
		harness.Must(t, err)
		end, _ := offsets.Lookup(topic.Name, 0)
		ends[i] = end.Offset
	}
	i := 0
	for _, r := range topic.Records(t) {
		if isNoop(string(r.Key)) {
			continue
		}
		for r.Offset >= ends[i] {
			i++
		}
		steps[i].wrote = append(steps[i].wrote, forComparison(t, string(r.Key), r.Value))
	}
}

var bareCharacters = regexp.MustCompile(`[^\w%/?&=:,*+@!$'();~.\[\]-]+`)

func escapeBareCharacters(path string) string {
	return bareCharacters.ReplaceAllStringFunc(path, url.PathEscape)
}

// align matches each step's records with Confluent's, in order. At a step that differs on purpose, either side may have written anything.
func align(steps []step, theirs []string) error {
	positions := map[int]bool{0: true}
	for n, s := range steps {
		next := map[int]bool{}
		for at := range positions {
			switch end := at + len(s.wrote); {
			case s.Method != http.MethodGet && (s.Differs != "" || leftTraceInConfluent(steps[n:])):
				for ; at <= len(theirs); at++ {
					next[at] = true
				}
			case end <= len(theirs) && strings.Join(theirs[at:end], "\n") == strings.Join(s.wrote, "\n"):
				next[end] = true
			}
		}
		if len(next) == 0 {
			return fmt.Errorf("line %d, %s %s wrote\n%s\nwhich Confluent did not write at %v", n+1, s.Method, s.Path, strings.Join(s.wrote, "\n"), positions)
		}
		positions = next
	}
	if !positions[len(theirs)] {
		return fmt.Errorf("we stopped at %v of Confluent's %d records", positions, len(theirs))
	}
	return nil
}

// leftTraceInConfluent spots a refused write of which we wrote nothing. The recording marks that difference on the read after it.
func leftTraceInConfluent(steps []step) bool {
	return len(steps) > 1 && steps[0].Want.Status >= http.StatusBadRequest && len(steps[0].wrote) == 0 &&
		steps[1].Method == http.MethodGet && steps[1].Differs != ""
}
