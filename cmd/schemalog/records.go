package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/schemalog/schemalog/registry/client"
)

// recordFlags are shared by produce and consume.
type recordFlags struct {
	Topic     string      `arg:"" help:"The Kafka topic."`
	Subject   string      `env:"-" help:"The values' subject (default: TOPIC-value)."`
	Envelope  bool        `env:"-" help:"Each line is an object with key, value, headers and more, not the bare value."`
	KeySchema bool        `env:"-" help:"Keys have a schema too, in TOPIC-key. Implies --envelope."`
	PlainJSON bool        `env:"-" help:"Payloads are plain JSON without an ID prefix, described by an Avro schema."`
	Server    serverFlags `embed:""`
	Kafka     kafkaFlags  `embed:""`
}

func (f *recordFlags) enveloped() bool { return f.Envelope || f.KeySchema }

// open returns a registry client, which the caller closes, and the options for the topic's values.
func (f *recordFlags) open() (*client.Client, []client.TopicOption, error) {
	if len(f.Kafka.Brokers) == 0 {
		return nil, nil, errors.New("name Kafka's brokers with --brokers HOST:PORT")
	}
	kafka, err := f.Kafka.options()
	if err != nil {
		return nil, nil, err
	}
	registry, err := f.Server.dial()
	return registry, []client.TopicOption{client.Kafka(kafka...), client.Subject(f.Subject)}, err
}

// An envelope is a record as a line of JSON. What consume prints, produce
// reads, leaving aside where the record was and which schema it had.
type envelope struct {
	Partition int32     `json:"partition"`
	Offset    int64     `json:"offset"`
	Time      time.Time `json:"time"`
	SchemaID  int32     `json:"schemaId,omitempty"`
	GUID      string    `json:"guid,omitempty"`
	// Key is a string, unless keys have a schema. Bytes that are not text go in KeyBase64.
	Key       json.RawMessage  `json:"key,omitempty"`
	KeyBase64 []byte           `json:"keyBase64,omitempty"`
	Headers   []envelopeHeader `json:"headers,omitempty"`
	Value     json.RawMessage  `json:"value,omitempty"`
	Tombstone bool             `json:"tombstone,omitempty"`
}

type envelopeHeader struct {
	Name   string  `json:"name"`
	Value  *string `json:"value,omitempty"`
	Base64 []byte  `json:"base64,omitempty"`
}

func textOrBytes(data []byte) (*string, []byte) {
	if data == nil || !utf8.Valid(data) {
		return nil, data
	}
	return new(string(data)), nil
}

func sealEnvelope(ctx context.Context, record client.Record[json.RawMessage], keys *client.Deserializer[json.RawMessage]) (e envelope, err error) {
	e = envelope{Partition: record.Partition, Offset: record.Offset, Time: record.Time.UTC(), Value: record.Value, Tombstone: record.Tombstone}
	if record.Schema != nil {
		e.SchemaID, e.GUID = record.Schema.ID, record.Schema.GUID
	}
	for _, header := range record.Headers {
		text, raw := textOrBytes(header.Value)
		e.Headers = append(e.Headers, envelopeHeader{header.Key, text, raw})
	}
	switch text, raw := textOrBytes(record.Key); {
	case keys != nil && record.Key != nil:
		e.Key, err = keys.Decode(ctx, record.Key, record.Headers...)
	case text != nil:
		e.Key, err = json.Marshal(text)
	default:
		e.KeyBase64 = raw
	}
	return e, err
}

func openEnvelope(line []byte, keys *client.Serializer[json.RawMessage]) (client.Message[json.RawMessage], error) {
	var e envelope
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&e)
	message := client.Message[json.RawMessage]{Key: e.KeyBase64, Value: e.Value, Time: e.Time, Tombstone: e.Tombstone}
	for _, header := range e.Headers {
		if header.Value != nil {
			header.Base64 = []byte(*header.Value)
		}
		message.Headers = append(message.Headers, kgo.RecordHeader{Key: header.Name, Value: header.Base64})
	}
	switch {
	case err != nil:
	case decoder.InputOffset() < int64(len(line)) || !utf8.Valid(line):
		err = errors.New("a line must be one JSON object, in UTF-8")
	case (e.Value == nil) != e.Tombstone:
		err = errors.New(`it needs either "value" or "tombstone": true`)
	case e.Key == nil || string(e.Key) == "null":
	case keys != nil:
		message.Key, err = keys.Encode(e.Key)
		message.Headers = keys.Headers(message.Headers...)
	default:
		var text string
		if json.Unmarshal(e.Key, &text) != nil {
			err = errors.New(`"key" must be a string, unless --key-schema is given`)
		}
		message.Key = []byte(text)
	}
	if err != nil {
		err = fmt.Errorf("%w envelope: %w", client.ErrInvalid, err)
	}
	return message, err
}
