package web

import (
	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/node"
)

const pageRows = 50

type findPage struct {
	frame
	Search   registry.Search
	Hits     []registry.Hit
	Next     string
	Contexts []string
	// Empty means that there is nothing to find, whatever the search.
	Empty bool
	// URL is the registry's, as the browser reached it.
	URL string
}

func (v *visit) find() error {
	view, err := v.session.View()
	if err != nil {
		return err
	}
	page := findPage{frame: v.frame("find", "Subjects"), URL: "http://" + v.r.Host, Search: registry.Search{
		Text: v.param("q"), Type: compat.Type(v.param("format")), Level: compat.Level(v.param("level")),
		Context: v.param("context"), After: v.param("after"), Limit: pageRows,
	}}
	if v.r.TLS != nil {
		page.URL = "https://" + v.r.Host
	}
	if page.Contexts, err = v.session.Contexts(""); err != nil {
		return err
	}
	var more bool
	if page.Hits, more = view.Search(page.Search); more {
		page.Next = page.Hits[len(page.Hits)-1].Latest.Subject
	}
	page.Empty = len(page.Hits) == 0 && page.Search == registry.Search{Limit: pageRows}
	return show(v, "find", page)
}

type clusterPage struct {
	frame
	Status node.Status
	Trail  node.Trail
	// NoTrail says why a replica that is not ready cannot show the trail.
	NoTrail error
}

func (v *visit) cluster() (err error) {
	page := clusterPage{frame: v.frame("cluster", "Cluster")}
	if page.Status, err = v.session.Status(v.r.Context()); err != nil {
		return err
	}
	page.Trail, page.NoTrail = v.session.Trail(node.Page{Before: v.position("before")})
	return show(v, "cluster", page)
}
