package registry

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"countersign/internal/document"
	"countersign/internal/finding"
)

// anyone lets all approve but those whose name says that they are agents.
func anyone(name string) string {
	if strings.HasSuffix(name, "-agent") {
		return "is an agent"
	}
	return ""
}

func changesOf(t testing.TB, text string) []Change {
	t.Helper()
	files := document.Read("test.yaml", []byte(text))
	if len(files.Findings) > 0 {
		t.Fatal(files.Findings)
	}
	var changes []Change
	for _, entry := range files.Entries {
		changes = append(changes, Change{Document: entry.JSON})
	}
	return changes
}

// applied goes by the delta, as a server does, and not by the plan's own next catalog.
func applied(t testing.TB, c *Catalog, changes ...Change) *Catalog {
	t.Helper()
	plan := c.Plan(changes, anyone)
	if plan.Blocked() {
		t.Fatalf("%+v", finding.Of(finding.Error, plan.Findings))
	}
	next, err := c.Apply(plan.Delta())
	if err != nil {
		t.Fatal(err)
	}
	return next
}

// factory is the example, with three more modules that read parts of assembly_order.
func factory(t testing.TB) *Catalog {
	t.Helper()
	files, err := document.Load("../examples/factory/contracts")
	if err != nil {
		t.Fatal(err)
	}
	changes := changesOf(t, `
{kind: subscription, name: payroll-hours, module: payroll, object: assembly_order, fields: [hours]}
---
{kind: subscription, name: board-all, module: board, object: assembly_order}
---
{kind: subscription, name: pager-hold, module: pager, object: assembly_order, signal: on_hold}`)
	for _, module := range strings.Fields("commerce finance planning quality station warehouse payroll board pager") {
		changes = append(changes, changesOf(t, fmt.Sprintf("{kind: module, name: %s, approvers: [%s-owner]}", module, module))...)
	}
	for _, entry := range files.Entries {
		changes = append(changes, Change{Document: entry.JSON})
	}
	return applied(t, new(Catalog), changes...)
}

// edited makes replacements (old, new, old, new) in the JSON of a document, deleted or not.
func edited(t testing.TB, c *Catalog, ref string, replacements ...string) Change {
	t.Helper()
	text := string(marshal(c.Entry(*deleting(t, ref).Delete).Document))
	for i := 0; i < len(replacements); i += 2 {
		if !strings.Contains(text, replacements[i]) {
			t.Fatalf("%s does not hold %s: %s", ref, replacements[i], text)
		}
		text = strings.Replace(text, replacements[i], replacements[i+1], 1)
	}
	return Change{Document: []byte(text)}
}

func deleting(t testing.TB, ref string) Change {
	t.Helper()
	parsed, err := document.ParseRef(ref)
	if err != nil {
		t.Fatal(err)
	}
	return Change{Delete: &parsed}
}

func signers(plan *Plan) string {
	var modules []string
	for _, approver := range plan.Approvers {
		modules = append(modules, approver.Module)
	}
	return strings.Join(modules, " ")
}

// wantFindings checks the rules of a plan's errors and hazards, and of those notes that are named.
func wantFindings(t *testing.T, plan *Plan, want ...string) {
	t.Helper()
	var got []string
	for _, f := range plan.Findings {
		if name := string(f.Severity) + " " + f.Rule; f.Severity != finding.Note || slices.Contains(want, name) {
			got = append(got, name)
		}
		if f.Message == "" || f.Fix == "" || f.Document == "" {
			t.Errorf("a finding lacks its message, fix or document: %+v", f)
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if got = slices.Compact(got); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q\n%+v", got, want, plan.Findings)
	}
}
