// Package writers tells which version wrote a record, by decoding it with the SDK.
// It stands apart so that the server's packages do not import the SDK.
package writers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/client/dynamic"
	"github.com/schemalog/schemalog/registry/usage"
	"github.com/schemalog/schemalog/storage/record"
)

// Identifier returns a function that decodes records as a consumer
// would. The values' subject is TOPIC-value if empty, and the keys' is named after it.
func Identifier(ctx context.Context, registry *client.Client, topic, subject string) (usage.Identifier, error) {
	subject = record.Canonical(cmp.Or(subject, topic+"-value"))
	values, err := newSide(ctx, registry, subject, "__value_schema_id")
	if err != nil {
		return nil, err
	}
	keySubject := record.Join(record.ContextOf(subject), topic+"-key")
	if stem, ok := strings.CutSuffix(subject, "-value"); ok {
		keySubject = stem + "-key"
	}
	keys, err := newSide(ctx, registry, keySubject, "__key_schema_id", client.ForKey())
	if errors.Is(err, client.ErrDenied) {
		// Whoever may read only the values' subject can still tell keys that have no schema.
		keys, err = newSide(ctx, registry, subject, "__key_schema_id", client.ForKey())
	}
	return func(ctx context.Context, r *kgo.Record) (key, value usage.Writer, err error) {
		if key, err = keys.identify(ctx, r.Key, r.Headers); err == nil {
			value, err = values.identify(ctx, r.Value, r.Headers)
		}
		return key, value, err
	}, err
}

// A side identifies the keys or the values.
type side struct {
	reader *client.Deserializer[json.RawMessage]
	header string
	// versions has the subject's newest version with each ID, since other subjects may share it.
	versions map[int32]*pb.VersionSummary
	// unknown has the start of each frame that the registry did not know, so that it is asked once.
	unknown map[string]bool
}

func newSide(ctx context.Context, registry *client.Client, subject, header string, options ...client.TopicOption) (*side, error) {
	history, err := pb.NewEvolutionServiceClient(registry.Conn()).GetHistory(ctx, &pb.GetHistoryRequest{Subject: subject})
	if err = client.AsError(err); err != nil && !errors.Is(err, client.ErrNotFound) {
		return nil, err
	}
	s := &side{header: header, versions: map[int32]*pb.VersionSummary{}, unknown: map[string]bool{}}
	for _, v := range history.GetVersions() {
		if known := s.versions[v.GetId()]; known == nil || known.GetDeleted() || !v.GetDeleted() {
			s.versions[v.GetId()] = v
		}
	}
	s.reader, err = client.NewDeserializer(ctx, registry, "", dynamic.JSON(dynamic.Options{}), append(options, client.Subject(subject))...)
	return s, err
}

func (s *side) identify(ctx context.Context, data []byte, headers []kgo.RecordHeader) (usage.Writer, error) {
	if data == nil {
		return usage.Writer{Flaw: usage.Null}, nil
	}
	frame := s.frameOf(data, headers)
	switch {
	case frame == "\x00\x00\x00\x00\x00":
		// No schema has ID 0, and a small number as a bare key begins like this.
		return usage.Writer{Flaw: usage.Unframed}, nil
	case s.unknown[frame]:
		return usage.Writer{Flaw: usage.UnknownSchema}, nil
	}
	schema, err := s.reader.DecodeInto(ctx, data, headers, new(json.RawMessage))
	switch {
	case schema != nil:
		return s.writerOf(schema, err == nil), nil
	case errors.Is(err, client.ErrInvalid):
		return usage.Writer{Flaw: usage.Unframed}, nil
	case errors.Is(err, client.ErrNotFound), errors.Is(err, client.ErrDenied):
		s.unknown[frame] = true
		return usage.Writer{Flaw: usage.UnknownSchema}, nil
	default:
		return usage.Writer{}, err
	}
}

// frameOf returns a magic byte with the ID, or with enough of the GUID to tell it from others.
func (s *side) frameOf(data []byte, headers []kgo.RecordHeader) string {
	for _, header := range headers {
		if header.Key == s.header {
			data = header.Value
		}
	}
	return string(data[:min(len(data), 5)])
}

func (s *side) writerOf(schema *client.Schema, decoded bool) usage.Writer {
	w := usage.Writer{Subject: schema.Subject, Version: schema.Version, ID: schema.ID}
	if own := s.versions[schema.ID]; own != nil && record.ContextOf(own.GetSubject()) == record.ContextOf(schema.Subject) {
		w.Subject, w.Version, w.Deleted = own.GetSubject(), own.GetVersion(), own.GetDeleted()
	}
	if !decoded {
		w.Flaw = usage.Undecodable
	}
	return w
}
