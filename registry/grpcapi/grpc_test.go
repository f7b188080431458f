package grpcapi_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/registry/node"
	"github.com/schemalog/schemalog/registry/node/nodetest"
	"github.com/schemalog/schemalog/storage/record"
)

const policy = `
grants:
  - {users: [root], allow: admin, subjects: "*", contexts: "*"}
  - {users: [clerk], allow: read, subjects: [order*]}
`

func TestRefusalsCarryCodeAndFindings(t *testing.T) {
	t.Parallel()
	f := start(t, nodetest.Options{})
	wide := func(typ string) string {
		var fields []string
		for i := range 300 {
			fields = append(fields, fmt.Sprintf(`{"name":"f%d","type":%q}`, i, typ))
		}
		return `{"type":"record","name":"R","fields":[` + strings.Join(fields, ",") + `]}`
	}
	f.register("r", wide("int"))
	_, err := f.api.Register(t.Context(), &pb.RegisterRequest{Subject: "r", Schema: wide("string")})
	detail := wantError(t, err, codes.FailedPrecondition, 40901)
	if len(detail.GetFindings()) == 0 || detail.GetFindings()[0].GetPath() != "R.f0" {
		t.Errorf("findings: %v", detail.GetFindings())
	}
	if size := proto.Size(status.Convert(err).Proto()); size > 4200 {
		t.Errorf("the status has %d bytes, too many for a header", size)
	}
	_, err = f.api.GetSchemaById(t.Context(), &pb.GetSchemaByIdRequest{Id: 9})
	wantError(t, err, codes.NotFound, 40403)
	_, err = f.api.Register(t.Context(), &pb.RegisterRequest{Subject: "r", Schema: "{"})
	wantError(t, err, codes.InvalidArgument, 42201)
}

func TestResolve(t *testing.T) {
	t.Parallel()
	f := start(t, nodetest.Options{Policy: policy})
	user := f.register("u", userV1)
	f.register("order", order, &pb.Reference{Name: "User", Subject: "u", Version: 1})
	f.register("orders", `{"type":"array","items":"Order"}`, &pb.Reference{Name: "Order", Subject: "order", Version: 1})
	f.register(":.dev:elsewhere", `"int"`)
	f.register("order-plain", `"long"`)
	request := &pb.ResolveRequest{
		Ids: []int32{3, 99, 4}, Guids: []string{user.GetGuid()}, Subjects: []string{"order", "elsewhere"},
		Versions: []*pb.SubjectVersion{{Subject: "u", Version: 2}},
	}
	wantMessage(t, "all", must(f.api.Resolve(t.Context(), request))(t), `{"truncated":false,"results":[
		{"schema":{"id":3},"referenceIndexes":[0,1]}, {"error":{"errorCode":40403}}, {"schema":{"id":4}}, {"schema":{"id":1}},
		{"schema":{"id":2},"referenceIndexes":[0]}, {"error":{"errorCode":40401}}, {"error":{"errorCode":40402}}],
		"references":[{"name":"User","subject":"u","version":1,"schema":$v1},{"name":"Order","schema":$order}]}`)

	// The clerk may read the orders but not what they refer to.
	wantMessage(t, "clerk", must(f.as("clerk").api.Resolve(t.Context(), &pb.ResolveRequest{Ids: []int32{1, 2, 3, 4}}))(t), `{"references":[],"results":[
		{"error":{"errorCode":40301}}, {"error":{"errorCode":40301}}, {"error":{"errorCode":40301}}, {"schema":{"id":4}}]}`)

	_, err := f.api.Resolve(t.Context(), &pb.ResolveRequest{Ids: make([]int32, node.MaxResolveItems+1)})
	wantError(t, err, codes.InvalidArgument, 400)
}

// altered is a replica whose answers a test may change.
type altered struct {
	node.Replica
	cutOff atomic.Bool
	syncs  atomic.Int32
	state  atomic.Pointer[registry.State]
}

func (a *altered) options() nodetest.Options {
	return nodetest.Options{Configure: func(c *node.Config) { a.Replica, c.Replica = c.Replica, a }}
}

func (a *altered) State() *registry.State {
	if state := a.state.Load(); state != nil {
		return state
	}
	return a.Replica.State()
}

func (a *altered) Sync(ctx context.Context) (*registry.State, error) {
	if a.syncs.Add(1); a.cutOff.Load() {
		return nil, registry.Errorf(registry.CodeUnavailable, "Kafka is away.")
	}
	return a.Replica.Sync(ctx)
}

