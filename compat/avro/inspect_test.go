package avro

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/compat"
)

func TestFields(t *testing.T) {
	schema := parse(t, record("a.Trip",
		"{'name':'stops','type':{'type':'array','items':"+point+"},'doc':'in order'}",
		"{'name':'end','type':['null','Point',"+user(decimal(4, 1))+"],'default':null}"))
	want := []compat.Field{
		{Path: "Trip.stops", Name: "stops", Type: "array<record Point>", Required: true, Doc: "in order"},
		{Path: "Trip.stops.x", Name: "x", Depth: 1, Type: "int", Required: true},
		{Path: "Trip.stops.y", Name: "y", Depth: 1, Type: "double", Default: "0"},
		{Path: "Trip.end", Name: "end", Type: "null | record Point | record User", Default: "null"},
		{Path: "Trip.end.User.v", Name: "v", Depth: 1, Type: "bytes (decimal 4,1)", Required: true},
	}
	if got := schema.Fields(); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
	if schema.Name() != "a.Trip" || !schema.HasTopLevelField("end") || schema.HasTopLevelField("x") {
		t.Errorf("the name or the top-level fields of %s are wrong", schema.Name())
	}
}

func TestChanges(t *testing.T) {
	was := parse(t, record("a.R", "{'name':'id','type':'int','p':1}", "{'name':'old','type':"+suit+"}", "{'name':'gone','type':'int'}"))
	now := parse(t, record("a.R",
		"{'name':'new','aliases':['old'],'type':['null',{'type':'enum','name':'Suit','symbols':['B','C'],'default':'C'}]}",
		"{'name':'id','type':'long','doc':'key','default':0}", "{'name':'more','type':'string','default':''}"))
	var got []string
	for _, c := range now.Changes(was) {
		got = append(got, fmt.Sprintf("%s %s %s: %s > %s", c.Path, c.What, c.Kind, c.Before, c.After))
	}
	want := []string{
		"R.new name changed: old > new",
		"R.new type changed: enum Suit > null | enum Suit",
		"R.new symbol added:  > C",
		"R.new symbol removed: A > ",
		"R.new enum default added:  > C",
		"R.new aliases added:  > old",
		"R.id type changed: int > long",
		"R.id default added:  > 0",
		"R.id doc added:  > key",
		"R.id property p removed: 1 > ",
		`R.more field added:  > string = ""`,
		"R.gone field removed: int > ",
		"R field order changed: id, old > old, id",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func tagged(typ compat.EntityType, path string, tags ...string) compat.EntityTags {
	return compat.EntityTags{Entity: compat.Entity{Path: path, Type: typ}, Tags: tags}
}

func TestTags(t *testing.T) {
	text := record("n.R", "{'name':'a','type':'Hidden','confluent:tags':['X']}", "{'name':'b','type':"+user("'int'")+"}")
	schema := parse(t, text, record("Hidden"))
	before := schema.Tags()
	edited := must(schema.WithTags(
		[]compat.EntityTags{tagged(compat.RecordEntity, "n.R", "B", "A", "B"), tagged(compat.FieldEntity, "User.v", "C", "D")},
		[]compat.EntityTags{tagged(compat.FieldEntity, "n.R.a", "X"), tagged(compat.FieldEntity, "n.User.v", "C")}))(t)
	want := []compat.EntityTags{tagged(compat.RecordEntity, "n.R", "B", "A"), tagged(compat.FieldEntity, "n.User.v", "D")}
	if got := edited.Tags(); !reflect.DeepEqual(got, want) || strings.Count(edited.Text(), tagsKey) != 2 {
		t.Errorf("got %v in %s", got, edited.Text())
	}
	if len(before) != 1 || !reflect.DeepEqual(schema.Tags(), before) {
		t.Errorf("the original had %v and has %v", before, schema.Tags())
	}
	for _, bad := range []compat.EntityTags{
		tagged(compat.FieldEntity, "n.R.c", "X"), tagged(compat.FieldEntity, "a", "X"),
		tagged(compat.RecordEntity, "m.R", "X"), tagged(compat.RecordEntity, "Hidden", "X"),
	} {
		if _, err := schema.WithTags([]compat.EntityTags{bad}, nil); err == nil {
			t.Errorf("%v was accepted", bad)
		}
	}
}
