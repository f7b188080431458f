package registry

import (
	"slices"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/storage/record"
)

// A Reply is what a command answers. Which fields are set depends on the operation.
type Reply struct {
	Schema *Schema `json:"schema,omitzero"`
	// Versions are those deleted or withdrawn, ascending.
	Versions  []int32          `json:"versions,omitempty"`
	Config    *record.Config   `json:"config,omitzero"`
	Mode      record.Mode      `json:"mode,omitempty"`
	Resources []ResourceResult `json:"resources,omitempty"`
	Steps     []Step           `json:"steps,omitempty"`
	// Unfinished means that the work did not fit one batch: send the command again for the rest.
	Unfinished bool `json:"unfinished,omitzero"`
}

// A Schema is a version as an answer shows it.
type Schema struct {
	Subject string `json:"subject"`
	Version int32  `json:"version"`
	ID      int32  `json:"id"`
	*record.Content
	// Stored means that Timestamp and Deleted are shown. Confluent shows them
	// only in answers that it builds from a stored record.
	Stored    bool  `json:"stored,omitzero"`
	Timestamp int64 `json:"ts,omitzero"`
	Deleted   bool  `json:"deleted,omitzero"`

	// These are filled in on request.
	Tags         []compat.EntityTags `json:"-"`
	Aliases      []string            `json:"-"`
	Associations []*Association      `json:"-"`
}

// Schema is the version as a read shows it.
func (v *Version) Schema() Schema { return v.answer(true) }

func (v *Version) answer(stored bool) Schema {
	return Schema{Subject: v.Subject, Version: v.Number, ID: v.ID, Content: v.Content, Stored: stored, Timestamp: v.Timestamp, Deleted: v.Deleted}
}

// mapSchemas returns a copy of the reply in which edit has seen each schema.
func (r Reply) mapSchemas(edit func(*Schema)) Reply {
	editCopy(&r.Schema, edit)
	r.Steps, r.Resources = slices.Clone(r.Steps), slices.Clone(r.Resources)
	for i := range r.Steps {
		editCopy(&r.Steps[i].Schema, edit)
	}
	for i := range r.Resources {
		editCopy(&r.Resources[i].Resource, func(resource *Resource) {
			resource.Associations = slices.Clone(resource.Associations)
			for j := range resource.Associations {
				editCopy(&resource.Associations[j].Schema, edit)
			}
		})
	}
	return r
}
