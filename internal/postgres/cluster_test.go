//go:build unix

package postgres

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

const childVariable = "COUNTERSIGN_TEST_CLUSTER"

// TestMain lets the test binary stand in for a server that will be killed.
func TestMain(m *testing.M) {
	dataDir := os.Getenv(childVariable)
	if dataDir == "" {
		os.Exit(m.Run())
	}
	cluster, err := Start(context.Background(), dataDir)
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	fmt.Println(cluster.URL())
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = cluster.Stop()
}

func mustStart(t *testing.T, dataDir string) *Cluster {
	t.Helper()
	cluster, err := StartDisposable(t.Context(), dataDir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cluster.Stop() })
	return cluster
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// query runs statements and returns the first value that the last one gives.
func query(t *testing.T, url, statements string) string {
	t.Helper()
	connection, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer connection.Close(t.Context())
	results, err := connection.PgConn().Exec(t.Context(), statements).ReadAll()
	must(t, err)
	return string(results[len(results)-1].Rows[0][0])
}

const (
	writeRow = "CREATE TABLE parts AS SELECT 'größe' AS name; SELECT 1"
	readRow  = "SELECT name FROM parts"
)

func wantRow(t *testing.T, cluster *Cluster) {
	t.Helper()
	if got := query(t, cluster.URL(), readRow); got != "größe" {
		t.Errorf("read %q back", got)
	}
}

func TestLifeOfACluster(t *testing.T) {
	t.Parallel()
	private := t.TempDir()
	must(t, os.Chmod(private, 0o700))
	dataDir := filepath.Join(private, `a "long", odd $name's [100%]`, strings.Repeat("ü", 100))
	folder := filepath.Join(dataDir, clusterFolder)
	cluster := mustStart(t, dataDir)
	query(t, cluster.URL(), writeRow)

	t.Run("is private", func(t *testing.T) {
		if addresses := query(t, cluster.URL(), "SHOW listen_addresses"); addresses != "" {
			t.Errorf("listens on %q", addresses)
		}
		for _, path := range []string{private, dataDir, folder, filepath.Join(folder, socketFile)} {
			info, err := os.Stat(path)
			must(t, err)
			if info.Mode().Perm() != 0o700 {
				t.Errorf("%s has mode %v", path, info.Mode())
			}
		}
	})
	t.Run("refuses a second instance", func(t *testing.T) {
		if _, err := Start(t.Context(), dataDir); !errors.Is(err, errInUse) {
			t.Errorf("got %v", err)
		}
		wantRow(t, cluster)
	})
	must(t, cluster.Stop())

	t.Run("refuses another major version", func(t *testing.T) {
		path := filepath.Join(folder, "PG_VERSION")
		version, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, []byte("99\n"), 0o600))
		if _, err := Start(t.Context(), dataDir); err == nil || !strings.Contains(err.Error(), "written by PostgreSQL 99") {
			t.Errorf("got %v", err)
		}
		must(t, os.WriteFile(path, version, 0o600))
	})
	t.Run("starts from a copy in which a live process holds the old ID", func(t *testing.T) {
		copied := filepath.Join(t.TempDir(), "a b")
		must(t, os.CopyFS(copied, os.DirFS(dataDir)))
		bystander := exec.CommandContext(t.Context(), "sleep", "600")
		owner, err := accountFor(folder)
		must(t, err)
		bystander.SysProcAttr = processAttributes(owner)
		must(t, bystander.Start())
		stale := fmt.Sprintf("%d\n%s\n0\n%s\n", bystander.Process.Pid, folder, port)
		must(t, os.WriteFile(filepath.Join(copied, clusterFolder, "postmaster.pid"), []byte(stale), 0o600))

		wantRow(t, mustStart(t, copied))
		must(t, bystander.Process.Kill())
		if err := bystander.Wait(); err == nil || !strings.Contains(err.Error(), "killed") {
			t.Errorf("the bystander ended with %v", err)
		}
	})
	t.Run("ends a server that was left over", func(t *testing.T) {
		orphan := mustStart(t, dataDir)
		orphan.releases[0]() // As if its Countersign had died on a system with no parent-death signal.
		go func() {
			<-orphan.Done()
			_ = orphan.Stop()
		}()
		wantRow(t, mustStart(t, dataDir))
	})
	t.Run("tells of a server that died", func(t *testing.T) {
		doomed := mustStart(t, dataDir)
		must(t, syscall.Kill(doomed.server.pid(), syscall.SIGKILL))
		<-doomed.Done()
		if err := doomed.Stop(); err == nil || !strings.Contains(err.Error(), logFile) {
			t.Errorf("got %v", err)
		}
		wantRow(t, mustStart(t, dataDir))
	})
}

func TestRecoversAfterKill(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = append(os.Environ(), childVariable+"="+dataDir, "PGPORT=1", "PGDATA=/nowhere")
	_, err := child.StdinPipe()
	must(t, err)
	output, err := child.StdoutPipe()
	must(t, err)
	must(t, child.Start())
	url, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)
	query(t, strings.TrimSpace(url), writeRow)

	must(t, child.Process.Kill())
	wantRow(t, mustStart(t, dataDir))
	_ = child.Wait()
}

func TestKeepsAFolderThatIsNoCluster(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	notes := filepath.Join(dataDir, clusterFolder, "notes.txt")
	must(t, os.Mkdir(filepath.Dir(notes), 0o700))
	must(t, os.WriteFile(notes, []byte("mine"), 0o600))
	if _, err := Start(t.Context(), dataDir); err == nil || !strings.Contains(err.Error(), "not a PostgreSQL cluster") {
		t.Errorf("got %v", err)
	}
	_, err := os.Stat(notes)
	must(t, err)
}

func TestSaysHowToInstall(t *testing.T) {
	t.Setenv(binVariable, t.TempDir())
	_, err := Start(t.Context(), t.TempDir())
	if !errors.Is(err, errNotInstalled) || !strings.Contains(err.Error(), "apt-get install postgresql") {
		t.Errorf("got %v", err)
	}
}
