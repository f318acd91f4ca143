package store

import (
	"context"
	"time"
)

// TableLayouts says which layouts of a state table are the approved and the active one, by the revisions that brought them.
type TableLayouts struct {
	Name             string
	ApprovedRevision int64
	ActiveRevision   int64
	// ActiveLayout is JSON.
	ActiveLayout string
	ActivatedBy  string
	ActivatedAt  time.Time
}

const selectTableLayouts = `SELECT a.name, (SELECT max(revision) FROM layouts WHERE kind = 'object' AND name = a.name),
		a.revision, l.layout, a.activated_by, a.activated_at
	FROM active_layouts a JOIN layouts l ON l.kind = 'object' AND l.name = a.name AND l.revision = a.revision `

// Tables reads up to limit tables, by name, starting after a name.
func (q Queries) Tables(ctx context.Context, after string, limit int) ([]TableLayouts, error) {
	return collect[TableLayouts](ctx, q, selectTableLayouts+`WHERE a.name > $1 COLLATE "C" ORDER BY a.name COLLATE "C" LIMIT $2`, after, limit)
}

// Table reads one table. It is nil if there is none.
func (q Queries) Table(ctx context.Context, name string) (*TableLayouts, error) {
	rows, err := collect[TableLayouts](ctx, q, selectTableLayouts+`WHERE a.name = $1`, name)
	if len(rows) == 0 {
		return nil, err
	}
	return &rows[0], err
}

// ActivateLayout makes the layout that a revision brought the active one.
func (tx *Tx) ActivateLayout(ctx context.Context, name string, revision int64, by string, at time.Time) error {
	_, err := tx.db.Exec(ctx, `INSERT INTO active_layouts (name, revision, activated_by, activated_at) VALUES ($1, $2, $3, $4)
		ON CONFLICT (name) DO UPDATE SET revision = $2, activated_by = $3, activated_at = $4`, name, revision, by, at)
	return err
}

// DeactivateTable records that a table has been dropped.
func (tx *Tx) DeactivateTable(ctx context.Context, name string) error {
	_, err := tx.db.Exec(ctx, `DELETE FROM active_layouts WHERE name = $1`, name)
	return err
}
