//go:build integration

package evolution

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/registry/client/avro"
	"github.com/schemalog/schemalog/registry/usage"
	"github.com/schemalog/schemalog/test/harness"
)

// user has the fields of every version.
type user struct {
	ID          int64
	Joined      time.Time
	Email, Mail *string
}

// An app is one deployment, with a registry client and so a cache of its own.
type app struct {
	t      *testing.T
	client *client.Client
	topic  *harness.Topic
	format client.Format[user]
}

func (a app) produce(count int, value user) error {
	ctx := a.t.Context()
	producer, err := client.NewProducer(ctx, a.client, a.topic.Name, a.format, client.Brokers(a.topic.Brokers))
	if err != nil {
		return err
	}
	for i := range count {
		value.ID = int64(i)
		producer.SendAsync(ctx, client.Message[user]{Key: fmt.Append(nil, i), Value: value}, func(_ client.Receipt, err error) {
			if err != nil {
				a.t.Error(err)
			}
		})
	}
	return producer.Close(ctx)
}

// consume reads so many records in a group, and counts those that have an email address.
func (a app) consume(group string, count int) (withEmail int) {
	ctx := a.t.Context()
	consumer, err := client.NewConsumer(ctx, a.client, a.topic.Name, a.format, client.Brokers(a.topic.Brokers), client.Group(group))
	harness.Must(a.t, err)
	for range count {
		record, err := consumer.Next(ctx)
		if harness.Must(a.t, err); record.Value.Email != nil {
			withEmail++
		}
	}
	harness.Must(a.t, consumer.Commit(ctx))
	harness.Must(a.t, consumer.Close(ctx))
	return withEmail
}

// TestTutorial takes the steps of docs/evolution.md, in its order.
func TestTutorial(t *testing.T) {
	brokers := harness.Brokers(t)
	s, topic := newShell(t, harness.ReplicaConfig{Topic: harness.NewTopic(t, brokers)}), harness.NewTopic(t, brokers)
	topic.Create(t, 3, nil)
	subject, billing := topic.Name+"-value", harness.Unique("billing")
	schema := func(version string) string {
		text, err := os.ReadFile(filepath.Join("testdata", "user-"+version+".avsc"))
		harness.Must(t, err)
		return string(text)
	}
	deploy := func(name, version string) app {
		c, err := client.New([]string{s.URL}, client.WithApplication(name))
		harness.Must(t, err)
		t.Cleanup(func() { c.Close() })
		return app{t, c, topic, avro.Binary[user](schema(version))}
	}
	someone := user{Joined: time.UnixMilli(1_700_000_000_000), Email: new("ann@example.com"), Mail: new("ann@example.com")}
	const file = "schemas/user.avsc"

	s.write(file, schema("1"), "schemas/schemalog.yaml", "subjects:\n  "+subject+": user.avsc\n")
	s.run(0, "apply schemas", "version 1")
	harness.Must(t, deploy("signup", "1").produce(500, someone))
	deploy("billing", "1").consume(billing, 500)

	// 1. The impact, of a harmful draft and of a sound one.
	s.write(file, schema("micros"))
	harness.Eventually(t, func() error {
		if seen := (harness.Command{Args: []string{"usage", subject}, Env: s.env}).Run(t).Stdout; !strings.Contains(seen, "signup") || !strings.Contains(seen, "in group "+billing) {
			return fmt.Errorf("the sightings are not in yet: %s", seen)
		}
		return nil
	})
	s.run(1, "impact "+subject+" "+file, "Refused", "User.joined", "written:", "would break  billing")
	s.write(file, schema("2"))
	s.run(0, "impact "+subject+" "+file, "+ User.email", "any order", "signup", "ok  billing", "Consumer groups on "+topic.Name)

	// 2 and 3. The level and the schema, in one write.
	s.run(0, "config "+subject+" --level FULL --dry-run", "meets FULL")
	s.write("schemas/schemalog.yaml", "subjects:\n  "+subject+":\n    file: user.avsc\n    level: FULL\n")
	s.run(0, "plan schemas", "BACKWARD -> FULL", "version 2")
	s.run(0, "apply schemas", "Applied: 1 new version, 1 level")
	s.run(0, "plan schemas --expect-empty", "No changes")

	// 4. One producer in ten has version 2.
	since := time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
	harness.Must(t, deploy("signup", "1").produce(900, someone))
	harness.Must(t, deploy("signup-canary", "2").produce(100, someone))
	rollout := "rollout " + topic.Name + " --brokers " + brokers + " --since " + since
	s.run(0, rollout, "90.0%", "10.0%", "has yet to read 1000 records")
	report := harness.Decode[usage.RolloutReport](t, s.run(0, rollout+" --json").Stdout)
	for _, count := range report.Traffic.Values {
		if want := map[int32]float64{1: 0.9, 2: 0.1}[count.Version]; len(report.Traffic.Values) != 2 || math.Abs(count.Share-want) > 1e-9 {
			t.Errorf("the traffic is %+v", report.Traffic.Values)
		}
	}
	deploy("billing", "1").consume(billing, 1000)
	s.run(0, rollout, "has read everything")

	// 5. Version 3 is compatible, yet readers of version 2 lose the address.
	harness.Must(t, deploy("signup-canary", "3").produce(50, someone))
	if got := deploy("mailer", "2").consume(harness.Unique("mailer"), 1550); got != 100 {
		t.Errorf("%d records have an address", got)
	}
	s.run(0, "diff "+subject+"@2 "+subject+"@3", "- User.email", "+ User.mail")
	s.run(0, "rollback "+subject+" --to 2 --yes", "Version 2 can read what version 3 wrote", "version 2 is the latest")

	s.Stop(t)
	s.Restart(t)
	if err := deploy("signup-canary", "3").produce(1, someone); err == nil || !strings.Contains(err.Error(), "rollback to version 2") {
		t.Errorf("the restarted producer got %v", err)
	}
	if reply := s.Do(t, "POST", "/subjects/"+subject+"/versions", harness.SchemaBody("AVRO", schema("3"))); reply.Status != 409 {
		t.Errorf("REST answers %+v", reply)
	}
	deploy("billing", "1").consume(billing, 50)
	s.run(0, rollout, "version 3 (soft-deleted)", "has read everything")
	s.run(0, "plan schemas --expect-empty", "No changes")
}
