// Package lineage remembers what the files of an object's state tables may hold.
//
// A layout describes a table as it is now, but the files have a longer memory. A
// dropped column keeps its values in every file that has not been rewritten, a
// column keeps what an earlier feed set, and a rebuild leaves the old table in the
// warehouse. So a lineage is folded from every layout that was ever approved. It
// is not stored, and is therefore just as complete for tables of earlier releases.
package lineage

import (
	"slices"

	"countersign/statetables"
)

// Lineage lists every column that an object's tables have had, oldest generation first. It is never changed.
type Lineage []Column

// Column is one column of one generation, as the last layout that had it describes it.
type Column struct {
	statetables.Column
	Generation int
	// Table is the physical name of that generation.
	Table string
	// Dropped says that a later layout of the same generation lacks the column.
	Dropped bool
	// Names are all the names that the column has had.
	Names []string
	// WasOpen says that some layout did not treat the column as personal.
	WasOpen bool
	Sources []Source
}

// Source is a path of an event that has fed a column.
type Source struct {
	statetables.Source
	// Former says that the last layout no longer feeds the column from this source. The path may since have been renamed, or reused.
	Former bool
	// FedPersonal says that the column was personal in the last layout that had this source.
	FedPersonal bool
}

// Field names the object's field that the column holds, or whose age it gives.
func (c Column) Field() string {
	if c.Of != "" {
		return c.Of
	}
	return c.Name
}

// With returns the lineage after one more layout was approved.
func (l Lineage) With(layout *statetables.Layout) Lineage {
	next := slices.Clone(l)
	places := map[int]int{}
	for i, c := range next {
		next[i].Sources = former(c.Sources)
		if c.Generation == layout.Generation {
			places[c.ID] = i
			next[i].Dropped = true
		}
	}
	for _, column := range layout.Columns {
		i, known := places[column.ID]
		if !known {
			i = len(next)
			next = append(next, Column{Generation: layout.Generation, Table: layout.Table})
		}
		next[i] = next[i].continuedAs(column, layout.Sources(column))
	}
	return next
}

func (c Column) continuedAs(column statetables.Column, sources []statetables.Source) Column {
	next := c
	next.Column, next.Dropped, next.Sources = column, false, nil
	next.WasOpen = c.WasOpen || !column.Personal
	if !slices.Contains(c.Names, column.Name) {
		next.Names = append(slices.Clip(c.Names), column.Name)
	}
	for _, source := range sources {
		next.Sources = append(next.Sources, Source{Source: source, FedPersonal: column.Personal})
	}
	for _, source := range c.Sources {
		if !slices.Contains(sources, source.Source) {
			next.Sources = append(next.Sources, source)
		}
	}
	return next
}

func former(sources []Source) []Source {
	marked := slices.Clone(sources)
	for i := range marked {
		marked[i].Former = true
	}
	return marked
}
