//go:build engines

package enginetest

import "syscall"

// The parent-death signal covers a test binary that times out or is killed.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
