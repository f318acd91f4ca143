package web_test

import (
	"strings"
	"testing"

	"countersign/approvals"
	"countersign/internal/server/servertest"
	"countersign/internal/service"
	"countersign/web/webtest"
)

// The demo's open proposals.
const (
	withHazard  = 4
	ofSeveral   = 5
	ofAction    = 6
	hazardTitle = "Time order confirmations to the microsecond, and say who confirmed"
)

func linkFor(t *testing.T, s *servertest.Server, person string) string {
	t.Helper()
	link, err := s.Service.SignInLink(t.Context(), service.Operator(), person)
	if err != nil {
		t.Fatal(err)
	}
	return link
}

func read(t *testing.T, s *servertest.Server, id int64) *service.Proposal {
	t.Helper()
	p, err := s.Service.Proposal(t.Context(), service.Operator(), id)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAnOwnerDecidesInTheBrowser(t *testing.T) {
	t.Parallel()
	s := servertest.Demo(t)
	b := webtest.NewBrowser(t)

	b.Open(linkFor(t, s, "planning-owner")).Want("Waiting for you", "1 hazard", "Move three orders to next week")
	if strings.Contains(b.Text(), read(t, s, ofSeveral).Title) {
		t.Error("the inbox holds a proposal that is for others")
	}
	b.Press(hazardTitle).Want("What changes", "Why you are asked", "sponsored by admin", "41 of 1,900", "Written with", "assembly_order")

	b.Click("Approve")
	if p := read(t, s, withHazard); len(p.Decisions) > 0 {
		t.Fatalf("Approve worked before the hazard was ticked: %+v", p.Decisions)
	}
	if ticked := b.TickHazards(); ticked != 1 {
		t.Fatalf("%d hazards to tick, want 1", ticked)
	}
	b.Fill("comment", "The board needs it.").Press("Approve").Want("Your approval is recorded.", "Signed by planning-owner", "The board needs it.")
	if p := read(t, s, withHazard); p.State != approvals.Applied || len(p.Decisions[0].Acknowledged) != 1 {
		t.Fatalf("the proposal is %s, with %+v", p.State, p.Decisions)
	}

	b.Press("Move three orders to next week").Want("A-1047")
	b.Press("Request changes").Want("Give your reason")
	b.Fill("comment", "Only two are late.").Press("Request changes").Want("Changes requested")
	b.Fill("comment", "The motors came.").Press("Reject").Want("planning-owner rejected it: The motors came.")
	if p := read(t, s, ofAction); p.State != approvals.Rejected {
		t.Fatalf("the proposal is %s", p.State)
	}

	b.Press("Inbox").Want("Nothing waits").Press("Set a password")
	b.Fill("password", "a few good words").Fill("again", "a few good words").Press("Set the password").Want("Your password is set")
	b.Press("Sign out").Open(s.Service.ProposalURL(ofSeveral)).Want("Sign in")
	b.Fill("name", "planning-owner").Fill("password", "a few good words").Enter().Want("Keep what is owed", "is not an approver")
}
