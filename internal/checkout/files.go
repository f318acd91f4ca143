package checkout

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// WriteFiles writes every file beside its place before it moves any there, so
// that a full disk or a read-only folder leaves the old files whole. A nil text removes its file.
func WriteFiles(files map[string][]byte) (err error) {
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
		if files[name] == nil {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(staged(name), files[name], 0o666); err != nil {
			return err
		}
	}
	for _, name := range names {
		if files[name] == nil {
			err = os.Remove(name)
		} else {
			err = os.Rename(staged(name), name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Exists reports whether anything has that name.
func Exists(name string) bool {
	_, err := os.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

// RelativePath leads from a folder to a file, with the slashes that a document takes on any system.
func RelativePath(folder, file string) string {
	from, fromErr := filepath.Abs(folder)
	to, toErr := filepath.Abs(file)
	if relative, err := filepath.Rel(from, to); errors.Join(fromErr, toErr, err) == nil {
		return filepath.ToSlash(relative)
	}
	return filepath.ToSlash(to)
}

// SameFile reports whether two paths lead to one file or folder.
func SameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// JSONSchemaFile is where a folder keeps the JSON Schema of its documents.
func JSONSchemaFile(root string) string {
	return filepath.Join(root, stateFolder, "document.schema.json")
}

// EditorHint is the comment from which editors learn a file's JSON Schema.
func EditorHint(root, file string) string {
	return "# yaml-language-server: $schema=" + RelativePath(filepath.Dir(file), JSONSchemaFile(root)) + "\n"
}
