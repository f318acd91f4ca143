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
		if ref.Kind != document.KindObject {
			continue
		}
		object := w.catalog.Bind(ref.Name)
		if object == nil {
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

// leftovers adds the live tables that were fed the fields under an earlier layout, and still have those columns.
func (w *writer) leftovers(ctx context.Context, tables []HoldingTable, former *statetables.Layout, fed []statetables.Column) ([]HoldingTable, error) {
	live, err := liveTables(ctx, w.tx.Queries, former.Object)
	i := slices.IndexFunc(live, func(t liveTable) bool { return t.Name == former.Table })
	if i < 0 {
		return tables, err
	}
	name, fields := live[i].listedName(), []string(nil)
	for _, c := range fed {
		told := slices.ContainsFunc(tables, func(t HoldingTable) bool { return t.Name == name && slices.Contains(t.Fields, c.Name) })
		if !told && slices.ContainsFunc(live[i].Columns, func(now statetables.Column) bool { return now.ID == c.ID }) {
			fields = append(fields, c.Name)
		}
	}
	if len(fields) == 0 {
		return tables, nil
	}
	return append(tables, HoldingTable{Name: name, Clearing: statetables.Clearing{Fields: fields, Statements: []string{},
		Note: "A feed that has since changed set these fields, and rows keep its values. Clear the person's rows by hand, or remove the fields."}}), nil
}

// dropCopies gives up what the server itself keeps of those places: pinned snapshots, and the signals about the person.
// Both outlive a field, a feed and a table, so it goes by every layout that there has been.
func (w *writer) dropCopies(ctx context.Context, request statetables.Erasure, tables []HoldingTable) ([]HoldingTable, error) {
	layouts, err := w.tx.LayoutsFedBy(ctx, request.Event)
	if err != nil {
		return nil, err
	}
	// For each object that was fed, the fields that a signal may have without its key saying whose they are.
	unkeyed := map[string][]string{}
	for _, layout := range layouts {
		fed := layout.FedFrom(request.Event, request.Fields...)
		if len(fed) == 0 {
			continue
		}
		keyed := slices.ContainsFunc(layout.FedFrom(request.Event, request.Subject), func(c statetables.Column) bool { return c.Role == statetables.RoleKey })
		fields := unkeyed[layout.Object]
		for _, c := range fed {
			if c.Role == statetables.RoleKey && !keyed || c.Role == statetables.RoleValue && !c.Personal {
				fields = append(fields, c.Name)
			}
		}
		unkeyed[layout.Object] = fields
		if err := w.losePinsIn(ctx, layout); err != nil {
			return nil, err
		}
		if tables, err = w.leftovers(ctx, tables, layout, fed); err != nil {
			return nil, err
		}
	}
	for object, fields := range unkeyed {
		if err := w.tx.EraseSignals(ctx, object, withoutNUL(request.Value), fields); err != nil {
			return nil, err
		}
	}
	return tables, nil
}

// losePinsIn gives up the pins of one generation of a table.
func (w *writer) losePinsIn(ctx context.Context, layout *statetables.Layout) error {
	pins, err := w.tx.KeptPins(ctx, tableSource+layout.Object)
	for i := 0; i < len(pins) && err == nil; i++ {
		if pinnedOf(pins[i]).Generation == layout.Generation {
			err = w.tx.LosePin(ctx, pins[i], ledger.LostToErasure, w.now)
		}
	}
	return err
}

// forget gives up the copies of all that an erasure covers, and returns the tables with those that only an earlier layout tells of.
func (w *writer) forget(ctx context.Context, registers []store.Register, tables []HoldingTable, kind, subject string) (_ []HoldingTable, err error) {
	var sources []string
	for _, table := range tables {
		// An earlier generation may have had the same field under another name.
		sources = append(sources, tableSource+objectOf(table.Name))
	}
	for _, r := range registers {
		sources = append(sources, registerSource+r.Layout.Name)
		for _, entry := range erasableOf(r.Layout, kind) {
			request := statetables.Erasure{Event: r.Layout.Event, Subject: entry.Subject, Value: subject, Fields: entry.Fields}
			if tables, err = w.dropCopies(ctx, request, tables); err != nil {
				return nil, err
			}
		}
	}
	return tables, w.tx.LosePinsOf(ctx, sources, ledger.LostToErasure, w.now)
}
