package checkout

import (
	"path/filepath"
	"slices"
	"strings"

	"countersign/internal/document"
)

// History lists the versions that a server has had of a document, newest first.
type History func(document.Ref) ([]Published, error)

// Borrow stands in for the lock of a server that the files were not pulled from,
// if they were pulled from another, or from this one under another address. Versions
// mean nothing there, but digests do: a server that once held what was pulled, and
// holds it no longer, has moved on. The lock is nil if there is none to borrow, and is not for saving.
func Borrow(files *document.Files, now Catalog, history History) (*Lock, error) {
	other, err := anyLock(files)
	if other == nil {
		return nil, err
	}
	lock := &Lock{Documents: map[string]Pin{}}
	for ref, published := range now {
		lock.Documents[ref.String()] = Pin{Version: published.Version, Digest: document.Digest(published.Document)}
	}
	for _, entry := range files.Entries {
		pin, published := other.Documents[entry.Ref.String()], now[entry.Ref]
		if pin.Digest == "" || published.Version < 2 || pin.knows(published) {
			continue
		}
		versions, err := history(entry.Ref)
		if err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(versions, func(version Published) bool { return pin.holds(version.Document) }); at >= 0 {
			lock.Documents[entry.Ref.String()] = Pin{Version: versions[at].Version, Digest: pin.Digest}
		}
	}
	return lock, nil
}

func anyLock(files *document.Files) (*Lock, error) {
	for _, folder := range foldersOf(files) {
		if root, found := rootOf(folder, func(name string) bool { return strings.HasSuffix(name, lockSuffix) }); len(found) > 0 {
			lock := new(Lock)
			if err := readState(filepath.Join(root, found[0]), lock); err != nil {
				return nil, err
			}
			return lock, nil
		}
	}
	return nil, nil
}
