package auth

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"
)

const (
	minPasswordLength = 12
	maxPasswordLength = 256
	// hashPrefix names the cost, OWASP's for Argon2id, so that a later release can raise it and still read these hashes.
	hashPrefix = "$argon2id$v=19$m=19456,t=2,p=1$"
)

// CheckPassword says why a new password will not do.
func CheckPassword(password string) error {
	if length := utf8.RuneCountInString(password); length < minPasswordLength || length > maxPasswordLength {
		return fmt.Errorf("a password needs %d to %d characters, and this one has %d", minPasswordLength, maxPasswordLength, length)
	}
	return nil
}

// HashPassword makes what is stored of a password.
func HashPassword(password string) string {
	return hashWithSalt(password, []byte(rand.Text()))
}

// PasswordMatches takes as long for an empty hash as for any other, so that its time does not show who has a password.
func PasswordMatches(hash, password string) bool {
	encoded, _, _ := strings.Cut(strings.TrimPrefix(hash, hashPrefix), "$")
	salt, err := base64.RawStdEncoding.DecodeString(encoded)
	return subtle.ConstantTimeCompare([]byte(hashWithSalt(password, salt)), []byte(hash)) == 1 && err == nil
}

func hashWithSalt(password string, salt []byte) string {
	// Keyboards differ in how they compose an accented letter.
	key := argon2.IDKey([]byte(norm.NFKC.String(password)), salt, 2, 19456, 1, 32)
	return hashPrefix + base64.RawStdEncoding.EncodeToString(salt) + "$" + base64.RawStdEncoding.EncodeToString(key)
}
