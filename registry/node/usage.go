package node

import (
	"context"
	"slices"
	"strings"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/registry/usage"
)

var useKinds = [...]usage.Kind{
	Registered: usage.Registered, LookedUp: usage.LookedUp, FetchedVersion: usage.FetchedVersion, FetchedByID: usage.FetchedByID,
}

func identify(c auth.Caller) usage.Caller { return usage.Identify(c.Principal, c.Address, c.Client) }

func (c *Config) feed(tracker *usage.Tracker) {
	c.Saw = func(caller auth.Caller, use Use) {
		if strings.HasPrefix(caller.Client, "schemalog-go ("+usage.Observer+")") {
			return
		}
		tracker.Saw(identify(caller), usage.Use{Kind: useKinds[use.Kind], Subject: use.Subject, Version: use.Version, ID: use.ID, Named: use.Named})
	}
	c.Declared = func(caller auth.Caller, r Reader) {
		tracker.Declared(identify(caller), r.Subject, usage.Declaration{Application: r.Application, Group: r.Group, Type: r.Type, Source: r.Source})
	}
}

// seesCallers reports whether the caller may learn who else uses or has changed a subject.
func (s *Session) seesCallers(subject string) bool { return s.May(registry.AccessWrite, subject) }

// Usage says who uses a subject, which need not have a version yet. Unless proposed is
// nil, each declared reader is tried against it. Show the report's Notes with it.
func (s *Session) Usage(ctx context.Context, name string, proposed compat.Schema) (usage.Report, error) {
	v, err := s.View()
	if err != nil {
		return usage.Report{}, err
	}
	subject, err := s.Subject(v, name)
	if err != nil {
		return usage.Report{}, err
	}
	o := s.node.config.Operations
	if o.Sightings == nil {
		return usage.Report{Subject: subject, Problem: "this replica keeps no sightings"}, nil
	}
	report := o.Sightings.Report(subject, v.Versions(subject))
	if report.Topics = usage.TopicsOf(v, subject); len(report.Topics) > 0 {
		if report.Groups, err = o.Groups.On(ctx, report.Topics); err != nil {
			report.GroupsProblem = err.Error()
		}
	}
	if proposed != nil {
		s.tryReaders(ctx, v, &report, proposed)
	}
	if !s.seesCallers(subject) {
		report.Withhold(identify(s.caller))
	}
	if !s.isAdmin() {
		// Kafka's errors name its brokers.
		report.Problem = unlessEmpty(report.Problem, "the topic that they share cannot be used at present")
		if o.Groups != nil {
			report.GroupsProblem = unlessEmpty(report.GroupsProblem, "Kafka did not tell of them all")
		}
	}
	return report, nil
}

func unlessEmpty(text, instead string) string {
	if text == "" {
		return ""
	}
	return instead
}

// tryReaders judges each distinct schema once, for as long as ctx allows.
func (s *Session) tryReaders(ctx context.Context, v registry.View, report *usage.Report, proposed compat.Schema) {
	config := v.ConfigInScope(report.Subject)
	for i := range report.Readers {
		r := &report.Readers[i]
		same := slices.IndexFunc(report.Readers[:i], func(other usage.Reader) bool {
			return other.Type == r.Type && other.Source.Text == r.Source.Text && slices.Equal(other.Source.References, r.Source.References)
		})
		if same >= 0 {
			r.Checked, r.Findings = report.Readers[same].Checked, report.Readers[same].Findings
		} else if parsed, err := (Reader{Type: r.Type, Source: r.Source}).parse(); err == nil && ctx.Err() == nil {
			r.Findings, err = compat.Check(compat.Forward, proposed, parsed, 0, v.Options(&config))
			r.Checked = err == nil
		}
	}
	for i := range report.Readers {
		if r := &report.Readers[i]; len(r.Findings) > 0 && !s.seesSchemaOf(r, report.Subject) {
			r.Findings = []compat.Finding{{Kind: "DETAILS_WITHHELD", Message: "the reason would quote a schema that you may not read"}}
		}
	}
}

func (s *Session) seesSchemaOf(r *usage.Reader, subject string) bool {
	return (s.seesCallers(subject) || r.Caller == identify(s.caller)) &&
		!slices.ContainsFunc(r.Source.References, func(ref compat.Reference) bool { return ref.Subject != "" && !s.MayRead(ref.Subject) })
}
