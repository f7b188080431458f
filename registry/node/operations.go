package node

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/registry/forward"
	"github.com/schemalog/schemalog/registry/node/replica"
	"github.com/schemalog/schemalog/registry/ops"
	"github.com/schemalog/schemalog/registry/usage"
	"github.com/schemalog/schemalog/storage/record"
)

// Operations are what a node can tell of besides its log. Each may be nil.
type Operations struct {
	Sightings *usage.Tracker
	Groups    *usage.Groups
}

func (s *Session) isAdmin() bool { return s.grants.AllowsAll(auth.Admin) }

func (s *Session) needAdmin() error {
	return s.Authorize([]registry.Need{{Access: registry.AccessAdmin, Scope: registry.GlobalScope}})
}

// Status is the condition of a cluster.
type Status struct {
	// Replicas begins with the one that answered.
	Replicas []replica.Peer
	// Problems has a sentence for each thing that needs attention, and is empty if all is well.
	Problems []string
	LogID    string
	Counts   registry.Counts
	// Skipped has the latest records that could not be used, and Counts their number.
	Skipped []registry.Problem
}

// Status asks every replica how it is. It needs admin on everything, and works on a replica that is not ready.
func (s *Session) Status(ctx context.Context) (Status, error) {
	if err := s.needAdmin(); err != nil {
		return Status{}, err
	}
	source := s.node.config.Replica
	status := Status{LogID: source.LogID(), Replicas: source.Cluster(ctx)}
	if state := source.State(); state != nil {
		status.Counts, status.Skipped = state.Counts(), state.Problems()
	}
	status.Problems = problemsOf(status.Replicas)
	return status, nil
}

func problemsOf(replicas []replica.Peer) (problems []string) {
	for _, p := range replicas {
		name := "The replica " + p.URL
		if p.URL == "" {
			name = "The registry"
		}
		switch {
		case p.Foreign:
		case !p.Answered:
			problems = append(problems, name+" did not answer: "+p.Cause+".")
		case !p.Ready:
			problems = append(problems, name+" is not ready: "+p.Cause+".")
		case p.Cause != "":
			problems = append(problems, name+" may fail writes: "+p.Cause+".")
		case p.CutOff:
			problems = append(problems, name+" has lost touch with the group's coordinator.")
		}
	}
	if !slices.ContainsFunc(replicas, func(p replica.Peer) bool { return p.Role == forward.Leader }) {
		problems = append(problems, "No replica leads, so writes fail until one is elected.")
	}
	return problems
}

// A Page selects events, newest first.
type Page struct {
	// Before, unless 0, leaves out the events at that offset and after.
	Before int64
	// Limit is 25 if 0, and at most 1,000.
	Limit int
}

func (p Page) size() int {
	if p.Limit <= 0 {
		return 25
	}
	return min(p.Limit, 1000)
}

func (p Page) skips(offset int64) bool { return p.Before > 0 && offset >= p.Before }

// A Trail is part of the audit trail, newest first.
type Trail struct {
	Events []ops.Event
	// Next is the Before of the next page, or 0.
	Next int64
	// Partial means that the log has older entries than a replica's memory.
	Partial bool
}

// Trail lists the latest audit entries. It needs admin on everything.
func (s *Session) Trail(page Page) (Trail, error) {
	if err := s.needAdmin(); err != nil {
		return Trail{}, err
	}
	v, err := s.View()
	if err != nil {
		return Trail{}, err
	}
	trail := Trail{Partial: !v.TrailIsWhole()}
	for entry := range v.Trail() {
		if page.skips(entry.Offset) {
			continue
		}
		if len(trail.Events) == page.size() {
			trail.Next = trail.Events[len(trail.Events)-1].Offset
			break
		}
		if audit, err := entry.Open(); err == nil {
			trail.Events = append(trail.Events, eventOf(entry.Offset, audit))
		} else {
			trail.Events = append(trail.Events, ops.Event{Offset: entry.Offset, Unattributed: true, Action: ops.ActionSkipped, Problem: err.Error()})
		}
	}
	return trail, nil
}

func eventOf(offset int64, a *record.Audit) ops.Event {
	return ops.Event{
		Time: time.UnixMilli(a.Time).UTC(), Offset: offset, Seq: a.Seq, Action: a.Action, Changes: a.Changes,
		Principal: a.Principal, Address: a.Address, Client: a.Client,
	}
}

// backupPatience is how long a backup waits for the log's end before it makes do with memory.
const backupPatience = 3 * time.Second

// Backup writes this replica's state, without the audit trail. It needs admin on everything.
// If the log cannot be reached it writes what the replica remembers, and stale says why.
func (s *Session) Backup(ctx context.Context, out io.Writer) (report ops.BackupReport, stale string, err error) {
	if err := s.needAdmin(); err != nil {
		return report, "", err
	}
	ctx, cancel := context.WithTimeout(ctx, backupPatience)
	defer cancel()
	v, err := s.FreshView(ctx)
	if err != nil {
		stale = err.Error()
		if v, err = s.View(); err != nil {
			return report, "", err
		}
	}
	report, err = ops.BackupState(v.State, out)
	return report, stale, err
}
