package service

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"countersign/internal/auth"
	"countersign/internal/ledger"
	"countersign/internal/store"
)

// writer is a write in progress: the transaction, and the snapshot at the head that it locked.
type writer struct {
	*snapshot
	tx     *store.Tx
	ledger *ledgerState
	now    time.Time
	// mayPostpone says that the write should not plan while it holds its connection, but return a store.Postponed.
	mayPostpone bool
	// pool is for that postponed work.
	pool store.Queries
}

// maxPostponements keeps a busy instance from starving another's large proposal. After so many, a write plans while it holds the lock.
const maxPostponements = 8

// write is the one write path. If work fails, nothing of it is kept.
func (s *Service) write(ctx context.Context, work func(w *writer) error) error {
	var next *snapshot
	attempts := 0
	_, err := s.store.Write(ctx, func(tx *store.Tx) error {
		current, err := s.catchUp(ctx, tx.Queries, *tx.Head)
		if err != nil {
			return err
		}
		build, err := thisBuild()
		if err == nil {
			err = tx.ClaimIndex(ctx, build, tx.Head.Serial+1)
		}
		if err != nil {
			return fmt.Errorf("claiming the index of proposals: %w", err)
		}
		attempts++
		w := &writer{snapshot: current, tx: tx, ledger: &s.ledger, now: s.now(), mayPostpone: attempts <= maxPostponements, pool: s.store.Queries}
		if err := work(w); err != nil {
			return err
		}
		next, err = w.finish(ctx)
		return err
	})
	if err == nil {
		s.install(next)
	}
	return err
}

// finish reads back the snapshot that the write will leave, and marks the proposals that depend on what it has moved.
func (w *writer) finish(ctx context.Context) (*snapshot, error) {
	head := *w.tx.Head
	head.Serial++
	next, moved, err := advance(ctx, w.tx.Queries, w.snapshot, head)
	if err != nil || len(moved) == 0 {
		return next, err
	}
	return next, w.tx.OutdateStandings(ctx, moved)
}

// record adds an entry to the ledger, with facts as its data, and returns its number.
func (w *writer) record(ctx context.Context, entry ledger.Entry, facts any) (int64, error) {
	entry.Time = w.now
	if facts != nil {
		var err error
		if entry.Data, err = json.Marshal(facts); err != nil {
			return 0, err
		}
	}
	err := w.ledger.append(ctx, w.tx, &entry)
	return entry.Seq, err
}

// writeAs is a write by a caller who still stands once the lock is held.
func (s *Service) writeAs(ctx context.Context, caller auth.Caller, work func(w *writer) error) error {
	return s.write(ctx, func(w *writer) error {
		if err := w.directory.confirm(caller); err != nil {
			return err
		}
		return work(w)
	})
}
