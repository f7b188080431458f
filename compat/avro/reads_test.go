package avro

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/compat"
)

// summary gives each finding's kind and path, with + for an extra one and ? for one without an example.
func summary(findings []compat.Finding) string {
	var lines []string
	for _, f := range findings {
		line := f.Kind + " " + f.Path
		if f.Extra {
			line += "+"
		}
		if f.Example == nil {
			line += "?"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, ", ")
}

func TestRules(t *testing.T) {
	millis, micros := logicalType("long", "timestamp-millis"), logicalType("long", "timestamp-micros")
	tag := func(name, typ string) string { return record(name, "{'name':'id','type':"+typ+"}") }
	list := func(typ string) string {
		return record("List", "{'name':'next','type':['List','null']}", "{'name':'v','type':"+typ+"}")
	}
	empty := record("User")
	clash := record("R", "{'name':'a','type':'int'}", "{'name':'b','type':'int','aliases':['a']}")
	for _, c := range []struct{ name, writer, reader, want string }{
		{"promotions", user("['int','long','string']"), user("['bytes','float']"), ""},
		{"narrowing", user("'long'"), user("'int'"), "TYPE_MISMATCH User.v"},
		{"made required", user("['null','int']"), user("'int'"), "TYPE_MISMATCH User.v"},
		{"branch dropped", user("['null','int','string']"), user("['null','int']"), "MISSING_UNION_BRANCH User.v"},
		{"renamed", tag("A", "'int'"), tag("B", "'int'"), "NAME_MISMATCH B"},
		{"moved", tag("a.A", "'int'"), tag("b.A", "'int'"), ""},
		{"renamed with an alias", hash, "{'type':'fixed','name':'Sum','size':2,'aliases':['Hash']}", ""},
		{"resized", hash, strings.Replace(hash, "2", "0", 1), "FIXED_SIZE_MISMATCH Hash"},
		{"symbol dropped", "{'type':'enum','name':'Suit','symbols':['A','B','C'],'default':'A'}", suit, "MISSING_ENUM_SYMBOLS Suit"},
		{"symbol covered", suit, "{'type':'enum','name':'Suit','symbols':['C'],'default':'C'}", ""},
		{"field added", empty, user("'int'"), "READER_FIELD_MISSING_DEFAULT_VALUE User.v"},
		{"optional field added", empty, user("['int','null'],'default':null"), ""},
		{"field renamed", tag("User", "'int'"), user("'long','aliases':['id','v']"), ""},
		{"two sources", point, record("Point", "{'name':'x','type':'double','aliases':['y']}"), "AMBIGUOUS_FIELD_ALIAS Point.x?"},
		{"two sources in itself", clash, clash, ""},
		{"default is no symbol", empty, user(suit + ",'default':'Z'"), "UNUSABLE_DEFAULT User.v+"},
		{"default too short", empty, user("{'type':'array','items':" + hash + "},'default':['a']"), "UNUSABLE_DEFAULT User.v+"},
		{"bad default not needed", user(suit), user(suit + ",'default':'Z'"), ""},
		{"scale", user("{'type':'map','values':" + decimal(9, 2) + "}"), user("{'type':'map','values':['null'," + decimal(9, 3) + "]}"), "DECIMAL_SCALE_CHANGED User.v+"},
		{"precision", user(decimal(5, 2)), user(decimal(9, 2)), ""},
		{"invalid decimal", user(decimal(5, 2)), user(decimal(5, 6)), ""},
		{"unit in a recursive type", list(millis), list(micros), "TIME_UNIT_CHANGED List.v+"},
		{"date to timestamp", user(logicalType("int", "date")), user(millis), "LOGICAL_TYPE_CHANGED User.v+"},
		{"date to the first match", user(logicalType("int", "date")), user("['double'," + millis + "]"), ""},
		{"decimal to text", user(decimal(5, 2)), user("'string'"), "LOGICAL_TYPE_CHANGED User.v+"},
		{"annotated", user("'long'"), user(millis), ""},
		{"a twin that no reader takes", user(tag("a.Tag", "'int'")), user("[" + tag("b.Tag", "'int'") + "," + tag("a.Tag", "'string'") + "]"), "TYPE_MISMATCH User.v.Tag.id+"},
		{"writer without values", record("R", "{'name':'a','type':[]}", "{'name':'b','type':"+millis+"}"), record("R", "{'name':'b','type':"+micros+"}"), ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			reader, writer := parse(t, c.reader), parse(t, c.writer)
			findings := must(reader.Reads(writer, compat.Options{}))(t)
			if got := summary(findings); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			want := slices.DeleteFunc(findings, func(f compat.Finding) bool { return f.Extra })
			if got := must(reader.Reads(writer, compat.Options{ConfluentOnly: true}))(t); summary(got) != summary(want) {
				t.Errorf("Confluent's verdict is %q", summary(got))
			}
		})
	}
}

