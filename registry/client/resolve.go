package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	pb "github.com/schemalog/schemalog/proto/schemalog/v1"
)

// maxResolveItems is the most that one Resolve call takes.
const maxResolveItems = 10_000

// ByID returns the schema with an ID in the default context.
func (c *Client) ByID(ctx context.Context, id int32) (*Schema, error) {
	return c.get(ctx, idKey("", id))
}

// ByIDIn returns the schema with an ID in the context of a subject, such as ":.dev:orders" or ":.dev:".
func (c *Client) ByIDIn(ctx context.Context, subject string, id int32) (*Schema, error) {
	return c.get(ctx, idKey(subject, id))
}

// ByGUID returns the schema with a GUID.
func (c *Client) ByGUID(ctx context.Context, guid string) (*Schema, error) {
	return c.get(ctx, guidKey(guid))
}

// Latest returns a subject's latest version. After the first call it answers
// from memory, which a watch keeps current while the registry can be reached.
func (c *Client) Latest(ctx context.Context, subject string) (*Schema, error) {
	return c.get(ctx, latestKey(subject))
}

// Version returns one version of a subject, even if it is soft-deleted, or the
// latest for 0. It always asks the registry.
func (c *Client) Version(ctx context.Context, subject string, version int32) (*Schema, error) {
	return c.get(ctx, key{byVersion, subject, version})
}

// Preload names the schemas for [Client.Preload].
type Preload struct {
	IDs []int32
	// Context is that of the IDs, such as ":.dev:". Empty is the default one.
	Context string
	GUIDs   []string
	// Subjects each load their latest version, as [Client.Latest] does.
	Subjects []string
}

// Preload fetches schemas and their references in one call, so that later use
// needs no registry. It keeps what it finds, and joins the errors of the rest.
func (c *Client) Preload(ctx context.Context, want Preload) error {
	keys := make([]key, 0, len(want.IDs)+len(want.GUIDs)+len(want.Subjects))
	for _, id := range want.IDs {
		keys = append(keys, idKey(want.Context, id))
	}
	for _, guid := range want.GUIDs {
		keys = append(keys, guidKey(guid))
	}
	for _, subject := range want.Subjects {
		keys = append(keys, latestKey(subject))
	}
	var errs []error
	for _, m := range c.request(slices.DeleteFunc(keys, func(k key) bool { return c.cache.get(k) != nil })) {
		// A failed call gives all its items the same error.
		if _, err := m.wait(ctx); err != nil && (len(errs) == 0 || !errors.Is(err, errs[len(errs)-1])) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (c *Client) get(ctx context.Context, k key) (*Schema, error) {
	if schema := c.cache.get(k); schema != nil {
		return schema, nil
	}
	return c.request([]key{k})[0].wait(ctx)
}

// misses merges concurrent requests: one call is in flight at a time, and what
// is asked for meanwhile goes together in the next.
type misses struct {
	mu       sync.Mutex
	open     map[key]*miss
	queue    []*miss
	fetching bool
}

type miss struct {
	key    key
	done   chan struct{}
	schema *Schema
	err    error
}

func (m *miss) wait(ctx context.Context) (*Schema, error) {
	select {
	case <-m.done:
		return m.schema, m.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *Client) request(keys []key) []*miss {
	ms := &c.misses
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if ms.open == nil {
		ms.open = make(map[key]*miss, len(keys))
	}
	waiting := make([]*miss, len(keys))
	for i, k := range keys {
		if waiting[i] = ms.open[k]; waiting[i] == nil {
			waiting[i] = &miss{key: k, done: make(chan struct{})}
			ms.open[k] = waiting[i]
			ms.queue = append(ms.queue, waiting[i])
		}
	}
	if !ms.fetching && len(ms.queue) > 0 {
		ms.fetching = true
		go c.fetchQueue()
	}
	return waiting
}

// fetchQueue runs for the client, not for a caller, so one that gives up fails no other.
func (c *Client) fetchQueue() {
	for batch := c.misses.take(); len(batch) > 0; batch = c.misses.take() {
		for len(batch) > 0 {
			answered := c.fetch(batch)
			c.misses.finish(batch[:answered])
			batch = batch[answered:]
		}
	}
}

// take removes what fits one call, whose IDs share a context, in the order of its results.
func (ms *misses) take() []*miss {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	var batch, rest []*miss
	var firstID *miss
	for _, m := range ms.queue {
		if m.key.kind == byID {
			firstID = cmp.Or(firstID, m)
		}
		if len(batch) == maxResolveItems || m.key.kind == byID && m.key.name != firstID.key.name {
			rest = append(rest, m)
		} else {
			batch = append(batch, m)
		}
	}
	ms.queue, ms.fetching = rest, len(batch) > 0
	slices.SortStableFunc(batch, func(a, b *miss) int { return cmp.Compare(a.key.kind, b.key.kind) })
	return batch
}

func (ms *misses) finish(batch []*miss) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	for _, m := range batch {
		delete(ms.open, m.key)
		close(m.done)
	}
}

// fetch makes one call, and returns how many of the misses it settled.
func (c *Client) fetch(batch []*miss) int {
	reply, err := c.api.Resolve(c.life, resolveRequest(batch), prompt{})
	results := reply.GetResults()
	if err == nil && (len(results) == 0 || len(results) > len(batch)) {
		err = fmt.Errorf("the registry answered %d items with %d results", len(batch), len(results))
	}
	if err != nil {
		err = AsError(err)
		for _, m := range batch {
			m.err = err
		}
		return len(batch)
	}
	for i, result := range results {
		c.settle(batch[i], result, reply)
	}
	return len(results)
}

func (c *Client) settle(m *miss, result *pb.Resolved, reply *pb.ResolveResponse) {
	if result.GetError() != nil {
		m.err = registryError(result.GetError())
		if m.key.kind == byLatest && errors.Is(m.err, ErrPermanent) {
			c.cache.forgetLatest(m.key.name)
		}
		return
	}
	m.schema = resolvedSchema(result, reply.GetReferences())
	c.cache.put(m.key, m.schema, reply.GetPosition())
	if m.key.kind == byLatest {
		c.followOnce.Do(func() {
			go c.followChanges(reply.GetPosition())
			go c.refreshLatest()
		})
	}
}

func resolveRequest(batch []*miss) *pb.ResolveRequest {
	request := &pb.ResolveRequest{}
	for _, m := range batch {
		switch k := m.key; k.kind {
		case byID:
			request.Ids, request.Subject = append(request.Ids, k.number), k.name
		case byGUID:
			request.Guids = append(request.Guids, validText(k.name))
		case byLatest:
			request.Subjects = append(request.Subjects, validText(k.name))
		case byVersion:
			request.Versions = append(request.Versions, &pb.SubjectVersion{Subject: validText(k.name), Version: k.number})
		}
	}
	return request
}

// validText keeps one caller's bad bytes from failing a call that others share.
func validText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }
