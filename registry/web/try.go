package web

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/node"
	"github.com/schemalog/schemalog/registry/plan"
	"github.com/schemalog/schemalog/storage/record"
)

// A trial is the form of a proposed schema. References are lines of NAME=SUBJECT@VERSION.
type trial struct {
	Name, Format, Schema, References string
}

type tryPage struct {
	frame
	Form trial
	// Fault says why the form could not be tried, and Impact what came of it otherwise.
	Fault    error
	Impact   *node.Impact
	MayWrite bool
}

func (v *visit) startTrial() error {
	page := tryPage{frame: v.frame("try", "Try a change"), Form: trial{Name: v.param("name")}}
	if page.Form.Name == "" {
		return show(v, "try", page)
	}
	f, err := v.subject("")
	if registry.CodeOf(err) == registry.CodeSubjectNotFound || err == nil && f.Latest == nil {
		return show(v, "try", page)
	}
	if err != nil {
		return err
	}
	place, err := v.chosen(&f, "version")
	if err != nil {
		return err
	}
	from := f.Versions[place]
	page.Form.Format, page.Form.Schema, page.Form.References = from.Type, readable(from.Content), spellReferences(from.References)
	return show(v, "try", page)
}

func spellReferences(references []record.Reference) string {
	var lines strings.Builder
	for _, ref := range references {
		fmt.Fprintf(&lines, "%s=%s@%d\n", ref.Name, ref.Subject, ref.Version)
	}
	return lines.String()
}

func (v *visit) trial() trial {
	return trial{v.param("name"), v.param("format"), v.param("schema"), v.param("references")}
}

// registration reads the form as the command line reads a file, and finds the references unless some are given.
func (v *visit) registration(form trial) (registry.Register, error) {
	register := registry.Register{Subject: strings.TrimSpace(form.Name)}
	if register.Subject == "" {
		return register, registry.Errorf(registry.CodeBadRequest, "Name the subject, such as orders-value.")
	}
	file, err := plan.Read("schema", strings.NewReader(form.Schema), compat.Type(form.Format))
	if err != nil {
		return register, registry.Errorf(registry.CodeInvalidSchema, "%v", err)
	}
	register.Request = registry.Request{Schema: file.Text, Type: string(file.Type)}
	for text := range strings.Lines(form.References) {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		ref, err := plan.ParseReference(text)
		if err != nil {
			return register, registry.Errorf(registry.CodeBadRequest, "%v", err)
		}
		register.Request.References = append(register.Request.References, ref)
	}
	if len(register.Request.References) == 0 && len(file.Uses()) > 0 {
		register.Request.References, err = v.findReferences(register.Subject, file)
	}
	return register, err
}

func (v *visit) findReferences(subject string, file *plan.File) (references []record.Reference, err error) {
	var wanted []registry.Wanted
	for _, name := range file.Uses() {
		wanted = append(wanted, registry.Wanted{Referrer: subject, Type: file.Type, Name: name})
	}
	found, err := v.session.FindReferences(v.r.Context(), wanted)
	for _, candidates := range found {
		// The verdict names whatever is left undefined.
		if len(candidates) != 1 {
			continue
		}
		// One Avro reference supplies all the types that it defines.
		if file.Type != compat.Avro || !slices.ContainsFunc(references, func(ref record.Reference) bool { return ref.Subject == candidates[0].Subject }) {
			references = append(references, candidates[0])
		}
	}
	return references, err
}

func (v *visit) runTrial() error {
	page := tryPage{frame: v.frame("try", "Try a change"), Form: v.trial()}
	register, err := v.registration(page.Form)
	if page.Fault = err; err != nil {
		return show(v, "try", page)
	}
	page.Form.Format, page.Form.References = register.Request.Type, spellReferences(register.Request.References)
	impact, err := v.session.Impact(v.r.Context(), register, pageRows)
	if err != nil {
		// The form stays, so that what was typed is not lost.
		page.Fault = err
		return render(v, registry.CodeOf(err).Status(), "try", page)
	}
	page.Impact, page.MayWrite = &impact, v.session.May(registry.AccessWrite, impact.Subject)
	return show(v, "try", page)
}

func (v *visit) register() error {
	page := tryPage{frame: v.frame("try", "Try a change"), Form: v.trial()}
	register, err := v.registration(page.Form)
	if err == nil {
		err = v.done(registry.Command{Register: &register}, func(reply registry.Reply) string {
			return link("subject", "name", reply.Schema.Subject, "version", reply.Schema.Version, "done", "registered")
		})
	}
	if page.Fault = err; err != nil {
		return render(v, registry.CodeOf(err).Status(), "try", page)
	}
	return nil
}
