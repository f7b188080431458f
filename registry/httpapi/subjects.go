package httpapi

import (
	"github.com/schemalog/schemalog/registry"
)

// A renderedList is the answer for a list of subjects that many requests share.
type renderedList struct {
	names []string
	body  []byte
}

// sharedListNames is the length from which a list is worth keeping rendered.
const sharedListNames = 500

func (c *call) listSubjects() error {
	p, err := c.page(anyPage)
	if err != nil {
		return err
	}
	prefix := registry.AllContexts
	if c.context != "" || len(c.params("subjectPrefix")) > 0 {
		prefix = c.qualify(c.param("subjectPrefix"))
	}
	names, err := c.session.Subjects(prefix, c.deletion())
	if err != nil {
		return err
	}
	if names = onPage(p, names); len(names) < sharedListNames {
		return sendJSON(c, names)
	}
	// The registry hands out the very same slice until a subject comes or goes.
	list := c.api.subjectList.Load()
	if list == nil || len(list.names) != len(names) || &list.names[0] != &names[0] {
		list = &renderedList{names, appendJSON(nil, names)}
		c.api.subjectList.Store(list)
	}
	return c.send(list.body)
}

func (c *call) lookUp() error {
	request, err := c.readRequest()
	if err != nil {
		return err
	}
	schema, err := c.session.LookUp(c.r.Context(), c.subject(), request, c.flag("normalize"), c.flag("deleted"), c.formatted())
	if err != nil {
		return err
	}
	return c.sendSchema(&schema, wholeShape)
}

func (c *call) getByMetadata() error {
	keys, values, properties := c.params("key"), c.params("value"), map[string]string{}
	for i := range min(len(keys), len(values)) {
		properties[keys[i]] = values[i]
	}
	schema, err := c.session.ByMetadata(c.r.Context(), c.subject(), properties, c.flag("deleted"), c.formatted())
	if err != nil {
		return err
	}
	return c.sendSchema(&schema, wholeShape)
}

func (c *call) deleteSubject() error {
	reply, err := c.write(registry.Command{DeleteSubject: &registry.DeleteSubject{Subject: c.subject(), Permanent: c.flag("permanent")}})
	if err != nil {
		return err
	}
	return sendJSON(c, reply.Versions)
}

func (c *call) listContexts() error {
	return sendPage(c, anyPage, func() ([]string, error) { return c.session.Contexts(c.param("contextPrefix")) })
}

func (c *call) deleteContext() error {
	if _, err := c.write(registry.Command{DeleteContext: &registry.DeleteContext{Context: c.context}}); err != nil {
		return err
	}
	return c.sendNothing()
}
