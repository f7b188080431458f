//go:build integration

package sdk

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/client/avro"
	"github.com/schemalog/schemalog/registry/client/jsonschema"
	"github.com/schemalog/schemalog/registry/client/protobuf"
	"github.com/schemalog/schemalog/test/harness"
)

// TestThreeReplicas runs its parts in order on one cluster, which the last one shakes.
func TestThreeReplicas(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, harness.ReplicaConfig{})
	t.Run("grpcurl", func(t *testing.T) { testGrpcurl(t, cluster) })
	t.Run("Python", func(t *testing.T) { testPython(t, cluster) })
	t.Run("watch", func(t *testing.T) { testWatch(t, cluster) })
}

func testGrpcurl(t *testing.T, cluster *harness.Cluster) {
	follower, leader := cluster.Followers(t)[0].Addr, cluster.Leader(t).Addr
	call := func(address, method, request string) string {
		return tool(t, "", nil, "grpcurl", "-plaintext", "-d", request, address, method)
	}
	wantWords(t, tool(t, "", nil, "grpcurl", "-plaintext", follower, "list"), "schemalog.v1.RegistryService", "grpc.health.v1.Health")
	wantWords(t, call(follower, "grpc.health.v1.Health/Check", "{}"), `"SERVING"`)

	var registered pb.RegisterResponse
	var resolved pb.ResolveResponse
	reply := call(follower, "schemalog.v1.RegistryService/Register", fmt.Sprintf(`{"subject":"people","schema":%q}`, userV1))
	harness.Must(t, protojson.Unmarshal([]byte(reply), &registered))
	reply = call(leader, "schemalog.v1.RegistryService/Resolve", fmt.Sprintf(`{"ids":[%d]}`, registered.GetSchema().GetId()))
	harness.Must(t, protojson.Unmarshal([]byte(reply), &resolved))
	if results := resolved.GetResults(); len(results) != 1 || results[0].GetSchema().GetSchema() != userV1 {
		t.Errorf("ID %d is %s on the leader", registered.GetSchema().GetId(), reply)
	}
	refusal, _ := exec.Command("grpcurl", "-plaintext", "-d", fmt.Sprintf(`{"subject":"people","schema":%q}`, userText),
		follower, "schemalog.v1.RegistryService/Register").CombinedOutput()
	wantWords(t, string(refusal), "FailedPrecondition", "40901", `"path": "User.id"`)

	cluster.Leader(t).Register(t, "a/b:c", userV1)
	wantWords(t, cluster.Leader(t).Get(t, "/api/v1/subjects/a%2Fb:c/latest"), `"a/b:c"`)
	wantWords(t, cluster.Leader(t).Get(t, "/api/v1/openapi.json"), `"/api/v1/resolve"`)
}

// A peerCase is one topic for testdata/peer.py.
type peerCase struct {
	Topic  string          `json:"topic"`
	Format string          `json:"format"`
	Schema string          `json:"schema"`
	Header bool            `json:"header"`
	Value  json.RawMessage `json:"value"`
}

type peerJob struct {
	Brokers  string     `json:"brokers"`
	WriteURL string     `json:"writeURL"`
	ReadURL  string     `json:"readURL"`
	Write    []peerCase `json:"write"`
	Read     []peerCase `json:"read"`

	writer, reader *client.Client
	afterwards     []func()
}

// exchange sends a value for Python to read, and has Python send it for the SDK to read, in both framings.
func exchange[T any](t *testing.T, job *peerJob, name string, format client.Format[T], value T, toJSON func(T) ([]byte, error)) {
	ctx, brokers := t.Context(), client.Brokers(job.Brokers)
	for _, framing := range []client.Framing{client.IDPrefix, client.GUIDHeader} {
		ours, theirs := newTopic(t, job.Brokers, 1), newTopic(t, job.Brokers, 1)
		sent := peerCase{ours.Name, name, format.Text, framing == client.GUIDHeader, must(toJSON(value))(t)}
		producer := must(client.NewProducer(ctx, job.writer, ours.Name, format, brokers, client.Framed(framing)))(t)
		must(producer.Send(ctx, client.Message[T]{Value: value}))(t)
		harness.Must(t, producer.Close(ctx))
		job.Read = append(job.Read, sent)
		sent.Topic = theirs.Name
		job.Write = append(job.Write, sent)

		job.afterwards = append(job.afterwards, func() {
			consumer := must(client.NewConsumer(ctx, job.reader, theirs.Name, format, brokers, client.UntilEnd()))(t)
			defer consumer.Close(ctx)
			record := must(consumer.Next(ctx))(t)
			wantSameJSON(t, "the SDK read "+name, must(toJSON(record.Value))(t), sent.Value)
			if ourHeaders := ours.Records(t)[0].Headers; (len(record.Headers) == 1) != sent.Header || len(ourHeaders) != len(record.Headers) {
				t.Errorf("%s: Python sent the headers %v and the SDK %v", name, record.Headers, ourHeaders)
			}
			// One schema is one version, whichever language registered it.
			must(client.NewSerializer(ctx, job.writer, theirs.Name, format, client.LookupOnly()))(t)
		})
	}
}

