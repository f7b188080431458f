package httpapi

import (
	_ "embed"
	"net/http"
	"strings"
)

func (c *call) getRoot() error {
	// Java's clients accept text/html too, but only a browser lists XHTML.
	if c.api.Console != "" && strings.Contains(c.r.Header.Get("Accept"), "application/xhtml+xml") {
		c.status = http.StatusFound
		c.w.Header().Add("Vary", "Accept")
		http.Redirect(c.w, c.r, c.api.Console, c.status)
		return nil
	}
	return c.sendText("{}")
}

func (c *call) postRoot() error { return c.sendText("{}") }

func (c *call) getClusterID() error {
	type scope struct {
		Path     []string          `json:"path"`
		Clusters map[string]string `json:"clusters"`
	}
	clusters := map[string]string{"kafka-cluster": "", "schema-registry-cluster": c.api.Group}
	if c.api.ClusterID != nil {
		clusters["kafka-cluster"] = c.api.ClusterID()
	}
	return sendJSON(c, map[string]scope{"scope": {Clusters: clusters}})
}

func (c *call) getServerVersion() error {
	return sendJSON(c, map[string]string{"version": c.api.Version, "commitId": c.api.Commit})
}

func (c *call) getDeployment() error { return c.sendText(`{"attributes":[]}`) }

//go:embed openapi.yaml
var openAPI []byte

func (c *call) getOpenAPI() error {
	c.mediaType = []string{"application/yaml"}
	return c.send(openAPI)
}
