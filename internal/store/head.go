package store

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Head says how far the database has come.
type Head struct {
	// Serial rises with every Write.
	Serial     int64
	Revision   int64
	LedgerSize int64
	// Identity rises when a principal or a credential changes.
	Identity int64
	// Demo marks a database that the demo has filled.
	Demo bool
}

const (
	selectHead  = `SELECT serial, revision, ledger_size, identity, demo FROM head`
	headChannel = "countersign_head"
	// Listen asks for a sign of life after quietFor, and waits pingPatience for it.
	quietFor, pingPatience = time.Second, 2 * time.Second
)

func scanHead(row pgx.Row) (h Head, err error) {
	err = row.Scan(&h.Serial, &h.Revision, &h.LedgerSize, &h.Identity, &h.Demo)
	return h, err
}

// ReadHead reads the head without locking it.
func (q Queries) ReadHead(ctx context.Context) (Head, error) {
	return scanHead(q.db.QueryRow(ctx, selectHead))
}

// Postponed is an error by which a write asks for something slow to be done while it holds no connection.
// The write is rolled back, the function runs, and the write starts again. It keeps its turn meanwhile, so only another instance can come between.
type Postponed func() error

func (Postponed) Error() string { return "the write was postponed" }

// Write runs work while it holds the head row, stores the head that work
// leaves, wakes the other instances, and returns that head.
func (s *Store) Write(ctx context.Context, work func(*Tx) error) (Head, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return Head{}, ctx.Err()
	}
	for {
		head, err := s.writeOnce(ctx, work)
		prepare, postponed := errors.AsType[Postponed](err)
		if !postponed {
			return head, err
		}
		if err := prepare(); err != nil {
			return Head{}, err
		}
	}
}

func (s *Store) writeOnce(ctx context.Context, work func(*Tx) error) (head Head, err error) {
	err = s.Transact(ctx, func(tx *Tx) error {
		if err := tx.lockHead(ctx); err != nil {
			return err
		}
		if err := work(tx); err != nil {
			return err
		}
		if tx.bulky {
			// pgx keeps the buffers of a connection's widest statement and row, and any connection may have carried
			// this proposal. So they are renewed: the idle ones now, and the others when their work is done.
			s.pool.Reset()
		}
		head = *tx.Head
		head.Serial++
		_, err := tx.db.Exec(ctx, `WITH moved AS (
				UPDATE head SET serial = $1, revision = $2, ledger_size = $3, identity = $4, demo = $5
			) SELECT pg_notify($6, '')`,
			head.Serial, head.Revision, head.LedgerSize, head.Identity, head.Demo, headChannel)
		return err
	})
	return head, err
}

func (tx *Tx) lockHead(ctx context.Context) error {
	// An instance that is cut off cannot say so, and would keep all others from writing.
	if _, err := tx.db.Exec(ctx, `SET LOCAL idle_in_transaction_session_timeout = '1min'`); err != nil {
		return err
	}
	head, err := scanHead(tx.db.QueryRow(ctx, selectHead+" FOR UPDATE"))
	tx.Head = &head
	return err
}

// Listen calls wake after each Write of any instance, until ctx ends. A call
// can be missed while the connection is down, so the caller must also poll.
// It also watches the line, so that no statement waits long on a database that is cut off.
func (s *Store) Listen(ctx context.Context, wake func()) {
	// Waking goes through the pool, and must not keep the listener from noticing that the line is dead.
	woken := make(chan struct{}, 1)
	var waker sync.WaitGroup
	waker.Go(func() {
		for range woken {
			wake()
		}
	})
	defer waker.Wait()
	defer close(woken)
	nudge := func() {
		select {
		case woken <- struct{}{}:
		default:
		}
	}
	for {
		if s.listenOnce(ctx, nudge) {
			continue
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}

func (s *Store) listenOnce(ctx context.Context, wake func()) (wentSilent bool) {
	config := s.pool.Config().ConnConfig
	config.DialFunc = s.line.dial
	conn, err := pgx.ConnectConfig(ctx, config)
	if s.line.setSilent(ctx.Err() == nil && timedOut(err)); err != nil {
		return false
	}
	defer func() { _ = conn.Close(ctx) }()
	within := func(patience time.Duration, call func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return call(ctx)
	}
	err = within(pingPatience, func(ctx context.Context) error { _, err := conn.Exec(ctx, "LISTEN "+headChannel); return err })
	for woken := true; err == nil; {
		if woken {
			wake()
		}
		err = within(quietFor, func(ctx context.Context) error { _, err := conn.WaitForNotification(ctx); return err })
		if woken = err == nil; timedOut(err) {
			err = within(pingPatience, conn.Ping)
		}
	}
	if ctx.Err() == nil {
		// What broke this connection has broken the pool's too, and each of those would cost a request to find out.
		s.pool.Reset()
	}
	return timedOut(err)
}

func timedOut(err error) bool {
	failure, isNetwork := errors.AsType[net.Error](err)
	return pgconn.Timeout(err) || errors.Is(err, context.DeadlineExceeded) || isNetwork && failure.Timeout()
}
