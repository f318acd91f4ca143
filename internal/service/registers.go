package service

import "context"

// RegisterConfig holds the settings of the registers.
type RegisterConfig struct{}

type registerState struct{}

func (s *Service) openRegisters(context.Context) error { return nil }
