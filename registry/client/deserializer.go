package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
)

// maxWriters bounds the writers' schemas that a deserializer keeps compiled.
const maxWriters = 1024

// A Deserializer reads records' bytes, whichever version wrote them, into one
// type. It is safe for concurrent use.
type Deserializer[T any] struct {
	client *Client
	format Format[T]
	codec  *Codec[T]
	header string
	// subject is qualified with the context that IDs are read in.
	subject    string
	unreadable []*pb.Readability
	// unframed reads what names no schema. It is nil if that is an error.
	unframed *writer[T]
	// noPrefix is set where a bare payload could be mistaken for one with a prefix.
	noPrefix bool

	// Records mostly come in runs of one schema.
	last    atomic.Pointer[writer[T]]
	writers atomic.Pointer[map[mark]*writer[T]]
}

// A writer reads the payloads of one schema.
type writer[T any] struct {
	mark    mark
	schema  *Schema
	hasPath bool
	decode  DecodeFunc[T]
}

// NewDeserializer declares the format's schema to the registry as a reader of
// the topic's subject, and loads the subject's versions. It fails with
// [ErrIncompatible] if it cannot read the latest one; see [Deserializer.Unreadable] for the others.
func NewDeserializer[T any](ctx context.Context, c *Client, topic string, format Format[T], opts ...TopicOption) (*Deserializer[T], error) {
	s := newTopicSettings(format.Framing, opts)
	d := &Deserializer[T]{client: c, format: format, header: s.header()}
	d.noPrefix = s.framing == Unframed && format.Framing != Unframed
	d.writers.Store(&map[mark]*writer[T]{})
	var own *Schema
	var err error
	if format.Text == "" {
		d.codec, err = compile(format, nil)
	} else {
		own, d.codec, err = compileOwn(ctx, c, format, s)
	}
	if err != nil {
		return nil, err
	}
	if d.subject, err = s.subjectFor(topic, d.codec.Name); err != nil {
		return nil, err
	}
	if err := d.meetSubject(ctx, own, s); err != nil {
		return nil, fmt.Errorf("subject %q: %w", d.subject, err)
	}
	return d, nil
}

func (d *Deserializer[T]) meetSubject(ctx context.Context, own *Schema, s topicSettings) error {
	latest, err := d.client.Version(ctx, d.subject, s.version)
	switch {
	case err == nil:
		// An alias may lead to another context, whose IDs the records then carry.
		d.subject = latest.Subject
	case !errors.Is(err, ErrNotFound) || own == nil && s.framing == Unframed:
		return err
	}
	if s.framing == Unframed {
		if own != nil {
			latest = own
		}
		d.unframed = d.newWriter(mark{}, latest)
	}
	if own == nil {
		return nil
	}
	return d.declare(ctx, own, s)
}

func (d *Deserializer[T]) declare(ctx context.Context, own *Schema, s topicSettings) error {
	request := &pb.DeclareReaderRequest{
		Subject: d.subject, Schema: own.Text, SchemaType: own.Type, Application: d.client.application, ConsumerGroup: s.group,
	}
	for _, ref := range own.References {
		request.Imports = append(request.Imports, &pb.ResolvedReference{Name: ref.Name, Schema: ref.Text})
	}
	reply, err := d.client.api.DeclareReader(ctx, request, prompt{})
	if err != nil {
		return AsError(err)
	}
	known := Preload{Context: d.subject}
	for i, version := range reply.GetVersions() {
		known.IDs = append(known.IDs, version.GetId())
		if d.codec.Harmless != nil {
			version.Findings = slices.DeleteFunc(version.Findings, d.codec.Harmless)
		}
		if len(version.GetFindings()) == 0 {
			continue
		}
		if i == len(reply.GetVersions())-1 && !s.allowUnreadable {
			return incompatible(fmt.Sprintf("this schema cannot read the latest version, %d", version.GetVersion()), version.GetFindings())
		}
		d.unreadable = append(d.unreadable, version)
	}
	// A version that cannot be loaded fails only the records that use it.
	if err := d.client.Preload(ctx, known); err != nil && !errors.Is(err, ErrPermanent) {
		return err
	}
	return nil
}

// Unreadable lists the live versions whose records, as of creation, may not decode.
func (d *Deserializer[T]) Unreadable() []*pb.Readability { return d.unreadable }

// Decode reads a record's value, or its key with [ForKey], in either framing.
// It fails with [ErrInvalid] for bytes that do not fit their schema,
// [ErrIncompatible] for a schema that T cannot read, and [ErrNotFound] for an unknown one.
func (d *Deserializer[T]) Decode(ctx context.Context, data []byte, headers ...kgo.RecordHeader) (T, error) {
	var value, zero T
	if _, err := d.DecodeInto(ctx, data, headers, &value); err != nil {
		return zero, err
	}
	return value, nil
}

// DecodeInto is [Deserializer.Decode] into a value of yours, which it replaces.
// It also returns the writer's schema, if that was found.
func (d *Deserializer[T]) DecodeInto(ctx context.Context, data []byte, headers []kgo.RecordHeader, value *T) (*Schema, error) {
	header := lastHeader(headers, d.header)
	frame := header
	if header == nil && !d.noPrefix {
		frame = data
	}
	var m mark
	rest, marked := cutMark(frame, &m)
	w := d.last.Load()
	var err error
	switch {
	case !marked && header != nil:
		return nil, failure(ErrInvalid, errNoMark("the header "+d.header, header))
	case !marked && d.unframed == nil:
		return nil, failure(ErrInvalid, errNoMark("the record", data))
	case !marked:
		w, rest = d.unframed, data
	case w == nil || w.mark != m:
		if w, err = d.writerOf(ctx, m); err != nil {
			return nil, err
		}
	}
	var path []int
	if w.hasPath && marked {
		if path, rest, err = cutMessagePath(rest); err != nil {
			return w.schema, failure(ErrInvalid, err)
		}
	}
	if header != nil {
		rest = data
	}
	var zero T
	*value = zero
	if err = w.decode(rest, path, value); err != nil && !errors.Is(err, ErrIncompatible) {
		err = fmt.Errorf("%w payload for its schema: %w", ErrInvalid, err)
	}
	return w.schema, err
}

func (d *Deserializer[T]) writerOf(ctx context.Context, m mark) (*writer[T], error) {
	w := (*d.writers.Load())[m]
	if w == nil {
		schema, err := d.client.get(ctx, m.key(d.subject))
		if err != nil {
			return nil, err
		}
		w = d.newWriter(m, schema)
		// Of two concurrent additions one is lost, and made again when needed.
		writers := map[mark]*writer[T]{m: w}
		if known := *d.writers.Load(); len(known) < maxWriters {
			maps.Copy(writers, known)
		}
		d.writers.Store(&writers)
	}
	d.last.Store(w)
	return w, nil
}

// newWriter also remembers a schema that cannot be read, so that it is not compiled for each record.
func (d *Deserializer[T]) newWriter(m mark, schema *Schema) *writer[T] {
	w := &writer[T]{mark: m, schema: schema, hasPath: schema.Type == Protobuf}
	var err error
	if d.format.Type != "" && schema.Type != d.format.Type {
		err = fmt.Errorf("the record is %s, not %s", schema.Type, d.format.Type)
	} else {
		w.decode, err = d.codec.Decoder(schema)
	}
	if err != nil {
		err = failure(ErrIncompatible, err)
		w.decode = func([]byte, []int, *T) error { return err }
	} else if omitsLength(d.format, schema) {
		w.decode = addingLength(w.decode)
	}
	return w
}
