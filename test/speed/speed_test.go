//go:build integration

package speed_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/schemalog/schemalog/registry/auth/authtest"
	"github.com/schemalog/schemalog/registry/client"
	"github.com/schemalog/schemalog/test/harness"
)

var serial atomic.Int64

// numbered makes each {n} in some texts the same new number.
func numbered(texts ...string) []string {
	n := strconv.FormatInt(serial.Add(1), 10)
	for i := range texts {
		texts[i] = strings.ReplaceAll(texts[i], "{n}", n)
	}
	return texts
}

// A target is a replica, with the user to log in as, if any.
type target struct{ url, user string }

var transport = &http.Transport{MaxIdleConnsPerHost: 64}

func (t target) send(line, body string) error {
	method, path, _ := strings.Cut(line, " ")
	if method == http.MethodGet {
		body = ""
	}
	request, err := http.NewRequest(method, t.url+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	if request.Header.Set("Content-Type", "application/json"); strings.HasPrefix(path, "/ui/") {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if t.user != "" {
		request.SetBasicAuth(t.user, authtest.Password(t.user))
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s: %d %.300s", line, response.StatusCode, text)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func (t target) dial(b *testing.B) *client.Client {
	var options []client.Option
	if t.user != "" {
		options = append(options, client.WithBasicAuth(t.user, authtest.Password(t.user)))
	}
	c, err := client.New([]string{t.url}, options...)
	harness.Must(b, err)
	b.Cleanup(func() { _ = c.Close() })
	return c
}

// measure times one request after another, once a first has filled the caches.
func measure(b *testing.B, name string, do func() error) {
	b.Run(name, func(b *testing.B) {
		harness.Must(b, do())
		for b.Loop() {
			harness.Must(b, do())
		}
	})
}

func messageOf(b *testing.B, descriptor protoreflect.MessageDescriptor) proto.Message {
	kind, err := protoregistry.GlobalTypes.FindMessageByName(descriptor.FullName())
	harness.Must(b, err)
	return kind.New().Interface()
}

func (t target) measureCalls(b *testing.B, all []call) {
	conn := t.dial(b).Conn()
	for _, c := range all {
		overHTTP := func(line, body string) func() error {
			return func() error {
				texts := numbered(line, body)
				return t.send(texts[0], texts[1])
			}
		}
		if c.rest != "" {
			measure(b, c.name+"/rest", overHTTP(c.rest, c.body))
		}
		measure(b, c.name+"/json", overHTTP(c.api, c.request))
		found, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName("schemalog.v1." + strings.Replace(c.rpc, "/", ".", 1)))
		harness.Must(b, err)
		method := found.(protoreflect.MethodDescriptor)
		var request proto.Message
		measure(b, c.name+"/grpc", func() error {
			if request == nil || strings.Contains(c.request, "{n}") {
				request = messageOf(b, method.Input())
				harness.Must(b, protojson.Unmarshal([]byte(numbered(c.request)[0]), request))
			}
			return conn.Invoke(b.Context(), "/schemalog.v1."+c.rpc, request, messageOf(b, method.Output()))
		})
	}
}

func restore(b *testing.B, fill func(*logFile), into ...string) {
	harness.Command{Args: append([]string{"restore", writeLog(b, fill)}, into...), Patience: time.Hour}.Run(b).Expect(b, 0)
}

func restored(b *testing.B, fill func(*logFile)) harness.ReplicaConfig {
	config := harness.ReplicaConfig{DataDir: filepath.Join(b.TempDir(), "data")}
	restore(b, fill, "--data-dir", config.DataDir)
	return config
}

func BenchmarkFeatures(b *testing.B) {
	t := target{url: harness.StartReplica(b, restored(b, (*logFile).fillAll)).URL}
	for _, name := range slices.Sorted(maps.Keys(consolePages)) {
		measure(b, name+"/web", func() error { return t.send("GET /ui/"+consolePages[name], "") })
	}
	measure(b, "verdict/web", func() error {
		return t.send("POST /ui/try", url.Values{"name": {"long"}, "schema": numbered(avro("Long", 20, optional("new_{n}")))}.Encode())
	})
	measure(b, "preload-1000/sdk", func() error {
		c, err := client.New([]string{t.url})
		if err != nil {
			return err
		}
		defer c.Close()
		var wanted client.Preload
		for id := range min(1000, ordinary) {
			wanted.IDs = append(wanted.IDs, int32(id+1))
		}
		return c.Preload(b.Context(), wanted)
	})
	t.measureCommands(b)
	t.measureCalls(b, calls())
}

func (t target) measureCommands(b *testing.B) {
	folder := b.TempDir()
	write := func(name, text string) string {
		harness.Must(b, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
		harness.Must(b, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
		return filepath.Join(folder, name)
	}
	command := func(name string, prepare func(), args ...string) {
		b.Run(name+"/cli", func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				prepare()
				b.StartTimer()
				harness.Command{Args: args, Env: []string{"SCHEMALOG_URL=" + t.url}}.Run(b).Expect(b, 0)
			}
		})
	}
	long, wide := write("long.avsc", avro("Long", 20, optional("next"))), write("wide.avsc", pretty(avro("Wide", wideFields+1)))
	for _, args := range [][]string{
		{"version"}, {"get", "long"}, {"subjects"}, {"versions", "long"}, {"config", "long"}, {"history", "long"}, {"status"}, {"usage", "long"},
		{"diff", wide, wide}, {"check", "long", long}, {"impact", "wide", wide}, {"register", "shared-0", write("shared.avsc", avro("Shared", sharedFields))},
	} {
		command(args[0], func() {}, args...)
	}
	// One batch of the log holds about this many, so the folder does not grow with the scale.
	files := min(scaled(500), 500)
	fill := func() {
		changed := numbered(optional("new_{n}"))[0]
		for i := range files {
			write(fmt.Sprintf("plan/planned-%d.avsc", i), pretty(avro(fmt.Sprint("Planned", i), 14, changed)))
		}
	}
	command("plan-500", fill, "plan", filepath.Join(folder, "plan"))
	command("apply-500", fill, "apply", filepath.Join(folder, "plan"))
}
