package grpcapi

import (
	"github.com/schemalog/schemalog/compat"
	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

func referenceOut(r record.Reference) *pb.Reference {
	return &pb.Reference{Name: r.Name, Subject: r.Subject, Version: r.Version}
}

func summaryOut(v *registry.Version) *pb.VersionSummary {
	if v == nil {
		return nil
	}
	return &pb.VersionSummary{
		Subject: v.Subject, Version: v.Number, Id: v.ID, SchemaType: v.Type,
		References: each(v.References, referenceOut), Time: timeOut(v.Timestamp), Deleted: v.Deleted,
	}
}

func levelsOut(levels []compat.Level) []string {
	return each(levels, func(level compat.Level) string { return string(level) })
}

func schemaChangeOut(c compat.Change) *pb.SchemaChange {
	return &pb.SchemaChange{Kind: string(c.Kind), Path: c.Path, What: c.What, Before: c.Before, After: c.After}
}

func comparisonOut(c *registry.Comparison) *pb.Comparison {
	if c == nil {
		return nil
	}
	return &pb.Comparison{
		Changes: each(c.Changes, schemaChangeOut), Backward: each(c.Backward, findingOut), Forward: each(c.Forward, findingOut),
		Levels: levelsOut(c.Levels()), UpgradeOrder: string(c.Order()),
	}
}

func refusalOut(refusal *registry.Error) *pb.Error {
	if refusal == nil {
		return nil
	}
	return errorOut(refusal)
}

func verdictOut(v registry.Verdict) *pb.Verdict {
	return &pb.Verdict{Compatible: v.OK(), Checked: v.Checked, Findings: each(v.Findings, findingOut), Error: refusalOut(v.Error)}
}

func outcomeOut(subject string, step registry.Step) *pb.Outcome {
	out := &pb.Outcome{Subject: subject, Accepted: step.Error == nil, Changed: step.Changed, Error: refusalOut(step.Error)}
	if step.Schema != nil {
		out.Subject, out.Version, out.Id = step.Schema.Subject, step.Schema.Version, step.Schema.ID
	}
	return out
}

func forecastOut(f registry.Forecast) *pb.Forecast {
	return &pb.Forecast{Outcome: outcomeOut(f.Subject, f.Step), Level: string(f.Level), Latest: summaryOut(f.Latest), Comparison: comparisonOut(f.Comparison)}
}

func assessmentOut(a registry.Assessment) *pb.Assessment {
	out := &pb.Assessment{
		Forecast: forecastOut(a.Forecast), SimilarSubjects: a.Similar, Ignored: each(a.Ignored, findingOut), UncheckedVersions: int32(a.Unchecked),
	}
	if n := a.Nearest; n != nil {
		out.Nearest = &pb.Nearest{Version: n.Version.Number, Changes: each(n.Changes, schemaChangeOut), Reason: n.Reason}
	}
	return out
}

func dependentsOut(all registry.Dependents) *pb.Dependents {
	return &pb.Dependents{
		Total: int32(all.Total), Hidden: all.Hidden, More: all.More,
		Subjects: each(all.Page, func(d registry.Dependent) *pb.Dependent {
			return &pb.Dependent{
				Subject: d.Latest.Subject, Version: d.Latest.Number, Level: string(d.Level),
				Uses: d.Uses, Direct: d.Direct, Via: d.Via, Verdict: verdictOut(d.Verdict),
			}
		}),
	}
}

func withdrawnOut(w registry.Withdrawn) *pb.Withdrawn {
	return &pb.Withdrawn{
		Version: w.Version.Number, Id: w.Version.ID, Verdict: verdictOut(w.Verdict),
		Referrers: each(w.Referrers, func(r registry.SubjectVersion) *pb.SubjectVersion {
			return &pb.SubjectVersion{Subject: r.Subject, Version: r.Version}
		}),
	}
}
