package grpcapi_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry/node/nodetest"
)

type watching struct {
	t      testing.TB
	stream grpc.ServerStreamingClient[pb.WatchResponse]
}

func (f *fixture) watch(request *pb.WatchRequest) watching {
	return watching{f.t, must(f.api.Watch(f.t.Context(), request))(f.t)}
}

func (w watching) next() *pb.WatchResponse {
	w.t.Helper()
	return must(w.stream.Recv())(w.t)
}

func (w watching) want(events ...string) (last *pb.WatchResponse) {
	w.t.Helper()
	var got []string
	for len(got) < len(events) {
		last = w.next()
		for _, e := range last.GetEvents() {
			got = append(got, fmt.Sprint(strings.TrimPrefix(e.GetKind().String(), "EVENT_KIND_"), " ", e.GetSubject(), " ", e.GetVersion()))
		}
	}
	if !slices.Equal(got, events) {
		w.t.Fatalf("got %q, want %q", got, events)
	}
	return last
}

func TestWatchFollowsAndResumes(t *testing.T) {
	t.Parallel()
	f := start(t, nodetest.Options{})
	f.register("user-old", userV1)
	live := f.watch(&pb.WatchRequest{SubjectPrefix: "user"})
	from := live.next().GetPosition()

	f.register("other", userV1)
	f.register("user", userV1)
	wantMessage(t, "a registration", live.want("REGISTERED user 1"), `{"events":[{"id":1,"schema":{"schema":$v1}}]}`)
	f.register("user", userV2)
	f.script(`
		PATCH /config {"subject":"user","config":{"compatibility":"FULL"}} => {}
		DELETE /subjects/user => {}
		DELETE /subjects/user/versions/1?permanent=true => {}
		PUT /mode {"subject":"user","mode":"READONLY"} => {}`)
	rest := []string{"REGISTERED user 2", "CONFIG user 0", "DELETED user 1", "DELETED user 2", "PURGED user 1", "MODE user 0"}
	live.want(rest...)

	resumed := f.watch(&pb.WatchRequest{SubjectPrefix: "user", From: from}).want(append([]string{"REGISTERED user 1"}, rest...)...)
	wantMessage(t, "resumed", resumed, `{"restartReason":"","state":false,"events":[
		{"schema":null}, {"schema":{"schema":$v2}}, {"config":{"compatibility":"FULL"}}, {}, {}, {"schema":null}, {"mode":"READONLY"}]}`)
	wantMessage(t, "at the end", f.watch(&pb.WatchRequest{From: resumed.GetPosition()}).next(), `{"events":[],"restartReason":""}`)
}

func TestWatchRestartsWithTheState(t *testing.T) {
	t.Parallel()
	f := start(t, nodetest.Options{})
	f.register("u", userV1)
	f.register(":.dev:u", userV1)
	f.script(`PATCH /config {"config":{"compatibility":"FULL"}} => {}`)
	state := []string{"CONFIG  0", "REGISTERED :.dev:u 1", "REGISTERED u 1"}
	first := f.watch(&pb.WatchRequest{SendState: true}).want(state...)
	wantMessage(t, "asked for", first, `{"state":true,"restartReason":""}`)

	for reason, from := range map[string]*pb.Position{
		"another log":  {LogId: "restored", Offset: 1},
		"past the end": {LogId: first.GetPosition().GetLogId(), Offset: 1000},
	} {
		if got := f.watch(&pb.WatchRequest{From: from}).want(state...); !got.GetState() || !strings.Contains(got.GetRestartReason(), reason) {
			t.Errorf("%s: %v", reason, got)
		}
		if got := f.watch(&pb.WatchRequest{From: from, Brief: true}).next(); len(got.GetEvents()) > 0 || got.GetRestartReason() == "" {
			t.Errorf("%s, brief: %v", reason, got)
		}
	}
}

func TestWatchShowsOnlyWhatMayBeRead(t *testing.T) {
	t.Parallel()
	f := start(t, nodetest.Options{Policy: policy})
	f.register("u", userV1)
	f.register("order", userV1)
	clerk := f.as("clerk").watch(&pb.WatchRequest{SendState: true})
	clerk.want("REGISTERED order 1")
	f.register("u", userV2)
	must(f.api.UpdateConfig(t.Context(), &pb.UpdateConfigRequest{Subject: "u", Config: &pb.Config{Normalize: new(true)}}))(t)
	f.register("order", userV2)
	clerk.want("REGISTERED order 2")
}

func TestASlowWatcherHoldsUpNobody(t *testing.T) {
	t.Parallel()
	f := start(t, nodetest.Options{})
	slow, quick := f.as("slow").watch(&pb.WatchRequest{}), f.watch(&pb.WatchRequest{Brief: true})
	slow.next()
	quick.next()
	// More than the connection buffers.
	large := fmt.Sprintf(`{"type":"fixed","name":"F","size":1,"doc":%q}`, strings.Repeat("x", 600<<10))
	var events []string
	for i := range 30 {
		f.register(fmt.Sprintf("s%02d", i), large)
		events = append(events, fmt.Sprintf("REGISTERED s%02d 1", i))
		quick.want(events[i])
	}
	slow.want(events...)

	// A state comes in parts, of which only the last can be resumed from.
	state := f.watch(&pb.WatchRequest{SendState: true})
	if first := state.want(events[:2]...); first.GetPosition() != nil || state.want(events[2:]...).GetPosition() == nil {
		t.Error("the state's position is not on its last part alone")
	}

	// So do the results of Resolve.
	ids := slices.Repeat([]int32{1}, 40)
	if reply := must(f.api.Resolve(t.Context(), &pb.ResolveRequest{Ids: ids}))(t); !reply.GetTruncated() || len(reply.GetResults()) != 28 {
		t.Errorf("%d results, truncated: %v", len(reply.GetResults()), reply.GetTruncated())
	}
}
