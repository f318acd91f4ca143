// Package service decides who may do what, makes every write, and records it in
// the ledger. The front ends only decode, call it and encode, so that no door
// is weaker than another: each method takes the caller and checks it itself.
//
// Reads come from an immutable snapshot in memory. A write locks the head row,
// brings the snapshot up to that head, and decides on what it then sees.
package service

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"countersign/internal/store"
)

// Config is what a service runs with. A zero setting stands for its default.
type Config struct {
	DatabaseURL string
	// DataDir holds the keys and, by default, the warehouse.
	DataDir string
	// PublicURL is where people reach the server, without a final slash. Links are made from it.
	PublicURL string
	Log       *slog.Logger
	// Now is the clock.
	Now func() time.Time

	Health        HealthConfig
	Identity      IdentityConfig
	Kafka         KafkaConfig
	Ledger        LedgerConfig
	Notifications NotificationConfig
	Proposals     ProposalConfig
	Registers     RegisterConfig
	Tables        TableConfig
}

// Service is the registry.
type Service struct {
	config  Config
	store   *store.Store
	current atomic.Pointer[snapshot]

	running context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	draining context.Context
	drain    context.CancelFunc

	identity      identityState
	intake        intakeState
	ledger        ledgerState
	notifications notificationState
	proposals     proposalState
	registers     registerState
	signals       signalState
	subjects      subjectState
	tables        tableState
}

// Open connects to the database, loads the catalog and starts the background work.
func Open(ctx context.Context, config Config) (*Service, error) {
	if config.Now == nil {
		config.Now = time.Now
	}
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	db, err := store.Open(ctx, config.DatabaseURL)
	if err != nil {
		return nil, err
	}
	s := &Service{config: config, store: db}
	s.running, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.draining, s.drain = context.WithCancel(s.running)
	for _, open := range []func(context.Context) error{
		s.openTables, s.openSnapshot, s.openLedger, s.openIdentity, s.openProposals, s.openRegisters, s.claimWarehouses, s.openIntake, s.openSubjects, s.openNotifications,
		s.openSignals, s.tendTables,
	} {
		if err := open(ctx); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

// Close ends the background work and disconnects.
func (s *Service) Close() {
	s.stop()
	s.workers.Wait()
	s.closeWarehouses()
	s.store.Close()
}

// Drain tells the calls that wait, such as streams, to return, so that the server can stop.
func (s *Service) Drain() { s.drain() }

// Draining returns a channel that Drain closes.
func (s *Service) Draining() <-chan struct{} { return s.draining.Done() }

// Ready reports whether the database answers.
func (s *Service) Ready(ctx context.Context) error {
	_, err := s.store.ReadHead(ctx)
	return err
}

// Log is the server's log.
func (s *Service) Log() *slog.Logger { return s.config.Log }

// PublicURL is where people reach the server.
func (s *Service) PublicURL() string { return s.config.PublicURL }

// now is the time as PostgreSQL will give it back.
func (s *Service) now() time.Time { return s.config.Now().UTC().Truncate(time.Microsecond) }
