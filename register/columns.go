package register

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"countersign/internal/avro"
	"countersign/internal/declared"
	"countersign/internal/finding"
)

// Named types can be used many times over, so a short schema may unfold into any number of columns.
const (
	maxColumns = 4000
	maxDepth   = 32
)

const withoutRegister = "Leave this event without a register. Its topic keeps its records, and it can still feed objects."

var (
	ruleRecursive = finding.Define("register-recursive-schema", finding.Error,
		"The event's schema contains itself. A Parquet file has a fixed set of columns, so it cannot hold a value of any depth.")
	ruleTooWide = finding.Define("register-too-many-columns", finding.Error,
		"The event's schema unfolds into more than 4,000 columns, or nests them more than 32 deep.")
	ruleTypeChanged = finding.Define("register-type-changed", finding.Error,
		"A field takes a type that its column can neither hold nor be widened to, so files already written could not be read.")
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

// place is where a value lies: among the columns, and in the schema, whose paths the event's document uses. They
// differ under the column `value`, and where a union that is down to one branch is still stored as a union.
type place struct{ column, schema string }

func (p place) step(name string) place {
	return place{avro.JoinPath(p.column, name), avro.JoinPath(p.schema, name)}
}

// top evolves the columns at the top of the row.
func (u *unfolding) top(previous []*Column, schema *avro.Schema) []*Column {
	s, nullable := schema.Optional()
	ofFields := slices.DeleteFunc(slices.Clone(previous), isSupplied)
	var columns []*Column
	if u.layout.Top == TopValue {
		columns = []*Column{u.column(place{column: valueColumn}, valueColumn, partAt(ofFields, 0), schema)}
	} else {
		u.inside = []*avro.Schema{s}
		columns = u.fields("", place{}.step, ofFields, members(s), nullable || s.Kind == avro.Union)
	}
	columns = append(columns, u.supply(previous)...)
	slices.SortStableFunc(columns, func(a, b *Column) int { return a.ID - b.ID })
	u.nameApart("", previous, columns)
	return columns
}

func partAt(previous []*Column, i int) *Column {
	if previous == nil {
		return nil
	}
	return previous[i]
}

// fields evolves the fields of a struct, or the top of the row. Columns keep their places, and new ones come last.
func (u *unfolding) fields(path string, placeOf func(name string) place, previous []*Column, wanted []*avro.Field, optional bool) []*Column {
	columns := make([]*Column, len(previous))
	places := matchColumns(previous, wanted)
	for i, field := range wanted {
		var before *Column
		if places[i] >= 0 {
			before = previous[places[i]]
		}
		c := u.column(placeOf(field.Name), field.Name, before, field.Type)
		if before == nil && previous != nil {
			c.FirstDefault = defaultOf(field)
		}
		c.Doc = field.Doc
		// Rows that were written before a column was added have no value for it.
		c.Required = c.Required && !optional && (before != nil || previous == nil)
		if before == nil {
			columns = append(columns, c)
			places[i] = len(columns) - 1
		} else {
			columns[places[i]] = c
		}
	}
	for i, before := range previous {
		if columns[i] == nil {
			columns[i] = u.retire(avro.JoinPath(path, before.FieldName()), before)
		}
	}
	u.checkFormerNames(path, columns)
	for i, field := range wanted {
		for _, alias := range field.Aliases {
			if OfField(columns, alias) == nil {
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
		free[c.FieldName()] = place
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

func (u *unfolding) retire(path string, before *Column) *Column {
	if !before.Retired {
		u.blameEvent(ruleRetired.At(path,
			fmt.Sprintf("The event no longer has %s. Its column keeps the values that it has, and is null in new rows.", path),
			fmt.Sprintf("If the field was renamed, give it the alias %q, and it keeps its column.", before.FieldName())))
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

// defaultOf is nil for a field without a default, or whose default is null.
func defaultOf(field *avro.Field) *Default {
	value, err := field.DefaultValue()
	if branch, inUnion := value.(avro.Branch); err != nil || value == nil || inUnion && branch.Value == nil {
		return nil
	}
	encoded, err := avro.Encode(field.Type, value)
	if err != nil {
		return nil
	}
	return &Default{Schema: field.Type.Inlined(), Value: append([]byte{}, encoded...)}
}

// column evolves one column. Before is nil for a new one.
func (u *unfolding) column(at place, name string, before *Column, schema *avro.Schema) *Column {
	path := at.column
	s, nullable := schema.Optional()
	c := &Column{Name: name, Required: !nullable}
	if before == nil || !before.Union {
		s = u.declare(at.schema, c, s)
	}
	c.Type = TypeOf(s)
	c.Union = s.Kind == avro.Union && c.Type == Struct
	var parts []*Column
	if before == nil {
		u.layout.LastColumnID++
		c.ID = u.layout.LastColumnID
		u.checkPrecision(path, c, s)
	} else {
		if !u.continueColumn(path, before, c) {
			return before.clone()
		}
		parts = before.Fields
	}
	c.Parquet = parquetType(c.Type)
	placeOf := at.step
	if c.Union && s.Kind != avro.Union {
		placeOf = func(branch string) place { return place{avro.JoinPath(path, branch), at.schema} }
		s = &avro.Schema{Kind: avro.Union, Branches: []*avro.Schema{s}}
	}
	if u.enter(path, s) {
		c.Fields = u.parts(at, placeOf, c, parts, s)
		u.inside = u.inside[:len(u.inside)-1]
	} else {
		c.Type, c.Union = Binary, false
	}
	return c
}

// declare gives a column the type that the event's document declares at a path, and returns the schema that says the same.
func (u *unfolding) declare(path string, c *Column, s *avro.Schema) *avro.Schema {
	t := u.meaning.TypeAt(path, s)
	if t.Kind == "" {
		return s
	}
	c.Declared = t.String()
	if u.event.Envelope == "" {
		return t.Schema()
	}
	isWritten := func(twin string) bool { return u.event.Types[twin] != "" }
	c.ByEnvelope = !slices.ContainsFunc(u.event.Mirrored(path), isWritten)
	// Debezium's placeholder can stand in text and in bytes, and becomes null.
	if s.Kind == avro.String || s.Kind == avro.Bytes || s.Kind == avro.Record {
		c.Required = false
	}
	return t.Schema()
}

// continueColumn gives c what it inherits from the column that it continues, if the files of that one stay readable.
func (u *unfolding) continueColumn(path string, before, c *Column) bool {
	sameKind := before.Union == c.Union && before.isDecimalText() == c.isDecimalText()
	switch {
	case before.Union && !c.Union:
		// A union that is down to one branch still has a field for that branch.
		c.Type, c.Union = Struct, true
	case sameKind && before.Type.Holds(c.Type):
		c.Type = before.Type
	case !sameKind || !promotes(before.Type, c.Type):
		fix := replaceRegister
		if _, writable := declared.ParseType(before.entry()); writable && before.Declared != c.Declared {
			fix = fmt.Sprintf("Keep the column's type: in the event's `types`, give %s the type %s. %s", path, before.entry(), replaceRegister)
		}
		u.blameEvent(ruleTypeChanged.At(path,
			fmt.Sprintf("The column %s is %s in the files already written, and cannot become %s.", path, before.typeName(), c.typeName()),
			fix))
		return false
	}
	c.ID, c.Required, c.FirstDefault = before.ID, c.Required && before.Required, before.FirstDefault
	for _, name := range append(slices.Clone(before.Formerly), before.FieldName()) {
		if name != c.Name {
			c.Formerly = append(c.Formerly, name)
		}
	}
	return true
}

// isDecimalText reports whether the column is a string that holds a declared decimal of any size.
func (c *Column) isDecimalText() bool { return c.Declared == string(declared.Decimal) }

// entry is what an event's `types` says to keep the column's type.
func (c *Column) entry() string { return cmp.Or(c.Declared, string(declared.AsWritten)) }

func (c *Column) typeName() string {
	switch {
	case c.Union:
		return "a union"
	case c.isDecimalText():
		return "a decimal of any size"
	}
	return string(c.Type)
}

func (u *unfolding) parts(at place, placeOf func(name string) place, c *Column, previous []*Column, s *avro.Schema) []*Column {
	switch c.Type {
	case Struct:
		columns := u.fields(at.column, placeOf, previous, members(s), c.Union)
		u.nameApart(at.column, previous, columns)
		return columns
	case List:
		return []*Column{u.column(at.step("[]"), "element", partAt(previous, 0), s.Element)}
	case Map:
		key := place{at.column + "{key}", at.schema + "{key}"}
		return []*Column{
			u.column(key, "key", partAt(previous, 0), &avro.Schema{Kind: avro.String}),
			u.column(at.step("{}"), "value", partAt(previous, 1), s.Element),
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
			withoutRegister))
		return false
	case u.count > maxColumns || len(u.inside) > maxDepth:
		u.count = maxColumns + 1
		u.blameEvent(ruleTooWide.At("event",
			fmt.Sprintf("The schema unfolds into more than %d columns, or more than %d levels, at %s.", maxColumns, maxDepth, path),
			withoutRegister))
		return false
	}
	u.inside = append(u.inside, s)
	return true
}

func (u *unfolding) checkPrecision(path string, c *Column, s *avro.Schema) {
	message := fmt.Sprintf("%s is in nanoseconds, and the register keeps it to the microsecond.", path)
	switch {
	case s.Logical == avro.TimestampNanos || s.Logical == avro.LocalTimestampNanos,
		declared.TypeNamed(c.Declared).Unit() == time.Nanosecond && u.event.Time.Has(path):
		u.blameEvent(ruleNanoseconds.At(path, message, "Make sure that no reader of the register needs the last three digits."))
	case declared.TypeNamed(c.Declared).Unit() == time.Nanosecond:
		u.blameEvent(ruleNanoseconds.At(path, message, "If the last three digits matter, keep the number: declare the field as-written in the event's `types`."))
	}
}
