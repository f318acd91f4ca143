package registry

import (
	"maps"
	"slices"

	"countersign/compatibility"
	"countersign/internal/document"
	"countersign/internal/finding"
)

// planner is a plan in the making. Its catalog `after` is its own until it finishes.
type planner struct {
	*Plan
	people People
	// keysRead holds what the plan has read of both catalogs.
	keysRead keySet

	edits   []*edit
	edited  map[document.Ref]*edit
	reasons map[string][]string
}

// edit is a change that has been read, and that does change something.
type edit struct {
	Change
	ref document.Ref
	// owner is the module that the change names, which is known even of a document that is broken.
	owner string
	// former is the name's last entry, if it has one. Before is its document unless that is deleted.
	former        *Entry
	before, after document.Document
	// broken says that the document, or its schema, cannot be read. What uses it is then not checked.
	broken bool

	versioning    progress
	schemaDiff    []compatibility.Change
	schemaVersion int
	// earlier are the versions that EarlierSchemas have become.
	earlier []SchemaVersion
	// historyDiff is what becomes of schema versions other than the new one.
	historyDiff []document.Change
}

func (e *edit) deletes() bool { return e.Delete != nil }

func newPlanner(c *Catalog, people People) *planner {
	keysRead := keySet{}
	after := c.traced(keysRead, nil)
	after.revision++
	return &planner{
		Plan: &Plan{
			Revision: c.revision, before: c.traced(keysRead, nil), after: after, delta: Delta{Revision: after.revision},
			Documents: []DocumentChange{}, Tables: []TableChange{}, Registers: []RegisterChange{},
		},
		people: people, keysRead: keysRead, edited: map[document.Ref]*edit{}, reasons: map[string][]string{},
	}
}

func (p *planner) offline() bool { return p.people == nil }

func (p *planner) report(doc string, findings ...finding.Finding) {
	p.Findings = append(p.Findings, finding.In(doc, findings)...)
}

// stage writes the documents into the next catalog, where they are then checked against each other.
func (p *planner) stage() {
	for _, e := range p.edits {
		entry := &Entry{Document: e.after, Version: versionOf(e.former) + 1, Revision: p.after.revision, Deleted: e.Import.AllDeleted()}
		if e.deletes() {
			entry.Document, entry.Deleted = e.former.Document, true
		}
		if entry.Document == nil {
			continue
		}
		if e.former != nil {
			entry.Schemas, entry.retirements = e.former.Schemas, e.former.retirements
		}
		p.after.put(entry)
		p.delta.Documents = append(p.delta.Documents, DocumentRow{
			Kind: e.ref.Kind, Name: e.ref.Name, Version: entry.Version, Revision: entry.Revision,
			Deleted: entry.Deleted, JSON: string(marshal(entry.Document)),
		})
	}
}

// checkAll checks the changed documents, and those that the changes reach.
func (p *planner) checkAll() {
	reached := map[document.Ref]bool{}
	for _, e := range p.edits {
		reached[e.ref] = true
		for _, ref := range p.downstream(e) {
			reached[ref] = true
		}
	}
	for _, ref := range slices.SortedFunc(maps.Keys(reached), compareRefs) {
		p.report(ref.String(), p.check(ref)...)
	}
}

// downstream lists the documents whose checks or layouts can come out differently after an edit.
func (p *planner) downstream(e *edit) []document.Ref {
	if e.ref.Kind == document.KindModule || e.broken {
		return nil
	}
	var reached []document.Document
	if !e.deletes() {
		reached = p.after.Dependents(e.ref)
	}
	for _, doc := range []document.Document{e.before, e.after} {
		switch doc := doc.(type) {
		case *document.Event:
			// An event that comes to share a topic takes the right to feed a table from the one that had it alone.
			if neighbours := p.before.EventsOn(doc.TopicName()); len(neighbours) == 1 && neighbours[0].Ref() != e.ref {
				reached = append(reached, p.after.Dependents(neighbours[0].Ref())...)
			}
		case *document.Object:
			// A register is sorted by the keys of the objects that its event feeds.
			for _, feed := range doc.Feeds {
				for _, r := range p.after.RegistersOf(feed.Event) {
					reached = append(reached, r)
				}
			}
		case *document.Register:
			// A table's job may read the registers of its events.
			for _, object := range dependents[*document.Object](p.after, eventRef(doc.Event)) {
				reached = append(reached, object)
			}
		}
	}
	var refs []document.Ref
	for _, doc := range reached {
		if doc.Ref().Kind != document.KindEvent {
			refs = append(refs, doc.Ref())
		}
	}
	return refs
}

