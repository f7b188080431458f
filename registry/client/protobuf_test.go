package client_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/client/protobuf"
)

// The API's own messages serve as generated code: they have imports, maps, an enum and optional fields.
var event = &pb.Event{
	Kind: pb.EventKind_EVENT_KIND_CONFIG, Time: &timestamppb.Timestamp{Seconds: 5},
	Config: &pb.Config{Normalize: new(false), DefaultMetadata: &pb.Metadata{Properties: map[string]string{"k": "v"}}},
}

func TestGeneratedMessages(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	writer := must(client.NewSerializer(ctx, f.Client, "events", protobuf.Binary[*pb.Event]()))(t)
	if subjects := must(f.API().ListSubjects(ctx, &pb.ListSubjectsRequest{}))(t).GetSubjects(); fmt.Sprint(subjects) != "[events-value schemalog/v1/common.proto]" {
		t.Errorf("subjects: %v", subjects)
	}
	if text := writer.Schema().Text; strings.Contains(text, "json_name") || !strings.Contains(text, "message Event") {
		t.Errorf("stored as %s", text)
	}
	data := must(writer.Encode(event))(t)
	reader := must(client.NewDeserializer(ctx, f.Client, "events", protobuf.Binary[*pb.Event]()))(t)
	if got := must(reader.Decode(ctx, data))(t); !proto.Equal(got, event) {
		t.Errorf("got %v", got)
	}
	wantError(t, errorOf(writer.Encode(nil)), client.ErrInvalid, "tombstone")
	wantError(t, errorOf(writer.Encode(&pb.Event{Subject: "\xff"})), client.ErrInvalid)
	wantError(t, errorOf(reader.Decode(ctx, data[:5])), client.ErrInvalid, "indexes")

	dynamic := protobuf.Of(dynamicpb.NewMessage(event.ProtoReflect().Descriptor()))
	if got := must(must(client.NewDeserializer(ctx, f.Client, "events", dynamic))(t).Decode(ctx, data))(t); !proto.Equal(got, event) {
		t.Errorf("got %v as a dynamic message", got)
	}
	stranger := dynamicpb.NewMessage(new(pb.Config).ProtoReflect().Descriptor())
	wantError(t, errorOf(must(client.NewSerializer(ctx, f.Client, "events", dynamic))(t).Encode(stranger)), client.ErrInvalid, "Config")

	other := must(client.NewDeserializer(ctx, f.Client, "events", protobuf.Binary[*pb.WatchRequest]()))(t)
	wantError(t, errorOf(other.Decode(ctx, data)), client.ErrIncompatible, "schemalog.v1.Event")
	wantError(t, errorOf(client.NewSerializer(ctx, f.Client, "any", protobuf.Binary[proto.Message]())), client.ErrInvalid, "interface")
}

func TestAVersionRegisteredFromSourceIsRecognised(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), t.Context()
	source := func(name string) string { return string(must(os.ReadFile("../../proto/schemalog/v1/" + name))(t)) }
	register := func(subject, text string, references ...*pb.Reference) {
		must(f.API().Register(ctx, &pb.RegisterRequest{Subject: subject, SchemaType: "PROTOBUF", Schema: text, References: references}))(t)
	}
	common := &pb.Reference{Name: "schemalog/v1/common.proto", Subject: "common"}
	register("common", source("common.proto"))
	register("events-value", source("watch.proto"), common)
	register("events-value", source("watch.proto")+"message Newer { int32 n = 1; }", common)

	for _, opts := range [][]client.TopicOption{nil, {client.LookupOnly()}} {
		if writer := must(client.NewSerializer(ctx, f.Client, "events", protobuf.Binary[*pb.Event](), opts...))(t); writer.Schema().Version != 1 {
			t.Errorf("writes with version %d", writer.Schema().Version)
		}
	}
	// A reader need not know every message of the latest file.
	reader := must(client.NewDeserializer(ctx, f.Client, "events", protobuf.Binary[*pb.Event]()))(t)
	latest := must(client.NewSerializer(ctx, f.Client, "events", protobuf.Binary[*pb.Event](), client.UseVersion(0)))(t)
	if got := must(reader.Decode(ctx, must(latest.Encode(event))(t)))(t); !proto.Equal(got, event) || latest.Schema().Version != 2 {
		t.Errorf("got %v from version %d", got, latest.Schema().Version)
	}
}
