package service

import "context"

// LedgerConfig holds the settings of the ledger.
type LedgerConfig struct{}

type ledgerState struct{}

func (s *Service) openLedger(context.Context) error { return nil }
