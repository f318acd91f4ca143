package mcp

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"countersign/compatibility"
	"countersign/internal/document"
	"countersign/internal/edit"
	"countersign/internal/wire"
	"countersign/registry"
)

// stepView is the second of two proposals.
type stepView struct {
	Effect  string      `json:"effect"`
	Edits   []edit.Edit `json:"edits"`
	Hazards []string    `json:"hazards,omitempty"`
	// NotMoved lists those who were last seen with a version that the step retires.
	NotMoved []string `json:"not_seen_to_move,omitempty"`

	// useUnknown says that the observed use is incomplete.
	useUnknown bool
}

func viewStep(step *edit.Step) *stepView {
	if step == nil {
		return nil
	}
	return &stepView{Effect: step.Summary(), Edits: step.Edits, Hazards: hazardLines(step.Hazards)}
}

// stepAfter gives the step that finishes an applied proposal, with what tells whether it is time for it. It is nil if there is none.
func (c call) stepAfter(ctx context.Context, catalog *registry.Catalog, p *wire.Proposal) (*stepView, error) {
	view := viewStep(edit.StepAfter(catalog, p.Plan))
	if view == nil {
		return nil, nil
	}
	for _, e := range view.Edits {
		var firstKept int
		ref, err := document.ParseRef(e.Document)
		if e.Op != "retire_before" || err != nil || json.Unmarshal(e.Value, &firstKept) != nil {
			continue
		}
		impact, err := c.domains.Usage.Impact(ctx, c.caller, ref, "")
		if err != nil {
			return nil, err
		}
		view.useUnknown = view.useUnknown || impact.Incomplete || len(impact.Observed) == wire.MaxPageSize
		for _, item := range notMoved(impact.Observed, firstKept) {
			view.NotMoved = append(view.NotMoved, line(item.Who()+" "+item.Verb()+" "+item.What()+" of "+ref.Name,
				when(item.Module != "", "module "+item.Module), "last at "+item.LastSeen.UTC().Format(time.RFC3339)))
		}
	}
	view.NotMoved = firstLines(view.NotMoved, pageSize)
	return view, nil
}

// notMoved keeps the uses of the versions before one, unless the same principal has since used that one or a later one in the same role.
func notMoved(uses []wire.UsageItem, firstKept int) []wire.UsageItem {
	return slices.DeleteFunc(slices.Clone(uses), func(use wire.UsageItem) bool {
		return use.Version == 0 || use.Version >= firstKept || slices.ContainsFunc(uses, func(later wire.UsageItem) bool {
			return later.Version >= firstKept && later.LastSeen.After(use.LastSeen) &&
				later.Principal == use.Principal && later.Module == use.Module && later.Act.Reads() == use.Act.Reads()
		})
	})
}

// advice says when to take the step.
func (v *stepView) advice() string {
	const propose = "call propose with the edits of second_step"
	switch {
	case len(v.NotMoved) > 0:
		return "Its second step is left. Those in not_seen_to_move were last seen with a version that it retires. Wait for them, or " + propose +
			" and name them in the reasoning: the owner and each receiver sign only if they have moved."
	case v.useUnknown:
		return "Its second step is left. The observed use is incomplete, so ask the owner whether producers and readers have moved, and then " + propose + "."
	}
	return "Its second step is left. Nobody was last seen with a version that it retires, which is weak evidence, so those who sign must confirm that they have moved. Now " + propose + "."
}

// renamesWithAlias reports whether a plan renames a field of an Avro schema, which now has the old name as an alias.
func renamesWithAlias(catalog *registry.Catalog, plan *registry.Plan) bool {
	return slices.ContainsFunc(plan.Documents, func(change registry.DocumentChange) bool {
		_, schema := catalog.Event(change.Name)
		return schema != nil && slices.ContainsFunc(change.SchemaDiff, func(d compatibility.Change) bool {
			place, err := schema.Lookup(d.Path)
			return d.Kind == "renamed" && err == nil && place.Field != nil && slices.Contains(place.Field.Aliases, d.Before)
		})
	})
}
