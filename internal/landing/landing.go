// Package landing takes events into registers and looks after their tables.
//
// An event is acknowledged once it is staged: written to PostgreSQL, in the
// transaction that also records its id. Landing later moves staged rows into
// Parquet files. Whatever changes a table follows one pattern: lock it, write new
// files under new names, and commit one transaction that makes the table refer
// to them and, when landing, deletes the staged rows. A crash at any point leaves
// either the old table and the staged rows, or the new table. Files that no
// commit came to refer to are swept away. Any number of instances may do all of this.
package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"countersign/internal/store"
	"countersign/internal/warehouse"
)

// The defaults of Config.
const (
	defaultWindow       = 7 * 24 * time.Hour
	defaultStagingLimit = 1 << 30
	defaultFileBytes    = 64 << 20
)

// Config is what landing runs with. A zero setting stands for its default.
type Config struct {
	Store     *store.Store
	Warehouse *warehouse.Warehouse
	Now       func() time.Time
	// Window is how long an event's id is remembered.
	Window time.Duration
	// StagingLimit is how many bytes one register may have staged.
	StagingLimit int64
	// FileBytes is how many bytes of rows are sorted in memory at a time, and so go into one file.
	FileBytes int
	// ErasureSecret keeps someone who has only the database from testing guesses against the hashes of erased people.
	ErasureSecret string
}

// Landing is one instance's access to the registers.
type Landing struct {
	Config
	erasureKey, keyMark []byte
	// turn lets one table at a time be changed, which bounds the memory and the connections that it takes.
	turn chan struct{}
	// held is the bytes of all the batches that are being filled.
	held atomic.Int64
	// swept and resting belong to Work. They say when a table was last swept, and until when one that failed is left alone.
	swept, resting map[int32]time.Time
	forgotten      time.Time
}

// Open prepares landing. Nothing happens in the background unless Work is called.
func Open(ctx context.Context, config Config) (*Landing, error) {
	if config.Window < 0 || config.StagingLimit < 0 {
		return nil, errors.New("the deduplication window and the staging limit must be positive")
	}
	config.Window = cmp.Or(config.Window, defaultWindow)
	config.StagingLimit = cmp.Or(config.StagingLimit, defaultStagingLimit)
	config.FileBytes = cmp.Or(config.FileBytes, defaultFileBytes)
	l := &Landing{Config: config, turn: make(chan struct{}, 1), swept: map[int32]time.Time{}, resting: map[int32]time.Time{}}
	return l, l.loadErasureKey(ctx)
}

const (
	sweepEvery  = time.Hour
	forgetEvery = time.Minute
	restAfter   = 5 * time.Second
)

// Work does one round of what is due, a step for each register, and reports whether another
// round should follow at once. A register that fails does not hold up the others. Only one call may run at a time.
func (l *Landing) Work(ctx context.Context) (more bool, err error) {
	all, err := l.Store.Chores(ctx)
	if err != nil {
		return false, err
	}
	for _, chores := range all {
		if l.Now().Before(l.resting[chores.ID]) {
			continue
		}
		busy, failure := l.work(ctx, chores)
		if failure != nil && !errors.Is(failure, errLocked) && !errors.Is(failure, store.ErrNotFound) {
			l.resting[chores.ID] = l.Now().Add(restAfter)
			err = errors.Join(err, fmt.Errorf("register %s: %w", chores.Name, failure))
		}
		more = more || busy && failure == nil
	}
	if l.Now().Sub(l.forgotten) >= forgetEvery {
		left, failure := l.Store.ForgetSeen(ctx, l.Now().Add(-l.Window))
		if !left {
			l.forgotten = l.Now()
		}
		more, err = more || left, errors.Join(err, failure)
	}
	return more, err
}

func (l *Landing) work(ctx context.Context, c store.RegisterChores) (busy bool, err error) {
	now := l.Now()
	switch {
	case c.Dropped:
		return false, l.drop(ctx, c.ID)
	case c.Erasing:
		return true, l.erase(ctx, c.ID, false)
	case c.StagedSince != nil && (now.Sub(*c.StagedSince) >= c.BatchInterval || c.StagedBytes >= min(int64(l.FileBytes), l.StagingLimit/2)):
		// A register that never catches up must still be compacted and kept to its retention.
		if err := l.edit(ctx, c.ID, false, func(e *edit) error { return e.land(ctx, anyBlock) }); err != nil {
			return false, err
		}
		fallthrough
	case c.Behind || !now.Before(*c.TendAt):
		return true, l.edit(ctx, c.ID, false, func(e *edit) error { return e.tend(ctx, false) })
	case now.Sub(l.swept[c.ID]) >= sweepEvery:
		if err = l.edit(ctx, c.ID, false, func(e *edit) error { return e.sweep(ctx) }); err == nil {
			l.swept[c.ID] = now
		}
	}
	return false, err
}

// flushPatience is how long Flush goes on with upkeep before it leaves the rest to Work.
const flushPatience = 20 * time.Second

// Flush lands everything that was staged before the call, and returns how many rows it landed
// itself. It then brings the table in line with its layout and retention, as far as a short wait allows.
func (l *Landing) Flush(ctx context.Context, id int32) (landed int64, err error) {
	backlog, err := l.Store.Staged(ctx, id)
	for busy := true; busy && err == nil; {
		err = l.edit(ctx, id, true, func(e *edit) error {
			err := e.land(ctx, backlog.Last)
			busy, landed = e.landed > 0, landed+e.landed
			return err
		})
	}
	for busy, start := true, time.Now(); busy && err == nil && time.Since(start) < flushPatience; {
		err = l.edit(ctx, id, true, func(e *edit) error {
			err := e.tend(ctx, true)
			busy = e.operation != ""
			return err
		})
	}
	return landed, err
}
