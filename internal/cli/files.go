package cli

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// writeFiles writes every file beside its place before it moves any there, so
// that a full disk or a read-only folder leaves the old files whole.
func writeFiles(files map[string][]byte) (err error) {
	names := slices.Sorted(maps.Keys(files))
	staged := func(name string) string { return filepath.Join(filepath.Dir(name), "."+filepath.Base(name)+"~") }
	defer func() {
		for _, name := range names {
			if err != nil {
				_ = os.Remove(staged(name)) // It may never have been written.
			}
		}
	}()
	for _, name := range names {
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(staged(name), files[name], 0o666); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := os.Rename(staged(name), name); err != nil {
			return err
		}
	}
	return nil
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

// relativePath leads from a folder to a file, with the slashes that a document takes on any system.
func relativePath(folder, file string) string {
	from, fromErr := filepath.Abs(folder)
	to, toErr := filepath.Abs(file)
	if relative, err := filepath.Rel(from, to); errors.Join(fromErr, toErr, err) == nil {
		return filepath.ToSlash(relative)
	}
	return filepath.ToSlash(to)
}
