package web

import (
	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

// Each change has a page that says what will happen, whose form then makes it.

type levelPage struct {
	subjectFrame
	Violations registry.Violations
}

// Weakens reports whether the new level gives up something that the present one promises.
func (p levelPage) Weakens() bool {
	return !p.Violations.Level.Covers(compat.Level(p.Settings.Config.Level))
}

func (v *visit) askLevel() (err error) {
	var page levelPage
	if page.subjectFrame, err = v.subject("subject/settings"); err != nil {
		return err
	}
	if page.Violations, err = v.session.Violations(v.r.Context(), page.Subject, compat.Level(v.param("level"))); err != nil {
		return err
	}
	return show(v, "level", page)
}

func (v *visit) setLevel() error {
	name := v.param("name")
	if registry.IsContext(name) {
		return registry.Errorf(registry.CodeBadRequest, "Name the subject whose level is to change.")
	}
	view, err := v.session.FreshView(v.r.Context())
	if err != nil {
		return err
	}
	change := view.LevelStep(record.Canonical(name), registry.SetTo(v.param("level")))
	return v.done(registry.Command{SetConfig: change}, func(registry.Reply) string { return link("subject/settings", "name", name, "done", "level") })
}

func (v *visit) askRollback() (err error) {
	var page struct {
		subjectFrame
		Preview registry.RollbackPreview
	}
	if page.subjectFrame, err = v.subject("subject/versions"); err != nil {
		return err
	}
	to, err := v.version("to", 0)
	if err != nil {
		return err
	}
	if page.Preview, err = v.session.PreviewRollback(v.r.Context(), page.Subject, to); err != nil {
		return err
	}
	return show(v, "rollback", page)
}

func (v *visit) rollback() (err error) {
	rollback := &registry.Rollback{Subject: v.param("name")}
	if rollback.To, err = v.version("to", 0); err != nil {
		return err
	}
	if rollback.Latest, err = v.version("latest", 0); err != nil {
		return err
	}
	return v.done(registry.Command{Rollback: rollback}, func(registry.Reply) string {
		return link("subject/versions", "name", rollback.Subject, "done", "rollback")
	})
}

func (v *visit) askRelease() error {
	page, err := v.subject("subject/settings")
	if err != nil {
		return err
	}
	return show(v, "release", page)
}

func (v *visit) release() error {
	return v.done(registry.Command{Release: &registry.Release{Subject: v.param("name")}}, func(registry.Reply) string {
		return link("subject/timeline", "name", v.param("name"), "done", "release")
	})
}

type deletePage struct {
	subjectFrame
	// Version is 0 for the whole subject.
	Version   int32
	Permanent bool
	// Affected counts the versions that would go, unless there is a Refusal.
	Affected int
	Refusal  error
}

func (v *visit) deletion() (page deletePage, command registry.Command, err error) {
	name := v.param("name")
	page.Permanent = v.param("permanent") == "true"
	if page.Version, err = v.version("version", 0); page.Version == 0 {
		return page, registry.Command{DeleteSubject: &registry.DeleteSubject{Subject: name, Permanent: page.Permanent}}, err
	}
	return page, registry.Command{DeleteVersion: &registry.DeleteVersion{Subject: name, Version: page.Version, Permanent: page.Permanent}}, err
}

func (v *visit) askDelete() error {
	page, command, err := v.deletion()
	if err != nil {
		return err
	}
	if page.subjectFrame, err = v.subject("subject/settings"); err != nil {
		return err
	}
	reply, refusal := v.session.Preview(v.r.Context(), command)
	if page.Affected, page.Refusal = len(reply.Versions), refusal; reply.Unfinished {
		page.Affected = len(page.Versions)
	}
	if page.Version == registry.Latest && refusal == nil {
		page.Version = reply.Versions[0]
	}
	return show(v, "delete", page)
}

func (v *visit) delete() error {
	_, command, err := v.deletion()
	if err != nil {
		return err
	}
	return v.done(command, func(registry.Reply) string {
		return link("subject/timeline", "name", v.param("name"), "done", "deleted")
	})
}
