// Package postgres runs a private PostgreSQL cluster in the data folder, for a
// server that was given no database URL.
//
// It supervises the binaries that are installed on the machine. The cluster
// listens only on a Unix socket inside its own folder, whose mode 0700 is what
// keeps other users out: there is no port and no password. The data folder holds
//
//	postgres/       the cluster, which this package never deletes or replaces
//	postgres.lock   locked while a Countersign process uses the folder
//	postgres.log    what PostgreSQL prints
package postgres

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
)

const (
	clusterFolder = "postgres"
	lockFile      = "postgres.lock"
	logFile       = "postgres.log"
	superuser     = "countersign"

	// port only names the socket. It is unusual so that postmaster.pid tells a
	// server of ours from one that somebody started by hand.
	port       = "54871"
	socketFile = ".s.PGSQL." + port
)

var (
	errInUse        = errors.New("the data folder is in use by another Countersign process")
	errNotInstalled = errors.New("PostgreSQL is not installed")
)

// Cluster is a running PostgreSQL server.
type Cluster struct {
	dataDir   string
	socketDir string
	server    *process
	releases  []func() // run in reverse order once the server has ended
	stop      sync.Once
	stopErr   error
}

// Start starts the cluster in dataDir, creating both if need be, and returns
// once it accepts connections. The context bounds the start only: the cluster
// runs until Stop is called or this process ends.
func Start(ctx context.Context, dataDir string) (*Cluster, error) {
	return start(ctx, dataDir, true)
}

// StartDisposable is Start for data that need not survive a power cut. It is
// much quicker, because nothing is flushed to disk.
func StartDisposable(ctx context.Context, dataDir string) (*Cluster, error) {
	return start(ctx, dataDir, false)
}

func start(ctx context.Context, dataDir string, durable bool) (*Cluster, error) {
	if runtime.GOOS == "windows" {
		return nil, errors.New("the built-in database does not run on Windows: pass --database-url")
	}
	if dataDir == "" {
		return nil, errors.New("no data folder was given: pass --data-dir or --database-url")
	}
	dataDir, err := filepath.Abs(dataDir)
	if err != nil {
		return nil, fmt.Errorf("find the data folder: %w", err)
	}
	cluster := &Cluster{dataDir: dataDir}
	if err := cluster.boot(ctx, durable); err != nil {
		_ = cluster.Stop() // The reason for the failed start says more.
		return nil, err
	}
	return cluster, nil
}

func (c *Cluster) boot(ctx context.Context, durable bool) error {
	if err := os.MkdirAll(c.dataDir, 0o700); err != nil {
		return fmt.Errorf("create the data folder (choose another with --data-dir): %w", err)
	}
	unlock, err := lockDataDir(ctx, c.dataDir)
	if err != nil {
		return err
	}
	c.releases = append(c.releases, unlock)

	folder := filepath.Join(c.dataDir, clusterFolder)
	major, err := clusterMajor(folder)
	if err != nil {
		return err
	}
	installed, err := findInstallation(ctx, major)
	if err != nil {
		return err
	}
	owner, err := accountFor(folder)
	if err != nil {
		return err
	}
	if major == 0 {
		if err := createCluster(ctx, installed, owner, folder, durable); err != nil {
			return err
		}
	}
	return c.startServer(ctx, installed, owner, durable)
}

// URL is the connection URL of the cluster's database, valid until Stop.
func (c *Cluster) URL() string {
	// Everything is spelled out, so that PGPORT and its kin cannot redirect it.
	host := strings.ReplaceAll(url.QueryEscape(c.socketDir), "+", "%20")
	return "postgres://" + superuser + "@/postgres?host=" + host + "&port=" + port + "&sslmode=disable"
}

// Done is closed when the server has ended, by Stop or by itself. In the
// second case Stop tells why.
func (c *Cluster) Done() <-chan struct{} {
	return c.server.done
}

// Stop shuts the server down, waits for it and frees the data folder. It may
// be called more than once.
func (c *Cluster) Stop() error {
	c.stop.Do(func() {
		if c.server != nil {
			if err := c.server.stop(); err != nil {
				c.stopErr = fmt.Errorf("PostgreSQL did not end cleanly (see %s): %w", filepath.Join(c.dataDir, logFile), err)
			}
		}
		for _, release := range slices.Backward(c.releases) {
			release()
		}
	})
	return c.stopErr
}

// DefaultDataDir is where the platform expects this user's Countersign data.
func DefaultDataDir() string {
	if os.Geteuid() == 0 {
		return "/var/lib/countersign"
	}
	if base := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "countersign")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "countersign-data"
	}
	if runtime.GOOS == "darwin" {
		return filepath.Join(home, "Library", "Application Support", "countersign")
	}
	return filepath.Join(home, ".local", "share", "countersign")
}
