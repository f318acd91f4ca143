package postgres

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	pollInterval = 10 * time.Millisecond
	maxLogBytes  = 16 << 20
	// maxSocketPath is the smallest limit among the platforms, macOS's.
	maxSocketPath = 103
)

func (c *Cluster) startServer(ctx context.Context, installed installation, owner *account, durable bool) error {
	folder := filepath.Join(c.dataDir, clusterFolder)
	handle, err := os.Open(folder)
	if err != nil {
		return fmt.Errorf("open the database folder: %w", err)
	}
	c.releases = append(c.releases, func() { _ = handle.Close() })

	c.socketDir = folder
	// Clients read a comma in the host as a list of hosts.
	if len(filepath.Join(folder, socketFile)) > maxSocketPath || strings.Contains(folder, ",") {
		alias, release, err := shortAlias(handle)
		if err != nil {
			return fmt.Errorf("make a short path to the database socket: %w", err)
		}
		c.socketDir = alias
		c.releases = append(c.releases, release)
	}
	if err := clearPredecessor(ctx, handle, c.socketDir); err != nil {
		return err
	}
	if err := owner.claim(folder); err != nil {
		return err
	}
	if err := handle.Chmod(0o700); err != nil {
		return fmt.Errorf("make the database folder private: %w", err)
	}

	log, err := openLog(filepath.Join(c.dataDir, logFile))
	if err != nil {
		return fmt.Errorf("open PostgreSQL's log: %w", err)
	}
	defer log.Close()
	c.server, err = launch(installed.program("postgres"), serverArguments(durable), owner, handle, log)
	if err != nil {
		return err
	}
	return c.awaitReady(ctx, folder)
}

func serverArguments(durable bool) []string {
	// The server works inside its folder, so "." is a socket path that is never too long.
	settings := []string{"listen_addresses=", "unix_socket_directories=.", "unix_socket_permissions=0700", "port=" + port}
	if !durable {
		settings = append(settings, "fsync=off", "synchronous_commit=off", "full_page_writes=off",
			"wal_level=minimal", "max_wal_senders=0", "max_connections=400", "shared_buffers=32MB")
	}
	var arguments []string
	for _, setting := range settings {
		arguments = append(arguments, "-c", setting)
	}
	return arguments
}

// awaitReady has no time limit of its own: recovery takes as long as it takes.
func (c *Cluster) awaitReady(ctx context.Context, folder string) error {
	for {
		if state := readPIDFile(folder); state.pid == c.server.pid() && state.ready {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-c.server.done:
			path := filepath.Join(c.dataDir, logFile)
			log, _ := os.ReadFile(path) // The path alone still helps.
			return fmt.Errorf("PostgreSQL ended while starting; %s ends with:\n%s", path, lastLines(string(log)))
		case <-time.After(pollInterval):
		}
	}
}

// pidFile is what a server says of itself in postmaster.pid.
type pidFile struct {
	pid   int
	port  string
	ready bool
}

// readPIDFile leaves zero what a missing or half-written file does not say.
func readPIDFile(folder string) pidFile {
	const pidLine, portLine, statusLine = 0, 3, 7
	text, _ := os.ReadFile(filepath.Join(folder, "postmaster.pid"))
	lines := make([]string, statusLine+1)
	copy(lines, strings.Split(string(text), "\n"))
	pid, _ := strconv.Atoi(lines[pidLine])
	return pidFile{pid: pid, port: lines[portLine], ready: strings.TrimSpace(lines[statusLine]) == "ready"}
}

func openLog(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxLogBytes {
		if err := os.Rename(path, path+".old"); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

func lastLines(text string) string {
	const count = 6
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}
