package service

import (
	"context"

	"countersign/internal/ledger"
	"countersign/internal/store"
)

// LedgerConfig holds the settings of the ledger.
type LedgerConfig struct{}

type ledgerState struct{}

func (s *Service) openLedger(context.Context) error { return nil }

func (l *ledgerState) append(ctx context.Context, tx *store.Tx, entry *ledger.Entry) error {
	return tx.Append(ctx, entry)
}
