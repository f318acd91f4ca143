package registry

import (
	"fmt"
	"slices"

	"countersign/compatibility"
	"countersign/internal/avro"
	"countersign/internal/document"
	"countersign/internal/finding"
	"countersign/internal/formats"
)

var (
	ruleSourceUnknown = finding.Define("source-unknown", finding.Error,
		"A subscription or a register names an event, an object or a signal that does not exist.")
	ruleReadFieldMissing = finding.Define("subscribed-field-missing", finding.Error,
		"A subscription lists a field that its event or object does not have, or would no longer have.")
	ruleReadFieldRetyped = finding.Define("subscribed-field-retyped", finding.Hazard,
		"A field that a subscription lists changes to an unrelated type. The list holds no types, so the subscriber must judge.")
	ruleReadFieldWidened = finding.Define("subscribed-field-widened", finding.Note,
		"A field that a subscription lists can hold more than before, so the subscriber's program may need the new schema.")
)

func (p *planner) checkSubscription(sub *document.Subscription) []finding.Finding {
	source := sub.Source()
	if p.after.Document(source) == nil {
		return []finding.Finding{unknownSource(p.after, source)}
	}
	var published *avro.Schema
	if p.edited[source] != nil {
		_, published = p.before.Event(sub.Event)
	}
	findings := slices.DeleteFunc(checkReads(p.after, sub, published), func(f finding.Finding) bool {
		return f.Rule == ruleReadFieldMissing.ID && p.namesDroppedColumn(sub, f.Path)
	})
	if p.edited[sub.Ref()] != nil {
		for i := range findings {
			findings[i].Against, findings[i].FixedSchema = source.String(), nil
		}
		return append(findings, p.checkReadTypes(sub)...)
	}
	// The subscription is as it was, so the fault is in the change to its source.
	findings = append(newFindings(findings, checkReads(p.before, sub, nil)), p.checkReaderOnEarlier(sub)...)
	for i := range findings {
		findings[i].Document, findings[i].Against = source.String(), sub.Ref().String()
		if findings[i].Rule == ruleReadFieldMissing.ID { // The name was right, so a similar one is no help.
			findings[i].Fix = fmt.Sprintf("Keep the field, and list it under `deprecated` until %s has stopped reading it. Or change `fields` of the subscription %s in the same proposal.", sub.Module, sub.Name)
			if now := p.renamedTo(sub.Object, findings[i].Path); now != "" {
				findings[i].Fix = fmt.Sprintf("Write %s in its place in `fields` of the subscription %s, in the same proposal. The edit rename_field does that for you.", now, sub.Name)
			}
		}
	}
	return append(findings, p.checkReadTypes(sub)...)
}

// renamedTo returns the name that the plan gives to a field of an object. It is empty if the field is not renamed.
func (p *planner) renamedTo(name, field string) string {
	old, object := p.before.Object(name), p.after.Object(name)
	if old == nil || object == nil || object.Renames(old).After(field) == field {
		return ""
	}
	return object.Renames(old).After(field)
}

// namesDroppedColumn reports whether a subscription lists a personal field that left its object before this plan.
// The table's files still hold it, and listing it is how a module asks for them.
func (p *planner) namesDroppedColumn(sub *document.Subscription, field string) bool {
	object := p.before.Object(sub.Object)
	if object == nil || object.Field(field) != nil {
		return false
	}
	return slices.ContainsFunc(p.before.TableAccess(sub.Object, everyModule).Personal, func(column PersonalColumn) bool { return column.Field == field })
}

func unknownSource(c *Catalog, source document.Ref) finding.Finding {
	return ruleSourceUnknown.At(string(source.Kind), fmt.Sprintf("There is no %s %q.", source.Kind, source.Name),
		suggesting(c, source, fmt.Sprintf("Name an %s that exists, or propose it too.", source.Kind)))
}

