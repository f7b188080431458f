package httpapi

import (
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

func (c *call) version() (int32, error) { return registry.ParseVersion(c.vars[1]) }

func (c *call) schemaByVersion(how registry.Presentation) (registry.Schema, error) {
	number, err := c.version()
	if err != nil {
		return registry.Schema{}, err
	}
	return c.session.ByVersion(c.r.Context(), c.subject(), number, c.flag("deleted"), how)
}

func (c *call) getVersion() error {
	how := c.presentation()
	schema, err := c.schemaByVersion(how)
	if err != nil {
		return err
	}
	// On this route alone, Confluent gives the GUID of the form that it shows.
	if how.QualifyReferences && len(schema.References) > 0 && record.ContextOf(schema.Subject) != record.DefaultContext {
		schema.Content = new(*schema.Content)
		schema.GUID = schema.ComputeGUID()
	}
	return c.sendSchema(&schema, wholeShape)
}

func (c *call) getVersionText() error {
	schema, err := c.schemaByVersion(c.formatted())
	if err != nil {
		return err
	}
	return c.sendText(schema.Text)
}

func (c *call) listVersions() error {
	return sendPage(c, anyPage, func() (numbers []int32, err error) {
		which, negative := c.deletion(), c.flag("deletedAsNegative")
		versions, err := c.session.Versions(c.r.Context(), c.subject(), which)
		// The other two flags still decide whether a deleted subject is found.
		if err == nil && negative {
			versions, err = c.session.Versions(c.r.Context(), c.subject(), registry.WithDeleted)
		}
		for _, v := range versions {
			if negative && v.Deleted {
				numbers = append(numbers, -v.Number)
			} else {
				numbers = append(numbers, v.Number)
			}
		}
		return numbers, err
	})
}

func (c *call) listReferrers() error {
	return sendPage(c, shortPage, func() ([]int32, error) {
		number, err := c.version()
		if err != nil {
			return nil, err
		}
		return c.session.ReferencedBy(c.r.Context(), c.subject(), number, c.flag("deleted"))
	})
}

func (c *call) register() error {
	request, err := c.readRequest()
	if err != nil {
		return err
	}
	reply, err := c.write(registry.Command{Register: &registry.Register{Subject: c.subject(), Request: *request, Normalize: c.flag("normalize")}})
	if err != nil {
		return err
	}
	schema, err := c.session.Present(*reply.Schema, c.formatted())
	if err != nil {
		// The write has taken effect, so it must not be answered with a refusal.
		schema = *reply.Schema
	}
	return c.sendSchema(&schema, registeredShape)
}

func (c *call) tag() error {
	request, err := readBody[registry.TagRequest](c)
	if err != nil {
		return err
	}
	number, err := c.version()
	if err != nil {
		return err
	}
	reply, err := c.write(registry.Command{Tag: &registry.Tag{Subject: c.subject(), Version: number, Request: *request}})
	if err != nil {
		return err
	}
	return c.sendSchema(reply.Schema, registeredShape)
}

func (c *call) deleteVersion() error {
	number, err := c.version()
	if err != nil {
		return err
	}
	reply, err := c.write(registry.Command{DeleteVersion: &registry.DeleteVersion{Subject: c.subject(), Version: number, Permanent: c.flag("permanent")}})
	if err != nil {
		return err
	}
	return sendJSON(c, reply.Versions[0])
}

type verdictBody struct {
	Compatible bool     `json:"is_compatible"`
	Messages   []string `json:"messages,omitzero"`
}

func (c *call) check() error {
	verbose := c.flag("verbose")
	messages, err := c.checkMessages(verbose)
	if verbose && registry.CodeOf(err) == registry.CodeInvalidSchema {
		messages, err = []string{err.Error()}, nil
	}
	if err != nil {
		return err
	}
	body := verdictBody{Compatible: len(messages) == 0}
	if verbose {
		body.Messages = append([]string{}, messages...)
	}
	return sendJSON(c, body)
}

func (c *call) checkMessages(examples bool) (messages []string, err error) {
	check := registry.Check{Subject: c.subject(), Normalize: c.flag("normalize"), Examples: examples}
	if check.Request, err = c.readRequest(); err != nil {
		return nil, err
	}
	if c.vars[1] != "" {
		if check.Version, err = c.version(); err != nil {
			return nil, err
		}
	}
	findings, err := c.session.Check(c.r.Context(), check)
	for _, finding := range findings {
		messages = append(messages, registry.FindingText(finding))
	}
	return messages, err
}
