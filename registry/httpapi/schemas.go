package httpapi

import (
	"strconv"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

func (c *call) schemaByID(how registry.Presentation) (registry.Schema, error) {
	id, err := parseInt("ID", c.vars[0])
	if err != nil {
		return registry.Schema{}, err
	}
	return c.session.ByID(c.r.Context(), id, c.qualify(c.param("subject")), how)
}

func (c *call) getByID() error {
	schema, err := c.schemaByID(c.presentation())
	if err != nil {
		return err
	}
	c.buf = appendSchema(c.buf[:0], &schema, byIDShape)
	if c.flag("fetchMaxId") {
		highest, err := c.session.HighestID(schema.Subject)
		if err != nil {
			return err
		}
		c.buf = append(strconv.AppendInt(append(c.buf[:len(c.buf)-1], `,"maxId":`...), int64(highest), 10), '}')
	}
	return c.send(c.buf)
}

func (c *call) getTextByID() error {
	schema, err := c.schemaByID(c.formatted())
	if err != nil {
		return err
	}
	return c.sendText(schema.Text)
}

func (c *call) holdersOfID() ([]registry.SubjectVersion, error) {
	id, err := parseInt("ID", c.vars[0])
	if err != nil {
		return nil, err
	}
	return c.session.HoldersOfID(c.r.Context(), id, c.qualify(c.param("subject")), c.flag("deleted"))
}

func (c *call) listVersionsOfID() error { return sendPage(c, anyPage, c.holdersOfID) }

func (c *call) listSubjectsOfID() error {
	return sendPage(c, anyPage, func() (subjects []string, err error) {
		holders, err := c.holdersOfID()
		for _, holder := range holders {
			subjects = append(subjects, holder.Subject)
		}
		return subjects, err
	})
}

func (c *call) getByGUID() error {
	schema, err := c.session.ByGUID(c.r.Context(), c.vars[0], c.formatted())
	if err != nil {
		return err
	}
	return c.sendSchema(&schema, byGUIDShape)
}

func (c *call) listIDsOfGUID() error {
	ids, err := c.session.IDsOfGUID(c.r.Context(), c.vars[0])
	if err != nil {
		return err
	}
	return sendJSON(c, ids)
}

func (c *call) listTypes() error { return sendJSON(c, registry.Types()) }

func (c *call) listSchemas() error {
	p, err := c.page(shortPage)
	if err != nil {
		return err
	}
	query := registry.SchemaQuery{
		Prefix: c.qualify(c.param("subjectPrefix")), IncludeDeleted: c.flag("deleted"), LatestOnly: c.flag("latestOnly"),
		Aliases: c.flag("aliases"), RuleType: c.param("ruleType"),
		ResourceType: c.param("resourceType"), AssociationTypes: c.params("associationType"),
	}
	for _, text := range c.params("lifecycle") {
		lifecycle := record.Lifecycle(text)
		if lifecycle != record.Strong && lifecycle != record.Weak && lifecycle != registry.NoLifecycle {
			return badParameter("lifecycle", text, "STRONG, WEAK or NONE")
		}
		query.Lifecycles = append(query.Lifecycles, lifecycle)
	}
	schemas, err := c.session.Schemas(query)
	if err != nil {
		return err
	}
	c.buf = append(c.buf[:0], '[')
	position := 0
	for schema := range schemas {
		if position > p.offset {
			c.buf = append(c.buf, ',')
		}
		if position >= p.offset {
			c.buf = appendSchema(c.buf, &schema, wholeShape)
		}
		if position++; position == p.offset+p.limit {
			break
		}
	}
	return c.send(append(c.buf, ']'))
}
