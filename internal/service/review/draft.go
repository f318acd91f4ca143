package review

import (
	"encoding/json"
	"slices"
	"time"

	"countersign/internal/document"
	"countersign/internal/finding"
	"countersign/internal/refusal"
	"countersign/internal/service/kernel"
	"countersign/internal/store"
	"countersign/internal/wire"
	"countersign/registry"
)

// Draft is a request, pinned to the versions that it builds on and planned. It has no number yet.
type Draft struct {
	store.Draft
	kernel.Planned
	changesJSON string
	touched     []string
	frozen      Frozen
	// PinnedFiles has, by source, the files that its pins keep of registers.
	PinnedFiles map[string]*store.PinnedFiles
}

// DraftAhead plans a request before the write lock is taken, so that a large one does not hold up the other
// writers. The function that it returns gives the draft at the locked head, and plans again only if it must.
// The draft keeps the observations that recentUse gives for the first plan's documents.
func DraftAhead(early *kernel.Snapshot, request wire.ProposalRequest, recentUse func([]document.Ref) ([]registry.Observation, error)) func(*kernel.Writer) (Draft, error) {
	var ahead Memo[Draft]
	var observed []registry.Observation
	_, err := ahead.At(early, "", func() (Draft, error) {
		d, err := NewDraft(early, request)
		if err != nil {
			return d, err
		}
		observed, err = recentUse(d.Plan.Existing())
		return d.Observing(observed), err
	})
	return func(w *kernel.Writer) (Draft, error) {
		if err != nil {
			return Draft{}, err
		}
		return ahead.In(w, "", func(store.Queries) (Draft, error) {
			d, err := NewDraft(w.Snapshot, request)
			if err != nil {
				return d, err
			}
			return d.Observing(observed), nil
		})
	}
}

// NewDraft checks a request, pins its changes to the versions in a snapshot, and plans them.
func NewDraft(at *kernel.Snapshot, request wire.ProposalRequest) (d Draft, err error) {
	if request, err = normalizeRequest(request); err != nil {
		return Draft{}, err
	}
	d.Texts, d.Edition = textsOf(request), finding.Edition
	d.Addressee, d.Action = AddresseeOf(request)
	if d.Request, err = digestOf(request); err != nil {
		return Draft{}, refusal.New(refusal.Malformed, "A document is not JSON: %v.", err)
	}
	if request.Changes = at.Catalog.Pin(request.Changes); request.Changes == nil {
		request.Changes = []registry.Change{} // It is stored as a list, and not as null.
	}
	if d.Digest, err = digestOf(request); err != nil {
		return Draft{}, err
	}
	changes, err := json.Marshal(request.Changes)
	if err != nil {
		return Draft{}, err
	}
	d.changesJSON, d.Size = string(changes), len(changes)
	d.Planned = at.PlanChanges(request.Changes, d.Addressee)
	d.touched = documentsOf(d.Changes, d.Plan)
	return d, nil
}

// documentsOf names what some changes touch, as "kind/name".
func documentsOf(changes []registry.Change, plan *registry.Plan) []string {
	var documents []string
	for _, change := range plan.Documents {
		documents = append(documents, change.String())
	}
	if !plan.Blocked() {
		return documents
	}
	// What cannot be read is in no plan's documents, but it is in its findings.
	named := map[string]bool{}
	for _, ref := range registry.Refs(changes) {
		named[ref.String()] = ref.Kind.CheckName(ref.Name) == nil
	}
	for _, f := range plan.Findings {
		documents = append(documents, f.Document)
	}
	documents = slices.DeleteFunc(documents, func(ref string) bool { return !named[ref] })
	slices.Sort(documents)
	return slices.Compact(documents)
}

// Adopt makes a draft, which was planned at this snapshot, the next one of the proposal.
func (p *Proposal) Adopt(at *kernel.Snapshot, next Draft, now time.Time) {
	next.Number = p.Number + 1
	p.Draft, p.ChangesJSON, p.PinnedFiles, p.Documents, p.UpdatedAt = next.Draft, next.changesJSON, next.PinnedFiles, next.touched, now
	p.Frozen = next.frozen
	p.Evaluate(at, next.Planned)
	p.Modules = p.RequiredModules()
}
