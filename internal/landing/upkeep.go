package landing

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"countersign/internal/document"
	"countersign/internal/landing/metadata"
	"countersign/internal/ledger"
)

const (
	// A partition that is being filled is compacted once it has mergeFiles of a like size,
	// and one that has had no new file for settleTime as soon as it has two.
	mergeFiles = 5
	settleTime = 10 * time.Minute
	tendEvery  = time.Minute
)

// tend does the most urgent piece of a table's upkeep. Strict leaves no row past its retention.
func (e *edit) tend(ctx context.Context, strict bool) error {
	if e.Register.Layout.Retention != document.Forever {
		since := time.UnixMicro(cutoff(e.Register.Layout, e.now)).Add(-e.slack(strict))
		if err := e.release(ctx, &since, ledger.LostToRetention); err != nil {
			return err
		}
	}
	whole, partly := e.expired(strict)
	misfiled := e.Misfiled()
	switch {
	case len(whole) > 0:
		e.operation, e.removed = "delete", whole
		return nil
	case len(partly) > 0:
		return e.rewrite(ctx, partly)
	case len(misfiled) > 0:
		return e.rewrite(ctx, misfiled)
	}
	if small := e.smallFiles(); len(small) > 0 {
		return e.rewrite(ctx, small)
	}
	// No file goes while the table still offers a snapshot that needs it: the commit that
	// follows expires those, and asks for the table to be tended again.
	if e.Metadata.Superseded(e.now.Add(-e.grace()/2)) > 0 {
		return nil
	}
	due, err := e.tx.TakeGarbage(ctx, e.Register.ID, e.now)
	if err != nil {
		return err
	}
	if err := e.delete(ctx, due); err != nil {
		return err
	}
	return e.tx.TendAt(ctx, e.Register.ID, e.now.Add(max(time.Second, min(tendEvery, e.grace()/2))))
}

// rewrite replaces as many of the first files as fit in memory.
func (e *edit) rewrite(ctx context.Context, files []*metadata.File) error {
	files, _ = fill(files, e.l.FileBytes, func(f *metadata.File) int { return f.RowBytes })
	block, err := e.remove(ctx, files...)
	if err != nil {
		return err
	}
	if err := e.add(ctx, block); err != nil {
		return err
	}
	before, _ := Totals(e.removed)
	if after, _ := Totals(e.added); after == before {
		e.operation = "replace"
	} else {
		e.operation = "overwrite"
	}
	return nil
}

// slack is how long a row may outstay its retention, so that the oldest file is not rewritten at every turn.
func (e *edit) slack(strict bool) time.Duration {
	if strict {
		return 0
	}
	return max(0, min(24*time.Hour, time.Duration(e.Register.Layout.Retention)/100))
}

// expired lists the files that hold only expired rows, and those that hold some.
func (e *edit) expired(strict bool) (whole, partly []*metadata.File) {
	since, slack := cutoff(e.Register.Layout, e.now), e.slack(strict)
	for _, f := range e.Files {
		switch {
		case f.Latest.UnixMicro() < since:
			whole = append(whole, f)
		case f.Earliest.Add(slack).UnixMicro() < since:
			partly = append(partly, f)
		}
	}
	return whole, partly
}

// smallFiles chooses files to merge, of as many partitions as fit in memory. A large file is only taken together with
// at least its own weight of others, so that a row is rewritten a few times and not at every batch.
func (e *edit) smallFiles() (chosen []*metadata.File) {
	room := e.l.FileBytes
	partitions := map[int32][]*metadata.File{}
	for _, f := range e.Files {
		partitions[f.Partition] = append(partitions[f.Partition], f)
	}
	for _, files := range partitions {
		settled := !slices.ContainsFunc(files, func(f *metadata.File) bool { return e.now.Sub(f.Written) < settleTime })
		slices.SortFunc(files, func(a, b *metadata.File) int { return cmp.Compare(a.RowBytes, b.RowBytes) })
		files, size := fill(files, e.l.FileBytes, func(f *metadata.File) int { return f.RowBytes })
		// Below this size a file costs so little to rewrite that its weight does not matter.
		slight := e.l.FileBytes / 64
		for len(files) > 1 && files[len(files)-1].RowBytes > max(slight, size/2+size/8) {
			files, size = files[:len(files)-1], size-files[len(files)-1].RowBytes
		}
		if (len(files) >= mergeFiles || settled && len(files) > 1) && size <= room {
			chosen, room = append(chosen, files...), room-size
		}
	}
	return chosen
}

// sweep deletes the files in the table's folder that nothing refers to: what a crash left, and what an erasure replaced.
func (e *edit) sweep(ctx context.Context) error {
	found, err := e.list(ctx)
	if err != nil {
		return err
	}
	// This query also proves that the lock was still ours after the listing. Had it been
	// lost, the files of another instance's commit could be taken for strays.
	garbage, err := e.tx.Garbage(ctx, e.Register.ID)
	if err != nil {
		return err
	}
	kept := e.referenced()
	for _, path := range garbage {
		kept[path] = true
	}
	return e.delete(ctx, slices.DeleteFunc(found, func(path string) bool { return kept[path] }))
}

func (e *edit) list(ctx context.Context) ([]string, error) {
	found, err := e.storage.List(ctx, e.Metadata.Location)
	for i, location := range found {
		found[i] = strings.TrimPrefix(location, e.Locate(""))
	}
	return found, err
}

// drop deletes the files of a deleted register, and then all trace of it.
func (l *Landing) drop(ctx context.Context, id int32) error {
	if err := l.Store.AwaitSenders(ctx, id); err != nil {
		return err
	}
	return l.locked(ctx, id, false, func(e *edit) error {
		found, err := e.list(ctx)
		if err != nil {
			return err
		}
		if err := e.delete(ctx, found); err != nil {
			return err
		}
		if err := e.release(ctx, nil, ledger.LostToDeletion); err != nil {
			return err
		}
		return e.tx.ForgetRegister(ctx, id)
	})
}
