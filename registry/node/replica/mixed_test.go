package replica_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/node/replica"
	"github.com/schemalog/schemalog/storage/kafkalog"
)

// joinAsConfluent keeps a member with Confluent's bytes in the group. As assignor it names itself.
func (k *kafka) joinAsConfluent(addr net.Addr) {
	client, err := kgo.NewClient(append(k.options(), kgo.ClientID("sr-1"))...)
	must(k.t, err)
	k.t.Cleanup(client.Close)
	identity := fmt.Sprintf(`{"host":"127.0.0.1","port":%d,"master_eligibility":true,"scheme":"http","version":1,"leader":false}`, addr.(*net.TCPAddr).Port)
	ctx, joined := k.t.Context(), make(chan struct{}, 10)
	join := kmsg.NewPtrJoinGroupRequest()
	join.Group, join.ProtocolType, join.Protocols = group, "sr", []kmsg.JoinGroupRequestProtocol{{Name: "v0", Metadata: []byte(identity)}}
	join.SessionTimeoutMillis, join.RebalanceTimeoutMillis = 120_000, 120_000
	go func() {
		for {
			seat, err := join.RequestWith(ctx, client)
			if err != nil {
				return
			}
			if join.MemberID = seat.MemberID; seat.ErrorCode != 0 {
				continue
			}
			sync := &kmsg.SyncGroupRequest{Group: group, MemberID: seat.MemberID, Generation: seat.Generation}
			for _, m := range seat.Members {
				assignment := fmt.Appendf(nil, `{"error":0,"master":%q,"master_identity":%s,"version":1}`, seat.MemberID, identity)
				sync.GroupAssignment = append(sync.GroupAssignment, kmsg.SyncGroupRequestGroupAssignment{MemberID: m.MemberID, MemberAssignment: assignment})
			}
			_, err = sync.RequestWith(ctx, client)
			joined <- struct{}{}
			for ; err == nil; time.Sleep(20 * time.Millisecond) {
				var beat *kmsg.HeartbeatResponse
				if beat, err = (&kmsg.HeartbeatRequest{Group: group, MemberID: seat.MemberID, Generation: seat.Generation}).RequestWith(ctx, client); err == nil {
					err = kerr.ErrorForCode(beat.ErrorCode)
				}
			}
		}
	}()
	<-joined
}

func TestUnderAConfluentLeader(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	must(t, k.CreateTopic(topic, 1, map[string]string{"cleanup.policy": "compact"}))
	var calls atomic.Int32
	confluent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		switch r.URL.Path {
		case "/subjects/s/versions":
			k.produce(schemaRecord("s", 1, 41, schema(1)))
			fmt.Fprint(w, `{"id":41}`)
		case "/subjects/elsewhere/versions":
			fmt.Fprint(w, `{"id":42}`)
		default:
			http.Error(w, `{"error_code":50002,"message":"slow"}`, http.StatusInternalServerError)
		}
	}))
	defer confluent.Close()
	k.joinAsConfluent(confluent.Listener.Addr())
	r := k.start().following()

	for range 2 {
		if got := r.register("s", 1); got.ID != 41 || got.Version != 1 || got.Text != schema(1) || r.State().Version("s", 1, false) == nil {
			t.Errorf("got %+v", got)
		}
	}
	floored := registering("s", `"int"`)
	floored.Floors = map[string][]compat.Level{"s": {compat.Full}}
	for i, test := range []struct {
		command registry.Command
		code    registry.Code
		words   string
		calls   int32
	}{
		{floored, registry.CodeIncompatible, "", 1},
		{registry.Command{Rollback: &registry.Rollback{Subject: "s"}}, registry.CodeNotPermitted, "Confluent", 1},
		{deleting("s", 1, false), registry.CodeUnavailable, "may or may not", 2},
		{registering("elsewhere", schema(2)), registry.CodeUnavailable, "--topic", 3},
	} {
		if _, err := r.try(test.command); registry.CodeOf(err) != test.code || !strings.Contains(err.Error(), test.words) || calls.Load() != test.calls {
			t.Errorf("case %d: got %v after %d calls", i, err, calls.Load())
		}
	}
	r.await("listing the group", func(replica.Health) bool { peers := r.Cluster(t.Context()); return len(peers) == 2 && peers[1].Foreign })

	consumer, err := kgo.NewClient(append(k.options(), kgo.ConsumeTopics(topic))...)
	must(t, err)
	defer consumer.Close()
	if first := consumer.PollFetches(t.Context()).Records()[0]; string(first.Key) != kafkalog.BarrierKey {
		t.Errorf("the log begins with %s, not with a barrier", first.Key)
	}
}
