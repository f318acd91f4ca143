package mcp

import (
	"context"
	"strings"

	"countersign/internal/edit"
	"countersign/internal/finding"
	"countersign/internal/wire"
	"countersign/registry"
)

// fixView is edits that were tried, and the lines that a plan's changes gain and lose by them.
type fixView struct {
	Effect  string      `json:"effect"`
	Edits   []edit.Edit `json:"edits"`
	GivesUp []string    `json:"gives_up,omitempty"`
	Adds    []string    `json:"then_also,omitempty"`
	Drops   []string    `json:"then_not,omitempty"`
	Hazards []string    `json:"hazards,omitempty"`
	Later   *stepView   `json:"second_step,omitempty"`
}

func (c call) fixes(ctx context.Context, catalog *registry.Catalog, changes []registry.Change, plan *registry.Plan) ([]fixView, error) {
	if !edit.Fixable(plan) || plan.Stale() {
		return nil, nil
	}
	found, err := edit.Fixes(catalog, changes, plan, func(changes []registry.Change) (*registry.Plan, error) {
		return c.domains.Proposals.Plan(ctx, c.caller, wire.ProposalRequest{Changes: changes})
	})
	var views []fixView
	for _, fix := range found {
		view := fixView{
			Effect: fix.Summary() + when(fix.Breaks, " Give the edit breaking a `value`: your own reason why the break is meant."),
			Edits:  fix.Edits, GivesUp: shortLines(fix.GivesUp, pageSize), Hazards: hazardLines(fix.Plan.Findings), Later: viewStep(fix.Later),
		}
		// The effect of a first step says all that these lines would.
		if fix.Later == nil {
			adds, drops := fix.Differences(plan)
			view.Adds, view.Drops = shortLines(adds, pageSize), shortLines(drops, pageSize)
		}
		views = append(views, view)
	}
	return views, err
}

func hazardLines(findings []finding.Finding) (lines []string) {
	for _, hazard := range finding.Of(finding.Hazard, findings) {
		lines = append(lines, hazard.Rule+" at "+strings.TrimSpace(hazard.Document+" "+hazard.Path))
	}
	return firstLines(lines, pageSize)
}
