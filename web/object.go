package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"countersign/internal/document"
	"countersign/internal/service"
	"countersign/ontology"
	"countersign/registry"
)

type objectView struct {
	*document.Object
	Rows []objectField
	// State is nil for an object without a table.
	State *service.Table
}

type objectField struct {
	document.Field
	Owner    string
	Personal bool
	FedBy    []document.Ref
}

func (u *ui) objectView(v *visit, catalog *registry.Catalog, object *document.Object) (view objectView, err error) {
	view.Object = object
	var personal []string
	if bound := catalog.Bind(object.Name); bound != nil {
		personal = bound.PersonalFields()
	}
	for _, field := range object.Fields {
		row := objectField{Field: field, Owner: object.OwnerOf(&field), Personal: slices.Contains(personal, field.Name)}
		for _, feed := range object.Feeds {
			event := document.Ref{Kind: document.KindEvent, Name: feed.Event}
			if _, sets := feed.Set[field.Name]; sets && !slices.Contains(row.FedBy, event) {
				row.FedBy = append(row.FedBy, event)
			}
		}
		view.Rows = append(view.Rows, row)
	}
	if object.Table != nil {
		view.State, err = u.service.Table(v.ctx, v.caller, object.Name)
	}
	return view, err
}

// tableFile offers a table's statements as a file.
func (u *ui) tableFile(v *visit) error {
	table, err := u.service.Table(v.ctx, v.caller, v.param("name"))
	if err != nil {
		return err
	}
	file := v.param("file")
	text, known := map[string]string{"table.sql": table.TableFile(), "job.sql": table.Job}[file]
	if !known {
		return service.Refuse(service.NotFound, "A table has two files: table.sql and job.sql.")
	}
	v.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	v.w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="%s-%s"`, table.Name, file))
	fmt.Fprint(v.w, text)
	return nil
}

func (u *ui) activateTable(v *visit) error {
	request := service.ActivationRequest{Revision: numberOf(v.field("revision")), Comment: v.field("comment")}
	table, err := u.service.ActivateTable(v.ctx, v.caller, v.param("name"), request)
	if err != nil {
		return err
	}
	return v.done(documentPath(document.KindObject, table.Name), "activated")
}

type simulatorView struct {
	Object string
	Events string
	Steps  []ontology.Effect
	// Step counts from 1, and Effect is what its event did.
	Step   int
	Effect *ontology.Effect
	Data   json.RawMessage
	Rows   [][]simulatedField
}

type simulatedField struct {
	*ontology.Field
	Value   string
	Changed bool
	SetBy   string
}

// simulator keeps nothing between steps: each press sends the events again.
func (u *ui) simulator(v *visit) error {
	view := simulatorView{Object: v.param("name"), Events: v.field("events")}
	samples, simulation, err := u.simulate(v, view.Object, view.Events)
	if err != nil && view.Events == "" {
		return err
	} else if err != nil {
		v.refuse(err)
		return v.show("simulator", "Simulate "+view.Object, view)
	}
	if len(samples) == 0 {
		samples, view.Events = simulation.Examples, samplesText(simulation.Examples)
	}
	if view.Steps = simulation.Steps; len(view.Steps) > 0 {
		view.Step = min(max(int(numberOf(v.field("step"))), 1), len(view.Steps))
		view.Effect, view.Data = &view.Steps[view.Step-1], samples[view.Step-1].Data
		for _, state := range view.Effect.Rows {
			view.Rows = append(view.Rows, simulatedRow(state))
		}
	}
	return v.show("simulator", "Simulate "+view.Object, view)
}

func (u *ui) simulate(v *visit, object, events string) (samples []ontology.Sample, simulation *service.Simulation, err error) {
	if strings.TrimSpace(events) != "" {
		if samples, err = ontology.ReadSamples([]byte(events)); err != nil {
			return nil, nil, service.Refuse(service.Invalid, "The events cannot be read: %v", err)
		}
	}
	simulation, err = u.service.Simulate(v.ctx, v.caller, service.SimulationRequest{Object: object, Events: samples})
	return samples, simulation, err
}

func samplesText(samples []ontology.Sample) string {
	var text strings.Builder
	for _, sample := range samples {
		line, _ := json.Marshal(sample) // Its data is JSON already.
		fmt.Fprintf(&text, "%s\n", line)
	}
	return text.String()
}

func simulatedRow(state ontology.RowState) []simulatedField {
	fields := make([]simulatedField, len(state.Row.Fields))
	for i, field := range state.Row.Fields {
		fields[i] = simulatedField{
			Field: field, Value: valueText(field, state.Row.Values[i]),
			Changed: slices.Contains(state.Changed, field.Name), SetBy: cmp.Or(state.SetBy[field.Name].Event, "—"),
		}
	}
	return fields
}