func (p *planner) check(ref document.Ref) []finding.Finding {
	e, doc := p.edited[ref], p.after.Document(ref)
	if e != nil && e.Import.AllDeleted() {
		doc = e.after // It still takes its subject, and needs an owner.
	}
	switch {
	case e != nil && e.deletes():
		return p.checkDeletion(e)
	case doc == nil || e != nil && e.after == nil:
		return nil
	}
	var findings []finding.Finding
	if e != nil {
		findings = p.checkModuleNames(doc)
	}
	if p.usesBroken(doc) {
		return findings
	}
	if refused := p.checkTakesAvro(doc); refused != nil {
		return append(findings, refused...)
	}
	switch doc := doc.(type) {
	case *document.Module:
		findings = append(findings, p.checkApprovers(doc)...)
	case *document.Event:
		findings = append(findings, p.checkEvent(e, doc)...)
	case *document.Subscription:
		findings = append(findings, p.checkSubscription(doc)...)
	case *document.Object:
		findings = append(findings, p.planTable(doc)...)
	case *document.Register:
		findings = append(findings, p.planRegister(doc)...)
	}
	if e != nil && !e.broken && p.after.Document(ref) != nil {
		findings = slices.Concat(findings, p.checkDeprecations(e), p.checkNewTaker(e))
	}
	return findings
}

func (p *planner) usesBroken(doc document.Document) bool {
	return slices.ContainsFunc(targets(doc), func(target string) bool {
		ref, err := document.ParseRef(target)
		return err == nil && ref.Kind != document.KindModule && p.edited[ref] != nil && p.edited[ref].broken
	})
}

// newFindings drops the hazards and notes that were there before the plan. A warning that always fires gets ignored.
func newFindings(now, earlier []finding.Finding) []finding.Finding {
	return slices.DeleteFunc(now, func(f finding.Finding) bool {
		return f.Severity != finding.Error && slices.ContainsFunc(earlier, func(old finding.Finding) bool {
			return old.Rule == f.Rule && old.Path == f.Path && old.Message == f.Message
		})
	})
}

func (p *planner) finish() *Plan {
	p.Documents = slices.Grow(p.Documents, len(p.edits))
	for _, e := range p.edits {
		if e.after != nil || e.deletes() {
			p.Documents = append(p.Documents, p.describe(e))
		}
	}
	p.Findings = finding.Settle(p.Findings)
	p.Approvers = []Approver{}
	for _, module := range slices.Sorted(maps.Keys(p.reasons)) {
		p.Approvers = append(p.Approvers, Approver{Module: module, Reasons: p.reasons[module]})
	}
	p.Routine = p.routine()
	p.applied = p.edits
	p.endTrace()
	return p.Plan
}

func (p *planner) describe(e *edit) DocumentChange {
	change := DocumentChange{
		Ref: e.ref, Module: e.owner, Action: Update, Base: versionOf(e.former), Version: versionOf(e.former) + 1,
		Breaking: e.Breaking, Diff: append(append([]document.Change{}, document.Diff(e.before, e.after)...), e.historyDiff...),
		SchemaDiff: e.schemaDiff, SchemaVersion: e.schemaVersion,
	}
	change.Diff = append(change.Diff, detailChanges(e)...)
	if e.movesRetirement() {
		change.RetireBefore = e.RetireBefore
	}
	if e.before == nil {
		change.Action = Create
	} else {
		change.Before = marshal(e.before)
	}
	if e.deletes() {
		change.Action = Delete
	} else {
		change.After = marshal(e.after)
	}
	for _, catalog := range []*Catalog{p.after, p.before} {
		for _, receiver := range catalog.receivers(e.ref, "") {
			if !slices.ContainsFunc(change.Receivers, receiver.same) {
				change.Receivers = append(change.Receivers, receiver)
			}
		}
	}
	return change
}

func (p *planner) routine() bool {
	if slices.ContainsFunc(p.Findings, func(f finding.Finding) bool { return f.Severity != finding.Note }) ||
		slices.ContainsFunc(p.Tables, func(t TableChange) bool { return t.Rebuild }) {
		return false
	}
	return len(p.edits) > 0 && len(p.delta.SchemaVersions)+len(p.delta.Claims) == 0 && !slices.ContainsFunc(p.edits, func(e *edit) bool {
		return e.before == nil || e.after == nil || !document.Equal(reserved(e.before), reserved(e.after))
	})
}

// reserved returns a document without its routine settings.
func reserved(doc document.Document) document.Document {
	switch doc := doc.(type) {
	case *document.Object:
		if doc.Table != nil {
			object, table := *doc, *doc.Table
			table.Buckets, table.CompactEvery = 0, 0
			object.Table = &table
			return &object
		}
	case *document.Register:
		unsorted := *doc
		unsorted.Sort = nil
		return &unsorted
	}
	return doc
}
