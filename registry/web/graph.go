package web

import (
	"fmt"

	"github.com/schemalog/schemalog/registry"
)

type referencesPage struct {
	subjectFrame
	Version    *registry.Version
	Uses       []used
	Dependents registry.Dependents
	Next       string
	Graph      graph
}

// used is a reference with the subject that it means.
type used struct {
	Name, Subject string
	Version       int32
}

func (v *visit) references() (err error) {
	var page referencesPage
	if page.subjectFrame, err = v.subject("subject/references"); err != nil {
		return err
	}
	place, err := v.chosen(&page.subjectFrame, "version")
	if err != nil {
		return err
	}
	page.Version = page.Versions[place]
	var left, right []box
	for _, ref := range page.Version.References {
		use := used{ref.Name, registry.ReferencedSubject(page.Subject, ref.Subject), ref.Version}
		page.Uses, left = append(page.Uses, use), append(left, newBox(use.Subject, use.Version, fmt.Sprint("version ", use.Version)))
	}
	if page.Dependents, err = v.session.Dependents(v.r.Context(), page.Subject, nil, v.param("after"), pageRows); err != nil {
		return err
	}
	for _, d := range page.Dependents.Page {
		if d.Direct {
			right = append(right, newBox(d.Latest.Subject, d.Latest.Number, fmt.Sprint("uses version ", d.Uses)))
		}
		if page.Dependents.More {
			page.Next = d.Latest.Subject
		}
	}
	page.Graph = drawGraph(left, newBox(page.Subject, page.Version.Number, fmt.Sprint("version ", page.Version.Number)), right)
	return show(v, "references", page)
}

// A graph has a subject between what it uses and what uses it. Arrows point at the one that is used.
type graph struct {
	Height int
	Boxes  []box
	// Arrows are SVG paths.
	Arrows []string
}

type box struct {
	X, Y                    int
	Name, Label, Note, Link string
	Own                     bool
}

// The sizes, in the units of the template's picture.
const (
	boxWidth, boxHeight   = 250, 48
	columnWidth, rowPitch = 340, 60
	mostBoxes             = 8
	labelRunes            = 27
)

func newBox(subject string, version int32, note string) box {
	label := []rune(subject)
	if len(label) > labelRunes {
		label = append(label[:labelRunes-1], '…')
	}
	return box{Name: subject, Label: string(label), Note: note, Link: link("subject/references", "name", subject, "version", version)}
}

func drawGraph(left []box, own box, right []box) graph {
	left, right = first(mostBoxes, left), first(mostBoxes, right)
	g := graph{Height: max(len(left), len(right), 1) * rowPitch}
	place := func(b box, column, row, rows int) box {
		b.X, b.Y = 5+column*columnWidth, (g.Height-rows*rowPitch)/2+row*rowPitch+(rowPitch-boxHeight)/2
		g.Boxes = append(g.Boxes, b)
		return b
	}
	arrow := func(from, to box) {
		x1, y1, x2, y2 := from.X, from.Y+boxHeight/2, to.X+boxWidth+2, to.Y+boxHeight/2
		g.Arrows = append(g.Arrows, fmt.Sprintf("M%d %dC%d %d %d %d %d %d", x1, y1, (x1+x2)/2, y1, (x1+x2)/2, y2, x2, y2))
	}
	own.Own = true
	own = place(own, 1, 0, 1)
	for i, b := range left {
		arrow(own, place(b, 0, i, len(left)))
	}
	for i, b := range right {
		arrow(place(b, 2, i, len(right)), own)
	}
	return g
}