func TestFindingInAReference(t *testing.T) {
	order := record("Order", "{'name':'id','type':'int'}", "{'name':'lines','type':{'type':'array','items':'User'}}")
	reader, writer := parse(t, order, user(decimal(6, 1))), parse(t, order, user(decimal(6, 2)))
	findings := must(reader.Reads(writer, compat.Options{Direction: compat.OldReadsNew, SkipExamples: true}))(t)
	const want = `Order.lines.v: the new schema writes decimals of scale 2 and the old schema reads them with scale 1, which moves the point.` +
		` Written: {"lines": [{"v": 12.34}], …}; read: {"lines": [{"v": 123.4}], …}.` +
		` Fix: keep the scale, and put the new form in a new field that has a default.`
	if len(findings) != 1 || findings[0].String() != want {
		t.Fatalf("got %v", findings)
	}
	if got := findings[0].Example.Payload; string(got) != "\x0e\x02\x04\x04\xd2\x00" {
		t.Errorf("the payload is %x", got)
	}
}

func TestSkipExamples(t *testing.T) {
	findings := must(parse(t, user("'int'")).Reads(parse(t, user("'null'")), compat.Options{SkipExamples: true}))(t)
	if got := summary(findings); got != "TYPE_MISMATCH User.v?" {
		t.Errorf("got %q", got)
	}
}

func TestFindingsAreCapped(t *testing.T) {
	reader := parse(t, strings.ReplaceAll(wide(100, 0), ",'default':null", ""))
	if findings := must(reader.Reads(parse(t, wide(0, 0)), compat.Options{}))(t); len(findings) != maxFindings {
		t.Errorf("got %d findings", len(findings))
	}
}

func TestDoublingTypesStayLinear(t *testing.T) {
	const levels = 100
	was := parse(t, doubling(levels, "'long','default':1", ",'default':{}"))
	now := must(parse(t, doubling(levels, "'int','default':1", ",'default':{}")).Normalize())(t)
	if findings := must(now.Reads(was, compat.Options{}))(t); len(findings) != 1 {
		t.Errorf("got %d findings", len(findings))
	}
	if fields, changes := now.Fields(), now.Changes(was); len(fields) != 2*levels+1 || len(changes) != 1 {
		t.Errorf("got %d fields and %d changes", len(fields), len(changes))
	}
	_, err := must(now.Codec())(t).Encode([]byte("{}"), nil)
	if _, ok := errors.AsType[*compat.LimitError](err); !ok {
		t.Errorf("encoding gave %v, want a limit", err)
	}
}

func manyRecords(count int, nameFormat string) string {
	records := make([]string, count)
	for i := range records {
		records[i] = record(fmt.Sprintf(nameFormat, i))
	}
	return "[" + strings.Join(records, ",") + "]"
}

func TestWideUnions(t *testing.T) {
	findings := must(parse(t, manyRecords(5000, "R%d")).Reads(parse(t, manyRecords(5001, "R%d")), compat.Options{SkipExamples: true}))(t)
	if got := summary(findings); got != "MISSING_UNION_BRANCH ?" {
		t.Errorf("got %q", got)
	}
	_, err := parse(t, manyRecords(2500, "a%d.R")).Reads(parse(t, manyRecords(2500, "b%d.R")), compat.Options{})
	if _, ok := errors.AsType[*compat.LimitError](err); !ok {
		t.Errorf("records of one short name gave %v, want a limit", err)
	}
}
