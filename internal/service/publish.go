package service

import (
	"context"
	"fmt"

	"countersign/internal/store"
	"countersign/registry"
)

// publish is the only way in which the catalog changes. The entry, already in
// the ledger, must vouch for the plan's delta. Proposal is 0 for a recovery.
func (s *Service) publish(ctx context.Context, w *writer, plan *registry.Plan, entry, proposal int64, signers []string) error {
	if plan.Blocked() || plan.Revision != w.tx.Head.Revision {
		return fmt.Errorf("refusing to publish a plan that has errors, or is not of revision %d", w.tx.Head.Revision)
	}
	// What no instance could load must not be stored.
	if _, err := w.catalog.Apply(plan.Delta()); err != nil {
		return err
	}
	if err := w.tx.InsertDelta(ctx, plan.Delta(), store.Origin{Entry: entry, Proposal: proposal, At: w.now, Signers: signers}); err != nil {
		return err
	}
	if err := s.publishTables(ctx, w, plan); err != nil {
		return err
	}
	return s.publishRegisters(ctx, w, plan)
}
