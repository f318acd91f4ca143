package store

import (
	"errors"
	"io"
	"testing"

	"countersign/internal/postgres/pgtest"
)

func TestOnlyTheDatabasesOwnFailuresAreMarked(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	db, err := Open(ctx, pgtest.URL(t))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	const hangUp = `SELECT pg_terminate_backend(pg_backend_pid())`
	for name, c := range map[string]struct {
		work        func(tx *Tx) error
		unavailable bool
	}{
		"another adapter's error": {func(*Tx) error { return io.ErrUnexpectedEOF }, false},
		"a wrong statement":       {func(tx *Tx) error { _, err := tx.db.Exec(ctx, `SELECT 1/0`); return err }, false},
		"a statement":             {func(tx *Tx) error { _, err := tx.db.Exec(ctx, hangUp); return err }, true},
		"one row":                 {func(tx *Tx) error { return tx.db.QueryRow(ctx, hangUp).Scan(new(bool)) }, true},
		"several rows":            {func(tx *Tx) error { _, err := column[bool](ctx, tx.Queries, hangUp); return err }, true},
		"the commit":              {func(tx *Tx) error { _, _ = tx.db.Exec(ctx, hangUp); return nil }, true},
	} {
		if err := db.Transact(ctx, c.work); err == nil || errors.Is(err, ErrUnavailable) != c.unavailable {
			t.Errorf("%s: %v", name, err)
		}
	}
}
