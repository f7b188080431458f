package node_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/compat"
	"github.com/schemalog/schemalog/compat/avro"
	"github.com/schemalog/schemalog/registry"
	"github.com/schemalog/schemalog/registry/auth"
	"github.com/schemalog/schemalog/registry/node"
	"github.com/schemalog/schemalog/registry/node/nodetest"
	"github.com/schemalog/schemalog/registry/usage"
)

const operatorsPolicy = `
grants:
  - {users: [root], allow: [admin], subjects: ["*"], contexts: ["*"]}
  - {users: [owner], allow: [write], subjects: [orders-*]}
  - {users: [billing, shipping], allow: [read], subjects: [orders-*]}
`

// orderWith is a record with an ID of a type, and optional fields of these names.
func orderWith(idType string, optional ...string) string {
	fields := `{"name":"id","type":"` + idType + `"}`
	for _, name := range optional {
		fields += `,{"name":"` + name + `","type":"int","default":0}`
	}
	return `{"type":"record","name":"Order","fields":[` + fields + `]}`
}

// operatedNode has three versions of orders-value, all by owner. It returns a way to log in.
func operatedNode(t *testing.T) func(principal string) *node.Session {
	n := nodetest.Start(t, nodetest.Options{Policy: operatorsPolicy, Configure: func(c *node.Config) {
		c.Sightings = usage.NewTracker()
	}})
	as := func(principal string) *node.Session {
		return n.As(auth.Caller{Principal: principal, Address: "10.0.0.1"})
	}
	for _, text := range []string{orderWith("int"), orderWith("int", "a"), orderWith("int", "a", "b")} {
		if _, err := as("owner").Write(t.Context(), registry.Command{Register: &registry.Register{Subject: "orders-value", Request: registry.Request{Schema: text}}}); err != nil {
			t.Fatal(err)
		}
	}
	return as
}

func TestUsageNamesOthersOnlyToWriters(t *testing.T) {
	as := operatedNode(t)
	for principal, idType := range map[string]string{"billing": "int", "shipping": "long"} {
		reader := node.Reader{Subject: "orders-value", Application: principal + "-app", Source: compat.Source{Text: orderWith(idType)}}
		if _, _, err := as(principal).DeclareReader(t.Context(), reader, nil); err != nil {
			t.Fatal(err)
		}
	}
	proposed, err := avro.Format{}.Parse(compat.Source{Text: orderWith("long")})
	if err != nil {
		t.Fatal(err)
	}
	for viewer, want := range map[string][]string{
		"owner":    {"producer owner", "billing billing-app breaks: Order.id", "shipping shipping-app is fine"},
		"shipping": {"producer (withheld)", "(withheld)  breaks: ;", "shipping shipping-app is fine"},
	} {
		report, err := as(viewer).Usage(t.Context(), "orders-value", proposed)
		if err != nil || len(report.Producers) != 3 {
			t.Fatal(report, err)
		}
		got := fmt.Sprint("producer ", report.Producers[0].Caller, ";")
		for _, r := range report.Readers {
			if len(r.Findings) > 0 {
				got += fmt.Sprint(r.Caller, " ", r.Application, " breaks: ", r.Findings[0].Path, ";")
			} else if r.Checked {
				got += fmt.Sprint(r.Caller, " ", r.Application, " is fine;")
			}
		}
		for _, part := range want {
			if !strings.Contains(got, part) {
				t.Errorf("%s sees %q, without %q", viewer, got, part)
			}
		}
	}
	if _, err := as("stranger").Usage(t.Context(), "orders-value", nil); registry.CodeOf(err) != registry.CodeDenied {
		t.Errorf("a stranger: %v", err)
	}
}

func TestATimelineIsPagedAndShowsDifferences(t *testing.T) {
	as := operatedNode(t)
	for viewer, author := range map[string]string{"owner": "owner", "billing": ""} {
		var got []string
		for page := (node.Page{Limit: 2}); ; {
			timeline, err := as(viewer).Timeline(t.Context(), "orders-value", page)
			if err != nil {
				t.Fatal(err)
			}
			for _, m := range timeline.Moments {
				line := fmt.Sprint(m.Principal, " ", m.Changes[0].Version)
				for _, d := range m.Differences {
					line += fmt.Sprint(" since ", d.From, " ", d.Comparison.Changes[0].Path)
				}
				got = append(got, line)
			}
			if page.Before = timeline.Next; page.Before == 0 {
				break
			}
		}
		if want := fmt.Sprintf("%[1]s 3 since 2 Order.b|%[1]s 2 since 1 Order.a|%[1]s 1", author); strings.Join(got, "|") != want {
			t.Errorf("%s sees %q", viewer, got)
		}
	}
}

func TestTheClusterTheTrailAndBackupsAreForAdmins(t *testing.T) {
	as := operatedNode(t)
	for principal, want := range map[string]registry.Code{"root": 0, "owner": registry.CodeDenied} {
		status, statusErr := as(principal).Status(t.Context())
		trail, trailErr := as(principal).Trail(node.Page{Limit: 2})
		backup, _, backupErr := as(principal).Backup(t.Context(), io.Discard)
		for _, err := range []error{statusErr, trailErr, backupErr} {
			if registry.CodeOf(err) != want {
				t.Errorf("%s: %v", principal, err)
			}
		}
		if told := status.Counts.Versions == 3 && len(trail.Events) == 2 && trail.Next > 0 && backup.Records >= 3; told != (want == 0) {
			t.Errorf("%s: %+v %+v %+v", principal, status, trail, backup)
		}
	}
}
