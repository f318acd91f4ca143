package postgres

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Attach reaches the cluster in dataDir for a short job: the running one if a
// server has the folder, or else one that it starts. It never creates a cluster.
func Attach(ctx context.Context, dataDir string) (url string, release func() error, err error) {
	folder, err := os.Open(filepath.Join(dataDir, clusterFolder))
	if err != nil {
		return "", nil, fmt.Errorf("no database is in reach; pass the server's --data-dir or --database-url, and run as its user: %w", err)
	}
	alias, forget, err := shortAlias(folder)
	if err != nil {
		return "", nil, errors.Join(err, folder.Close())
	}
	detach := func() error {
		forget()
		return folder.Close()
	}
	if answers(ctx, alias) {
		return (&Cluster{socketDir: alias}).URL(), detach, nil
	}
	if err := detach(); err != nil {
		return "", nil, err
	}
	cluster, err := Start(ctx, dataDir)
	if err != nil {
		return "", nil, err
	}
	return cluster.URL(), cluster.Stop, nil
}
