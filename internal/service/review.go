package service

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"countersign/approvals"
	"countersign/internal/auth"
	"countersign/internal/finding"
	"countersign/internal/store"
	"countersign/registry"
)

// The fields of the free texts in a proposal's ledger entries.
const (
	titleText      = "title"
	reasoningText  = "reasoning"
	evidenceText   = "evidence"
	actionText     = "action"
	parametersText = "parameters"
	commentText    = "comment"
)

// proposal is a stored proposal, judged at one snapshot. A closed one has no review.
type proposal struct {
	store.Proposal
	changes   []registry.Change
	holds     map[string]*store.Hold
	decisions []approvals.Decision
	plan      *registry.Plan
	review    approvals.Review
	status    approvals.Status
}

// cachedPlan holds while all three that a plan depends on stay the same.
type cachedPlan struct {
	key  planKey
	plan *registry.Plan
}

type planKey struct {
	digest             string
	revision, identity int64
}

func (at *snapshot) planKey(digest string) planKey {
	return planKey{digest, at.head.Revision, at.head.Identity}
}

func (s *Service) loadProposal(ctx context.Context, q store.Queries, at *snapshot, id int64) (*proposal, error) {
	var found []*proposal
	var err error
	if id > 0 {
		found, err = s.loadProposals(ctx, q, at, store.ProposalFilter{ID: id}, 1)
	}
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, Refuse(NotFound, "There is no proposal %d. /api/v1/proposals lists them.", id)
	}
	return found[0], nil
}

