package front

import (
	"encoding/json"
	"net/http"
)

// Health is what /readyz reports. Anyone may read it.
type Health struct {
	Ready bool `json:"ready"`
	// Cause says why the replica is not ready.
	Cause string `json:"cause,omitempty"`
	// Leader says whether this replica leads.
	Leader bool `json:"leader"`
	// Protection says what keeps a deposed leader from writing.
	Protection string `json:"protection,omitempty"`
}

func (s *Server) serveProbe(w http.ResponseWriter, readiness bool) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	if !readiness {
		_, _ = w.Write([]byte(`{"alive":true}` + "\n"))
		return
	}
	health := s.config.Health()
	if s.draining.Load() {
		health.Ready, health.Cause = false, "the replica is stopping"
	}
	if !health.Ready {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(health) // fails only if the caller has gone
}
