//go:build unix

package postgres

import (
	"errors"
	"os"
	"syscall"
)

func tryLock(file *os.File) (locked bool, err error) {
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

func ownerOf(path string) (account, bool) {
	var status syscall.Stat_t
	if err := syscall.Stat(path, &status); err != nil {
		return account{}, false
	}
	return account{uid: status.Uid, gid: status.Gid}, true
}

func processAttributes(owner *account) *syscall.SysProcAttr {
	// In a group of its own, Ctrl-C does not reach it before requests have drained.
	attributes := &syscall.SysProcAttr{Setpgid: true}
	if owner != nil {
		attributes.Credential = &syscall.Credential{Uid: owner.uid, Gid: owner.gid}
	}
	endWithParent(attributes)
	return attributes
}
