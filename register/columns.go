package register

import (
	"fmt"
	"slices"
	"strings"

	"countersign/internal/avro"
	"countersign/internal/finding"
)

// Named types can be used many times over, so a short schema may unfold into any number of columns.
const (
	maxColumns = 4000
	maxDepth   = 32
)

var (
	ruleRecursive = finding.Define("register-recursive-schema", finding.Error,
		"The event's schema contains itself. A Parquet file has a fixed set of columns, so it cannot hold a value of any depth.")
	ruleTooWide = finding.Define("register-too-many-columns", finding.Error,
		"The event's schema unfolds into more than 4,000 columns, or nests them more than 32 deep.")
	ruleTypeChanged = finding.Define("register-type-changed", finding.Error,
		"A field takes a type that its column can neither hold nor be widened to, so files already written could not be read.")
	ruleNameClash = finding.Define("register-name-clash", finding.Error,
		"Two columns would have the same name, letter case aside, or a field takes a name that another column once had.")
	ruleRetired = finding.Define("register-column-retired", finding.Note,
		"A field left the event. Its column stays, with the values that it has, and is null in new rows.")
	ruleNanoseconds = finding.Define("register-nanoseconds-dropped", finding.Hazard,
		"A timestamp in nanoseconds is kept to the microsecond, the finest that an Iceberg v2 table has.")
)

// unfolding turns a schema into columns, continuing from those of the previous layout.
type unfolding struct {
	*derivation
	inside []*avro.Schema
	count  int
}

// fields evolves the fields of a struct, or the top of the row. Columns keep their places, and new ones come last.
func (u *unfolding) fields(path string, previous []*Column, wanted []*avro.Field, union bool) []*Column {
	columns := make([]*Column, len(previous))
	places := matchColumns(previous, wanted)
	for i, field := range wanted {
		var before *Column
		if places[i] >= 0 {
			before = previous[places[i]]
		}
		c := u.column(avro.JoinPath(path, field.Name), field.Name, before, field.Type)
		c.Doc = field.Doc
		// Rows that were written before a column was added have no value for it.
		c.Required = c.Required && !union && (before != nil || previous == nil)
		if before == nil {
			columns = append(columns, c)
			places[i] = len(columns) - 1
		} else {
			columns[places[i]] = c
		}
	}
	for i, before := range previous {
		if columns[i] == nil {
			columns[i] = u.retire(avro.JoinPath(path, before.Name), before)
		}
	}
	u.checkNames(path, columns)
	for i, field := range wanted {
		for _, alias := range field.Aliases {
			if Named(columns, alias) == nil {
				columns[places[i]].Formerly = append(columns[places[i]].Formerly, alias)
			}
		}
	}
	return columns
}

// matchColumns gives, for each field, the place of the column that it continues, or -1.
func matchColumns(previous []*Column, wanted []*avro.Field) []int {
	places := slices.Repeat([]int{-1}, len(wanted))
	free := make(map[string]int, len(previous))
	taken := make([]bool, len(previous))
	claim := func(field int, names ...string) {
		for _, name := range names {
			if place, ok := free[name]; ok && places[field] < 0 && !taken[place] {
				places[field], taken[place] = place, true
			}
		}
	}
	for place, c := range previous {
		free[c.Name] = place
	}
	for i, field := range wanted {
		claim(i, field.Name)
	}
	for i, field := range wanted {
		claim(i, field.Aliases...)
	}
	for place, c := range previous {
		for _, name := range c.Formerly {
			free[name] = place
		}
	}
	for i, field := range wanted {
		claim(i, field.Name)
		claim(i, field.Aliases...)
	}
	return places
}

func (u *unfolding) checkNames(path string, columns []*Column) {
	folded, former := map[string]*Column{}, map[string]*Column{}
	for _, c := range columns {
		for _, name := range c.Formerly {
			former[name] = c
		}
	}
	for _, c := range columns {
		at := avro.JoinPath(path, c.Name)
		if other := folded[strings.ToLower(c.Name)]; other != nil {
			u.blameEvent(ruleNameClash.At(at,
				fmt.Sprintf("The columns %s and %s differ only in letter case, which query engines ignore.", other.Name, c.Name),
				fmt.Sprintf("Give the field another name or, if it is %s renamed, the alias %q.", other.Name, other.Name)))
		}
		folded[strings.ToLower(c.Name)] = c
		if other := former[c.Name]; other != nil {
			u.blameEvent(ruleNameClash.At(at,
				fmt.Sprintf("Earlier versions of the event use the name %s for what is now the column %s.", c.Name, other.Name),
				"Give the new field a name that the event has never used."))
		}
	}
}

