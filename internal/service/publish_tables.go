package service

import (
	"context"

	"countersign/registry"
)

// publishTables runs in the transaction that applies a plan.
func (s *Service) publishTables(context.Context, *writer, *registry.Plan) error { return nil }
