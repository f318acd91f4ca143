package service

import (
	"context"
	"time"
)

// spawn runs background work. Its context ends when the service closes, which waits for it.
func (s *Service) spawn(work func(ctx context.Context)) {
	s.workers.Go(func() { work(s.running) })
}

// every runs a chore at an interval, in the background, and logs when it starts to fail.
func (s *Service) every(interval time.Duration, name string, chore func(ctx context.Context) error) {
	s.spawn(func(ctx context.Context) {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		warn := s.warnOnce(ctx, name)
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			warn(chore(ctx))
		}
	})
}

// warnOnce returns a function that takes the outcome of each round of some work, and logs the first of a run of failures.
func (s *Service) warnOnce(ctx context.Context, name string) func(error) {
	failing := false
	return func(err error) {
		if err != nil && !failing && ctx.Err() == nil {
			s.Log().Warn(name+" failed, and will be tried again", "error", err)
		}
		failing = err != nil
	}
}

// pause waits, and reports whether the context is still alive.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

// briefly is for bookkeeping that should finish even while the service closes.
func briefly(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
}
