package grpcapi

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/structpb"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/node"
	"github.com/schemalog/schemalog/registry/node/replica"
	"github.com/schemalog/schemalog/registry/ops"
	"github.com/schemalog/schemalog/registry/usage"
	"github.com/schemalog/schemalog/storage/record"
)

type operationsService struct {
	pb.UnimplementedOperationsServiceServer
	service
}

func (s operationsService) GetUsage(ctx context.Context, r *pb.GetUsageRequest) (*pb.GetUsageResponse, error) {
	session := s.session(ctx)
	// A mistyped subject must not pass for an unused one.
	if _, err := session.History(ctx, r.GetSubject()); err != nil {
		return nil, err
	}
	report, err := session.Usage(ctx, r.GetSubject(), nil)
	return &pb.GetUsageResponse{Usage: usageOut(report)}, err
}

func usageOut(r usage.Report) *pb.Usage {
	return &pb.Usage{
		Subject: r.Subject, Producers: each(r.Producers, sightingOut), Consumers: each(r.Consumers, sightingOut),
		Readers: each(r.Readers, func(r usage.Reader) *pb.DeclaredReader {
			return &pb.DeclaredReader{
				Caller: callerOut(r.Caller), Application: r.Application, Group: r.Group, LastSeen: timeOut(r.LastSeen.UnixMilli()),
				Superseded: r.Superseded, Checked: r.Checked, Findings: each(r.Findings, findingOut),
			}
		}),
		Topics: r.Topics,
		Groups: each(r.Groups, func(g usage.Group) *pb.ConsumerGroup {
			return &pb.ConsumerGroup{Name: g.Name, Topic: g.Topic, State: g.State}
		}),
		Since: timeOut(r.Since.UnixMilli()), Shared: r.Shared, Withheld: r.Withheld, Notes: r.Notes(),
	}
}

func callerOut(c usage.Caller) *pb.Caller {
	return &pb.Caller{Principal: c.Principal, Address: c.Address, Client: c.Client}
}

func sightingOut(s usage.Sighting) *pb.Sighting {
	return &pb.Sighting{
		Caller: callerOut(s.Caller), Version: s.Version, Id: s.ID, IdOnly: s.IDOnly, LastSeen: timeOut(s.LastSeen.UnixMilli()),
		Kinds: each(s.Kinds, func(kind usage.Kind) string { return string(kind) }),
	}
}

func (s operationsService) GetTimeline(ctx context.Context, r *pb.GetTimelineRequest) (*pb.GetTimelineResponse, error) {
	timeline, err := s.session(ctx).Timeline(ctx, r.GetSubject(), node.Page{Before: r.GetBefore(), Limit: int(r.GetLimit())})
	return TimelineMessage(timeline), err
}

// TimelineMessage is a timeline as the API gives it, for one that was read from a log.
func TimelineMessage(t node.Timeline) *pb.GetTimelineResponse {
	return &pb.GetTimelineResponse{
		Subject: t.Subject, Next: t.Next, Partial: t.Partial, Notes: t.Notes(),
		Events: each(t.Moments, func(m node.Moment) *pb.AuditEvent {
			event := auditEventOut(m.Event)
			event.Differences = each(m.Differences, func(d node.Difference) *pb.VersionDifference {
				return &pb.VersionDifference{From: d.From, To: d.To, Comparison: comparisonOut(d.Comparison), Problem: d.Problem}
			})
			return event
		}),
	}
}

func (s operationsService) ListAudit(ctx context.Context, r *pb.ListAuditRequest) (*pb.ListAuditResponse, error) {
	trail, err := s.session(ctx).Trail(node.Page{Before: r.GetBefore(), Limit: int(r.GetLimit())})
	return &pb.ListAuditResponse{Events: each(trail.Events, auditEventOut), Next: trail.Next, Partial: trail.Partial}, err
}

func auditEventOut(e ops.Event) *pb.AuditEvent {
	event := &pb.AuditEvent{
		Time: timeOut(e.Time.UnixMilli()), Offset: e.Offset, Seq: e.Seq, Unattributed: e.Unattributed, Action: e.Action, Problem: e.Problem,
		Changes: each(e.Changes, func(c record.Change) *pb.AuditChange {
			return &pb.AuditChange{
				Target: string(c.Target), Subject: c.Subject, Version: c.Version, Versions: c.Versions,
				Before: auditSideOut(c.Before), After: auditSideOut(c.After),
			}
		}),
	}
	if !e.Unattributed {
		event.Caller = &pb.Caller{Principal: e.Principal, Address: e.Address, Client: e.Client}
	}
	return event
}

func auditSideOut(side *record.Side) *structpb.Struct {
	if side == nil {
		return nil
	}
	// A side was read from JSON, so neither step can fail.
	text, _ := json.Marshal(side, jsontext.AllowInvalidUTF8(true))
	out := new(structpb.Struct)
	_ = out.UnmarshalJSON(bytes.ToValidUTF8(text, []byte("\uFFFD")))
	return out
}

func (s operationsService) GetStatus(ctx context.Context, _ *pb.GetStatusRequest) (*pb.GetStatusResponse, error) {
	status, err := s.session(ctx).Status(ctx)
	n := status.Counts
	return &pb.GetStatusResponse{
		Replicas: each(status.Replicas, func(p replica.Peer) *pb.ReplicaStatus {
			return &pb.ReplicaStatus{
				Url: p.URL, Role: string(p.Role), Eligible: p.Eligible, Foreign: p.Foreign, Answered: p.Answered, Ready: p.Ready,
				Cause: p.Cause, Position: p.Position, Lag: p.Lag, Protection: string(p.Protection),
			}
		}),
		Problems: status.Problems, LogId: status.LogID,
		Subjects: int32(n.Subjects), Versions: int32(n.Versions), DeletedVersions: int32(n.DeletedVersions), Ids: int32(n.IDs), Skipped: int32(n.Skipped),
		SkippedRecords: each(status.Skipped, func(p registry.Problem) *pb.SkippedRecord {
			return &pb.SkippedRecord{Offset: p.Offset, Reason: p.Reason}
		}),
	}, err
}

const backupPartBytes = 256 << 10

func (s operationsService) Backup(_ *pb.BackupRequest, stream grpc.ServerStreamingServer[pb.BackupResponse]) error {
	ctx := stream.Context()
	report, stale, err := s.session(ctx).Backup(ctx, backupSender{stream})
	if err != nil {
		return err
	}
	return stream.Send(&pb.BackupResponse{Summary: &pb.BackupSummary{Records: report.Records, Sha256: report.SHA256, Stale: stale}})
}

type backupSender struct {
	stream grpc.ServerStreamingServer[pb.BackupResponse]
}

func (b backupSender) Write(data []byte) (int, error) {
	for part := range slices.Chunk(data, backupPartBytes) {
		// A message must not change once it is sent, and the writer reuses data.
		if err := b.stream.Send(&pb.BackupResponse{Data: bytes.Clone(part)}); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}
