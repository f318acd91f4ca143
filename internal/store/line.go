package store

import (
	"context"
	"errors"
	"net"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
)

// A database that has stopped refuses at once. One that is cut off says nothing, and every
// statement would wait until TCP gave up. So when Listen finds it silent, the line drops the
// pool's connections, and refuses to dial until Listen has had an answer again.

var errSilent = errors.New("the database does not answer")

// line is the way from the pool to the database.
type line struct {
	dial pgconn.DialFunc

	mutex  sync.Mutex
	silent bool
	open   map[*lineConn]bool
}

type lineConn struct {
	net.Conn
	line *line
}

func (c *lineConn) Close() error {
	c.line.mutex.Lock()
	delete(c.line.open, c)
	c.line.mutex.Unlock()
	return c.Conn.Close()
}

func (l *line) connect(ctx context.Context, network, address string) (net.Conn, error) {
	l.mutex.Lock()
	silent := l.silent
	l.mutex.Unlock()
	if silent {
		return nil, errSilent
	}
	conn, err := l.dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	tracked := &lineConn{Conn: conn, line: l}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.open[tracked] = true
	return tracked, nil
}

func (l *line) setSilent(silent bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.silent = silent; !silent {
		return
	}
	for conn := range l.open {
		_ = conn.Conn.Close() // Whoever waits on it gets the error.
	}
	clear(l.open)
}
