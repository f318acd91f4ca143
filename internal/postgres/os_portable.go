//go:build !linux

package postgres

import (
	"os"
	"path/filepath"
	"syscall"
)

// endWithParent has no means here: the next start ends what was left over.
func endWithParent(*syscall.SysProcAttr) {}

func inheritedPath(folder *os.File, _ *account) string {
	return folder.Name()
}

// shortAlias is a short path to the open folder that only this user can follow.
func shortAlias(folder *os.File) (alias string, release func(), err error) {
	private, err := os.MkdirTemp("/tmp", "countersign-")
	if err != nil {
		return "", nil, err
	}
	alias = filepath.Join(private, "db")
	release = func() { _ = os.RemoveAll(private) }
	if err := os.Symlink(folder.Name(), alias); err != nil {
		release()
		return "", nil, err
	}
	return alias, release, nil
}
