//go:build engines

package enginetest

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const startWait = 3 * time.Minute

// Command prepares a program that is killed, with its children, when the test ends.
func Command(t testing.TB, program string, arguments ...string) *exec.Cmd {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, arguments...)
	if command.Err != nil {
		t.Fatalf("the engine tests need %s (see docs/contributing.md): %v", program, command.Err)
	}
	command.SysProcAttr = processAttributes()
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = 10 * time.Second
	return command
}

// Output runs the command and returns its standard output. If it fails, so
// does the test, with the end of what it printed.
func Output(t testing.TB, command *exec.Cmd) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); err != nil {
		t.Fatalf("%s: %v\n%s\n%s", filepath.Base(command.Path), err, tail(stdout.String()), tail(stderr.String()))
	}
	return stdout.String()
}

// Serve starts a server made by Command or Java, and returns once it accepts
// connections at the address. If the test fails, it shows the server's log.
func Serve(t testing.TB, command *exec.Cmd, address string) {
	t.Helper()
	name := filepath.Base(command.Path)
	log, err := os.Create(filepath.Join(t.TempDir(), "server.log"))
	check(t, err)
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	check(t, command.Start())
	ended := make(chan struct{})
	go func() {
		_ = command.Wait() // It is killed when the test's context ends.
		close(ended)
	}()
	t.Cleanup(func() {
		<-ended
		if text, err := os.ReadFile(log.Name()); err == nil && t.Failed() {
			t.Logf("%s at %s printed:\n%s", name, address, tail(string(text)))
		}
	})

	expired := time.After(startWait)
	for {
		if connection, err := net.DialTimeout("tcp", address, time.Second); err == nil {
			_ = connection.Close()
			return
		}
		select {
		case <-ended:
			t.Fatalf("%s ended before it listened at %s", name, address)
		case <-expired:
			t.Fatalf("%s did not listen at %s within %v", name, address, startWait)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// FreePort returns a loopback port that nothing listens on.
func FreePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func tail(text string) string {
	const count = 150
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}
