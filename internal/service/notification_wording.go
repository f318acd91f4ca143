package service

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"countersign/internal/ledger"
	"countersign/internal/notify"
)

// wording is how a summary tells of a type of entry, after its actor's name and before what it is about.
type wording struct{ entryType, verb string }

const actionApproved = "action.approved"

var wordings = []wording{
	{"proposal.opened", "opened"},
	{"proposal.amended", "amended"},
	{"proposal.commented", "commented on"},
	{"proposal.applied", "applied"},
	{"proposal.rejected", "rejected"},
	{"proposal.withdrawn", "withdrew"},
	{"decision.made", "decided on"},
	{"decision.refused", "was refused a decision on"},
	{actionApproved, "gave the last approval to the action of"},
	{"recovery.requested", "requested"},
	{"recovery.cancelled", "cancelled"},
	{"recovery.applied", "completed"},
	{"principal.created", "created the principal"},
	{"principal.changed", "changed the principal"},
	{"token.created", "made a token for"},
	{"token.revoked", "revoked a token of"},
	{"link.created", "made a sign-in link for"},
	{"link.redeemed", "used a sign-in link for"},
	{"webhook.created", "created the webhook"},
	{"webhook.changed", "changed the webhook"},
	{"webhook.rotated", "replaced the secret of the webhook"},
	{"webhook.deleted", "deleted the webhook"},
}

var verdictVerbs = map[string]string{"approve": "signed", "reject": "decided against", "request_changes": "asked for changes to"}

// toldFacts are those of an entry's facts that messages mention.
type toldFacts struct {
	Verdict   string    `json:"verdict"`
	Principal string    `json:"principal"`
	Webhook   string    `json:"webhook"`
	Recovery  int64     `json:"recovery"`
	Module    string    `json:"module"`
	Base      int       `json:"base"`
	Approvers []string  `json:"approvers"`
	DueAt     time.Time `json:"due_at"`
}

func toldFactsOf(entry ledger.Entry) (facts toldFacts) {
	_ = json.Unmarshal(entry.Data, &facts) // Each type of entry has other facts, or none.
	return facts
}

func (s *Service) notificationOf(ctx context.Context, current *snapshot, entry ledger.Entry) (notify.Notification, error) {
	data := notify.Data{Seq: entry.Seq, Actor: entry.Actor, URL: s.PublicURL() + "/ui", Modules: entry.Modules, Documents: entry.Documents}
	if entry.Proposal != 0 {
		var err error
		if data.Proposal, err = s.announcedProposal(ctx, current, entry); err != nil {
			return notify.Notification{}, err
		}
		data.URL = s.proposalLink(entry.Proposal)
	}
	data.Summary = summarize(entry, data.Proposal)
	return notify.Notification{Type: entry.Type, Timestamp: entry.Time, Data: data}, nil
}

func (s *Service) proposalLink(id int64) string {
	return fmt.Sprintf("%s/ui/proposals/%d", s.PublicURL(), id)
}

// summarize puts the title last, so that it cannot pass for a part of the sentence.
func summarize(entry ledger.Entry, proposal *notify.Proposal) string {
	facts := toldFactsOf(entry)
	about := cmp.Or(facts.Principal, facts.Webhook, strings.Join(entry.Documents, ", "))
	switch {
	case proposal != nil:
		about = fmt.Sprintf("proposal %d: %s", proposal.ID, proposal.Title)
	case entry.Proposal != 0:
		about = fmt.Sprintf("proposal %d", entry.Proposal)
	case facts.Recovery != 0:
		about = fmt.Sprintf("recovery %d of %s", facts.Recovery, cmp.Or(facts.Module, facts.Principal))
	}
	verb := "recorded " + entry.Type
	if i := slices.IndexFunc(wordings, func(w wording) bool { return w.entryType == entry.Type }); i >= 0 {
		verb = wordings[i].verb
	} else if about != "" {
		verb += " for"
	}
	if entry.Type == "decision.made" {
		verb = cmp.Or(verdictVerbs[facts.Verdict], verb)
	}
	return notify.Line(entry.Actor + " " + verb + " " + about)
}
