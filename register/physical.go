package register

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"countersign/internal/avro"
	"countersign/internal/document"
	"countersign/internal/finding"
)

var ruleSort = finding.Define("register-sort", finding.Error,
	"A register's sort names a field twice, or one that does not have a single plain value in each row.")

var ruleSortedAsStored = finding.Define("register-sorted-as-stored", finding.Note,
	"A register is sorted by a column that Iceberg has no type for, so its files are in the order of the stored text or bytes, and not of the values.")

const day = 24 * time.Hour

func (d *derivation) choosePartition() {
	p := Partition{Column: d.layout.Time, Transform: d.doc.Partition, Reason: "The document asks for it."}
	retention := time.Duration(d.doc.Retention)
	switch {
	case p.Transform != "":
	case d.doc.Retention == document.Forever || retention > 90*day:
		p.Transform, p.Reason = "month", "Rows are kept for more than 90 days, and months keep the files few and large."
	default:
		p.Transform, p.Reason = "day", "Rows are kept for 90 days or less, and a day's files expire whole."
	}
	d.layout.Partition = p
}

func (d *derivation) chooseSort(fed []*document.Object) {
	if len(d.doc.Sort) > 0 {
		d.layout.Sort = Choice{Columns: d.askedSort(), Reason: "The document asks for this order."}
		return
	}
	var columns, objects []string
	for _, object := range fed {
		keys := d.keyColumns(object)
		if len(keys) > 0 {
			objects = append(objects, object.Name)
		}
		for _, key := range keys {
			if !slices.Contains(columns, key) && key != d.layout.Time {
				columns = append(columns, key)
			}
		}
	}
	reason := "The event gives no object a key to sort by, so rows are in order of time."
	if len(columns) > 0 {
		reason = fmt.Sprintf("By the keys of the objects that the event feeds (%s), then by time: one object's history lies together.", list(objects))
	}
	d.layout.Sort = Choice{Columns: append(columns, d.layout.Time), Reason: reason}
}

func (d *derivation) askedSort() []string {
	var columns []string
	for _, name := range d.doc.Sort {
		path := d.known("sort", name)
		switch {
		case path == nil:
		case path.retired():
			d.blameEvent(ruleUnknownField.At("sort",
				fmt.Sprintf("%s no longer has %s, which %s is sorted by.", d.event.Name, name, d.doc.Name),
				"Take it out of the register's `sort` in the same proposal."))
		case path.Repeated() || path.Column().Type.Nested():
			d.raise(ruleSort.At("sort",
				fmt.Sprintf("%s does not have one plain value in each row, so rows cannot be sorted by it.", name),
				"Sort by a field that is no record, array, map or union, and lies in no array or map."))
		case slices.Contains(columns, path.String()):
			d.raise(ruleSort.At("sort", fmt.Sprintf("%s is named twice.", name), "Name it once."))
		default:
			d.checkSortOrder(path)
			columns = append(columns, path.String())
		}
	}
	return columns
}

// checkSortOrder says so if the order of a column's stored form, which files must keep for engines, is not that of its values.
func (d *derivation) checkSortOrder(path Path) {
	c := path.Column()
	var logical avro.Logical
	if place, err := d.meaning.Schema.Lookup(path.String()); err == nil {
		logical = place.Type.Logical
	}
	if c.isDecimalText() || logical == avro.Decimal && c.Type == String || logical == avro.BigDecimal || logical == avro.Duration {
		d.raise(ruleSortedAsStored.At("sort",
			fmt.Sprintf("%s is stored as %s, so files are in that order, in which 10 may come before 9. Scans compare its real values, and skip nothing by it.", path, c.Type),
			"Sort by another column."))
	}
}

// keyColumns lists the columns that the event sets an object's key from. Personal ones are
// left out: the place of a row among its neighbours would hint at a value that was erased.
func (d *derivation) keyColumns(object *document.Object) []string {
	var columns []string
	for _, feed := range object.Feeds {
		if feed.Event != d.event.Name {
			continue
		}
		for _, key := range object.Key {
			path := d.layout.Find(feed.Set[key].Field)
			if path != nil && !path.retired() && !path.Repeated() && !path.Column().Type.Nested() && !path.Column().Personal {
				columns = append(columns, path.String())
			}
		}
	}
	return columns
}

// Row groups aim at this many values, so that a wide event needs no more memory than a narrow one.
const (
	valuesInGroup = 1 << 22
	mostGroupRows = 1 << 17
	fewGroupRows  = 1 << 12
)

func (d *derivation) chooseEncodings() {
	l := d.layout
	l.Dictionary = Choice{Columns: []string{}, Reason: "Text other than the id tends to repeat. A file in which it does not gets plain values."}
	l.Bloom = Choice{Columns: []string{l.ID}, Reason: "Ids are scattered, so a minimum and a maximum cannot rule out a row group when one occurrence is looked up."}
	if l.IDForm != "" && l.ID == "" {
		l.Bloom = Choice{Columns: []string{}, Reason: "The id is derived and is not stored, so no column looks up one occurrence."}
	}
	leaves := 0
	for path := range l.Paths() {
		if !path.Column().Type.Nested() {
			leaves++
		}
		if path.Column().Type == String && path.String() != l.ID {
			l.Dictionary.Columns = append(l.Dictionary.Columns, path.String())
		}
	}
	rows := mostGroupRows
	for rows > fewGroupRows && rows*leaves > valuesInGroup {
		rows /= 2
	}
	l.RowGroup = RowGroup{Rows: rows, Reason: fmt.Sprintf("With %d columns, large enough to compress well and small enough to skip.", leaves)}
}

func list(names []string) string { return strings.Join(names, ", ") }