// checkReads checks what a subscription declares. Published is the event's schema from before a change to it, or nil.
func checkReads(c *Catalog, sub *document.Subscription, published *avro.Schema) []finding.Finding {
	if object := c.Object(sub.Object); object != nil {
		return checkObjectReads(object, sub)
	}
	event, schema := c.EventInAnyFormat(sub.Event)
	if event == nil {
		return nil
	}
	var findings []finding.Finding
	for _, path := range sub.Fields {
		if err := schema.CheckPath(path); err != nil {
			f := missingField(sub, path)
			f.Fix = fixOf(err, f.Fix)
			findings = append(findings, f)
		}
	}
	if sub.Reader == "" {
		return findings
	}
	if event.Format != document.Avro {
		return append(findings, needsAvro("reader", event, "a `reader` schema", "List the fields that are read in `fields` instead."))
	}
	reader, err := c.reader(sub)
	if err != nil {
		return append(findings, schemaErrors("reader", err)...)
	}
	label := fmt.Sprintf("%s (subscription %s)", sub.Module, sub.Name)
	return append(findings, compatibility.CheckReaderSince(label, reader, published, formats.AvroOf(schema))...)
}

// reader parses a subscription's reader, which may use the types that its event refers to.
func (c *Catalog) reader(sub *document.Subscription) (*avro.Schema, error) {
	reader, err := avro.Parse(string(sub.Reader))
	if entry := c.Entry(sub.Source()); err != nil && entry != nil && entry.Current() != nil && len(entry.Current().referenced) > 0 && entry.Current().Format == document.Avro {
		model, err := entry.Current().parseBy(formats.Parse, string(sub.Reader))
		return formats.AvroOf(model), err
	}
	return reader, err
}

func checkObjectReads(object *document.Object, sub *document.Subscription) []finding.Finding {
	var findings []finding.Finding
	var fields, signals []string
	for _, field := range object.Fields {
		fields = append(fields, field.Name)
	}
	for _, signal := range object.Signals {
		signals = append(signals, signal.Name)
	}
	for _, name := range sub.Fields {
		if !slices.Contains(fields, name) {
			f := missingField(sub, name)
			f.Fix = didYouMean(document.Nearest(name, fields), f.Fix)
			findings = append(findings, f)
		}
	}
	if sub.Signal != "" && !slices.Contains(signals, sub.Signal) {
		findings = append(findings, ruleSourceUnknown.At("signal",
			fmt.Sprintf("%s waits for the signal %s (subscription %s), which %s does not have.", sub.Module, sub.Signal, sub.Name, object.Name),
			didYouMean(document.Nearest(sub.Signal, signals), "Keep or add that signal, or change the subscription in the same proposal.")))
	}
	return findings
}

func missingField(sub *document.Subscription, path string) finding.Finding {
	return ruleReadFieldMissing.At(path,
		fmt.Sprintf("%s reads %s (subscription %s), and %s would have no such field.", sub.Module, path, sub.Name, sub.Source().Name),
		fmt.Sprintf("List only fields that %s has, or give it this one in the same proposal.", sub.Source().Name))
}

// checkReadTypes compares the old and the new type of each field that a subscription goes on reading.
func (p *planner) checkReadTypes(sub *document.Subscription) []finding.Finding {
	old := lookup[*document.Subscription](p.before, document.KindSubscription, sub.Name)
	_, was := p.before.EventInAnyFormat(sub.Event)
	_, is := p.after.EventInAnyFormat(sub.Event)
	if old == nil || old.Event != sub.Event || was == nil || is == nil || p.edited[sub.Source()] == nil {
		return nil
	}
	var findings []finding.Finding
	types := formats.CompareTypes(was, is)
	for _, path := range sub.Fields {
		retyping := types.At(path)
		if retyping == nil {
			continue
		}
		rule := ruleReadFieldRetyped
		if retyping.Widened {
			rule = ruleReadFieldWidened
		}
		f := rule.At(path,
			fmt.Sprintf("%s reads %s (subscription %s), which changes from %s to %s.", sub.Module, path, sub.Name, retyping.Before, retyping.After),
			fmt.Sprintf("Have %s ready its program for the new type before producers send it.", sub.Module))
		f.Document, f.Against = sub.Source().String(), sub.Ref().String()
		findings = append(findings, f)
	}
	return findings
}
