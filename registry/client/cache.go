package client

import (
	"strings"
	"sync"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
)

// keyKind follows the order of a Resolve call's results.
type keyKind uint8

const (
	byID keyKind = iota
	byGUID
	byLatest
	byVersion
)

// A key names a schema. Name is the context of an ID, a GUID or a subject.
type key struct {
	kind   keyKind
	name   string
	number int32
}

func idKey(subject string, id int32) key { return key{byID, contextOf(subject), id} }
func guidKey(guid string) key            { return key{kind: byGUID, name: strings.ToLower(guid)} }
func latestKey(subject string) key {
	return key{kind: byLatest, name: strings.TrimPrefix(subject, ":.:")}
}

// cache holds what a client knows.
type cache struct {
	mu sync.RWMutex
	// fixed holds the answers that do not change, up to limit bytes.
	fixed        map[key]*Schema
	bytes, limit int
	logID        string

	latest map[string]*latestEntry
	// watched is how far the watch has come.
	watched *pb.Position
	// outdated wakes whoever refreshes latest.
	outdated chan struct{}
}

// A latestEntry is out of date while it was read before the position that it needs.
type latestEntry struct {
	schema       *Schema
	read, needed *pb.Position
}

func behind(a, b *pb.Position) bool {
	return b != nil && (a.GetLogId() != b.GetLogId() || a.GetOffset() < b.GetOffset())
}

func newCache(limit int) *cache {
	return &cache{fixed: map[key]*Schema{}, limit: limit, latest: map[string]*latestEntry{}, outdated: make(chan struct{}, 1)}
}

func (c *cache) get(k key) *Schema {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if k.kind != byLatest {
		return c.fixed[k]
	}
	if entry := c.latest[k.name]; entry != nil {
		return entry.schema
	}
	return nil
}

// put keeps a schema that was read at a position, under k and under its ID and GUID.
func (c *cache) put(k key, schema *Schema, at *pb.Position) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.logID != at.GetLogId() {
		// In another log the same ID may mean another schema.
		clear(c.fixed)
		c.logID, c.bytes = at.GetLogId(), 0
	}
	c.putFixed(guidKey(schema.GUID), schema)
	switch k.kind {
	case byID:
		c.putFixed(k, schema)
	case byLatest:
		c.putLatest(k.name, schema, at)
		fallthrough
	case byVersion:
		// A version's number is not kept: a permanent delete frees it.
		c.putFixed(idKey(schema.Subject, schema.ID), schema)
	}
}

func (c *cache) putFixed(k key, schema *Schema) {
	if _, known := c.fixed[k]; known {
		return
	}
	c.bytes += schema.size()
	for other, evicted := range c.fixed {
		if c.bytes <= c.limit {
			break
		}
		c.bytes -= evicted.size()
		delete(c.fixed, other)
	}
	c.fixed[k] = schema
}

func (c *cache) putLatest(subject string, schema *Schema, at *pb.Position) {
	entry := c.latest[subject]
	switch {
	case entry == nil:
		// The watch may have passed a change while this answer was on its way.
		entry = &latestEntry{needed: c.watched}
		c.latest[subject] = entry
	case at.GetLogId() == entry.read.GetLogId() && behind(at, entry.read):
		return // from a replica that lags
	}
	entry.schema, entry.read = schema, at
	if behind(at, entry.needed) {
		c.wake()
	}
}

func (c *cache) forgetLatest(subject string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.latest, subject)
}

// note marks the latest versions that a watch's response may have changed.
func (c *cache) note(response *pb.WatchResponse) {
	changed := make(map[string]bool, len(response.GetEvents()))
	for _, event := range response.GetEvents() {
		changed[event.GetSubject()] = true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watched = response.GetPosition()
	for subject, entry := range c.latest {
		// The two names differ for an alias.
		if response.GetRestartReason() != "" || changed[subject] || changed[entry.schema.Subject] {
			entry.needed = c.watched
			c.wake()
		}
	}
}

func (c *cache) wake() {
	select {
	case c.outdated <- struct{}{}:
	default:
	}
}

func (c *cache) outdatedKeys() []key {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var keys []key
	for subject, entry := range c.latest {
		if behind(entry.read, entry.needed) {
			keys = append(keys, latestKey(subject))
		}
	}
	return keys
}