func TestResolveMissesShareOneLookAtTheLog(t *testing.T) {
	t.Parallel()
	var replica altered
	f := start(t, replica.options())
	f.register("u", userV1)
	replica.state.Store(replica.State())
	f.register("u", userV2)
	request := &pb.ResolveRequest{Ids: []int32{1, 2, 3}}

	replica.syncs.Store(0)
	wantMessage(t, "lagging", must(f.api.Resolve(t.Context(), request))(t), `{"results":[{"schema":{}},{"schema":{}},{"error":{"errorCode":40403}}]}`)
	if syncs := replica.syncs.Load(); syncs != 1 {
		t.Errorf("%d looks at the log's end, want 1", syncs)
	}
	replica.cutOff.Store(true)
	wantMessage(t, "cut off", must(f.api.Resolve(t.Context(), request))(t), `{"results":[{"schema":{}},{"error":{"errorCode":50301}},{"error":{"errorCode":50301}}]}`)
}

func TestStoredTextThatIsNotUTF8(t *testing.T) {
	t.Parallel()
	var replica altered
	f := start(t, replica.options())
	metadata := &record.Metadata{Properties: map[string]string{"k\xff": "v\xff"}, Sensitive: []string{"s\xff"}}
	builder := replica.State().Edit()
	builder.Apply(record.Record{
		Kind: record.KindSchema, Subject: "s\xff", Version: 1,
		Schema: &record.Schema{ID: 1, Content: &record.Content{Type: "AVRO", Text: "\"caf\xe9\"", Metadata: metadata}},
	})
	replica.state.Store(builder.Snapshot())

	want := `{"schema":{"subject":"s\ufffd","schema":"\"caf\ufffd\"","metadata":{"properties":{"k\ufffd":"v\ufffd"},"sensitive":["s\ufffd"]}}}`
	wantMessage(t, "gRPC", must(f.api.GetSchemaById(t.Context(), &pb.GetSchemaByIdRequest{Id: 1}))(t), want)
	f.script(`GET /schemas/ids/1 => ` + want)
	if metadata.Sensitive[0] != "s\xff" {
		t.Error("mending a reply changed the state")
	}
}

func TestDeclareReader(t *testing.T) {
	t.Parallel()
	declared := make(chan node.Reader, 10)
	f := start(t, nodetest.Options{Configure: func(c *node.Config) { c.Declared = func(_ auth.Caller, r node.Reader) { declared <- r } }})
	f.script(`
		POST /subjects/u/readers {"schema":$v1,"application":"billing","consumerGroup":"g"} => {"versions":[],"compatibility":"BACKWARD"}
		PATCH /config {"config":{"compatibility":"NONE"}} => {}
		POST /subjects/u/versions {"schema":$text} => {}
		POST /subjects/u/versions {"schema":$v2} => {}
		POST /subjects/u/readers {"schema":$v1} => {"versions":[{"version":1,"readable":false,"findings":[{"path":"User.id"}]},{"version":2,"id":2,"readable":true}]}
		POST /subjects/u/readers {"schema":"{}","schemaType":"JSON"} => {"versions":[{"readable":false},{"findings":[{"kind":"SCHEMA_TYPE_CHANGED"}]}]}
		POST /subjects/o/versions {"schema":$order,"references":[{"name":"User","subject":"u"}]} => {}
		POST /subjects/o/readers {"schema":$order,"references":[{"name":"User","subject":"u","version":1}]} => {"versions":[{"readable":false}]}
		POST /subjects/o/readers {"schema":$order,"imports":[{"name":"User","schema":$v1}]} => {"versions":[{"readable":true}]}
		POST /subjects/o/readers {"schema":$order} => 42201`)
	if first := <-declared; first.Subject != "u" || first.Application != "billing" || first.Group != "g" || first.Source.Text != userV1 || len(declared) != 4 {
		t.Errorf("declared %+v and %d more", first, len(declared))
	}
}

func TestAPanicFailsOnlyItsCall(t *testing.T) {
	t.Parallel()
	f := start(t, nodetest.Options{Configure: func(c *node.Config) { c.Declared = func(auth.Caller, node.Reader) { panic("a fault") } }})
	_, err := f.api.DeclareReader(t.Context(), &pb.DeclareReaderRequest{Subject: "u", Schema: userV1})
	wantError(t, err, codes.Internal, 500)
	f.register("u", userV1)
}

func TestHealthFollowsReadiness(t *testing.T) {
	t.Parallel()
	f := start(t, nodetest.Options{})
	health := healthpb.NewHealthClient(f.client.Conn())
	stream := must(health.Watch(t.Context(), &healthpb.HealthCheckRequest{Service: "schemalog.v1.RegistryService"}))(t)
	wantMessage(t, "ready", must(stream.Recv())(t), `{"status":"SERVING"}`)
	f.Unready.Store(true)
	wantMessage(t, "watched", must(stream.Recv())(t), `{"status":"NOT_SERVING"}`)
	wantMessage(t, "checked", must(health.Check(t.Context(), &healthpb.HealthCheckRequest{}))(t), `{"status":"NOT_SERVING"}`)
	if _, err := health.Check(t.Context(), &healthpb.HealthCheckRequest{Service: "other"}); status.Code(err) != codes.NotFound {
		t.Errorf("an unknown service: %v", err)
	}
}
