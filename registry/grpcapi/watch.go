package grpcapi

import (
	"google.golang.org/grpc"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry/node"
)

func (s registryService) Watch(r *pb.WatchRequest, stream grpc.ServerStreamingServer[pb.WatchResponse]) error {
	watch := node.Watch{Prefix: r.GetSubjectPrefix(), SendState: r.GetSendState(), Brief: r.GetBrief()}
	if from := r.GetFrom(); from != nil {
		if from.GetOffset() < 0 {
			return badRequest("The offset %d is negative; give a position that a watch sent.", from.GetOffset())
		}
		watch.From = &node.Position{LogID: from.GetLogId(), Offset: from.GetOffset()}
	}
	ctx := stream.Context()
	return s.session(ctx).Watch(ctx, watch, func(update node.Update) error {
		return stream.Send(&pb.WatchResponse{
			Position: positionOut(update.Position), Events: each(update.Events, eventOut), RestartReason: update.Restart, State: update.State,
		})
	})
}

func positionOut(position *node.Position) *pb.Position {
	if position == nil {
		return nil
	}
	return &pb.Position{LogId: position.LogID, Offset: position.Offset}
}

var eventKinds = [...]pb.EventKind{
	node.VersionRegistered:  pb.EventKind_EVENT_KIND_REGISTERED,
	node.VersionDeleted:     pb.EventKind_EVENT_KIND_DELETED,
	node.VersionPurged:      pb.EventKind_EVENT_KIND_PURGED,
	node.ConfigChanged:      pb.EventKind_EVENT_KIND_CONFIG,
	node.ModeChanged:        pb.EventKind_EVENT_KIND_MODE,
	node.AssociationChanged: pb.EventKind_EVENT_KIND_ASSOCIATION,
}

func eventOut(e node.Event) *pb.Event {
	event := &pb.Event{Kind: eventKinds[e.Kind], Subject: e.Subject, Version: e.Version, Id: e.ID, Offset: e.Offset, Time: timeOut(e.Timestamp)}
	if e.Schema != nil {
		event.Schema = schemaOut(e.Schema.Schema())
	}
	if e.After != nil {
		event.Config, event.Mode = configOut(e.After.Config), string(e.After.Mode)
	}
	return event
}
