package registry

import (
	"strings"
	"unicode"

	"github.com/schemalog/schemalog/storage/record"
)

func (r *ResourceRequest) check(dryRun bool) error {
	const nameRule = "use from 1 to 256 letters, digits, _ and -"
	switch {
	case !isPlainName(r.Name):
		return invalidAssociation("resourceName", nameRule)
	case !isPlainName(r.Namespace):
		return invalidAssociation("resourceNamespace", nameRule)
	case r.ID == "" && !dryRun || strings.ContainsFunc(r.ID, unicode.IsControl):
		return invalidAssociation("resourceId", "give the topic's ID")
	case r.Type != "" && r.Type != TopicResource:
		return invalidAssociation("resourceType", `the only type is "topic"`)
	case len(r.Associations) == 0:
		return invalidAssociation("associations", "name at least one")
	}
	for _, a := range r.Associations {
		if a.Type != "" && a.Type != "key" && a.Type != "value" {
			return invalidAssociation("associationType", `use "key" or "value"`)
		}
		if a.Subject != nil && (record.Canonical(*a.Subject) == "" || strings.ContainsFunc(*a.Subject, unicode.IsControl)) {
			return invalidAssociation("subject", "give a name without control characters, or leave it out")
		}
	}
	return nil
}

// applyDefaults completes a new association. One that brings its schema owns its subject.
func (w *wish) applyDefaults(create bool) error {
	if w.Schema != nil {
		if valueOr(w.Frozen, create) != create {
			return invalidAssociation("frozen", "with a schema, a created association is frozen and an upserted one is not; leave it out")
		}
		if w.Frozen = &create; w.Lifecycle == "" {
			w.Lifecycle = record.Strong
		}
	}
	if w.Frozen = new(valueOr(w.Frozen, false)); w.Lifecycle == "" {
		w.Lifecycle = record.Weak
	}
	return nil
}

func (w *wish) checkShape() error {
	frozen := valueOr(w.Frozen, false)
	switch weak := w.lifecycle() == record.Weak; {
	case weak && w.Schema != nil:
		return invalidAssociation("lifecycle", "an association that brings a schema must be STRONG")
	case weak && frozen:
		return invalidAssociation("frozen", "only a STRONG association can be frozen")
	case weak && w.subject == w.derived:
		return invalidAssociation("subject", "a WEAK association must name a subject other than "+w.derived)
	case (frozen || w.existing != nil && w.existing.Frozen) && w.subject != w.derived:
		return invalidAssociation("subject", "the subject of a frozen association is "+w.derived)
	}
	return nil
}

func (w *wish) checkAgainstExisting(t *txn, upsert bool) error {
	switch {
	case w.existing == nil:
		return w.checkFreezable(t, upsert)
	case !upsert:
		same := w.unchanged()
		if same && w.Schema != nil {
			var err error
			if same, err = w.schemaIsRegistered(t); err != nil {
				return err
			}
		}
		if !same {
			return Errorf(CodeResourceAssociated, "The %s of topic %q already has another association; update it with PUT.", w.Type, w.existing.Name)
		}
	case w.subject != w.existing.Subject:
		return invalidAssociation("subject", "it cannot change; delete the association and create another")
	case valueOr(w.Frozen, w.existing.Frozen) != w.existing.Frozen:
		return invalidAssociation("frozen", "it cannot change; delete the association and create another")
	case w.existing.Frozen && !w.unchanged():
		return frozenAssociation(w.existing)
	}
	return nil
}

// checkFreezable lets a frozen association start only with its subject.
func (w *wish) checkFreezable(t *txn, upsert bool) error {
	if !*w.Frozen || t.ModeInScope(w.subject) == record.Import {
		return nil
	}
	if w.Schema == nil && !upsert {
		return invalidAssociation("schema", "a frozen association needs its first schema")
	}
	latest := t.Version(w.subject, Latest, false)
	if latest == nil {
		return nil
	}
	if w.Schema != nil && latest.Number == 1 {
		if same, err := w.schemaIsRegistered(t); same || err != nil {
			return err
		}
	}
	return invalidAssociation("frozen", "the subject already has other schemas")
}

func (w *wish) schemaIsRegistered(t *txn) (bool, error) {
	d, err := newDraft(w.subject, w.Schema, w.Normalize)
	if err != nil {
		return false, err
	}
	found, err := t.work.lookUp(t.State, d, false)
	return found != nil, err
}

func (w *wish) checkSubject(s *State) error {
	if w.Schema == nil && s.Version(w.subject, Latest, false) == nil {
		return Errorf(CodeNoLiveVersion, "Subject %q has no live version; register a schema first.", w.subject)
	}
	for _, other := range s.associationsOf(AssociationQuery{Subject: w.subject}) {
		switch {
		case other == w.existing:
		case w.lifecycle() == record.Strong:
			return Errorf(CodeSubjectAssociated, "Subject %q is associated with another topic, so a STRONG association cannot own it.", w.subject)
		case other.Lifecycle == record.Strong:
			return Errorf(CodeSubjectOwned, "A STRONG association owns subject %q, so it cannot be shared.", w.subject)
		}
	}
	return nil
}

func frozenAssociation(a *Association) error {
	return Errorf(CodeAssociationFrozen, "The %s association of subject %q is frozen; it can only be deleted, with cascadeLifecycle=true.", a.AssociationType, a.Subject)
}
