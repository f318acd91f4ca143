package postgres

import (
	"fmt"
	"os"
	"syscall"
)

func endWithParent(attributes *syscall.SysProcAttr) {
	attributes.Pdeathsig = syscall.SIGINT
}

// inheritedPath is how a launched program finds its folder. Another account
// may be unable to enter the parents (such as /root), and opening them up is
// not ours to do, so it goes through the descriptor that it inherits.
func inheritedPath(folder *os.File, owner *account) string {
	if owner == nil {
		return folder.Name()
	}
	return "/proc/self/fd/3"
}

// shortAlias is a short path to the open folder that only this user can follow.
func shortAlias(folder *os.File) (alias string, release func(), err error) {
	alias = fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), folder.Fd())
	_, err = os.Stat(alias)
	return alias, func() {}, err
}
