package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"countersign/internal/conflict"
	"countersign/internal/edit"
	"countersign/internal/problem"
	"countersign/internal/refusal"
	"countersign/internal/service/proposals"
	"countersign/internal/wire"
	"countersign/registry"
)

type planArguments struct {
	drafting
	Proposal int64 `json:"proposal,omitempty" jsonschema:"Plan on top of it"`
	Full     bool  `json:"full,omitempty" jsonschema:"With documents, layouts and SQL. Long"`
}

type planReply struct {
	Passes bool `json:"passes"`
	planView
	Approvers []string  `json:"must_sign,omitempty"`
	Standing  string    `json:"standing_approval,omitempty"`
	Fixes     []fixView `json:"fixes,omitempty"`
	Next      string    `json:"next"`
}

func (r planReply) failed() bool { return !r.Passes }

func (c call) plan(ctx context.Context, in planArguments) (any, error) {
	if in.empty() && in.Proposal == 0 {
		return nil, refusal.New(refusal.Invalid, "A plan needs `edits`, `changes` or `proposal`.")
	}
	d, err := c.draftOver(ctx, in.Proposal, in.drafting)
	if err != nil {
		return nil, err
	}
	plan, err := c.domains.Proposals.Plan(ctx, c.caller, wire.ProposalRequest{Changes: d.changes})
	if err != nil || in.Full {
		return plan, err
	}
	reply := planReply{Passes: !plan.Blocked(), planView: viewPlan(plan), Approvers: approverLines(plan), Standing: plan.Standing.String()}
	reply.Fixes, err = c.fixes(ctx, d.catalog, d.changes, plan)
	unsignable := slices.IndexFunc(plan.Approvers, func(approver registry.Approver) bool { return approver.Unsignable != "" })
	switch {
	case len(reply.Fixes) > 0 && !plan.Blocked():
		reply.Next = "It passes, but " + edit.Shortcoming(plan) + ". Each of the fixes was tried: append the edits of one to yours. Then plan or propose."
	case len(reply.Fixes) > 0:
		reply.Next = "It has errors. Each of the fixes was tried and passes, so choose by its effect and its hazards: append the edits of one to yours, or fix it as the findings say. Then plan or propose."
	case plan.Blocked():
		reply.Next = "It has errors. Correct each as its fix says, and plan again."
	case plan.Empty():
		reply.Next = "The catalog already holds this, so there is nothing to propose."
	case unsignable >= 0:
		reply.Next = "As your proposal it would be blocked, which no edit fixes. Tell your user: " + clip(plan.Approvers[unsignable].Unsignable, longText)
	case d.restarts:
		reply.Next = fmt.Sprintf("Send the same edits and changes to propose, with reasoning and from: %d.", in.Proposal)
	case in.Proposal != 0:
		reply.Next = "Send the same edits and changes to amend."
	default:
		reply.Next = "Send the same edits and changes to propose, with reasoning."
	}
	return reply, err
}

type proposeArguments struct {
	Title     string           `json:"title,omitempty"`
	Reasoning string           `json:"reasoning" jsonschema:"Why, for those who sign. Address any hazard."`
	Evidence  json.RawMessage  `json:"evidence,omitempty"`
	Pin       []string         `json:"pin,omitempty" jsonschema:"Keeps data as evidence: table/NAME[@SNAPSHOT], register/NAME"`
	Edits     []edit.Edit      `json:"edits,omitempty"`
	Changes   []change         `json:"changes,omitempty" jsonschema:"Whole documents: {\"document\":{\"kind\",\"name\",\"module\",\"doc\",...},\"base\":VERSION} (no base if new), or {\"delete\":{\"kind\",\"name\"}}"`
	Action    *wire.Action     `json:"action,omitempty" jsonschema:"Instead of changes: a business step for a module to approve"`
	Revert    int64            `json:"revert,omitempty" jsonschema:"Or a proposal to undo"`
	From      int64            `json:"from,omitempty" jsonschema:"A rejected or withdrawn proposal to start from. What you leave out stays"`
	Drop      []string         `json:"drop,omitempty" jsonschema:"Documents of from to take out"`
	Resolve   conflict.Choices `json:"resolve,omitempty"`
}

func (c call) propose(ctx context.Context, in proposeArguments) (any, error) {
	open := c.open
	if in.Revert != 0 {
		open = c.revert
	} else if in.From != 0 {
		open = c.restart
	}
	p, opened, err := open(ctx, in)
	if err != nil {
		return nil, err
	}
	view, err := c.viewProposal(ctx, p)
	view.Note = when(!opened, "You had proposed this already, so nothing new was opened.")
	return written{view}, err
}

func (c call) open(ctx context.Context, in proposeArguments) (*wire.Proposal, bool, error) {
	if len(in.Resolve)+len(in.Drop) > 0 {
		return nil, false, refusal.New(refusal.Invalid, "`resolve` goes with `revert` or `from`, and `drop` with `from`. For a proposal that is not closed, call amend with them.")
	}
	d, err := c.draft(ctx, nil, drafting{in.Edits, in.Changes}, nil)
	if err != nil {
		return nil, false, err
	}
	if len(d.changes) == 0 && in.Action == nil {
		return nil, false, refusal.New(refusal.Invalid, "A proposal needs `edits`, `changes` or an `action`.")
	}
	return c.domains.Proposals.Propose(ctx, c.caller, wire.ProposalRequest{
		Title: in.Title, Reasoning: in.Reasoning, Evidence: in.Evidence, Pin: in.Pin, Changes: d.changes, Action: in.Action,
	})
}

