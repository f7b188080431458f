package grpcapi

import (
	"cmp"
	"context"
	"strings"

	"github.com/schemalog/schemalog/compat"
	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

type evolutionService struct {
	pb.UnimplementedEvolutionServiceServer
	service
}

func (s evolutionService) Diff(ctx context.Context, r *pb.DiffRequest) (*pb.DiffResponse, error) {
	return answerDiff(r, func(old, next registry.Side, level compat.Level) (registry.Diff, error) {
		return s.session(ctx).Diff(ctx, old, next, level)
	})
}

// DiffTexts answers a request for two texts without a server, as an empty registry would.
func DiffTexts(r *pb.DiffRequest, settings registry.Settings) (*pb.DiffResponse, error) {
	return answerDiff(r, registry.View{State: registry.NewEngine(settings).NewState()}.Diff)
}

func answerDiff(r *pb.DiffRequest, diff func(old, next registry.Side, level compat.Level) (registry.Diff, error)) (*pb.DiffResponse, error) {
	var in input
	old, next := in.side(r.GetOld()), in.side(r.GetNew())
	if in.err != nil {
		return nil, in.err
	}
	d, err := diff(old, next, compat.Level(r.GetLevel()))
	findings := d.Findings(d.Level)
	return &pb.DiffResponse{
		Compatible: len(findings) == 0, Level: string(d.Level), Findings: each(findings, findingOut),
		Comparison: comparisonOut(&d.Comparison), Old: summaryOut(d.Old), New: summaryOut(d.New),
	}, err
}

func (in *input) side(m *pb.DiffSide) registry.Side {
	if m.GetText() == nil && m.GetSubject() == "" {
		in.refuse("Each of old and new needs a subject or a text.")
	}
	return registry.Side{
		Subject: m.GetSubject(), Version: versionIn(m.GetVersion()), Request: in.optionalRequest(m.GetText()), Label: m.GetLabel(),
		Imports: each(m.GetImports(), func(i *pb.Import) compat.Reference {
			return compat.Reference{Name: i.GetName(), Text: i.GetSchema(), Direct: !i.GetIndirect()}
		}),
	}
}

func (in *input) optionalRequest(m *pb.SchemaInput) *registry.Request {
	if m == nil {
		return nil
	}
	return in.request(m)
}

// proposal is any message that proposes a subject's next version.
type proposal interface {
	GetSubject() string
	GetSchema() *pb.SchemaInput
	GetNormalize() bool
}

func (in *input) registration(m proposal) registry.Register {
	return registry.Register{Subject: m.GetSubject(), Request: *in.request(m.GetSchema()), Normalize: m.GetNormalize()}
}

func (s evolutionService) Assess(ctx context.Context, r *pb.AssessRequest) (*pb.AssessResponse, error) {
	var in input
	register := in.registration(r)
	if in.err != nil {
		return nil, in.err
	}
	assessment, err := s.session(ctx).Assess(ctx, register)
	return &pb.AssessResponse{Assessment: assessmentOut(assessment)}, err
}

func (s evolutionService) Impact(ctx context.Context, r *pb.ImpactRequest) (*pb.ImpactResponse, error) {
	var in input
	register := in.registration(r)
	if in.err != nil {
		return nil, in.err
	}
	impact, err := s.session(ctx).Impact(ctx, register, int(r.GetLimit()))
	return &pb.ImpactResponse{Assessment: assessmentOut(impact.Assessment), Dependents: dependentsOut(impact.Dependents), Usage: usageOut(impact.Usage)}, err
}

func (s evolutionService) ListDependents(ctx context.Context, r *pb.ListDependentsRequest) (*pb.ListDependentsResponse, error) {
	var in input
	proposed := in.optionalRequest(r.GetSchema())
	if in.err != nil {
		return nil, in.err
	}
	dependents, err := s.session(ctx).Dependents(ctx, r.GetSubject(), proposed, r.GetAfter(), int(r.GetLimit()))
	return &pb.ListDependentsResponse{Dependents: dependentsOut(dependents)}, err
}

func (s evolutionService) GetMatrix(ctx context.Context, r *pb.GetMatrixRequest) (*pb.GetMatrixResponse, error) {
	m, err := s.session(ctx).Matrix(ctx, r.GetSubject(), versionIn(r.GetLast()), int(r.GetCount()))
	out := &pb.GetMatrixResponse{Earlier: int32(m.Earlier), Later: int32(m.Later)}
	for i, version := range m.Versions {
		out.Readers = append(out.Readers, &pb.MatrixRow{Version: version.Number, Reads: each(m.Reads[i], verdictOut)})
	}
	return out, err
}

func (s evolutionService) GetHistory(ctx context.Context, r *pb.GetHistoryRequest) (*pb.GetHistoryResponse, error) {
	history, err := s.session(ctx).History(ctx, r.GetSubject())
	return &pb.GetHistoryResponse{
		Subject: history.Subject, Versions: each(history.Versions, summaryOut),
		Holds: each(history.Holds, func(h record.Hold) *pb.Hold {
			return &pb.Hold{Version: h.Version, Id: h.ID, RolledBackTo: h.RolledBackTo}
		}),
	}, err
}

func (s evolutionService) ExplainConfig(ctx context.Context, r *pb.ExplainConfigRequest) (*pb.ExplainConfigResponse, error) {
	settings, err := s.session(ctx).Settings(ctx, r.GetSubject())
	return &pb.ExplainConfigResponse{
		Subject: settings.Scope, Config: configOut(&settings.Config), From: settings.From, DefaultLevel: settings.DefaultLevel,
		MinimumLevels: levelsOut(settings.Floors), Mode: string(settings.Mode), UnknownSubject: settings.Unknown, SimilarSubjects: settings.Similar,
	}, err
}

func (s evolutionService) ListViolations(ctx context.Context, r *pb.ListViolationsRequest) (*pb.ListViolationsResponse, error) {
	found, err := s.session(ctx).Violations(ctx, r.GetSubject(), compat.Level(r.GetLevel()))
	return &pb.ListViolationsResponse{
		Level: string(found.Level), Total: int32(found.Total), Pairs: int64(found.Pairs), Unchecked: int64(found.Unchecked),
		Violations: each(found.First, func(v registry.Violation) *pb.Violation {
			return &pb.Violation{Subject: v.Subject, OldVersion: v.Old, NewVersion: v.New, Verdict: verdictOut(v.Verdict)}
		}),
	}, err
}

func (s evolutionService) FindReferences(ctx context.Context, r *pb.FindReferencesRequest) (*pb.FindReferencesResponse, error) {
	var in input
	wanted := each(r.GetNames(), func(w *pb.WantedName) registry.Wanted {
		return registry.Wanted{
			Name: w.GetName(), Referrer: w.GetReferrer(), Type: cmp.Or(compat.Type(strings.ToUpper(w.GetSchemaType())), compat.Avro),
			Text: in.optionalRequest(w.GetText()), Subject: w.GetSubject(),
		}
	})
	if in.err != nil {
		return nil, in.err
	}
	found, err := s.session(ctx).FindReferences(ctx, wanted)
	return &pb.FindReferencesResponse{Candidates: each(found, func(references []record.Reference) *pb.Candidates {
		return &pb.Candidates{References: each(references, referenceOut)}
	})}, err
}

func stepsIn(steps []*pb.Step) ([]registry.BatchStep, error) {
	var in input
	converted := each(steps, func(m *pb.Step) registry.BatchStep {
		if m.GetAction() == nil || m.GetSubject() == "" {
			in.refuse("Each step needs a subject, and a schema or a level.")
		}
		if m.GetSchema() == nil {
			return registry.BatchStep{SetConfig: &registry.SetConfig{Scope: m.GetSubject(), Patch: registry.ConfigPatch{Level: registry.SetTo(m.GetLevel())}}}
		}
		register := in.registration(m)
		for i, ref := range m.GetSchema().GetReferences() {
			register.Request.References[i].Version = ref.GetVersion()
		}
		return registry.BatchStep{Register: &register}
	})
	return converted, in.err
}

func (s evolutionService) Plan(ctx context.Context, r *pb.PlanRequest) (*pb.PlanResponse, error) {
	steps, err := stepsIn(r.GetSteps())
	if err != nil {
		return nil, err
	}
	plan, err := s.session(ctx).Plan(ctx, steps)
	return &pb.PlanResponse{Forecasts: each(plan.Forecasts, forecastOut), WriteBytes: int32(plan.Bytes)}, err
}

func (s evolutionService) Apply(ctx context.Context, r *pb.ApplyRequest) (*pb.ApplyResponse, error) {
	steps, err := stepsIn(r.GetSteps())
	if err != nil {
		return nil, err
	}
	results, err := s.session(ctx).Apply(ctx, steps)
	out := new(pb.ApplyResponse)
	for i, result := range results {
		out.Outcomes = append(out.Outcomes, outcomeOut(r.GetSteps()[i].GetSubject(), result))
	}
	return out, err
}

func (s evolutionService) PreviewRollback(ctx context.Context, r *pb.PreviewRollbackRequest) (*pb.PreviewRollbackResponse, error) {
	p, err := s.session(ctx).PreviewRollback(ctx, r.GetSubject(), r.GetTo())
	return &pb.PreviewRollbackResponse{To: summaryOut(p.To), Latest: p.Latest, Withdrawn: each(p.Withdrawn, withdrawnOut), Error: refusalOut(p.Error)}, err
}

func (s evolutionService) Rollback(ctx context.Context, r *pb.RollbackRequest) (*pb.RollbackResponse, error) {
	reply, err := s.write(ctx, registry.Command{Rollback: &registry.Rollback{Subject: r.GetSubject(), To: r.GetTo(), Latest: r.GetLatest()}})
	return &pb.RollbackResponse{Withdrawn: reply.Versions}, err
}

func (s evolutionService) ReleaseHolds(ctx context.Context, r *pb.ReleaseHoldsRequest) (*pb.ReleaseHoldsResponse, error) {
	reply, err := s.write(ctx, registry.Command{Release: &registry.Release{Subject: r.GetSubject()}})
	return &pb.ReleaseHoldsResponse{Versions: reply.Versions}, err
}
