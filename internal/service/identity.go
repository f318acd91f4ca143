package service

import (
	"context"

	"countersign/internal/auth"
	"countersign/internal/store"
)

// IdentityConfig holds the settings of sign-in and tokens.
type IdentityConfig struct{}

type identityState struct{}

func (s *Service) openIdentity(context.Context) error { return nil }

// directory is the principals and their credentials at one head.
type directory struct {
	principals map[string]auth.Principal
}

func loadDirectory(context.Context, store.Queries) (*directory, error) { return &directory{}, nil }

// Authenticate finds the caller that a bearer token stands for.
func (s *Service) Authenticate(_ context.Context, _ string) (auth.Caller, error) {
	return auth.Caller{}, Refuse(Unauthenticated, "Send a token in the header `Authorization: Bearer TOKEN`.")
}
