package service

import (
	"context"
	"encoding/json"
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
}

// write is the one write path. If work fails, nothing of it is kept.
func (s *Service) write(ctx context.Context, work func(w *writer) error) error {
	head, err := s.store.Write(ctx, func(tx *store.Tx) error {
		current, err := s.catchUp(ctx, tx.Queries, *tx.Head)
		if err != nil {
			return err
		}
		return work(&writer{snapshot: current, tx: tx, ledger: &s.ledger, now: s.now()})
	})
	if err != nil {
		return err
	}
	// The write stands whatever happens here, and the poll makes up for a failure.
	if _, err := s.catchUp(context.WithoutCancel(ctx), s.store.Queries, head); err != nil {
		s.Log().Warn("reading back a write failed", "error", err)
	}
	return nil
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
