package harness

import "syscall"

// dieWithParent leaves no child behind when a test panics or times out.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
