package edit

import (
	"bytes"
	"encoding/json"
	"slices"

	"countersign/internal/document"
	"countersign/registry"
)

// Complete returns changes as they arrive with what their author may leave out: short types are spelled in full, and each
// reference has a version. It is never for a stored draft, since the ledger has that as it was spelled.
func Complete(catalog *registry.Catalog, changes []registry.Change) []registry.Change {
	return pinReferences(catalog, expandAllTypes(catalog, changes))
}

// pinReferences gives each reference without a version the one that its event will have once the changes are applied.
// People then sign that number, whatever becomes of the other event while they decide.
func pinReferences(catalog *registry.Catalog, changes []registry.Change) []registry.Change {
	var after *registry.Catalog
	return withDocuments(changes, func(change registry.Change) json.RawMessage {
		event := eventWithLooseReference(change)
		if event == nil {
			return change.Document
		}
		if after == nil {
			after = catalog.Plan(changes, nil).After()
		}
		for j, reference := range event.References {
			if reference.Version != 0 {
				continue
			}
			event.References[j].Version = 1 // An event that does not exist yet will start with this version.
			if entry := after.Entry(document.Ref{Kind: document.KindEvent, Name: reference.Event}); entry != nil && entry.Current() != nil {
				event.References[j].Version = entry.Current().Version
			}
		}
		return treeOf(event).JSON()
	})
}

// withDocuments gives each change the document that a function returns. A request can have half a million changes,
// so it copies them only if a document differs, and otherwise returns the same slice.
func withDocuments(changes []registry.Change, documentOf func(registry.Change) json.RawMessage) []registry.Change {
	result, copied := slices.Clip(changes), false
	for i, change := range changes {
		rewritten := documentOf(change)
		if bytes.Equal(rewritten, change.Document) {
			continue
		}
		if !copied {
			result, copied = slices.Clone(changes), true
		}
		result[i].Document = rewritten
	}
	return result
}

func eventWithLooseReference(change registry.Change) *document.Event {
	if !bytes.Contains(bytes.ToLower(change.Document), []byte("references")) {
		return nil
	}
	event := eventIn(change.Document)
	if event == nil || !slices.ContainsFunc(event.References, func(r document.Reference) bool { return r.Version == 0 }) {
		return nil
	}
	return event
}

// renewReferences pins again each reference to a schema version that the same changes were to create. Someone else's schema
// may have taken that number since.
func renewReferences(catalog *registry.Catalog, history History, changes, renewed []registry.Change) ([]registry.Change, error) {
	// firstNew has, for each event that the changes gave a new schema and that has moved, the number that the schema would have got.
	firstNew := map[string]int{}
	drafted := map[document.Ref]*document.Event{}
	for _, change := range changes {
		event := eventIn(change.Document)
		if event == nil {
			continue
		}
		if drafted[event.Ref()] = event; !Behind(catalog, change) {
			continue
		}
		base, err := history(event.Ref(), *change.Base)
		if err != nil {
			return nil, err
		}
		if was := eventIn(base); was == nil {
			firstNew[event.Name] = 1
		} else if was.Schema != event.Schema || !slices.Equal(was.References, event.References) {
			firstNew[event.Name] = versionWithSchemaOf(catalog, was) + 1
		}
	}
	for i, change := range renewed {
		event := eventIn(change.Document)
		if event == nil || drafted[event.Ref()] == nil {
			continue
		}
		for j, reference := range event.References {
			if first := firstNew[reference.Event]; first > 0 && reference.Version >= first && slices.Contains(drafted[event.Ref()].References, reference) {
				event.References[j].Version = 0
				renewed[i].Document = treeOf(event).JSON()
			}
		}
	}
	return pinReferences(catalog, renewed), nil
}

func eventIn(raw json.RawMessage) *document.Event {
	doc, _ := document.Decode(raw)
	event, _ := doc.(*document.Event)
	return event
}

// versionWithSchemaOf returns the newest schema version that has the schema of an earlier version of an event, or 0.
func versionWithSchemaOf(catalog *registry.Catalog, event *document.Event) (number int) {
	if schema, entry := SchemaOf(catalog, event), catalog.Entry(event.Ref()); schema != nil && entry != nil {
		identity := schema.Identity()
		for _, version := range entry.Schemas {
			if version.Identity == identity {
				number = version.Version
			}
		}
	}
	return number
}
