//go:build engines

package main

import (
	"net"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"countersign/internal/postgres"
)

// faultyDatabase is a durable PostgreSQL behind a relay that can go silent, as a cut cable does.
type faultyDatabase struct {
	t       *testing.T
	folder  string
	cluster *postgres.Cluster
	socket  atomic.Pointer[string]
	// cuts is odd while the line is cut. A connection from before a cut stays silent for good.
	cuts atomic.Int64
	url  string
}

func startFaultyDatabase(t *testing.T) *faultyDatabase {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	d := &faultyDatabase{t: t, folder: t.TempDir(), url: "postgres://countersign@" + listener.Addr().String() + "/postgres?sslmode=disable"}
	d.start()
	t.Cleanup(func() { _, _ = listener.Close(), d.cluster.Stop() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go d.relay(client)
		}
	}()
	return d
}

func (d *faultyDatabase) start() {
	var err error
	if d.cluster, err = postgres.Start(d.t.Context(), d.folder); err != nil {
		d.t.Fatal(err)
	}
	address, _ := url.Parse(d.cluster.URL())
	d.socket.Store(new(filepath.Join(address.Query().Get("host"), ".s.PGSQL."+address.Query().Get("port"))))
}

// crash ends the database without a checkpoint, so that its next start must recover.
func (d *faultyDatabase) crash() {
	pid, err := strconv.Atoi(strings.Fields(read(d.t, d.folder, "postgres", "postmaster.pid"))[0])
	if err != nil || syscall.Kill(pid, syscall.SIGQUIT) != nil {
		d.t.Fatalf("the database's process cannot be signalled: %v", err)
	}
	<-d.cluster.Done()
	_ = d.cluster.Stop()
}

func (d *faultyDatabase) relay(client net.Conn) {
	defer client.Close()
	born := d.cuts.Load()
	database, err := new(net.Dialer).DialContext(d.t.Context(), "unix", *d.socket.Load())
	if err != nil {
		return
	}
	silent := func() bool { return born%2 == 1 || d.cuts.Load() != born }
	pass := func(to, from net.Conn) {
		buffer := make([]byte, 64<<10)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			if !silent() {
				_, _ = to.Write(buffer[:n])
			}
		}
		// Not even a close gets through a cut.
		for d.cuts.Load()%2 == 1 && d.t.Context().Err() == nil {
			time.Sleep(50 * time.Millisecond)
		}
		_ = to.Close()
	}
	go pass(client, database)
	pass(database, client)
}
