package store

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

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

// LedgerFilter selects entries. A zero field selects all.
type LedgerFilter struct {
	// After and Before bound Seq, and are themselves left out.
	After, Before int64
	// Documents selects the entries that name any of them, as "kind/name".
	Documents []string
	Module    string
	Actor     string
	Proposal  int64
	// Types are whole types, or nouns that stand for all their types.
	Types []string
	// Since is included, and Until is not.
	Since, Until time.Time
	NewestFirst  bool
	Limit        int
}

// clauses renders only the conditions that are set, so that the planner can use their indexes.
func (f LedgerFilter) clauses() (sql string, args []any) {
	conditions := []string{"true"}
	where := func(set bool, condition string, value any) {
		if set {
			args = append(args, value)
			conditions = append(conditions, fmt.Sprintf(condition, len(args)))
		}
	}
	where(f.After > 0, "seq > $%d", f.After)
	where(f.Before > 0, "seq < $%d", f.Before)
	where(len(f.Documents) > 0, "documents && $%d", f.Documents)
	where(f.Module != "", "modules @> $%d", []string{f.Module})
	where(f.Actor != "", "actor = $%d", f.Actor)
	where(f.Proposal > 0, "proposal = $%d", f.Proposal)
	where(len(f.Types) > 0, "(type = ANY($%[1]d) OR split_part(type, '.', 1) = ANY($%[1]d))", f.Types)
	where(!f.Since.IsZero(), "at >= $%d", f.Since)
	where(!f.Until.IsZero(), "at < $%d", f.Until)
	sql = " WHERE " + strings.Join(conditions, " AND ") + " ORDER BY seq"
	if f.NewestFirst {
		sql += " DESC"
	}
	if f.Limit > 0 {
		sql += " LIMIT " + strconv.Itoa(f.Limit)
	}
	return sql, args
}

const entryColumns = `seq, at, type, actor, coalesce(proposal, 0), modules, documents, data`

// scanEntry reads entryColumns, and the columns after them into more.
func scanEntry(row pgx.Row, e *ledger.Entry, more ...any) error {
	var data string
	columns := []any{&e.Seq, &e.Time, &e.Type, &e.Actor, &e.Proposal, &e.Modules, &e.Documents, &data}
	if err := row.Scan(append(columns, more...)...); err != nil {
		return err
	}
	e.Time = e.Time.UTC()
	if data != "" {
		e.Data = json.RawMessage(data)
	}
	return nil
}

// Entries returns the entries that a filter selects, with their texts. Entries commit
// in the order of Seq, so a reader that goes on after the last one it saw misses none.
func (q Queries) Entries(ctx context.Context, filter LedgerFilter) ([]ledger.Entry, error) {
	clauses, args := filter.clauses()
	rows, err := q.db.Query(ctx, `SELECT `+entryColumns+`,
		(SELECT jsonb_object_agg(field, text) FROM ledger_texts t WHERE t.seq = ledger.seq) FROM ledger`+clauses, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (e ledger.Entry, err error) {
		err = scanEntry(row, &e, &e.Texts)
		return e, err
	})
}
