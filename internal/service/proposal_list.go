package service

import (
	"context"
	"slices"
	"strconv"

	"countersign/approvals"
	"countersign/internal/auth"
	"countersign/internal/store"
)

// ProposalFilter selects proposals. A zero field selects all.
type ProposalFilter struct {
	State  approvals.State
	Author string
	// Module keeps those that it must sign, and Document ("kind/name") those that change it.
	Module   string
	Document string
	// Live keeps those that are not closed.
	Live bool
	// Mine keeps those that the caller wrote or sponsors.
	Mine bool
	// Inbox keeps those that wait for the caller, and lists them oldest first instead of newest.
	Inbox bool
}

var states = []approvals.State{
	approvals.Open, approvals.Blocked, approvals.Stale, approvals.ChangesRequested,
	approvals.Applied, approvals.Rejected, approvals.Withdrawn,
}

// Proposals lists proposals.
func (s *Service) Proposals(ctx context.Context, caller auth.Caller, filter ProposalFilter, page Page) (List[ProposalSummary], error) {
	var items []ProposalSummary
	stored, err := filter.stored(caller, page)
	if err == nil {
		err = need(caller, auth.ScopeRead)
	}
	if err != nil {
		return List[ProposalSummary]{}, err
	}
	// The states before closing are not stored, so they are sifted here, a batch at a time.
	err = s.view(ctx, func(q store.Queries, at *snapshot) error {
		for batch := page.size() + 1; len(items) < batch; {
			found, err := s.loadProposals(ctx, q, at, stored, batch)
			for _, p := range found {
				stored.Past = p.ID
				if (filter.State == "" || p.status.State == filter.State) && (!filter.Inbox || p.status.Awaits(caller.Name)) &&
					(filter.Module == "" || slices.Contains(p.required(), filter.Module)) {
					items = append(items, s.summarize(at, caller, p))
				}
			}
			if len(found) < batch {
				return err
			}
		}
		return nil
	})
	return listOf(page, items, func(p ProposalSummary) string { return strconv.FormatInt(p.ID, 10) }), err
}

func (f ProposalFilter) stored(caller auth.Caller, page Page) (stored store.ProposalFilter, err error) {
	if f.State != "" && !slices.Contains(states, f.State) {
		return stored, Refuse(Malformed, "There is no state %q. The states are %v.", f.State, states)
	}
	stored = store.ProposalFilter{
		Author: f.Author, Module: f.Module, NewestFirst: !f.Inbox,
		Live: f.Live || f.Inbox || f.State != "" && !f.State.Closed(),
	}
	if f.State.Closed() {
		stored.Outcome = f.State
	}
	if f.Document != "" {
		stored.Documents = []string{f.Document}
	}
	if f.Mine {
		stored.Behind = caller.Name
	}
	stored.Past, err = page.number()
	return stored, err
}
