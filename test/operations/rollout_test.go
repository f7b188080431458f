//go:build integration

package operations

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/schemalog/schemalog/registry/usage"
	"github.com/schemalog/schemalog/test/harness"
)

func prefixed(id int, payload string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), payload...)
}

func countsText(counts []usage.Count) string {
	var parts []string
	for _, n := range counts {
		parts = append(parts, fmt.Sprintf("v%d%s=%d", n.Version, n.Flaw, n.Records))
	}
	return strings.Join(parts, " ")
}

func TestRolloutSeesAMixInBothFramingsAndMovesNoOffset(t *testing.T) {
	t.Parallel()
	topic, replica := harness.NewTopic(t, harness.Brokers(t)), harness.StartReplica(t, harness.ReplicaConfig{})
	topic.Create(t, 2, nil)
	subject, group := topic.Name+"-value", harness.Unique("billing")
	replica.Register(t, "another-holder", userV2)
	v1, key := replica.Register(t, subject, userV1), replica.Register(t, topic.Name+"-key", `"string"`)
	replica.Register(t, subject, userV2)
	guid, err := hex.DecodeString("01" + strings.ReplaceAll(harness.Decode[struct {
		GUID string `json:"guid"`
	}](t, replica.Get(t, "/subjects/"+subject+"/versions/2")).GUID, "-", ""))
	harness.Must(t, err)

	producer, err := kgo.NewClient(kgo.SeedBrokers(topic.Brokers), kgo.DefaultProduceTopic(topic.Name),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.TransactionalID(group), kgo.ProducerBatchCompression(kgo.NoCompression()))
	harness.Must(t, err)
	defer producer.Close()
	send := func(end kgo.TransactionEndTry, records ...*kgo.Record) {
		harness.Must(t, producer.BeginTransaction())
		harness.Must(t, producer.ProduceSync(t.Context(), records...).FirstErr())
		harness.Must(t, producer.EndTransaction(t.Context(), end))
	}
	records := make([]*kgo.Record, 40_000)
	for i := range records {
		records[i] = &kgo.Record{Partition: int32(i / 10 % 2), Key: prefixed(key, "\x04k1"), Value: prefixed(v1, "\x02\x06Ann")}
		if i%10 == 9 {
			records[i].Value, records[i].Headers = []byte("\x02\x06Ann\x00"), []kgo.RecordHeader{{Key: "__value_schema_id", Value: guid}}
		}
	}
	send(kgo.TryCommit, records...)
	send(kgo.TryCommit, &kgo.Record{Value: []byte("plain text")}, &kgo.Record{Value: prefixed(999, "x")}, &kgo.Record{Value: prefixed(v1, "\x02")}, &kgo.Record{})
	send(kgo.TryAbort, &kgo.Record{Value: []byte("aborted")})
	var offsets kadm.Offsets
	offsets.AddOffset(topic.Name, 0, 19_990, -1)
	offsets.AddOffset(topic.Name, 1, 20_000, -1)
	harness.Must(t, topic.Admin.CommitAllOffsets(t.Context(), group, offsets))

	args := []string{"rollout", topic.Name, "--brokers", topic.Brokers, "--url", replica.URL, "--since", "1h"}
	var report usage.RolloutReport
	harness.Eventually(t, func() error { // a transaction's marker follows its end
		report = harness.Decode[usage.RolloutReport](t, harness.Run(t, append(args, "--json", "--sample", "4000")...).Expect(t, 0).Stdout)
		return lacks(fmt.Sprint(report.Traffic.Offsets), "40009")
	})
	traffic := report.Traffic
	if old, next := traffic.Values[0], traffic.Values[1]; math.Abs(old.Share-0.9) > 0.005 || math.Abs(next.Share-0.1) > 0.005 ||
		next.Subject != subject || next.Version != 2 || traffic.Records > 4000 || traffic.Keys[0].ID != int32(key) || len(report.Notes) > 0 {
		t.Errorf("%+v", report)
	}
	if len(report.Groups) != 1 || countsText(report.Groups[0].Unread.Values) != "v1=9 v2=1 v0no-schema=1 v0null=1 v1undecodable=1 v0unknown-schema=1" {
		t.Errorf("%+v", report.Groups)
	}

	text := harness.Run(t, args...).Expect(t, 0).Stdout
	harness.Must(t, lacks(text, "a sample of", "out of 40009 offsets", "KEYS", group, "has yet to read 14 records"))
	t.Log(text)
	after, err := topic.Admin.FetchOffsets(t.Context(), group)
	if harness.Must(t, err); after[topic.Name][0].At != 19_990 || after[topic.Name][1].At != 20_000 {
		t.Errorf("the offsets moved: %+v", after)
	}
	if seen := harness.Run(t, "usage", subject, "--url", replica.URL).Expect(t, 0).Stdout; strings.Contains(seen, usage.Observer) {
		t.Errorf("rollout passes for a user:\n%s", seen)
	}
}
