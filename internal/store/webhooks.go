package store

import (
	"context"
	"time"
)

// Webhook is a target that an administrator has set.
type Webhook struct {
	Name    string
	URL     string
	Format  string
	Types   []string
	Modules []string
	Key     []byte
	// OldKey also signs until OldKeyUntil.
	OldKey      []byte
	OldKeyUntil *time.Time
	CreatedBy   string
	CreatedAt   time.Time
}

const webhookColumns = `name, url, format, types, modules, key, old_key, old_key_until, created_by, created_at`

// Webhooks returns all webhooks, by name.
func (q Queries) Webhooks(ctx context.Context) ([]Webhook, error) {
	return collect[Webhook](ctx, q, `SELECT `+webhookColumns+` FROM webhooks ORDER BY name COLLATE "C"`)
}

// Webhook returns one webhook, or ErrNotFound.
func (q Queries) Webhook(ctx context.Context, name string) (Webhook, error) {
	return only(collect[Webhook](ctx, q, `SELECT `+webhookColumns+` FROM webhooks WHERE name = $1`, name))
}

// PutWebhook stores a webhook. A new one follows the ledger from its present end.
func (tx *Tx) PutWebhook(ctx context.Context, w Webhook) error {
	if err := tx.OpenChannel(ctx, w.Name); err != nil {
		return err
	}
	_, err := tx.db.Exec(ctx, `INSERT INTO webhooks (`+webhookColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
		ON CONFLICT (name) DO UPDATE SET url = $2, format = $3, types = $4, modules = $5, key = $6, old_key = $7, old_key_until = $8`,
		w.Name, w.URL, w.Format, list(w.Types), list(w.Modules), w.Key, w.OldKey, w.OldKeyUntil, w.CreatedBy, w.CreatedAt)
	return err
}

// DeleteWebhook removes a webhook with its deliveries.
func (tx *Tx) DeleteWebhook(ctx context.Context, name string) error {
	_, err := tx.db.Exec(ctx, `DELETE FROM channels WHERE name = $1`, name)
	return err
}
