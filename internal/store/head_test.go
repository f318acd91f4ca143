package store

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"countersign/approvals"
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

func TestOnlyABulkyProposalRenewsTheConnections(t *testing.T) {
	ctx := t.Context()
	db, err := Open(ctx, pgtest.URL(t))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for size, renews := range map[int]bool{bulkyBytes / 2: false, bulkyBytes: true} {
		closing := Closing{Outcome: approvals.Withdrawn, Signatures: "[]"}
		plan := `"` + strings.Repeat("x", size) + `"`
		written, err := db.Write(ctx, func(tx *Tx) error { return tx.CloseProposal(ctx, Proposal{Closing: closing}, plan) })
		if err != nil {
			t.Fatal(err)
		}
		if kept := db.pool.Stat().IdleConns(); (kept == 0) != renews {
			t.Errorf("a plan of %d bytes leaves %d connections", size, kept)
		}
		if read, err := db.ReadHead(ctx); err != nil || read != written {
			t.Errorf("a plan of %d bytes wrote the head %+v, and it reads %+v (%v)", size, written, read, err)
		}
	}
}
