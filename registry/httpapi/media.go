package httpapi

import (
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/schemalog/schemalog/registry"
)

// mediaTypes are those of an answer, the preferred first. Each header value is shared by all answers.
var mediaTypes = [...][]string{
	{"application/vnd.schemaregistry.v1+json"},
	{"application/vnd.schemaregistry+json"},
	{"application/json"},
}

func (c *call) negotiate() error {
	accepted := c.r.Header["Accept"]
	if len(accepted) == 0 || accepted[0] == "" || accepted[0] == "*/*" || strings.HasPrefix(accepted[0], c.mediaType[0]) {
		return nil
	}
	best := 0.0
	for _, offered := range mediaTypes {
		if q := quality(accepted, offered[0]); q > best {
			best, c.mediaType = q, offered
		}
	}
	if best == 0 && routes[c.route].Path != "/openapi.yaml" {
		return registry.Errorf(http.StatusNotAcceptable, "Answers are JSON, which the Accept header rules out; accept application/json.")
	}
	return nil
}

// quality is the highest weight that Accept headers give a media type.
func quality(accepted []string, mediaType string) (best float64) {
	for _, header := range accepted {
		for item := range strings.SplitSeq(header, ",") {
			name, params, _ := mime.ParseMediaType(item)
			if name != mediaType && name != "*/*" && name != "application/*" {
				continue
			}
			q, err := strconv.ParseFloat(params["q"], 64)
			if err != nil {
				q = 1
			}
			best = max(best, q)
		}
	}
	return best
}

func checkContentType(header string) error {
	name, _, _ := strings.Cut(header, ";")
	name = strings.ToLower(strings.TrimSpace(name))
	for _, known := range mediaTypes {
		if name == known[0] {
			return nil
		}
	}
	if name == "" || name == "application/octet-stream" {
		return nil
	}
	return registry.Errorf(http.StatusUnsupportedMediaType, "The Content-Type %.80q is not JSON; send Content-Type: application/json.", header)
}
