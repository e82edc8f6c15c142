package rfc2136test

import "syscall"

// dieWithParent keeps a crashed or timed-out test from leaving a server running.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
