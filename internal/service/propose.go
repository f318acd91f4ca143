package service

import (
	"context"
	"encoding/json"
	"math"
	"slices"

	"countersign/approvals"
	"countersign/internal/auth"
	"countersign/internal/ledger"
	"countersign/internal/store"
	"countersign/registry"
)

// Plan says what some changes, or an action, would do. It records nothing.
func (s *Service) Plan(ctx context.Context, caller auth.Caller, request ProposalRequest) (*registry.Plan, error) {
	if err := need(caller, auth.ScopeRead); err != nil {
		return nil, err
	}
	at, err := s.fresh(ctx)
	if err != nil {
		return nil, err
	}
	addressee, _ := request.addressee()
	return s.annotate(ctx, at.plan(request.Changes, addressee))
}

// Propose opens a proposal. If the caller has sent the same one before, it returns that, and opened is false.
func (s *Service) Propose(ctx context.Context, caller auth.Caller, request ProposalRequest) (view *Proposal, opened bool, err error) {
	if err := need(caller, auth.ScopePropose); err != nil {
		return nil, false, err
	}
	var p *proposal
	err = s.writeAs(ctx, caller, func(w *writer) error {
		p, opened, err = s.propose(ctx, w, caller, request)
		return err
	})
	if err != nil {
		return nil, false, err
	}
	view, err = s.readProposal(ctx, caller, p.ID)
	return view, opened, err
}

// propose returns the caller's proposal that says this, which it opens if there is none.
func (s *Service) propose(ctx context.Context, w *writer, caller auth.Caller, request ProposalRequest) (p *proposal, opened bool, err error) {
	p = &proposal{Proposal: store.Proposal{Author: caller.Name, Sponsor: caller.Sponsor, CreatedAt: w.now}}
	if err := w.draft(p, request); err != nil {
		return nil, false, err
	}
	same := store.ProposalFilter{Author: caller.Name, Live: true, Digest: p.Digest}
	if p.Addressee == "" && (p.plan.Empty() || p.plan.Stale() && len(p.plan.Documents) == 0) {
		// The catalog holds all this, perhaps because this very request was applied.
		same = store.ProposalFilter{Author: caller.Name, Outcome: approvals.Applied, Request: p.Request, NewestFirst: true}
	}
	earlier, err := s.loadProposals(ctx, w.tx.Queries, w.snapshot, same, 1)
	if err != nil {
		return nil, false, err
	}
	if len(earlier) > 0 {
		return earlier[0], false, nil
	}
	if err := p.checkNotEmpty(); err != nil {
		return nil, false, err
	}
	routine, err := s.autoAccepts(ctx, w, caller, p)
	if err == nil && !routine {
		err = s.checkOpenLimit(ctx, w, caller)
	}
	if err != nil {
		return nil, false, err
	}
	if p.ID, err = w.tx.NextProposalID(ctx); err != nil {
		return nil, false, err
	}
	if err := w.saveDraft(ctx, p, ledger.ProposalOpened); err != nil || !routine {
		return p, true, err
	}
	return p, true, s.apply(ctx, w, caller, p)
}

// draft makes a request the next draft of a proposal, and plans it.
func (w *writer) draft(p *proposal, request ProposalRequest) error {
	request, err := request.tidy()
	if err != nil {
		return err
	}
	next := store.Draft{Number: p.Number + 1, Texts: request.texts()}
	next.Addressee, next.Action = request.addressee()
	if next.Request, err = request.digest(); err != nil {
		return Refuse(Malformed, "A document is not JSON: %v.", err)
	}
	request.Changes = append([]registry.Change{}, w.catalog.Pin(request.Changes)...)
	if next.Digest, err = request.digest(); err != nil {
		return err
	}
	changes, err := json.Marshal(request.Changes)
	if err != nil {
		return err
	}
	next.Changes = string(changes)
	p.Draft, p.changes, p.UpdatedAt = next, request.Changes, w.now
	p.judgeBy(w.snapshot, w.plan(p.changes, p.Addressee))
	p.Modules, p.Documents = p.required(), nil
	for _, change := range p.plan.Documents {
		p.Documents = append(p.Documents, change.String())
	}
	if p.plan.Blocked() { // What cannot be read is in no plan's documents.
		for _, f := range p.plan.Findings {
			p.Documents = append(p.Documents, f.Document)
		}
		named := map[string]bool{}
		for _, ref := range registry.Refs(p.changes) {
			named[ref.String()] = ref.Kind.CheckName(ref.Name) == nil
		}
		p.Documents = slices.DeleteFunc(p.Documents, func(ref string) bool { return !named[ref] })
		slices.Sort(p.Documents)
		p.Documents = slices.Compact(p.Documents)
	}
	return nil
}

func (p *proposal) checkNotEmpty() error {
	if p.Addressee == "" && p.plan.Empty() {
		return Refuse(Invalid, "The catalog already holds exactly these documents, so there is nothing to propose.")
	}
	return nil
}

