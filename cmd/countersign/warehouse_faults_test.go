//go:build engines

package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"countersign/internal/postgres/pgtest"
	"countersign/internal/server/servertest"
	"countersign/internal/wire"
)

const receiptsPath, ticksPath = "/api/v1/registers/goods_receipts", "/api/v1/registers/ticks"

// An instance of the fault run finds its disk full from SIGUSR1 until SIGUSR2: no file can grow, and deleting still works.
// Unlike a small file system, that needs no right to mount one.
func init() {
	if os.Getenv(actAsCommand) == "" {
		return
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1, syscall.SIGUSR2)
	go func() {
		var usual syscall.Rlimit
		_ = syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual)
		for received := range signals {
			limit := usual
			if received == syscall.SIGUSR1 {
				limit.Cur = 0
			}
			_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit) // If it fails, so does the wait for the alert.
		}
	}()
}

func (s *soak) as(principal string) servertest.Client {
	return servertest.NewClient(s.t, s.instances[0].Load().url, s.tokens[principal])
}

func (s *soak) await(what string, happened func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("waited in vain until %s", what)
		}
	}
}

func (s *soak) signalInstances(sent syscall.Signal) {
	for i := range s.instances {
		if err := syscall.Kill(s.instances[i].Load().pid, sent); err != nil {
			s.t.Fatal(err)
		}
	}
}

// addBriefRegister adds a register whose rows expire within a fault.
func (s *soak) addBriefRegister() {
	p := s.as("ops-agent").Post("/api/v1/proposals", `{"reasoning": "Rows that expire.", "changes": [
		{"document": {"kind": "event", "name": "tick", "module": "planning", "id": "id", "time": "at", "schema": {"type": "record", "name": "Tick",
			"fields": [{"name": "id", "type": "string"}, {"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}}]}}},
		{"document": {"kind": "register", "name": "ticks", "module": "planning", "event": "tick", "batch_interval": "1s", "retention": "8s", "erasure": "none"}}]}`).
		Want(http.StatusCreated).Proposal()
	s.as("planning-owner").Approve(p).Want(http.StatusOK, `"state":"applied"`)
}

// fillDisk checks that the registers and the table raise their alerts, that expired rows are still deleted, and that all go on afterwards.
func (s *soak) fillDisk(warehouse string) {
	owner := s.as("planning-owner")
	tick := func() {
		line := fmt.Appendf(nil, `{"id": %[1]q, "at": %[1]q}`, time.Now().Format("2006-01-02T15:04:05.000Z07:00"))
		owner.Send(http.MethodPost, "/api/v1/events/tick/records", "application/x-ndjson", line).Want(http.StatusOK)
	}
	files := func() int { return len(must(filepath.Glob(warehouse + "/ticks-*/data/*.parquet"))) }
	stalled := func(path string) bool { return strings.Contains(string(owner.Get(path).Body), "register.cannot-land") }
	s.await("a tick has landed", func() bool {
		tick()
		return owner.Post(ticksPath+"/flush", nil).Want(http.StatusOK).At("rows") != "0"
	})
	s.signalInstances(syscall.SIGUSR1)
	s.await("both registers say that they cannot land", func() bool { tick(); return stalled(ticksPath) && stalled(receiptsPath) })
	s.await("the table says that it cannot be written", s.cannotWriteTally)
	s.await("the expired rows are deleted", func() bool { return files() == 0 })
	s.signalInstances(syscall.SIGUSR2)
	s.await("both registers land again", func() bool { tick(); return !stalled(ticksPath) && !stalled(receiptsPath) && files() > 0 })
	s.await("the table is written again", func() bool { return !s.cannotWriteTally() })
}

