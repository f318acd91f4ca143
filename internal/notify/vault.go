package notify

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

const (
	vaultKeyBytes      = 32
	minVaultKeyLetters = 32
)

// ErrOtherKey says that credentials were encrypted with another key, or have been altered.
var ErrOtherKey = errors.New("its URL and its secret were encrypted with another key than this instance's webhook.key or --webhook-key")

// Credentials are what a dump of the database must not give away of a webhook. A URL is one of them, since Slack's is all that it takes to post.
type Credentials struct {
	URL string `json:"url"`
	Key []byte `json:"key"`
	// OldKey signs too, for a while after the secret was replaced.
	OldKey []byte `json:"old_key,omitempty"`
}

// Vault encrypts the credentials of webhooks with AES-256-GCM.
type Vault struct{ cipher cipher.AEAD }

// NewVault takes a key as people keep it: some random characters.
func NewVault(key string) (*Vault, error) {
	key = strings.TrimSpace(key)
	if len(key) < minVaultKeyLetters {
		return nil, fmt.Errorf("the webhook key has %d characters and needs at least %d; make one with `openssl rand -hex 32`", len(key), minVaultKeyLetters)
	}
	derived, err := hkdf.Key(sha256.New, []byte(key), nil, "countersign webhook credentials", vaultKeyBytes)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(derived)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &Vault{aead}, err
}

// DeriveVaultKey makes a key from another secret, which it does not give away.
func DeriveVaultKey(secret string) (string, error) {
	derived, err := hkdf.Key(sha256.New, []byte(strings.TrimSpace(secret)), nil, "countersign webhook key", vaultKeyBytes)
	return hex.EncodeToString(derived), err
}

// Seal binds the credentials to one webhook's name, so that they cannot be copied to another.
func (v *Vault) Seal(webhook string, credentials Credentials) []byte {
	text, _ := json.Marshal(credentials) // Text and bytes always encode.
	return v.cipher.Seal(nil, nil, text, []byte(webhook))
}

// Open returns what Seal was given, or ErrOtherKey.
func (v *Vault) Open(webhook string, sealed []byte) (Credentials, error) {
	var credentials Credentials
	text, err := v.cipher.Open(nil, nil, sealed, []byte(webhook))
	if err != nil {
		return credentials, ErrOtherKey
	}
	err = json.Unmarshal(text, &credentials)
	return credentials, err
}
