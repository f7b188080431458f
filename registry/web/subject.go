package web

import (
	"cmp"
	"html/template"
	"slices"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/node"
	"github.com/schemalog/schemalog/registry/usage"
)

// A subjectFrame is the head of each of a subject's pages.
type subjectFrame struct {
	frame
	node.History
	Tab      string
	Settings node.Settings
	// Latest is the latest live version or, if there is none, the last. It is nil if only a hold is left.
	Latest *registry.Version
	// These say which forms to offer. The node decides again when one is sent.
	MayWrite, MayDelete, MayConfigure bool
}

type tab struct{ Page, Name string }

// Tabs lists a subject's pages.
func (subjectFrame) Tabs() []tab {
	return []tab{
		{"subject", "Schema"}, {"subject/versions", "Versions"}, {"subject/diff", "Compare"}, {"subject/grid", "Who reads whom"},
		{"subject/references", "References"}, {"subject/usage", "Usage"}, {"subject/timeline", "Timeline"}, {"subject/settings", "Settings"},
	}
}

func (v *visit) subject(page string) (f subjectFrame, err error) {
	if f.History, err = v.session.History(v.r.Context(), v.param("name")); err != nil {
		return f, err
	}
	if f.Settings, err = v.session.Settings(v.r.Context(), f.Subject); err != nil {
		return f, err
	}
	f.frame, f.Tab = v.frame("find", f.Subject), page
	for _, version := range f.Versions {
		if f.Latest == nil || f.Latest.Deleted || !version.Deleted {
			f.Latest = version
		}
	}
	may := func(access registry.Access) bool { return v.session.May(access, f.Subject) }
	f.MayWrite, f.MayDelete, f.MayConfigure = may(registry.AccessWrite), may(registry.AccessDelete), may(registry.AccessConfig)
	return f, nil
}

// chosen returns the place among the subject's versions of the one that a parameter names, or else of the latest.
func (v *visit) chosen(f *subjectFrame, parameter string) (int, error) {
	number, err := v.version(parameter, registry.Latest)
	if err != nil {
		return 0, err
	}
	if number == registry.Latest && f.Latest != nil {
		number = f.Latest.Number
	}
	place := slices.IndexFunc(f.Versions, func(version *registry.Version) bool { return version.Number == number })
	if place < 0 {
		return 0, registry.Errorf(registry.CodeVersionNotFound, "Subject %q has no such version.", f.Subject)
	}
	return place, nil
}

type schemaPage struct {
	subjectFrame
	Version *registry.Version
	// Near are the versions around it, newest first.
	Near     []*registry.Version
	Fields   []compat.Field
	NoFields error
	Text     template.HTML
}

func (v *visit) schema() (err error) {
	var page schemaPage
	if page.subjectFrame, err = v.subject("subject"); err != nil {
		return err
	}
	if page.Latest == nil {
		return v.settings()
	}
	place, err := v.chosen(&page.subjectFrame, "version")
	if err != nil {
		return err
	}
	view, err := v.session.View()
	if err != nil {
		return err
	}
	const around = 5
	page.Version, page.Near = page.Versions[place], newestFirst(page.Versions[max(0, place-around):min(place+around+1, len(page.Versions))])
	page.Fields, page.NoFields = view.Outline(page.Version)
	page.Text = highlight(readable(page.Version.Content))
	return show(v, "schema", page)
}

func newestFirst(versions []*registry.Version) []*registry.Version {
	versions = slices.Clone(versions)
	slices.Reverse(versions)
	return versions
}

type versionsPage struct {
	subjectFrame
	Page []*registry.Version
	// Next is how many versions come before the next page, or 0.
	Next int
}

func (v *visit) versions() (err error) {
	var page versionsPage
	if page.subjectFrame, err = v.subject("subject/versions"); err != nil {
		return err
	}
	skip := int(min(v.position("skip"), int64(len(page.Versions))))
	if page.Page = newestFirst(page.Versions)[skip:]; len(page.Page) > pageRows {
		page.Page, page.Next = page.Page[:pageRows], skip+pageRows
	}
	return show(v, "versions", page)
}

type diffPage struct {
	subjectFrame
	Diff *registry.Diff
	Rows []row
	Cut  bool
}

func (v *visit) diff() (err error) {
	var page diffPage
	if page.subjectFrame, err = v.subject("subject/diff"); err != nil {
		return err
	}
	if len(page.Versions) < 2 {
		return show(v, "diff", page)
	}
	to, err := v.chosen(&page.subjectFrame, "to")
	if err != nil {
		return err
	}
	from, err := v.version("from", page.Versions[max(0, to-1)].Number)
	if err != nil {
		return err
	}
	diff, err := v.session.Diff(v.r.Context(), registry.Side{Subject: page.Subject, Version: from},
		registry.Side{Subject: page.Subject, Version: page.Versions[to].Number}, "")
	if err != nil {
		return err
	}
	page.Diff = &diff
	page.Rows, page.Cut = sideBySide(readable(diff.Old.Content), readable(diff.New.Content))
	return show(v, "diff", page)
}

type gridPage struct {
	subjectFrame
	Matrix registry.Matrix
	// Earlier is the last version of the window before.
	Earlier int32
}

func (v *visit) grid() (err error) {
	var page gridPage
	if page.subjectFrame, err = v.subject("subject/grid"); err != nil {
		return err
	}
	last, err := v.version("last", registry.Latest)
	if err != nil {
		return err
	}
	if page.Latest != nil && !page.Latest.Deleted {
		if page.Matrix, err = v.session.Matrix(v.r.Context(), page.Subject, last, 0); err != nil {
			return err
		}
	}
	if page.Matrix.Earlier > 0 {
		page.Earlier = page.Matrix.Versions[0].Number
	}
	return show(v, "grid", page)
}

// Compare is the address of the difference between two versions, the older on the left.
func (p gridPage) Compare(a, b *registry.Version) string {
	return link("subject/diff", "name", p.Subject, "from", min(a.Number, b.Number), "to", max(a.Number, b.Number))
}

func (v *visit) usage() (err error) {
	var page struct {
		subjectFrame
		Usage usage.Report
	}
	if page.subjectFrame, err = v.subject("subject/usage"); err != nil {
		return err
	}
	if page.Usage, err = v.session.Usage(v.r.Context(), page.Subject, nil); err != nil {
		return err
	}
	return show(v, "usage", &page)
}

func (v *visit) timeline() (err error) {
	var page struct {
		subjectFrame
		Timeline node.Timeline
	}
	// A subject that has been removed for good still has a past.
	page.subjectFrame, err = v.subject("subject/timeline")
	if registry.CodeOf(err) == registry.CodeSubjectNotFound {
		page.frame, err = v.frame("find", v.param("name")), nil
	}
	if err != nil {
		return err
	}
	if page.Timeline, err = v.session.Timeline(v.r.Context(), v.param("name"), node.Page{Before: v.position("before")}); err != nil {
		return err
	}
	page.Subject = cmp.Or(page.Subject, page.Timeline.Subject)
	return show(v, "timeline", &page)
}

func (v *visit) settings() error {
	page, err := v.subject("subject/settings")
	if err != nil {
		return err
	}
	return show(v, "settings", page)
}
