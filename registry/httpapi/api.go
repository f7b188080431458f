// Package httpapi serves Confluent Schema Registry's REST API. It translates
// requests to calls on a [node.Session], and holds no rule of its own.
package httpapi

import (
	"encoding/binary"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/registry/node"
	"github.com/schemalog/schemalog/storage/record"
)

// An API is the REST interface of a node. Set its fields before serving.
type API struct {
	// Version and Commit name the build, and Group the election group.
	Version, Commit, Group string
	// ClusterID, unless nil, names the Kafka cluster or the embedded log.
	ClusterID func() string
	// Console, unless empty, is where a browser that asks for / is sent.
	Console string
	// Observe, unless nil, is told of each answer. The route is an index in [Routes], or -1 if none matched.
	Observe func(route, status int, took time.Duration)

	node        *node.Node
	subjectList atomic.Pointer[renderedList]
}

// New returns the API of a node.
func New(n *node.Node) *API { return &API{node: n} }

// maxPooledBytes keeps the rare large request or answer from pinning its buffer.
const maxPooledBytes = 256 << 10

var calls = sync.Pool{New: func() any { return new(call) }}

// Serve answers one request for a caller who has been identified.
func (a *API) Serve(w http.ResponseWriter, r *http.Request, caller auth.Caller) {
	var began time.Time
	if a.Observe != nil {
		began = time.Now()
	}
	c := calls.Get().(*call)
	c.api, c.w, c.r, c.session = a, w, r, a.node.As(caller)
	c.route, c.status, c.mediaType = -1, http.StatusOK, mediaTypes[0]
	w.Header()["X-Request-Id"] = requestID(r)
	if err := c.dispatch(); err != nil {
		c.fail(registry.AsError(err))
	}
	if a.Observe != nil {
		a.Observe(c.route, c.status, time.Since(began))
	}
	if *c = (call{buf: c.buf[:0]}); cap(c.buf) <= maxPooledBytes {
		calls.Put(c)
	}
}

func requestID(r *http.Request) []string {
	if given := r.Header["X-Request-Id"]; len(given) == 1 && strings.TrimSpace(given[0]) != "" {
		return given
	}
	var id record.GUID
	binary.BigEndian.PutUint64(id[:], rand.Uint64()&^0xf000|0x4000)
	binary.BigEndian.PutUint64(id[8:], rand.Uint64()>>2|1<<63)
	return []string{id.String()}
}
