package client

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"uuid"

	"github.com/twmb/franz-go/pkg/kgo"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
)

// A Serializer turns values into records' bytes, with one schema. It needs no
// registry once it is made, and is safe for concurrent use.
type Serializer[T any] struct {
	schema *Schema
	append func([]byte, *T) ([]byte, error)
	prefix []byte
	header kgo.RecordHeader
	// lastSize sizes the next buffer, so that most values take one allocation.
	lastSize atomic.Int32
}

// NewSerializer registers the format's schema for a topic, or finds it there.
// It fails with [ErrIncompatible] if the subject's level does not allow the schema.
func NewSerializer[T any](ctx context.Context, c *Client, topic string, format Format[T], opts ...TopicOption) (*Serializer[T], error) {
	settings := newTopicSettings(format.Framing, opts)
	schema, err := writerSchema(ctx, c, topic, format, settings)
	if err != nil {
		return nil, err
	}
	codec, err := compile(format, schema)
	if err != nil {
		return nil, err
	}
	s := &Serializer[T]{schema: schema, append: codec.Append, header: kgo.RecordHeader{Key: settings.header()}}
	if omitsLength(format, schema) {
		s.append = droppingLength(s.append)
	}
	m := mark{id: schema.ID, byGUID: settings.framing == GUIDHeader}
	if m.guid, err = uuid.Parse(schema.GUID); err != nil {
		return nil, fmt.Errorf("the GUID of schema %d: %w", schema.ID, err)
	}
	frame := m.append(nil)
	if schema.Type == Protobuf {
		frame = appendMessagePath(frame, codec.Message)
	}
	switch settings.framing {
	case IDPrefix:
		s.prefix = frame
	case GUIDHeader:
		s.header.Value = frame
	}
	return s, nil
}

// writerSchema returns the registered schema that a writer is to use.
func writerSchema[T any](ctx context.Context, c *Client, topic string, format Format[T], s topicSettings) (*Schema, error) {
	own, codec := &Schema{}, &Codec[T]{}
	var err error
	if format.Text != "" {
		// A type that does not fit its schema must fail before anything is registered.
		if own, codec, err = compileOwn(ctx, c, format, s); err != nil {
			return nil, err
		}
	}
	subject, err := s.subjectFor(topic, codec.Name)
	if err != nil {
		return nil, err
	}
	var schema *Schema
	if format.Text == "" || s.pinned {
		schema, err = c.liveVersion(ctx, subject, s.version)
	} else {
		p := publisher{client: c, settings: s, own: own, matches: codec.Matches, versions: map[string]int32{}}
		for _, ref := range own.References {
			p.versions[ref.Name] = ref.Version
		}
		schema, err = p.publish(ctx, subject, format.Text, format.Imports)
	}
	if err != nil {
		return nil, fmt.Errorf("subject %q: %w", subject, err)
	}
	return schema, nil
}

// liveVersion keeps a writer off a version that was deleted or rolled back.
func (c *Client) liveVersion(ctx context.Context, subject string, version int32) (*Schema, error) {
	live, err := c.api.GetVersion(ctx, &pb.GetVersionRequest{Subject: subject, Version: version}, prompt{})
	return c.complete(ctx, subject, live.GetSchema(), err)
}

// Schema returns the schema that values are written with.
func (s *Serializer[T]) Schema() *Schema { return s.schema }

// Encode returns a value's bytes. It fails with [ErrInvalid] if the schema does not allow the value.
func (s *Serializer[T]) Encode(value T) ([]byte, error) {
	const largestGuess = 4 << 10
	guess := s.lastSize.Load()
	data, err := s.Append(make([]byte, 0, guess+guess/4), &value)
	if size := int32(min(len(data), largestGuess)); size > guess || size < guess/2 {
		s.lastSize.Store(size)
	}
	return data, err
}

// Append is [Serializer.Encode] into a buffer of yours, without copying the value.
func (s *Serializer[T]) Append(dst []byte, value *T) ([]byte, error) {
	data, err := s.append(append(dst, s.prefix...), value)
	if err != nil {
		return dst, fmt.Errorf("%w value for version %d of %q: %w", ErrInvalid, s.schema.Version, s.schema.Subject, err)
	}
	return data, nil
}

// Headers returns the headers to send with the bytes: those given, and the one
// that [GUIDHeader] adds. A schema header left from another record is dropped,
// since readers would believe it.
func (s *Serializer[T]) Headers(headers ...kgo.RecordHeader) []kgo.RecordHeader {
	headers = slices.DeleteFunc(slices.Clone(headers), func(h kgo.RecordHeader) bool { return h.Key == s.header.Key })
	if s.header.Value != nil {
		headers = append(headers, s.header)
	}
	return headers
}
