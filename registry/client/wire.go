package client

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"uuid"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Framing says how a record names its schema.
type Framing int

// The framings. A reader accepts the first two alike.
const (
	// IDPrefix puts a zero byte and the schema's ID before the payload. Every Confluent client reads it.
	IDPrefix Framing = iota + 1
	// GUIDHeader puts the schema's GUID in a record header and leaves the payload bare.
	GUIDHeader
	// Unframed names no schema. It is the default for plain JSON described by an Avro schema.
	Unframed
)

const (
	valueHeader = "__value_schema_id"
	keyHeader   = "__key_schema_id"

	idMagic, idBytes     = 0, 4
	guidMagic, guidBytes = 1, 16
)

// A mark names a schema on the wire, by ID or by GUID.
type mark struct {
	id     int32
	guid   uuid.UUID
	byGUID bool
}

func (m mark) append(dst []byte) []byte {
	if m.byGUID {
		return append(append(dst, guidMagic), m.guid[:]...)
	}
	return binary.BigEndian.AppendUint32(append(dst, idMagic), uint32(m.id))
}

func (m mark) key(subject string) key {
	if m.byGUID {
		return guidKey(m.guid.String())
	}
	return idKey(subject, m.id)
}

// cutMark reads the mark that data starts with. Either kind may be in a header or a prefix.
func cutMark(data []byte, m *mark) (rest []byte, ok bool) {
	switch {
	case len(data) > idBytes && data[0] == idMagic:
		m.id = int32(binary.BigEndian.Uint32(data[1:]))
		return data[1+idBytes:], true
	case len(data) > guidBytes && data[0] == guidMagic:
		m.guid, m.byGUID = uuid.UUID(data[1:]), true
		return data[1+guidBytes:], true
	default:
		return data, false
	}
}

// lastHeader returns the value of the last header with a name, as Kafka's clients do.
func lastHeader(headers []kgo.RecordHeader, name string) []byte {
	for _, header := range slices.Backward(headers) {
		if header.Key == name {
			return header.Value
		}
	}
	return nil
}

// appendMessagePath writes a Protobuf message's place in its file: the count,
// then each index. The first message, [0] or nil, is a count of zero.
func appendMessagePath(dst []byte, path []int) []byte {
	if len(path) == 1 && path[0] == 0 {
		path = nil
	}
	dst = binary.AppendVarint(dst, int64(len(path)))
	for _, index := range path {
		dst = binary.AppendVarint(dst, int64(index))
	}
	return dst
}

var errMessagePath = errors.New("the Protobuf message indexes after the schema ID are missing or damaged")

// topLevel spares most records the allocation of their path.
var topLevel = func() (indexes [256]int) {
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}()

// cutMessagePath undoes appendMessagePath. The first message's path is nil.
func cutMessagePath(data []byte) (path []int, rest []byte, err error) {
	if len(data) > 0 && data[0] == 0 {
		return nil, data[1:], nil
	}
	count, n := binary.Varint(data)
	if n <= 0 || count < 0 || count > int64(len(data)-n) {
		return nil, nil, errMessagePath
	}
	for data = data[n:]; count > 0; count-- {
		index, n := binary.Varint(data)
		if n <= 0 || index < 0 || index > math.MaxInt32 {
			return nil, nil, errMessagePath
		}
		if data = data[n:]; path == nil && index < int64(len(topLevel)) {
			path = topLevel[index : index+1 : index+1]
		} else {
			path = append(path, int(index))
		}
	}
	return path, data, nil
}

// omitsLength reports whether payloads are Avro's binary form of a top-level
// bytes value, which Confluent's clients write without its length.
func omitsLength[T any](format Format[T], schema *Schema) bool {
	if schema.Type != Avro || format.Framing == Unframed {
		return false
	}
	var name string
	var object struct{ Type string }
	text := []byte(schema.Text)
	return json.Unmarshal(text, &name) == nil && name == "bytes" || json.Unmarshal(text, &object) == nil && object.Type == "bytes"
}

func droppingLength[T any](encode func([]byte, *T) ([]byte, error)) func([]byte, *T) ([]byte, error) {
	return func(dst []byte, value *T) ([]byte, error) {
		data, err := encode(nil, value)
		_, n := binary.Varint(data)
		return append(dst, data[max(n, 0):]...), err
	}
}

func addingLength[T any](decode DecodeFunc[T]) DecodeFunc[T] {
	return func(payload []byte, _ []int, value *T) error {
		return decode(append(binary.AppendVarint(nil, int64(len(payload))), payload...), nil, value)
	}
}

func errNoMark(where string, data []byte) error {
	return fmt.Errorf("%s names no schema: it has %d bytes and starts with %x, not with 00 and an ID or 01 and a GUID",
		where, len(data), data[:min(len(data), 1+idBytes)])
}
