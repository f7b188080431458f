package metrics

import (
	"cmp"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/schemalog/schemalog/registry/httpapi"
)

var latencyBounds = [...]time.Duration{
	100 * time.Microsecond, 500 * time.Microsecond, time.Millisecond, 5 * time.Millisecond, 25 * time.Millisecond,
	100 * time.Millisecond, 500 * time.Millisecond, time.Second, 2500 * time.Millisecond, 10 * time.Second,
}

func latencySeconds() (bounds []float64) {
	for _, bound := range latencyBounds {
		bounds = append(bounds, bound.Seconds())
	}
	return bounds
}

// A series is the requests of one route that got one status. It costs two atomic additions a
// request, where the library's vectors would hash the labels and take a lock.
type series struct {
	status      int
	next        *series
	nanoseconds atomic.Int64
	buckets     [len(latencyBounds) + 1]atomic.Uint64
}

type route struct {
	api, name string
	// untimed marks a stream, whose length says nothing of the server.
	untimed bool
	first   atomic.Pointer[series]
}

func (r *route) observe(status int, took time.Duration) {
	s, bucket := r.seriesOf(status), 0
	for bucket < len(latencyBounds) && took > latencyBounds[bucket] {
		bucket++
	}
	s.buckets[bucket].Add(1)
	s.nanoseconds.Add(int64(took))
}

func (r *route) seriesOf(status int) *series {
	for {
		first := r.first.Load()
		for s := first; s != nil; s = s.next {
			if s.status == status {
				return s
			}
		}
		r.first.CompareAndSwap(first, &series{status: status, next: first})
	}
}

// requests collects the series of every route that has been called.
type requests struct {
	mu     sync.Mutex
	routes []*route
}

func (r *requests) add(api, name string, untimed bool) *route {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.routes = append(r.routes, &route{api: api, name: name, untimed: untimed})
	return r.routes[len(r.routes)-1]
}

var (
	requestLabels = []string{"api", "route", "status"}
	requestCount  = prometheus.NewDesc("schemalog_requests_total", "Requests answered.", requestLabels, nil)
	requestTime   = prometheus.NewDesc("schemalog_request_duration_seconds", "Time to answer a request. Streams are left out.", requestLabels, nil)
)

func (*requests) Describe(out chan<- *prometheus.Desc) {
	out <- requestCount
	out <- requestTime
}

func (r *requests) Collect(out chan<- prometheus.Metric) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, route := range r.routes {
		for s := route.first.Load(); s != nil; s = s.next {
			count, below := uint64(0), map[float64]uint64{}
			for i := range s.buckets {
				if count += s.buckets[i].Load(); i < len(latencyBounds) {
					below[latencyBounds[i].Seconds()] = count
				}
			}
			labels := []string{route.api, route.name, strconv.Itoa(s.status)}
			out <- prometheus.MustNewConstMetric(requestCount, prometheus.CounterValue, float64(count), labels...)
			if !route.untimed {
				out <- prometheus.MustNewConstHistogram(requestTime, count, time.Duration(s.nanoseconds.Load()).Seconds(), below, labels...)
			}
		}
	}
}

// unmatched is the route of a request for something that does not exist.
const unmatched = "unmatched"

// REST returns the function for [httpapi.API.Observe].
func (m *Metrics) REST() func(route, status int, took time.Duration) {
	routes := []*route{m.requests.add("rest", unmatched, false)}
	for _, r := range httpapi.Routes() {
		routes = append(routes, m.requests.add("rest", r.Method+" "+r.Path, false))
	}
	return func(route, status int, took time.Duration) { routes[route+1].observe(status, took) }
}

// GRPC counts calls by method. Their status is the HTTP one that stands for their code, so one rule covers every interface.
func (m *Metrics) GRPC(next http.Handler) http.Handler {
	other, routes := m.requests.add("grpc", unmatched, false), map[string]*route{}
	protoregistry.GlobalFiles.RangeFiles(func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				method := service.Methods().Get(j)
				path := "/" + string(service.FullName()) + "/" + string(method.Name())
				routes[path] = m.requests.add("grpc", path, method.IsStreamingServer())
			}
		}
		return true
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		next.ServeHTTP(w, r)
		cmp.Or(routes[r.URL.Path], other).observe(runtime.HTTPStatusFromCode(codeOf(w.Header())), time.Since(began))
	})
}

// codeOf reads the trailer that grpc-go left. A call that its client gave up has none.
func codeOf(h http.Header) codes.Code {
	if values := h["Grpc-Status"]; len(values) > 0 {
		if code, err := strconv.ParseUint(values[0], 10, 32); err == nil {
			return codes.Code(code)
		}
	}
	return codes.Canceled
}

// Mount counts all the requests under a first segment of the path, such as "api" or "ui", as one route.
func (m *Metrics) Mount(segment string, next http.Handler) http.Handler {
	route := m.requests.add(segment, "/"+segment, false)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began, noting := time.Now(), &statusWriter{ResponseWriter: w, status: http.StatusOK}
		next.ServeHTTP(noting, r)
		route.observe(noting.status, time.Since(began))
	})
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap serves [http.ResponseController].
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
