package mcp

import (
	"cmp"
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
	// NotMoved lists those who were last seen with a version or a field that the step takes away.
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
		ref, err := document.ParseRef(e.Document)
		isSource := err == nil && (ref.Kind == document.KindEvent || ref.Kind == document.KindObject)
		if !isSource || !slices.Contains([]string{"retire_before", "remove_field", "rename_field"}, e.Op) {
			continue
		}
		impact, err := c.domains.Usage.Impact(ctx, c.caller, ref, e.Path)
		if err != nil {
			return nil, err
		}
		view.useUnknown = view.useUnknown || impact.Incomplete || len(impact.Observed) == wire.MaxPageSize
		for _, use := range impact.Observed {
			if standsInTheWay(use, e, p.UpdatedAt, impact.Observed) {
				view.NotMoved = append(view.NotMoved, line(use.Who()+" "+use.Verb()+" "+cmp.Or(e.Path, use.What())+" of "+ref.Name,
					when(use.Module != "", "module "+use.Module), "last at "+use.LastSeen.UTC().Format(time.RFC3339)))
			}
		}
	}
	view.NotMoved = firstLines(view.NotMoved, pageSize)
	return view, nil
}

// standsInTheWay reports whether a use read an edit's field after the first step was applied, or is the last of a version that the edit retires.
func standsInTheWay(use wire.UsageItem, e edit.Edit, applied time.Time, all []wire.UsageItem) bool {
	var firstKept int
	if json.Unmarshal(e.Value, &firstKept) != nil {
		return len(use.Fields) > 0 && use.LastSeen.After(applied)
	}
	// A topic, and a person whose name is withheld, can each stand for several, of whom only some have moved.
	isOne := use.Act != registry.Produced && use.Principal != wire.WithheldPerson
	moved := isOne && slices.ContainsFunc(all, func(later wire.UsageItem) bool {
		return later.Principal == use.Principal && later.Act.Reads() == use.Act.Reads() && later.Version >= firstKept && later.LastSeen.After(use.LastSeen)
	})
	return use.Version > 0 && use.Version < firstKept && !moved
}

// advice says when to take the step.
func (v *stepView) advice() string {
	const propose = "call propose with the edits of second_step"
	switch {
	case len(v.NotMoved) > 0:
		return "Its second step is left. Those in not_seen_to_move were last seen with a version or a field that it takes away. Wait for them, or " + propose +
			" and name them in the reasoning: the owner and each receiver sign only if they have moved."
	case v.useUnknown:
		return "Its second step is left. The observed use is incomplete, so ask the owner whether producers and readers have moved, and then " + propose + "."
	}
	return "Its second step is left. Nobody was last seen with a version or a field that it takes away, which is weak evidence, so those who sign must confirm that they have moved. Now " + propose + "."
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