func (c call) restart(ctx context.Context, in proposeArguments) (*wire.Proposal, bool, error) {
	given := drafting{in.Edits, in.Changes}
	merged, err := c.domains.Proposals.MergeRestart(ctx, c.caller, in.From, wire.Restart{Drop: in.Drop, Resolve: in.Resolve, ProposalRequest: wire.ProposalRequest{
		Title: in.Title, Reasoning: in.Reasoning, Evidence: in.Evidence, Pin: in.Pin, Changes: given.whole(), Action: in.Action,
	}})
	if err != nil {
		return nil, false, err
	}
	d, err := c.editMerged(ctx, merged, in.Edits)
	if err != nil {
		return nil, false, err
	}
	merged.Changes = d.changes
	return c.domains.Proposals.ProposeFrom(ctx, c.caller, in.From, merged.ProposalRequest)
}

func (c call) revert(ctx context.Context, in proposeArguments) (*wire.Proposal, bool, error) {
	if len(in.Edits)+len(in.Changes)+len(in.Evidence)+len(in.Pin)+len(in.Drop) > 0 || in.Action != nil || in.From != 0 {
		return nil, false, refusal.New(refusal.Invalid, "`revert` takes only `reasoning`, `title` and `resolve`. Propose it, and add the rest with amend.")
	}
	return c.domains.Proposals.RevertProposal(ctx, c.caller, in.Revert, wire.RevertRequest{Title: in.Title, Reasoning: in.Reasoning, Resolve: in.Resolve})
}

type amendArguments struct {
	ID int64 `json:"id"`
	drafting
	Drop      []string         `json:"drop,omitempty" jsonschema:"Documents to take out"`
	Replace   bool             `json:"replace,omitempty" jsonschema:"Take out all first"`
	Title     string           `json:"title,omitempty"`
	Reasoning string           `json:"reasoning,omitempty"`
	Evidence  json.RawMessage  `json:"evidence,omitempty"`
	Pin       []string         `json:"pin,omitempty"`
	Action    *wire.Action     `json:"action,omitempty"`
	Resolve   conflict.Choices `json:"resolve,omitempty"`
}

// amendAttempts lets the amendments that an agent sends at once all land, each on top of the one before.
const amendAttempts = 8

func (c call) amend(ctx context.Context, in amendArguments) (any, error) {
	p, err := c.domains.Proposals.Get(ctx, c.caller, in.ID)
	for attempt := 1; err == nil; attempt++ {
		reply, refused := c.amendDraft(ctx, p, in)
		if refused == nil || problem.Explain(refused).Reason != refusal.Conflict || attempt == amendAttempts {
			return reply, refused
		}
		tried := p.Draft
		if p, err = c.domains.Proposals.Get(ctx, c.caller, in.ID); err == nil && p.Draft == tried {
			return nil, refused
		}
	}
	return nil, err
}

func (c call) amendDraft(ctx context.Context, p *wire.Proposal, in amendArguments) (any, error) {
	request := wire.ProposalRequest{
		Title: cmp.Or(in.Title, p.Title), Reasoning: cmp.Or(in.Reasoning, p.Reasoning), Evidence: p.Evidence, Action: in.Action,
	}
	if in.Evidence != nil {
		request.Evidence = in.Evidence
	}
	if request.Pin = in.Pin; in.Pin == nil {
		request.Pin = p.Pin()
	}
	if in.Action == nil && !in.Replace {
		request.Action = p.Action
	}
	// The service will refuse these two, and says why better than a failed edit would.
	d := &draft{}
	if !p.State.Closed() && p.Author == c.caller.Name {
		kept, err := in.kept(p)
		if err == nil {
			d, err = c.draft(ctx, kept, in.drafting, in.Resolve)
		}
		if err != nil {
			return nil, err
		}
		// A whole document without a base builds on the present version, whichever one the proposal had.
		request.Changes = d.catalog.Pin(d.changes)
	}
	amended, err := c.domains.Proposals.Amend(ctx, c.caller, p.ID, wire.Amendment{ProposalRequest: request, FromDraft: p.Draft, Resolve: in.Resolve})
	if err != nil {
		return nil, err
	}
	view, err := c.viewProposal(ctx, amended)
	switch {
	case amended.Draft == p.Draft:
		view.Note = "It said this already, so nothing was amended."
	case len(d.renewed) > 0:
		view.Note = "Moved onto the present version, keeping what others changed: " + strings.Join(d.renewed, ", ")
	}
	return written{view}, err
}

// kept lists the changes of a proposal that an amendment does not drop.
func (in amendArguments) kept(p *wire.Proposal) ([]registry.Change, error) {
	if in.Replace {
		return nil, nil
	}
	return proposals.Without(p, in.Drop)
}
