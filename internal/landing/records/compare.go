package records

import (
	"cmp"
	"fmt"
	"slices"

	"countersign/internal/avro"
)

// comparison asks whether two schemas give the same bytes the same meaning.
type comparison struct {
	// strict also counts it as a difference when the written schema merely lacks a logical type.
	strict bool
	seen   map[[2]*avro.Schema]bool
}

// differ describes the first difference, or returns "".
func (c *comparison) differ(path string, written, approved *avro.Schema) string {
	pair := [2]*avro.Schema{written, approved}
	if c.seen[pair] {
		return ""
	}
	c.seen[pair] = true
	place := cmp.Or(path, "the record")
	sameLogical := written.Logical == approved.Logical && written.Precision == approved.Precision && written.Scale == approved.Scale
	switch {
	case written.Kind != approved.Kind || written.Size != approved.Size || len(written.Branches) != len(approved.Branches),
		!sameLogical && (c.strict || written.Logical != ""):
		return fmt.Sprintf("%s is %s and not %s", place, written, approved)
	case written.Name != approved.Name:
		return fmt.Sprintf("%s is named %s and not %s", place, written.Name, approved.Name)
	case !slices.Equal(written.Symbols, approved.Symbols):
		return fmt.Sprintf("%s has other symbols, or another order of them", place)
	case written.Element != nil:
		return c.differ(avro.JoinPath(path, written.ElementStep()), written.Element, approved.Element)
	}
	for i, branch := range written.Branches {
		if difference := c.differ(path, branch, approved.Branches[i]); difference != "" {
			return difference
		}
	}
	return c.differInFields(path, written.Fields, approved.Fields)
}

func (c *comparison) differInFields(path string, written, approved []*avro.Field) string {
	for i, f := range written {
		at := avro.JoinPath(path, f.Name)
		switch {
		case i >= len(approved):
			return fmt.Sprintf("it has the field %s too", at)
		case f.Name != approved[i].Name:
			return fmt.Sprintf("it has %s in the place of %s", at, approved[i].Name)
		}
		if difference := c.differ(at, f.Type, approved[i].Type); difference != "" {
			return difference
		}
	}
	if len(written) < len(approved) {
		return fmt.Sprintf("it lacks the field %s", avro.JoinPath(path, approved[len(written)].Name))
	}
	return ""
}
