package approvals_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"countersign/approvals"
	"countersign/internal/finding"
	"countersign/registry"
)

// planOfShop is a plan that the module shop, with these settings, must sign.
func planOfShop(t *testing.T, settings string) *registry.Plan {
	t.Helper()
	module := fmt.Appendf(nil, `{"kind":"module","name":"shop","approvers":["ann","bo"]%s}`, settings)
	made := new(registry.Catalog).Plan([]registry.Change{{Document: module}}, nil)
	if made.Blocked() {
		t.Fatal(made.Findings)
	}
	return made.After().PlanAction("shop")
}

func reviewOf(plan *registry.Plan, decisions ...approvals.Decision) approvals.Review {
	return approvals.Review{Plan: plan, Draft: 1, Author: "agent", Decisions: decisions, People: func(string) string { return "" }}
}

func decide(person string, verdict approvals.Verdict, acknowledged ...string) approvals.Decision {
	return approvals.Decision{Principal: person, Verdict: verdict, Draft: 1, Modules: []string{"shop"}, Acknowledged: acknowledged}
}

func TestStatus(t *testing.T) {
	const two, self, independent = `,"quorum":2`, `,"review":"self"`, `,"review":"independent"`
	type decisions = []approvals.Decision
	ann, bo, objection := decide("ann", approvals.Approve), decide("bo", approvals.Approve), decide("bo", approvals.RequestChanges)
	byAnn := func(r *approvals.Review) { r.Author = "ann" }
	forAnn := func(r *approvals.Review) { r.Sponsors = []string{"ann"} }
	amended := func(r *approvals.Review) { r.Draft = 2 }
	hazard := func(r *approvals.Review) { r.Plan.Findings = []finding.Finding{{ID: "h", Severity: finding.Hazard}} }
	broken := func(r *approvals.Review) {
		r.Plan.Findings = []finding.Finding{{Severity: finding.Error, Message: "It breaks."}}
	}
	disabled := func(r *approvals.Review) {
		r.People = func(person string) string { return map[string]string{"ann": "is disabled"}[person] }
	}

	for _, c := range []struct {
		name, settings string
		circumstance   func(*approvals.Review)
		decisions      decisions
		// want is the state, or "ready", and then who has signed and who is missing.
		want, lapse, says string
	}{
		{"nobody yet", "", nil, nil, "open [] [ann bo]", "", "waits for shop (ann, bo)"},
		{"one is enough", "", nil, decisions{ann}, "ready [ann] []", "", "has its signatures"},
		{"half a quorum", two, nil, decisions{ann}, "open [ann] [bo]", "", "waits for shop (bo)"},
		{"one person twice", two, nil, decisions{ann, ann}, "open [ann] [bo]", "", "waits for shop (bo)"},
		{"a quorum", two, nil, decisions{ann, bo}, "ready [ann bo] []", "", "has its signatures"},

		{"sponsor review bars the author", "", byAnn, nil, "open [] [bo]", "", "waits for shop (bo)"},
		{"sponsor review admits the sponsor", "", forAnn, decisions{ann}, "ready [ann] []", "", "has its signatures"},
		{"independent review bars the author", independent, byAnn, nil, "open [] [bo]", "", "waits for shop (bo)"},
		{"independent review bars the sponsor", independent, forAnn, decisions{ann}, "open [] [bo]", "ann sponsors the author", "waits"},
		{"self review admits the author", self, byAnn, decisions{ann}, "ready [ann] []", "", "has its signatures"},

		{"amended since", "", amended, decisions{ann}, "open [] [ann bo]", "was amended", "waits"},
		{"disabled since", "", disabled, decisions{ann}, "open [] [bo]", "ann is disabled", "waits"},
		{"no longer an approver", "", nil, decisions{decide("cy", approvals.Approve)}, "open [] [ann bo]", "cy is not an approver", "waits"},
		{"a new hazard", "", hazard, decisions{ann}, "open [] [ann bo]", "did not acknowledge", "waits"},
		{"an acknowledged hazard", "", hazard, decisions{decide("ann", approvals.Approve, "h")}, "ready [ann] []", "", "has its signatures"},

		{"an objection outweighs a quorum", "", nil, decisions{objection, ann}, "changes_requested [ann] []", "", "bo has asked for changes"},
		{"an objection outlives its draft", "", amended, decisions{objection}, "open [] [ann bo]", "", "bo, who asked for changes"},
		{"an approval lifts one's objection", "", nil, decisions{objection, bo}, "ready [bo] []", "", "has its signatures"},
		{"only an approver can object", "", nil, decisions{decide("cy", approvals.RequestChanges), ann}, "ready [ann] []", "", "has its signatures"},

		{"an error outweighs a quorum", "", broken, decisions{ann}, "blocked [ann] []", "", "The first: It breaks."},
		{"the quorum needs the author", two, byAnn, decisions{bo}, "blocked [bo] []", "", "takes 2 and has 1 who may sign: ann wrote the proposal"},
		{"the quorum needs someone disabled", two, disabled, nil, "blocked [] [bo]", "", "takes 2 and has 1 who may sign: ann is disabled"},
	} {
		t.Run(c.name, func(t *testing.T) {
			review := reviewOf(planOfShop(t, c.settings), c.decisions...)
			if c.circumstance != nil {
				c.circumstance(&review)
			}
			status := review.Status()
			state, signature := string(status.State), status.Signatures[0]
			if status.Ready() {
				state = "ready"
			}
			if got := fmt.Sprintf("%s %v %v", state, signature.Signed, signature.Missing); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
			if lapsed := signature.Lapsed; (len(lapsed) > 0) != (c.lapse != "") || !strings.Contains(fmt.Sprint(lapsed), c.lapse) {
				t.Errorf("the lapses are %v, want %q", lapsed, c.lapse)
			}
			if !strings.Contains(status.Explanation, c.says) {
				t.Errorf("%q does not say %q", status.Explanation, c.says)
			}
		})
	}
}

