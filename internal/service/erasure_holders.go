package service

import (
	"slices"
	"strings"

	"countersign/internal/document"
	"countersign/internal/store"
	"countersign/registry"
	"countersign/statetables"
)

// HoldingTable is a state table that still holds erased fields, and how to clear it.
type HoldingTable struct {
	Name string `json:"name"`
	statetables.Clearing
}

// HoldingTopic is a Kafka topic whose records hold erased fields until its own retention drops them.
type HoldingTopic struct {
	Name   string   `json:"name"`
	Event  string   `json:"event"`
	Fields []string `json:"fields"`
}

// holders finds where else the fields are kept. Those places are run by others, so an erasure only tells of them.
func holders(catalog *registry.Catalog, registers []store.Register, kind, subject string) (tables []HoldingTable, topics []HoldingTopic) {
	tables, topics = []HoldingTable{}, []HoldingTopic{}
	seen := map[string]bool{}
	for _, r := range registers {
		event, _ := catalog.Event(r.Layout.Event)
		for _, entry := range erasableOf(r.Layout, kind) {
			// Two registers of one event may well list the same.
			key := strings.Join(append([]string{event.Name, entry.Subject}, entry.Fields...), " ")
			if seen[key] {
				continue
			}
			seen[key] = true
			tables = append(tables, holdingTables(catalog, statetables.Erasure{Event: event.Name, Subject: entry.Subject, Value: subject, Fields: entry.Fields})...)
			i := slices.IndexFunc(topics, func(t HoldingTopic) bool { return t.Event == event.Name })
			if i < 0 {
				i, topics = len(topics), append(topics, HoldingTopic{Name: event.TopicName(), Event: event.Name})
			}
			topics[i].Fields = slices.Compact(slices.Sorted(slices.Values(slices.Concat(topics[i].Fields, entry.Fields))))
		}
	}
	return tables, topics
}

func holdingTables(catalog *registry.Catalog, request statetables.Erasure) []HoldingTable {
	var tables []HoldingTable
	for _, dependent := range catalog.Dependents(document.Ref{Kind: document.KindEvent, Name: request.Event}) {
		ref := dependent.Ref()
		if ref.Kind != document.KindObject {
			continue
		}
		layout, object := catalog.Table(ref.Name), catalog.Bind(ref.Name)
		if layout == nil || object == nil {
			continue
		}
		if clearing, holds := statetables.Erase(layout, object, request); holds {
			clearing.Statements = append([]string{}, clearing.Statements...)
			tables = append(tables, HoldingTable{Name: ref.Name, Clearing: clearing})
		}
	}
	return tables
}
