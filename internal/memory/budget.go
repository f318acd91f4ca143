package memory

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// Small is the size up to which a request takes nothing from the budget, and so never waits for it.
const Small = 64 << 10

// Budget bounds the large requests of one server, in two parts.
//
// Work is the text that is being decoded and planned, which takes many times its size. A request waits
// until its text fits, and requests are served in order. Transit is the bodies and replies that are on
// their way from or to clients. The parts are separate so that a slow client holds up nobody's work.
type Budget struct {
	work      *semaphore.Weighted
	workLimit int

	mutex sync.Mutex
	// room is what is left of the transit. It is negative while that is overdrawn.
	room int
	// overdrawer is the one share that may go on receiving without room. Without it, bodies
	// that have each arrived in part would wait for each other for ever.
	overdrawer *Share
	// freed is closed and replaced whenever room is given back.
	freed chan struct{}
}

// NewBudget returns a budget of so many bytes of text in work, and so many in transit.
func NewBudget(work, transit int) *Budget {
	return &Budget{work: semaphore.NewWeighted(int64(work)), workLimit: work, room: transit, freed: make(chan struct{})}
}

// Share is what one request, or one round of background work, holds of a budget.
type Share struct {
	budget *Budget

	mutex sync.Mutex
	work  int
	// transit is guarded by the budget's mutex.
	transit int
}

type shareKey struct{}

// Open returns an empty share, and a context through which Reserve finds it. The caller must close the share.
func (b *Budget) Open(ctx context.Context) (context.Context, *Share) {
	share := &Share{budget: b}
	return context.WithValue(ctx, shareKey{}, share), share
}

// Exempt returns a context in which Reserve does nothing. It is for code that holds a lock,
// since those who hold the budget may be waiting for that lock.
func Exempt(ctx context.Context) context.Context {
	return context.WithValue(ctx, shareKey{}, (*Share)(nil))
}

// Reserve waits until the context's share may work on a text of so many bytes. Call it before taking any lock
// or connection. A text that is larger than the budget waits for all of it.
//
// A share that holds work already never waits again, because two such shares could wait for each other.
// It takes the rest if that is free.
func Reserve(ctx context.Context, bytes int) error {
	share, _ := ctx.Value(shareKey{}).(*Share)
	if share == nil || bytes <= Small {
		return nil
	}
	share.mutex.Lock()
	defer share.mutex.Unlock()
	work := share.budget.work
	bytes = min(bytes, share.budget.workLimit)
	if share.work == 0 {
		if err := work.Acquire(ctx, int64(bytes)); err != nil {
			return err
		}
		share.work = bytes
	} else if bytes > share.work && work.TryAcquire(int64(bytes-share.work)) {
		share.work = bytes
	}
	return nil
}

// Release gives back what Reserve took for the context's share. A call that is about to wait for long uses it.
func Release(ctx context.Context) {
	if share, _ := ctx.Value(shareKey{}).(*Share); share != nil {
		share.releaseWork()
	}
}

func (s *Share) releaseWork() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.work > 0 {
		s.budget.work.Release(int64(s.work))
		s.work = 0
	}
}

// Receive counts bytes of a body that have arrived, and waits until there is room for more.
func (s *Share) Receive(ctx context.Context, bytes int) error {
	for {
		freed, taken := s.tryReceive(bytes)
		if taken {
			return nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Share) tryReceive(bytes int) (freed <-chan struct{}, taken bool) {
	b := s.budget
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if bytes > b.room {
		if b.overdrawer != nil && b.overdrawer != s {
			return b.freed, false
		}
		b.overdrawer = s
	}
	b.room -= bytes
	s.transit += bytes
	return nil, true
}

// Send ends the share's work, and counts a reply of so many bytes in place of the body.
// It does not wait, since the reply is in memory already.
func (s *Share) Send(bytes int) {
	s.releaseWork()
	if bytes <= Small {
		bytes = 0
	}
	b := s.budget
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if bytes == 0 && s.transit == 0 {
		return
	}
	b.room += s.transit - bytes
	s.transit = bytes
	if b.overdrawer == s {
		b.overdrawer = nil
	}
	close(b.freed)
	b.freed = make(chan struct{})
}

// Close gives back all that the share holds.
func (s *Share) Close() { s.Send(0) }
