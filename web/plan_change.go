package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"countersign/compatibility"
	"countersign/internal/document"
	"countersign/internal/fieldpath"
	"countersign/internal/finding"
	"countersign/internal/textcut"
	"countersign/internal/wire"
	"countersign/registry"
)

// changeView is the change of one document.
type changeView struct {
	registry.DocumentChange
	Doc       string
	Sentences []sentence
	Rows      []*diffRow
	// Unchanged counts the fields that Rows leaves out.
	Unchanged int
	// Findings are those that belong to no row.
	Findings []finding.Finding
	Text     []diffLine
	Open     bool
	// These count its findings, and the guards that it loosens.
	Errors, Hazards, Weakens int

	stake stake
	// sources are the modules whose data it reads, and objects are an object before and after the change.
	sources []string
	objects []*document.Object
	// newEvent is the document, if it is an event that the change creates.
	newEvent *document.Event
}

// sentence tells of one difference, and has the paths of the field that it is about.
type sentence struct {
	Text  string
	paths []string
}

func newChangeView(change registry.DocumentChange, present, planned *registry.Catalog) *changeView {
	c := &changeView{DocumentChange: change, Text: textDiff(yamlOf(change.Before), yamlOf(change.After))}
	before, _ := document.Decode(change.Before)
	after, _ := document.Decode(change.After)
	c.describe(before, after, cmp.Or(planned, present))
	if change.Kind == document.KindEvent {
		c.Rows, c.Unchanged = schemaRows(change, schemaOf(change.Before, present), schemaOf(change.After, planned))
	}
	if change.Action == registry.Update {
		for _, difference := range change.SchemaDiff {
			c.Sentences = append(c.Sentences, schemaSentence(difference))
		}
	}
	for _, difference := range change.Diff {
		if difference.Path == "" {
			continue
		}
		row := &diffRow{Kind: string(difference.Kind), Path: difference.Path, Setting: true, Notes: []string{difference.Summary}}
		// The summary has only the start of a long text.
		if was, is := wire.Text(difference.Before), wire.Text(difference.After); difference.Kind == document.Changed && (row.Path == "doc" || strings.HasSuffix(row.Path, ".doc")) {
			row.Texts = textDiff(endLine(was), endLine(is))
		}
		c.Rows = append(c.Rows, row)
		// Who will sign for a new module, and what a new subscription or register takes in, is the point of it.
		if change.Action == registry.Update || change.Kind != document.KindEvent && change.Kind != document.KindObject && difference.Path != "doc" && difference.Path != "module" {
			c.Sentences = append(c.Sentences, sentence{difference.Summary, []string{difference.Path}})
		}
	}
	return c
}

// describe notes what the page needs to know of the document before and after the change. Either may be nil.
func (c *changeView) describe(before, after document.Document, catalog *registry.Catalog) {
	for _, doc := range []document.Document{before, after} {
		if object, ok := doc.(*document.Object); ok {
			c.objects = append(c.objects, object)
		}
		for _, ref := range sourcesIn(doc) {
			if source := catalog.Document(ref); source != nil {
				c.sources = append(c.sources, source.Owner())
			}
		}
	}
	if c.Action != registry.Create || after == nil {
		return
	}
	c.Doc = after.Description()
	if event, ok := after.(*document.Event); ok {
		c.newEvent = event
		personal := "No field is marked as personal."
		if len(event.Personal) > 0 {
			personal = "These fields are personal: " + strings.Join(event.Personal, ", ") + "."
		}
		c.Sentences = []sentence{{Text: fmt.Sprintf("Its compatibility level is %s. %s", event.Level(), promiseOf(event.Level()))}, {Text: personal}}
	}
}

// sourcesIn lists the events and objects whose data a document takes.
func sourcesIn(doc document.Document) (refs []document.Ref) {
	switch doc := doc.(type) {
	case *document.Subscription:
		return []document.Ref{doc.Source()}
	case *document.Register:
		return []document.Ref{{Kind: document.KindEvent, Name: doc.Event}}
	case *document.Object:
		for _, feed := range doc.Feeds {
			refs = append(refs, document.Ref{Kind: document.KindEvent, Name: feed.Event})
		}
	}
	return refs
}

// longestQuote is how much of a description a sentence quotes. The diff has all of it.
const longestQuote = 160

func schemaSentence(difference compatibility.Change) sentence {
	s := sentence{Text: difference.Summary, paths: []string{difference.Path}}
	switch difference.Kind {
	case "renamed":
		s.paths = append(s.paths, difference.Before)
	case "doc":
		s.Text += fmt.Sprintf(" It was “%s”, and becomes “%s”.", textcut.Characters(difference.Before, longestQuote), textcut.Characters(difference.After, longestQuote))
	}
	return s
}

// Shown and More split the sentences into the first few and the rest.
func (c *changeView) Shown() []sentence { return c.Sentences[:min(len(c.Sentences), openSentences)] }
func (c *changeView) More() []sentence  { return c.Sentences[len(c.Shown()):] }

// place puts a finding on the line that is nearest to its path.
func (c *changeView) place(f finding.Finding) {
	var nearest *diffRow
	for _, row := range c.Rows {
		if row.Path == f.Path || row.Former != "" && row.Former == f.Path {
			nearest = row
			break
		}
		if fieldpath.Below(f.Path, row.Path) && (nearest == nil || len(row.Path) > len(nearest.Path)) {
			nearest = row
		}
	}
	if nearest == nil {
		c.Findings = append(c.Findings, f)
	} else {
		nearest.Findings = append(nearest.Findings, f)
	}
	switch f.Severity {
	case finding.Error:
		c.Errors++
	case finding.Hazard:
		c.Hazards++
	}
}

// Gist is the line that stands for a folded document.
func (c *changeView) Gist() string {
	gist := c.Doc
	if gist == "" && len(c.Sentences) > 0 && c.Action == registry.Update {
		if gist = c.Sentences[0].Text; len(c.Sentences) > 1 {
			gist += fmt.Sprintf(" And %d more.", len(c.Sentences)-1)
		}
	}
	if event := c.newEvent; event != nil {
		fields := slices.DeleteFunc(slices.Clone(c.Rows), func(row *diffRow) bool { return row.Setting })
		gist = fmt.Sprintf("%s (%d personal), %s. %s", count(len(fields), "field"), len(event.Personal), event.Level(), gist)
	}
	return textcut.Characters(gist, longestQuote)
}
