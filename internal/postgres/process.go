package postgres

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// shutdownWait is how long a clean shutdown may take before it is cut short.
const shutdownWait = time.Minute

// process is a running initdb or postgres.
type process struct {
	command *exec.Cmd
	done    chan struct{}
	err     error // set before done is closed
}

// launch starts a PostgreSQL program on the open folder, which it inherits.
func launch(program string, arguments []string, owner *account, folder *os.File, output io.Writer) (*process, error) {
	arguments = append([]string{"-D", inheritedPath(folder, owner)}, arguments...)
	command := exec.Command(program, arguments...)
	command.Dir = "/"
	command.Env = environment()
	command.Stdout, command.Stderr = output, output
	command.ExtraFiles = []*os.File{folder}
	command.SysProcAttr = processAttributes(owner)

	running := &process{command: command, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the starting thread ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := command.Start()
		started <- err
		if err == nil {
			running.err = command.Wait()
			close(running.done)
		}
	}()
	err := <-started
	if errors.Is(err, fs.ErrPermission) && owner != nil {
		return nil, fmt.Errorf("PostgreSQL does not run as root, and user %d cannot run it: "+
			"install it where every user can, or run Countersign as another user: %w", owner.uid, err)
	}
	if err != nil {
		return nil, fmt.Errorf("start PostgreSQL: %w", err)
	}
	return running, nil
}

// environment keeps Countersign's secrets and any PG* settings from the server.
func environment() []string {
	variables := []string{"LC_ALL=C", "TZ=UTC"}
	for _, variable := range os.Environ() {
		switch name, _, _ := strings.Cut(variable, "="); name {
		case "PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH":
			variables = append(variables, variable)
		}
	}
	return variables
}

func (p *process) pid() int {
	return p.command.Process.Pid
}

// stop asks for PostgreSQL's fast shutdown, then for its immediate one. Neither
// loses a committed transaction. Signalling fails only if it has ended already.
func (p *process) stop() error {
	_ = p.command.Process.Signal(syscall.SIGINT)
	select {
	case <-p.done:
	case <-time.After(shutdownWait):
		_ = p.command.Process.Signal(syscall.SIGQUIT)
		<-p.done
	}
	return p.err
}
