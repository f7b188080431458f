package client

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
)

// Watch yields the registry's changes until ctx ends, resuming on another
// replica where one fails. When no replica has answered for the time of
// [WithRetryFor], it yields a retriable error and keeps trying. Any other
// error is its last.
func (c *Client) Watch(ctx context.Context, request *pb.WatchRequest) iter.Seq2[*pb.WatchResponse, error] {
	return func(yield func(*pb.WatchResponse, error) bool) {
		w := watch{api: c.api, request: proto.CloneOf(request), yield: yield}
		if request == nil {
			w.request = &pb.WatchRequest{}
		}
		failingSince := time.Now()
		for failures := 0; ; failures++ {
			at := c.conn.current.Load()
			answered, err := w.stream(ctx)
			if err == nil || ctx.Err() != nil {
				return
			}
			if !passing(err) {
				yield(nil, AsError(err))
				return
			}
			c.conn.leave(at)
			if answered {
				failures, failingSince = 0, time.Now()
			} else if failures+1 >= len(c.conn.replicas) && time.Since(failingSince) >= c.conn.patience {
				if !yield(nil, AsError(err)) {
					return
				}
				failingSince = time.Now()
			}
			if !pause(ctx, failures) {
				return
			}
		}
	}
}

type watch struct {
	api     pb.RegistryServiceClient
	request *pb.WatchRequest
	yield   func(*pb.WatchResponse, error) bool
	// midState is set while a state has been yielded in part.
	midState bool
}

// stream follows one replica. It returns no error if the caller has had enough.
func (w *watch) stream(ctx context.Context) (answered bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if w.midState {
		w.request.From, w.request.SendState = nil, true
	}
	stream, err := w.api.Watch(ctx, w.request)
	if err != nil {
		return false, err
	}
	for ; ; answered = true {
		response, err := stream.Recv()
		if errors.Is(err, io.EOF) || status.Code(err) == codes.Internal {
			// A proxy or a stopping server cut the stream short.
			err = status.Errorf(codes.Unavailable, "the watch was cut off: %v", err)
		}
		if err != nil {
			return answered, err
		}
		if w.midState && !answered {
			response.RestartReason = "the connection was lost while the state was being sent"
		}
		if w.midState = response.GetPosition() == nil; !w.midState {
			w.request.From = proto.CloneOf(response.GetPosition())
		}
		if !w.yield(response, nil) {
			return true, nil
		}
	}
}

// followChanges marks the cached latest versions that change, for the life of the client.
func (c *Client) followChanges(from *pb.Position) {
	// Even a refused login may be accepted later.
	for failures := 0; ; failures++ {
		for response, err := range c.Watch(c.life, &pb.WatchRequest{From: from, Brief: true}) {
			if err == nil {
				from, failures = response.GetPosition(), 0
				c.cache.note(response)
			}
		}
		if !pause(c.life, failures) {
			return
		}
	}
}

// refreshLatest fetches the marked versions again. Until it succeeds, the old ones are served.
func (c *Client) refreshLatest() {
	for {
		select {
		case <-c.life.Done():
			return
		case <-c.cache.outdated:
		}
		keys := c.cache.outdatedKeys()
		for failures := 0; len(keys) > 0; failures++ {
			for _, m := range c.request(keys) {
				<-m.done
			}
			if keys = c.cache.outdatedKeys(); len(keys) > 0 && !pause(c.life, min(failures, 3)) {
				return
			}
		}
	}
}
