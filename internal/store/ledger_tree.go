package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/mod/sumdb/tlog"

	"countersign/internal/ledger"
)

const upsertLedgerHead = `INSERT INTO ledger_head (origin, size, root, key, note) VALUES ($1, $2, $3, $4, $5)
	ON CONFLICT (only_row) DO UPDATE SET origin = $1, size = $2, root = $3, key = $4, note = $5`

// LedgerHead returns the stored head, which nobody has checked yet. If there is none, it is the zero head.
func (q Queries) LedgerHead(ctx context.Context) (h ledger.Head, err error) {
	err = q.db.QueryRow(ctx, `SELECT origin, size, root, key, note FROM ledger_head`).Scan(&h.Origin, &h.Size, &h.Root, &h.Key, &h.Note)
	if errors.Is(err, ErrNotFound) {
		return ledger.Head{}, nil
	}
	return h, err
}

// BeginLedger stores the first head, unless the database has a head or has had entries.
func (q Queries) BeginLedger(ctx context.Context, h ledger.Head) error {
	_, err := q.db.Exec(ctx, `INSERT INTO ledger_head (origin, size, root, key, note)
		SELECT $1, $2, $3, $4, $5 FROM head WHERE ledger_size = 0 AND revision = 0 AND NOT EXISTS (SELECT FROM ledger)
		ON CONFLICT DO NOTHING`, h.Origin, h.Size, h.Root, h.Key, h.Note)
	return err
}

// SetLedgerHead replaces the stored head. It needs the lock that Write takes.
func (tx *Tx) SetLedgerHead(ctx context.Context, h ledger.Head) error {
	_, err := tx.db.Exec(ctx, upsertLedgerHead, h.Origin, h.Size, h.Root, h.Key, h.Note)
	return err
}

// LedgerHashes reads the nodes of the tree.
func (q Queries) LedgerHashes(ctx context.Context) tlog.HashReader {
	return tlog.HashReaderFunc(func(positions []int64) ([]tlog.Hash, error) {
		var stored [][]byte
		err := q.db.QueryRow(ctx, `SELECT ARRAY(SELECT (SELECT hash FROM ledger_hashes WHERE position = wanted)
			FROM unnest($1::bigint[]) WITH ORDINALITY AS list (wanted, place) ORDER BY place)`, positions).Scan(&stored)
		if err != nil {
			return nil, err
		}
		hashes := make([]tlog.Hash, len(stored))
		for i, hash := range stored {
			if len(hash) != tlog.HashSize {
				return nil, fmt.Errorf("%w: its stored hash %d is gone", ledger.ErrBroken, positions[i])
			}
			hashes[i] = tlog.Hash(hash)
		}
		return hashes, nil
	})
}

// Append stores an entry, its hashes and the head after it. It needs the lock that Write takes.
func (tx *Tx) Append(ctx context.Context, next ledger.Extension) error {
	r, h := next.Record, next.Head
	var batch pgx.Batch
	batch.Queue(`INSERT INTO ledger (seq, at, type, actor, proposal, modules, documents, data, seals, signature)
		VALUES ($1, $2, $3, $4, NULLIF($5::bigint, 0), $6, $7, $8, $9, $10)`,
		r.Seq, r.Time, r.Type, r.Actor, r.Proposal, list(r.Modules), list(r.Documents), string(r.Data), r.Seals, r.Signature)
	for field, text := range r.Texts {
		batch.Queue(`INSERT INTO ledger_texts (seq, field, text, salt) VALUES ($1, $2, $3, $4)`, r.Seq, field, text, r.Salts[field])
	}
	for i, hash := range next.Hashes {
		batch.Queue(`INSERT INTO ledger_hashes (position, hash) VALUES ($1, $2)`, next.FirstHash+int64(i), hash[:])
	}
	batch.Queue(upsertLedgerHead, h.Origin, h.Size, h.Root, h.Key, h.Note)
	tx.Head.LedgerSize = h.Size
	err := tx.db.SendBatch(ctx, &batch).Close()
	const uniqueViolation = "23505"
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok && refused.Code == uniqueViolation {
		return fmt.Errorf("%w: it has rows beyond its signed head of %d entries", ledger.ErrBroken, h.Size-1)
	}
	return err
}
