package service

import (
	"context"
	"time"
)

// openIntake starts the work that fills registers without a request, and that keeps the counts of their use.
func (s *Service) openIntake(context.Context) error {
	s.every(time.Hour, "forgetting old usage counts", s.forgetUsage)
	return nil
}
