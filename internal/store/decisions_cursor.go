package store

import "context"

// LockDecisionsCursor returns the last entry of the ledger that the register of decisions has, and keeps others from adding any until the transaction ends.
func (tx *Tx) LockDecisionsCursor(ctx context.Context) (last int64, err error) {
	err = tx.db.QueryRow(ctx, `SELECT last_seq FROM decisions_cursor FOR UPDATE`).Scan(&last)
	return last, err
}

// MoveDecisionsCursor records that the register has the entries up to one.
func (tx *Tx) MoveDecisionsCursor(ctx context.Context, last int64) error {
	_, err := tx.db.Exec(ctx, `UPDATE decisions_cursor SET last_seq = $1`, last)
	return err
}
