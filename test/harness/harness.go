// Package harness runs real processes for the suites under test/: Apache Kafka,
// schemalog replicas and schemalog commands, all on free loopback ports.
//
// Kafka needs Java 17 and, the first time, Maven. A helper that cannot do its job
// fails the test. Processes end with their test, and their logs are shown if it
// failed. Give each suite:
//
//	func TestMain(m *testing.M) { harness.Main(m) }
package harness

import (
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Patience bounds every wait. It is long because test machines are busy.
const Patience = 2 * time.Minute

// suite holds what outlives a single test.
var suite struct {
	sync.Mutex
	cleanups []func()
	ports    map[int]bool
}

// Main runs the tests, then removes the binary and the broker that they shared.
func Main(m *testing.M) {
	code := m.Run()
	for _, cleanup := range slices.Backward(suite.cleanups) {
		cleanup()
	}
	os.Exit(code)
}

func atExit(cleanup func()) {
	suite.Lock()
	defer suite.Unlock()
	suite.cleanups = append(suite.cleanups, cleanup)
}

// suiteDir returns a new folder that [Main] removes.
func suiteDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "schemalog-test-")
	Must(t, err)
	atExit(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Root returns the repository's folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "..", "..", "..")
}

// Shared returns the path of an existing file in the folder "shared" beside the repository.
func Shared(t testing.TB, elements ...string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", filepath.Join(elements...))
	_, err := os.Stat(path)
	Must(t, err)
	return path
}

// Unique returns a new name for a topic or a group.
func Unique(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:10]) }

// FreeAddr returns a loopback HOST:PORT that nothing listens on. The port is below
// those given to outgoing connections, so it stays free while its process restarts.
func FreeAddr(t testing.TB) string {
	t.Helper()
	suite.Lock()
	defer suite.Unlock()
	if suite.ports == nil {
		suite.ports = map[int]bool{}
	}
	for range 1000 {
		port := 20000 + mathrand.IntN(12000)
		if suite.ports[port] {
			continue
		}
		addr := fmt.Sprintf("127.0.0.1:%d", port)
		if listener, err := net.Listen("tcp", addr); err == nil {
			Must(t, listener.Close())
			suite.ports[port] = true
			return addr
		}
	}
	t.Fatal("no free port")
	return ""
}

// Eventually calls check until it returns nil, and fails with its last error after [Patience].
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 5 * time.Millisecond; ; pause = min(pause*3/2, 200*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", Patience, err)
		}
		time.Sleep(pause)
	}
}
