package rehearsals

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"countersign/internal/auth"
	"countersign/internal/rehearsal"
	"countersign/internal/service/registers"
	"countersign/internal/wire"
	"countersign/registry"
)

// report is the results of a rehearsal, before anything is withheld, and what they depend on. It is stored without its samples.
type report struct {
	Draft int `json:"draft"`
	// Documents is a hash of the versions of the present documents that it read, and Rows has the sizes of the registers.
	Documents   string    `json:"documents"`
	Rows        []int64   `json:"rows"`
	LastErasure int64     `json:"last_erasure"`
	At          time.Time `json:"at"`

	Results []rehearsal.Result `json:"results"`
	Gaps    []string           `json:"gaps,omitempty"`
	Notes   []string           `json:"notes,omitempty"`
}

// withoutSamples returns a copy that holds no value of any event.
func (r *report) withoutSamples() report {
	counts := *r
	counts.Results = nil
	for _, result := range r.Results {
		counts.Results = append(counts.Results, result.WithoutSamples())
	}
	return counts
}

// stopped reports whether the time ran out for any task.
func (r *report) stopped() bool {
	return slices.ContainsFunc(r.Results, func(result rehearsal.Result) bool { return result.Stopped })
}

// shownTo returns what a caller may see of the report under a catalog.
func (r *report) shownTo(catalog *registry.Catalog, caller auth.Caller) *wire.Rehearsal {
	view := wire.NewRehearsal()
	view.Gaps, view.Notes, view.RehearsedAt = appendNew(view.Gaps, r.Gaps), appendNew(view.Notes, r.Notes), r.At
	for _, result := range r.Results {
		if withheld := withhold(catalog, caller, result.Document, result.Reads); withheld != nil {
			view.Withheld = append(view.Withheld, *withheld)
			continue
		}
		if result.Object != nil {
			view.Objects = append(view.Objects, *result.Object)
		} else {
			view.Events = append(view.Events, *result.Event)
		}
		view.Summary, view.Sampled = append(view.Summary, result.Summary...), view.Sampled || result.Sampled
		view.Gaps, view.Notes = appendNew(view.Gaps, result.Gaps), appendNew(view.Notes, result.Notes)
	}
	return view
}

func appendNew(sentences, more []string) []string {
	for _, sentence := range more {
		if !slices.Contains(sentences, sentence) {
			sentences = append(sentences, sentence)
		}
	}
	return sentences
}

// withhold says why a caller may not see a result that has read some columns, or returns nil if they may.
// The catalog must be the present one: a proposal can give its author any access, and a condition on a value tells that value.
func withhold(catalog *registry.Catalog, caller auth.Caller, document string, reads []rehearsal.Reading) *wire.WithheldRehearsal {
	// It names all that is missing, so that one proposal can ask for it.
	var closed, reasons []string
	for _, read := range reads {
		_, layout := catalog.Register(read.Register)
		if layout == nil || layout.Event != read.Event {
			reasons = append(reasons, fmt.Sprintf("The register %s has been deleted.", read.Register))
			continue
		}
		access := registers.AccessOf(catalog, caller, layout)
		if access.CheckRows() != nil {
			closed = appendNew(closed, []string{"event/" + read.Event})
		} else if err := access.CheckColumns(read.Columns); err != nil {
			reasons = append(reasons, err.Error())
		}
	}
	if len(closed) > 0 {
		reasons = append(reasons, fmt.Sprintf("%s may not scan the registers of %s. Subscribe its module to each, in one proposal, and rehearse again once that is applied. A subscription needs to list only personal fields.",
			caller.Name, english.WordSeries(closed, "and")))
	}
	if len(reasons) == 0 {
		return nil
	}
	return &wire.WithheldRehearsal{Document: document, Why: fmt.Sprintf("The rehearsal of %s is only for those who may scan all that it reads. %s", document, strings.Join(reasons, " "))}
}

// keepPermitted takes the tasks whose results a caller may not see out of the job, and says why for each.
func (j *job) keepPermitted(caller auth.Caller) (withheld []wire.WithheldRehearsal) {
	var permitted []*rehearsal.Task
	for _, task := range j.tasks {
		if why := withhold(j.present, caller, task.Document.String(), task.Reads); why != nil {
			withheld = append(withheld, *why)
		} else {
			permitted = append(permitted, task)
		}
	}
	j.tasks = permitted
	return withheld
}
