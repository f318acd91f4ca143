package auth

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	issuer       = "countersign"
	minKeyLength = 32
)

// ErrForeignToken means that a token is a JWT of some other issuer.
var ErrForeignToken = errors.New("the token is of another issuer")

// Claims is what a token says. Its scopes are in the record that ID names, so that there is one truth about them.
type Claims struct {
	ID        string
	Principal string
	Expires   time.Time
}

// Signer makes and verifies the registry's own tokens.
type Signer struct {
	key      []byte
	verified memo[Claims]
}

// NewKey makes a secret key for a Signer.
func NewKey() string { return NewSecret() + NewSecret() }

// NewSigner makes a signer with a secret key.
func NewSigner(key string) (*Signer, error) {
	if key = strings.TrimSpace(key); len(key) < minKeyLength {
		return nil, fmt.Errorf("the token key has %d characters and needs at least %d; make one with `openssl rand -hex 32`", len(key), minKeyLength)
	}
	return &Signer{key: []byte(key)}, nil
}

// Sign makes a token.
func (s *Signer) Sign(claims Claims) (string, error) {
	return jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{
		Issuer: issuer, ID: claims.ID, Subject: claims.Principal, ExpiresAt: jwt.NewNumericDate(claims.Expires),
	}).SignedString(s.key)
}

// Verify checks a token's signature, once for each token. Expiry and revocation
// change with time, and are for the caller to check on every use.
func (s *Signer) Verify(token string) (*Claims, error) {
	if known := s.verified.get(token); known != nil {
		return known, nil
	}
	var said jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(token, &said, func(*jwt.Token) (any, error) { return s.key, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}), jwt.WithStrictDecoding(), jwt.WithoutClaimsValidation())
	switch {
	case errors.Is(err, jwt.ErrTokenMalformed):
		return nil, err
	case said.Issuer != issuer:
		return nil, ErrForeignToken
	case err != nil:
		return nil, err
	case said.ExpiresAt == nil:
		return nil, jwt.ErrTokenRequiredClaimMissing
	}
	claims := &Claims{ID: said.ID, Principal: said.Subject, Expires: said.ExpiresAt.UTC()}
	s.verified.put(token, claims)
	return claims, nil
}
