package landing

import (
	"context"
	"errors"
	"io/fs"
	"strconv"
	"time"

	"countersign/internal/landing/scan"
)

// Scan answers a query from a register's landed rows. Check sees the plan first, and may refuse it.
// A fault in the query is a scan.Error.
func (l *Landing) Scan(ctx context.Context, id int32, query scan.Query, versions scan.Versions, check func(*scan.Plan) error) (*scan.Plan, *scan.Result, error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		t, err := l.Table(ctx, id)
		if err != nil {
			return nil, nil, err
		}
		plan, err := scan.Compile(t.Register.Layout, versions, query)
		if err == nil {
			err = check(plan)
		}
		if err != nil {
			return nil, nil, err
		}
		result, err := plan.Run(ctx, t.Files, t.Open)
		if !errors.Is(err, fs.ErrNotExist) || attempt == attempts {
			return plan, result, err
		}
		// An erasure has deleted a file under the scan, or the table's folder has moved, which an edit finds out.
		if err := l.edit(ctx, id, true, func(*edit) error { return nil }); err != nil {
			return nil, nil, err
		}
	}
}

// RowsBefore counts the landed rows whose event time is before a moment. It takes no lock, and reads only the files that straddle it.
func (t *Table) RowsBefore(ctx context.Context, moment time.Time) (int64, error) {
	layout := t.Register.Layout
	micros := []byte(strconv.FormatInt(moment.UnixMicro(), 10))
	plan, err := scan.Compile(layout, nil, scan.Query{Where: []scan.Filter{{Column: layout.Time, Op: "<", Value: micros}}})
	if err != nil {
		return 0, err
	}
	result, err := plan.Run(ctx, t.Files, t.Open)
	if err != nil {
		return 0, err
	}
	return *result.Count, nil
}
