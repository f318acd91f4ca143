package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"countersign/internal/ledger"
)

// Any signed head stays valid, so whoever kept an old one could put the database back to it, and
// the server would sign another history from there. Against that, each instance remembers the
// newest head that it has seen, in memory and in its data folder, and builds only on that.

// witnessPause bounds how often the remembered head is written to disk.
const witnessPause = 250 * time.Millisecond

func (l *ledgerState) recall() *ledger.Head {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.remembered
}

// witnessLedger checks the committed head, and remembers it.
func (s *Service) witnessLedger(ctx context.Context) (ledger.Head, error) {
	l := &s.ledger
	head, err := l.checkedHead(ctx, s.store.Queries)
	if err != nil {
		return ledger.Head{}, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.remembered == nil || l.remembered.Size < head.Size {
		l.remembered = &head
	}
	return head, nil
}

// rememberedHeadPath differs from ledger to ledger, so that a data folder can go on to serve a new database.
func (s *Service) rememberedHeadPath(origin string) string {
	return filepath.Join(s.config.DataDir, "ledger-heads", url.QueryEscape(strings.TrimPrefix(origin, "countersign/"))+".json")
}

func (s *Service) recallLedgerHead(origin string) error {
	path := s.rememberedHeadPath(origin)
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	head, err := ledger.ReadHead(file)
	if err != nil {
		return fmt.Errorf("%s is damaged; restore it, or delete it to accept the ledger as the database has it: %w", path, err)
	}
	s.ledger.remembered = &head
	return nil
}

// watchLedger keeps the remembered head up to date until ctx ends, and once more then.
func (s *Service) watchLedger(ctx context.Context) {
	saved, complaint := s.ledger.recall(), ""
	keep := func(ctx context.Context) {
		_, err := s.witnessLedger(ctx)
		if !errors.Is(err, ledger.ErrBroken) {
			err = nil // The poll reports a database that is away.
		}
		if head := s.ledger.recall(); head != saved {
			saved, err = head, errors.Join(err, s.saveLedgerHead(head))
		}
		if err != nil && err.Error() != complaint {
			complaint = err.Error()
			s.Log().Error("the ledger needs attention; see docs/ledger.md", "error", err)
		}
	}
	for ctx.Err() == nil {
		changed := s.Changed()
		keep(ctx)
		pause(ctx, witnessPause)
		select {
		case <-ctx.Done():
		case <-changed:
		}
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	keep(last)
}

func (s *Service) saveLedgerHead(head *ledger.Head) error {
	text, err := json.Marshal(head)
	if err != nil {
		return err
	}
	path := s.rememberedHeadPath(head.Origin)
	if err := placeFile(path, append(text, '\n'), os.Rename); err != nil {
		// Without the temporary file's name, the same failure reads the same, and is logged once.
		return fmt.Errorf("cannot keep the newest head in %s: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	return nil
}
