package store

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"countersign/internal/postgres/pgtest"
)

func TestTheFirstQueryAfterARestartOfTheDatabaseWorks(t *testing.T) {
	ctx, url := t.Context(), pgtest.URL(t)
	db, err := Open(ctx, url)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	operator, err := pgx.Connect(ctx, url)
	if err != nil {
		t.Fatal(err)
	}
	defer operator.Close(ctx)

	db.listenOnce(ctx, func() {
		// The pool checks only a connection that has been idle for a while, so this one is used first.
		if _, err := db.ReadHead(ctx); err != nil {
			t.Fatal(err)
		}
		if _, err := operator.Exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
			WHERE datname = current_database() AND pid <> pg_backend_pid()`); err != nil {
			t.Fatal(err)
		}
	})
	if _, err := db.ReadHead(ctx); err != nil {
		t.Fatal(err)
	}
}
