package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// NewSecret makes the secret of a link or a session.
func NewSecret() string { return rand.Text() }

// Fingerprint is what is stored of a secret, so that a copy of the database lets nobody in.
func Fingerprint(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// NewID makes the public name of a token.
func NewID() string { return Fingerprint(NewSecret())[:16] }

// KeyFile returns the key in a file, which it first makes if there is none.
func KeyFile(path string) (string, error) {
	key, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := writeKey(path); err != nil {
			return "", err
		}
		key, err = os.ReadFile(path)
	}
	return string(key), err
}

// writeKey links a finished file into place: a crash leaves no half key, and of two first starts one wins.
func writeKey(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".key-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.WriteString(NewSecret() + NewSecret() + "\n")
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	err = os.Link(draft.Name(), path)
	if _, missing := os.Stat(path); err != nil && missing != nil {
		return os.Rename(draft.Name(), path) // Some mounted volumes have no hard links.
	}
	return nil
}
