//go:build !linux

package harness

import "syscall"

// dieWithParent has no equivalent here: a test that panics may leave children behind.
func dieWithParent() *syscall.SysProcAttr { return nil }
