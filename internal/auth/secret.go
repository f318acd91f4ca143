package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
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
