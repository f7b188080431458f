package client

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A Strategy derives a subject's name, as Confluent's serializers do.
type Strategy int

// The strategies.
const (
	// TopicName, the default, gives TOPIC-value or TOPIC-key.
	TopicName Strategy = iota
	// RecordName gives the full name of the record or message, or the JSON Schema's title.
	RecordName
	// TopicRecordName gives TOPIC-RECORD.
	TopicRecordName
)

type topicSettings struct {
	strategy         Strategy
	subject, context string
	key              bool
	framing          Framing

	lookupOnly, normalize bool
	// pinned writes with a registered version, 0 being the latest.
	pinned  bool
	version int32

	group           string
	allowUnreadable bool
	untilEnd        bool
	kafka           []kgo.Opt
}

// A TopicOption configures a producer, consumer, serializer or deserializer.
// Each ignores the options that do not concern it.
type TopicOption func(*topicSettings)

// Brokers names the Kafka brokers to start from, as HOST:PORT.
func Brokers(addresses ...string) TopicOption { return Kafka(kgo.SeedBrokers(addresses...)) }

// Kafka passes options, such as TLS and SASL, to franz-go. They override the SDK's own.
func Kafka(opts ...kgo.Opt) TopicOption {
	return func(s *topicSettings) { s.kafka = append(s.kafka, opts...) }
}

// Group makes a consumer share partitions and commit offsets as a member of a
// group. Without one, it reads every partition from the start.
func Group(name string) TopicOption { return func(s *topicSettings) { s.group = name } }

// UntilEnd makes a consumer stop, with [io.EOF], after the records that the
// topic held when it was created. It cannot be combined with a [Group].
func UntilEnd() TopicOption { return func(s *topicSettings) { s.untilEnd = true } }

// SubjectBy chooses how the subject is named.
func SubjectBy(strategy Strategy) TopicOption {
	return func(s *topicSettings) { s.strategy = strategy }
}

// Subject names the subject outright.
func Subject(name string) TopicOption { return func(s *topicSettings) { s.subject = name } }

// InContext puts the subject in a context, such as ".dev".
func InContext(name string) TopicOption {
	return func(s *topicSettings) { s.context = contextOf(":." + strings.TrimLeft(name, ":.")) }
}

// ForKey makes a serializer or deserializer work on records' keys.
func ForKey() TopicOption { return func(s *topicSettings) { s.key = true } }

// Framed chooses how written records name their schema. For a reader, only
// [Unframed] matters: it reads such records with its own schema.
func Framed(framing Framing) TopicOption { return func(s *topicSettings) { s.framing = framing } }

// LookupOnly makes a writer fail, rather than register, if the subject does not have its schema.
func LookupOnly() TopicOption { return func(s *topicSettings) { s.lookupOnly = true } }

// Normalized has the registry normalize the schema before it is registered or looked up.
func Normalized() TopicOption { return func(s *topicSettings) { s.normalize = true } }

// UseVersion makes a writer use a live version of the subject instead of its
// own schema. With 0 it is the latest at the time of creation.
func UseVersion(version int32) TopicOption {
	return func(s *topicSettings) { s.pinned, s.version = true, version }
}

// AllowUnreadable lets a reader start although it cannot read the subject's latest version.
func AllowUnreadable() TopicOption { return func(s *topicSettings) { s.allowUnreadable = true } }

func newTopicSettings(framing Framing, opts []TopicOption) topicSettings {
	s := topicSettings{framing: cmp.Or(framing, IDPrefix)}
	for _, opt := range opts {
		opt(&s)
	}
	return s
}

func (s topicSettings) header() string {
	if s.key {
		return keyHeader
	}
	return valueHeader
}

// scope is the context that unqualified subjects are in.
func (s topicSettings) scope() string { return cmp.Or(contextOf(s.subject), s.context) }

func qualify(context, subject string) string {
	if strings.HasPrefix(subject, ":.") {
		return subject
	}
	return context + subject
}

func (s topicSettings) subjectFor(topic, record string) (string, error) {
	name := s.subject
	switch {
	case name != "":
	case topic == "" && s.strategy != RecordName:
		return "", failure(ErrInvalid, errors.New("the topic's name is empty"))
	case s.strategy == TopicName && s.key:
		name = topic + "-key"
	case s.strategy == TopicName:
		name = topic + "-value"
	case record == "":
		return "", fmt.Errorf("%w: the subject is named after the record, but the schema has no name or title; add one, or name the subject", ErrInvalid)
	case s.strategy == RecordName:
		name = record
	default:
		name = topic + "-" + record
	}
	return qualify(s.context, name), nil
}
