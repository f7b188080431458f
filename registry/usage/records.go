package usage

import (
	"encoding/json/jsontext"
	"encoding/json/v2"

	"github.com/twmb/franz-go/pkg/kgo"
)

// formatVersion is in each key, so that no version's records or tombstones touch another's.
const formatVersion = 1

type recordKey struct {
	V      int    `json:"v"`
	Caller Caller `json:"caller"`
	Fact   fact   `json:"use"`
}

type recordValue struct {
	Seen        int64        `json:"seen"`
	Declaration *Declaration `json:"reader,omitzero"`
}

// A client's name may be any bytes.
var lenient = jsontext.AllowInvalidUTF8(true)

// maxRetractions bounds the tombstones that wait. The topic's retention removes what they would have.
const maxRetractions = 10_000

// An outbox is what the topic has yet to hear. It takes nothing while it is not open.
type outbox struct {
	open    bool
	problem string
	fresh   map[*entry]struct{}
	gone    []recordKey
}

func (o *outbox) offer(e *entry) {
	// A reader's time orders it among the application's other schemas, so it is always passed on.
	if o.open && (e.seen-e.shared >= sharedResolution.Milliseconds() || e.declaration != nil && e.seen > e.shared) {
		o.fresh[e] = struct{}{}
	}
}

func (o *outbox) retract(e *entry) {
	if o.open && e.shared != 0 && len(o.gone) < maxRetractions {
		o.gone = append(o.gone, e.key())
	}
}

func (e *entry) key() recordKey { return recordKey{formatVersion, e.owner.caller, e.fact} }

// open starts the outbox with all that the topic was not found to have.
func (t *Tracker) open() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.outbox = outbox{open: true, fresh: map[*entry]struct{}{}}
	t.table.entries.Scan(func(e *entry) bool {
		t.outbox.offer(e)
		return true
	})
}

// close also forgets what the topic has, since it may be another when it comes back.
func (t *Tracker) close(problem string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.outbox = outbox{problem: problem}
	t.table.entries.Scan(func(e *entry) bool {
		e.shared = 0
		return true
	})
}

// A message is a record before it is encoded. A tombstone has no value.
type message struct {
	key   recordKey
	value *recordValue
}

// take empties the outbox of up to limit records, tombstones first.
func (t *Tracker) take(limit int) []*kgo.Record {
	var messages []message
	t.mu.Lock()
	o := &t.outbox
	for ; len(o.gone) > 0 && len(messages) < limit; o.gone = o.gone[1:] {
		if key := o.gone[0]; t.table.find(key.Caller, key.Fact) == nil {
			messages = append(messages, message{key: key})
		}
	}
	bytes := 0
	for e := range o.fresh {
		if len(messages) >= limit || bytes > limit*entryBytes*2 {
			break
		}
		delete(o.fresh, e)
		e.shared, bytes = e.seen, bytes+e.bytes()
		messages = append(messages, message{e.key(), &recordValue{e.seen, e.declaration}})
	}
	t.mu.Unlock()

	records := make([]*kgo.Record, len(messages))
	for i, m := range messages {
		// These types always encode.
		records[i] = new(kgo.Record)
		if records[i].Key, _ = json.Marshal(&m.key, lenient); m.value != nil {
			records[i].Value, _ = json.Marshal(m.value, lenient)
		}
	}
	return records
}

// hear takes in a record of the topic. It passes over one of another format.
func (t *Tracker) hear(r *kgo.Record) {
	var (
		key   recordKey
		value recordValue
	)
	if json.Unmarshal(r.Key, &key, lenient) != nil || key.V != formatVersion ||
		r.Value != nil && (json.Unmarshal(r.Value, &value, lenient) != nil || value.Seen < t.horizon()) {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.Value == nil {
		t.forgot = true
		if e := t.table.find(key.Caller, key.Fact); e != nil && e.seen < r.Timestamp.UnixMilli() {
			t.drop(e)
		} else if e != nil {
			e.shared = 0
			t.outbox.offer(e)
		}
		return
	}
	e := t.table.touch(key.Caller, key.Fact, value.Declaration, value.Seen)
	e.shared, t.since = max(e.shared, value.Seen), min(t.since, value.Seen)
	for gone := t.table.surplus(e.owner); gone != nil; gone = t.table.surplus(e.owner) {
		t.drop(gone)
		t.forgot = true
	}
}
