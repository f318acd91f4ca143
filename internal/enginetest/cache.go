//go:build engines

// Package enginetest gives tests the real programs that Countersign works with:
// JVM libraries from Maven, Python packages, programs from conda-forge, Kafka.
//
// Each is fetched at a pinned version, by the machine's own package manager and
// settings, and kept under the user's cache folder. Whatever is missing fails
// the test. Every process started here ends with the test.
package enginetest

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// cached returns the folder that fill made for these pins, calling fill if it
// has not yet succeeded. Fills of one kind take turns, also across processes,
// because they share the package manager's own cache.
func cached(t testing.TB, kind string, pins []string, fill func(folder string)) string {
	t.Helper()
	base, err := os.UserCacheDir()
	check(t, err)
	base = filepath.Join(base, "countersign", "engines")
	digest := sha256.Sum256([]byte(strings.Join(pins, "\n")))
	folder := filepath.Join(base, fmt.Sprintf("%s-%x", kind, digest[:8]))
	marker := filepath.Join(folder, ".complete")
	if exists(marker) {
		return folder
	}

	check(t, os.MkdirAll(base, 0o755))
	lock, err := os.Create(filepath.Join(base, kind+".lock"))
	check(t, err)
	defer lock.Close()
	check(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	if exists(marker) {
		return folder
	}
	check(t, os.RemoveAll(folder))
	fill(folder)
	check(t, os.WriteFile(marker, []byte(strings.Join(pins, "\n")+"\n"), 0o644))
	return folder
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