func (u *unfolding) retire(path string, before *Column) *Column {
	if !before.Retired {
		u.blameEvent(ruleRetired.At(path,
			fmt.Sprintf("The event no longer has %s. Its column keeps the values that it has, and is null in new rows.", path),
			fmt.Sprintf("If the field was renamed, give it the alias %q, and it keeps its column.", before.Name)))
	}
	c := before.clone()
	c.Retired, c.Required = true, false
	return c
}

func (c *Column) clone() *Column {
	copied := *c
	copied.Formerly = slices.Clone(c.Formerly)
	copied.Fields = nil
	for _, part := range c.Fields {
		copied.Fields = append(copied.Fields, part.clone())
	}
	return &copied
}

// column evolves one column. Before is nil for a new one.
func (u *unfolding) column(path, name string, before *Column, schema *avro.Schema) *Column {
	s, nullable := schema.Optional()
	c := &Column{Name: name, Type: TypeOf(s), Required: !nullable}
	c.Union = s.Kind == avro.Union && c.Type == Struct
	var parts []*Column
	if before == nil {
		u.layout.LastColumnID++
		c.ID = u.layout.LastColumnID
		u.checkPrecision(path, s)
	} else {
		if !u.continueColumn(path, before, c) {
			return before.clone()
		}
		parts = before.Fields
	}
	c.Parquet = parquetType(c.Type)
	if c.Union && s.Kind != avro.Union {
		s = &avro.Schema{Kind: avro.Union, Branches: []*avro.Schema{s}}
	}
	if u.enter(path, s) {
		c.Fields = u.parts(path, c, parts, s)
		u.inside = u.inside[:len(u.inside)-1]
	} else {
		c.Type, c.Union = Binary, false
	}
	return c
}

// continueColumn gives c what it inherits from the column that it continues, if the files of that one stay readable.
func (u *unfolding) continueColumn(path string, before, c *Column) bool {
	switch {
	case before.Union && !c.Union:
		// A union that is down to one branch still has a field for that branch.
		c.Type, c.Union = Struct, true
	case before.Union == c.Union && before.Type.Holds(c.Type):
		c.Type = before.Type
	case before.Union != c.Union || !promotes(before.Type, c.Type):
		u.blameEvent(ruleTypeChanged.At(path,
			fmt.Sprintf("The column %s is %s in the files already written, and cannot become %s.", path, before.typeName(), c.typeName()),
			"Leave the field's type as it was, and add a field under a new name for the new type."))
		return false
	}
	c.ID, c.Required = before.ID, c.Required && before.Required
	for _, name := range append(slices.Clone(before.Formerly), before.Name) {
		if name != c.Name {
			c.Formerly = append(c.Formerly, name)
		}
	}
	return true
}

func (c *Column) typeName() string {
	if c.Union {
		return "a union"
	}
	return string(c.Type)
}

func (u *unfolding) parts(path string, c *Column, previous []*Column, s *avro.Schema) []*Column {
	before := func(i int) *Column {
		if previous == nil {
			return nil
		}
		return previous[i]
	}
	switch c.Type {
	case Struct:
		return u.fields(path, previous, members(s), c.Union)
	case List:
		return []*Column{u.column(path+"[]", "element", before(0), s.Element)}
	case Map:
		return []*Column{
			u.column(path+"{key}", "key", before(0), &avro.Schema{Kind: avro.String}),
			u.column(path+"{}", "value", before(1), s.Element),
		}
	}
	return nil
}

// enter steps into a type, unless its columns would have no end.
func (u *unfolding) enter(path string, s *avro.Schema) bool {
	u.count++
	switch {
	case u.count > maxColumns+1:
		return false
	case s.Kind == avro.Record && slices.Contains(u.inside, s):
		u.blameEvent(ruleRecursive.At(path,
			fmt.Sprintf("%s holds a %s inside a %[2]s, and Parquet has no column for a value of any depth.", path, s.ShortName()),
			"Refer to the inner record by its id, or carry the nodes in an array, each with the id of its parent."))
		return false
	case u.count > maxColumns || len(u.inside) > maxDepth:
		u.count = maxColumns + 1
		u.blameEvent(ruleTooWide.At("event",
			fmt.Sprintf("The schema unfolds into more than %d columns, or more than %d levels, at %s.", maxColumns, maxDepth, path),
			"Split the event, or carry the part that nobody queries as bytes."))
		return false
	}
	u.inside = append(u.inside, s)
	return true
}

func (u *unfolding) checkPrecision(path string, s *avro.Schema) {
	if s.Logical == avro.TimestampNanos || s.Logical == avro.LocalTimestampNanos {
		u.blameEvent(ruleNanoseconds.At(path,
			fmt.Sprintf("%s is in nanoseconds, and the register keeps it to the microsecond.", path),
			"If the last three digits matter, carry them in a field of their own."))
	}
}
