package ops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage"
	"github.com/schemalog/schemalog/storage/kafkalog"
	"github.com/schemalog/schemalog/storage/record"
)

// Severity says how much a [Finding] matters.
type Severity string

// The severities.
const (
	// Error means that data is wrong, or will be.
	Error Severity = "error"
	// Warning means that something does not work as its owner would expect.
	Warning Severity = "warning"
	// Note is worth knowing, and needs nothing done.
	Note Severity = "note"
)

// The kinds of [Finding].
const (
	DuplicateID        = "duplicate-id"
	OverwrittenVersion = "overwritten-version"
	DanglingReference  = "dangling-reference"
	UnusableRecord     = "unusable-record"
	UnparsableSchema   = "unparsable-schema"
	RevivableDelete    = "revivable-delete"
	UnsafeTopic        = "unsafe-topic"
	HiddenLevel        = "hidden-level"
	BreakingHistory    = "breaking-history"
	UnfinishedRestore  = "unfinished-restore"
)

// A Finding is one thing wrong with a log.
type Finding struct {
	Severity Severity `json:"severity"`
	Kind     string   `json:"kind"`
	// Offset is that of the record concerned, or -1 for the topic itself.
	Offset  int64  `json:"offset"`
	Subject string `json:"subject,omitempty"`
	Version int32  `json:"version,omitzero"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

// A Diagnosis is the result of [Diagnose].
type Diagnosis struct {
	// Healthy means that there is no finding above a note.
	Healthy bool  `json:"healthy"`
	Records int64 `json:"records"`
	registry.Counts
	// Findings are in the order of their offsets.
	Findings []Finding `json:"findings"`
}

// DoctorOptions give what the log does not hold.
type DoctorOptions struct {
	// Level is the servers' default level; empty means BACKWARD.
	Level compat.Level
	// Progress counts the versions examined, after the log has been read.
	Progress Progress
}

// Diagnose looks for faults in any registry's log. It changes nothing.
func Diagnose(ctx context.Context, source Source, options DoctorOptions) (Diagnosis, error) {
	d := &doctor{
		state:   newBuilder(registry.Settings{Level: options.Level}),
		skipped: map[string][]int{}, offsets: map[string]int64{}, rules: map[registry.SubjectVersion]rule{},
		freed: map[contextID]freedID{},
	}
	if err := eachDecoded(ctx, source, decode, d.read); err != nil {
		return Diagnosis{}, err
	}
	if d.state.Restoring() {
		d.add(Finding{Severity: Error, Kind: UnfinishedRestore, Offset: d.offsets[string(restoreKey)],
			Message: errHalfRestored.Error(), Fix: "delete the topic or folder, and restore again"})
	}
	d.checkSpellings()
	d.checkConfigs()
	if err := d.checkVersions(ctx, options.Progress); err != nil {
		return Diagnosis{}, err
	}
	slices.SortStableFunc(d.findings, func(a, b Finding) int { return cmp.Compare(a.Offset, b.Offset) })
	diagnosis := Diagnosis{Healthy: true, Records: d.records, Counts: d.state.Counts(), Findings: []Finding{}}
	diagnosis.add(d.findings)
	return diagnosis, nil
}

func (d *Diagnosis) add(findings []Finding) {
	d.Findings = slices.Insert(d.Findings, 0, findings...)
	d.Healthy = d.Healthy && !slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity != Note })
}

// CheckTopic adds what is unsafe about the topic's settings, or that they cannot be read.
func (d *Diagnosis) CheckTopic(ctx context.Context, topic *kafkalog.Log) {
	var findings []Finding
	settings, err := topic.Settings(ctx)
	if err != nil {
		findings = append(findings, Finding{Severity: Warning, Kind: UnsafeTopic, Offset: -1,
			Message: fmt.Sprintf("the topic's settings could not be checked: %v", err), Fix: "run it again with the DescribeConfigs permission"})
	}
	if settings.Partitions > 0 {
		for _, risk := range settings.Risks() {
			finding := Finding{Severity: Warning, Kind: UnsafeTopic, Offset: -1, Message: risk.Problem, Fix: risk.Fix}
			if risk.Fatal {
				finding.Severity = Error
			}
			findings = append(findings, finding)
		}
	}
	d.add(findings)
}

type doctor struct {
	state    *registry.Builder
	records  int64
	gaps     gaps
	findings []Finding
	// skipped has, by raw key, the findings about records that no later one has overwritten.
	skipped map[string][]int
	// offsets has, by key, the latest record of each config, restore mark and tombstone.
	offsets map[string]int64
	// rules has what each version was held to when it was written.
	rules map[registry.SubjectVersion]rule
	// freed has the IDs that no version holds any longer.
	freed map[contextID]freedID
}

func (d *doctor) add(f Finding) { d.findings = append(d.findings, f) }

func (d *doctor) read(raw storage.Record, r *record.Record) {
	d.records++
	d.gaps.note(r)
	if r.Kind == record.KindAudit && r.Problem == "" {
		return // the state would only hold on to it
	}
	if r.Problem == "" && !r.Outrun && (r.Tombstone && isWrite(r) || r.Kind == record.KindConfig || r.Kind == record.KindRestore) {
		d.offsets[string(r.Bytes())] = r.Offset
	}
	changes, problem := d.state.Apply(*r)
	if problem != nil {
		d.skipped[string(raw.Key)] = append(d.skipped[string(raw.Key)], len(d.findings))
		d.add(skippedFinding(r, problem))
		return
	}
	for _, i := range d.skipped[string(raw.Key)] {
		d.findings[i].overwrittenAt(r.Offset)
	}
	delete(d.skipped, string(raw.Key))
	for _, change := range changes {
		d.noteIDs(r, change)
	}
	if r.Schema != nil && len(changes) == 1 {
		d.noteVersion(changes[0])
	}
}

func skippedFinding(r *record.Record, problem *registry.Problem) Finding {
	f := Finding{Severity: Warning, Kind: UnusableRecord, Offset: r.Offset, Subject: r.Subject, Version: r.Version, Message: problem.Reason}
	switch {
	case problem.DuplicateID:
		f.Severity, f.Kind = Error, DuplicateID
		f.Fix = "messages written with this ID may be in either schema: register the second one again for an ID of its own, and restart " +
			"its producers. A schemalog leader overwrites this record, so that compaction cannot change what the ID means"
	case r.Kind == record.KindUnknown:
		f.Fix = "stop whatever wrote it. schemalog skips it, but an unknown or missing key type stops Confluent's registry from reading"
	default:
		f.Fix = "make the write again through a registry, which replaces this record. Until then it is skipped"
	}
	return f
}

func (f *Finding) overwrittenAt(offset int64) {
	f.Message += fmt.Sprintf("; the record at offset %d has since replaced it", offset)
	if f.Kind == DuplicateID {
		f.Severity, f.Fix = Warning, "check whether a producer was given this ID for the second schema: its messages decode with the first"
	} else {
		f.Severity, f.Fix = Note, "none: compaction will remove it"
	}
}

func (d *doctor) checkSpellings() {
	for key, spellings := range d.state.Revivable() {
		item := itemsOf(&record.Record{Key: key}, nil)[0]
		offset, tombstoned := d.offsets[string(key.Bytes())]
		if !tombstoned {
			continue // cleared by an event, which compaction keeps
		}
		d.add(Finding{Severity: Error, Kind: RevivableDelete, Offset: offset, Subject: item.Subject, Version: item.Version,
			Message: fmt.Sprintf("%s is deleted, but is also stored under another spelling of its key, and comes back when the tombstone expires", item),
			Fix:     fmt.Sprintf("before then, produce a tombstone (a null value) under exactly this key: %s", strings.Join(spellings, " and "))})
	}
}

// checkConfigs finds the configs that name no level. The nearest config applies
// whole, so such a one gets the servers' default, not the level set further out.
func (d *doctor) checkConfigs() {
	fallback := d.state.Engine().Settings().Level
	configs := maps.Collect(d.state.AllConfigs())
	for scope, config := range d.state.AllConfigs() {
		if config.Level != "" || config.Alias != "" {
			continue
		}
		outer, level := outerLevel(configs, scope)
		if level == "" || fallback.Covers(level) {
			continue
		}
		d.add(Finding{Severity: Warning, Kind: HiddenLevel, Subject: scope,
			Offset: d.offsets[string(record.Key{Kind: record.KindConfig, Subject: scope}.Bytes())],
			Message: fmt.Sprintf("%s names no level, so the servers' default %s applies there, and not the %s in %s",
				Item{Target: record.TargetConfig, Subject: scope}, fallback, level, Item{Target: record.TargetConfig, Subject: outer}),
			Fix: fmt.Sprintf("set its level to %s, or delete it", level)})
	}
}

// outerLevel returns the level that a scope would have without its own config, if a config gives it.
func outerLevel(configs map[string]*record.Config, scope string) (outer string, level compat.Level) {
	for _, outer := range []string{record.Join(record.ContextOf(scope), ""), registry.GlobalScope} {
		if config := configs[outer]; config != nil && outer != scope {
			return outer, compat.Level(config.Level)
		}
	}
	return "", ""
}
