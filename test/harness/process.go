package harness

import (
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const shownLogLines = 60

// A Process is a child that can be stopped and started again. Its output goes to one file.
type Process struct {
	// Args and Env may be changed between runs. Env adds to the test's own environment.
	Args, Env []string

	name, program, logFile string

	mu     sync.Mutex
	cmd    *exec.Cmd
	exited chan struct{}
}

// NewProcess prepares a child that is killed when the test ends.
func NewProcess(t testing.TB, name, program string, args ...string) *Process {
	t.Helper()
	p := &Process{Args: args, name: name, program: program, logFile: t.TempDir() + "/output.log"}
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("output of %s:\n%s", name, p.logTail())
		}
	})
	return p
}

// Start runs the process, which must not be running.
func (p *Process) Start(t testing.TB) {
	t.Helper()
	if p.Running() {
		t.Fatalf("%s is already running", p.name)
	}
	output, err := os.OpenFile(p.logFile, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	Must(t, err)
	defer output.Close()
	cmd, exited, started := command(p.program, p.Args, p.Env), make(chan struct{}), make(chan error)
	cmd.Stdout, cmd.Stderr = output, output
	go func() {
		defer close(exited)
		runtime.LockOSThread() // the child dies with the thread that started it
		defer runtime.UnlockOSThread()
		started <- cmd.Start()
		_ = cmd.Wait() // see Wait
	}()
	Must(t, <-started)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cmd, p.exited = cmd, exited
}

// command keeps the variables that would configure schemalog out of a child's environment.
func command(program string, args, env []string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "SCHEMALOG_") || strings.HasPrefix(v, "SCHEMA_REGISTRY_")
	}), env...)
	cmd.SysProcAttr = dieWithParent()
	return cmd
}

func (p *Process) current() (*exec.Cmd, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cmd, p.exited
}

// Running reports whether the process has been started and has not exited.
func (p *Process) Running() bool {
	cmd, exited := p.current()
	select {
	case <-exited:
		return false
	default:
		return cmd != nil
	}
}

// PID returns the process ID of the latest run.
func (p *Process) PID() int {
	cmd, _ := p.current()
	return cmd.Process.Pid
}

// Signal sends a signal, such as SIGSTOP or SIGCONT.
func (p *Process) Signal(t testing.TB, signal os.Signal) {
	t.Helper()
	cmd, _ := p.current()
	Must(t, cmd.Process.Signal(signal))
}

// Kill ends the process at once, if it is running.
func (p *Process) Kill() {
	if cmd, exited := p.current(); cmd != nil {
		_ = cmd.Process.Kill() // it may have exited
		<-exited
	}
}

// Stop sends SIGTERM and returns the exit status.
func (p *Process) Stop(t testing.TB) int {
	t.Helper()
	p.Signal(t, syscall.SIGTERM)
	return p.Wait(t)
}

// Wait returns the exit status, which is -1 after a fatal signal.
func (p *Process) Wait(t testing.TB) int {
	t.Helper()
	cmd, exited := p.current()
	select {
	case <-exited:
	case <-time.After(Patience):
		t.Fatalf("%s did not exit", p.name)
	}
	return cmd.ProcessState.ExitCode()
}

// Log returns all that the process has printed, over all its runs.
func (p *Process) Log() string {
	output, _ := os.ReadFile(p.logFile) // absent before the first run
	return string(output)
}

func (p *Process) logTail() string {
	lines := strings.SplitAfter(p.Log(), "\n")
	return strings.Join(lines[max(0, len(lines)-shownLogLines):], "")
}

// await is [Eventually], but gives up as soon as the process exits.
func (p *Process) await(t testing.TB, check func() error) {
	t.Helper()
	Eventually(t, func() error {
		if !p.Running() {
			t.Fatalf("%s has exited:\n%s", p.name, p.logTail())
		}
		return check()
	})
}
