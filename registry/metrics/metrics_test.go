package metrics

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestRequestsAreCountedByRouteAndStatus(t *testing.T) {
	m := New("1.0", "abc")
	rest := m.REST()
	rest(0, 200, 100*time.Microsecond)
	rest(0, 200, time.Minute)
	rest(0, 404, time.Millisecond)
	rest(-1, 404, 0)
	grpc := m.GRPC(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Grpc-Status", "7") }))
	mount := m.Mount("ui", http.NotFoundHandler())
	for _, path := range []string{"/grpc.health.v1.Health/Check", "/grpc.health.v1.Health/Watch", "/secret-subject"} {
		grpc.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, path, nil))
		mount.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil))
	}
	m.Hooks().Committed(time.Second, 3, 7)

	page := httptest.NewRecorder()
	m.Handler().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	const byID = `{api="rest",route="GET /schemas/ids/{id}",status=`
	for text, wanted := range map[string]bool{
		`schemalog_requests_total` + byID + `"200"} 2`:                                             true,
		`schemalog_requests_total` + byID + `"404"} 1`:                                             true,
		`schemalog_request_duration_seconds_bucket` + byID + `"200",le="0.0001"} 1`:                true,
		`schemalog_request_duration_seconds_bucket` + byID + `"200",le="10"} 1`:                    true,
		`schemalog_request_duration_seconds_sum` + byID + `"200"} 60.0001`:                         true,
		`schemalog_requests_total{api="rest",route="unmatched",status="404"} 1`:                    true,
		`schemalog_requests_total{api="grpc",route="/grpc.health.v1.Health/Watch",status="403"} 1`: true,
		`schemalog_requests_total{api="ui",route="/ui",status="404"} 3`:                            true,
		`schemalog_commit_batch_records_sum 7`:                                                     true,
		`seconds_count{api="grpc",route="/grpc.health.v1.Health/Check"`:                            true,
		`seconds_count{api="grpc",route="/grpc.health.v1.Health/Watch"`:                            false,
		"secret-subject": false,
	} {
		if strings.Contains(page.Body.String(), text) != wanted {
			t.Errorf("%s: want %t", text, wanted)
		}
	}
}

func BenchmarkObserve(b *testing.B) {
	observe := New("", "").REST()
	b.ReportAllocs()
	for b.Loop() {
		observe(0, 200, 20*time.Microsecond)
	}
}
