package service

import (
	"context"

	"countersign/registry"
)

// publishRegisters runs in the transaction that applies a plan.
func (s *Service) publishRegisters(context.Context, *writer, *registry.Plan) error { return nil }

// annotate adds to a plan's findings what only the stored data can tell. Plans are shared, so it changes a copy.
func (s *Service) annotate(_ context.Context, plan *registry.Plan) (*registry.Plan, error) {
	return plan, nil
}
