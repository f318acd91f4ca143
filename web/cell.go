package web

import (
	"bytes"
	"cmp"
	"encoding/json"

	"countersign/internal/service/rows"
	"countersign/internal/textcut"
	"countersign/internal/wire"
)

const (
	// longestCell is how much of a value the board shows. A row's page has all of it.
	longestCell = 160
	// A list shows boardItems of its values on the board, and pageItems on a row's page.
	boardItems = 5
	pageItems  = 1000
)

// cell is one value of one field.
type cell struct {
	Field, Text  string
	Null, Number bool
	// Items are the first values of a list, and More counts the others. AtLeast says that the list may be longer still.
	Items   []string
	More    int64
	AtLeast bool
	// Added says that the items are those which a change has added to the list.
	Added bool
	// Now is the present value, if the page compares and that differs.
	Now *cell
}

func newCell(column rows.Column, value json.RawMessage) cell {
	c := cell{Field: column.Name, Null: isNull(value), Number: isNumber(column)}
	if !c.Null {
		c.Text = cellText(value)
	}
	var items []json.RawMessage
	if bytes.HasPrefix(value, []byte("[")) && json.Unmarshal(value, &items) == nil {
		for _, item := range items[:min(len(items), pageItems)] {
			c.Items = append(c.Items, cellText(item))
		}
		c.More, c.AtLeast = int64(len(items)-len(c.Items)), len(items) == wire.MaxListValues
	}
	return c
}

func cellText(value json.RawMessage) string { return cmp.Or(wire.Text(value), `""`) }

func shortCell(column rows.Column, value json.RawMessage) cell {
	c := newCell(column, value)
	if c.Items == nil {
		c.Text = textcut.Characters(c.Text, longestCell)
		return c
	}
	shown := min(len(c.Items), boardItems)
	c.Items, c.More = c.Items[:shown], c.More+int64(len(c.Items)-shown)
	for i, item := range c.Items {
		c.Items[i] = textcut.Characters(item, longestCell/boardItems)
	}
	return c
}

// withLength takes the length of a list that a reply has cut. That is 0 for any other value.
func (c cell) withLength(length int) cell {
	if c.AtLeast = false; length > 0 {
		c.More = int64(length - len(c.Items))
	}
	return c
}

// Fingerprint changes with the value, so that the script can highlight it.
func (c cell) Fingerprint() string { return fingerprint(c.Text) }
