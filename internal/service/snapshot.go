package service

import (
	"context"
	"hash/maphash"
	"time"

	"countersign/internal/store"
	"countersign/registry"
)

const (
	pollInterval   = time.Second
	refreshTimeout = 30 * time.Second
)

// snapshot is what the service knows at one head. It is never changed.
type snapshot struct {
	head      store.Head
	catalog   *registry.Catalog
	directory *directory
	// people is a digest of what a plan can learn from the directory.
	people uint64
	// outdated is closed when a newer snapshot takes this one's place.
	outdated chan struct{}
}

func (s *Service) openSnapshot(ctx context.Context) error {
	s.current.Store(&snapshot{head: store.Head{Serial: -1, Identity: -1}, catalog: new(registry.Catalog), outdated: make(chan struct{})})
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

// catchUp brings the current snapshot up to a committed head, unless it is there already.
func (s *Service) catchUp(ctx context.Context, q store.Queries, head store.Head) (*snapshot, error) {
	next, _, err := advance(ctx, q, s.current.Load(), head)
	if err != nil {
		return nil, err
	}
	s.install(next)
	return next, nil
}

// advance loads what a snapshot lacks of a head. It also lists the keys of what has moved, unless the snapshot was the empty first one.
func advance(ctx context.Context, q store.Queries, last *snapshot, head store.Head) (next *snapshot, moved []string, err error) {
	if last.head.Serial >= head.Serial {
		return last, nil, nil
	}
	first := last.directory == nil
	next = &snapshot{head: head, catalog: last.catalog, directory: last.directory, people: last.people, outdated: make(chan struct{})}
	if head.Revision != last.head.Revision {
		delta, err := q.Delta(ctx, last.head.Revision, head.Revision)
		if err != nil {
			return nil, nil, err
		}
		if first {
			next.catalog, err = last.catalog.Apply(delta)
		} else {
			next.catalog, moved, err = last.catalog.Advance(delta)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	if head.Identity != last.head.Identity {
		if next.directory, err = loadDirectory(ctx, q); err != nil {
			return nil, nil, err
		}
		next.people = digestOfPeople(next.directory)
		if !first {
			moved = append(moved, movedPeople(last.directory, next.directory)...)
		}
	}
	return next, moved, nil
}

var peopleSeed = maphash.MakeSeed()

// digestOfPeople is a sum, so that the order of the names does not count.
func digestOfPeople(d *directory) (sum uint64) {
	for name := range d.principals {
		sum += maphash.String(peopleSeed, name+" "+d.people(name))
	}
	return sum
}

// install makes a snapshot the current one, unless that is as new.
func (s *Service) install(next *snapshot) {
	for last := s.current.Load(); last.head.Serial < next.head.Serial; last = s.current.Load() {
		if s.current.CompareAndSwap(last, next) {
			close(last.outdated)
			return
		}
	}
}

// Changed returns a channel that is closed at the next write of any instance.
// Take it before reading what you wait for, and no change is missed.
func (s *Service) Changed() <-chan struct{} { return s.current.Load().outdated }

// view runs reads at one moment of the database, with the snapshot of that moment.
func (s *Service) view(ctx context.Context, read func(store.Queries, *snapshot) error) error {
	// Taken first, so that it is not from after the moment.
	known := s.current.Load()
	return s.store.View(ctx, func(q store.Queries) error {
		head, err := q.ReadHead(ctx)
		if err != nil {
			return err
		}
		if latest := s.current.Load(); latest.head.Serial <= head.Serial {
			known = latest
		}
		at, _, err := advance(ctx, q, known, head)
		if err != nil {
			return err
		}
		s.install(at)
		return read(q, at)
	})
}
