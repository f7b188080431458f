// Package registry holds a registry's state and decides what a request does to its log.
//
// It performs no I/O. Only [Builder.Apply] changes state, and a [State] never
// changes once published, so readers need no lock. A write is a [Command]; its
// [Proposal] returns the records for the caller to append. Reads go through a [View].
package registry

import (
	"sync"
	"sync/atomic"

	"github.com/schemalog/schemalog/compat"
)

// The limits on one schema.
const (
	// MaxSchemaBytes bounds a submitted text. What is stored must also fit one batch of the log.
	MaxSchemaBytes = 8 << 20
	// MaxReferences bounds the direct and indirect references of a schema,
	// MaxReferenceDepth their longest chain, and MaxReferencedBytes their texts together.
	MaxReferences      = 1000
	MaxReferenceDepth  = 100
	MaxReferencedBytes = 16 << 20
	// MaxSubjectBytes bounds the name of a new subject or scope.
	MaxSubjectBytes = 4096
)

// The caches' sizes, which are added again for every idsPerCacheScale IDs.
const (
	idsPerCacheScale, maxCacheScale = 250_000, 5

	parsedCacheBytes  = 40 << 20
	sharingCacheBytes = 8 << 20
	// submittedCacheBytes is small, since few of its trees are used again and the collector walks them all.
	submittedCacheBytes = 8 << 20
	summaryCacheBytes   = 24 << 20
	fieldCacheBytes     = 24 << 20
)

// Settings are the server's defaults. They are not in the log, so every
// replica needs the same. The zero value is the default.
type Settings struct {
	// Level applies where no config names one. Empty means BACKWARD.
	Level compat.Level
	// ConfluentVerdicts turns off the refusals that Confluent does not make.
	ConfluentVerdicts bool
	// ValidateFields is the default of the config field validateFields, and
	// SkipNewSchemaValidation the opposite of that of validateNewSchemas.
	ValidateFields          bool
	SkipNewSchemaValidation bool
	// FixedModes refuses every change of mode.
	FixedModes bool
	// RejectEmptySubject refuses a subject that names only a context.
	RejectEmptySubject bool
}

// An Engine holds the settings and the caches that all of a registry's states
// share. The caches are keyed by content, so no write can make them wrong.
type Engine struct {
	settings Settings
	// parsed has the trees of stored texts, and submitted those of requests.
	parsed, submitted *cache[parsed]
	// sharing has, for a list of references, a format that has parsed them already.
	sharing   *cache[compat.Format]
	summaries *cache[summary]
	// fieldNames serves searches; it has the names in a text, between NUL bytes.
	fieldNames *cache[string]
	cacheScale atomic.Int64
	// copying serializes copies of a state, since copying a tree writes to it.
	copying sync.Mutex
}

// NewEngine returns an engine with empty caches.
func NewEngine(settings Settings) *Engine {
	if settings.Level == "" {
		settings.Level = compat.Backward
	}
	e := &Engine{settings: settings}
	e.parsed = newCache[parsed](parsedCacheBytes, &e.cacheScale)
	e.submitted = newCache[parsed](submittedCacheBytes, &e.cacheScale)
	e.sharing = newCache[compat.Format](sharingCacheBytes, &e.cacheScale)
	e.summaries = newCache[summary](summaryCacheBytes, &e.cacheScale)
	e.fieldNames = newCache[string](fieldCacheBytes, &e.cacheScale)
	return e
}

// fitCaches lets the caches grow with the registry. One that is smaller than
// a pass over a history or over all subjects is of no use to that pass.
func (e *Engine) fitCaches(ids int) {
	e.cacheScale.Store(int64(min(1+ids/idsPerCacheScale, maxCacheScale)))
}

// Settings returns the settings in force.
func (e *Engine) Settings() Settings { return e.settings }

// CacheBytes estimates the memory in each cache, by its name.
func (e *Engine) CacheBytes() map[string]int {
	return map[string]int{"parsed": e.parsed.bytes() + e.submitted.bytes() + e.sharing.bytes(), "texts": e.summaries.bytes(), "fields": e.fieldNames.bytes()}
}
