package store

import (
	"context"

	"countersign/internal/ledger"
)

// Append adds an entry to the ledger and sets its Seq. It needs the lock that Write takes.
func (tx *Tx) Append(ctx context.Context, e *ledger.Entry) error {
	tx.Head.LedgerSize++
	e.Seq = tx.Head.LedgerSize
	_, err := tx.db.Exec(ctx, `INSERT INTO ledger (seq, at, type, actor, proposal, modules, documents, data)
		VALUES ($1, $2, $3, $4, NULLIF($5, 0), $6, $7, $8)`,
		e.Seq, e.Time, e.Type, e.Actor, e.Proposal, list(e.Modules), list(e.Documents), string(e.Data))
	for field, text := range e.Texts {
		if err == nil && text != "" {
			_, err = tx.db.Exec(ctx, `INSERT INTO ledger_texts (seq, field, text) VALUES ($1, $2, $3)`, e.Seq, field, text)
		}
	}
	return err
}
