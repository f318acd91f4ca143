package store

import (
	"context"
	"time"

	"countersign/approvals"
	"countersign/internal/ledger"
)

// Proposal is a proposal with its present draft.
type Proposal struct {
	ID        int64
	Author    string
	Sponsor   string
	CreatedAt time.Time
	UpdatedAt time.Time
	// Documents and Modules are what the present draft touched when it was made.
	Documents []string
	Modules   []string
	Closing
	Draft
}

// Closing is how a proposal ended. Its Outcome is empty until then.
type Closing struct {
	Outcome approvals.State
	// ClosedBy is the ledger entry that closed it, and Revision what an applied one made of the catalog.
	ClosedBy int64
	Revision int64
	// Plan and Signatures are JSON, as they stood at the end.
	Plan       string
	Signatures string
}

// Draft is what the author wrote, at first or in an amendment.
type Draft struct {
	Number  int
	Entry   int64
	Digest  string
	Request string
	Changes string
	// Addressee and Action are the module and the name of an action.
	Addressee string
	Action    string
	Pins      []ledger.Pinned
	// Texts are the free texts of Entry. They are read here, and written with the entry.
	Texts map[string]string
}

// textsOf is an expression for the free texts of the entry in a column, as a JSON object.
func textsOf(column string) string {
	return `(SELECT COALESCE(json_object_agg(field, text), '{}') FROM ledger_texts WHERE seq = ` + column + `)`
}

var draftColumns = `d.draft, d.entry, d.digest, d.request, d.changes, d.addressee, d.action, d.pins, ` + textsOf("d.entry")

// ProposalFilter selects proposals. A zero field selects all.
type ProposalFilter struct {
	ID int64
	// Live keeps those that are not closed.
	Live    bool
	Outcome approvals.State
	Author  string
	// Behind keeps those that a person wrote or sponsors.
	Behind string
	// Module keeps the closed ones that it had to sign, and all others, whose approvers can still change.
	Module string
	// Documents keeps those that touch any of these.
	Documents []string
	Digest    string
	Request   string
	Changes   string
	// Past leaves out those up to an ID, in the order asked for.
	Past        int64
	NewestFirst bool
}

// Proposals reads up to limit proposals.
func (q Queries) Proposals(ctx context.Context, filter ProposalFilter, limit int) ([]Proposal, error) {
	var where conditions
	where.addIf(filter.ID != 0, `p.id = ?`, filter.ID)
	where.addIf(filter.Live, `p.outcome IS NULL`)
	where.addIf(filter.Outcome != "", `p.outcome = ?`, filter.Outcome)
	where.addIf(filter.Author != "", `p.author = ?`, filter.Author)
	where.addIf(filter.Behind != "", `? IN (p.author, p.sponsor)`, filter.Behind)
	where.addIf(filter.Module != "", `(? = ANY (p.modules) OR p.outcome IS NULL)`, filter.Module)
	where.addIf(len(filter.Documents) > 0, `p.documents && ?`, filter.Documents)
	where.addIf(filter.Digest != "", `d.digest = ?`, filter.Digest)
	where.addIf(filter.Request != "", `d.request = ?`, filter.Request)
	where.addIf(filter.Changes != "", `d.changes = ?`, filter.Changes)
	past, order := `p.id > ?`, ` ORDER BY p.id`
	if filter.NewestFirst {
		past, order = `p.id < ?`, ` ORDER BY p.id DESC`
	}
	where.addIf(filter.Past != 0, past, filter.Past)
	sql := `SELECT p.id, p.author, p.sponsor, p.created_at, p.updated_at, p.documents, p.modules,
			COALESCE(p.outcome, ''), COALESCE(p.closed_by, 0), COALESCE(p.revision, 0), COALESCE(p.plan, ''), COALESCE(p.signatures, ''),
			` + draftColumns + ` FROM proposals p JOIN drafts d ON d.proposal = p.id AND d.draft = p.draft` +
		where.clause() + order + ` LIMIT ` + where.parameter(limit)
	return collect[Proposal](ctx, q, sql, where.arguments...)
}

// Draft reads one draft of a proposal, or returns ErrNotFound.
func (q Queries) Draft(ctx context.Context, proposal, number int64) (Draft, error) {
	return only(collect[Draft](ctx, q, `SELECT `+draftColumns+` FROM drafts d WHERE proposal = $1 AND draft = $2::bigint`, proposal, number))
}

// CountLiveProposals counts an author's proposals that are not closed.
func (q Queries) CountLiveProposals(ctx context.Context, author string) (n int, err error) {
	err = q.db.QueryRow(ctx, `SELECT count(*) FROM proposals WHERE author = $1 AND outcome IS NULL`, author).Scan(&n)
	return n, err
}

// NextProposalID is safe under the lock that Write takes, and leaves no gaps.
func (tx *Tx) NextProposalID(ctx context.Context) (id int64, err error) {
	err = tx.db.QueryRow(ctx, `SELECT COALESCE(max(id), 0) + 1 FROM proposals`).Scan(&id)
	return id, err
}

// SaveDraft stores a new proposal, or the next draft of one.
func (tx *Tx) SaveDraft(ctx context.Context, p Proposal) error {
	_, err := tx.db.Exec(ctx, `WITH saved AS (
			INSERT INTO proposals (id, author, sponsor, created_at, updated_at, draft, documents, modules)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
			ON CONFLICT (id) DO UPDATE SET updated_at = $5, draft = $6, documents = $7, modules = $8
		) INSERT INTO drafts (proposal, draft, entry, digest, request, changes, addressee, action, pins)
		VALUES ($1, $6, $9, $10, $11, $12, $13, $14, $15)`,
		p.ID, p.Author, p.Sponsor, p.CreatedAt, p.UpdatedAt, p.Number, list(p.Documents), list(p.Modules),
		p.Entry, p.Digest, p.Request, p.Changes, p.Addressee, p.Action, p.Pins)
	return err
}

// CloseProposal stores how a proposal ended.
func (tx *Tx) CloseProposal(ctx context.Context, p Proposal) error {
	tx.bulky = tx.bulky || len(p.Changes)+len(p.Plan) > bulkyBytes
	_, err := tx.db.Exec(ctx, `UPDATE proposals SET outcome = $2, closed_by = $3, revision = NULLIF($4::bigint, 0),
		plan = $5, signatures = $6, updated_at = $7, modules = $8 WHERE id = $1`,
		p.ID, p.Outcome, p.ClosedBy, p.Revision, p.Plan, p.Signatures, p.UpdatedAt, list(p.Modules))
	return err
}

// EntryText reads the actor of a ledger entry, and one of its free texts.
func (q Queries) EntryText(ctx context.Context, entry int64, field string) (actor, text string, err error) {
	err = q.db.QueryRow(ctx, `SELECT actor, COALESCE((SELECT text FROM ledger_texts WHERE seq = $1 AND field = $2), '')
		FROM ledger WHERE seq = $1`, entry, field).Scan(&actor, &text)
	return actor, text, err
}
