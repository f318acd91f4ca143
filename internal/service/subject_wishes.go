package service

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"countersign/approvals"
	"countersign/internal/auth"
	"countersign/internal/document"
	"countersign/internal/finding"
	"countersign/internal/ledger"
	"countersign/internal/store"
	"countersign/registry"
)

// wish is a change that a Kafka client asks for. Such a client knows nothing of
// proposals: it cannot amend or withdraw one, and a producer asks again with every
// record. So a wish has a key by which its proposal is found again, and each
// refusal is remembered until something is written that could change it.
type wish struct {
	request ProposalRequest
	// key is a digest of what was sent. Unlike the request, it stays the same when the event's document moves.
	key string
	// documents names the event, if the wish is about one.
	documents []string
	// blockedAs is the cause to refuse with if the plan has errors. Without one, the proposal is opened even so.
	blockedAs SubjectCause
	// lasting says that a rejection stands even after the event has changed.
	lasting bool
	// grantedIn, if set, recognises another proposal that would grant the wish too.
	grantedIn func(after *registry.Catalog) bool
}

func newWish(event *document.Event, change registry.Change, title, purpose string, sent ...any) *wish {
	text, _ := json.Marshal(sent) // Strings, numbers and booleans only.
	w := &wish{key: fmt.Sprintf("%x", sha256.Sum256(text)), blockedAs: NotPermitted}
	w.request = ProposalRequest{
		Title: title, Changes: []registry.Change{change},
		Reasoning: "A client of the Confluent protocol asked to " + purpose + ". The protocol has no place for a reason, so ask the author if it is not plain.",
	}
	if event != nil {
		w.documents = []string{event.Ref().String()}
	}
	return w
}

const (
	rememberedAnswers = 4096
	// comparedProposals bounds the open proposals that one wish is compared with.
	comparedProposals = 200
)

type subjectState struct {
	answers *lru.Cache[answerKey, answer]
}

type answerKey struct {
	caller, wish    string
	decides, lookup bool
}

type answer struct {
	at      store.Head
	refusal *SubjectRefusal
}

func (s *Service) openSubjects(context.Context) (err error) {
	s.subjects.answers, err = lru.New[answerKey, answer](rememberedAnswers)
	return err
}

func (s subjectState) recall(key answerKey, now *snapshot) *SubjectRefusal {
	known, ok := s.answers.Get(key)
	// Errors in a plan depend on the catalog alone. Any other answer depends on the proposals too.
	if ok && (known.at.Serial == now.head.Serial || known.refusal.Cause == Incompatible && known.at.Revision == now.head.Revision) {
		return known.refusal
	}
	return nil
}

// grant returns nil once the catalog holds what is wished for: because it did (the wish is nil),
// or because the caller's own signature was enough. Otherwise it sees to a proposal, and refuses.
func (s *Service) grant(ctx context.Context, caller auth.Caller, wishAt func(Subjects) (*wish, error)) error {
	now, err := s.FreshSubjects(ctx, caller)
	if err != nil {
		return err
	}
	wished, err := wishAt(now)
	if wished == nil || err != nil {
		return err
	}
	if err := need(caller, auth.ScopePropose); err != nil {
		return err
	}
	key := answerKey{caller: caller.Name, wish: wished.key, decides: caller.Has(auth.ScopeDecide)}
	if known := s.subjects.recall(key, now.at); known != nil {
		return known
	}
	// First without the lock, since most calls that come this far have nothing to write.
	if _, _, err := s.weigh(ctx, s.store.Queries, now.at, caller, wished); err != nil {
		if refusal, ok := errors.AsType[*SubjectRefusal](err); ok {
			s.subjects.answers.Add(key, answer{now.at.head, refusal})
		}
		return err
	}
	var p *proposal
	err = s.writeAs(ctx, caller, func(w *writer) error {
		wished, err := wishAt(Subjects{w.snapshot})
		if wished != nil && err == nil {
			p, err = s.pursue(ctx, w, caller, wished)
		}
		return err
	})
	if err != nil || p == nil || p.Outcome == approvals.Applied {
		return err
	}
	return s.standing(p)
}

// pursue opens or renews a wish's proposal, and signs it for a caller whose signature is all that it needs.
func (s *Service) pursue(ctx context.Context, w *writer, caller auth.Caller, wished *wish) (*proposal, error) {
	p, signs, err := s.weigh(ctx, w.tx.Queries, w.snapshot, caller, wished)
	if err != nil {
		return nil, err
	}
	entryType := ledger.ProposalAmended
	if p.ID == 0 {
		entryType = ledger.ProposalOpened
		if p.ID, err = w.tx.NextProposalID(ctx); err != nil {
			return nil, err
		}
	}
	if err := s.saveDraft(ctx, w, p, entryType); err != nil || !signs {
		return p, err
	}
	modules, refusal := p.admit(caller, approvalOf(p))
	if refusal != nil {
		return nil, refusal
	}
	return p, s.decide(ctx, w, caller, p, modules, approvalOf(p))
}