// loseFile deletes a file of one receipt from last year, erases someone who is in another file, and gives the lost one up.
// Neither receipt adds to the sum that the run checks, and the one that stays is counted.
func (s *soak) loseFile(round int) {
	owner, person := s.as("warehouse-owner"), fmt.Sprint("leaver", round)
	for years := range 2 {
		line := fmt.Appendf(nil, `{"event_id":"%s-%d","occurred_at":%q,"supplier_id":"s","item_id":"i","ordered_qty":1,"received_qty":0,"lot":"l","confirmed_by":%[1]q}`,
			person, years, time.Now().AddDate(-years, 0, 0).Format(time.RFC3339))
		s.as("warehouse-app").Send(http.MethodPost, "/api/v1/events/goods-receipt/records", "application/x-ndjson", line).Want(http.StatusOK)
	}
	s.others++
	lost := owner.Post(receiptsPath+"/flush", nil).Want(http.StatusOK).At("files.0.location")
	if err := os.Remove(strings.TrimPrefix(lost, "file://")); err != nil {
		s.t.Fatal(err)
	}
	id := owner.Post("/api/v1/erasures", map[string]string{"of": "employee", "subject": person}).At("id")
	s.await("the erasure is done", func() bool { return owner.Get("/api/v1/erasures/"+id).At("state") == "done" })
	owner.Post(receiptsPath+"/flush", nil).Want(http.StatusOK, "register.file-missing", filepath.Base(lost))
	owner.Post(receiptsPath+"/give-up", wire.GiveUpRequest{Files: []string{lost}}).Want(http.StatusOK)
	owner.Post(receiptsPath+"/scan", `{"where": [{"column": "confirmed_by", "op": "=", "value": "`+person+`"}]}`).Want(http.StatusOK, `"count":0`)
}

// drill restores a backup beside the live instances: with no files, with the live ones, and as the manual says.
// The flags are the live instances', and a flag that is given again overrides them.
func (s *soak) drill(database, warehouse, tables string, flags []string, progress func()) {
	// A copy must end within a tenth of a register's retention, which for the ticks is under a second.
	s.await("the ticks have expired", func() bool {
		return s.as("planning-owner").Post(ticksPath+"/flush", nil).Want(http.StatusOK).At("rows") == "0"
	})
	work, restored := s.t.TempDir(), pgtest.URL(s.t)
	shell(s.t, work, `pg_dump --format custom --file dump "$FROM"; pg_restore --no-owner --exit-on-error --dbname "$TO" dump`, "FROM="+database, "TO="+restored)
	progress()
	copied, copiedTables := filepath.Join(work, "registers"), filepath.Join(work, "tables")
	// Replaced files are deleted while cp runs, which it reports. The restored server says whether the copy is complete.
	_ = exec.CommandContext(s.t.Context(), "cp", "-a", warehouse, copied).Run()
	_ = exec.CommandContext(s.t.Context(), "cp", "-a", tables, copiedTables).Run()
	for _, c := range []struct{ warehouse, tables, state string }{
		{s.t.TempDir(), tables, "incomplete"}, {warehouse, tables, "other-history"}, {copied, copiedTables, "owned"},
	} {
		server := serve(s.t, s.t.TempDir(), 0, append(flags, "--database-url", restored, "--register-warehouse", c.warehouse, "--table-warehouse", c.tables)...)
		as := func(principal string) servertest.Client {
			return servertest.NewClient(s.t, server.url, s.tokens[principal])
		}
		found := as("admin").Get("/api/v1/warehouses").Want(http.StatusOK)
		if found.At("items.0.state") != c.state || (found.At("items.1.state") == "owned") != (c.tables == copiedTables) {
			s.t.Errorf("the registers' warehouse should be %s, and only a copy of the tables' owned: %s", c.state, found.Body)
		}
		if flush := as("warehouse-owner").Post(receiptsPath+"/flush", nil); c.state != "owned" {
			flush.Want(http.StatusServiceUnavailable)
			as("warehouse-owner").Post(tallyPath+"/flush", nil).Want(http.StatusServiceUnavailable)
		} else {
			as("warehouse-owner").Post(receiptsPath+"/scan", `{"sum": ["received_qty"]}`).Want(http.StatusOK, `"count":`+flush.Want(http.StatusOK).At("rows"))
			s.verifyRestoredTally(as("warehouse-owner"))
			// This replaces and deletes every file that the load has landed, which must happen in the copy alone.
			as("warehouse-owner").Post("/api/v1/erasures", `{"of": "employee", "subject": "c"}`).Want(http.StatusCreated)
		}
		_ = server.stop(syscall.SIGTERM)
	}
}
