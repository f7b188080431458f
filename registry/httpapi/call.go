package httpapi

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/node"
)

// A call is one request on its way to an answer.
type call struct {
	api     *API
	w       http.ResponseWriter
	r       *http.Request
	session *node.Session

	route int
	// vars are the path's variable segments, and context the name in its prefix, if it has one.
	vars    [2]string
	context string
	query   url.Values

	status    int
	mediaType []string
	// buf holds the request's body, and then the answer's.
	buf []byte
}

func (c *call) params(name string) []string {
	if c.query == nil && c.r.URL.RawQuery != "" {
		// A semicolon is an ordinary character here; left bare, it would drop its parameter.
		c.query, _ = url.ParseQuery(strings.ReplaceAll(c.r.URL.RawQuery, ";", "%3B"))
	}
	return c.query[name]
}

func (c *call) param(name string) string {
	if values := c.params(name); len(values) > 0 {
		return values[0]
	}
	return ""
}

func (c *call) flag(name string) bool { return strings.EqualFold(c.param(name), "true") }

// badParameter is a 404, as in Confluent.
func badParameter(name, value, wanted string) error {
	return registry.Errorf(http.StatusNotFound, "The %s %.40q is not %s.", name, value, wanted)
}

func parseInt(name, text string) (int32, error) {
	number, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return 0, badParameter(name, text, "a 32-bit whole number")
	}
	return int32(number), nil
}

func (c *call) deletion() registry.Deletion {
	switch {
	case c.flag("deletedOnly"):
		return registry.DeletedOnly
	case c.flag("deleted"):
		return registry.WithDeleted
	default:
		return registry.LiveOnly
	}
}

// formatted is the presentation of the routes that take only format=.
func (c *call) formatted() registry.Presentation {
	return registry.Presentation{Format: c.param("format")}
}

func (c *call) presentation() registry.Presentation {
	return registry.Presentation{
		Format:            c.param("format"),
		QualifyReferences: c.param("referenceFormat") == "qualified",
		FindTags:          c.params("findTags"),
	}
}

func (c *call) write(command registry.Command) (registry.Reply, error) {
	return c.session.Write(c.r.Context(), command)
}

// The most entries on a page, which is also the default.
const (
	shortPage = 1000
	anyPage   = 1<<31 - 1
)

type page struct{ offset, limit int }

func (c *call) page(most int) (page, error) {
	p := page{limit: most}
	if text := c.param("offset"); text != "" {
		offset, err := parseInt("offset", text)
		if err != nil {
			return p, err
		}
		if offset < 0 {
			return p, registry.Errorf(registry.CodeBadRequest, "The offset %d is negative; the first entry is at 0.", offset)
		}
		p.offset = int(offset)
	}
	if text := c.param("limit"); text != "" {
		limit, err := parseInt("limit", text)
		if err != nil {
			return p, err
		}
		if limit > 0 && int(limit) <= most {
			p.limit = int(limit)
		}
	}
	return p, nil
}

func onPage[T any](p page, all []T) []T {
	all = all[min(p.offset, len(all)):]
	return all[:min(p.limit, len(all))]
}

// sendPage answers with one page of a list.
func sendPage[T any](c *call, most int, list func() ([]T, error)) error {
	p, err := c.page(most)
	if err != nil {
		return err
	}
	all, err := list()
	if err != nil {
		return err
	}
	return sendJSON(c, onPage(p, all))
}
