//go:build !linux

package rfc2136test

import "syscall"

// dieWithParent has no portable form.
func dieWithParent() *syscall.SysProcAttr { return nil }
