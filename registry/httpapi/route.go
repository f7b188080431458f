package httpapi

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/storage/record"
)

// A Route is one method on one path.
type Route struct {
	Method string
	// Path spells each variable segment as {name}.
	Path string

	handle   func(*call) error
	segments []string
}

// routes has the busiest first, since they are tried in order.
var routes = []Route{
	{Method: "GET", Path: "/schemas/ids/{id}", handle: (*call).getByID},
	{Method: "GET", Path: "/subjects/{subject}/versions/{version}", handle: (*call).getVersion},
	{Method: "POST", Path: "/subjects/{subject}", handle: (*call).lookUp},
	{Method: "POST", Path: "/subjects/{subject}/versions", handle: (*call).register},
	{Method: "GET", Path: "/schemas/guids/{guid}", handle: (*call).getByGUID},

	{Method: "GET", Path: "/schemas", handle: (*call).listSchemas},
	{Method: "GET", Path: "/schemas/types", handle: (*call).listTypes},
	{Method: "GET", Path: "/schemas/ids/{id}/schema", handle: (*call).getTextByID},
	{Method: "GET", Path: "/schemas/ids/{id}/subjects", handle: (*call).listSubjectsOfID},
	{Method: "GET", Path: "/schemas/ids/{id}/versions", handle: (*call).listVersionsOfID},
	{Method: "GET", Path: "/schemas/guids/{guid}/ids", handle: (*call).listIDsOfGUID},

	{Method: "GET", Path: "/subjects", handle: (*call).listSubjects},
	{Method: "DELETE", Path: "/subjects/{subject}", handle: (*call).deleteSubject},
	{Method: "GET", Path: "/subjects/{subject}/metadata", handle: (*call).getByMetadata},
	{Method: "GET", Path: "/subjects/{subject}/versions", handle: (*call).listVersions},
	{Method: "DELETE", Path: "/subjects/{subject}/versions/{version}", handle: (*call).deleteVersion},
	{Method: "GET", Path: "/subjects/{subject}/versions/{version}/schema", handle: (*call).getVersionText},
	{Method: "GET", Path: "/subjects/{subject}/versions/{version}/referencedby", handle: (*call).listReferrers},
	{Method: "POST", Path: "/subjects/{subject}/versions/{version}/tags", handle: (*call).tag},
	{Method: "POST", Path: "/compatibility/subjects/{subject}/versions", handle: (*call).check},
	{Method: "POST", Path: "/compatibility/subjects/{subject}/versions/{version}", handle: (*call).check},

	{Method: "GET", Path: "/config", handle: (*call).getConfig},
	{Method: "PUT", Path: "/config", handle: (*call).putConfig},
	{Method: "DELETE", Path: "/config", handle: (*call).deleteConfig},
	{Method: "GET", Path: "/config/{subject}", handle: (*call).getConfig},
	{Method: "PUT", Path: "/config/{subject}", handle: (*call).putConfig},
	{Method: "DELETE", Path: "/config/{subject}", handle: (*call).deleteConfig},
	{Method: "GET", Path: "/mode", handle: (*call).getMode},
	{Method: "PUT", Path: "/mode", handle: (*call).putMode},
	{Method: "DELETE", Path: "/mode", handle: (*call).deleteMode},
	{Method: "GET", Path: "/mode/{subject}", handle: (*call).getMode},
	{Method: "PUT", Path: "/mode/{subject}", handle: (*call).putMode},
	{Method: "DELETE", Path: "/mode/{subject}", handle: (*call).deleteMode},
	{Method: "GET", Path: "/contexts", handle: (*call).listContexts},
	{Method: "DELETE", Path: "/contexts/{context}", handle: (*call).deleteContext},

	{Method: "GET", Path: "/associations/subjects/{subject}", handle: (*call).listAssociationsOfSubject},
	{Method: "GET", Path: "/associations/resources/{resourceId}", handle: (*call).listAssociationsOfID},
	{Method: "GET", Path: "/associations/resources/{resourceNamespace}/{resourceName}", handle: (*call).listAssociationsOfName},
	{Method: "POST", Path: "/associations", handle: (*call).createAssociations},
	{Method: "PUT", Path: "/associations/resources/{resourceId}", handle: (*call).putAssociations},
	{Method: "DELETE", Path: "/associations/resources/{resourceId}", handle: (*call).deleteAssociations},
	{Method: "POST", Path: "/associations:batchGet", handle: (*call).batchGetAssociations},
	{Method: "POST", Path: "/associations:batchMutate", handle: (*call).batchMutateAssociations},

	{Method: "GET", Path: "/", handle: (*call).getRoot},
	{Method: "POST", Path: "/", handle: (*call).postRoot},
	{Method: "GET", Path: "/v1/metadata/id", handle: (*call).getClusterID},
	{Method: "GET", Path: "/v1/metadata/version", handle: (*call).getServerVersion},
	{Method: "GET", Path: "/v1/metadata/deployment", handle: (*call).getDeployment},
	{Method: "GET", Path: "/openapi.yaml", handle: (*call).getOpenAPI},
}

