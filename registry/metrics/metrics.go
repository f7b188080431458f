// Package metrics tells Prometheus how a replica is doing.
//
// No label holds anything that a caller chose, so the number of series is fixed
// by the program, and no subject, principal or secret can show in one.
package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/schemalog/schemalog/registry/node/replica"
)

// Metrics are those of one replica.
type Metrics struct {
	registry *prometheus.Registry
	requests requests

	leaderChanges                         prometheus.Counter
	commitTime, batchWrites, batchRecords prometheus.Histogram
}

// New returns metrics of the process, which [Metrics.Hooks] and [Metrics.Watch] add to.
func New(version, commit string) *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), &m.requests)
	add := promauto.With(m.registry)
	add.NewGauge(prometheus.GaugeOpts{
		Name: "schemalog_build_info", Help: "Always 1; the labels name the build.", ConstLabels: prometheus.Labels{"version": version, "commit": commit},
	}).Set(1)
	m.leaderChanges = add.NewCounter(prometheus.CounterOpts{Name: "schemalog_leader_changes_total", Help: "New leaders that this replica has seen."})
	histogram := func(name, help string, buckets []float64) prometheus.Histogram {
		return add.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets})
	}
	sizes := prometheus.ExponentialBuckets(1, 4, 7)
	m.commitTime = histogram("schemalog_commit_duration_seconds", "Time that the log took to acknowledge a batch.", latencySeconds())
	m.batchWrites = histogram("schemalog_commit_batch_writes", "Writes in a committed batch.", sizes)
	m.batchRecords = histogram("schemalog_commit_batch_records", "Records in a committed batch.", sizes)
	return m
}

// Hooks are for the replica's configuration.
func (m *Metrics) Hooks() replica.Hooks {
	return replica.Hooks{
		LeaderChanged: func(bool) { m.leaderChanges.Inc() },
		Committed: func(took time.Duration, commands, records int) {
			m.commitTime.Observe(took.Seconds())
			m.batchWrites.Observe(float64(commands))
			m.batchRecords.Observe(float64(records))
		},
	}
}

// Watch adds what is read from a replica's parts at each scrape. Call it once.
func (m *Metrics) Watch(sources Sources) { m.registry.MustRegister(sources) }

// Handler answers scrapes.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8, ErrorHandling: promhttp.ContinueOnError})
}
