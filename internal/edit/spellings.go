package edit

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"countersign/internal/avro"
	"countersign/internal/document"
	"countersign/internal/jsontree"
	"countersign/registry"
)

// expandAllTypes returns the changes with each short type in their Avro schemas, such as date or decimal(10,2), spelled as Avro spells it.
// These are the spellings that an edit's `type` takes. A name stays as it is if the schema, or one that it refers to, has a type of that name.
func expandAllTypes(catalog *registry.Catalog, changes []registry.Change) []registry.Change {
	l := lenders{catalog: catalog, changes: changes, lent: map[string]map[string]bool{}}
	return withDocuments(changes, func(change registry.Change) json.RawMessage { return expandTypes(change.Document, l.lends) })
}

// ExpandOwnTypes spells out the short types of a document whose catalog is unknown. It leaves any name that another event could define.
func ExpandOwnTypes(raw json.RawMessage) json.RawMessage {
	return expandTypes(raw, func(_, name string) bool { return name == "date" || name == "timestamp" || name == "uuid" })
}

// expandTypes spells out the short types of one document. Lends reports whether an event has a type of some name to lend.
func expandTypes(raw json.RawMessage, lends func(event, name string) bool) json.RawMessage {
	tree := jsontree.ParseLenient(raw)
	schema := schemaIn(tree)
	short := shortTypesIn(schema)
	if len(short) == 0 {
		return raw
	}
	// Writing the tree again could hide a fault in the text, which the plan has to report.
	if doc, _ := document.Decode(raw); doc == nil {
		return raw
	}
	own, events := definedNames(schema), referredEvents(tree)
	short = slices.DeleteFunc(short, func(t *jsontree.Node) bool {
		name := typeName(t)
		return own[name] || slices.ContainsFunc(events, func(event string) bool { return lends(event, name) })
	})
	if len(short) == 0 {
		return raw
	}
	for _, t := range short {
		expand(t)
	}
	return tree.JSON()
}

// schemaIn returns an event's schema or a subscription's reader. One that is written as JSON in a string becomes a part of the tree.
func schemaIn(doc *jsontree.Node) *jsontree.Node {
	if !holdsAvro(doc) {
		return nil
	}
	schema := doc.Get("schema")
	if schema == nil {
		schema = doc.Get("reader")
	}
	if schema != nil {
		schema.Assign(unquoted(schema))
	}
	return schema
}

// typeName returns the name in a type that is written as "date" or as {"type": "date"}.
func typeName(t *jsontree.Node) string {
	if t.IsMapping() {
		return t.Get("type").Text()
	}
	return t.Text()
}

func shortTypesIn(schema *jsontree.Node) (short []*jsontree.Node) {
	walkTypes(schema, "", func(t *jsontree.Node, _ string) {
		if spelledOut(typeName(t)) != nil && t.Get("logicalType") == nil {
			short = append(short, t)
		}
	})
	return short
}

// expand spells out a short type in place, and keeps any other keys that stand beside its name.
func expand(t *jsontree.Node) {
	full := spelledOut(typeName(t))
	for _, member := range t.All() {
		if full.Get(member.Key) == nil {
			full.Set(member.Key, member)
		}
	}
	t.Assign(full)
}

// definedNames has the names, without their namespaces, of the types that a schema defines.
func definedNames(schema *jsontree.Node) map[string]bool {
	names := map[string]bool{}
	for name := range definitionsIn(schema) {
		names[(&avro.Schema{Name: name}).ShortName()] = true
	}
	return names
}

// referredEvents names the events whose types a document's schema may use: an event's references, or a subscription's event.
func referredEvents(doc *jsontree.Node) (events []string) {
	for _, reference := range doc.Get("references").All() {
		events = append(events, strings.TrimSpace(reference.Get("event").Text()))
	}
	if event := doc.Get("event").Text(); event != "" {
		events = append(events, strings.TrimSpace(event))
	}
	return events
}

// lenders finds the types that events can lend, in the catalog or as some changes would have them.
type lenders struct {
	catalog *registry.Catalog
	changes []registry.Change
	// proposed indexes the changes, and lent has the names of each event's types. Both are filled when they are first needed.
	proposed map[string]*registry.Change
	lent     map[string]map[string]bool
}

func (l *lenders) lends(event, name string) bool { return l.namesOf(event)[name] }

// namesOf has the short spellings that name a type in any version of an event, or of one that it refers to.
func (l *lenders) namesOf(event string) map[string]bool {
	if names, known := l.lent[event]; known {
		return names
	}
	if l.proposed == nil {
		_, l.proposed = ByName(l.changes)
	}
	names := map[string]bool{}
	l.lent[event] = names // This ends a circle of references.
	ref := document.Ref{Kind: document.KindEvent, Name: event}
	var further []string
	note := func(schema *jsontree.Node) {
		for name := range definedNames(schema) {
			if spelledOut(name) != nil {
				names[name] = true
			}
		}
	}
	if change := l.proposed[ref.String()]; change != nil {
		tree := jsontree.ParseLenient(change.Document)
		note(schemaIn(tree))
		further = referredEvents(tree)
	}
	if entry := l.catalog.Entry(ref); entry != nil {
		for _, version := range entry.Schemas {
			note(jsontree.ParseLenient([]byte(version.Text())))
			for _, reference := range version.References {
				further = append(further, reference.Event)
			}
		}
	}
	for _, other := range further {
		maps.Copy(names, l.namesOf(other))
	}
	return names
}
