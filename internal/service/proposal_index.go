package service

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"countersign/internal/memory"
	"countersign/internal/store"
)

// proposalIndex lists proposals without planning them.
//
// Each proposal that is not closed has an entry in the database: its standing, the labels by which it is found,
// and the keys of all that its plan and its review have read. A write to a proposal stores its entry, and a
// write to the catalog or the people marks the entries that have read what moved as outdated, each in its own
// transaction. So an entry that is not marked is right. One that is marked is planned again before it is
// shown or passed over, while no connection is held.
//
// The index decides nothing: a decision is always judged by a plan of the locked head.
type proposalIndex struct {
	store *store.Store
	view  func(context.Context, func(store.Queries, *snapshot) error) error
	build string
	// turn lets one caller at a time plan outdated proposals, so that the others find that work done.
	turn *semaphore.Weighted
}

func (s *Service) openProposalIndex() error {
	build, err := thisBuild()
	if err != nil {
		return fmt.Errorf("identifying this build of the program: %w", err)
	}
	s.proposals.index = &proposalIndex{store: s.store, view: s.view, build: build, turn: semaphore.NewWeighted(1)}
	return nil
}

// thisBuild names the rules that this program plans by. Another build may have others, so it makes its own entries.
var thisBuild = sync.OnceValues(func() (string, error) {
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") && !strings.HasSuffix(info.Main.Version, "+dirty") {
		return info.Main.Version, nil
	}
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	program, err := os.Open(path)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.Copy(hash, program)
	return fmt.Sprintf("%x", hash.Sum(nil)), errors.Join(err, program.Close())
})

