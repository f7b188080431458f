package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/forward"
	"github.com/schemalog/schemalog/registry/node/replica"
	"github.com/schemalog/schemalog/registry/usage"
	"github.com/schemalog/schemalog/storage"
)

// Sources are the parts that keep their own figures. All are required.
type Sources struct {
	Replica   *replica.Replica
	Engine    *registry.Engine
	Sightings *usage.Tracker
	Denials   func() uint64
	Refusals  func() map[string]uint64
	// Stale says of each reloaded file in use whether its latest change was refused.
	Stale func() map[string]bool
}

// Describe says nothing, since the counts appear only once the log has been read.
func (Sources) Describe(chan<- *prometheus.Desc) {}

// Collect reads the figures.
func (s Sources) Collect(out chan<- prometheus.Metric) {
	send, h := sender(out), s.Replica.Health()
	send.flag("ready", "1 if the replica has caught up with the log and follows it.", h.Ready)
	send.flag("impaired", "1 if the replica is ready but knows why writes may fail.", h.Ready && (h.Cause != "" || h.CutOff))
	send.flag("leader", "1 if this replica leads.", h.Role == forward.Leader)
	send.flag("has_leader", "1 if this replica knows of a leader, of any make.", h.Role == forward.Leader || h.Leader != "")
	send.flag("unfenced", "1 if this replica leads and the broker would not stop a deposed leader.", h.Protection == storage.OffsetCheckOnly)
	send.gauge("log_position", "The next offset that the replica will read.", float64(h.Position))
	send.gauge("log_lag_records", "Offsets between the position and the last known end of the log.", float64(h.Lag))

	if state := s.Replica.State(); state != nil {
		counts := state.Counts()
		send.gauge("skipped_records", "Records of the log that could not be used.", float64(counts.Skipped))
		send.gauge("subjects", "Subjects with a live version.", float64(counts.Subjects))
		send.gauge("schema_ids", "Schema IDs in use, in all contexts.", float64(counts.IDs))
		sendEach(send, prometheus.GaugeValue, "versions", "Stored versions.", "state", map[string]int{"live": counts.Versions, "deleted": counts.DeletedVersions})
	}

	sightings, caches := s.Sightings.Stats(), s.Engine.CacheBytes()
	caches["sightings"] = sightings.Bytes
	sendEach(send, prometheus.GaugeValue, "cache_bytes", "Estimated memory of each bounded store.", "cache", caches)
	send.gauge("sightings", "Sightings and declared readers in memory.", float64(sightings.Sightings))
	send.flag("sightings_unshared", "1 if the replica is on Kafka and cannot use the topic of sightings.", sightings.Cut)

	stale := map[string]int{}
	for file, refused := range s.Stale() {
		stale[file] = number(refused)
	}
	sendEach(send, prometheus.GaugeValue, "file_stale", "1 if a changed file was refused, and the one before is still in force.", "file", stale)
	send.value(prometheus.CounterValue, "denials_total", "Calls that the policy refused.", float64(s.Denials()))
	sendEach(send, prometheus.CounterValue, "refusals_total", "Requests turned away before they reached a route.", "reason", s.Refusals())
}

const prefix = "schemalog_"

type sender chan<- prometheus.Metric

func (s sender) value(kind prometheus.ValueType, name, help string, value float64) {
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc(prefix+name, help, nil, nil), kind, value)
}

func (s sender) gauge(name, help string, value float64) {
	s.value(prometheus.GaugeValue, name, help, value)
}

func (s sender) flag(name, help string, set bool) { s.gauge(name, help, float64(number(set))) }

func number(set bool) int {
	if set {
		return 1
	}
	return 0
}

func sendEach[N int | uint64](s sender, kind prometheus.ValueType, name, help, label string, values map[string]N) {
	desc := prometheus.NewDesc(prefix+name, help, []string{label}, nil)
	for labelValue, value := range values {
		s <- prometheus.MustNewConstMetric(desc, kind, float64(value), labelValue)
	}
}
