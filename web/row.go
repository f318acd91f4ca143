package web

import (
	"errors"
	"slices"
	"strings"

	"countersign/internal/document"
	"countersign/internal/problem"
	"countersign/internal/service/rows"
	"countersign/internal/textcut"
	"countersign/internal/wire"
)

const shownChanges = 20

type rowView struct {
	*tableView
	// Typed are the parts of the key, as the address has them.
	Typed []string
	// Absent says that the commit has no such row. Trimmed is then the address of the key without its outer spaces, if it has any.
	Absent  bool
	Trimmed string
	Fields  []rowField
	// Since is what has become of the row, if the page compares it with the present.
	Since *rowSince
	Links []rowLink
	// History is nil if the table keeps no changes, or if HistoryTrouble says why they cannot be read.
	History        *rows.History
	HistoryTrouble string
	Changes        []rowChange

	key []string
}

type rowField struct {
	rows.Column
	Module string
	Value  cell
	// SetBy is nil unless one event's value stands in the field. FedBy are all the events that feed it.
	SetBy *wire.SetBy
	FedBy []document.Ref
}

// rowChange is what one commit did to the row. Each cell is a value before it, and that cell's Now the value after.
type rowChange struct {
	wire.RowChange
	Cells []cell
}

// row shows one row, with where its values came from, what it links to and how it has changed.
func (u *ui) row(v *visit) error {
	table, err := u.openTable(v)
	if err != nil {
		return err
	}
	r := &rowView{tableView: table, Typed: v.r.URL.Query()["key"]}
	for _, part := range r.Typed {
		r.key = append(r.key, fromTypable(part))
	}
	r.Newest = r.Address.Now().row(r.key)
	r.explain(v, u.readRow(v, r))
	return v.showFollowing("row", r.Title()+" · "+r.Address.Object, r)
}

// Title is the key, as a heading.
func (r *rowView) Title() string {
	if len(r.Typed) == 0 {
		return "A row"
	}
	return textcut.Characters(strings.Join(r.Typed, " · "), longestCell)
}

// Compared is the address of the page with the present values beside it.
func (r *rowView) Compared() string { return r.Address.Compared().row(r.key) }

func (u *ui) readRow(v *visit, r *rowView) error {
	if err := u.describe(v, r.tableView); err != nil {
		return err
	}
	if columns := r.KeyColumns(); len(columns) == len(r.Typed) {
		for i, column := range columns {
			r.key[i] = spelledOut(column, r.Typed[i])
		}
	}
	found, err := u.domains.Rows.Row(v.ctx, v.caller, r.Address.Object, wire.RowQuery{Key: r.key, TableVersion: r.commit, Explain: true})
	if _, absent := errors.AsType[*rows.NoRowError](err); absent {
		r.noteAbsence()
		u.readHistory(v, r)
	}
	if err != nil {
		return err
	}
	r.State = found.TableState
	r.listFields(found)
	if r.comparing() {
		r.Present = u.compareRow(v, r, found.Row)
	}
	r.Links = u.linksOf(v, r.tableView, found.Row)
	u.readHistory(v, r)
	return nil
}

func (r *rowView) noteAbsence() {
	r.Absent = true
	trimmed := make([]string, len(r.key))
	for i, part := range r.key {
		trimmed[i] = strings.TrimSpace(part)
	}
	if !slices.Equal(trimmed, r.key) {
		r.Trimmed = r.Address.row(trimmed)
	}
}

func (r *rowView) listFields(found *wire.TableRow) {
	// A deleted object keeps its last document, which still says who owned each field.
	object, _ := r.catalog.Entry(document.Ref{Kind: document.KindObject, Name: r.Address.Object}).Document.(*document.Object)
	for _, column := range r.Table.Columns {
		field := rowField{Column: column, Value: newCell(column, found.Row.Get(column.Name)).withLength(found.ListLengths[column.Name])}
		if setBy, known := found.SetBy[column.Name]; known {
			field.SetBy = &setBy
		}
		if object != nil && object.Field(column.Name) != nil {
			field.Module, field.FedBy = object.OwnerOf(object.Field(column.Name)), feedersOf(object, column.Name)
		}
		r.Fields = append(r.Fields, field)
	}
}

func (u *ui) compareRow(v *visit, r *rowView, then wire.Fields) *comparison {
	c, err := u.present(v, r.tableView)
	if err != nil {
		return troubleComparing(err)
	}
	now, err := u.domains.Rows.Lookup(v.ctx, v.caller, r.Address.Object, commitOf(c.State), [][]string{r.key})
	if err != nil {
		return troubleComparing(err)
	}
	r.Since = c.since(r.Table.Columns, then, now.Rows[0], newCell)
	for _, change := range r.Since.Changes {
		i := slices.IndexFunc(r.Fields, func(f rowField) bool { return f.Name == change.Field })
		r.Fields[i].Value = change
	}
	return c
}

// readHistory leaves the rest of the page standing if the changes cannot be read.
func (u *ui) readHistory(v *visit, r *rowView) {
	if !r.Table.HasChanges {
		return
	}
	history, err := u.domains.Rows.History(v.ctx, v.caller, r.Address.Object, r.key, shownChanges)
	if err != nil {
		r.HistoryTrouble = forReaders(problem.Explain(err).Message)
		return
	}
	r.History = history
	for _, item := range history.Items {
		r.Changes = append(r.Changes, rowChange{RowChange: item, Cells: r.changedCells(item)})
	}
}

// Full reports whether the page shows as many changes as it has room for.
func (r *rowView) Full() bool { return len(r.Changes) == shownChanges }

func (r *rowView) changedCells(change wire.RowChange) (cells []cell) {
	fields := change.After
	if fields == nil {
		fields = change.Before
	}
	for _, field := range fields {
		column := rows.Column{Name: field.Name}
		before, after := change.Before.Get(field.Name), change.After.Get(field.Name)
		if added := change.Added.Get(field.Name); added != nil {
			grown := shortCell(column, before)
			grown.Now = new(newCell(column, added))
			grown.Now.Added = true
			cells = append(cells, grown)
			continue
		}
		if slices.Contains(r.Table.Key, field.Name) || isNull(before) && isNull(after) || string(before) == string(after) {
			continue
		}
		changed := newCell(column, before)
		changed.Now = new(newCell(column, after))
		cells = append(cells, changed)
	}
	return cells
}
