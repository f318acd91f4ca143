package postgres

import (
	"errors"
	"os"
	"syscall"
)

// Start refuses on Windows. These let the command line build there.

func tryLock(*os.File) (bool, error) { return false, errors.ErrUnsupported }

func ownerOf(string) (account, bool) { return account{}, false }

func processAttributes(*account) *syscall.SysProcAttr { return nil }