// find returns up to limit proposals, with their standings and without their plans.
func (x *proposalIndex) find(ctx context.Context, query proposalQuery, limit int) ([]*proposal, error) {
	found, err := query.collect(limit, func(query proposalQuery, limit int) (batch, error) { return x.currentBatch(ctx, query, limit) })
	if err != nil {
		return nil, err
	}
	for _, p := range found {
		if err := p.completeOutline(ctx, x.store.Queries); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// findOne is find for one proposal. It returns nil if there is none with that ID.
func (x *proposalIndex) findOne(ctx context.Context, id int64) (*proposal, error) {
	found, err := x.find(ctx, proposalQuery{ProposalFilter: store.ProposalFilter{IDs: []int64{id}}}, 1)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// currentBatch returns a batch in which no proposal is outdated.
func (x *proposalIndex) currentBatch(ctx context.Context, query proposalQuery, limit int) (batch, error) {
	b, kept, err := x.read(ctx, query, limit)
	if err != nil || kept && len(b.outdated()) == 0 {
		return b, err
	}
	largest := 0
	for _, p := range b.outdated() {
		largest = max(largest, p.Size)
	}
	if err := memory.Reserve(ctx, largest); err != nil {
		return batch{}, err
	}
	if err := x.turn.Acquire(ctx, 1); err != nil {
		return batch{}, err
	}
	defer x.turn.Release(1)
	if b, err = x.readClaiming(ctx, query, limit); err != nil {
		return batch{}, err
	}
	entries, err := b.replan(ctx, x.store.Queries, query)
	if err != nil || len(entries) == 0 {
		return b, err
	}
	return b, x.renew(ctx, b.at, entries)
}

// read returns a batch, unless the index is not kept: another build wrote last, or none has made it yet.
func (x *proposalIndex) read(ctx context.Context, query proposalQuery, limit int) (b batch, kept bool, err error) {
	err = x.view(ctx, func(q store.Queries, at *snapshot) error {
		if kept, err = q.IndexIsOf(ctx, x.build, at.head); err != nil || !kept {
			return err
		}
		b, err = query.readBatch(ctx, q, at, limit)
		return err
	})
	return b, kept, err
}

// readClaiming is read, and first claims an index that is not kept.
func (x *proposalIndex) readClaiming(ctx context.Context, query proposalQuery, limit int) (batch, error) {
	for {
		b, kept, err := x.read(ctx, query, limit)
		if err != nil || kept {
			return b, err
		}
		err = x.store.WriteIndex(ctx, func(tx *store.Tx) error { return tx.ClaimIndex(ctx, x.build, tx.Head.Serial) })
		if err != nil {
			return batch{}, fmt.Errorf("claiming the index of proposals: %w", err)
		}
	}
}

// renew stores entries that were worked out at a snapshot, but for those that depend on something that has moved since.
func (x *proposalIndex) renew(ctx context.Context, at *snapshot, entries map[int64]store.Standing) error {
	err := x.store.WriteIndex(ctx, func(tx *store.Tx) error {
		if kept, err := tx.IndexIsOf(ctx, x.build, *tx.Head); err != nil || !kept {
			return err
		}
		_, moved, err := advance(ctx, tx.Queries, at, *tx.Head)
		if err != nil {
			return err
		}
		slices.Sort(moved)
		hasMoved := func(key string) bool {
			_, found := slices.BinarySearch(moved, key)
			return found
		}
		maps.DeleteFunc(entries, func(_ int64, entry store.Standing) bool { return slices.ContainsFunc(entry.Keys, hasMoved) })
		return tx.RenewStandings(ctx, entries, at.head.LedgerSize)
	})
	if err != nil {
		return fmt.Errorf("storing entries in the index of proposals: %w", err)
	}
	return nil
}

// catchUp plans every outdated proposal.
func (x *proposalIndex) catchUp(ctx context.Context) error {
	for query := (proposalQuery{ProposalFilter: store.ProposalFilter{Outdated: true}}); ; {
		b, err := x.currentBatch(ctx, query, batchSize)
		memory.Release(ctx)
		if err != nil || !b.more {
			return err
		}
		query.Past = b.last
	}
}

// backlog sums up the index. It plans the outdated entries first, and again if more were marked meanwhile.
func (x *proposalIndex) backlog(ctx context.Context) (backlog store.Backlog, err error) {
	for complete := false; !complete && err == nil; {
		if err := x.catchUp(ctx); err != nil {
			return backlog, err
		}
		backlog, complete, err = x.store.ProposalBacklog(ctx)
	}
	return backlog, err
}

// reviewedSince returns the proposals whose standing may have changed with an entry of the ledger, or after it.
func (x *proposalIndex) reviewedSince(ctx context.Context, entry int64) ([]int64, error) {
	if err := x.catchUp(ctx); err != nil {
		return nil, err
	}
	return x.store.ProposalsReviewedSince(ctx, entry)
}

// findIn is find for a write, which sees the proposals as they are at its locked head.
func (x *proposalIndex) findIn(ctx context.Context, w *writer, query proposalQuery, limit int) ([]*proposal, error) {
	return query.collect(limit, func(rest proposalQuery, size int) (batch, error) {
		b, err := rest.readBatch(ctx, w.tx.Queries, w.snapshot, size)
		if err != nil || len(b.outdated()) == 0 {
			return b, err
		}
		if w.mayPostpone {
			return b, store.Postponed(func() error {
				_, err := x.find(memory.Exempt(ctx), query, limit)
				return err
			})
		}
		_, err = b.replan(ctx, w.tx.Queries, rest)
		return b, err
	})
}

// tendIndex plans outdated proposals as soon as the catalog or the people have moved, so that a list seldom has to.
func (s *Service) tendIndex(ctx context.Context) {
	warn := s.warnOnce(ctx, "bringing the index of proposals up to date")
	for tended := (planKey{revision: -1}); ctx.Err() == nil; {
		at := s.current.Load()
		if at.planKey("") == tended {
			select {
			case <-at.outdated:
			case <-ctx.Done():
			}
			continue
		}
		s.proposals.plans.plans.Clear() // They are of another catalog, which they keep in memory.
		budgeted, share := s.Budget().Open(ctx)
		err := s.proposals.index.catchUp(budgeted)
		share.Close()
		warn(err)
		if err != nil {
			pause(ctx, pollInterval)
			continue
		}
		tended = at.planKey("")
	}
}
