package store

import (
	"context"
	"time"
)

// Recovery is a request to replace a Module's approvers, or to let a Principal in again.
type Recovery struct {
	ID int64
	// Entry is the ledger entry of the request, which holds its reason.
	Entry  int64
	Module string
	// Base is the version of the module's document.
	Base        int
	Approvers   []string
	Quorum      int
	Principal   string
	State       string
	RequestedBy string
	RequestedAt time.Time
	DueAt       time.Time
	ClosedBy    string
	Reason      string
}

const selectRecoveries = `SELECT r.id, r.entry, r.module, r.base, r.approvers, r.quorum, r.principal, r.state,
		r.requested_by, r.requested_at, r.due_at, r.closed_by, coalesce(t.text, '')
	FROM recoveries r LEFT JOIN ledger_texts t ON t.seq = r.entry AND t.field = 'reason' `

// Recoveries lists recoveries from the newest, before an ID unless that is 0, and in one state unless that is empty.
func (q Queries) Recoveries(ctx context.Context, state string, before int64, limit int) ([]Recovery, error) {
	return collect[Recovery](ctx, q, selectRecoveries+`WHERE ($1 = '' OR r.state = $1) AND ($2::bigint = 0 OR r.id < $2) ORDER BY r.id DESC LIMIT $3`,
		state, before, limit)
}

// PendingRecoveries lists every recovery that waits, from the oldest.
func (q Queries) PendingRecoveries(ctx context.Context) ([]Recovery, error) {
	return collect[Recovery](ctx, q, selectRecoveries+`WHERE r.state = 'pending' ORDER BY r.id`)
}

// Recovery finds one recovery.
func (q Queries) Recovery(ctx context.Context, id int64) (Recovery, error) {
	return only(collect[Recovery](ctx, q, selectRecoveries+`WHERE r.id = $1`, id))
}

// NextRecoveryID numbers a new recovery. It needs the lock that Write takes.
func (tx *Tx) NextRecoveryID(ctx context.Context) (id int64, err error) {
	err = tx.db.QueryRow(ctx, `SELECT coalesce(max(id), 0) + 1 FROM recoveries`).Scan(&id)
	return id, err
}

// PutRecovery adds a recovery, or closes it. It needs the lock that Write takes.
func (tx *Tx) PutRecovery(ctx context.Context, r Recovery) error {
	tx.Head.Identity++
	_, err := tx.db.Exec(ctx, `INSERT INTO recoveries (id, entry, module, base, approvers, quorum, principal, state,
			requested_by, requested_at, due_at, closed_by)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
		ON CONFLICT (id) DO UPDATE SET state = $8, closed_by = $12`,
		r.ID, r.Entry, r.Module, r.Base, list(r.Approvers), r.Quorum, r.Principal, r.State,
		r.RequestedBy, r.RequestedAt, r.DueAt, r.ClosedBy)
	return err
}
