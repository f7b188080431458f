package grpcapi_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/grpcapi/grpctest"
	"github.com/schemalog/schemalog/registry/node/nodetest"
)

const (
	userV1   = `{"type":"record","name":"User","fields":[{"name":"id","type":"int"}]}`
	userV2   = `{"type":"record","name":"User","fields":[{"name":"id","type":"int"},{"name":"email","type":["null","string"],"default":null}]}`
	userText = `{"type":"record","name":"User","fields":[{"name":"id","type":"string"}]}`
	order    = `{"type":"record","name":"Order","fields":[{"name":"by","type":"User"}]}`
)

type fixture struct {
	*grpctest.Server
	t      testing.TB
	client *client.Client
	api    pb.RegistryServiceClient
}

func start(t testing.TB, options nodetest.Options) *fixture {
	return (&fixture{Server: grpctest.Start(t, nodetest.Start(t, options)), t: t}).as("root")
}

func (f *fixture) as(user string) *fixture {
	c := must(client.New([]string{f.Addr}, client.WithBasicAuth(user, "unchecked")))(f.t)
	f.t.Cleanup(func() { c.Close() })
	return &fixture{f.Server, f.t, c, c.API()}
}

func (f *fixture) register(subject, schema string, references ...*pb.Reference) *pb.Schema {
	f.t.Helper()
	return must(f.api.Register(f.t.Context(), &pb.RegisterRequest{Subject: subject, Schema: schema, References: references}))(f.t).GetSchema()
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func wantError(t testing.TB, err error, code codes.Code, errorCode int32) *pb.Error {
	t.Helper()
	s := status.Convert(err)
	if s.Code() != code || len(s.Details()) != 1 || s.Details()[0].(*pb.Error).GetErrorCode() != errorCode {
		t.Fatalf("got %v with %v, want %v and %d", err, s.Details(), code, errorCode)
	}
	return s.Details()[0].(*pb.Error)
}

// expand puts the test schemas, as JSON strings, in place of their names.
var expand = strings.NewReplacer(
	"$v1", fmt.Sprintf("%q", userV1), "$v2", fmt.Sprintf("%q", userV2), "$text", fmt.Sprintf("%q", userText), "$order", fmt.Sprintf("%q", order),
).Replace

// wantJSON checks that got has the members of want, and lists of the same length.
func wantJSON(t testing.TB, what, got, want string) {
	t.Helper()
	var g, w any
	if err := json.Unmarshal([]byte(expand(want)), &w); err != nil {
		t.Fatalf("%s: %v", what, err)
	}
	if err := json.Unmarshal([]byte(got), &g); err != nil || !covers(g, w) {
		t.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

func wantMessage(t testing.TB, what string, got proto.Message, want string) {
	t.Helper()
	wantJSON(t, what, protojson.MarshalOptions{EmitDefaultValues: true}.Format(got), want)
}

func covers(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		members, ok := got.(map[string]any)
		for key, value := range want {
			ok = ok && covers(members[key], value)
		}
		return ok
	case []any:
		items, ok := got.([]any)
		ok = ok && len(items) == len(want)
		for i := range want {
			ok = ok && covers(items[i], want[i])
		}
		return ok
	default:
		return reflect.DeepEqual(got, want)
	}
}
