package harness

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// BrokersVariable names a running broker for [Brokers] to use. It should have a
// short log.cleaner.backoff.ms, or [Compact] is slow.
const BrokersVariable = "SCHEMALOG_TEST_BROKERS"

const clusterID = "aGFybmVzcy1jbHVzdGVyMQ"

// BrokerConfig says how a broker differs from the default. The zero value will do.
type BrokerConfig struct {
	// Properties are NAME=VALUE lines, which override the harness's own.
	Properties []string
	// Listeners names further listeners, such as SSL or SASL_SSL. Each gets a free port.
	// The PLAINTEXT listener stays, so an authorizer needs super.users=User:ANONYMOUS.
	Listeners []string
	// FormatArgs go to `kafka-storage format`, for --add-scram.
	FormatArgs []string
	// Addr is where the PLAINTEXT listener binds, and Advertise what it tells clients, such as a proxy's address.
	Addr, Advertise string
	// FullSpeed turns on the JVM's optimizing compiler, for benchmarks. It costs a slower start.
	FullSpeed bool
}

// A Broker is one Apache Kafka process.
type Broker struct {
	*Process
	ID int32
	// Addr is the PLAINTEXT listener's address, and Listeners has all of them by name.
	Addr      string
	Listeners map[string]string

	controller string
	lastID     *atomic.Int32
}

var sharedBroker struct {
	sync.Mutex
	*Broker
}

func lastingBrokers() string { return os.Getenv(BrokersVariable) }

// Brokers returns the address of a broker that tests share, so topics and groups
// must be [Unique]. It is started on first use, unless [BrokersVariable] is set.
func Brokers(t testing.TB) string {
	t.Helper()
	if addr := lastingBrokers(); addr != "" {
		return addr
	}
	sharedBroker.Lock()
	defer sharedBroker.Unlock()
	if sharedBroker.Broker == nil {
		dir := suiteDir(t)
		p := &Process{name: "the shared broker", program: "java", logFile: filepath.Join(dir, "output.log")}
		atExit(p.Kill)
		sharedBroker.Broker = launch(t, p, dir, nil, BrokerConfig{})
	}
	return sharedBroker.Addr
}

// StartBroker starts a cluster of one broker, which is also its controller, for this test alone.
func StartBroker(t testing.TB, config BrokerConfig) *Broker {
	t.Helper()
	dir := t.TempDir()
	return launch(t, NewProcess(t, "broker 1", "java"), dir, nil, config)
}

// AddBroker starts another broker in b's cluster. It is no controller, so the cluster outlives it.
func (b *Broker) AddBroker(t testing.TB, config BrokerConfig) *Broker {
	t.Helper()
	dir := t.TempDir()
	return launch(t, NewProcess(t, "an added broker", "java"), dir, b, config)
}

// Restart starts a stopped or killed broker on its old data, and waits for it.
func (b *Broker) Restart(t testing.TB) {
	t.Helper()
	b.Start(t)
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Addr), kgo.RequestRetries(0))
	Must(t, err)
	defer client.Close()
	b.await(t, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		req := kmsg.NewPtrMetadataRequest()
		req.Topics = []kmsg.MetadataRequestTopic{}
		resp, err := req.RequestWith(ctx, client.SeedBrokers()[0])
		if err == nil && !slices.ContainsFunc(resp.Brokers, func(m kmsg.MetadataResponseBroker) bool { return m.NodeID == b.ID }) {
			return fmt.Errorf("broker %d has not joined the cluster", b.ID)
		}
		return err
	})
}

func launch(t testing.TB, p *Process, dir string, first *Broker, config BrokerConfig) *Broker {
	t.Helper()
	b := &Broker{Process: p, Addr: cmp.Or(config.Addr, FreeAddr(t)), controller: FreeAddr(t), lastID: new(atomic.Int32)}
	if first != nil {
		b.controller, b.lastID = first.controller, first.lastID
	}
	b.ID = b.lastID.Add(1)
	b.Listeners = map[string]string{"PLAINTEXT": b.Addr}
	for _, name := range config.Listeners {
		b.Listeners[name] = FreeAddr(t)
	}
	properties := filepath.Join(dir, "server.properties")
	Must(t, os.WriteFile(properties, []byte(strings.Join(b.properties(dir, config), "\n")), 0o600))

	format := slices.Concat(javaArgs(t, false), []string{"kafka.tools.StorageTool", "format", "-t", clusterID, "-c", properties}, config.FormatArgs)
	if output, err := command("java", format, nil).CombinedOutput(); err != nil {
		t.Fatalf("format Kafka's folder: %v\n%s", err, output)
	}
	p.Args = append(javaArgs(t, config.FullSpeed), "kafka.Kafka", properties)
	b.Restart(t)
	return b
}

func (b *Broker) properties(dir string, config BrokerConfig) []string {
	var bound, advertised []string
	for _, name := range slices.Sorted(maps.Keys(b.Listeners)) {
		bound = append(bound, name+"://"+b.Listeners[name])
		if name == "PLAINTEXT" && config.Advertise != "" {
			advertised = append(advertised, name+"://"+config.Advertise)
		} else {
			advertised = append(advertised, name+"://"+b.Listeners[name])
		}
	}
	roles := "broker"
	if b.ID == 1 {
		roles, bound = "broker,controller", append(bound, "CONTROLLER://"+b.controller)
	}
	return append([]string{
		fmt.Sprint("node.id=", b.ID),
		"process.roles=" + roles,
		"listeners=" + strings.Join(bound, ","),
		"advertised.listeners=" + strings.Join(advertised, ","),
		"listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL",
		"controller.listener.names=CONTROLLER",
		"controller.quorum.voters=1@" + b.controller,
		"log.dirs=" + filepath.ToSlash(filepath.Join(dir, "data")),
		"group.initial.rebalance.delay.ms=0",
		"offsets.topic.num.partitions=1",
		"offsets.topic.replication.factor=1",
		"transaction.state.log.num.partitions=1",
		"transaction.state.log.replication.factor=1",
		"transaction.state.log.min.isr=1",
		"log.cleaner.backoff.ms=200",
		"log.cleaner.dedupe.buffer.size=33554432",
	}, config.Properties...)
}

func javaArgs(t testing.TB, fullSpeed bool) []string {
	t.Helper()
	jars, err := kafkaJars()
	Must(t, err)
	args := []string{"-cp", filepath.Join(jars, "*"), "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-XX:-UsePerfData"}
	if fullSpeed {
		return append(args, "-Xmx1g")
	}
	return append(args, "-Xms256m", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
}
