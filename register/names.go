package register

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"countersign/internal/avro"
	"countersign/internal/finding"
)

var (
	ruleNameClash = finding.Define("register-name-clash", finding.Error,
		"A field takes a name that another column once had.")
	ruleOtherName = finding.Define("register-column-named-apart", finding.Note,
		"Two fields differ only in letter case, which query engines ignore, so the column of the later one gets an underscore after its name.")
)

// FieldName is the name of the column's field in the event's schema. It is empty for a column that the server fills.
func (c *Column) FieldName() string {
	if isSupplied(c) {
		return ""
	}
	return cmp.Or(c.Field, c.Name)
}

// OfField finds, among sibling columns, the one that takes a record's field of some name.
func OfField(siblings []*Column, name string) *Column {
	for _, c := range siblings {
		if c.FieldName() == name || slices.Contains(c.Formerly, name) {
			return c
		}
	}
	return nil
}

// checkFormerNames refuses a field whose name records use for another column too.
func (u *unfolding) checkFormerNames(path string, columns []*Column) {
	former, present := map[string]*Column{}, map[string]bool{}
	for _, c := range columns {
		if present[c.FieldName()] {
			u.blameEvent(ruleNameClash.At(avro.JoinPath(path, c.FieldName()),
				fmt.Sprintf("Two branches of a union are both called %s, with _ for the dots of their namespaces.", c.FieldName()), withoutRegister))
		}
		present[c.FieldName()] = true
		for _, name := range c.Formerly {
			former[name] = c
		}
	}
	for _, c := range columns {
		if other := former[c.FieldName()]; other != nil {
			u.blameEvent(ruleNameClash.At(avro.JoinPath(path, c.FieldName()),
				fmt.Sprintf("Earlier versions of the event use the name %s for what is now the column %s.", c.FieldName(), other.Name),
				"The register needs a name that the event has never used. "+replaceRegister))
		}
	}
}

// nameApart gives sibling columns names that differ in more than letter case. A column has its field's name if it can,
// and one that had it before keeps it. Any other gets underscores after it, until that is no field's name either.
func (u *unfolding) nameApart(path string, previous, columns []*Column) {
	earlier, spoken, holders := map[int]string{}, map[string]bool{}, map[string]*Column{}
	for _, c := range previous {
		earlier[c.ID] = c.Name
	}
	for _, c := range columns {
		spoken[strings.ToLower(c.FieldName())] = true
		for _, name := range c.Formerly {
			spoken[strings.ToLower(name)] = true
		}
		if earlier[c.ID] == c.FieldName() {
			holders[strings.ToLower(c.FieldName())] = c
		}
	}
	freeName := func(name string) string {
		for spoken[strings.ToLower(name)] {
			name += "_"
		}
		spoken[strings.ToLower(name)] = true
		return name
	}
	for _, c := range columns {
		field := c.FieldName()
		switch holder := holders[strings.ToLower(field)]; {
		case isSupplied(c):
			c.Name = freeName("_event_" + c.Supplied)
		case holder == nil || holder == c:
			holders[strings.ToLower(field)] = c
			c.Name, c.Field = field, ""
		default:
			c.Name, c.Field = freeName(field), field
			if c.Name != earlier[c.ID] {
				u.blameEvent(ruleOtherName.At(avro.JoinPath(path, field),
					fmt.Sprintf("The fields %s and %s differ only in letter case, which query engines ignore. The column of %[2]s is named %s.", holder.FieldName(), field, c.Name),
					"Use that name in queries."))
			}
		}
	}
}
