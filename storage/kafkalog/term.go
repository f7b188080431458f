package kafkalog

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"math"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// BarrierKey is the key of the record by which a writer claims the log.
const BarrierKey = `{"keytype":"NOOP","subject":"schemalog.barrier","magic":0}`

const (
	probeKey       = `{"keytype":"NOOP","magic":0}`
	barrierVersion = 1

	// sealEpoch is the last epoch. Nobody leads in it: a barrier there retires the producer ID.
	sealEpoch = math.MaxInt16
	// rolloverBits is how many low bits of a derived ID count the IDs retired before it.
	rolloverBits = 16
	derivedFlag  = 1 << 62
)

// A term is one writer's right to write: the broker refuses earlier epochs of its producer ID.
type term struct {
	producer int64
	epoch    int16
}

// noTerm writes without a producer ID, and so without a fence.
var noTerm = term{producer: -1, epoch: -1}

// firstProducer derives the producer ID from the topic's name, so that even the
// first two leaders share one. Brokers issue their own upwards from 0.
func firstProducer(topic string) int64 {
	sum := sha256.Sum256([]byte(topic))
	hash40 := int64(binary.BigEndian.Uint64(sum[:]) >> 24)
	return derivedFlag | hash40<<rolloverBits
}

func (t term) derived() bool { return t.producer >= derivedFlag }

func (t term) after(other term) bool {
	return t.producer > other.producer || t.producer == other.producer && t.epoch > other.epoch
}

// barrier is the value under [BarrierKey].
type barrier struct {
	Version int    `json:"v"`
	Nonce   string `json:"nonce"`
	Node    string `json:"node,omitempty"`
	// Producer is the ID that wrote it, which tells it from a copy that some other producer made.
	Producer int64 `json:"producer,string"`
}

func (b barrier) encode() []byte {
	value, _ := json.Marshal(b, jsontext.AllowInvalidUTF8(true)) // nothing else in it can fail
	return value
}

// sightings is what the delivered records say of earlier writers.
type sightings struct {
	mu sync.Mutex
	// top is the latest term that a barrier was written in. Derived IDs rank above issued ones.
	top term
	// nonce is the newest barrier's.
	nonce string
}

// note looks only at barriers: every term begins with one, and compaction keeps the newest.
func (s *sightings) note(records []*kgo.Record) {
	for _, r := range records {
		if string(r.Key) != BarrierKey {
			continue
		}
		var b barrier
		if json.Unmarshal(r.Value, &b) != nil {
			continue
		}
		s.mu.Lock()
		s.nonce = b.Nonce
		if t := (term{r.ProducerID, r.ProducerEpoch}); b.Producer == t.producer && t.after(s.top) {
			s.top = t
		}
		s.mu.Unlock()
	}
}

func (s *sightings) get() (top term, nonce string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.top, s.nonce
}
