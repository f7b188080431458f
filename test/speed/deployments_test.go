//go:build integration

package speed_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/schemalog/schemalog/registry/auth/authtest"
	"github.com/schemalog/schemalog/test/harness"
)

func onKafka(b *testing.B, fill func(*logFile)) *harness.Topic {
	topic := harness.NewTopic(b, harness.Brokers(b))
	restore(b, fill, topic.Flags()...)
	return topic
}

func fillFew(l *logFile) { l.fillOrdinary(1000) }

func BenchmarkDeployments(b *testing.B) {
	basic := slices.DeleteFunc(calls(), func(c call) bool { return !c.basic })
	policy := authtest.File(b, `grants: [{users: ann, allow: write, subjects: ["topic-*", "new-*"]}]`)
	for _, user := range []string{"", "ann"} {
		b.Run(map[string]string{"": "open", "ann": "login"}[user], func(b *testing.B) {
			config := harness.ReplicaConfig{Topic: onKafka(b, fillFew)}
			if user != "" {
				config.Args = []string{"--users-file", authtest.File(b, authtest.Users(user)), "--policy-file", policy}
			}
			cluster := harness.StartCluster(b, config)
			b.Run("leader", func(b *testing.B) { target{cluster.Leader(b).URL, user}.measureCalls(b, basic) })
			b.Run("follower", func(b *testing.B) { target{cluster.Followers(b)[0].URL, user}.measureCalls(b, basic) })
		})
	}
}

var residentKB = regexp.MustCompile(`VmRSS:\s*(\d+)`)

// BenchmarkStart times a start until the replica is ready, on Kafka. It reads memory from /proc.
func BenchmarkStart(b *testing.B) {
	for name, fill := range map[string]func(*logFile){"audited": func(l *logFile) { l.fillOrdinary(ordinary) }, "churn": (*logFile).fillChurn} {
		b.Run(name, func(b *testing.B) {
			r := harness.NewReplica(b, harness.ReplicaConfig{Topic: onKafka(b, fill)})
			for b.Loop() {
				r.Restart(b)
				b.StopTimer()
				status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.PID()))
				harness.Must(b, err)
				kb, _ := strconv.Atoi(string(residentKB.FindSubmatch(status)[1]))
				b.ReportMetric(float64(kb>>10), "resident-MB")
				r.Stop(b)
				b.StartTimer()
			}
		})
	}
}

// BenchmarkReadsUnderWrites gives the 99th percentile of reads by ID, by 4 clients and by 32, alone and beside 32 clients that register.
func BenchmarkReadsUnderWrites(b *testing.B) {
	t := target{url: harness.StartReplica(b, harness.ReplicaConfig{Topic: onKafka(b, fillFew)}).URL}
	register := withSchema("", "new-{n}", "Register", submitted("AVRO", avro("New", 16, optional("new_{n}"))), false)
	for _, load := range []struct{ readers, writers int }{{4, 0}, {4, 32}, {32, 0}, {32, 32}} {
		b.Run(fmt.Sprintf("%d-readers/%d-writers", load.readers, load.writers), func(b *testing.B) {
			ctx, stop := context.WithCancel(b.Context())
			var others sync.WaitGroup
			keepSending := func(line, body string) {
				others.Go(func() {
					for ctx.Err() == nil {
						if texts := numbered(line, body); t.send(texts[0], texts[1]) != nil {
							b.Errorf("%s failed", texts[0])
							return
						}
					}
				})
			}
			for range load.writers {
				keepSending(register.rest, register.body)
			}
			for range load.readers - 1 {
				keepSending("GET /schemas/ids/1", "")
			}
			var took []time.Duration
			for b.Loop() {
				began := time.Now()
				harness.Must(b, t.send("GET /schemas/ids/2", ""))
				took = append(took, time.Since(began))
			}
			stop()
			others.Wait()
			slices.Sort(took)
			b.ReportMetric(float64(took[len(took)*99/100].Microseconds()), "p99-µs")
		})
	}
}
