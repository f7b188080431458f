//go:build integration

package compose

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/schemalog/schemalog/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type service struct {
	Image       string            `json:"image"`
	Command     []string          `json:"command"`
	Environment map[string]string `json:"environment"`
	Healthcheck struct {
		Test []string `json:"test"`
	} `json:"healthcheck"`
	Ports []struct {
		HostIP string `json:"host_ip"`
	} `json:"ports"`
}

// services has Compose itself validate and expand the file.
func services(t *testing.T) map[string]service {
	command := exec.Command("docker-compose", "config", "--format", "json")
	command.Dir, command.Stderr = harness.Root(), os.Stderr
	out, err := command.Output()
	harness.Must(t, err)
	return harness.Decode[struct {
		Services map[string]service `json:"services"`
	}](t, string(out)).Services
}

// buildAsTheImageDoes runs the Dockerfile's build step, with /out in a scratch
// folder. It returns the binary, and the path that it has in the image.
func buildAsTheImageDoes(t *testing.T) (binary, inImage string) {
	text, err := os.ReadFile(filepath.Join(harness.Root(), "Dockerfile"))
	harness.Must(t, err)
	find := func(pattern string) string {
		found := regexp.MustCompile("(?m)" + pattern).FindStringSubmatch(strings.ReplaceAll(string(text), "\\\n", ""))
		if found == nil {
			t.Fatalf("the Dockerfile has no line like %s", pattern)
		}
		return found[1]
	}
	find(`^USER ([1-9]\d*)`)
	inImage = find(`^COPY --from=build /out/schemalog (\S+)$`)
	if entrypoint := find(`^ENTRYPOINT \["(.*)"\]$`); entrypoint != inImage {
		t.Errorf("the entry point is %s, and the binary %s", entrypoint, inImage)
	}
	out := t.TempDir()
	// Without -trimpath, which would share nothing with the build cache of the other suites.
	step := strings.NewReplacer("/out", out, "-trimpath", "").Replace(find(`^RUN (.*go build.*)$`))
	build := exec.Command("sh", "-c", step)
	build.Dir, build.Env = harness.Root(), append(os.Environ(), "VERSION=v0.0.7")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return filepath.Join(out, "schemalog"), inImage
}

// Every address becomes a free port on loopback. All else is as the files have it.
func TestComposeRunsAsPlainProcesses(t *testing.T) {
	all := services(t)
	for name, s := range all {
		if len(s.Healthcheck.Test) == 0 || len(s.Ports) != 1 || s.Ports[0].HostIP != "127.0.0.1" {
			t.Errorf("%s needs a health check and one port, published on 127.0.0.1", name)
		}
	}
	binary, inImage := buildAsTheImageDoes(t)
	if out, _ := exec.Command(binary, "serve", "--data-dir", t.TempDir()).CombinedOutput(); !strings.Contains(string(out), "--allow-anonymous") {
		t.Errorf("the image must refuse to serve everyone unasked: %s", out)
	}
	if out, _ := exec.Command(binary, "version").Output(); !strings.Contains(string(out), "v0.0.7") {
		t.Errorf("the image's version: %s", out)
	}

	broker := startKafka(t, all["kafka"])
	delete(all, "kafka")
	var replicas []harness.REST
	var processes []*harness.Process
	for name, s := range all {
		address := harness.FreeAddr(t)
		local := strings.NewReplacer("0.0.0.0:8081", address, "127.0.0.1:8081", address, name+":8081", address, "kafka:19092", broker, inImage, binary)
		p := harness.NewProcess(t, name, binary, replaced(local, s.Command)...)
		for variable, value := range s.Environment {
			p.Env = append(p.Env, variable+"="+local.Replace(value))
		}
		p.Start(t)
		probe := replaced(local, s.Healthcheck.Test[1:])
		harness.Eventually(t, func() error { return exec.Command(probe[0], probe[1:]...).Run() })
		replicas, processes = append(replicas, harness.REST{URL: "http://" + address}), append(processes, p)
	}
	if len(replicas) != 3 {
		t.Fatalf("%d replicas", len(replicas))
	}
	for i, r := range replicas {
		id := r.Register(t, fmt.Sprint("subject-", i), fmt.Sprintf(`{"type":"fixed","name":"F","size":%d}`, i+1))
		replicas[(i+1)%3].Get(t, fmt.Sprint("/schemas/ids/", id))
	}
	for host, want := range map[string]int{"localhost:8081": 200, "registry-2:8081": 200, "page.test:8081": 403} {
		if got := statusFor(t, replicas[0].URL+"/subjects", host); got != want {
			t.Errorf("Host %s: %d", host, got)
		}
	}
	for _, p := range processes {
		if status := p.Stop(t); status != 0 {
			t.Errorf("exit status %d after SIGTERM", status)
		}
	}
}

// startKafka reads the variables as the image does, and returns the address that replicas use.
func startKafka(t *testing.T, kafka service) string {
	if kafka.Image != "apache/kafka:"+harness.KafkaVersion {
		t.Errorf("the suites run Kafka %s, and the file names %s", harness.KafkaVersion, kafka.Image)
	}
	inside, outside := harness.FreeAddr(t), harness.FreeAddr(t)
	local := strings.NewReplacer("0.0.0.0:19092", inside, "kafka:19092", inside, "0.0.0.0:9092", outside, "127.0.0.1:9092", outside,
		"127.0.0.1:9093", harness.FreeAddr(t), "/var/lib/kafka/data", t.TempDir())
	config := harness.BrokerConfig{Addr: inside}
	for variable, value := range kafka.Environment {
		if name, ok := strings.CutPrefix(variable, "KAFKA_"); ok {
			config.Properties = append(config.Properties, strings.ToLower(strings.ReplaceAll(name, "_", "."))+"="+local.Replace(value))
		}
	}
	return harness.StartBroker(t, config).Addr
}

func replaced(local *strings.Replacer, words []string) (out []string) {
	for _, word := range words {
		out = append(out, local.Replace(word))
	}
	return out
}

func statusFor(t *testing.T, url, host string) int {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	harness.Must(t, err)
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	harness.Must(t, err)
	defer response.Body.Close()
	return response.StatusCode
}
