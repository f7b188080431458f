package harness

import (
	"bytes"
	"cmp"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

var binaries struct {
	sync.Mutex
	byTags map[string]string
}

// Binary builds schemalog with the build tags, once in each test process, and returns its path.
func Binary(t testing.TB, tags ...string) string {
	t.Helper()
	binaries.Lock()
	defer binaries.Unlock()
	list := strings.Join(tags, ",")
	if path, built := binaries.byTags[list]; built {
		return path
	}
	path := filepath.Join(suiteDir(t), "schemalog")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-tags", list, "-o", path, "./cmd/schemalog")
	build.Dir = Root()
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build schemalog: %v\n%s", err, output)
	}
	if binaries.byTags == nil {
		binaries.byTags = map[string]string{}
	}
	binaries.byTags[list] = path
	return path
}

// A Command is one run of schemalog. Only Args is needed.
type Command struct {
	Args, Env  []string
	Dir, Stdin string
	// Patience replaces the package's, unless 0.
	Patience time.Duration
}

// A Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Status         int
	// CPU is user and system time together.
	CPU time.Duration
}

// Run runs the command to its end.
func (c Command) Run(t testing.TB) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := command(Binary(t), c.Args, c.Env)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Dir, strings.NewReader(c.Stdin), &stdout, &stderr
	runtime.LockOSThread() // the child dies with the thread that started it
	defer runtime.UnlockOSThread()
	Must(t, cmd.Start())
	limit := time.AfterFunc(cmp.Or(c.Patience, Patience), func() { _ = cmd.Process.Kill() })
	_ = cmd.Wait() // the status says how it went
	if !limit.Stop() {
		t.Fatalf("schemalog %s did not end:\n%s", strings.Join(c.Args, " "), &stderr)
	}
	state := cmd.ProcessState
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: state.ExitCode(), CPU: state.UserTime() + state.SystemTime()}
}

// Run runs schemalog with the arguments.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	return Command{Args: args}.Run(t)
}

// Expect ends the test unless the command had that exit status.
func (r Result) Expect(t testing.TB, status int) Result {
	t.Helper()
	if r.Status != status {
		t.Fatalf("exit status %d, want %d\nstdout: %s\nstderr: %s", r.Status, status, r.Stdout, r.Stderr)
	}
	return r
}
