//go:build integration

package faults

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/schemalog/schemalog/test/harness"
)

// A history is every call that was made, with its times and its answer.
type history struct {
	began time.Time

	mu         sync.Mutex
	operations []porcupine.Operation
	unknown    int
	// schemas holds what each ID has been seen to mean.
	schemas    map[int]string
	violations []error
}

func newHistory() *history { return &history{began: time.Now(), schemas: map[int]string{}} }

// errDeclined marks a call that the replica did not take on, and so must have no effect.
var errDeclined = errors.New("declined")

// perform makes a call and records it.
func (h *history) perform(client int, r *harness.Replica, c call) (answer, error) {
	op := porcupine.Operation{ClientId: client, Input: c, Call: int64(time.Since(h.began))}
	a, err := h.send(r, c)
	op.Output, op.Return = a, int64(time.Since(h.began))

	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case err == nil:
		h.operations = append(h.operations, op)
	case c.verb == verbListVersions || c.verb == verbGetConfig || errors.Is(err, errDeclined) || errors.Is(err, syscall.ECONNREFUSED):
		// It cannot have changed anything.
	default:
		op.Output, op.Return = answer{unknown: true}, math.MaxInt64
		h.operations = append(h.operations, op)
		h.unknown++
	}
	return a, err
}

// body holds the fields of all the replies that are objects.
type body struct {
	Code    int    `json:"error_code"`
	ID      int    `json:"id"`
	Version int    `json:"version"`
	Schema  string `json:"schema"`
	Deleted bool   `json:"deleted"`
	Setting string `json:"compatibilityGroup"`
}

func (h *history) send(r *harness.Replica, c call) (answer, error) {
	if c.verb == verbListVersions || c.verb == verbGetConfig {
		// A hit may be stale, but a miss makes the replica read the log to its end first.
		reply, err := r.Try(http.MethodGet, "/schemas/ids/2000000000", "")
		if err := expectStatus(http.StatusNotFound, reply, err); err != nil {
			return answer{}, err
		}
	}
	reply, err := r.Try(c.request())
	if err != nil {
		return answer{}, err
	}
	if reply.Status == http.StatusServiceUnavailable || reply.Status == http.StatusTooManyRequests {
		if strings.Contains(reply.Body, "may or may not") {
			return answer{}, errors.New(reply.Body)
		}
		return answer{}, fmt.Errorf("%w: %s", errDeclined, reply.Body)
	}
	a, err := h.read(c, reply)
	if err != nil {
		h.violate(fmt.Errorf("%+v got %s: %w", c, reply.Body, err))
	}
	return a, err
}

func (c call) request() (method, path, body string) {
	versions := "/subjects/" + c.subject + "/versions"
	switch c.verb {
	case verbRegister:
		return http.MethodPost, versions, harness.SchemaBody("AVRO", c.text)
	case verbSoftDelete, verbHardDelete:
		return http.MethodDelete, fmt.Sprintf("%s/%d?permanent=%t", versions, c.version, c.verb == verbHardDelete), ""
	case verbListVersions:
		return http.MethodGet, "/schemas?deleted=true&subjectPrefix=" + c.subject, ""
	case verbSetConfig:
		return http.MethodPut, "/config/" + c.subject, fmt.Sprintf(`{"compatibilityGroup":%q}`, c.text)
	case verbDeleteConfig:
		return http.MethodDelete, "/config/" + c.subject, ""
	default:
		return http.MethodGet, "/config/" + c.subject, ""
	}
}

func (h *history) read(c call, reply harness.Reply) (a answer, err error) {
	ok, text := reply.Status == http.StatusOK, []byte(reply.Body)
	switch {
	case ok && (c.verb == verbSoftDelete || c.verb == verbHardDelete):
		err = json.Unmarshal(text, &a.version)
	case ok && c.verb == verbListVersions:
		var listed []body
		err = json.Unmarshal(text, &listed)
		for _, b := range listed {
			h.sawID(b.ID, b.Schema)
			a.versions = append(a.versions, version{Version: b.Version, Schema: b.Schema, Deleted: b.Deleted})
		}
	default:
		var b body
		err = json.Unmarshal(text, &b)
		if ok && c.verb == verbRegister {
			h.sawID(b.ID, c.text)
		}
		a = answer{code: b.Code, version: b.Version, setting: b.Setting}
	}
	return a, err
}

func (h *history) sawID(id int, schema string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if earlier, seen := h.schemas[id]; seen && earlier != schema {
		h.violations = append(h.violations, fmt.Errorf("ID %d means both %s and %s", id, earlier, schema))
		return
	}
	h.schemas[id] = schema
}

func (h *history) violate(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.violations = append(h.violations, err)
}

// linearizable asks porcupine whether one registry could have given all the answers.
// Call it while no call is under way.
func (h *history) linearizable(t testing.TB) bool {
	t.Helper()
	result := porcupine.CheckOperationsTimeout(registryModel, h.operations, harness.Patience)
	if result == porcupine.Unknown {
		t.Fatalf("porcupine could not decide on %d calls, %d of them with no answer", len(h.operations), h.unknown)
	}
	return result == porcupine.Ok
}

// draw writes a page that shows where the first impossible subject goes wrong.
func (h *history) draw(t testing.TB) (path string) {
	t.Helper()
	page, err := os.CreateTemp("", "schemalog-history-*.html")
	harness.Must(t, err)
	defer page.Close()
	for _, part := range registryModel.Partition(h.operations) {
		if result, info := porcupine.CheckOperationsVerbose(registryModel, part, harness.Patience); result == porcupine.Illegal {
			harness.Must(t, porcupine.Visualize(registryModel, info, page))
			break
		}
	}
	return page.Name()
}
