package service

import (
	"encoding/json"
	"fmt"
	"slices"

	"countersign/approvals"
	"countersign/internal/document"
	"countersign/internal/finding"
	"countersign/internal/store"
	"countersign/registry"
)

// outline is what lists and messages show of a plan.
type outline struct {
	Summary     []string `json:"summary"`
	Errors      int      `json:"errors,omitempty"`
	Hazards     int      `json:"hazards,omitempty"`
	FirstHazard string   `json:"first_hazard,omitempty"`
	Rebuild     bool     `json:"rebuild,omitempty"`
}

func outlineOf(plan *registry.Plan) outline {
	hazards := finding.Of(finding.Hazard, plan.Findings)
	o := outline{
		Summary: plainWords(plan), Errors: len(finding.Of(finding.Error, plan.Findings)), Hazards: len(hazards),
		Rebuild: slices.ContainsFunc(plan.Tables, func(t registry.TableChange) bool { return t.Rebuild }),
	}
	if len(hazards) > 0 {
		o.FirstHazard = hazards[0].Message
	}
	return o
}

const summaryLines = 5

func plainWords(plan *registry.Plan) []string {
	lines := []string{}
	for _, change := range plan.Documents {
		if change.Action != registry.Update {
			lines = append(lines, change.Diff[0].Summary)
			continue
		}
		for _, difference := range change.SchemaDiff {
			lines = append(lines, change.Name+": "+difference.Summary)
		}
		for _, difference := range change.Diff {
			lines = append(lines, change.Name+": "+difference.Summary)
		}
	}
	if len(lines) > summaryLines {
		return append(lines[:summaryLines-1], fmt.Sprintf("And %d more changes.", len(lines)-summaryLines+1))
	}
	return lines
}

// standing is what the index stores of a proposal that is not closed: all that a list shows and that takes a plan to know.
type standing struct {
	Outline outline `json:"outline"`
	// Status has only the IDs of its objections, since their comments are free text, which is stored once.
	Status   approvals.Status    `json:"status"`
	Deciders map[string][]string `json:"deciders"`
}

// indexEntry returns the index's entry for a proposal that has been judged at a snapshot.
func (p *proposal) indexEntry(at *snapshot) store.Standing {
	stored := standing{Outline: p.outline, Status: p.status, Deciders: p.deciders}
	stored.Status.Objections = make([]approvals.Decision, len(p.status.Objections))
	for i, objection := range p.status.Objections {
		stored.Status.Objections[i].ID = objection.ID
	}
	text, _ := json.Marshal(stored) // Texts, numbers and zero times always can be.
	return store.Standing{
		Proposal: p.ID, State: p.status.State, Unsigned: p.unsigned(), JSON: string(text),
		Keys: slices.Concat(p.labels(at.catalog), p.inputs, p.plan.Inputs(), p.askedPeople),
	}
}

// readStanding takes a proposal's status from its entry in the index.
func (p *proposal) readStanding() error {
	var stored standing
	if err := json.Unmarshal([]byte(p.Standing), &stored); err != nil {
		return fmt.Errorf("reading the index's entry for proposal %d: %w", p.ID, err)
	}
	p.outline, p.status, p.deciders = stored.Outline, stored.Status, stored.Deciders
	p.status.Objections = []approvals.Decision{}
	for _, decision := range p.decisions {
		if slices.ContainsFunc(stored.Status.Objections, func(objection approvals.Decision) bool { return objection.ID == decision.ID }) {
			p.status.Objections = append(p.status.Objections, decision)
		}
	}
	return nil
}

// A label is a key by which a proposal that is not closed is found in the index.
func label(kind, value string) string { return "label " + kind + " " + value }

// The kinds of label.
const (
	liveLabel     = "live"
	authorLabel   = "author"
	behindLabel   = "behind"
	documentLabel = "document"
	requestLabel  = "request"
	stateLabel    = "state"
	moduleLabel   = "module"
	awaitsLabel   = "awaits"
	// schemaLabel's value is from subjectSchema, for a schema that the proposal would give to a subject.
	schemaLabel = "schema"
)

func subjectSchema(subject string, identity [32]byte) string {
	return fmt.Sprintf("%x %s", identity, subject)
}

// labels lists the labels of a proposal that was planned against this catalog.
func (p *proposal) labels(catalog *registry.Catalog) []string {
	labels := []string{
		label(liveLabel, ""), label(authorLabel, p.Author), label(requestLabel, p.Request), label(stateLabel, string(p.status.State)),
	}
	behind := slices.DeleteFunc([]string{p.Author, p.Sponsor}, func(name string) bool { return name == "" })
	for kind, values := range map[string][]string{
		behindLabel: behind, documentLabel: p.Documents, moduleLabel: p.required(), awaitsLabel: p.awaited(), schemaLabel: newSchemas(catalog, p.plan),
	} {
		for _, value := range values {
			labels = append(labels, label(kind, value))
		}
	}
	return labels
}

// newSchemas lists the schemas that Kafka clients would find under a subject once a plan is applied, and do not find yet.
func newSchemas(before *registry.Catalog, plan *registry.Plan) (schemas []string) {
	for _, change := range plan.Documents {
		if change.Kind == document.KindEvent {
			had := liveSchemas(before.Entry(change.Ref))
			for schema := range liveSchemas(plan.After().Entry(change.Ref)) {
				if !had[schema] {
					schemas = append(schemas, schema)
				}
			}
		}
	}
	return schemas
}

func liveSchemas(event *registry.Entry) map[string]bool {
	schemas := map[string]bool{}
	if event == nil {
		return schemas
	}
	for _, version := range event.Schemas {
		if LiveOnly.shows(version) {
			schemas[subjectSchema(eventOf(event).SubjectName(), version.Identity)] = true
		}
	}
	return schemas
}

// awaited names the people whom a proposal waits for.
func (p *proposal) awaited() []string {
	var people []string
	for _, signature := range p.status.Signatures {
		people = slices.Concat(people, signature.Missing, signature.Signed)
	}
	for _, objection := range p.status.Objections {
		people = append(people, objection.Principal)
	}
	slices.Sort(people)
	return slices.DeleteFunc(slices.Compact(people), func(person string) bool { return !p.status.Awaits(person) })
}

// unsigned names the modules that an open proposal waits for.
func (p *proposal) unsigned() (modules []string) {
	for _, signature := range p.status.Signatures {
		if p.status.State == approvals.Open && !signature.Complete {
			modules = append(modules, signature.Module)
		}
	}
	return modules
}

// The keys under which a standing depends on people. Those of the catalog come from its plan.
const administratorsKey = "administrators"

func personKey(name string) string { return "person " + name }

// notingPeople is directory.people, and adds the key of each name that it is asked about to a list.
func (d *directory) notingPeople(keys *[]string) registry.People {
	noted := map[string]bool{}
	return func(name string) string {
		if !noted[name] {
			noted[name] = true
			*keys = append(*keys, personKey(name))
		}
		return d.people(name)
	}
}

// movedPeople lists the keys of what a plan or a review would find different in a later directory.
func movedPeople(before, after *directory) (moved []string) {
	// A principal is never removed.
	for name, principal := range after.principals {
		if before.people(name) != after.people(name) || before.principals[name].Sponsor != principal.Sponsor {
			moved = append(moved, personKey(name))
		}
	}
	if !slices.Equal(before.administrators(), after.administrators()) {
		moved = append(moved, administratorsKey)
	}
	return moved
}
