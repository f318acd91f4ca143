package service

import "countersign/internal/auth"

// HasPassword reports whether the caller can sign in with a password.
func (s *Service) HasPassword(caller auth.Caller) bool {
	return s.current.Load().directory.accounts[caller.Name].PasswordHash != ""
}