func init() {
	for i := range routes {
		routes[i].segments = strings.FieldsFunc(routes[i].Path, func(r rune) bool { return r == '/' })
	}
}

// Routes lists every route. Each may also follow a /contexts/{context} prefix.
func Routes() []Route { return slices.Clone(routes) }

// maxSegments is the longest route behind a context prefix.
const maxSegments = 7

func (c *call) dispatch() error {
	var room [maxSegments]string
	segments, ok := splitPath(c.r.URL, room[:0])
	if ok && len(segments) >= 2 && segments[0] == "contexts" {
		if err := c.setContext(segments[1]); err != nil {
			return err
		}
		if len(segments) > 2 {
			segments = segments[2:]
		}
	}
	method := c.r.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	var allowed []string
	for i := range routes {
		switch route := &routes[i]; {
		case !ok || !route.match(segments, &c.vars):
		case route.Method != method:
			allowed = append(allowed, route.Method)
		default:
			c.route = i
			if err := c.negotiate(); err != nil {
				return err
			}
			return route.handle(c)
		}
	}
	if allowed == nil {
		return registry.Errorf(http.StatusNotFound, "Nothing is served at %.200q; /openapi.yaml lists the routes.", c.r.URL.Path)
	}
	c.w.Header().Set("Allow", strings.Join(allowed, ", "))
	if method == http.MethodOptions {
		return c.send(nil)
	}
	return registry.Errorf(http.StatusMethodNotAllowed, "This path takes %s, not %.20s.", strings.Join(allowed, " or "), method)
}

// splitPath splits before it decodes, since a subject may hold a slash. As in
// Confluent, a trailing slash is ignored and a bare semicolon ends its segment.
func splitPath(u *url.URL, segments []string) ([]string, bool) {
	path := u.Path
	if u.RawPath != "" {
		path = u.RawPath
	}
	for path = strings.TrimPrefix(path, "/"); path != ""; {
		var segment string
		segment, path, _ = strings.Cut(path, "/")
		if segment, _, _ = strings.Cut(segment, ";"); u.RawPath != "" {
			// The server has already refused a malformed escape.
			segment, _ = url.PathUnescape(segment)
		}
		if segment == "" || len(segments) == maxSegments {
			return nil, false
		}
		segments = append(segments, segment)
	}
	return segments, true
}

func (r *Route) match(segments []string, vars *[2]string) bool {
	if len(segments) != len(r.segments) {
		return false
	}
	var found [2]string
	n := 0
	for i, wanted := range r.segments {
		if wanted[0] == '{' {
			found[n] = segments[i]
			n++
		} else if wanted != segments[i] {
			return false
		}
	}
	*vars = found
	return true
}

// setContext reads a context in a path, where its dot and colons are optional.
func (c *call) setContext(segment string) error {
	name := strings.TrimSuffix(strings.TrimPrefix(segment, ":"), ":")
	if strings.Contains(name, ":") {
		return registry.Errorf(registry.CodeBadRequest, "The context %.80q has a colon inside its name; remove it.", segment)
	}
	c.context = record.DefaultContext + strings.TrimPrefix(name, record.DefaultContext)
	return nil
}

// qualify puts a name in the path's context, unless it names one itself.
func (c *call) qualify(name string) string {
	if c.context == "" || strings.HasPrefix(name, ":.") || strings.HasPrefix(name, registry.AllContexts) {
		return name
	}
	return record.Join(c.context, name)
}

// subject is the subject or scope in the path; it is the first variable of every route that has one.
func (c *call) subject() string { return c.qualify(c.vars[0]) }