func (s *Service) loadProposals(ctx context.Context, q store.Queries, at *snapshot, filter store.ProposalFilter, limit int) ([]*proposal, error) {
	rows, err := q.Proposals(ctx, filter, limit)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	ids := make([]int64, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	decisions, err := q.Decisions(ctx, ids)
	if err != nil {
		return nil, err
	}
	found := make([]*proposal, len(rows))
	for i, row := range rows {
		p := &proposal{Proposal: row, decisions: decisions[row.ID]}
		found[i] = p
		if err := json.Unmarshal([]byte(row.Changes), &p.changes); err != nil {
			return nil, fmt.Errorf("proposal %d: %w", row.ID, err)
		}
		if row.Outcome == "" {
			s.judge(at, p)
			continue
		}
		s.proposals.plans.Remove(row.ID) // A plan holds all that it changes, several times over.
		if err := p.thaw(ctx, q); err != nil {
			return nil, fmt.Errorf("proposal %d: %w", row.ID, err)
		}
	}
	return found, nil
}

// judge plans a proposal against a snapshot, and works out where it stands.
func (s *Service) judge(at *snapshot, p *proposal) {
	key := at.planKey(p.Digest)
	cached, ok := s.proposals.plans.Get(p.ID)
	if !ok || cached.key != key {
		cached = cachedPlan{key, at.plan(p.changes, p.Addressee)}
		s.proposals.plans.Add(p.ID, cached)
	}
	p.judgeBy(at, cached.plan)
}

func (at *snapshot) plan(changes []registry.Change, addressee string) *registry.Plan {
	if addressee != "" {
		return at.catalog.PlanAction(addressee)
	}
	return at.catalog.Plan(changes, at.directory.people)
}

func (p *proposal) judgeBy(at *snapshot, plan *registry.Plan) {
	p.plan = plan
	p.review = approvals.Review{
		Plan: plan, Draft: p.Number, Author: p.Author, Decisions: p.decisions, People: at.directory.people,
		Sponsors: []string{p.Sponsor, at.directory.principals[p.Author].Sponsor},
	}
	if slices.Contains(p.required(), registry.Administrators) {
		p.review.Administrators = at.directory.administrators()
	}
	p.status = p.review.Status()
}

// required names the modules that must sign.
func (p *proposal) required() []string {
	modules := make([]string, len(p.plan.Approvers))
	for i, approver := range p.plan.Approvers {
		modules[i] = approver.Module
	}
	return modules
}

// thaw reads how a closed proposal stood at its end.
func (p *proposal) thaw(ctx context.Context, q store.Queries) error {
	p.status = approvals.Status{State: p.Outcome, Objections: []approvals.Decision{}}
	if err := cmp.Or(json.Unmarshal([]byte(p.Plan), &p.plan), json.Unmarshal([]byte(p.Signatures), &p.status.Signatures)); err != nil {
		return err
	}
	switch last := len(p.decisions) - 1; {
	case p.Outcome == approvals.Rejected && last >= 0:
		p.status.Explanation = fmt.Sprintf("%s rejected it: %s", p.decisions[last].Principal, p.decisions[last].Comment)
	case p.Outcome == approvals.Withdrawn:
		actor, comment, err := q.EntryText(ctx, p.ClosedBy, commentText)
		p.status.Explanation = strings.TrimSpace(fmt.Sprintf("%s withdrew it. %s", actor, comment))
		return err
	case p.Addressee != "":
		p.status.Explanation = fmt.Sprintf("%s approved the action, and it was announced.", p.Addressee)
	case slices.ContainsFunc(p.status.Signatures, func(s approvals.Signature) bool { return !s.Complete }):
		p.status.Explanation = fmt.Sprintf("It is routine, so auto_accept applied it at once, as revision %d.", p.Revision)
	default:
		p.status.Explanation = fmt.Sprintf("It was signed, and applied as revision %d.", p.Revision)
	}
	return nil
}

// modulesFor lists the modules that a caller may decide a proposal for, or says why there are none.
func (p *proposal) modulesFor(caller auth.Caller) ([]string, *Refusal) {
	if caller.Kind != auth.Human {
		return nil, Refuse(Forbidden, "Only people decide, and %s is not one. Wait for the approvers that the proposal names.", caller.Name)
	}
	if !caller.Has(auth.ScopeDecide) {
		return nil, Refuse(Forbidden, "This token of %s was not made with the scope `decide`. Decide in the browser, or make a token with that scope.", caller.Name)
	}
	if p.Outcome != "" {
		return nil, p.closed()
	}
	modules, why := p.review.Modules(caller.Name)
	if len(modules) == 0 {
		return nil, Refuse(Forbidden, "%s. The proposal's `signatures` name who may sign.", why)
	}
	return modules, nil
}

func (p *proposal) closed() *Refusal {
	return Refuse(Conflict, "Proposal %d is %s, which is final. Make a new proposal.", p.ID, p.Outcome)
}

const summaryLines = 5

func (s *Service) summarize(at *snapshot, caller auth.Caller, p *proposal) ProposalSummary {
	summary := ProposalSummary{
		ID: p.ID, URL: s.ProposalURL(p.ID), Status: p.status, Title: p.Texts[titleText],
		Author: p.Author, AuthorKind: at.directory.principals[p.Author].Kind, Sponsor: p.Sponsor,
		Draft: p.Number, Digest: p.Digest, CreatedAt: p.CreatedAt.UTC(), UpdatedAt: p.UpdatedAt.UTC(), Revision: p.Revision,
		Documents: p.Documents, Action: actionOf(p.Draft), Summary: plainWords(p.plan),
		Errors: len(finding.Of(finding.Error, p.plan.Findings)), Hazards: len(finding.Of(finding.Hazard, p.plan.Findings)),
		Rebuild: slices.ContainsFunc(p.plan.Tables, func(t registry.TableChange) bool { return t.Rebuild }),
	}
	modules, _ := p.modulesFor(caller)
	summary.DecidesFor = append([]string{}, modules...)
	return summary
}

func plainWords(plan *registry.Plan) []string {
	lines := []string{}
	for _, change := range plan.Documents {
		if change.Action != registry.Update {
			lines = append(lines, change.Diff[0].Summary)
			continue
		}
		for _, difference := range change.SchemaDiff {
			lines = append(lines, change.Name+": "+difference.Summary)
		}
		for _, difference := range change.Diff {
			lines = append(lines, change.Name+": "+difference.Summary)
		}
	}
	if len(lines) > summaryLines {
		return append(lines[:summaryLines-1], fmt.Sprintf("And %d more changes.", len(lines)-summaryLines+1))
	}
	return lines
}

func actionOf(draft store.Draft) *Action {
	if draft.Addressee == "" {
		return nil
	}
	return &Action{Module: draft.Addressee, Name: draft.Action, Doc: draft.Texts[actionText], Parameters: jsonText(draft.Texts[parametersText])}
}

// jsonText returns JSON that was stored as a free text. Once that is redacted it is JSON no more, and comes as a string.
func jsonText(text string) json.RawMessage {
	if text == "" || json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	quoted, _ := json.Marshal(text) // A string always can be.
	return quoted
}