func (s *Service) checkOpenLimit(ctx context.Context, w *writer, caller auth.Caller) error {
	open, err := w.tx.CountLiveProposals(ctx, caller.Name)
	if err != nil || open < s.config.Proposals.MaxOpen {
		return err
	}
	return Refuse(RateLimited, "%s has %d proposals that are not closed, which is the limit. Withdraw some, amend one instead, or wait for decisions.", caller.Name, open)
}

// autoAccepts also asks that no other proposal is under review on its documents, since applying this one would make that stale.
func (s *Service) autoAccepts(ctx context.Context, w *writer, caller auth.Caller, p *proposal) (bool, error) {
	if !approvals.AutoAccepts(p.plan, w.directory.principals[caller.Name].Module) {
		return false, nil
	}
	others, err := s.loadProposals(ctx, w.tx.Queries, w.snapshot, store.ProposalFilter{Live: true, Documents: p.Documents}, math.MaxInt32)
	return !slices.ContainsFunc(others, func(other *proposal) bool {
		return other.status.State == approvals.Open || other.status.State == approvals.ChangesRequested
	}), err
}

func (w *writer) saveDraft(ctx context.Context, p *proposal, entryType string) (err error) {
	entry := p.entry(entryType, p.Author)
	entry.Texts = p.Texts
	if p.Entry, err = w.record(ctx, entry, p.drafted()); err != nil {
		return err
	}
	return w.tx.SaveDraft(ctx, p.Proposal)
}

func (p *proposal) entry(entryType, actor string) ledger.Entry {
	return ledger.Entry{Type: entryType, Actor: actor, Proposal: p.ID, Modules: p.required(), Documents: p.Documents}
}

func (p *proposal) drafted() ledger.Drafted {
	return ledger.Drafted{
		Draft: p.Number, Digest: p.Digest, State: p.status.State, Sponsor: p.Sponsor,
		Changes: p.changes, Addressee: p.Addressee, Action: p.Action,
	}
}

// change runs a write on a proposal that is not closed, and returns the proposal as it then is.
func (s *Service) change(ctx context.Context, caller auth.Caller, id int64, work func(*writer, *proposal) error) (*Proposal, error) {
	err := s.writeAs(ctx, caller, func(w *writer) error {
		p, err := s.loadProposal(ctx, w.tx.Queries, w.snapshot, id)
		if err != nil {
			return err
		}
		return work(w, p)
	})
	if err != nil {
		return nil, err
	}
	return s.readProposal(ctx, caller, id)
}

// Amend replaces what a proposal says. Its signatures lapse, and its objections stand.
// A change without a base builds on the present version, which is how a stale proposal is renewed.
func (s *Service) Amend(ctx context.Context, caller auth.Caller, id int64, request ProposalRequest) (*Proposal, error) {
	if err := need(caller, auth.ScopePropose); err != nil {
		return nil, err
	}
	return s.change(ctx, caller, id, func(w *writer, p *proposal) error {
		if caller.Name != p.Author {
			return Refuse(Forbidden, "Only %s, who wrote proposal %d, may amend it. Comment on it, request changes, or make your own.", p.Author, id)
		}
		if p.Outcome != "" {
			return p.closed()
		}
		if request.Replaces != 0 && request.Replaces != p.Number {
			return Refuse(Conflict, "Proposal %d was amended meanwhile. Read it again.", id)
		}
		digest := p.Digest
		if err := w.draft(p, request); err != nil || p.Digest == digest {
			return err
		}
		if err := p.checkNotEmpty(); err != nil {
			return err
		}
		return w.saveDraft(ctx, p, ledger.ProposalAmended)
	})
}

// Withdraw closes a proposal for its author or their sponsor, or for an administrator once the author is disabled.
func (s *Service) Withdraw(ctx context.Context, caller auth.Caller, id int64, comment string) (*Proposal, error) {
	if err := need(caller, auth.ScopePropose); err != nil {
		return nil, err
	}
	if err := checkText(commentText, comment, maxProse); err != nil {
		return nil, err
	}
	return s.change(ctx, caller, id, func(w *writer, p *proposal) error {
		_, stopped := w.directory.active(p.Author)
		if caller.Name != p.Author && caller.Name != w.directory.principals[p.Author].Sponsor && (stopped == nil || needAdmin(caller) != nil) {
			return Refuse(Forbidden, "Only %s, who wrote proposal %d, or their sponsor may withdraw it. An approver can reject it.", p.Author, id)
		}
		if p.Outcome != "" {
			return p.closed()
		}
		entry := p.entry(ledger.ProposalWithdrawn, caller.Name)
		entry.Texts = map[string]string{commentText: comment}
		return w.close(ctx, p, approvals.Withdrawn, entry, nil)
	})
}
