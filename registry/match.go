package registry

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/storage/record"
)

// A Request is a submitted schema, spelled as the REST API has it.
type Request struct {
	Schema string `json:"schema,omitempty"`
	// Type is AVRO if empty.
	Type       string             `json:"schemaType,omitempty"`
	References []record.Reference `json:"references,omitempty"`
	Metadata   *record.Metadata   `json:"metadata,omitzero"`
	RuleSet    *record.RuleSet    `json:"ruleSet,omitzero"`
	// Version and ID are fixed by an import. Outside one, a positive Version
	// must be the next, and any but 0 is recorded in the metadata.
	Version *int32 `json:"version,omitzero"`
	ID      *int32 `json:"id,omitzero"`

	TagsToAdd     []compat.EntityTags `json:"schemaTagsToAdd,omitempty"`
	TagsToRemove  []compat.EntityTags `json:"schemaTagsToRemove,omitempty"`
	PropagateTags bool                `json:"propagateSchemaTags,omitzero"`
}

// A draft is a request on its way to becoming a version.
type draft struct {
	record.Content
	subject string
	// version is 0 and id negative where the request leaves them open.
	version, id int32
	normalize   bool
}

func newDraft(subject string, r *Request, normalize bool) (draft, error) {
	if len(r.Schema) > MaxSchemaBytes {
		return draft{}, Errorf(CodeTooLarge, "The schema has %d bytes and the limit is %d; split it with references.", len(r.Schema), MaxSchemaBytes)
	}
	return draft{
		Type: cmp.Or(r.Type, string(compat.Avro)), Text: r.Schema, References: r.References,
		Metadata: r.Metadata.Tidy(), RuleSet: r.RuleSet.Tidy(),
		subject: subject, version: valueOr(r.Version, 0), id: valueOr(r.ID, -1), normalize: normalize,
	}, nil
}

func valueOr[T any](pointer *T, fallback T) T {
	if pointer == nil {
		return fallback
	}
	return *pointer
}

func (d *draft) blank() bool { return strings.TrimSpace(d.Text) == "" }

func (d *draft) source(s *State, includeDeleted bool) (source, error) {
	src, err := s.newSource(d.subject, &d.Content, digestOf(d.Text), includeDeleted)
	src.submitted = true
	return src, err
}

func (s *State) printingFor(d *draft, config *record.Config) printing {
	return printing{
		validate:       !importing(s.ModeInScope(d.subject)),
		validateFields: valueOr(config.ValidateFields, s.engine.settings.ValidateFields),
		normalize:      d.normalize,
	}
}

// A search says which versions of a draft's subject may match it.
type search struct {
	includeDeleted bool
	// latestOnly tries the latest version, and only by equivalence.
	latestOnly bool
	// id, unless nil, is the ID that a match must have.
	id *int32
}

// match finds the version that a draft is: the newest with the same content,
// which is exact, or else the newest equivalent one.
func (w *work) match(s *State, d *draft, config *record.Config, within search) (v *Version, exact bool, err error) {
	if d.blank() {
		return nil, false, nil
	}
	src, err := d.source(s, true)
	if err != nil {
		return nil, false, err
	}
	wanted, err := w.summarize(&src, s.printingFor(d, config))
	if err != nil {
		return nil, false, err
	}
	references, versions := src.storedReferences(d.normalize), s.Versions(d.subject)
	if within.latestOnly {
		live := s.LiveVersions(d.subject)
		versions = live[max(0, len(live)-1):]
	}
	eligible := func(v *Version) bool {
		return (within.includeDeleted || !v.Deleted) && (within.id == nil || *within.id == v.ID) &&
			v.Type == d.Type && v.RuleSet.Equal(d.RuleSet)
	}
	for _, v := range slices.Backward(versions) {
		if v.textDigest == wanted.text && eligible(v) && slices.Equal(v.References, references) && v.Metadata.Equal(d.Metadata) {
			return v, !within.latestOnly, nil
		}
	}
	for _, v := range slices.Backward(versions) {
		if eligible(v) && (len(references) == 0 || slices.Equal(v.References, references)) &&
			metadataMatches(d.Metadata, v) && w.hasFingerprint(s, v, wanted.fingerprint) {
			return v, false, nil
		}
	}
	return nil, false, nil
}

// hasFingerprint is false for a stored schema that cannot be parsed.
func (w *work) hasFingerprint(s *State, v *Version, fingerprint [16]byte) bool {
	src, err := s.sourceOf(v)
	if err != nil {
		return false
	}
	stored, err := w.summarize(&src, printing{})
	return err == nil && stored.fingerprint == fingerprint
}

// metadataMatches compares metadata, where one side may lack confluent:version.
func metadataMatches(wanted *record.Metadata, v *Version) bool {
	wantedNumber, wantedHas := versionProperty(wanted)
	_, storedHas := versionProperty(v.Metadata)
	if wantedHas == storedHas {
		return wanted.Equal(v.Metadata)
	}
	return (storedHas || wantedNumber == v.Number) && withoutVersion(wanted).Equal(withoutVersion(v.Metadata))
}

func versionProperty(m *record.Metadata) (int32, bool) {
	text, ok := m.Property(versionKey)
	if !ok {
		return 0, false
	}
	number, err := strconv.ParseInt(text, 10, 32)
	return int32(number), err == nil
}

// lookUp matches a draft as it is, and then with what a registration would merge in.
func (w *work) lookUp(s *State, d draft, includeDeleted bool) (*Schema, error) {
	config, within := s.ConfigInScope(d.subject), search{includeDeleted: includeDeleted}
	v, exact, err := w.match(s, &d, &config, within)
	if v == nil && err == nil {
		if latest := s.Version(d.subject, Latest, false); latest != nil && d.inherit(&config, latest) {
			v, exact, err = w.match(s, &d, &config, within)
		}
	}
	if v == nil {
		return nil, err
	}
	return new(v.answer(!exact)), nil
}
