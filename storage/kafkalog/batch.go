package kafkalog

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/schemalog/schemalog/storage"
)

// Positions in a record batch's header. Its length and its CRC each cover what follows them.
const (
	lengthAt = 8
	crcAt    = 17
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// appendBatch encodes the records as one uncompressed batch into the empty dst.
func appendBatch(dst []byte, records []storage.Record, t term, sequence int32, now int64) []byte {
	header := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1,
		Magic:                2,
		LastOffsetDelta:      int32(len(records) - 1),
		NumRecords:           int32(len(records)),
		FirstTimestamp:       cmp.Or(records[0].Timestamp, now),
		MaxTimestamp:         -1,
		ProducerID:           t.producer,
		ProducerEpoch:        t.epoch,
		FirstSequence:        sequence,
	}
	if t == noTerm {
		header.FirstSequence = -1
	}
	for _, r := range records {
		header.MaxTimestamp = max(header.MaxTimestamp, cmp.Or(r.Timestamp, now))
	}
	dst = header.AppendTo(dst)
	for i, r := range records {
		record := kmsg.Record{
			TimestampDelta64: cmp.Or(r.Timestamp, now) - header.FirstTimestamp,
			OffsetDelta:      int32(i),
			Key:              r.Key,
			Value:            r.Value,
		}
		const attributesAndHeaderCount = 2
		record.Length = int32(attributesAndHeaderCount + kbin.VarlongLen(record.TimestampDelta64) +
			kbin.VarintLen(record.OffsetDelta) + varintBytesLen(r.Key) + varintBytesLen(r.Value))
		dst = record.AppendTo(dst)
	}
	binary.BigEndian.PutUint32(dst[lengthAt:], uint32(len(dst)-lengthAt-4))
	binary.BigEndian.PutUint32(dst[crcAt:], crc32.Checksum(dst[crcAt+4:], castagnoli))
	return dst
}

// varintBytesLen holds for nil too: -1 and 0 each take one byte.
func varintBytesLen(b []byte) int { return kbin.VarintLen(int32(len(b))) + len(b) }
