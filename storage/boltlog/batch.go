package boltlog

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	bolt "go.etcd.io/bbolt"

	"github.com/schemalog/schemalog/storage"
)

// A stored batch is a CRC-32C of the rest (bbolt checks only its own meta pages),
// a count, and for each record a timestamp, key and value in Kafka's varint forms.
const (
	crcSize = 4
	// chunkBytes is about how much one call of deliver carries.
	chunkBytes = 2 << 20
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("it is damaged: restore a backup into a new data folder")
)

func offsetKey(offset int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(offset)) }

func encodeBatch(records []storage.Record) []byte {
	size := crcSize + binary.MaxVarintLen32
	for _, r := range records {
		size += r.Size()
	}
	now := time.Now().UnixMilli()
	data := kbin.AppendVarint(make([]byte, crcSize, size), int32(len(records)))
	for _, r := range records {
		data = kbin.AppendVarlong(data, cmp.Or(r.Timestamp, now))
		data = kbin.AppendVarintBytes(data, r.Key)
		data = kbin.AppendVarintBytes(data, r.Value)
	}
	binary.BigEndian.PutUint32(data, crc32.Checksum(data[crcSize:], castagnoli))
	return data
}

// A chunk holds whole batches, copied out of the file so that a slow reader
// keeps no transaction open, which would block a writer that has to grow the file.
type chunk struct {
	next    int64
	data    []byte
	records []storage.Record
}

// advance replaces the chunk with the records from next on.
func (c *chunk) advance(tx *bolt.Tx) error {
	c.data, c.records = c.data[:0], c.records[:0]
	cursor := tx.Bucket(batchBucket).Cursor()
	for key, batch := cursor.Seek(offsetKey(c.next + 1)); key != nil && len(c.data) < chunkBytes; key, batch = cursor.Next() {
		start := len(c.data)
		c.data = append(c.data, batch...)
		if !c.decode(c.data[start:], int64(binary.BigEndian.Uint64(key))) {
			return fmt.Errorf("the batch at offset %d: %w", c.next, errDamaged)
		}
	}
	return nil
}

func (c *chunk) decode(batch []byte, end int64) bool {
	if len(batch) < crcSize || binary.BigEndian.Uint32(batch) != crc32.Checksum(batch[crcSize:], castagnoli) {
		return false
	}
	in := kbin.Reader{Src: batch[crcSize:]}
	first := end - int64(in.Varint())
	for offset := first; offset < end && in.Ok(); offset++ {
		r := storage.Record{Offset: offset, Timestamp: in.Varlong(), Key: in.VarintBytes(), Value: in.VarintBytes()}
		if offset >= c.next {
			c.records = append(c.records, r)
		}
	}
	if first > c.next || !in.Ok() {
		return false
	}
	c.next = end
	return true
}
