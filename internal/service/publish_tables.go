package service

import (
	"context"

	"countersign/internal/document"
	"countersign/registry"
	"countersign/statetables"
)

// publishTables runs in the transaction that applies a plan. A layout becomes
// active at once unless a person must first migrate the table from the active one.
func (s *Service) publishTables(ctx context.Context, w *writer, plan *registry.Plan) error {
	for _, change := range plan.Tables {
		if change.After != nil {
			continue
		}
		if err := w.tx.DeactivateTable(ctx, change.Name); err != nil {
			return err
		}
	}
	for _, row := range plan.Delta().Layouts {
		if row.Kind != document.KindObject {
			continue
		}
		stored, err := w.tx.Table(ctx, row.Name)
		if err != nil {
			return err
		}
		active, err := activeLayout(stored)
		if err != nil {
			return err
		}
		if statetables.Migrate(active, plan.After().Table(row.Name)).NeedsActivation() {
			continue
		}
		if err := w.tx.ActivateLayout(ctx, row.Name, plan.Delta().Revision, "", w.now); err != nil {
			return err
		}
	}
	return nil
}