func wantSameJSON(t *testing.T, what string, got, want []byte) {
	t.Helper()
	if !reflect.DeepEqual(harness.Decode[any](t, string(got)), harness.Decode[any](t, string(want))) {
		t.Errorf("%s as %s, want %s", what, got, want)
	}
}

func testPython(t *testing.T, cluster *harness.Cluster) {
	python := os.Getenv("SCHEMALOG_TEST_PYTHON")
	if python == "" {
		t.Fatal("set SCHEMALOG_TEST_PYTHON to a Python that has confluent-kafka and grpcio-tools; `source .ci/tools` does")
	}
	followers := cluster.Followers(t)
	job := &peerJob{
		Brokers: harness.Brokers(t), WriteURL: followers[0].URL, ReadURL: followers[1].URL,
		writer: dial(t, followers[0]), reader: dial(t, followers[1]),
	}
	user, userToJSON := User{7, "Zoë", new("z@example.com")}, func(u User) ([]byte, error) { return json.Marshal(u) }
	exchange(t, job, "avro", avro.Binary[User](userV2), user, userToJSON)
	exchange(t, job, "json", jsonschema.JSON[User](userJSON), user, userToJSON)
	// Event is not the first message of its file, which imports one that has maps.
	exchange(t, job, "protobuf", protobuf.Binary[*pb.Event](), &pb.Event{
		Kind: pb.EventKind_EVENT_KIND_CONFIG, Time: &timestamppb.Timestamp{Seconds: 5},
		Config: &pb.Config{DefaultMetadata: &pb.Metadata{Properties: map[string]string{"owner": "Zoë"}}},
	}, func(e *pb.Event) ([]byte, error) { return protojson.Marshal(e) })

	generated := t.TempDir()
	tool(t, "", nil, python, "-m", "grpc_tools.protoc", "-I", filepath.Join(harness.Root(), "proto"), "--python_out", generated,
		"schemalog/v1/watch.proto", "schemalog/v1/common.proto")
	read := harness.Decode[map[string]json.RawMessage](t,
		tool(t, string(must(json.Marshal(job))(t)), []string{"PYTHONPATH=" + generated}, python, "testdata/peer.py"))
	for _, sent := range job.Read {
		wantSameJSON(t, "Python read "+sent.Format, read[sent.Topic], sent.Value)
	}
	for _, check := range job.afterwards {
		check()
	}
}

func testWatch(t *testing.T, cluster *harness.Cluster) {
	first, second, leader := cluster.Followers(t)[0], cluster.Followers(t)[1], cluster.Leader(t)
	start := func(args ...string) *harness.Process {
		watch := harness.NewProcess(t, "watch", harness.Binary(t), append([]string{"watch", "w-", "--url", first.URL + "," + second.URL}, args...)...)
		watch.Start(t)
		return watch
	}
	await := func(watch *harness.Process, pattern string) []string {
		t.Helper()
		var found []string
		harness.Eventually(t, func() error {
			if found = regexp.MustCompile(pattern).FindStringSubmatch(watch.Log()); found == nil {
				return fmt.Errorf("no %q in:\n%s", pattern, watch.Log())
			}
			return nil
		})
		return found
	}
	leader.Register(t, "w-users", userV1)
	registry := dial(t, first, second)
	must(registry.Latest(t.Context(), "w-users"))(t)
	watch := start()
	await(watch, "Watching")

	// The replica stops cleanly although it is watched, and both watches go on elsewhere.
	if status := first.Stop(t); status != 0 {
		t.Errorf("the watched replica stopped with status %d", status)
	}
	leader.Register(t, "unrelated", userV1)
	leader.Register(t, "w-users", userV2)
	await(watch, `registered +w-users +version 2, ID \d+, AVRO`)
	harness.Eventually(t, func() error {
		if must(registry.Latest(t.Context(), "w-users"))(t).Version != 2 {
			return errors.New("the SDK's latest version is still the old one")
		}
		return nil
	})
	if status := watch.Stop(t); status != 0 || strings.Contains(watch.Log(), "unrelated") {
		t.Errorf("the watch ended with status %d:\n%s", status, watch.Log())
	}
	position := await(watch, `--from (\S+)`)[1]

	// A replica that starts later resumes it without a gap, until compaction makes that impossible.
	leader.OK(t, "PUT", "/config/w-users", `{"compatibility":"FULL"}`)
	leader.OK(t, "PUT", "/config/w-users", `{"compatibility":"NONE"}`)
	first.Restart(t)
	await(start("--from", position, "--json"), `(?s)"FULL".*"NONE"`)
	cluster.Topic.Compact(t)
	first.Stop(t)
	first.Restart(t)
	await(start("--from", position), `(?s)Starting again.*compacted.*"NONE".*version 1.*version 2`)
}