// weigh returns the draft that a wish calls for, or the refusal if there is nothing to write. It only reads.
func (s *Service) weigh(ctx context.Context, q store.Queries, at *snapshot, caller auth.Caller, wished *wish) (p *proposal, signs bool, err error) {
	earlier, own, err := s.earlierWish(ctx, q, at, caller, wished)
	if err != nil {
		return nil, false, err
	}
	if earlier != nil && !caller.Has(auth.ScopeDecide) {
		return nil, false, s.standing(earlier)
	}
	next, err := at.draft(wished.request)
	if err != nil {
		return nil, false, err
	}
	p = &proposal{Proposal: store.Proposal{Author: caller.Name, Sponsor: caller.Sponsor, CreatedAt: s.now()}}
	if own != nil {
		p = new(*own)
	}
	p.adopt(at, next, s.now())
	p.Request = wished.key
	switch signs = p.needsOnly(caller); {
	case earlier != nil && (!signs || earlier.Outcome != "" || len(earlier.status.Objections) > 0):
		return nil, false, s.standing(earlier)
	case wished.refusedBy(p.plan):
		return nil, false, wished.blockedBy(p.plan)
	case signs || own != nil:
		return p, signs, nil
	}
	open, err := q.CountLiveProposals(ctx, caller.Name)
	if err == nil && open >= s.config.Proposals.MaxOpen {
		err = refuseSubject(TooManyOpen, "This needs approval, and no proposal was opened: %s has %d that are not closed, which is the limit. "+
			"Have some decided or withdrawn at %s/ui.", caller.Name, open, s.PublicURL())
	}
	return p, false, err
}

// earlierWish returns the proposal that answers a wish already, by waiting or by its rejection,
// and the caller's own open one, which may be the same or may be stale.
func (s *Service) earlierWish(ctx context.Context, q store.Queries, at *snapshot, caller auth.Caller, wished *wish) (earlier, own *proposal, err error) {
	found, err := s.loadProposals(ctx, q, at, store.ProposalFilter{Request: wished.key, Live: true}, comparedProposals)
	if err != nil {
		return nil, nil, err
	}
	if i := slices.IndexFunc(found, func(p *proposal) bool { return p.Author == caller.Name }); i >= 0 {
		own = found[i]
	}
	if own != nil && !own.plan.Stale() && !wished.refusedBy(own.plan) {
		return own, own, nil
	}
	waits := func(p *proposal) bool {
		return p.status.State == approvals.Open || p.status.State == approvals.ChangesRequested
	}
	if i := slices.IndexFunc(found, waits); i >= 0 {
		return found[i], own, nil
	}
	if wished.grantedIn != nil {
		if found, err = s.loadProposals(ctx, q, at, store.ProposalFilter{Documents: wished.documents, Live: true}, comparedProposals); err != nil {
			return nil, nil, err
		}
		if i := slices.IndexFunc(found, func(p *proposal) bool { return waits(p) && wished.grantedIn(p.plan.After()) }); i >= 0 {
			return found[i], own, nil
		}
	}
	last, err := s.loadProposals(ctx, q, at, store.ProposalFilter{Request: wished.key, NewestFirst: true}, 1)
	if len(last) == 1 && last[0].Outcome == approvals.Rejected && (wished.lasting || !last[0].outdated(at.catalog)) {
		earlier = last[0]
	}
	return earlier, own, err
}

// outdated reports whether a document of a closed proposal has moved since.
func (p *proposal) outdated(catalog *registry.Catalog) bool {
	return slices.ContainsFunc(p.plan.Documents, func(change registry.DocumentChange) bool {
		entry := catalog.Entry(change.Ref)
		return entry != nil && entry.Version != change.Base
	})
}

// approvalOf acknowledges no hazard, since a Kafka client has shown none to anybody.
func approvalOf(p *proposal) DecisionRequest {
	return DecisionRequest{Verdict: approvals.Approve, Digest: p.Digest}
}

// needsOnly reports whether its author's approval, and nothing more, would apply a proposal.
func (p *proposal) needsOnly(author auth.Caller) bool {
	modules, refusal := p.admit(author, approvalOf(p))
	if refusal != nil {
		return false
	}
	review := p.review
	review.Decisions = append(slices.Clip(review.Decisions),
		approvals.Decision{Principal: author.Name, Verdict: approvals.Approve, Draft: p.Number, Digest: p.Digest, Modules: modules})
	return review.Status().Ready()
}

// standing tells a Kafka client where its proposal stands, with the link first.
func (s *Service) standing(p *proposal) *SubjectRefusal {
	link := s.ProposalURL(p.ID)
	if p.Outcome == approvals.Rejected {
		return refuseSubject(WasRejected, "Proposal %d was rejected: %s - %.500s - Send something else, or propose it again with a reason through `countersign propose`.",
			p.ID, link, p.status.Explanation)
	}
	if p.status.State == approvals.Blocked {
		return refuseSubject(AwaitsApproval, "Proposal %d is blocked: %s - %s", p.ID, link, p.status.Explanation)
	}
	hazards := ""
	if found := finding.Of(finding.Hazard, p.plan.Findings); len(found) > 0 {
		hazards = "An approver must acknowledge its hazards there. The first: " + found[0].Message
	}
	return refuseSubject(AwaitsApproval, "Proposal %d awaits approval: %s - %s %s", p.ID, link, p.status.Explanation, hazards)
}

func (w *wish) refusedBy(plan *registry.Plan) bool { return w.blockedAs != 0 && plan.Blocked() }

func (w *wish) blockedBy(plan *registry.Plan) *SubjectRefusal {
	const shown = 5
	lines := errorLines(plan.Findings)
	if len(lines) > shown {
		lines = append(lines[:shown], fmt.Sprintf("And %d more.", len(lines)-shown))
	}
	opening := "This cannot be proposed:"
	if w.blockedAs == Incompatible {
		opening = "Schema being registered is incompatible with an earlier schema, or with what reads it:"
	}
	return refuseSubject(w.blockedAs, "%s %s", opening, strings.Join(lines, " "))
}
