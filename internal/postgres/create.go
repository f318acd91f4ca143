package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// draftPrefix starts the name of a cluster that initdb has not finished.
const draftPrefix = "postgres.initdb-"

// clusterMajor returns the PostgreSQL version that wrote the folder, or 0 if
// there is no cluster yet.
func clusterMajor(folder string) (int, error) {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(entries) == 0) {
		return 0, nil
	}
	if err != nil {
		return 0, fmt.Errorf("open the database folder (run as the user who created it, or choose another --data-dir): %w", err)
	}
	text, err := os.ReadFile(filepath.Join(folder, "PG_VERSION"))
	if err == nil {
		first, _, _ := strings.Cut(strings.TrimSpace(string(text)), ".")
		if major, err := strconv.Atoi(first); err == nil && major > 0 {
			return major, nil
		}
	}
	return 0, fmt.Errorf("%s holds files but no valid PG_VERSION, so it is not a PostgreSQL cluster: "+
		"restore it, move it away or choose another --data-dir; nothing was changed", folder)
}

// createCluster runs initdb under another name and then renames the result,
// so that an interrupted first start leaves no half-made cluster.
func createCluster(ctx context.Context, installed installation, owner *account, folder string, durable bool) error {
	dataDir := filepath.Dir(folder)
	removeDrafts(dataDir)
	draft, err := os.MkdirTemp(dataDir, draftPrefix)
	if err != nil {
		return fmt.Errorf("create the database folder: %w", err)
	}
	defer removeDrafts(dataDir)
	if err := owner.claim(draft); err != nil {
		return err
	}
	if err := runInitdb(ctx, installed, owner, draft, durable); err != nil {
		return err
	}
	_ = os.Remove(folder) // Succeeds only on an empty folder, which would stop the rename.
	if err := os.Rename(draft, folder); err != nil {
		return fmt.Errorf("create the database folder: %w", err)
	}
	return syncFolder(dataDir)
}

func runInitdb(ctx context.Context, installed installation, owner *account, draft string, durable bool) error {
	handle, err := os.Open(draft)
	if err != nil {
		return fmt.Errorf("open the database folder: %w", err)
	}
	defer handle.Close()

	arguments := []string{"--username", superuser, "--encoding=UTF8", "--locale=C", "--auth-local=trust", "--auth-host=reject"}
	if durable {
		arguments = append(arguments, "--data-checksums")
	} else {
		arguments = append(arguments, "--no-sync")
	}
	var output bytes.Buffer
	initdb, err := launch(installed.program("initdb"), arguments, owner, handle, &output)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		_ = initdb.stop() // It reports the interruption that we asked for.
		return ctx.Err()
	case <-initdb.done:
	}
	if initdb.err != nil {
		return fmt.Errorf("initdb failed in %s: %w\n%s", draft, initdb.err, lastLines(output.String()))
	}
	return nil
}

func removeDrafts(dataDir string) {
	entries, _ := os.ReadDir(dataDir) // A draft that stays behind does no harm.
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), draftPrefix) {
			_ = os.RemoveAll(filepath.Join(dataDir, entry.Name()))
		}
	}
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}