func TestAProposalAwaitsThoseWhoCanMoveIt(t *testing.T) {
	ann, objection := decide("ann", approvals.Approve), decide("bo", approvals.RequestChanges)
	earlier := objection
	earlier.Draft = 0
	for name, c := range map[string]struct {
		review  approvals.Review
		ann, bo bool
	}{
		"nobody has signed":           {reviewOf(planOfShop(t, "")), true, true},
		"half a quorum":               {reviewOf(planOfShop(t, `,"quorum":2`), ann), false, true},
		"signed, and not yet applied": {reviewOf(planOfShop(t, ""), ann), true, false},
		"changes are requested":       {reviewOf(planOfShop(t, ""), objection), false, false},
		"amended after an objection":  {reviewOf(planOfShop(t, ""), earlier, ann), false, true},
	} {
		if status := c.review.Status(); status.Awaits("ann") != c.ann || status.Awaits("bo") != c.bo || status.Awaits("cy") {
			t.Errorf("%s: it awaits ann %v, bo %v and cy %v", name, status.Awaits("ann"), status.Awaits("bo"), status.Awaits("cy"))
		}
	}
}

func TestANewModuleIsSignedByAnAdministratorWhoMayBeItsAuthor(t *testing.T) {
	review := reviewOf(new(registry.Catalog).Plan([]registry.Change{{Document: []byte(`{"kind":"module","name":"shop","approvers":["ann"]}`)}}, nil))
	review.Author, review.Administrators = "root", []string{"root"}
	if modules, why := review.Modules("root"); !slices.Equal(modules, []string{registry.Administrators}) {
		t.Errorf("root decides for %v: %s", modules, why)
	}
	if modules, why := review.Modules("ann"); len(modules) > 0 || !strings.Contains(why, "not an approver of any module that must sign") {
		t.Errorf("ann decides for %v: %s", modules, why)
	}
	if says := review.Status().Explanation; says != "It waits for an administrator (root)." {
		t.Error(says)
	}
}

func TestAutoAcceptTakesOnlyAModulesOwnRoutine(t *testing.T) {
	const chosen = `,"auto_accept":true`
	for _, c := range []struct {
		settings, authorModule string
		routine, want          bool
	}{
		{chosen, "shop", true, true},
		{chosen, "shop", false, false},
		{chosen, "audit", true, false},
		{"", "shop", true, false},
	} {
		plan := planOfShop(t, c.settings)
		plan.Routine = c.routine
		if got := approvals.AutoAccepts(plan, c.authorModule); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
