package postgres

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
)

// account is the user that PostgreSQL runs as when Countersign is root, which
// PostgreSQL refuses to be. A nil account is Countersign's own user.
type account struct {
	uid, gid uint32
}

// accountFor prefers the user who owns the cluster already.
func accountFor(folder string) (*account, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	if owner, ok := ownerOf(folder); ok && owner.uid != 0 {
		if _, err := user.LookupId(strconv.FormatUint(uint64(owner.uid), 10)); err == nil {
			return &owner, nil
		}
	}
	for _, name := range []string{"postgres", "nobody"} {
		found, err := user.Lookup(name)
		if err != nil {
			continue
		}
		uid, uidErr := strconv.ParseUint(found.Uid, 10, 32)
		gid, gidErr := strconv.ParseUint(found.Gid, 10, 32)
		if uidErr == nil && gidErr == nil {
			return &account{uid: uint32(uid), gid: uint32(gid)}, nil
		}
	}
	return nil, errors.New(`PostgreSQL does not run as root, and there is no user "postgres" or "nobody": ` +
		"create one, run Countersign as another user, or pass --database-url")
}

// claim hands the folder to the account, as is needed after root has created
// it or restored it from a copy.
func (a *account) claim(folder string) error {
	if a == nil {
		return nil
	}
	if owner, ok := ownerOf(folder); ok && owner.uid == a.uid {
		return nil
	}
	resolved, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return fmt.Errorf("open the database folder: %w", err)
	}
	// The top folder goes last, so that an interrupted claim is taken up again.
	err = filepath.WalkDir(resolved, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == resolved {
			return err
		}
		return os.Lchown(path, int(a.uid), int(a.gid))
	})
	if err == nil {
		err = os.Lchown(resolved, int(a.uid), int(a.gid))
	}
	if err != nil {
		return fmt.Errorf("PostgreSQL does not run as root, and its folder cannot be given to user %d "+
			"(choose another --data-dir, or run as another user): %w", a.uid, err)
	}
	return nil
}
