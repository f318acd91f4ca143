package service

import (
	"context"
	"time"

	"countersign/internal/store"
)

const (
	pollInterval   = time.Second
	refreshTimeout = 30 * time.Second
)

// snapshot is what the service knows at one head. It is never changed.
type snapshot struct {
	head      store.Head
	directory *directory
	// outdated is closed when a newer snapshot takes this one's place.
	outdated chan struct{}
}

func (s *Service) openSnapshot(ctx context.Context) error {
	s.current.Store(&snapshot{head: store.Head{Serial: -1, Identity: -1}, outdated: make(chan struct{})})
	if _, err := s.fresh(ctx); err != nil {
		return err
	}
	refresh := func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
		defer cancel()
		_, err := s.fresh(ctx)
		return err
	}
	// A notification is the quick way, and the poll the sure one: it reports any failure too.
	s.spawn(func(ctx context.Context) { s.store.Listen(ctx, func() { _ = refresh(ctx) }) })
	s.every(pollInterval, "reading the database's head", refresh)
	return nil
}

// fresh asks the database for its head, and returns a snapshot that is at least that new.
func (s *Service) fresh(ctx context.Context) (*snapshot, error) {
	head, err := s.store.ReadHead(ctx)
	if err != nil {
		return nil, err
	}
	return s.catchUp(ctx, s.store.Queries, head)
}

// catchUp loads what the current snapshot lacks of a committed head.
func (s *Service) catchUp(ctx context.Context, q store.Queries, head store.Head) (*snapshot, error) {
	last := s.current.Load()
	if last.head.Serial >= head.Serial {
		return last, nil
	}
	next := &snapshot{head: head, directory: last.directory, outdated: make(chan struct{})}
	var err error
	if head.Identity != last.head.Identity {
		if next.directory, err = loadDirectory(ctx, q); err != nil {
			return nil, err
		}
	}
	for ; last.head.Serial < head.Serial; last = s.current.Load() {
		if s.current.CompareAndSwap(last, next) {
			close(last.outdated)
			return next, nil
		}
	}
	return last, nil
}

// Changed returns a channel that is closed at the next write of any instance.
// Take it before reading what you wait for, and no change is missed.
func (s *Service) Changed() <-chan struct{} { return s.current.Load().outdated }
