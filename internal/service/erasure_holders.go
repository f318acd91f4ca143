package service

import (
	"context"
	"slices"
	"strings"

	"countersign/internal/document"
	"countersign/internal/ledger"
	"countersign/internal/store"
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
func (w *writer) holders(ctx context.Context, registers []store.Register, kind, subject string) (tables []HoldingTable, topics []HoldingTopic, _ error) {
	tables, topics = []HoldingTable{}, []HoldingTopic{}
	seen := map[string]bool{}
	for _, r := range registers {
		event, _ := w.catalog.Event(r.Layout.Event)
		for _, entry := range erasableOf(r.Layout, kind) {
			// Two registers of one event may well list the same.
			key := strings.Join(append([]string{event.Name, entry.Subject}, entry.Fields...), " ")
			if seen[key] {
				continue
			}
			seen[key] = true
			holding, err := w.holdingTables(ctx, statetables.Erasure{Event: event.Name, Subject: entry.Subject, Value: subject, Fields: entry.Fields})
			if err != nil {
				return nil, nil, err
			}
			tables = append(tables, holding...)
			i := slices.IndexFunc(topics, func(t HoldingTopic) bool { return t.Event == event.Name })
			if i < 0 {
				i, topics = len(topics), append(topics, HoldingTopic{Name: event.TopicName(), Event: event.Name})
			}
			topics[i].Fields = slices.Compact(slices.Sorted(slices.Values(slices.Concat(topics[i].Fields, entry.Fields))))
		}
	}
	return tables, topics, nil
}

// holdingTables goes by the tables as they are, and during a rebuild finds both.
func (w *writer) holdingTables(ctx context.Context, request statetables.Erasure) (tables []HoldingTable, _ error) {
	for _, dependent := range w.catalog.Dependents(document.Ref{Kind: document.KindEvent, Name: request.Event}) {
		ref := dependent.Ref()
		object := w.catalog.Bind(ref.Name)
		if ref.Kind != document.KindObject || object == nil {
			continue
		}
		live, err := liveTables(ctx, w.tx.Queries, ref.Name)
		if err != nil {
			return nil, err
		}
		for _, table := range live {
			if clearing, holds := statetables.Erase(table.layout, object, request); holds && table.Name == table.layout.Table {
				clearing.Statements = append([]string{}, clearing.Statements...)
				tables = append(tables, HoldingTable{Name: table.listedName(), Clearing: clearing})
			}
		}
	}
	return tables, nil
}

// dropCopies gives up what the server itself keeps of those places: pinned snapshots, and the signals about the person.
func (w *writer) dropCopies(ctx context.Context, registers []store.Register, tables []HoldingTable, subject string) error {
	var sources []string
	for _, r := range registers {
		sources = append(sources, registerSource+r.Layout.Name)
	}
	for _, table := range tables {
		object := objectOf(table.Name)
		sources = append(sources, tableSource+object)
		// An erased field that is not personal is in every signal's row, and the key need not say whose it is.
		inEveryRow := slices.ContainsFunc(w.catalog.Table(object).Columns, func(c statetables.Column) bool {
			return c.Role == statetables.RoleValue && !c.Personal && slices.Contains(table.Fields, c.Name)
		})
		if err := w.tx.EraseSignals(ctx, object, withoutNUL(subject), inEveryRow); err != nil {
			return err
		}
	}
	return w.tx.LosePinsOf(ctx, sources, ledger.LostToErasure, w.now)
}
