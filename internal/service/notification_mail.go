package service

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"countersign/internal/document"
	"countersign/internal/ledger"
	"countersign/internal/notify"
	"countersign/internal/store"
)

// After mailBurst requests about one proposal within mailPause, the next waits
// for that long. Those that an amendment overtakes meanwhile are dropped.
const (
	mailBurst = 3
	mailPause = time.Hour
)

// queueMail queues the e-mails that some entries call for.
func (s *Service) queueMail(ctx context.Context, q store.Queries, at *snapshot, passed store.LedgerFilter) error {
	entries, err := q.Entries(ctx, passed)
	if err != nil {
		return err
	}
	// causes holds the last entry about each proposal. Under 0 is one that can change whom any proposal waits for.
	causes := map[int64]ledger.Entry{}
	for _, entry := range entries {
		if entry.Proposal != 0 {
			causes[entry.Proposal] = entry
		}
		switch noun, _, _ := strings.Cut(entry.Type, "."); {
		case noun == "recovery":
			causes[0] = entry
			if err := queueWarnings(ctx, q, at, entry); err != nil {
				return err
			}
		case isAlert(entry):
			if err := queueWarnings(ctx, q, at, entry); err != nil {
				return err
			}
		case noun == "principal", entry.Type == ledger.ProposalApplied:
			causes[0] = entry
		}
	}
	// From the highest, so that a proposal's own entry is named as the cause if it has one.
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(causes))) {
		live, err := s.loadProposals(ctx, q, at, store.ProposalFilter{ID: id, Live: true}, math.MaxInt32)
		if err != nil {
			return err
		}
		for _, p := range live {
			if err := queueRequests(ctx, q, p, causes[id]); err != nil {
				return err
			}
		}
	}
	return nil
}

// queueRequests asks each person whom a proposal waits for, unless they have been asked.
func queueRequests(ctx context.Context, q store.Queries, p *proposal, cause ledger.Entry) error {
	var people []string
	for _, signature := range p.status.Signatures {
		people = slices.Concat(people, signature.Missing, signature.Signed)
	}
	for _, objection := range p.status.Objections {
		people = append(people, objection.Principal)
	}
	slices.Sort(people)
	for _, person := range slices.Compact(people) {
		if !p.status.Awaits(person) {
			continue
		}
		recent, err := q.MailsAbout(ctx, person, p.ID, mailPause)
		if err != nil {
			return err
		}
		var delay time.Duration
		if recent >= mailBurst {
			delay = mailPause
		}
		request := store.Delivery{Channel: store.MailChannel, Seq: cause.Seq, Type: cause.Type,
			Recipient: person, Proposal: p.ID, Occasion: p.occasionFor(person)}
		if err := q.AddDelivery(ctx, request, delay); err != nil {
			return err
		}
	}
	return nil
}

// occasionFor changes with each draft and each of the person's decisions, so
// that someone who has acted and is awaited again is asked again.
func (p *proposal) occasionFor(person string) string {
	var last int64
	for _, decision := range p.decisions {
		if decision.Principal == person {
			last = decision.ID
		}
	}
	return fmt.Sprintf("proposal %d, draft %d, after decision %d", p.ID, p.Number, last)
}

func isAlert(entry ledger.Entry) bool {
	noun, _, _ := strings.Cut(entry.Type, ".")
	return (noun == "table" || noun == "register") && entry.Actor == serverName
}

// queueWarnings tells the approvers of a table or a register in trouble, or the people whom a recovery goes round. Those include any
// who are disabled, or an administrator could silence the warning by disabling them.
func queueWarnings(ctx context.Context, q store.Queries, at *snapshot, entry ledger.Entry) error {
	people, err := toWarn(ctx, q, at, entry)
	if err != nil {
		return err
	}
	for _, person := range people {
		warning := store.Delivery{Channel: store.MailChannel, Seq: entry.Seq, Type: entry.Type,
			Recipient: person, Occasion: fmt.Sprintf("entry %d", entry.Seq)}
		if err := q.AddDelivery(ctx, warning, 0); err != nil {
			return err
		}
	}
	return nil
}

func toWarn(ctx context.Context, q store.Queries, at *snapshot, entry ledger.Entry) ([]string, error) {
	facts := toldFactsOf(entry)
	if facts.Module == "" {
		var people []string
		for _, name := range entry.Modules {
			if module := at.catalog.Module(name); module != nil {
				people = append(people, module.Approvers...)
			}
		}
		if isAlert(entry) {
			return slices.DeleteFunc(people, func(name string) bool { return at.directory.people(name) != "" }), nil
		}
		return append([]string{facts.Principal}, people...), nil
	}
	// The version that the recovery builds on: the catalog may hold its successors by now.
	ref := document.Ref{Kind: document.KindModule, Name: facts.Module}
	versions, err := q.DocumentVersions(ctx, ref, int64(facts.Base), math.MaxInt64, 1)
	if err != nil || len(versions) == 0 {
		return nil, err
	}
	var module struct{ Approvers []string }
	err = json.Unmarshal([]byte(versions[0].JSON), &module)
	return module.Approvers, err
}

func (s *Service) sendMail(ctx context.Context, at *snapshot, delivery store.Delivery) error {
	letter, err := s.letterFor(ctx, at, delivery)
	if err != nil {
		return err
	}
	letter.ID = fmt.Sprintf("countersign.%d.%d", delivery.ID, delivery.CreatedAt.UnixMicro())
	if letter.To = at.directory.principals[delivery.Recipient].Email; letter.To == "" {
		return &notify.Failure{Permanent: true, Message: delivery.Recipient + " has no e-mail address; set one, and retry this delivery"}
	}
	return s.notifications.mailer.Send(ctx, letter, s.now())
}

func (s *Service) letterFor(ctx context.Context, at *snapshot, delivery store.Delivery) (notify.Letter, error) {
	if delivery.Proposal == 0 {
		entry, err := s.entryOf(ctx, delivery)
		if isAlert(entry) {
			return s.alertLetter(entry), err
		}
		return s.warningLetter(entry), err
	}
	p, err := s.loadProposal(ctx, s.store.Queries, at, delivery.Proposal)
	if err != nil {
		return notify.Letter{}, err
	}
	if !p.status.Awaits(delivery.Recipient) || p.occasionFor(delivery.Recipient) != delivery.Occasion {
		return notify.Letter{}, errOutOfDate
	}
	return s.requestLetter(at, p, delivery.Recipient), nil
}
