package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"countersign/approvals"
	"countersign/internal/conflict"
	"countersign/internal/document"
	"countersign/internal/edit"
	"countersign/internal/problem"
	"countersign/internal/service/proposals"
	"countersign/internal/wire"
	"countersign/registry"
)

// change is a registry.Change that may also be a bare document, which is how an agent often sends one.
type change struct{ registry.Change }

func (c *change) UnmarshalJSON(raw []byte) error {
	if _, bare := document.Identify(raw); bare {
		c.Document = slices.Clone(raw)
		return nil
	}
	return decodeStrictly(raw, &c.Change)
}

// drafting is how the tools are told what to change.
type drafting struct {
	Edits   []edit.Edit `json:"edits,omitempty" jsonschema:"As in propose"`
	Changes []change    `json:"changes,omitempty" jsonschema:"As in propose"`
}

func (d drafting) empty() bool { return len(d.Edits)+len(d.Changes) == 0 }

// whole lists the changes that came as whole documents.
func (d drafting) whole() (changes []registry.Change) {
	changes = slices.Grow(changes, len(d.Changes))
	for _, change := range d.Changes {
		changes = append(changes, change.Change)
	}
	return changes
}

// countEdits refuses too many edits before they are decoded, since even an empty one then takes hundreds of bytes.
func countEdits(arguments json.RawMessage) error {
	var counted struct{ Edits []struct{} }
	_ = json.Unmarshal(arguments, &counted) // Decoding the arguments reports any fault in them.
	if err := edit.CheckCount(len(counted.Edits)); err != nil {
		return invalid(err)
	}
	return nil
}

// A draft is the whole changes that some arguments come to.
type draft struct {
	catalog *registry.Catalog
	changes []registry.Change
	// renewed are the documents whose changes were moved onto a newer version.
	renewed []string
	// restarts says that it is made on top of a proposal that was rejected or withdrawn.
	restarts bool
}

// draftOver starts from the changes of a proposal, or from none for 0.
func (c call) draftOver(ctx context.Context, proposal int64, in drafting) (*draft, error) {
	if proposal == 0 {
		return c.draft(ctx, nil, in, nil)
	}
	p, err := c.domains.Proposals.Get(ctx, c.caller, proposal)
	if err != nil {
		return nil, err
	}
	d, err := c.draft(ctx, p.Changes, in, nil)
	if err != nil {
		return nil, err
	}
	d.restarts = p.State == approvals.Rejected || p.State == approvals.Withdrawn
	return d, nil
}

// draft keeps the earlier changes that no whole document replaces, renews those that are behind, and makes the edits on top.
func (c call) draft(ctx context.Context, earlier []registry.Change, in drafting, choices conflict.Choices) (*draft, error) {
	whole := in.whole()
	kept := edit.NotReplaced(earlier, whole)
	merged, err := c.domains.Proposals.MergeWithCatalog(ctx, c.caller, wire.ProposalRequest{Changes: kept}, choices)
	if err != nil {
		return nil, err
	}
	merged.Changes = slices.Insert(whole, 0, merged.Changes...)
	return c.editMerged(ctx, merged, in.Edits)
}

// editMerged makes edits on top of a merge, and spells out the short types of all its schemas. It refuses a merge that has conflicts.
func (c call) editMerged(ctx context.Context, merged proposals.Merged, edits []edit.Edit) (*draft, error) {
	if len(merged.Conflicts) > 0 {
		return nil, orDrop(merged.Check(), merged.Conflicts[0].Document)
	}
	if err := merged.Check(); err != nil && len(edits) == 0 {
		return nil, err
	}
	catalog, err := c.domains.Documents.FreshCatalog(ctx, c.caller)
	if err != nil {
		return nil, err
	}
	changes, err := edit.Apply(catalog, merged.Changes, edits, c.caller.Module)
	if err != nil {
		return nil, invalid(err)
	}
	return &draft{catalog: catalog, changes: edit.Complete(catalog, changes), renewed: merged.Renewed}, nil
}

// orDrop adds the other way out of a conflict to its refusal.
func orDrop(err error, document string) error {
	refused := *problem.Explain(err)
	refused.Message += fmt.Sprintf(" Or read the document, and send drop: [%q] with the edits that you still want on it.", document)
	return &refused
}

// conflictView is a conflict whose values are JSON in text.
type conflictView struct {
	ID     string `json:"id"`
	Place  string `json:"place"`
	Base   string `json:"base,omitempty"`
	Ours   string `json:"ours,omitempty"`
	Theirs string `json:"theirs,omitempty"`
}

func viewConflicts(conflicts []conflict.Conflict) (views []conflictView) {
	for _, c := range conflicts {
		views = append(views, conflictView{c.ID, c.Place(), string(c.Base), string(c.Ours), string(c.Theirs)})
	}
	return views
}
